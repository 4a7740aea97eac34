//! What must hold of every run of the pass.

use std::collections::HashSet;

use consthoist::ir::{BlockId, Function, Module, Opcode};
use consthoist::target::BUILT_IN;
use consthoist::{Options, check, hoist, hoist_text};

/// One name for each cost model.
pub(crate) fn targets() -> Vec<&'static str> {
    BUILT_IN.iter().map(|target| target.name).chain(["riscv32im"]).collect()
}

/// The output of the pass.
pub(crate) fn run(before: &str, options: &Options<'_>) -> String {
    let mut module = Module::parse(before).unwrap_or_else(|error| panic!("{error}\n{before}"));
    let summary = hoist(&mut module, options).unwrap();
    let after = module.to_string();
    let streamed = hoist_text(before.to_owned(), options).unwrap();
    assert!(
        streamed.0.to_string() == after && streamed.1 == summary,
        "hoist_text differs:\n{after}"
    );
    assert_eq!(summary.bases == 0, after == before, "the summary is wrong: {summary:?}\n{after}");
    after
}

/// The output of the pass, which must be valid, fold back to `before`, and survive a second run.
pub(crate) fn run_checked(before: &str, options: &Options<'_>) -> String {
    let after = run(before, options);
    check(before, &*after).unwrap_or_else(|error| panic!("{error}\n{after}"));
    assert!(run(&after, options) == after, "a second run changes this:\n{after}");
    let [old, new] = [before, &after].map(|text| Module::parse(text).unwrap());
    for ((_, old_function), (_, new_function)) in old.functions().zip(new.functions()) {
        let is_old =
            above_allocas(&new, new_function).is_subset(&above_allocas(&old, old_function));
        assert!(is_old, "something was put above an alloca:\n{after}");
    }
    after
}

/// The names that the entry block defines before its last `alloca`.
fn above_allocas(module: &Module, function: &Function) -> HashSet<String> {
    let upwards = function.body(BlockId::ENTRY).iter().rev().map(|&inst| &function[inst]);
    let above = upwards.skip_while(|inst| inst.opcode != Opcode::Alloca);
    above.map(|inst| module.name(inst.name).into_owned()).collect()
}
