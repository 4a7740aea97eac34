//! Checks that random programs from csmith print the same checksum before and after hoisting.

use anyhow::{Context, Result};

use super::judge::{BACKENDS, Llvm, Tally, judge};
use super::{Args, execute};
use crate::machine::{self, Machine};
use crate::progress;
use crate::tool::Tool;

/// The optimization levels. Their count is coprime with that of the machines, so that successive
/// seeds cover every pair.
const LEVELS: [&str; 5] = ["-O2", "-Os", "-O0 -Xclang -disable-O0-optnone", "-O1 -g", "-Oz"];
/// Some of csmith's programs never terminate. Most others take a few milliseconds.
const TIMEOUT_SECONDS: u32 = 3;

pub(super) fn run(args: &Args) -> Result<String> {
    let machines = machine::all().filter(|machine| machine.has_libc()).cycle();
    let jobs: Vec<_> = (1..=args.csmith_programs).zip(machines).collect();
    let outputs = progress::each("csmith", &jobs, |&(seed, machine)| {
        compare(seed, machine).with_context(|| format!("seed {seed} on {}", machine.name))
    })?;
    let ended: Vec<usize> = outputs.iter().flatten().copied().collect();
    Ok(format!("{}; {} more did not end", Tally::new(&ended)?, outputs.len() - ended.len()))
}

/// Checks one program, and returns how many hoisted versions were run. `None` if the original times
/// out.
fn compare(seed: usize, machine: &Machine) -> Result<Option<usize>> {
    // csmith leaves a file in its working folder. Packed structs are off, since its misaligned
    // pointers into them would trap on Thumb.
    let folder = tempfile::tempdir()?;
    let source = Tool::new("csmith")
        .flags(&format!("--no-packed-struct --seed {seed}"))
        .within(folder.path())
        .bytes()?;
    // An endless loop must stay one: clang may otherwise drop it, and the program then crashes.
    let clang =
        machine.optimizing_clang().flags(LEVELS[seed % LEVELS.len()]).arg("-fno-finite-loops");
    let before =
        clang.flags("-w -I/usr/include/csmith -S -emit-llvm -o - -x c -").input(source).bytes()?;
    let outputs = judge(&before, Llvm::V22, &BACKENDS)?;
    let expected = execute::output(&before, machine, &[], TIMEOUT_SECONDS);
    let Some(expected) = expected.context("before hoisting")? else {
        return Ok(None);
    };
    execute::expect(&expected, &outputs, machine, &[])?;
    Ok(Some(outputs.len()))
}
