//! Checks the toy compiler against qemu: each program must print the same output, and execute as
//! many instructions, as in the compiler's own simulator.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Args;
use crate::tool::Tool;
use crate::{progress, workspace};

pub(super) fn run(_: &Args) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let oversized = folder.path().join("oversized.toy");
    fs::write(&oversized, oversized_program())?;
    let mut sources = workspace::files("testdata/toy", "toy")?;
    sources.push(oversized);
    let jobs: Vec<_> =
        sources.iter().flat_map(|source| ["", "--no-hoist"].map(|flag| (source, flag))).collect();
    progress::each("toy", &jobs, |&(source, flag)| {
        compare(source, flag).with_context(|| format!("{} {flag}", source.display()))
    })?;
    Ok(format!("{} builds", jobs.len()))
}

/// A loop too long for a branch to span, with more spills than an offset from `sp` can reach.
fn oversized_program() -> String {
    let each = |line: fn(u64) -> String| (0..100).map(line).collect::<String>();
    let loads = each(|n| format!("let v{n} = load16(0x40000001 + {n}) ^ sum * {n} + {};", n << 40));
    let sums = each(|n| format!("sum = sum * 3 + (v{n} < sum) + v{n};"));
    let round = format!("if sum != 7 {{ {loads} {sums} store64(0x40000009, sum); }}").repeat(4);
    format!("fn main() {{ let sum = 1; let i = 3; while i {{ {round} i -= 1; print(sum); }} }}")
}

fn compare(source: &Path, flag: &str) -> Result<()> {
    let toy = |command| Tool::new(workspace::binary("toy")).flags(command).flags(flag).arg(source);
    let simulated: Value = serde_json::from_slice(&toy("run --json").bytes()?)?;
    let folder = tempfile::tempdir()?;
    let [program, trace] = ["main", "trace"].map(|name| folder.path().join(name));
    Tool::new("clang-22")
        .flags("--target=riscv64-linux-gnu -march=rv64im -mabi=lp64 -nostdlib -static")
        .flags("-fuse-ld=lld -x assembler - -o")
        .arg(&program)
        .input(toy("build").bytes()?)
        .run()?;
    // With these flags qemu logs one line for each instruction.
    let qemu = Tool::new("qemu-riscv64").flags("-singlestep -d exec,nochain -D");
    let output = qemu.arg(&trace).arg(&program).text()?;
    let real = json!({ "output": output, "executed": fs::read_to_string(trace)?.lines().count() });
    ensure!(real == simulated, "qemu gives {real}, and the simulator {simulated}");
    Ok(())
}
