//! The checks that need LLVM or qemu. A new check is a module and a line in [`CHECKS`].

mod costs;
mod programs;
mod toy;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};

struct Check {
    name: &'static str,
    about: &'static str,
    /// Returns a few words on how much was checked.
    run: fn(&Args) -> Result<String>,
}

#[rustfmt::skip]
const CHECKS: &[Check] = &[
    Check { name: "programs", about: "Programs print the same before and after", run: programs::run },
    Check { name: "toy", about: "The toy compiler's programs run under qemu as in its simulator", run: toy::run },
    Check { name: "costs", about: "The cost model predicts what llc emits", run: costs::run },
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The checks to run [default: all]
    #[arg(value_name = "CHECK", value_parser = check_names())]
    checks: Vec<String>,
}

fn check_names() -> PossibleValuesParser {
    CHECKS.iter().map(|check| PossibleValue::new(check.name).help(check.about)).into()
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let is_chosen = |check: &&Check| {
        args.checks.is_empty() || args.checks.iter().any(|name| name == check.name)
    };
    let (mut passed, mut failed) = (0, 0);
    for check in CHECKS.iter().filter(is_chosen) {
        let start = Instant::now();
        match (check.run)(args) {
            Ok(summary) => {
                passed += 1;
                println!("ok      {}: {summary} ({:.0?})", check.name, start.elapsed());
            }
            Err(error) => {
                failed += 1;
                println!("FAILED  {}: {error:#}\n", check.name);
            }
        }
    }
    println!("conformance: {passed} passed, {failed} failed");
    ensure!(failed == 0, "not every check passed");
    Ok(())
}
