//! Buffers a report until the whole input has proved valid, spilling to a temporary file to bound
//! memory.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

/// Beyond this many bytes, the text moves to a temporary file.
const IN_MEMORY: usize = 8 << 20;

/// Pieces of text, which can be read back in any order.
pub(crate) struct Spool(BufWriter<CountingFile>);

/// Where a piece is in its spool.
pub(crate) type Piece = Range<u64>;

struct CountingFile {
    file: SpooledTempFile,
    length: u64,
}

impl Write for CountingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&written| self.length += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Spool {
    pub(crate) fn new() -> Spool {
        let file = SpooledTempFile::new(IN_MEMORY);
        Spool(BufWriter::with_capacity(1 << 16, CountingFile { file, length: 0 }))
    }

    /// The piece that covers everything added so far.
    pub(crate) fn whole(&self) -> Piece {
        0..self.0.get_ref().length + self.0.buffer().len() as u64
    }

    pub(crate) fn add(
        &mut self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Piece> {
        let start = self.whole().end;
        content(&mut self.0).context("cannot write a temporary file; TMPDIR chooses its folder")?;
        Ok(start..self.whole().end)
    }

    /// Copies a piece to `out`. Nothing may be added afterwards.
    pub(crate) fn copy(&mut self, piece: &Piece, out: &mut dyn Write) -> io::Result<()> {
        self.0.flush()?;
        let file = &mut self.0.get_mut().file;
        file.seek(SeekFrom::Start(piece.start))?;
        io::copy(&mut file.take(piece.end - piece.start), out).map(drop)
    }
}
