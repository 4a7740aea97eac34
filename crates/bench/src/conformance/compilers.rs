//! Runs the [`judge()`] on the IR that clang and rustc emit for the sources in `testdata/programs`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::judge::{BACKENDS, Llvm, Tally, judge};
use super::{Args, programs};
use crate::tool::Tool;
use crate::{machine, progress, workspace};

/// The sets of flags, which are rotated over the targets, including Windows.
const CLANG_FLAGS: [&str; 8] = [
    "-O0 -g",
    "-O1 -fno-discard-value-names",
    "-O2",
    "-O3 -g -fno-discard-value-names",
    "-Os -g",
    "-Oz -fno-discard-value-names",
    "-O0 -Xclang -disable-O0-optnone",
    // IR straight from the front end: coroutines are not yet split, and expressions are not
    // canonical.
    "-O2 -g -Xclang -disable-llvm-passes",
];
const WINDOWS: &str = "--target=x86_64-pc-windows-msvc";
const RUSTC_FLAGS: [&str; 3] =
    ["-Copt-level=0 -g", "-Copt-level=3 -g", "-Copt-level=z -Cpanic=abort"];

struct Job {
    source: PathBuf,
    /// The version of clang, or none for rustc.
    clang: Option<Llvm>,
    flags: String,
}

pub(super) fn run(args: &Args) -> Result<String> {
    let outputs = progress::each("compilers", &jobs(args)?, |Job { source, clang, flags }| {
        let compiler = match clang {
            Some(llvm) => programs::emit_ir(llvm.tool("clang"), source),
            None => Tool::new("rustc")
                .flags("--edition=2024 --crate-type=lib --emit=llvm-ir -o -")
                .arg(source),
        };
        let outputs = judge(&compiler.flags(flags).bytes()?, clang.unwrap_or(Llvm::V22), &BACKENDS);
        Ok(outputs.with_context(|| format!("{} {flags}", source.display()))?.len())
    })?;
    Ok(Tally::new(&outputs)?.to_string())
}

fn jobs(args: &Args) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for source in workspace::files("testdata/programs", "rs")? {
        jobs.extend(RUSTC_FLAGS.map(|flags| Job {
            source: source.clone(),
            clang: None,
            flags: flags.into(),
        }));
    }
    let sources = programs::sources()?;
    let builds = sources.iter().flat_map(|source| [(source, Llvm::V14), (source, Llvm::V22)]);
    for (turn, (source, llvm)) in builds.enumerate() {
        let machines = machine::all().filter(|machine| llvm.knows(machine));
        for (index, target) in machines.map(|machine| &*machine.flags).chain([WINDOWS]).enumerate()
        {
            // Rotate the flags, so that each source gets every target and every set of flags, but
            // not every pair of them.
            let usual = CLANG_FLAGS[(turn + index) % CLANG_FLAGS.len()];
            let is_wanted = |flags: &&str| {
                args.all_flags || *flags == usual || target == WINDOWS && *flags == "-O2"
            };
            jobs.extend(CLANG_FLAGS.into_iter().filter(is_wanted).map(|flags| Job {
                source: source.clone(),
                clang: Some(llvm),
                flags: format!("{target} {flags}"),
            }));
        }
    }
    Ok(jobs)
}
