//! Edits that change instructions, control flow or layout in a way that none may.

use consthoist_test_linker::{Body, Item, Memory, Op, Word};

use super::Diff;
use crate::ops::{PORT, call, load, pair, write};

fn nop() -> Op {
    Op::Raw(vec![0xbf00])
}

/// A load that nothing uses, and that may therefore be deleted.
fn dead_load() -> Op {
    load(4, 0)
}

#[test]
fn an_ordinary_instruction_that_is_deleted_changed_or_inserted() {
    assert!(Diff::enter().delete(dead_load()).delete(nop()).insert(nop()).leave().is_accepted());
    let read = Op::Read(4, Memory::word(0, 0));
    for op in
        [Op::Work(1), Op::Set(4, 0), Op::Compare(0), write(1, 0), read, call("saver"), Op::Leave]
    {
        let (start, other) = (Diff::enter, Op::Compare(1));
        let faults = [
            start().delete(op.clone()),
            start().insert(op.clone()),
            start().replace(op.clone(), nop()),
            start().replace(nop(), op.clone()),
            start().replace(op.clone(), other.clone()),
            start().smuggle(op.clone(), other),
        ];
        for (index, fault) in faults.into_iter().enumerate() {
            assert!(!fault.leave().is_accepted(), "{op:?} {index}");
        }
    }
}

#[test]
fn an_instruction_that_is_deleted_from_an_it_block_or_inserted_into_one() {
    let start = || Diff::enter().keep([Op::IfEqual]);
    assert!(start().reload(dead_load()).keep([Op::Work(1)]).leave().is_accepted());
    assert!(!start().delete(dead_load()).keep([Op::Work(1)]).leave().is_accepted());
    assert!(!start().delete(nop()).keep([Op::Work(1)]).leave().is_accepted());
    assert!(!start().insert(nop()).keep([Op::Work(1)]).leave().is_accepted());
}

/// The label 1 lies where the label 0 did before the deletion.
#[test]
fn a_branch_or_a_table_entry_that_is_not_retargeted() {
    let jumps: [fn(usize) -> Op; 4] = [
        Op::Jump,
        Op::JumpIfEqual,
        |label| Op::Switch(0, 1, vec![2, label]),
        |label| Op::Switch(0, 2, vec![2, label]),
    ];
    for (jump, label) in jumps.into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        let diff = Diff::enter().smuggle(jump(0), jump(label)).keep([Op::Label(2), Op::Work(1)]);
        let diff = diff.delete(dead_load()).keep([Op::Label(0), Op::Work(1), Op::Label(1)]);
        assert_eq!(diff.leave().is_accepted(), label == 0, "{:?}", jump(label));
    }
}

#[test]
fn a_branch_with_another_condition_or_a_call_of_another_function() {
    let diff = Diff::enter().smuggle(Op::JumpIfEqual(0), Op::Jump(0));
    assert!(!diff.keep([Op::Work(1), Op::Label(0)]).leave().is_accepted());
    assert!(!Diff::enter().smuggle(call("saver"), call("reader")).leave().is_accepted());
}

#[test]
fn a_pool_where_control_falls_through() {
    let with_pool_after = |ops: &[Op]| {
        let diff = Diff::enter().reload(load(0, 0)).keep(ops).insert(Op::Pool);
        diff.keep([Op::Label(0), Op::Leave]).delete(Op::Pool).is_accepted()
    };
    assert!(with_pool_after(&[Op::Jump(0)]));
    let faults =
        [&[Op::Work(1)][..], &[Op::JumpIfEqual(0)], &[call("saver")], &[Op::IfEqual, Op::Leave]];
    faults.iter().for_each(|it| assert!(!with_pool_after(it), "{it:?}"));
}

#[test]
fn a_pool_after_a_function_that_runs_on() {
    for (last, is_right) in [(call("saver"), true), (Op::Work(1), false)] {
        let [low, high] = pair(0, 0);
        let diff = Diff::enter().replace(low, load(0, 0)).delete(high).keep([last]).pool();
        assert_eq!(diff.is_accepted(), is_right);
    }
}

#[test]
fn a_pool_before_instructions_that_are_marked_as_data() {
    let hidden = Op::Data(0, vec![Word::Number(0x3701_3701)]);
    let diff = Diff::enter().reload(load(0, 0)).insert(Op::Pool).keep([hidden, Op::Leave]);
    assert!(!diff.delete(Op::Pool).is_accepted());
}

#[test]
fn a_pool_in_execute_only_code() {
    let [low, high] = pair(0, 0);
    let diff = Diff::enter().replace(low, load(0, 0)).delete(high).leave();
    assert!(diff.is_accepted());
    assert!(!Diff { is_execute_only: true, ..diff }.is_accepted());
}

