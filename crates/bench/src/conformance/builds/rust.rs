//! Rust programs with fat LTO print the same when `consthoist-ld` links them, and are smaller.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

/// A program in `testdata/projects`, its flags, and what goes before the name of its linker.
#[rustfmt::skip]
const CASES: [(&str, &str, &str); 2] = [
    ("tally/main.rs", "-Cstrip=debuginfo -Clinker=clang-22", "-Clink-arg=--ld-path="),
    // rustc runs the linker itself, as it does for a microcontroller.
    ("beacon/src/main.rs", "-Cpanic=abort -Crelocation-model=static -Clinker-flavor=ld.lld", "-Clinker="),
];
const COMMON: &str = "--edition=2024 -Copt-level=s -Clto=fat -Ccodegen-units=1 -Clinker-plugin-lto";

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let saved = progress::each("rust", &CASES, |&case| compare(case).context(case.0))?;
    Ok(format!("{} programs, smaller by {saved:?} bytes", CASES.len()))
}

fn compare((source, flags, linker_flag): (&str, &str, &str)) -> Result<u64> {
    let build = |linker: &Path| -> Result<(Memory, String)> {
        let folder = tempfile::tempdir()?;
        let program = folder.path().join("program");
        let rustc = Tool::new("rustc").arg(workspace::path("testdata/projects").join(source));
        let rustc =
            rustc.flags(COMMON).flags(flags).arg(format!("{linker_flag}{}", linker.display()));
        rustc.arg("-o").arg(&program).run()?;
        Ok((Memory::of(&program)?, Tool::new(program).text()?))
    };
    let (plain, expected) = build("ld.lld-22".as_ref())?;
    let (ours, printed) = build(&workspace::binary("consthoist-ld"))?;
    ensure!(!expected.is_empty() && printed == expected, "{expected} became {printed}");
    ours.saving(plain)
}
