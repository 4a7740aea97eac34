//! Examples of when wide moves become loads, and of when they must not.

use consthoist_pools::Options;
use consthoist_test_linker::{Body, ENTRY, Item, Op, Tool, Word};

use crate::ops::{framed, load, pair, plain, write};
use crate::reading::{Counts, counts, images};
use crate::{example, example_with};

/// Two functions that return the same constant, and build it by `movw` and `movt`.
fn builders() -> [Item; 2] {
    [ENTRY, "other"].map(|name| plain(name, &pair(0, 0)))
}

#[test]
fn pairs_become_loads_of_one_word() {
    assert_eq!(
        counts(&example(Tool::CLANG, &builders())),
        Counts { loads: 2, wide_loads: 0, words: 1 }
    );
}

#[test]
fn pairs_that_build_an_address_become_loads() {
    let ops =
        [Op::MoveLow, Op::MoveHigh].map(|half| half(0, Word::Address("variable".to_owned(), 4)));
    let items = [plain(ENTRY, &ops), plain("other", &ops), Item::new("variable", Body::Zeros(8))];
    assert_eq!(counts(&example(Tool::CLANG, &items)).loads, 2);
}

#[test]
fn lone_moves_become_loads_if_enough_of_them_pay_for_a_word() {
    for (count, loads) in [(2, 0), (6, 6)] {
        let ops: Vec<_> = (0..count).map(|it| Op::MoveLow(it, Word::Number(0x1234))).collect();
        assert_eq!(counts(&example(Tool::CLANG, &[plain(ENTRY, &ops)])).loads, loads, "{count}");
    }
}

#[test]
fn a_pair_goes_if_a_register_holds_a_base_for_it() {
    let ops = [&pair(4, 0)[..], &[write(4, 0)], &pair(5, 8), &[write(5, 0)]].concat();
    let trial = example(Tool::CLANG, &[framed(ENTRY, &ops)]);
    // `push`, `ldr`, two of `str`, and `pop`.
    assert_eq!(images(&trial)[1].function(ENTRY).instructions.len(), 5);
}

#[test]
fn a_long_function_gets_islands() {
    let block = |label| {
        [&pair(0, 0)[..], &pair(1, 0), &[Op::Work(300), Op::Jump(label), Op::Label(label)]].concat()
    };
    let trial = example(Tool::CLANG, &[plain(ENTRY, &Vec::from_iter((0..12).flat_map(block)))]);
    assert_eq!(counts(&trial).loads, 24);
    let function = images(&trial)[1].function(ENTRY);
    let end = function.instructions.last().unwrap().end;
    assert!(function.loads.iter().any(|it| it.literal.start < end));
}

#[test]
fn a_nop_that_aligns_a_loop_stays_and_lets_the_moves_become_loads() {
    let (nop, repeat) = (Op::Raw(vec![0xbf00]), [Op::Compare(0), Op::JumpIfEqual(0)]);
    let linked = |tool: Tool, before_loop: &[Op]| {
        let looping = plain(ENTRY, &[&pair(0, 0), before_loop, &repeat].concat());
        let items = [Item { align: 4, ..looping }, plain("other", &[load(0, 0)])];
        example(tool, &items)
    };
    let aligned = [Op::Work(1), nop.clone(), Op::Label(0)];
    let trial = linked(Tool::CLANG, &aligned);
    assert_eq!(counts(&trial).loads, 2);
    // `ldr`, the work, and then the loop, which would start at 4 without its `nop`, or 6 unaligned.
    let shared = images(&trial)[1].function(ENTRY);
    assert_eq!(shared.instructions[2].start - shared.extent.start, 8);

    let in_loop = [Op::Label(0), Op::Work(1), nop.clone()];
    let unaligned = [nop.clone(), Op::Label(0)];
    let delay = [nop.clone(), nop, Op::Label(0)];
    for written in [&in_loop[..], &unaligned, &delay] {
        assert_eq!(counts(&linked(Tool::CLANG, written)).loads, 1, "{written:?}");
    }
}

#[test]
fn no_load_is_added_to_assembly_or_to_code_for_speed_or_debugging() {
    let goals = [1, 2, 5, 6].map(|goal| Tool { goal, ..Tool::CLANG });
    for tool in goals.into_iter().chain([Tool { goal: 3, ..Tool::ASSEMBLER }]) {
        assert_eq!(counts(&example(tool, &builders())).loads, 0, "{tool:?}");
    }
}

#[test]
fn no_load_is_added_to_execute_only_code_even_with_a_word_in_reach() {
    let protected = builders().map(|it| Item { is_execute_only: true, ..it });
    let items = [&protected[..], &[plain("host", &[load(0, 0)])]].concat();
    assert_eq!(counts(&example(Tool::CLANG, &items)).loads, 1);
}

/// Under `-mslow-flash-data` GCC uses `movt`, and has no literals.
#[test]
fn no_load_is_added_where_gcc_seems_to_avoid_them() {
    let lone = plain(ENTRY, &[0, 1, 2, 3].map(|it| Op::MoveLow(it, Word::Number(0x1234))));
    let (loader, builder) = (plain("loader", &[load(0, 0)]), plain("builder", &pair(0, 0)));
    let loads = |items: &[Item]| counts(&example(Tool::GCC, items)).loads;
    assert_eq!(loads(&[lone.clone(), loader.clone()]), 5);
    assert_eq!(loads(&[lone.clone(), loader, builder]), 1);
    assert_eq!(loads(&[lone]), 0);
}

#[test]
fn an_unknown_goal_needs_the_word_of_the_build() {
    let unsure = example(Tool::RUSTC, &builders());
    assert_eq!((counts(&unsure).loads, unsure.remainder.at_stake.unknown_goal), (0, 16));

    let options = Options { is_built_for_size: &|_| true, ..Options::default() };
    let told = example_with(&options, Tool::RUSTC, &builders());
    assert_eq!((counts(&told).loads, told.remainder.at_stake.unknown_goal), (2, 0));
    let for_speed = example_with(&options, Tool { goal: 2, ..Tool::RUSTC }, &builders());
    assert_eq!(counts(&for_speed).loads, 0);
}
