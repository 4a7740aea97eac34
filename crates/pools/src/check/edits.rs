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

    /// The new offset of the byte at `offset`, or else the edit that removes or replaces it.
    pub(super) fn follow(&self, offset: u32) -> Result<u32, &Both<Range<u32>>> {
        let (before, after) = self.0.split_at(self.0.partition_point(|it| it.old.end <= offset));
        match (before.last(), after.first()) {
            (_, Some(edit)) if edit.old.start <= offset => Err(edit),
            (Some(edit), _) => Ok(edit.new.end.wrapping_add(offset - edit.old.end)),
            (None, _) => Ok(offset),
        }
    }
}
