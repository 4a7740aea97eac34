//! The *judge*: uses LLVM as an independent oracle for the output of the pass.
//!
//! The input is a module and some sets of options. The judge runs the pass with each set, has `opt`
//! verify the result and fold its constants, and demands the text that folding the input gives. The
//! output is the changed modules, which some checks go on to compile and run.
//!
//! ```text
//! %const = call i32 asm "", "=r,0"(i32 1000)
//! %r = add i32 %const, 4                        folds to     ret i32 1004
//! ret i32 %r
//! ```

pub(super) mod corruptions;
mod folded;
mod unhide;

use std::fmt;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use folded::Folded;
use tempfile::NamedTempFile;

use crate::machine::Machine;
use crate::tool::Tool;

/// For each back end, the options under which the pass hoists the most.
pub(super) const BACKENDS: [&str; 2] = ["--backend llc --no-ram-code", "--backend simple"];

/// The version of LLVM that a module is written for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Llvm {
    V14,
    V22,
}

impl Llvm {
    /// The version that a file in `testdata` asks for.
    pub(super) fn of(text: &str) -> Llvm {
        if text.lines().any(|line| line == "; llvm: 14") { Llvm::V14 } else { Llvm::V22 }
    }

    pub(super) fn knows(self, machine: &Machine) -> bool {
        matches!(self, Llvm::V22) || machine.is_in_llvm_14()
    }

    pub(super) fn tool(self, name: &str) -> Tool {
        Tool::new(match self {
            Llvm::V14 => format!("{name}-14"),
            Llvm::V22 => format!("{name}-22"),
        })
    }
}

/// How many modules a check has judged, and how many changed outputs they gave.
pub(super) struct Tally {
    modules: usize,
    outputs: usize,
}

impl Tally {
    /// `outputs` has the number of changed outputs for each module. Fails if all are zero, since
    /// the check would then have tested nothing.
    pub(super) fn new(outputs: &[usize]) -> Result<Tally> {
        let tally = Tally { modules: outputs.len(), outputs: outputs.iter().sum() };
        ensure!(tally.outputs > 0, "nothing was hoisted in {} modules", tally.modules);
        Ok(tally)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} modules, {} changed outputs", self.modules, self.outputs)
    }
}

/// Runs consthoist with each set of flags in `runs`, and returns the distinct outputs that differ
/// from `before`. Each must pass LLVM's verifier, fold back to the input under both LLVM and
/// `consthoist check`, and be unchanged by a second run.
pub(super) fn judge(before: &[u8], llvm: Llvm, runs: &[impl AsRef<str>]) -> Result<Vec<Vec<u8>>> {
    let mut file = NamedTempFile::with_suffix(".ll")?;
    file.write_all(before)?;
    let (mut outputs, mut expected) = (Vec::new(), None);
    let verdict = runs.iter().try_for_each(|flags| {
        let hoist = |module: &[u8]| Tool::consthoist().flags(flags.as_ref()).input(module).bytes();
        let after = hoist(before)?;
        if after == before || outputs.contains(&after) {
            return Ok(());
        }
        let mut examine = || {
            Tool::consthoist().arg("check").arg(file.path()).arg("-").input(&after).run()?;
            ensure!(hoist(&after)? == after, "a second run changes the output");
            let expected = match &mut expected {
                Some(known) => known,
                None => {
                    expected.insert(Folded::of(before, llvm).context("the input is not valid")?)
                }
            };
            Folded::of(&after, llvm)?.compare_with(expected)
        };
        examine().with_context(|| format!("consthoist {}", flags.as_ref()))?;
        outputs.push(after);
        anyhow::Ok(())
    });
    match verdict {
        Ok(()) => Ok(outputs),
        Err(error) => {
            Err(error.context(format!("the input is kept as {}", file.keep()?.1.display())))
        }
    }
}
