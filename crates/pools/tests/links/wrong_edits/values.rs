//! Edits that keep the control flow, and make an instruction see another value.

use consthoist_test_linker::{Body, ENTRY, Item, Memory, Op, Word};

use super::Diff;
use crate::ops::{PORT, call, load, pair, plain, write};

/// Writes to a port through a base in `r4` that is now 8 lower.
fn rebased() -> Diff {
    Diff::enter().replace(load(4, 8), load(4, 0)).replace(write(4, 0), write(4, 8))
}

/// Writes to two ports, with `between` in between, and no longer loads the second address.
fn with_deleted_load(between: &[Op]) -> Diff {
    let first = Diff::enter().reload(load(4, 0)).keep([write(4, 0)]).keep(between);
    first.delete(load(4, 8)).replace(write(4, 0), write(4, 8)).leave()
}

#[test]
fn a_wrong_offset_or_a_wrong_base_word() {
    for (base, offset) in [(0, 8), (4, 4), (0, 4), (0, 12), (0, 0), (4, 8), (0x100, 8)] {
        let diff =
            Diff::enter().replace(load(4, 8), load(4, base)).replace(write(4, 0), write(4, offset));
        assert_eq!(diff.leave().is_accepted(), base + u32::from(offset) == 8, "{base} {offset}");
    }
}

#[test]
fn a_wrong_base_for_a_variable() {
    let address = |name| Op::Load(4, Word::address(name));
    for offset in [4, 8, 12] {
        let diff = Diff::enter().replace(address("second"), address("first"));
        assert_eq!(diff.replace(write(4, 0), write(4, offset)).leave().is_accepted(), offset == 8);
    }
}

#[test]
fn an_access_that_does_not_follow_its_base() {
    assert!(rebased().leave().is_accepted());
    assert!(!rebased().keep([write(4, 4)]).leave().is_accepted());
}

#[test]
fn an_access_with_another_width_direction_or_register() {
    let memory = Memory::word(4, 8);
    let faults = [
        Op::Write(0, Memory { size: 2, ..memory }),
        Op::Write(0, Memory { size: 1, ..memory }),
        Op::Read(0, memory),
        Op::Write(1, memory),
        write(5, 8),
        // `strt r0, [r4, #8]` and `str r0, [r4, #8]!`
        Op::Raw(vec![0xf844, 0x0e08]),
        Op::Raw(vec![0xf844, 0x0f08]),
    ];
    let with =
        |new| Diff::enter().replace(load(4, 8), load(4, 0)).replace(write(4, 0), new).leave();
    assert!(with(Op::Raw(vec![0xf8c4, 0x0008])).is_accepted());
    faults.into_iter().for_each(|it| assert!(!with(it.clone()).is_accepted(), "{it:x?}"));
}

#[test]
fn a_deleted_load_whose_register_may_not_hold_the_base() {
    let harmless = [Op::Maybe(vec![Op::Set(5, 0)]), call("saver"), call("reader")];
    assert!(with_deleted_load(&harmless).is_accepted());
    let faults = [
        vec![Op::Set(4, 0)],
        vec![Op::Maybe(vec![Op::Set(4, 0)])],
        vec![Op::IfEqual, Op::Read(4, Memory::word(0, 0))],
        vec![call("clobberer")],
        // `ldmia r4!, {r0}`
        vec![Op::Raw(vec![0xcc01])],
    ];
    faults.iter().for_each(|it| assert!(!with_deleted_load(it).is_accepted(), "{it:x?}"));
}

#[test]
fn a_deleted_load_whose_register_changes_later_in_a_loop() {
    for register in [4, 5] {
        let diff = Diff::enter().reload(load(4, 0)).keep([Op::Label(0)]).delete(load(4, 8));
        let rest = [Op::Set(register, 0), Op::JumpIfEqual(0)];
        let diff = diff.replace(write(4, 0), write(4, 8)).keep(rest).leave();
        assert_eq!(diff.is_accepted(), register != 4);
    }
}

