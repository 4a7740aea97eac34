//! Runs the [`judge()`] on the `.ll` files in `testdata`, with their own options and for every
//! target.

use std::fs;

use anyhow::{Context, Result};

use super::Args;
use super::judge::{BACKENDS, Llvm, Tally, judge};
use crate::{machine, progress, workspace};

pub(super) fn run(_: &Args) -> Result<String> {
    let everywhere = machine::all()
        .flat_map(|machine| BACKENDS.map(|backend| format!("--target {} {backend}", machine.name)));
    let everywhere: Vec<String> = everywhere.collect();
    let outputs = progress::each("testdata", &workspace::files("testdata", "ll")?, |path| {
        let text = fs::read_to_string(path)?;
        let llvm = Llvm::of(&text);
        let own = text.lines().filter_map(|line| line.strip_prefix("; options:"));
        let runs: Vec<&str> = own.chain(everywhere.iter().map(String::as_str)).collect();
        Ok(judge(text.as_bytes(), llvm, &runs).with_context(|| path.display().to_string())?.len())
    })?;
    Ok(Tally::new(&outputs)?.to_string())
}
