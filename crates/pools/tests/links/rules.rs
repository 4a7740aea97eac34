//! Tests of the restrictions: which functions stay whole, and which places no load crosses.
//!
//! The functions here all load the same word, so each shares it with its neighbours unless a rule
//! forbids that.

use consthoist_pools::{Obstacle, Options};
use consthoist_test_linker::{Body, ENTRY, Item, Op, Tool, Trial, Unused, Word, assemble};

use crate::ops::{call, plain};
use crate::reading::{Function, images};

fn function(name: &str, rest: &[Op]) -> Item {
    let load = Op::Load(0, Word::Number(0x4002_2000));
    Item::new(name, Body::Code([&[load], rest].concat()))
}

fn leaf(name: &str) -> Item {
    function(name, &[Op::Return])
}

/// Builds the address of `subject` with `movw` and `movt`, and then runs `using`.
fn build(register: u16, using: Op) -> Vec<Op> {
    let subject = Word::address("subject");
    vec![Op::MoveLow(register, subject.clone()), Op::MoveHigh(register, subject), using]
}

fn addresses(name: &str, of: &[&str]) -> Item {
    Item::new(name, Body::Constants(of.iter().map(|it| Word::address(it)).collect()))
}

/// Hands the address of `subject` to code that stores it.
fn escape() -> [Op; 2] {
    [Op::Load(1, Word::address("subject")), call("copy")]
}

/// Links the `items` between two pairs of ordinary neighbours. The entry point runs `steps`, and
/// lies far away in another object, with the functions `copy` and `distant`.
fn run(options: &Options<'_>, items: &[Item], steps: &[Op]) -> Trial {
    let near = [&[leaf("first"), leaf("second")], items, &[leaf("third"), leaf("fourth")]].concat();
    let far = [
        plain("filler", &[Op::Work(8000)]),
        plain("distant", &[]),
        plain("copy", &[Op::Store(1)]),
        plain(ENTRY, steps),
    ];
    let trial = Trial::run(
        [&near[..], &far].map(|it| assemble(Tool::GCC, it)).into(),
        Unused::Keep,
        options,
    )
    .unwrap();
    assert_eq!(trial.check(), Ok(()));
    trial
}

fn by_default(items: &[Item], steps: &[Op]) -> Trial {
    run(&Options::default(), items, steps)
}

/// Whether a function keeps its size, reads only its own pool, and is the only reader of that pool.
fn stays_whole(trial: &Trial, name: &str) -> bool {
    let [plain, shared] = images(trial);
    let own = shared.function(name).extent;
    let keeps_apart = |reader: Function| {
        reader.loads.iter().all(|it| own.contains(&it.literal.start) == (reader.extent == own))
    };
    own.len() == plain.function(name).extent.len()
        && shared.functions().into_iter().all(keeps_apart)
}

/// Whether any load lies on one side of an `address` of the shared image, and its word on the other.
fn is_crossed(trial: &Trial, address: usize) -> bool {
    let mut loads = images(trial)[1].functions().into_iter().flat_map(|it| it.loads);
    loads.any(|it| (it.instruction.start < address) != (it.literal.start < address))
}

fn start_of(trial: &Trial, name: &str) -> usize {
    images(trial)[1].file.symbols.iter().find(|it| it.name == name.as_bytes()).unwrap().start()
}

#[test]
fn a_leaf_that_is_only_called_shares() {
    assert!(!stays_whole(&by_default(&[leaf("subject")], &[call("subject")]), "subject"));
}

#[test]
fn a_leaf_whose_address_escapes_keeps_its_pool() {
    let load = || Op::Load(4, Word::address("subject"));
    let ways = [
        (vec![], escape().to_vec()),
        (vec![], vec![load(), Op::Store(4)]),
        (vec![], vec![load(), Op::CallRegister(4), Op::Maybe(vec![Op::Return]), Op::Store(4)]),
        (vec![], build(1, call("copy"))),
        // The address is returned in `r0`.
        (vec![], vec![Op::Load(0, Word::address("subject"))]),
        (vec![addresses("table", &["subject"])], vec![]),
    ];
    for (data, steps) in ways {
        let trial = by_default(&[&[leaf("subject")], &data[..]].concat(), &steps);
        assert!(stays_whole(&trial, "subject"), "{data:?} {steps:?}");
        assert_eq!(trial.remainder.in_pools[&Obstacle::MayBeCopied], 4);
        assert!(!stays_whole(&trial, "first") && !stays_whole(&trial, "fourth"));
    }
}

#[test]
fn loads_pass_a_whole_function_unless_it_may_mark_a_range() {
    let alone = by_default(&[leaf("subject")], &escape());
    assert!(stays_whole(&alone, "subject") && is_crossed(&alone, start_of(&alone, "subject")));

    let end = [Op::Load(2, Word::address("fourth")), Op::Compare(2)];
    let range = by_default(&[leaf("subject")], &[&end[..], &escape()].concat());
    for name in ["subject", "fourth"] {
        assert!(!is_crossed(&range, start_of(&range, name)), "{name}");
    }
}

#[test]
fn an_escaping_function_keeps_its_pool_despite_a_distant_call_on_an_error_path() {
    let subject = function("subject", &[Op::Maybe(vec![call("distant")]), Op::Return]);
    assert!(stays_whole(&by_default(&[subject], &escape()), "subject"));
}

