//! Checks that the programs in `testdata/programs` print the same output before and after hoisting.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::judge::{BACKENDS, Llvm, Tally, judge};
use super::{Args, execute};
use crate::machine::{self, Machine};
use crate::tool::Tool;
use crate::{progress, workspace};

pub(super) fn run(_: &Args) -> Result<String> {
    let sources = sources()?;
    let jobs = sources.iter().flat_map(|source| machine::all().map(move |on| (source, on)));
    // Only the hosted machines have a C++ library.
    let jobs: Vec<_> = jobs.filter(|(source, on)| on.is_hosted() || !is_cpp(source)).collect();
    let outputs = progress::each("programs", &jobs, |&(source, machine)| {
        compare(source, machine)
            .with_context(|| format!("{} on {}", source.display(), machine.name))
    })?;
    Ok(Tally::new(&outputs)?.to_string())
}

/// The C and C++ programs.
pub(super) fn sources() -> Result<Vec<PathBuf>> {
    let mut sources = workspace::files("testdata/programs", "c")?;
    sources.retain(|source| !source.starts_with(workspace::path("testdata/programs/runtime")));
    sources.extend(workspace::files("testdata/programs", "cpp")?);
    Ok(sources)
}

/// Makes `clang` print the IR of one of the [`sources`].
pub(super) fn emit_ir(clang: Tool, source: &Path) -> Tool {
    clang.flags("-S -emit-llvm -o -").args(is_cpp(source).then_some("-std=c++20")).arg(source)
}

fn is_cpp(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "cpp")
}

fn compare(source: &Path, machine: &Machine) -> Result<usize> {
    let runtime = if machine.has_libc() { "libc" } else { "freestanding" };
    let runtime = workspace::path(&format!("testdata/programs/runtime/{runtime}.c"));
    let mut extras = vec![runtime.as_os_str()];
    extras.extend(is_cpp(source).then_some(std::ffi::OsStr::new("-lstdc++")));
    let before = emit_ir(machine.optimizing_clang(), source).bytes()?;
    let outputs = judge(&before, Llvm::V22, &BACKENDS)?;
    let expected = execute::output(&before, machine, &extras, 120)?.context("it does not end")?;
    execute::expect(&expected, &outputs, machine, &extras)?;
    Ok(outputs.len())
}
