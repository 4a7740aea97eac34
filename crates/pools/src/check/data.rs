//! Compares bytes that are not instructions.

use std::ops::Range;

use super::moves::{Moves, Origin};
use super::parts::{Gap, Piece, Start, Stretch};
use super::{Difference, code, differs_unless};

/// What linkers and scripts fill gaps with.
const FILLERS: [u8; 3] = [0x00, 0xd4, 0xff];
/// No load reaches further.
const LARGEST_POOL: u64 = 4100;

/// Proves that the `old` addresses, which have moved with the `stretch`, agree.
pub(super) fn compare(
    stretch: &Stretch<'_>,
    old: Range<u64>,
    moves: &Moves<'_>,
    origins: &[Origin],
) -> Result<(), Difference> {
    if !stretch.before.has_content() {
        return Ok(());
    }
    let new = stretch.moved(old.start)..stretch.moved(old.end);
    let length = agreement(&Stretch { old: old.clone(), new, ..*stretch }, moves, origins);
    differs_unless(old.start + length == old.end, "the data", old.start + length)
}

/// Finds all that the old gap holds in the new one.
pub(super) fn match_gap(gap: &Gap<'_>, moves: &Moves<'_>) -> Result<Vec<Piece>, Difference> {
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
        if rest.old.start + skipped == rest.old.end {
            let is_filler =
                filler(rest.after.bytes(rest.new.clone())) == rest.new.end - rest.new.start;
            return differs_unless(may_have_pool || is_filler, "the data", rest.old.start)
                .map(|()| pieces);
        }
        let (length, found) = resume(&rest, skipped, may_have_pool, moves)
            .ok_or(Difference::Content { what: "the data", address: rest.old.start + skipped })?;
        (rest, may_have_pool) = (found, false);
        take(&mut rest, length);
    }
}

/// Where the `rest` agrees for longest once so much filler is `skipped`, and for how long.
fn resume<'a>(
    rest: &Stretch<'a>,
    skipped: u64,
    may_have_pool: bool,
    moves: &Moves<'_>,
) -> Option<(u64, Stretch<'a>)> {
    let (old, new) = (&rest.old, &rest.new);
    let growth = (new.end - new.start).saturating_sub(old.end - old.start - skipped);
    let farthest = match may_have_pool {
        true => growth.max(LARGEST_POOL).min(new.end - new.start),
        false => filler(rest.after.bytes(new.clone())),
    };
    let (mut best, mut best_end) = (None, old.start + skipped);
    // An address may start with bytes that look like filler, and in one image only.
    for (skip, back) in
        (0..=farthest).flat_map(|skip| (0..=skipped.min(3)).map(move |back| (skip, back)))
    {
        let found = Stretch {
            old: old.start + skipped - back..old.end,
            new: new.start + skip..new.end,
            ..*rest
        };
        let length = agreement(&found, moves, &[]);
        if found.old.start + length > best_end {
            (best_end, best) = (found.old.start + length, Some((length, found)));
        }
        if best_end == old.end {
            break;
        }
    }
    best
}

/// How many of the first bytes are filler.
fn filler(bytes: Option<&[u8]>) -> u64 {
    bytes.unwrap_or_default().iter().take_while(|byte| FILLERS.contains(byte)).count() as u64
}

/// How many bytes agree from the start of the `stretch`.
fn agreement(stretch: &Stretch<'_>, moves: &Moves<'_>, origins: &[Origin]) -> u64 {
    let Stretch { before, after, old, new } = stretch;
    let Some((old_bytes, new_bytes)) = before.bytes(old.clone()).zip(after.bytes(new.clone()))
    else {
        return 0;
    };
    let (most, mut length) = (old_bytes.len().min(new_bytes.len()) as u64, 0);
    loop {
        let pairs = old_bytes[length as usize..].iter().zip(&new_bytes[length as usize..]);
        let differing = length + pairs.take_while(|(a, b)| a == b).count() as u64;
        let agrees = |&start: &u64| {
            let place = (old.start + start, new.start + start);
            let words = before.word(place.0).zip(after.word(place.1));
            start + 4 <= most
                && words.is_some_and(|(old, new)| moves.agree_at(place, old, new, origins))
        };
        // The word that differs is aligned, unless it is in a packed structure.
        let mut starts = [(old.start + differing) % 4, 0, 1, 2, 3]
            .into_iter()
            .filter_map(|into| differing.checked_sub(into));
        match starts.find(|start| *start >= length && differing < most && agrees(start)) {
            Some(start) => length = start + 4,
            None => return differing,
        }
    }
}
