//! Examples of when one constant serves as the base of another, and of when it must not.

use consthoist_pools::{Obstacle, Options};
use consthoist_test_linker::{Body, ENTRY, Item, Memory, Op, Tool, Trial, Word};
use object::elf;

use crate::ops::{PORT, call, framed, load, plain, write};
use crate::reading::{Counts, counts};
use crate::{example, example_with};

/// Links a function that runs `ops`, and `callees` for it.
fn subject(tool: Tool, ops: &[Op], callees: &[Item]) -> Trial {
    example(tool, &[&[framed(ENTRY, ops)], callees].concat())
}

/// The loads that remain if `between` comes between two accesses to neighbouring addresses through
/// `r4`, and `after` follows them.
fn loads_left(between: &[Op], after: &[Op], callees: &[Item]) -> usize {
    let ops = [&[load(4, 0), write(4, 0)], between, &[load(4, 4), write(4, 0)], after].concat();
    counts(&subject(Tool::GCC, &ops, callees)).loads
}

/// Two functions that each write to one of these `addresses`.
fn writers(addresses: [Word; 2]) -> Vec<Item> {
    let writer = |(name, address)| framed(name, &[Op::Load(4, address), write(4, 0)]);
    [ENTRY, "other"].into_iter().zip(addresses).map(writer).collect()
}

fn ports(distance: u32) -> [Word; 2] {
    [PORT, PORT + distance].map(Word::Number)
}

#[test]
fn two_functions_share_a_base_as_far_as_a_narrow_offset_reaches() {
    let thumb1 = Tool { has_thumb2: false, ..Tool::GCC };
    for (distance, words) in [(4, 1), (124, 1), (128, 2), (2, 2)] {
        assert_eq!(counts(&example(thumb1, &writers(ports(distance)))).words, words, "{distance}");
    }
}

#[test]
fn functions_in_one_section_share_a_base_and_still_call_each_other() {
    let callee = framed("callee", &[load(4, 8), write(4, 0)]);
    let items = [
        framed(ENTRY, &[load(4, 0), write(4, 0), call("callee")]),
        Item { binding: elf::STB_LOCAL, ..callee },
    ];
    assert_eq!(counts(&example(Tool::GCC, &items.map(|it| it.in_section(".text")))).words, 1);
}

#[test]
fn neighbouring_variables_share_a_base() {
    let mut items = writers(["first", "second"].map(Word::address));
    items.extend(["first", "second"].map(|it| Item::new(it, Body::Zeros(8))));
    assert_eq!(counts(&example(Tool::GCC, &items)).words, 1);
}

#[test]
fn absolute_symbols_share_a_base_only_if_a_script_sets_them_to_numbers() {
    let mut items = writers(["first", "second"].map(Word::address));
    items.push(Item::new("first", Body::Absolute(PORT)));
    items.push(Item::new("second", Body::Absolute(PORT + 8)));
    let options = Options { is_set_to_number: &|_| true, ..Options::default() };
    assert_eq!(counts(&example_with(&options, Tool::GCC, &items)).words, 1);
    assert_eq!(counts(&example(Tool::GCC, &items)).words, 2);
}

#[test]
fn a_load_goes_if_its_own_register_or_another_holds_a_base() {
    for register in [4, 5] {
        let ops = [load(4, 0), write(4, 0), load(register, 4), write(register, 0)];
        let Counts { loads, words, .. } = counts(&subject(Tool::GCC, &ops, &[]));
        assert_eq!((loads, words), (1, 1), "r{register}");
    }
}

#[test]
fn an_access_is_widened_to_save_a_word_only_on_thumb2() {
    let items =
        [framed(ENTRY, &[load(4, 0), write(4, 0), write(4, 4), load(5, 0x400), write(5, 0)])];
    for (has_thumb2, loads) in [(true, 1), (false, 2)] {
        assert_eq!(counts(&example(Tool { has_thumb2, ..Tool::GCC }, &items)).loads, loads);
    }
}

#[test]
fn a_load_is_widened_to_reach_a_word_only_on_thumb2() {
    let user = |name| plain(name, &[load(0, 0), Op::Work(1)]);
    let items = [user(ENTRY), plain("filler", &[Op::Work(1000)]), user("other")];
    for (has_thumb2, words, wide_loads) in [(true, 1, 1), (false, 2, 0)] {
        let counts = counts(&example(Tool { has_thumb2, ..Tool::GCC }, &items));
        assert_eq!(counts, Counts { loads: 2, wide_loads, words });
    }
}

#[test]
fn a_base_lasts_through_a_loop_a_merge_and_a_call_that_preserves_it() {
    let callees = [framed("saver", &[Op::Set(4, 0)])];
    let ways = [
        vec![Op::Label(0), Op::Work(1), Op::Compare(0), Op::JumpIfEqual(0)],
        vec![Op::Compare(0), Op::Maybe(vec![Op::Work(1)])],
        vec![call("saver")],
    ];
    for between in ways {
        assert_eq!(loads_left(&between, &[], &callees), 1, "{between:?}");
    }
}

#[test]
fn a_load_stays_if_its_register_may_have_changed() {
    let callees = [plain("clobberer", &[Op::Set(4, 0)])];
    for between in [Op::Maybe(vec![Op::Set(4, 0)]), call("clobberer")] {
        assert_eq!(loads_left(&[Op::Compare(0), between], &[], &callees), 2);
    }
}

