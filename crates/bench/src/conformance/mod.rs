//! The checks that need LLVM or qemu. A new check is a module and a line in [`CHECKS`].

mod barriers;
mod builder;
mod builds;
mod compilers;
mod costs;
mod csmith;
mod execute;
mod judge;
mod programs;
mod stress;
mod testdata;
mod toy;

use std::time::Instant;

use anyhow::{Result, ensure};
pub(crate) use builds::pools::judge::compare as compare_images;
use clap::builder::{PossibleValue, PossibleValuesParser};

struct Check {
    name: &'static str,
    about: &'static str,
    /// Runs the check, and returns a short summary of how much it covered.
    run: fn(&Args) -> Result<String>,
}

#[rustfmt::skip]
const CHECKS: &[Check] = &[
    Check { name: "judge", about: "The validator that the next five checks use rejects each kind of corrupted output", run: judge::corruptions::run },
    Check { name: "testdata", about: "Outputs for the .ll files in testdata verify and fold back", run: testdata::run },
    Check { name: "compilers", about: "Outputs for IR from clang 14, clang 22 and rustc verify and fold back", run: compilers::run },
    Check { name: "stress", about: "Outputs for random modules from llvm-stress verify and fold back", run: stress::run },
    Check { name: "csmith", about: "Outputs for random csmith programs verify, fold back and print what the originals do", run: csmith::run },
    Check { name: "programs", about: "Programs print the same output before and after hoisting", run: programs::run },
    Check { name: "barriers", about: "llc 14 and 22 compile the barriers, also for PIC and 32-bit pointers", run: barriers::run },
    Check { name: "builder", about: "LLVM accepts the IR that the builder accepts, and a built program runs", run: builder::run },
    Check { name: "toy", about: "The toy compiler's programs run under qemu as in its simulator", run: toy::run },
    Check { name: "costs", about: "The cost model predicts what llc emits", run: costs::run },
    Check { name: "objects", about: "An object from `consthoist cc` is identical to plain clang's, or smaller", run: builds::objects::run },
    Check { name: "launcher", about: "Compiler commands behave the same with and without `consthoist cc`", run: builds::launcher::run },
    Check { name: "side-files", about: "When GCC compiles and links in one command, its other files describe the final image", run: builds::side_files::run },
    Check { name: "projects", about: "Projects built through `consthoist cc` print the same output and are smaller", run: builds::projects::run },
    Check { name: "run", about: "`consthoist run` shrinks what make, CMake, Meson, SCons and Cargo build, and leaves no trace", run: builds::run::run },
    Check { name: "link", about: "Links with LTO behave the same with and without `consthoist cc` or `consthoist-ld`", run: builds::link::run },
    Check { name: "random-links", about: "Random links give the same program, and nine in ten are smaller", run: builds::random_links::run },
    Check { name: "pools", about: "Cortex-M programs with shared pools print the same, and debug as before", run: builds::pools::run },
    Check { name: "pools-csmith", about: "So do random csmith programs, from GCC and clang, on Cortex-M0, M4 and M33", run: builds::pools::csmith::run },
    Check { name: "hard-links", about: "Firmware that copies code, links twice or has an odd script stays right, and shrinks", run: builds::hard_links::run },
    Check { name: "rust", about: "Rust programs linked by `consthoist-ld` print the same and are smaller", run: builds::rust::run },
    Check { name: "tune", about: "`consthoist tune` makes no function larger", run: builds::tune::run },
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The checks to run [default: all]
    #[arg(value_name = "CHECK", value_parser = check_names())]
    checks: Vec<String>,
    /// How many programs csmith writes
    #[arg(long, value_name = "COUNT", default_value_t = 8)]
    csmith_programs: usize,
    /// How many csmith programs the pools-csmith check links
    #[arg(long, value_name = "COUNT", default_value_t = 24)]
    pool_programs: usize,
    /// How many modules llvm-stress writes
    #[arg(long, value_name = "COUNT", default_value_t = 28)]
    stress_modules: usize,
    /// How many random projects the random-links check builds and compares
    #[arg(long, value_name = "COUNT", default_value_t = 40)]
    links: u64,
    /// Compile each target with every set of compiler flags, instead of one set per target
    #[arg(long)]
    all_flags: bool,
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
