//! Reads inputs and writes outputs.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use bytes::Bytes;
use consthoist::ir::{ErrorKind, MAX_BYTES, Module};
use encoding_rs::{Encoding, UTF_8};
use memmap2::MmapMut;

use crate::failure;
use crate::printable::printable;

/// Whether `path` stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call a file.
pub(crate) fn name(path: &Path) -> String {
    if is_standard(path) {
        "<stdin>".to_owned()
    } else {
        printable(path.as_os_str().as_encoded_bytes())
    }
}

/// The text of a file or of standard input, as LLVM can read it.
pub(crate) fn read(path: &Path) -> Result<Bytes> {
    let bytes = read_bytes(path).with_context(|| format!("cannot read {}", name(path)))?;
    // Without a byte-order mark nothing is decoded, since comments and strings may hold any bytes.
    match Encoding::for_bom(&bytes) {
        None => Ok(bytes),
        Some((encoding, mark)) if encoding == UTF_8 => Ok(bytes.slice(mark..)),
        Some((encoding, mark)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
            .map(|text| text.into_owned().into())
            .with_context(|| format!("{}: this is damaged {}", name(path), encoding.name())),
    }
}

fn read_bytes(path: &Path) -> Result<Bytes> {
    /// The size of a huge page. In small ones, page faults would take a tenth of the run.
    const HUGE: usize = 2 << 20;
    let (mut source, length): (Box<dyn Read>, u64) = if is_standard(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        (Box::new(file), length)
    };
    ensure!(length <= MAX_BYTES as u64, ErrorKind::TooLarge);
    let length = length as usize;
    if length >= HUGE {
        let mut pages = MmapMut::map_anon(length.next_multiple_of(HUGE))?;
        #[cfg(target_os = "linux")]
        pages.advise(memmap2::Advice::HugePage).ok();
        source.read_exact(&mut pages[..length])?;
        return Ok(Bytes::from_owner(pages).slice(..length));
    }
    let mut bytes = Vec::with_capacity(length);
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BYTES, ErrorKind::TooLarge);
    Ok(bytes.into())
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
        Some(path) => Replacement::new(path, content)?.commit(),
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
pub(crate) struct Replacement<'p> {
    path: &'p Path,
    file: Option<AtomicWriteFile>,
}

impl<'p> Replacement<'p> {
    pub(crate) fn new(
        path: &'p Path,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Replacement<'p>> {
        let write = || {
            // A device or pipe has no old content to keep, and must not be replaced by a file.
            if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
                return buffered(File::options().write(true).open(path)?, content).map(|()| None);
            }
            let mut file = AtomicWriteFile::open(link_target(path)?)?;
            buffered(&mut file, content).map(|()| Some(file))
        };
        Ok(Replacement { path, file: write().with_context(|| unwritable(path))? })
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.file.map_or(Ok(()), AtomicWriteFile::commit).with_context(|| unwritable(self.path))
    }
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", name(path))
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
