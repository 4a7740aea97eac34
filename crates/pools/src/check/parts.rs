//! Which part of one image is which part of the other, by their symbols.

use std::ops::Range;

use super::Difference;
use super::image::{Image, Section, Symbol};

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
    pub(super) points: Vec<Piece>,
    /// The values of absolute symbols.
    pub(super) numbers: Vec<Piece>,
    /// The new addresses of the symbols of scripts, in order.
    pub(super) boundaries: Vec<u64>,
    /// The lowest address at which something is stored.
    pub(super) origin: u64,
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
            // One that has not moved may be a fixed address, which code passes as it shrinks.
            let is_boundary = old.is_mark && old.section.is_some() && old.address != new.address;
            parts.boundaries.extend(is_boundary.then_some(new.address));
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
        parts.boundaries.sort_unstable();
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
            if let Some(Thing { bytes: last, .. }) = things.last_mut() {
                if old.start < last.old.end && last.moved(old.start) == new.start {
                    (last.old.end, last.new.end) =
                        (last.old.end.max(old.end), last.new.end.max(new.end));
                    continue;
                }
                // Assembly may state a size that runs into what follows.
                if old.start < last.old.end || new.start < last.new.end {
                    let room =
                        new.start.checked_sub(last.new.start).ok_or_else(|| misplaced(symbol))?;
                    let size =
                        room.min(old.start - last.old.start).min(last.new.end - last.new.start);
                    (last.old.end, last.new.end) = (last.old.start + size, last.new.start + size);
                }
            }
            things.push(Thing {
                bytes: Stretch { old, new, ..*whole },
                is_function: symbol.is_function,
            });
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
