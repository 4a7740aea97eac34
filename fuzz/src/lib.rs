//! What the fuzz targets share.

mod generate;

use consthoist::ir::Module;
use consthoist::target::{BUILT_IN, by_name};
use consthoist::{Backend, Goal, Options, check, cost, hoist, hoist_text};
pub use generate::Program;

/// Configurations whose rules differ from those of the usual ones.
const VARIANTS: [&str; 2] = ["riscv32i", "x86-64-v3"];

/// Panics unless the pass gives a valid module that folds back to this one, and that a second run
/// leaves alone. `choice` picks the target, back end and goal.
pub fn assert_sound(mut module: Module, choice: usize) {
    let names: Vec<_> = BUILT_IN.iter().map(|target| target.name).chain(VARIANTS).collect();
    let name = names[choice / 4 % names.len()];
    let target = by_name(name).unwrap();
    let backend = [Backend::Llc, Backend::Simple][choice % 2];
    let goal = [Goal::Size, Goal::Speed][choice / 2 % 2];
    let mut options = Options {
        target: Some(&*target),
        backend: Some(backend),
        goal: Some(goal),
        ..Options::default()
    };
    // This lets every function have a table, and changes nothing else.
    options.tuning.no_ram_code = true;
    cost(&module, &options).unwrap();
    let summary = hoist(&mut module, &options).unwrap();
    let (before, after) = (module.source(), module.to_bytes());
    assert_eq!(hoist_text(before.to_vec(), &options).unwrap().0.to_bytes(), after);
    if summary.bases == 0 {
        return assert_eq!(before, after);
    }
    if let Err(error) = check(before, &after[..]) {
        panic!("{error}\nfor {name}, {backend:?} and {goal:?}, the result was:\n{module}");
    }
    let again = hoist(&mut Module::parse(after).unwrap(), &options).unwrap();
    assert_eq!(again.bases, 0, "for {name}, a second run changes:\n{module}");
}
