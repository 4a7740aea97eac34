//! Which addresses correspond, and so which words agree.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::parts::{Gap, Parts, Piece, Start, Stretch, Thing};

/// A compiler may point this far outside a variable, to make up for an index or an offset.
const OVERSHOOT: u64 = 1024;

/// An old address and the new one, from which a word may give a distance.
pub(super) type Origin = (u64, u64);

pub(super) struct Moves<'a> {
    parts: &'a Parts<'a>,
    /// Of each piece and its end.
    exact: Shifts,
    /// The same for data, with what lies around it.
    near: Shifts,
    /// Data and the entries of functions. An address there is not taken for one that overshoots.
    named: Addresses,
    /// Old and new ranges of which no more is known than that one has become the other.
    rough: Vec<(Range<u64>, Range<u64>)>,
    /// By the old end of each function, what now lies between it and the next thing.
    tails: FxHashMap<u64, Range<u64>>,
}

impl<'a> Moves<'a> {
    /// From the symbols, and from the `pieces` of the gaps or else the gaps as `rough` wholes.
    pub(super) fn new(parts: &'a Parts<'a>, pieces: &[Piece], rough: &[Gap<'_>]) -> Moves<'a> {
        let things = |is_function| {
            let chosen = parts.things.iter().filter(move |it| it.is_function == is_function);
            chosen.map(|Thing { bytes: Stretch { old, new, .. }, .. }| Piece {
                old: old.start..old.start + new.end - new.start,
                new: new.start,
            })
        };
        let data = || things(false).chain(pieces.iter().chain(&parts.points).cloned());
        let entries = things(true).map(|it| it.old.start..it.old.start + 2);

        let widened = |it: &Range<u64>| it.start.saturating_sub(OVERSHOOT)..it.end + OVERSHOOT;
        // A gap of two bytes is only padding, and there is one after many functions.
        let rough = rough
            .iter()
            .filter(|it| it.bytes.old.end - it.bytes.old.start > 2 || it.start == Start::WithCode);
        let tails = parts.gaps.iter().filter(|gap| gap.start == Start::AfterFunction);
        Moves {
            parts,
            exact: Shifts::new(data().chain(things(true)).chain(parts.numbers.iter().cloned()), 0),
            near: Shifts::new(data(), OVERSHOOT),
            named: Addresses::new(data().map(|it| it.old).chain(entries).collect()),
            rough: rough.map(|gap| (widened(&gap.bytes.old), widened(&gap.bytes.new))).collect(),
            tails: tails.map(|gap| (gap.bytes.old.start, gap.bytes.new.clone())).collect(),
        }
    }

    /// Whether a script has a symbol between two new addresses.
    pub(super) fn are_apart(&self, a: u64, b: u64) -> bool {
        let boundaries = &self.parts.boundaries;
        let next = boundaries.partition_point(|&it| it <= a.min(b));
        boundaries.get(next).is_some_and(|&it| it <= a.max(b))
    }

    /// Whether the very same byte has these addresses.
    pub(super) fn is_same_place(&self, old: u32, new: u32) -> bool {
        self.exact.contains(old, new)
            || self
                .rough
                .iter()
                .any(|(from, to)| from.contains(&old.into()) && to.contains(&new.into()))
    }

    pub(super) fn correspond(&self, old: u32, new: u32) -> bool {
        // A function without a size has the Thumb bit too.
        self.is_same_place(old, new)
            || old & new & 1 == 1 && self.exact.contains(old - 1, new - 1)
            || self.near.contains(old, new) && !self.named.contains(old)
    }

    /// Whether two words are one number, one address, or one distance from the image's start or one of the `origins`.
    pub(super) fn agree(&self, old: u32, new: u32, origins: &[Origin]) -> bool {
        let from = |&(a, b): &Origin| {
            self.correspond(old.wrapping_add(a as u32), new.wrapping_add(b as u32))
        };
        old == new
            || [(0, 0), (self.parts.origin, self.parts.origin)].iter().chain(origins).any(from)
    }

    /// The same for two words in memory, which if aligned may also count from their own place. Unwind tables do that
    /// in 31 bits, and name the end of a section of code too.
    pub(super) fn agree_at(&self, place: Origin, old: u32, new: u32, origins: &[Origin]) -> bool {
        if !place.0.is_multiple_of(4) {
            return self.correspond(old, new);
        }
        let target =
            |word: u32, place: u64| (place as u32).wrapping_add(((word << 1) as i32 >> 1) as u32);
        let (old_target, new_target) = (target(old, place.0), target(new, place.1));
        let tail = self.tails.get(&old_target.into());
        let is_end = tail.is_some_and(|it| (it.start..=it.end).contains(&new_target.into()));
        self.agree(old, new, origins)
            || self.agree(old, new, &[place])
            || old >> 31 == new >> 31 && (is_end || self.correspond(old_target, new_target))
    }
}

/// For each distance, the old addresses that have moved by it.
struct Shifts(FxHashMap<u32, Addresses>);

impl Shifts {
    /// Each of the `pieces` counts with its end, and with a `margin` on both sides.
    fn new(pieces: impl Iterator<Item = Piece>, margin: u64) -> Shifts {
        let mut by_shift: FxHashMap<u32, Vec<_>> = FxHashMap::default();
        for Piece { old, new } in pieces {
            let addresses = old.start.saturating_sub(margin)..old.end + margin + 1;
            by_shift.entry(old.start.wrapping_sub(new) as u32).or_default().push(addresses);
        }
        Shifts(
            by_shift.into_iter().map(|(shift, ranges)| (shift, Addresses::new(ranges))).collect(),
        )
    }

    fn contains(&self, old: u32, new: u32) -> bool {
        self.0.get(&old.wrapping_sub(new)).is_some_and(|it| it.contains(old))
    }
}

/// Ranges that are in order, and apart.
struct Addresses(Vec<Range<u64>>);

impl Addresses {
    fn new(mut ranges: Vec<Range<u64>>) -> Addresses {
        ranges.sort_unstable_by_key(|it| it.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start <= last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        Addresses(ranges)
    }

    fn contains(&self, address: u32) -> bool {
        let next = self.0.partition_point(|it| it.end <= address.into());
        self.0.get(next).is_some_and(|it| it.contains(&address.into()))
    }
}
