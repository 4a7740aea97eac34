//! Maps spans to line numbers, indexing only one function at a time.

use consthoist::ir::Span;
use memchr::memchr_iter;

/// Where the lines of the current function end.
#[derive(Default)]
pub(super) struct Lines {
    /// The number of lines that end before the current function.
    earlier: usize,
    ends: Vec<u32>,
    scanned: usize,
}

impl Lines {
    /// Moves on to a later function of the same `source`.
    pub(super) fn advance(&mut self, source: &[u8], function: Span) {
        let between = &source[self.scanned..function.start as usize];
        self.earlier += self.ends.len() + memchr_iter(b'\n', between).count();
        let ends = memchr_iter(b'\n', &source[function.range()]);
        self.ends = ends.map(|at| function.start + at as u32).collect();
        self.scanned = function.end as usize;
    }

    pub(super) fn of(&self, span: Span) -> usize {
        self.earlier + self.ends.partition_point(|&end| end < span.start) + 1
    }
}
