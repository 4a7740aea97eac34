//! Whether one file may take the place of another: it has the same symbols in the same places, and
//! needs no more RAM.
//!
//! Whatever a file lacks makes it smaller. So no size counts until its file has passed here.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BStr, BString, ByteSlice};
use object::SymbolKind;

use crate::is_default_section;
use crate::layout::{Layout, Section, Symbol};

/// Why a file may not take the place of the plain one. Each variant holds names of symbols or sections.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Misfit {
    /// Only the new file has the symbol.
    #[error("`{0}` would appear")]
    Appears(BString),
    /// Only the plain file has it.
    #[error("`{0}` would vanish")]
    Vanishes(BString),
    /// It is another kind of symbol.
    #[error("`{0}` would change its binding, visibility or size")]
    Changes(BString),
    /// It lies in a section of another name.
    #[error("`{0}` would change its section")]
    ChangesSection(BString),
    /// It has another address, where nothing was to move.
    #[error("`{0}` would move")]
    Moves(BString),
    /// Two symbols have changed places.
    #[error("`{0}` would pass `{1}`")]
    Passes(BString, BString),
    /// Only the plain file has the section.
    #[error("the section {0} would vanish")]
    SectionVanishes(BString),
    /// A section that takes RAM, or may be copied there, is larger.
    #[error("the section {0} would grow")]
    SectionGrows(BString),
}

type Result<T> = std::result::Result<T, Misfit>;

/// A symbol as it is in the plain file, and in ours.
struct Pair<'a> {
    name: &'a BStr,
    old: &'a Symbol,
    new: &'a Symbol,
}

impl Layout {
    /// Fails unless each symbol is exactly as in `plain`.
    pub fn has_symbols_of(&self, plain: &Layout) -> Result<()> {
        let moved = self.pairs(plain)?.into_iter().find(|it| it.new.position != it.old.position);
        moved.map_or(Ok(()), |pair| Err(Misfit::Moves(pair.name.into())))
    }

    /// Fails unless any linker would treat this object as it does `plain`, and need no more RAM.
    pub fn fits_object(&self, plain: &Layout) -> Result<()> {
        let pairs = self.pairs(plain)?;
        // A script may send such a section to RAM, or give it only so much room.
        let named = pairs.iter().filter_map(|pair| {
            pair.old.section.as_ref().filter(|home| !is_default_section(home, pair.name))
        });
        let named: BTreeSet<_> = named.collect();
        self.has_not_grown(plain, |name, section| {
            section.is_ram || section.is_code && named.contains(name)
        })?;
        keep_order(pairs, &plain.unplaced_variables())
    }

    /// Fails unless this image has all that `plain` has, in the same order and ranges, and needs no more
    /// RAM. Only the `unplaced` variables may change places with others.
    pub fn fits_image(&self, plain: &Layout, unplaced: &BTreeMap<&BStr, &BStr>) -> Result<()> {
        let pairs = self.pairs(plain)?;
        let is_lost =
            |name: &&BString| !self.sections.contains_key(*name) && !holds_constants(name);
        if let Some(name) = plain.sections.keys().find(is_lost) {
            return Err(Misfit::SectionVanishes(name.clone()));
        }
        // A loader may copy any code to RAM. But a function that no script collects is not a section of the user's.
        self.has_not_grown(plain, |name, it| {
            it.is_ram || it.is_code && !name.starts_with(b".text.")
        })?;
        self.keep_sides(plain, &pairs)?;
        keep_order(pairs, unplaced)
    }

    /// Fails unless both have the same symbols, alike and in the same sections.
    fn pairs<'a>(&'a self, plain: &'a Layout) -> Result<Vec<Pair<'a>>> {
        if !self.symbols.keys().eq(plain.symbols.keys()) {
            let only_in =
                |a: &'a Layout, b: &Layout| a.symbols.keys().find(|it| !b.symbols.contains_key(it));
            only_in(self, plain).map_or(Ok(()), |(name, _)| Err(Misfit::Appears(name.clone())))?;
            only_in(plain, self).map_or(Ok(()), |(name, _)| Err(Misfit::Vanishes(name.clone())))?;
        }
        let pair = |(((name, _), old), new): ((&'a (BString, usize), &'a Symbol), &'a Symbol)| {
            let name = name.as_bstr();
            require(new.traits == old.traits, || Misfit::Changes(name.into()))?;
            require(new.section == old.section, || Misfit::ChangesSection(name.into()))?;
            Ok(Pair { name, old, new })
        };
        plain.symbols.iter().zip(self.symbols.values()).map(pair).collect()
    }

    fn has_not_grown(
        &self,
        plain: &Layout,
        is_bounded: impl Fn(&BString, &Section) -> bool,
    ) -> Result<()> {
        for (name, new) in
            self.sections.iter().filter(|(name, it)| it.size > 0 && is_bounded(name, it))
        {
            let old = plain.sections.get(name).copied().unwrap_or_default();
            // Code that gains a literal pool is aligned for it.
            let is_aligned_alike = new.is_code || new.align <= old.align;
            // A section that fills its memory up to a fixed address takes the room that others free.
            let fills_up =
                new.end.is_some() && new.end == old.end && (!new.is_ram || new.occupied == 0);
            // One that starts earlier may need more padding, and still ends no later.
            let is_padded = new.end.is_some() && new.end < old.end && new.occupied <= old.occupied;
            let fits = (new.size <= old.size || fills_up || is_padded) && is_aligned_alike;
            require(fits, || Misfit::SectionGrows(name.clone()))?;
        }
        Ok(())
    }

