//! Runs the [`judge()`] on random modules from `llvm-stress`, which are full of vectors and odd
//! integer widths.

use anyhow::{Context, Result};

use super::Args;
use super::judge::{BACKENDS, Llvm, Tally, judge};
use crate::{machine, progress};

pub(super) fn run(args: &Args) -> Result<String> {
    // The cycle has an odd length, so that each machine meets both versions.
    let versions = [Llvm::V22, Llvm::V14, Llvm::V22].into_iter().cycle();
    let jobs: Vec<_> = (0..args.stress_modules).zip(machine::all().cycle().zip(versions)).collect();
    let outputs = progress::each("stress", &jobs, |&(seed, (machine, llvm))| {
        let module = llvm.tool("llvm-stress").flags(&format!("-size=400 -seed={seed}")).bytes()?;
        let runs = BACKENDS.map(|backend| format!("--target {} {backend}", machine.name));
        Ok(judge(&module, llvm, &runs).with_context(|| format!("seed {seed}"))?.len())
    })?;
    Ok(Tally::new(&outputs)?.to_string())
}
