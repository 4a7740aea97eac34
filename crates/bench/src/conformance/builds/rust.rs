//! Checks that Rust programs with fat LTO print the same output when `consthoist-ld` links them,
//! and are smaller than when rustc generates the code.

use anyhow::{Context, Result, ensure};

use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

struct Case {
    /// The source file, relative to `testdata/projects`.
    source: &'static str,
    flags: &'static str,
    /// The rustc flags that are prefixed to the linker's name, and to an option for the linker.
    prefixes: [&'static str; 2],
}

const CASES: [Case; 2] = [
    Case {
        source: "tally/main.rs",
        flags: "-Cstrip=debuginfo -Clinker=clang-22",
        prefixes: ["-Clink-arg=--ld-path=", "-Clink-arg=-Wl,"],
    },
    // rustc runs the linker itself, as it does for a microcontroller.
    Case {
        source: "beacon/src/main.rs",
        flags: "-Cpanic=abort -Crelocation-model=static -Clinker-flavor=ld.lld",
        prefixes: ["-Clinker=", "-Clink-arg="],
    },
];
const COMMON: &str = "--edition=2024 -Copt-level=s -Clto=fat -Ccodegen-units=1";

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let saved = progress::each("rust", &CASES, |case| compare(case).context(case.source))?;
    Ok(format!("{} programs, smaller by {saved:?} bytes", CASES.len()))
}

fn compare(&Case { source, flags, prefixes: [linker, option] }: &Case) -> Result<u64> {
    let build = |more: &[String]| -> Result<(Memory, String)> {
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("program");
        let rustc = Tool::new("rustc").arg(workspace::path("testdata/projects").join(source));
        rustc.flags(COMMON).flags(flags).args(more).arg("-o").arg(&program).run()?;
        Ok((Memory::of(&program)?, Tool::new(program).text()?))
    };
    let (plain, expected) = build(&[format!("{linker}ld.lld-22")])?;
    let (ours, printed) = build(&[
        format!("{linker}{}", workspace::binary("consthoist-ld").display()),
        "-Clinker-plugin-lto".to_owned(),
        format!("{option}--lto-newpm-passes=verify"),
    ])?;
    ensure!(!expected.is_empty() && printed == expected, "{expected} became {printed}");
    ours.saving(plain)
}