/// The function reads a word of the next section, which comes four bytes after its `ldr`.
#[test]
fn a_load_from_or_into_execute_only_code() {
    let [low, high] = pair(0, 0);
    let diff = Diff::default().replace(low, Op::Raw(vec![0x4800])).delete(high).keep([Op::Return]);
    let host = Item::new("host", Body::Code(vec![Op::Data(0, vec![Word::Number(PORT)])]));
    let with =
        |diff: &Diff, host: Item| diff.is_accepted_with(|items| items.insert(1, host.clone()));
    assert!(with(&diff, host.clone()));
    assert!(!with(&diff, Item { is_execute_only: true, ..host.clone() }));
    assert!(!with(&Diff { is_execute_only: true, ..diff }, host));
}

#[test]
fn data_that_adr_reaches_and_that_is_changed_cut_or_partly_swapped() {
    let words = |label, words: &[Word]| Op::Data(label, words.to_vec());
    let [first, second] = ["first", "second"].map(|it| words(1, &[Word::address(it)]));
    let (head, tail) =
        (words(0, &[Word::Number(1), Word::Number(2)]), words(2, &[Word::Number(3)]));
    let start = || Diff::enter().keep([Op::PointAt(0, 0), Op::LoadFrom(1, 1), Op::Leave]);
    assert!(start().keep([head.clone(), first.clone(), tail.clone()]).is_accepted());

    let changed = words(0, &[Word::Number(1), Word::Number(7)]);
    assert!(!start().smuggle(head.clone(), changed).keep([first.clone()]).is_accepted());
    assert!(!start().keep([head.clone(), first.clone()]).delete(tail.clone()).is_accepted());
    let start = Diff::enter()
        .keep([Op::PointAt(0, 0)])
        .replace(Op::LoadFrom(1, 1), Op::Load(1, Word::address("first")));
    let swapped = start.keep([Op::Leave, head]).insert(second).delete(first).keep([tail]);
    assert!(!swapped.insert(Op::Pool).is_accepted());
}

#[test]
fn a_function_that_loses_its_alignment() {
    for padding in [vec![nop()], vec![]] {
        let diff = Diff::default().delete(nop()).keep([Op::Work(2), Op::Return]);
        let is_accepted = diff.line(vec![], padding.clone(), true).is_accepted_with(|items| {
            items[1].section = items[0].section.clone();
        });
        assert_eq!(is_accepted, !padding.is_empty());
    }
}

#[test]
fn a_literal_that_loses_its_alignment() {
    let (low, high) = ((PORT & 0xffff) as u16, (PORT >> 16) as u16);
    // `ldr.w r0, [pc, #offset]`, and the word that it loads.
    let with = |offset, pool: &[u16]| {
        let diff =
            Diff::default().replace(load(0, 0), Op::Raw(vec![0xf8df, offset])).keep([Op::Return]);
        diff.insert(Op::Raw(pool.to_vec())).delete(Op::Pool).is_accepted()
    };
    assert!(with(4, &[0, low, high]));
    assert!(!with(2, &[low, high]));
}

#[test]
fn a_symbol_with_a_stale_size() {
    let start = || Diff::enter().delete(nop()).keep([Op::Leave]);
    assert!(start().keep([Op::EndOfSize, Op::Leave]).is_accepted());
    let stale = start().line(vec![Op::EndOfSize, Op::Leave], vec![Op::Leave, Op::EndOfSize], false);
    assert!(!stale.is_accepted());
}

#[test]
fn a_changed_distance_in_a_function_that_computes_with_pc() {
    // `add pc, r0` and `mov r0, pc`
    for user in [0x4487, 0x4678].map(|it| Op::Raw(vec![it])) {
        let start = || Diff::enter().keep([user.clone()]);
        assert!(start().keep([nop()]).leave().is_accepted());
        assert!(!start().delete(nop()).leave().is_accepted());
        let data = Op::Data(0, vec![Word::Number(1)]);
        let moved_data =
            start().keep([Op::Work(1), Op::Leave]).insert(Op::Data(1, vec![Word::Number(2)]));
        assert!(!moved_data.keep([data]).is_accepted());
    }
}

#[test]
fn edits_that_lie() {
    let [low, high] = pair(0, 0);
    let lies = [
        // One edit for two instructions, and one that brings a second.
        Diff::enter().line(vec![low.clone(), high.clone()], vec![load(0, 0)], true),
        Diff::enter().line(vec![load(0, 0)], vec![load(0, 0), Op::Work(1)], true),
        // A deletion that takes its neighbour along, and one that is not declared.
        Diff::enter().line(vec![dead_load(), Op::Work(1)], vec![], true),
        Diff::enter().line(vec![nop()], vec![], false),
        // A changed word under a load that is claimed to be the same.
        Diff::enter().smuggle(load(0, 0), load(0, 4)),
    ];
    for (index, lie) in lies.into_iter().enumerate() {
        assert!(!lie.leave().is_accepted(), "{index}");
    }
}
