//! Writes results.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use consthoist_launcher::files::{Replacement, buffered};
use same_file::Handle;

use super::{is_standard, name};

/// Writes to standard output.
pub(crate) fn print(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    buffered(io::stdout().lock(), content).context("cannot write to standard output")
}

/// Writes to a file, or to standard output if there is none.
pub(crate) fn write(
    path: Option<&Path>,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match path.filter(|path| !is_standard(path)) {
        None => print(content),
        Some(path) => Ok(Replacement::new(path, content)?.commit()?),
    }
}

/// Fails if `output` is the same file as `input`, under any name, since a report would destroy it.
pub(crate) fn refuse_to_overwrite_input(input: &Path, output: Option<&Path>) -> Result<()> {
    // Only a regular file has content to lose, and opening a pipe would block.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(output) = output.filter(|path| !is_standard(path)) else { return Ok(()) };
    let read = if is_standard(input) { Handle::stdin().ok() } else { open(input) };
    ensure!(
        read.is_none() || read != open(output),
        "{} is the input, which the report would destroy; give -o another file",
        name(output)
    );
    Ok(())
}
