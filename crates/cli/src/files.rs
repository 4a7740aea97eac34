//! Reads inputs and writes outputs.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;
use consthoist::ir::{ErrorKind, MAX_BYTES, Module};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::failure;

/// Whether `path` stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call an input.
pub(crate) fn name(path: &Path) -> String {
    if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// The text of a file or of standard input. A byte-order mark says how to decode it, and without
/// one the bytes are kept as they are.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = || format!("cannot read {}", name(path));
    let (source, length): (Box<dyn Read>, u64) = if is_standard(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path).with_context(unreadable)?;
        let length = file.metadata().with_context(unreadable)?.len();
        (Box::new(file), length)
    };
    if length > MAX_BYTES as u64 {
        bail!("{}: {}", name(path), ErrorKind::TooLarge);
    }
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    // The room to spare is for the names that the pass adds.
    let mut text = Vec::with_capacity(length as usize + length as usize / 8);
    decoded.take(MAX_BYTES as u64 + 1).read_to_end(&mut text).with_context(unreadable)?;
    Ok(text)
}

/// Reads, parses and verifies a file.
pub(crate) fn load(path: &Path) -> Result<Module> {
    Module::parse(read(path)?).map_err(|error| failure::invalid(&name(path), &error))
}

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
        Some(path) => Draft::new(path, content)?.commit(),
    }
}

fn buffered(
    out: impl Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    content(&mut out)?;
    out.flush()
}

/// New content for a file, which replaces the old all at once or not at all.
pub(crate) struct Draft<'p> {
    path: &'p Path,
    file: Option<AtomicWriteFile>,
}

impl<'p> Draft<'p> {
    pub(crate) fn new(
        path: &'p Path,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Draft<'p>> {
        let write = || {
            // A device or pipe has no old content to keep, and must not be replaced by a file.
            if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
                return buffered(File::options().write(true).open(path)?, content).map(|()| None);
            }
            let mut file = AtomicWriteFile::open(link_target(path)?)?;
            buffered(&mut file, content).map(|()| Some(file))
        };
        Ok(Draft { path, file: write().with_context(|| unwritable(path))? })
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.file.map_or(Ok(()), AtomicWriteFile::commit).with_context(|| unwritable(self.path))
    }
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Where a path leads, even through a link to a file that does not exist yet.
fn link_target(path: &Path) -> io::Result<std::path::PathBuf> {
    match (fs::canonicalize(path), fs::read_link(path)) {
        (Err(error), Ok(next)) if error.kind() == io::ErrorKind::NotFound => {
            link_target(&path.with_file_name("").join(next))
        }
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => Ok(path.to_owned()),
        (resolved, _) => resolved,
    }
}