#[test]
fn nearby_callees_of_an_escaping_function_keep_their_pools() {
    let subject = function("subject", &[call("before"), Op::TailCall("after".to_owned())]);
    let after = function("after", &[call("helper_of_helper"), Op::Return]);
    let items = [leaf("before"), subject, after, leaf("helper_of_helper")];
    let (escaping, called) =
        (by_default(&items, &escape()), by_default(&items, &[call("subject")]));
    for Item { name, .. } in &items {
        assert!(stays_whole(&escaping, name) && !stays_whole(&called, name), "{name}");
    }
}

#[test]
fn the_functions_of_one_copy_come_no_further_apart() {
    // If its moves became loads, `lender` would take in the words of `borrower`, and grow.
    let each = |op: fn(u16, Word) -> Op| {
        [0, 1, 2, 3].map(|it| op(it, Word::Number(0x1230 + u32::from(it))))
    };
    let subject = function("subject", &[call("helper"), Op::Return]);
    let items = [
        plain("borrower", &each(Op::Load)),
        subject,
        plain("lender", &each(Op::MoveLow)),
        leaf("helper"),
    ];
    let trial = by_default(&items, &escape());
    let [plain, shared] = images(&trial).map(|image| {
        image.function("helper").extent.start - image.function("subject").extent.start
    });
    assert!(shared <= plain, "{plain} became {shared}");
}

#[test]
fn a_function_that_must_call_distant_code_shares_although_it_escapes() {
    for rest in [vec![call("distant"), Op::Return], vec![Op::TailCall("distant".to_owned())]] {
        let trial = by_default(&[function("subject", &rest)], &escape());
        assert!(!stays_whole(&trial, "subject"), "{rest:?}");
    }
}

#[test]
fn a_long_call_and_a_comparison_are_no_escape() {
    for using in [Op::CallRegister(3), Op::Compare(3)] {
        for steps in [vec![Op::Load(3, Word::address("subject")), using.clone()], build(3, using)] {
            assert!(!stays_whole(&by_default(&[leaf("subject")], &steps), "subject"), "{steps:?}");
        }
    }
}

#[test]
fn a_vector_table_and_an_init_array_are_no_escape() {
    let tables = [
        addresses("vectors", &["subject"]).in_section(".isr_vector"),
        // This table is recognized by the entry point in its second word.
        addresses("table", &["subject", ENTRY, "subject"]),
        addresses("constructors", &["subject"]).in_section(".init_array"),
    ];
    for table in tables {
        let trial = by_default(&[leaf("subject"), table.clone()], &[]);
        assert!(!stays_whole(&trial, "subject"), "{table:?}");
    }
}

#[test]
fn no_ram_code_lifts_the_rule_on_copies() {
    let options = Options { no_ram_code: true, ..Options::default() };
    let trial = run(&options, &[leaf("subject")], &escape());
    assert!(!stays_whole(&trial, "subject"));
    assert_eq!(trial.remainder.in_pools.get(&Obstacle::MayBeCopied), None);
}

#[test]
fn no_load_crosses_a_mark_between_sections() {
    for no_ram_code in [false, true] {
        let options = Options { no_ram_code, ..Options::default() };
        let unmarked = run(&options, &[], &[]);
        assert!(is_crossed(&unmarked, start_of(&unmarked, "third")));

        let steps = [Op::Load(1, Word::address("mark")), call("copy")];
        let marked = run(&options, &[Item::new("mark", Body::Mark)], &steps);
        assert!(!is_crossed(&marked, start_of(&marked, "mark")));
        assert!(!stays_whole(&marked, "second"));
    }
}

#[test]
fn no_load_enters_leaves_or_passes_a_section_that_is_named_or_pointed_into() {
    let selected_by_script =
        Options { is_named: &|name| name == b".text.subject", ..Options::default() };
    let within = [Op::Load(1, Word::Address("subject".to_owned(), 2)), call("copy")];
    let trials = [
        by_default(&[leaf("subject").in_section(".ramfunc")], &[]),
        run(&selected_by_script, &[leaf("subject")], &[]),
        by_default(&[leaf("subject")], &within),
    ];
    for (index, trial) in trials.iter().enumerate() {
        assert!(stays_whole(trial, "subject"), "{index}");
        assert!(
            ["subject", "third"].iter().all(|it| !is_crossed(trial, start_of(trial, it))),
            "{index}"
        );
    }
}

/// Clang leaves no relocation for the distance to a static function in the same section.
#[test]
fn functions_keep_their_distance_if_one_finds_another_relative_to_pc() {
    let add_pc = Op::Raw(vec![0x4478]);
    // From `pc` past the finder's own word and two leaves, with the Thumb bit.
    let finder = plain(ENTRY, &[Op::Load(0, Word::Number(6 + 2 * 8 + 1)), add_pc]);
    let items = [finder, leaf("first"), leaf("second"), leaf("target")];
    let object = assemble(Tool::CLANG, &items.map(|it| it.in_section(".text")));
    let trial = Trial::run(vec![object], Unused::Keep, &Options::default()).unwrap();
    assert_eq!(trial.check(), Ok(()));
    assert_eq!(start_of(&trial, "target") - start_of(&trial, ENTRY), 28);
}
