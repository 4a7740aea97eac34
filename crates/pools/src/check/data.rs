//! Compares bytes that are not instructions.

use std::ops::Range;

use super::moves::{Gap, Moves, Origin, Piece, Start, Stretch};
use super::{Difference, code, differs_unless};

/// What linkers and scripts fill gaps with.
const FILLERS: [u8; 3] = [0x00, 0xd4, 0xff];

/// Proves that the `old` addresses, which have moved with the `stretch`, agree.
pub(super) fn compare(
    stretch: &Stretch<'_>,
    old: Range<u64>,
    moves: &Moves,
    origins: &[Origin],
) -> Result<(), Difference> {
    if !stretch.before.has_content() {
        return Ok(());
    }
    let new = stretch.moved(old.start)..stretch.moved(old.end);
    let length = agreement(&Stretch { old: old.clone(), new, ..*stretch }, 0, moves, origins);
    differs_unless(old.start + length == old.end, "the data", old.start + length)
}

/// Finds all that the old gap holds in the new one.
pub(super) fn match_gap(gap: &Gap<'_>, moves: &Moves) -> Result<Vec<Piece>, Difference> {
    let (mut rest, mut pieces) = (gap.bytes.clone(), Vec::new());
    differs_unless(rest.new.start <= rest.new.end, "the order of the code", rest.old.start)?;
    let mut take = |rest: &mut Stretch<'_>, length: u64| {
        pieces.push(Piece { old: rest.old.start..rest.old.start + length, new: rest.new.start });
        (rest.old.start, rest.new.start) = (rest.old.start + length, rest.new.start + length);
    };
    let mut may_have_pool = gap.start == Start::AfterFunction;
    if gap.start == Start::WithCode {
        take(&mut rest, code::agreement(&gap.bytes, moves));
    } else if may_have_pool && rest.old.end - rest.old.start <= 2 {
        // Between two functions, a script may pad with anything.
        return Ok(Vec::new());
    }
    loop {
        let skipped = filler(rest.before.bytes(rest.old.clone()));
        rest.old.start += skipped;
        if rest.old.is_empty() {
            return Ok(pieces);
        }
        // An address may start with a byte that looks like filler, and in one image only.
        let room = rest.new.end - rest.new.start;
        let farthest =
            if may_have_pool { room } else { filler(rest.after.bytes(rest.new.clone())) };
        let mut best = (0, 0);
        for skip in (0..=farthest).rev().take(if may_have_pool { 0 } else { 4 }).chain(0..=farthest)
        {
            let new = rest.new.start + skip..rest.new.end;
            let length = agreement(&Stretch { new, ..rest.clone() }, skipped, moves, &[]);
            best = best.max((length, u64::MAX - skip));
            if length == rest.old.end - rest.old.start {
                break;
            }
        }
        differs_unless(best.0 > 0, "the data", rest.old.start)?;
        rest.new.start += u64::MAX - best.1;
        take(&mut rest, best.0);
        may_have_pool = false;
    }
}

/// How many of the first bytes are filler.
fn filler(bytes: Option<&[u8]>) -> u64 {
    bytes.unwrap_or_default().iter().take_while(|byte| FILLERS.contains(byte)).count() as u64
}

/// How many bytes agree from the start of the `stretch`. The first word may begin up to `back` bytes earlier.
fn agreement(stretch: &Stretch<'_>, back: u64, moves: &Moves, origins: &[Origin]) -> u64 {
    let Stretch { before, after, old, new } = stretch;
    let Some((old_bytes, new_bytes)) = before.bytes(old.clone()).zip(after.bytes(new.clone()))
    else {
        return 0;
    };
    let (most, mut length, mut back) = (old_bytes.len().min(new_bytes.len()), 0, back);
    loop {
        let equal = old_bytes[length..]
            .iter()
            .zip(&new_bytes[length..])
            .take_while(|(a, b)| a == b)
            .count();
        (length, back) = (length + equal, back + equal as u64);
        // The word that differs is aligned, unless it is in a packed structure.
        let (old_at, new_at) = (old.start + length as u64, new.start + length as u64);
        let is_word = |&into: &u64| {
            let place = (old_at.wrapping_sub(into), new_at.wrapping_sub(into));
            into <= back.min(new_at)
                && length + 4 - into as usize <= most
                && before
                    .word(place.0)
                    .zip(after.word(place.1))
                    .is_some_and(|(a, b)| moves.agree_at(place, a, b, origins))
        };
        match [old_at % 4, 0, 1, 2, 3].into_iter().find(is_word).filter(|_| length < most) {
            Some(into) => (length, back) = (length + 4 - into as usize, 0),
            None => return length as u64,
        }
    }
}
