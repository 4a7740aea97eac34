//! Compiles a module with `llc`, links it and runs it under qemu.

use std::ffi::OsStr;

use anyhow::{Context, Result, ensure};

use crate::machine::Machine;
use crate::tool::Tool;

/// The exit status of `timeout` when the time is up.
const TIMED_OUT: i32 = 124;

/// What the program prints, unless it takes longer than `seconds`. `extras` go to the linker.
pub(super) fn output(
    module: &[u8],
    machine: &Machine,
    extras: &[&OsStr],
    seconds: u32,
) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let [object, program] = ["main.o", "main"].map(|name| folder.path().join(name));
    let llc = Tool::new("llc-22").flags("-disable-constant-hoisting -filetype=obj -o");
    llc.arg(&object).input(module).run()?;
    machine.linker(&program).arg(&object).args(extras).run()?;
    let timeout = Tool::new("timeout").arg(seconds.to_string());
    let output = machine.qemu().arg(&program).under(timeout).within(folder.path()).attempt()?;
    if output.status.code() == Some(TIMED_OUT) {
        return Ok(None);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "the program failed with {}\n{stderr}", output.status);
    ensure!(!output.stdout.is_empty(), "the program printed nothing");
    Ok(Some(String::from_utf8(output.stdout)?))
}

/// Compiles and runs each of the hoisted modules in `outputs`, which must print `expected`.
pub(super) fn expect(
    expected: &str,
    outputs: &[Vec<u8>],
    machine: &Machine,
    extras: &[&OsStr],
) -> Result<()> {
    outputs.iter().try_for_each(|after| {
        let printed = output(after, machine, extras, 120).context("after hoisting")?;
        ensure!(printed.as_deref() == Some(expected), "hoisted, it prints {printed:.200?}");
        Ok(())
    })
}