#[test]
fn a_base_that_is_kept_across_a_call_in_a_caller_saved_register() {
    for between in [Op::Work(1), call("saver")] {
        let is_right = between == Op::Work(1);
        let diff = Diff::enter().reload(load(3, 0)).keep([between]).delete(load(3, 8));
        let diff = diff.replace(write(3, 0), write(3, 8)).keep([Op::Set(3, 0)]).leave();
        assert_eq!(diff.is_accepted(), is_right);
    }
}

#[test]
fn a_rebased_register_that_is_read_afterwards() {
    let harmless = [call("saver"), Op::CallRegister(0), Op::Set(4, 0), Op::Store(4)];
    assert!(rebased().keep(harmless).leave().is_accepted());
    let faults = [
        vec![Op::Store(4)],
        vec![Op::Compare(4)],
        vec![Op::CallRegister(4)],
        vec![Op::Maybe(vec![Op::Set(4, 0)]), Op::Store(4)],
        vec![Op::IfEqual, Op::Read(4, Memory::word(0, 0)), Op::Store(4)],
        vec![Op::Switch(0, 1, vec![0, 1]), Op::Label(0), Op::Set(4, 0), Op::Label(1), Op::Store(4)],
        vec![call("reader")],
        vec![Op::Maybe(vec![Op::TailCall("saver".to_owned())])],
        vec![Op::Maybe(vec![Op::Return])],
        // `svc`
        vec![Op::Raw(vec![0xdf00])],
    ];
    for fault in faults {
        assert!(!rebased().keep(fault.clone()).leave().is_accepted(), "{fault:x?}");
    }
}

#[test]
fn a_rebased_register_that_is_stored_through_itself() {
    let [old, new] = [0, 8].map(|offset| Op::Write(4, Memory::word(4, offset)));
    assert!(!Diff::enter().replace(load(4, 8), load(4, 0)).replace(old, new).leave().is_accepted());
}

#[test]
fn a_rebased_register_that_is_returned_or_passed_to_unknown_code() {
    let with = |rest: &[Op]| {
        let diff = Diff::enter().replace(load(1, 8), load(1, 0)).replace(write(1, 0), write(1, 8));
        diff.keep(rest).leave().is_accepted()
    };
    assert!(with(&[Op::Set(1, 0)]));
    assert!(!with(&[]));
    assert!(!with(&[Op::CallRegister(3), Op::Set(1, 0)]));
}

/// `.word` is a way to write an instruction that the assembler does not know.
#[test]
fn a_rebased_register_that_reaches_instructions_which_are_marked_as_data() {
    let store_r4 = Op::Data(0, vec![Word::Number(0x9400_9400)]);
    let diff = rebased().keep([Op::Work(1), store_r4.clone(), Op::Work(2)]).leave();
    assert!(!diff.is_accepted());

    let callee = plain("hidden", &[Op::Work(2), store_r4]);
    let diff = rebased().keep([call("hidden")]).leave();
    assert!(!diff.is_accepted_with(|items| items.push(callee.clone())));
}

#[test]
fn a_rebased_register_that_runs_on_into_the_next_section() {
    let start = Diff::enter;
    let [low, _] = pair(4, 0);
    assert!(start().keep([low.clone()]).is_accepted());
    assert!(!start().delete(low).is_accepted());
}

#[test]
fn a_pair_that_becomes_a_load_of_a_wrong_word() {
    let [low, high] = pair(0, 8);
    for new in [load(0, 8), load(0, 4), load(0, 0x1_0008), load(1, 8)] {
        let diff = Diff::enter().replace(low.clone(), new.clone()).delete(high.clone()).leave();
        assert_eq!(diff.is_accepted(), new == load(0, 8), "{new:x?}");
    }
}

#[test]
fn a_pair_that_becomes_a_load_of_a_wrong_address() {
    let [low, high] = [Op::MoveLow, Op::MoveHigh].map(|half| half(0, Word::address("second")));
    for name in ["first", "second"] {
        let diff = Diff::enter().replace(low.clone(), Op::Load(0, Word::address(name)));
        assert_eq!(diff.delete(high.clone()).leave().is_accepted(), name == "second");
    }
}

