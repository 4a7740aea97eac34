//! The map from a section's old offsets to its new ones. Branches, jump tables, relocations,
//! symbols, unwind tables and debug information all follow it.

use std::ops::Range;

/// One change to a section: an insertion, a deletion, or the replacement of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Where it applies in the old section.
    pub offset: usize,
    /// How many bytes it takes away from there on.
    pub removed: usize,
    /// How many bytes it puts in their place.
    pub added: usize,
}

#[derive(Default)]
pub(crate) struct OffsetMap {
    /// In ascending order, without overlap.
    pub(crate) edits: Vec<Edit>,
    /// For each edit, the new offset of its end.
    ends: Vec<usize>,
}

impl OffsetMap {
    /// Notes that the `old` bytes become `added` others. Edits must come in ascending order.
    pub(crate) fn push(&mut self, old: Range<usize>, added: usize) {
        if !old.is_empty() || added > 0 {
            self.ends.push(self.get(old.start) + added);
            self.edits.push(Edit { offset: old.start, removed: old.len(), added });
        }
    }

    /// Where a label at `offset` goes: after what is inserted there, and from removed bytes to what
    /// has taken their place.
    pub(crate) fn get(&self, offset: usize) -> usize {
        let done = self.edits.partition_point(|it| it.offset + it.removed <= offset);
        let offset = self.edits.get(done).map_or(offset, |next| next.offset.min(offset));
        match done.checked_sub(1) {
            Some(last) => {
                self.ends[last] + offset - (self.edits[last].offset + self.edits[last].removed)
            }
            None => offset,
        }
    }

    /// Where a call returns to that ended at `offset`: before what is inserted there.
    pub(crate) fn return_address(&self, offset: usize) -> usize {
        offset.checked_sub(1).and_then(|last| self.kept(last)).map_or(self.get(offset), |it| it + 1)
    }

    /// The new offset of the byte at `offset`. `None` if it is removed or replaced.
    pub(crate) fn kept(&self, offset: usize) -> Option<usize> {
        let next =
            self.edits.get(self.edits.partition_point(|it| it.offset + it.removed <= offset));
        next.is_none_or(|it| offset < it.offset).then(|| self.get(offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_follows_insertions_and_goes_from_removed_bytes_to_their_successor() {
        let mut map = OffsetMap::default();
        // A widened instruction, a deleted one, and a pool of four bytes in place of one of eight.
        for (old, added) in [(2..4, 4), (6..8, 0), (10..10, 4), (10..18, 0)] {
            map.push(old, added);
        }
        assert_eq!(
            [0, 2, 4, 6, 8, 10, 14, 18, 20].map(|it| map.get(it)),
            [0, 2, 6, 8, 8, 14, 14, 14, 16]
        );
        assert_eq!(map.return_address(10), 10);
        assert_eq!(
            [0, 2, 4, 6, 10, 18].map(|it| map.kept(it)),
            [Some(0), None, Some(6), None, None, Some(14)]
        );
    }
}
