//! Decides whether a rewritten object or image may replace the plain (unmodified) one.
//!
//! The input is the [`Layout`] of both files, and the output is success or the first [`Misfit`].
//! The new file must have the same symbols, in the same sections and order, and need no more RAM.
//!
//! A file that has lost something is smaller too, so a size counts as a saving only after this
//! check.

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
    /// Only the plain file has the symbol.
    #[error("`{0}` would vanish")]
    Vanishes(BString),
    /// The symbol's type, binding or visibility differs, or its size if it is a variable.
    #[error("`{0}` would change its binding, visibility or size")]
    Changes(BString),
    /// The symbol is in a section of another name.
    #[error("`{0}` would change its section")]
    ChangesSection(BString),
    /// The symbol has another address, in a comparison that allows no movement.
    #[error("`{0}` would move")]
    Moves(BString),
    /// Two symbols have changed their relative order.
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

/// One symbol, as it is in the plain file and in the new one.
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

    /// Fails unless any linker would treat this object as it treats `plain`, and it needs no more
    /// RAM.
    pub fn fits_object(&self, plain: &Layout) -> Result<()> {
        let pairs = self.pairs(plain)?;
        // A linker script may put code in a user-named section into RAM, or into a region of
        // limited size.
        let named = pairs.iter().filter_map(|pair| {
            pair.old.section.as_ref().filter(|section| !is_default_section(section, pair.name))
        });
        let named: BTreeSet<_> = named.collect();
        self.has_not_grown(plain, |name, section| {
            section.is_ram || section.is_code && named.contains(name)
        })?;
        keep_order(pairs, &plain.unplaced_variables())
    }

    /// Fails unless this image has all the sections and symbols of `plain`, in the same order and
    /// between the same linker-script symbols, and needs no more RAM. Only the `unplaced` variables
    /// (see [`Layout::unplaced_variables`]) may be reordered.
    pub fn fits_image(&self, plain: &Layout, unplaced: &BTreeMap<&BStr, &BStr>) -> Result<()> {
        let pairs = self.pairs(plain)?;
        let is_lost =
            |name: &&BString| !self.sections.contains_key(*name) && !is_read_only_data(name);
        if let Some(name) = plain.sections.keys().find(is_lost) {
            return Err(Misfit::SectionVanishes(name.clone()));
        }
        // A loader may copy any code section to RAM, so none may grow. Orphan `.text.*` sections
        // are exempt: they are single functions, and not sections that the user laid out.
        self.has_not_grown(plain, |name, it| {
            it.is_ram || it.is_code && !name.starts_with(b".text.")
        })?;
        self.keep_sides_of_marks(plain, &pairs)?;
        keep_order(pairs, unplaced)
    }

    /// Pairs the symbols of both files. Fails unless they have the same names, attributes and
    /// sections.
    fn pairs<'a>(&'a self, plain: &'a Layout) -> Result<Vec<Pair<'a>>> {
        if !self.symbols.keys().eq(plain.symbols.keys()) {
            let only_in =
                |a: &'a Layout, b: &Layout| a.symbols.keys().find(|it| !b.symbols.contains_key(it));
            only_in(self, plain).map_or(Ok(()), |(name, _)| Err(Misfit::Appears(name.clone())))?;
            only_in(plain, self).map_or(Ok(()), |(name, _)| Err(Misfit::Vanishes(name.clone())))?;
        }
        let pair = |(((name, _), old), new): ((&'a (BString, usize), &'a Symbol), &'a Symbol)| {
            let name = name.as_bstr();
            require(new.attributes == old.attributes, || Misfit::Changes(name.into()))?;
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
            // Code may become more strictly aligned, as it does when it gains a literal pool.
            let is_aligned_alike = new.is_code || new.align <= old.align;
            // A section that is padded up to a fixed address grows by whatever the others free.
            let fills_up =
                new.end.is_some() && new.end == old.end && (!new.is_ram || new.occupied == 0);
            // A section that starts earlier may need more internal padding, and yet end earlier.
            let is_padded = new.end.is_some() && new.end < old.end && new.occupied <= old.occupied;
            let fits = (new.size <= old.size || fills_up || is_padded) && is_aligned_alike;
            require(fits, || Misfit::SectionGrows(name.clone()))?;
        }
        Ok(())
    }

    /// Fails if a symbol has moved to the other side of a *mark*: an untyped symbol, such as the
    /// one that a linker script defines at the start of `.bss`.
    fn keep_sides_of_marks(&self, plain: &Layout, pairs: &[Pair<'_>]) -> Result<()> {
        // Symbols that a linker script defines have no type.
        let is_mark = |it: &&Pair<'_>| {
            it.old.attributes.kind == SymbolKind::Unknown && it.old.attributes.is_defined
        };
        let is_variable =
            |it: &Pair<'_>| it.old.section.as_ref().is_some_and(|section| plain.is_ram(section));
        let addressable = plain.sections_with_own_addresses();
        let symbols = || {
            pairs.iter().filter(|it| {
                let is_in_memory =
                    it.old.section.as_ref().is_some_and(|it| addressable.contains(it));
                !is_mark(it) && is_in_memory && it.old.attributes.kind != SymbolKind::Tls
            })
        };
        let has_moved =
            |it: &&Pair<'_>| it.old.section.is_some() && it.old.position != it.new.position;
        let (moved, fixed): (Vec<_>, Vec<_>) = pairs.iter().filter(is_mark).partition(has_moved);
        keep_sides_of(moved, symbols())?;
        // A mark that has not moved may be a size or a fixed address, which code may pass as it
        // shrinks. So check only variables against those.
        let is_absolute =
            |it: &&Pair<'_>| it.old.section.is_none() && it.old.position == it.new.position;
        let (absolute, fixed): (Vec<_>, Vec<_>) = fixed.into_iter().partition(is_absolute);
        let variables = || symbols().filter(|it| is_variable(it));
        keep_sides_of(fixed, variables())?;
        // Variables may pass an unchanged absolute mark too, if they follow the code in the same
        // memory. So check only those whose section starts where it did.
        let start =
            |layout: &Layout, it: &Pair<'_>| layout.sections.get(it.old.section.as_ref()?)?.start();
        keep_sides_of(absolute, variables().filter(|it| start(self, it) == start(plain, it)))
    }

    /// The loaded sections, apart from overlays. Only in these does a symbol's address tell which
    /// marks it lies between.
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

