//! Where printed text goes: all of it to a writer, or only what has changed to a list.

use std::io::{self, Write};
use std::ops::Range;

use crate::Span;

/// A writer that can tell unchanged source text, passed to `keep`, from new text.
pub(super) trait Sink: Write {
    fn keep(&mut self, source: &[u8], part: Range<usize>) -> io::Result<()>;
}

/// A sink that writes all text, changed or not.
pub(super) struct FullText<'a>(pub(super) &'a mut dyn Write);

impl Write for FullText<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Sink for FullText<'_> {
    fn keep(&mut self, source: &[u8], part: Range<usize>) -> io::Result<()> {
        self.0.write_all(&source[part])
    }
}

/// A sink that collects only the changes: spans of the source, each with its replacement.
pub(super) struct Edits {
    pub(super) done: Vec<(Span, Box<[u8]>)>,
    /// Where the current edit starts in the source. `new` is its text so far.
    pub(super) start: usize,
    pub(super) new: Vec<u8>,
}

impl Edits {
    /// Ends the current edit at the source offset `end`.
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
        /// Unchanged text shorter than this takes less memory as a copy than as a gap between two
        /// edits.
        const MIN_GAP: usize = 256;
        if part.len() < MIN_GAP {
            return self.write_all(&source[part]);
        }
        self.close(part.start);
        self.start = part.end;
        Ok(())
    }
}
