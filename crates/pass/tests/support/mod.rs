//! What must hold of every run of the pass.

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
        let is_kept = leading_allocas(new_function) >= leading_allocas(old_function);
        assert!(is_kept, "something was put above a leading alloca:\n{after}");
    }
    after
}

fn leading_allocas(function: &Function) -> usize {
    let entry = function.body(BlockId::ENTRY).iter();
    entry.take_while(|&&inst| function[inst].opcode == Opcode::Alloca).count()
}