/// Fails if one of the `symbols` has changed sides with one of the `marks`.
fn keep_sides_of<'a>(
    mut marks: Vec<&'a Pair<'a>>,
    symbols: impl Iterator<Item = &'a Pair<'a>>,
) -> Result<()> {
    let (old, new) = (|it: &Pair<'_>| it.old.position.1, |it: &Pair<'_>| it.new.position.1);
    marks.sort_by_key(|mark| old(mark));
    // With the marks in their old order, `last_below[n]` is the one among the first `n` with the
    // highest new address, and `first_above[n]` the one among the last `n` with the lowest.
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
    for symbol in symbols {
        let below = marks.partition_point(|mark| old(mark) <= old(symbol));
        let passed = last_below[below].filter(|mark| new(mark) > new(symbol));
        let passed =
            passed.or(first_above[marks.len() - below].filter(|mark| new(mark) <= new(symbol)));
        if let Some(mark) = passed {
            return Err(Misfit::Passes(symbol.name.into(), mark.name.into()));
        }
    }
    Ok(())
}

/// Fails if two symbols of one section have changed order. The `unplaced` variables are exempt.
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

/// Whether this is a read-only data section. One may vanish, since constant pools and jump tables
/// may be all that it held.
fn is_read_only_data(section: &[u8]) -> bool {
    section.starts_with(b".rodata") || section.starts_with(b".srodata")
}

fn require(condition: bool, misfit: impl FnOnce() -> Misfit) -> Result<()> {
    if condition { Ok(()) } else { Err(misfit()) }
}
