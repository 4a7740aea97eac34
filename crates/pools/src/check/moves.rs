//! Which part of one image is which part of the other, and so which addresses correspond.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Difference;
use super::image::{Image, Section, Symbol};

/// A compiler may point this far outside a variable, to make up for an index or an offset.
const OVERSHOOT: u64 = 1024;

/// A stretch of a section in both images.
#[derive(Clone)]
pub(super) struct Stretch<'a> {
    pub(super) before: &'a Section<'a>,
    pub(super) after: &'a Section<'a>,
    pub(super) old: Range<u64>,
    pub(super) new: Range<u64>,
}

/// What a symbol with a size covers, or several that overlap.
pub(super) struct Thing<'a> {
    pub(super) bytes: Stretch<'a>,
    pub(super) is_function: bool,
}

/// What lies between things.
pub(super) struct Gap<'a> {
    pub(super) bytes: Stretch<'a>,
    pub(super) start: Start,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    /// A pool may have come here.
    AfterFunction,
    /// With a mapping symbol for code, which has no size.
    WithCode,
    Other,
}

/// Old addresses that have all moved alike, and where the first of them has gone.
#[derive(Clone)]
pub(super) struct Piece {
    pub(super) old: Range<u64>,
    pub(super) new: u64,
}

#[derive(Default)]
pub(super) struct Parts<'a> {
    pub(super) things: Vec<Thing<'a>>,
    pub(super) gaps: Vec<Gap<'a>>,
    /// The symbols without a size, and the bounds of sections.
    points: Vec<Piece>,
    /// The values of absolute symbols.
    numbers: Vec<Piece>,
    /// The lowest address at which something is stored.
    origin: u64,
}

impl<'a> Parts<'a> {
    pub(super) fn pair(
        before: &'a Image<'a>,
        after: &'a Image<'a>,
    ) -> Result<Parts<'a>, Difference> {
        let names = |image: &'a Image<'a>| image.sections.iter().map(|it| it.name);
        if !names(before).eq(names(after)) || before.symbols.len() != after.symbols.len() {
            return Err(Difference::Layout("the list of sections and symbols".to_owned()));
        }
        let stored = before.sections.iter().filter(|it| it.has_content()).map(|it| it.load_address);
        let mut parts = Parts { origin: stored.min().unwrap_or_default(), ..Parts::default() };
        let mut sized = vec![Vec::new(); before.sections.len()];
        for (old, new) in before.symbols.iter().zip(&after.symbols) {
            let has_size = new.size == old.size || old.is_function && new.size < old.size;
            if (old.name, old.section, old.is_function) != (new.name, new.section, new.is_function)
                || !has_size
            {
                return Err(misplaced(old));
            }
            let piece = Piece { old: old.address..old.address, new: new.address };
            match old.section {
                None => parts.numbers.push(piece),
                Some(index) if old.size > 0 && contains(&before.sections[index], old) => {
                    sized[index].push((old, new))
                }
                Some(_) => parts.points.push(piece),
            }
        }
        for ((before, after), symbols) in before.sections.iter().zip(&after.sections).zip(sized) {
            let (old, new) = (before.addresses.clone(), after.addresses.clone());
            parts.add_section(&Stretch { before, after, old, new }, symbols)?;
        }
        Ok(parts)
    }

    fn add_section(
        &mut self,
        whole: &Stretch<'a>,
        mut symbols: Vec<(&Symbol<'_>, &Symbol<'_>)>,
    ) -> Result<(), Difference> {
        let Stretch { before, after, old, new } = whole;
        let stored = |section: &Section<'_>| {
            section.load_address
                ..section.load_address + section.addresses.end - section.addresses.start
        };
        for (old, new) in [(old.clone(), new.clone()), (stored(before), stored(after))] {
            self.points.push(Piece { old: old.start..old.start, new: new.start });
            self.points.push(Piece { old: old.end..old.end, new: new.end });
        }

        symbols.sort_by_key(|(old, _)| old.address);
        let mut things: Vec<Thing<'a>> = Vec::new();
        for (symbol, twin) in symbols {
            let (old, new) = (
                symbol.address..symbol.address + symbol.size,
                twin.address..twin.address + twin.size,
            );
            match things.last_mut().map(|it| &mut it.bytes) {
                Some(last) if old.start < last.old.end && last.moved(old.start) == new.start => {
                    (last.old.end, last.new.end) =
                        (last.old.end.max(old.end), last.new.end.max(new.end));
                }
                Some(last) if old.start < last.old.end || new.start < last.new.end => {
                    return Err(misplaced(symbol));
                }
                _ => things.push(Thing {
                    bytes: Stretch { old, new, ..*whole },
                    is_function: symbol.is_function,
                }),
            }
        }
        if before.has_content() {
            self.add_gaps(whole, &things)?;
        } else if things.is_empty() {
            self.points.push(Piece { old: old.clone(), new: new.start });
        }
        self.things.extend(things);
        Ok(())
    }

    /// Splits what lies between the `things` wherever code starts.
    fn add_gaps(&mut self, whole: &Stretch<'a>, things: &[Thing<'a>]) -> Result<(), Difference> {
        let code = |section: &'a Section<'a>| {
            section.mapping.iter().filter(|(_, is_code)| *is_code).map(|it| it.0)
        };
        if code(whole.before).count() != code(whole.after).count() {
            return Err(Difference::Layout(format!(
                "the code in {}",
                whole.before.name.escape_ascii()
            )));
        }
        let mut code_starts = code(whole.before).zip(code(whole.after)).peekable();
        let (mut from, mut start) = ((whole.old.start, whole.new.start), Start::Other);
        for thing in things.iter().map(Some).chain([None]) {
            let to = thing.map_or((whole.old.end, whole.new.end), |it| {
                (it.bytes.old.start, it.bytes.new.start)
            });
            while let Some(code) = code_starts.next_if(|code| code.0 < to.0) {
                if code.0 >= from.0 {
                    self.gaps.push(Gap {
                        bytes: Stretch { old: from.0..code.0, new: from.1..code.1, ..*whole },
                        start,
                    });
                    (from, start) = (code, Start::WithCode);
                }
            }
            self.gaps.push(Gap {
                bytes: Stretch { old: from.0..to.0, new: from.1..to.1, ..*whole },
                start,
            });
            if let Some(Thing { bytes, is_function }) = thing {
                (from, start) = (
                    (bytes.old.end, bytes.new.end),
                    if *is_function { Start::AfterFunction } else { Start::Other },
                );
            }
        }
        Ok(())
    }
}