#[test]
fn a_load_stays_if_its_value_is_stored_compared_or_read_by_a_callee() {
    let callees =
        [plain("reader", &[Op::Store(4)]), plain("middle", &[Op::TailCall("reader".to_owned())])];
    assert_eq!(loads_left(&[], &[], &callees), 1);
    for after in [Op::Store(4), Op::Compare(4), call("reader"), call("middle")] {
        assert_eq!(loads_left(&[], std::slice::from_ref(&after), &callees), 2, "{after:?}");
    }
}

#[test]
fn a_load_stays_if_its_value_may_be_passed_or_returned() {
    let accesses = [load(1, 0), write(1, 0), load(1, 4), write(1, 0)];
    let callees = [plain("user", &[Op::Store(1)]), plain("other", &[])];
    let endings = [
        (vec![call("other"), Op::Set(1, 0)], 1),
        (vec![call("user"), Op::Set(1, 0)], 2),
        (vec![call("optional"), Op::Set(1, 0)], 2),
        (vec![], 2),
    ];
    for (ending, loads) in endings {
        let trial = subject(Tool::GCC, &[&accesses[..], &ending].concat(), &callees);
        assert_eq!(counts(&trial).loads, loads, "{ending:?}");
    }
}

#[test]
fn a_load_in_an_it_block_stays() {
    assert_eq!(loads_left(&[Op::Compare(0), Op::IfEqual], &[], &[]), 2);
}

#[test]
fn assembly_keeps_its_instructions_and_shares_only_equal_words() {
    let ops = [load(4, 0), write(4, 0), load(4, 4), write(4, 0)];
    let items = [framed(ENTRY, &ops), framed("other", &[&ops[..], &[Op::Work(1)]].concat())];
    let trial = example(Tool::ASSEMBLER, &items);
    assert_eq!(counts(&trial), Counts { loads: 4, wide_loads: 0, words: 2 });
    assert_eq!(trial.remainder.in_pools, [(Obstacle::OnlyCopy, 8)].into());
}

#[test]
fn a_pool_is_shared_from_the_middle_of_a_function_and_from_after_its_size() {
    let middle = vec![load(0, 0), Op::Jump(0), Op::Pool, Op::Label(0), Op::Return];
    let after_size = vec![load(0, 0), Op::Return, Op::EndOfSize];
    for ops in [middle, after_size] {
        let items = [Item::new(ENTRY, Body::Code(ops)), plain("other", &[load(0, 0)])];
        assert_eq!(counts(&example(Tool::GCC, &items)).words, 1, "{items:?}");
    }
}

#[test]
fn data_that_adr_reaches_stays_and_keeps_no_other_word() {
    let data = Op::Data(0, vec![Word::Number(1), Word::Number(2)]);
    let ops =
        vec![Op::PointAt(1, 0), Op::Read(1, Memory::word(1, 4)), load(0, 0), Op::Return, data];
    let items = [Item::new(ENTRY, Body::Code(ops)), plain("other", &[load(0, 0)])];
    assert_eq!(counts(&example(Tool::GCC, &items)).words, 1);
}

#[test]
fn an_escaping_function_gains_within_itself_and_lends_nothing() {
    let ops = [load(4, 0), write(4, 0), load(4, 4), write(4, 0)];
    let table = Item::new("table", Body::Constants(vec![Word::address("subject")]));
    let items = [framed("subject", &ops), framed(ENTRY, &ops), table];
    let trial = example(Tool::GCC, &items);
    assert_eq!(counts(&trial), Counts { loads: 2, wide_loads: 0, words: 2 });
    assert_eq!(trial.remainder.in_pools[&Obstacle::MayBeCopied], 4);
    assert_eq!(trial.remainder.at_stake.no_ram_code, 4);
}

/// A widened access would save a load, but push the label out of the branch's reach.
#[test]
fn no_access_is_widened_under_a_branch_at_the_limit_of_its_reach() {
    for (filler, loads) in [(126, 1), (127, 2)] {
        let skipped = Op::Maybe(vec![Op::Work(filler), write(5, 0)]);
        let ops = [load(4, 0), write(4, 0), load(5, 0x400), Op::Compare(0), skipped];
        assert_eq!(counts(&subject(Tool::GCC, &ops, &[])).loads, loads, "{filler}");
    }
}

#[test]
fn the_words_that_are_left_are_counted_by_their_cause() {
    let items = [
        plain(ENTRY, &[load(0, 0), load(1, 0x1_0000), load(2, 0x2_0000)]),
        plain("near", &[load(0, 0)]),
        plain("filler", &[Op::Work(5000)]),
        plain("far", &[load(0, 0x1_0000)]),
    ];
    let expected = [(Obstacle::UsedOnce, 4), (Obstacle::OnlyCopy, 4), (Obstacle::OutOfReach, 8)];
    assert_eq!(example(Tool::GCC, &items).remainder.in_pools, expected.into());
}

#[test]
fn unused_functions_are_at_stake_only_if_they_share_a_section() {
    let items =
        [plain(ENTRY, &[call("used")]), plain("used", &[]), plain("unused", &[Op::Work(4)])];
    assert_eq!(example(Tool::GCC, &items).remainder.at_stake.function_sections, 0);
    let items = items.map(|it| it.in_section(".text"));
    assert_eq!(example(Tool::GCC, &items).remainder.at_stake.function_sections, 10);
}
