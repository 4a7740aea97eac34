//! Reads inputs and writes outputs.

mod output;
mod spool;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use consthoist::ir::{FunctionId, MAX_BYTES, Module, Reader};
use consthoist_launcher::files::decode;
pub(crate) use consthoist_launcher::files::{Replacement, name};
use filebuffer::FileBuffer;

use crate::failure;
pub(crate) use output::{print, refuse_to_overwrite_input, write};
pub(crate) use spool::{Piece, Spool};

/// Half of the parser's limit, so that an output that has grown can still be parsed.
const MAX_INPUT_BYTES: usize = MAX_BYTES / 2;

/// Whether `path` stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a file or standard input, and decodes it to UTF-8 if it has a byte-order mark.
pub(crate) fn read(path: &Path) -> Result<Bytes> {
    read_up_to(path, MAX_INPUT_BYTES)
}

/// As [`read`], with a higher size limit for a file that the pass may have written.
pub(crate) fn read_result(path: &Path) -> Result<Bytes> {
    read_up_to(path, MAX_BYTES)
}

fn read_up_to(path: &Path, limit: usize) -> Result<Bytes> {
    let bytes = read_bytes(path, limit).with_context(|| format!("cannot read {}", name(path)))?;
    decode(bytes).with_context(|| name(path))
}

fn read_bytes(path: &Path, limit: usize) -> Result<Bytes> {
    /// A file of this size is mapped, since copying it into fresh pages would take a tenth of the run.
    const LARGE_FILE: usize = 1 << 20;
    let (source, length): (Box<dyn Read>, u64) = if is_standard(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        (Box::new(file), length)
    };
    let too_large = || anyhow!("the input is larger than the limit of {} MB", limit / 1_000_000);
    ensure!(length <= limit as u64, too_large());
    let length = length as usize;
    // Windows could not replace a mapped file with the result.
    if cfg!(unix)
        && length >= LARGE_FILE
        && let Ok(mapping) = FileBuffer::open(path)
    {
        return Ok(Bytes::from_owner(mapping));
    }
    let mut bytes = Vec::with_capacity(length);
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= limit, too_large());
    Ok(bytes.into())
}

/// Reads, parses and verifies a file.
pub(crate) fn load(path: &Path) -> Result<Module> {
    Module::parse(read(path)?).map_err(|error| failure::invalid(&name(path), &error))
}

/// Reads a file, calls `visit` on each function, and returns the file's text. To bound memory, the
/// module holds only the function that is being visited.
pub(crate) fn for_each_function(
    path: &Path,
    mut visit: impl FnMut(&mut Module, FunctionId) -> Result<()>,
) -> Result<Bytes> {
    let (text, invalid) = (read(path)?, |error| failure::invalid(&name(path), &error));
    let mut reader = Reader::new(text.clone()).map_err(invalid)?;
    while let Some((module, id)) = reader.next_function().map_err(invalid)? {
        visit(module, id)?;
    }
    Ok(text)
}
