//! Has LLVM judge what consthoist makes of a module.

use std::fmt;
use std::io::Write;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use tempfile::NamedTempFile;

use crate::tool::Tool;

pub(super) const BACKENDS: [&str; 2] = ["--backend llc", "--backend simple"];

/// The version of LLVM that a module is written for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Llvm {
    V14,
    V22,
}

impl Llvm {
    pub(super) fn tool(self, name: &str) -> Tool {
        Tool::new(match self {
            Llvm::V14 => format!("{name}-14"),
            Llvm::V22 => format!("{name}-22"),
        })
    }
}

/// How much was judged.
pub(super) struct Tally {
    modules: usize,
    outputs: usize,
}

impl Tally {
    /// Takes the number of outputs for each module. If there were none, nothing was shown.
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

/// Runs consthoist with each set of flags, and returns the distinct outputs that differ from
/// `before`. Each must verify, fold back by LLVM's reckoning and by ours, and be final.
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
            if expected.is_none() {
                expected = Some(folded(before, llvm).context("the input is not valid")?);
            }
            compare(expected.as_deref().unwrap_or_default(), &folded(&after, llvm)?)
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

/// The module once LLVM has verified it and folded its constants.
fn folded(module: &[u8], llvm: Llvm) -> Result<String> {
    let output = llvm.tool("opt").flags("-S -passes=verify,instsimplify").input(module).output()?;
    let warnings = String::from_utf8_lossy(&output.stderr);
    ensure!(!warnings.contains("invalid debug info"), "{warnings}");
    Ok(String::from_utf8(output.stdout)?.lines().filter_map(comparable).collect())
}

/// Leaves out what depends on how LLVM came by a constant: the flags and index type that it gives
/// a symbol's offset, and the type that it describes a dead cast with. Our checker sees to
/// the flags and the descriptions.
fn comparable(line: &str) -> Option<String> {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"getelementptr [a-z ]*\(i8, ptr (@[^,]+), i[0-9]+ ").expect("it is valid")
    });
    let describes = line.contains("#dbg_value(") || line.contains("@llvm.dbg.value(");
    (!describes).then(|| format!("{}\n", OFFSET.replace_all(line, "($1 + ")))
}

fn compare(expected: &str, found: &str) -> Result<()> {
    match expected.lines().chain([""]).zip(found.lines().chain([""])).find(|(a, b)| a != b) {
        Some((expected, found)) => {
            bail!("instsimplify gives\n{found}\nand for the input\n{expected}")
        }
        None => Ok(()),
    }
}
