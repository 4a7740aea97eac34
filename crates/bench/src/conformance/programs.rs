//! The programs in `testdata/programs` print the same before and after.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Args;
use crate::machine::{HOSTED, Machine};
use crate::tool::Tool;
use crate::{progress, workspace};

pub(super) fn run(_: &Args) -> Result<String> {
    let sources = workspace::files("testdata/programs", "c")?;
    let jobs: Vec<_> =
        sources.iter().flat_map(|source| HOSTED.iter().map(move |on| (source, on))).collect();
    progress::each("programs", &jobs, |&(source, machine)| {
        compare(source, machine)
            .with_context(|| format!("{} on {}", source.display(), machine.name))
    })?;
    Ok(format!("{} builds", jobs.len()))
}

fn compare(source: &Path, machine: &Machine) -> Result<()> {
    let before = machine.clang().flags("-O2 -S -emit-llvm -o -").arg(source).bytes()?;
    let after = Tool::consthoist().flags("--backend simple").input(&before).bytes()?;
    ensure!(output(&before, machine)? == output(&after, machine)?, "the output differs");
    Ok(())
}

fn output(module: &[u8], machine: &Machine) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let [object, program] = ["main.o", "main"].map(|name| folder.path().join(name));
    let llc = Tool::new("llc-22").flags("-disable-constant-hoisting -filetype=obj -o");
    llc.arg(&object).input(module).run()?;
    machine.linker(&program).arg(&object).run()?;
    machine.qemu().arg(&program).text()
}
