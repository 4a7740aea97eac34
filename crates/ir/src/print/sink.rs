//! Where printed text goes: all of it to a writer, or only what has changed to a list.

use std::io::{self, Write};
use std::ops::Range;

use crate::Span;

/// A writer that is told which parts are the source's own.
pub(super) trait Sink: Write {
    fn keep(&mut self, source: &[u8], part: Range<usize>) -> io::Result<()>;
}

pub(super) struct Whole<'a>(pub(super) &'a mut dyn Write);

impl Write for Whole<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Sink for Whole<'_> {
    fn keep(&mut self, source: &[u8], part: Range<usize>) -> io::Result<()> {
        self.0.write_all(&source[part])
    }
}

/// Parts of the source, and what stands in their places.
pub(super) struct Edits {
    pub(super) done: Vec<(Span, Box<[u8]>)>,
    /// Where the current one starts, and its text so far.
    pub(super) start: usize,
    pub(super) new: Vec<u8>,
}

impl Edits {
    /// Ends the current edit here in the source.
    pub(super) fn close(&mut self, end: usize) {
        if end > self.start || !self.new.is_empty() {
            self.done.push((Span::new(self.start..end), self.new[..].into()));
            self.new.clear();
        }
    }
}

impl Write for Edits {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.new.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Edits {
    fn keep(&mut self, source: &[u8], part: Range<usize>) -> io::Result<()> {
        /// A shorter part takes less memory as a copy than as the gap between two edits.
        const WORTH_A_GAP: usize = 256;
        if part.len() < WORTH_A_GAP {
            return self.write_all(&source[part]);
        }
        self.close(part.start);
        self.start = part.end;
        Ok(())
    }
}