impl Stretch<'_> {
    /// Where an `old` address is, if it has moved with the start.
    pub(super) fn moved(&self, old: u64) -> u64 {
        old.wrapping_sub(self.old.start).wrapping_add(self.new.start)
    }
}

fn contains(section: &Section<'_>, symbol: &Symbol<'_>) -> bool {
    section.addresses.start <= symbol.address
        && symbol.address + symbol.size <= section.addresses.end
}

fn misplaced(symbol: &Symbol<'_>) -> Difference {
    Difference::Layout(format!("`{}`", symbol.name.escape_ascii()))
}

/// An old address and the new one, from which a word may give a distance.
pub(super) type Origin = (u64, u64);

pub(super) struct Moves {
    /// For each distance, the old addresses that have moved by it. The ranges are in order, and apart.
    by_shift: FxHashMap<u32, Vec<Range<u64>>>,
    /// Old and new ranges of which no more is known than that one has become the other.
    rough: Vec<(Range<u64>, Range<u64>)>,
    /// By the old end of each function, what now lies between it and the next thing.
    tails: FxHashMap<u64, Range<u64>>,
    origin: u64,
}

impl Moves {
    /// From the symbols, and from the `pieces` of the gaps or else the gaps as `rough` wholes.
    pub(super) fn new(parts: &Parts<'_>, pieces: &[Piece], rough: &[Gap<'_>]) -> Moves {
        let mut by_shift: FxHashMap<u32, Vec<Range<u64>>> = FxHashMap::default();
        let mut add = |Piece { old, new }: &Piece, overshoot: u64| {
            let addresses = old.start.saturating_sub(overshoot)..old.end + overshoot + 1;
            by_shift.entry(old.start.wrapping_sub(*new) as u32).or_default().push(addresses);
        };
        for Thing { bytes: Stretch { old, new, .. }, is_function } in &parts.things {
            let kept = Piece { old: old.start..old.start + new.end - new.start, new: new.start };
            add(&kept, if *is_function { 0 } else { OVERSHOOT });
        }
        parts.points.iter().chain(pieces).for_each(|piece| add(piece, OVERSHOOT));
        parts.numbers.iter().for_each(|piece| add(piece, 1));
        for ranges in by_shift.values_mut() {
            ranges.sort_unstable_by_key(|it| it.start);
            ranges.dedup_by(|next, last| {
                let overlaps = next.start <= last.end;
                last.end = if overlaps { last.end.max(next.end) } else { last.end };
                overlaps
            });
        }

        let widened = |it: &Range<u64>| it.start.saturating_sub(OVERSHOOT)..it.end + OVERSHOOT;
        // A gap of a few bytes is only padding, and there is one after most functions.
        let rough = rough
            .iter()
            .filter(|it| it.bytes.old.end - it.bytes.old.start > 2 || it.start == Start::WithCode);
        let tails = parts.gaps.iter().filter(|gap| gap.start == Start::AfterFunction);
        Moves {
            by_shift,
            rough: rough.map(|gap| (widened(&gap.bytes.old), widened(&gap.bytes.new))).collect(),
            tails: tails.map(|gap| (gap.bytes.old.start, gap.bytes.new.clone())).collect(),
            origin: parts.origin,
        }
    }

    pub(super) fn correspond(&self, old: u32, new: u32) -> bool {
        let ranges = self.by_shift.get(&old.wrapping_sub(new)).map_or(&[][..], Vec::as_slice);
        let (old, new) = (u64::from(old), u64::from(new));
        ranges.get(ranges.partition_point(|it| it.end <= old)).is_some_and(|it| it.contains(&old))
            || self.rough.iter().any(|(from, to)| from.contains(&old) && to.contains(&new))
    }

    /// Whether two words are one number, one address, or one distance from the image's start or one of the `origins`.
    pub(super) fn agree(&self, old: u32, new: u32, origins: &[Origin]) -> bool {
        let from = |&(a, b): &Origin| {
            self.correspond(old.wrapping_add(a as u32), new.wrapping_add(b as u32))
        };
        old == new || [(0, 0), (self.origin, self.origin)].iter().chain(origins).any(from)
    }

    /// The same for two words in memory, which may also count from their own place. Unwind tables do that
    /// in 31 bits, and name the end of a section of code too.
    pub(super) fn agree_at(&self, place: Origin, old: u32, new: u32, origins: &[Origin]) -> bool {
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
