//! Verifies that the claimed edits to a section are well formed, and works out where they take each
//! offset.

use std::ops::Range;

use super::Both;
use crate::Edit;

/// The old and the new offsets that each edit covers, in ascending order.
pub(super) struct Edits(pub(super) Vec<Both<Range<u32>>>);

impl Edits {
    /// `None` unless the `edits` are in order, lie apart within the section, and account for its `size`.
    pub(super) fn verify(edits: &[Edit], size: Both<u32>) -> Option<Edits> {
        let (mut end, mut all) = (Both::<u32>::default(), Vec::with_capacity(edits.len()));
        for &Edit { offset, removed, added } in edits {
            let [offset, removed, added] =
                [offset, removed, added].map(|it| u32::try_from(it).ok());
            let unchanged = offset?.checked_sub(end.old)?;
            let start = end.try_map(|it| it.checked_add(unchanged))?;
            end = start
                .zip(Both { old: removed?, new: added? })
                .try_map(|(start, length)| start.checked_add(length))?;
            all.push(start.zip(end).map(|(start, end)| start..end));
        }
        let rest = size.zip(end).try_map(|(size, end)| size.checked_sub(end))?;
        (rest.old == rest.new).then_some(Edits(all))
    }

    /// The edit that removes or replaces the byte at `offset`.
    pub(super) fn covering(&self, offset: u32) -> Option<&Both<Range<u32>>> {
        self.0.get(self.first_beyond(offset)).filter(|it| it.old.contains(&offset))
    }

    /// The new offset of a label at `offset`. It follows what is inserted there.
    pub(super) fn label(&self, offset: u32) -> u32 {
        let before = self.0[..self.first_beyond(offset)].last();
        match (self.covering(offset), before) {
            (Some(edit), _) => edit.new.start,
            (None, Some(edit)) => edit.new.end.wrapping_add(offset - edit.old.end),
            (None, None) => offset,
        }
    }

    fn first_beyond(&self, offset: u32) -> usize {
        self.0.partition_point(|it| it.old.end <= offset)
    }
}