#[test]
fn a_pair_whose_low_half_is_read_or_that_only_loses_its_high_half() {
    let [low, high] = pair(0, 8);
    let diff = Diff::enter().replace(low.clone(), load(0, 8)).keep([Op::Store(0)]);
    assert!(!diff.delete(high.clone()).leave().is_accepted());
    assert!(!Diff::enter().keep([low]).delete(high).leave().is_accepted());
}

#[test]
fn a_replacement_that_sets_the_flags_or_no_longer_does() {
    let one = || Word::Number(1);
    let with = |old, new| Diff::enter().replace(old, new).leave().is_accepted();
    // `mov.w r0, #1` and `movs.w r0, #1`
    let [mov, movs] = [0xf04f, 0xf05f].map(|it| Op::Raw(vec![it, 0x0001]));
    assert!(with(mov.clone(), Op::Load(0, one())));
    assert!(!with(mov, Op::Set(0, 1)));
    assert!(!with(Op::Load(0, one()), Op::Set(0, 1)));
    assert!(!with(Op::Load(0, one()), movs.clone()));
    assert!(!with(movs, Op::Load(0, one())));
    assert!(!with(Op::Set(0, 1), Op::Load(0, one())));
}

#[test]
fn a_float_that_is_loaded_from_a_wrong_word() {
    for bits in [1, 2] {
        let diff = Diff::enter().replace(Op::LoadFloat(1), Op::LoadFloat(bits));
        assert_eq!(diff.leave().is_accepted(), bits == 1);
        let diff =
            Diff::enter().replace(Op::LoadDouble(1 << 32), Op::LoadDouble(u64::from(bits) << 32));
        assert_eq!(diff.leave().is_accepted(), bits == 1);
    }
}

/// Position-independent code adds `pc` to a literal, which needs no relocation within a section.
#[test]
fn a_stale_distance_to_another_function() {
    let with = |distance: u32| {
        let add_pc = Op::Raw(vec![0x4478]);
        let diff = Diff::default().keep([Op::Load(0, Word::Number(distance)), add_pc, Op::Return]);
        diff.keep([Op::Pool]).insert(Op::Data(0, vec![Word::Number(PORT)])).is_accepted_with(
            |items| {
                items[1].section = items[0].section.clone();
            },
        )
    };
    // From `pc` to the function's own entry, and to the next.
    assert!(with(-5_i32 as u32));
    assert!(!with(7));
}

/// The program, or a tool after the link, may change a word that has a symbol.
#[test]
fn a_named_word_that_is_removed_or_no_longer_read() {
    let word = || Op::Data(0, vec![Word::Number(PORT)]);
    for name in [vec![], vec![Op::Symbol("checksum".to_owned())]] {
        let code =
            Diff::enter().replace(Op::LoadFrom(0, 0), load(0, 0)).keep([Op::Work(1), Op::Leave]);
        let code = code.insert(Op::Pool).keep(name.clone());
        assert_eq!(code.clone().delete(word()).is_accepted(), name.is_empty());
        assert_eq!(code.keep([word()]).is_accepted(), name.is_empty());
    }
}

/// An exception restores the callee-saved registers for a landing pad, which no branch leads to.
#[test]
fn a_rebased_register_that_a_landing_pad_may_read() {
    let words =
        |names: &[&str]| Body::Constants(names.iter().map(|it| Word::address(it)).collect());
    let unwind_tables = [
        Item::new("index", words(&[ENTRY, "table"])).in_section(".ARM.exidx"),
        Item::new("table", words(&["saver"])).in_section(".ARM.extab"),
    ];
    for (op, is_right) in [(Op::Work(1), true), (call("saver"), false)] {
        let diff = rebased().keep([op]).leave();
        assert_eq!(diff.is_accepted_with(|items| items.extend(unwind_tables.clone())), is_right);
    }
}