    /// Fails if a symbol has passed a mark, such as the start of what start-up code clears.
    fn keep_sides(&self, plain: &Layout, pairs: &[Pair<'_>]) -> Result<()> {
        // A script's symbols have no type.
        let is_mark =
            |it: &&Pair<'_>| it.old.traits.kind == SymbolKind::Unknown && it.old.traits.is_defined;
        let is_variable =
            |it: &Pair<'_>| it.old.section.as_ref().is_some_and(|home| plain.is_ram(home));
        let homes = plain.sections_with_own_addresses();
        let things = || {
            pairs.iter().filter(|it| {
                let is_in_memory = it.old.section.as_ref().is_some_and(|it| homes.contains(it));
                !is_mark(it) && is_in_memory && it.old.traits.kind != SymbolKind::Tls
            })
        };
        let has_moved =
            |it: &&Pair<'_>| it.old.section.is_some() && it.old.position != it.new.position;
        let (moved, fixed): (Vec<_>, Vec<_>) = pairs.iter().filter(is_mark).partition(has_moved);
        keep_sides_of(moved, things())?;
        // The others may be sizes or fixed addresses, which code passes as it shrinks.
        let is_number =
            |it: &&Pair<'_>| it.old.section.is_none() && it.old.position == it.new.position;
        let (numbers, fixed): (Vec<_>, Vec<_>) = fixed.into_iter().partition(is_number);
        let variables = || things().filter(|it| is_variable(it));
        keep_sides_of(fixed, variables())?;
        // So do variables, if they follow the code in the same memory.
        let start =
            |layout: &Layout, it: &Pair<'_>| layout.sections.get(it.old.section.as_ref()?)?.start();
        keep_sides_of(numbers, variables().filter(|it| start(self, it) == start(plain, it)))
    }

    /// The loaded sections, apart from overlays. An address in any other says nothing of what lies around it.
    fn sections_with_own_addresses(&self) -> BTreeSet<&BString> {
        let stored = self.sections.iter().filter(|(_, it)| it.is_stored && it.size > 0);
        let mut spans: Vec<_> =
            stored.filter_map(|(name, it)| Some((it.start()?, it.end?, name))).collect();
        spans.sort_unstable();
        let overlaid = spans.windows(2).filter(|pair| pair[1].0 < pair[0].1).flatten();
        let overlaid: BTreeSet<_> = overlaid.map(|&(.., name)| name).collect();
        self.sections.keys().filter(|name| !overlaid.contains(name)).collect()
    }
}

fn keep_sides_of<'a>(
    mut marks: Vec<&'a Pair<'a>>,
    things: impl Iterator<Item = &'a Pair<'a>>,
) -> Result<()> {
    let (old, new) = (|it: &Pair<'_>| it.old.position.1, |it: &Pair<'_>| it.new.position.1);
    marks.sort_by_key(|mark| old(mark));
    // For each count of marks, the one among the first so many that is now last, and the first of the rest.
    let mut last_below = vec![None];
    let mut first_above = vec![None];
    for (&low, &high) in marks.iter().zip(marks.iter().rev()) {
        last_below.push(
            last_below.last().copied().flatten().into_iter().chain([low]).max_by_key(|it| new(it)),
        );
        first_above.push(
            first_above
                .last()
                .copied()
                .flatten()
                .into_iter()
                .chain([high])
                .min_by_key(|it| new(it)),
        );
    }
    for thing in things {
        let below = marks.partition_point(|mark| old(mark) <= old(thing));
        let passed = last_below[below].filter(|mark| new(mark) > new(thing));
        let passed =
            passed.or(first_above[marks.len() - below].filter(|mark| new(mark) <= new(thing)));
        if let Some(mark) = passed {
            return Err(Misfit::Passes(thing.name.into(), mark.name.into()));
        }
    }
    Ok(())
}

fn keep_order(mut pairs: Vec<Pair<'_>>, unplaced: &BTreeMap<&BStr, &BStr>) -> Result<()> {
    pairs.retain(|it| it.old.section.is_some() && !unplaced.contains_key(it.name));
    pairs.sort_by_key(|it| (&it.old.section, it.old.position, it.new.position));
    for (first, second) in pairs.iter().zip(pairs.iter().skip(1)) {
        let is_kept =
            first.old.section != second.old.section || first.new.position <= second.new.position;
        require(is_kept, || Misfit::Passes(second.name.into(), first.name.into()))?;
    }
    Ok(())
}

/// Constant pools and jump tables may be all that such a section has.
fn holds_constants(section: &[u8]) -> bool {
    section.starts_with(b".rodata") || section.starts_with(b".srodata")
}

fn require(condition: bool, misfit: impl FnOnce() -> Misfit) -> Result<()> {
    if condition { Ok(()) } else { Err(misfit()) }
}
