//! Prints a unified diff from a list of edits, so that only the text they touch is compared.

use std::io::{self, Write};
use std::ops::Range;

use bstr::ByteSlice;
use imara_diff::{Algorithm, Diff, InternedInput};
use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

/// The unchanged lines that are shown on each side of a change.
const CONTEXT: usize = 3;

/// Writes the diff that `edits` make to `source`. Each edit is a byte range and its replacement,
/// and they must be in order.
pub(crate) fn write<'e>(
    name: &str,
    source: &[u8],
    edits: impl Iterator<Item = (Range<usize>, &'e [u8])>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut edits = edits.peekable();
    if edits.peek().is_some() {
        writeln!(out, "--- {name}\n+++ {name}")?;
    }
    let mut hunks = Hunks { source, out, at: 0, lines: [0; 2], open: None };
    while let Some(start) = edits.peek().map(|(old, _)| line_start(source, old.start)) {
        // Edits that share a line are compared together.
        let (mut new, mut copied, mut end) = (Vec::new(), start, usize::MAX);
        while let Some((old, text)) = edits.next_if(|(old, _)| old.start < end) {
            new.extend_from_slice(&source[copied..old.start]);
            new.extend_from_slice(text);
            if end == usize::MAX || old.end >= end {
                end = line_end(source, old.end);
            }
            copied = old.end;
        }
        new.extend_from_slice(&source[copied..end]);
        hunks.compare(start..end, &new)?;
    }
    hunks.close()
}

fn line_start(text: &[u8], at: usize) -> usize {
    memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1)
}

fn line_end(text: &[u8], at: usize) -> usize {
    memchr(b'\n', &text[at..]).map_or(text.len(), |end| at + end + 1)
}

/// Gathers changes into hunks. Each `[usize; 2]` counts lines in the old text and in the new.
struct Hunks<'a> {
    source: &'a [u8],
    out: &'a mut dyn Write,
    /// The offset in `source` at which the last change ended.
    at: usize,
    /// The number of lines up to the end of the last change.
    lines: [usize; 2],
    open: Option<Hunk>,
}

#[derive(Default)]
struct Hunk {
    lines_before: [usize; 2],
    lines: [usize; 2],
    text: Vec<u8>,
}

impl Hunks<'_> {
    /// Diffs the range `old` of the source, which consists of whole lines, against `new`, and
    /// records the changes.
    fn compare(&mut self, old: Range<usize>, new: &[u8]) -> io::Result<()> {
        let input = InternedInput::new(&self.source[old.clone()], new);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        let bytes = |lines: &[imara_diff::Token], range: Range<u32>| -> usize {
            let lines = &lines[range.start as usize..range.end as usize];
            lines.iter().map(|&line| input.interner[line].len()).sum()
        };
        let (mut line, mut old_end, mut new_end) = (0, old.start, 0);
        for hunk in diff.hunks() {
            let same = bytes(&input.before, line..hunk.before.start);
            let (old_start, new_start) = (old_end + same, new_end + same);
            line = hunk.before.end;
            old_end = old_start + bytes(&input.before, hunk.before);
            new_end = new_start + bytes(&input.after, hunk.after);
            self.change(old_start..old_end, &new[new_start..new_end])?;
        }
        Ok(())
    }

    fn change(&mut self, old: Range<usize>, new: &[u8]) -> io::Result<()> {
        let mut gap = &self.source[self.at..old.start];
        let same = memchr_iter(b'\n', gap).count();
        if self.open.is_none() || same > 2 * CONTEXT {
            self.close()?;
            gap = &gap[memrchr_iter(b'\n', gap).nth(CONTEXT).map_or(0, |end| end + 1)..];
            let lines_before = self.lines.map(|lines| lines + same.saturating_sub(CONTEXT));
            self.open = Some(Hunk { lines_before, ..Hunk::default() });
        }
        let hunk = self.open.get_or_insert_default();
        hunk.add(b' ', gap.lines_with_terminator());
        hunk.add(b'-', self.source[old.clone()].lines_with_terminator());
        hunk.add(b'+', new.lines_with_terminator());
        self.lines = [0, 1].map(|side| hunk.lines_before[side] + hunk.lines[side]);
        self.at = old.end;
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(mut hunk) = self.open.take() else { return Ok(()) };
        hunk.add(b' ', self.source[self.at..].lines_with_terminator().take(CONTEXT));
        let [old, new] = [0, 1].map(|side| match (hunk.lines_before[side], hunk.lines[side]) {
            (before, 1) => format!("{}", before + 1),
            (before, lines) => format!("{},{lines}", before + lines.min(1)),
        });
        writeln!(self.out, "@@ -{old} +{new} @@")?;
        self.out.write_all(&hunk.text)
    }
}

impl Hunk {
    fn add<'l>(&mut self, sign: u8, lines: impl Iterator<Item = &'l [u8]>) {
        for line in lines {
            self.lines[0] += usize::from(sign != b'+');
            self.lines[1] += usize::from(sign != b'-');
            self.text.push(sign);
            self.text.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                self.text.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
}
