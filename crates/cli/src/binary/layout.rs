//! The sections and symbols of a file, and whether another file has them in the same places.
//!
//! Whatever a file lacks makes it smaller. So no size counts until its file has passed here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use bstr::{BStr, BString, ByteSlice};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    BinaryFormat, File, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, SymbolSection, elf,
};

use super::{footprint, is_loaded, is_writable};

/// Where a compiler puts what names no section. With `-ffunction-sections` or `-fdata-sections`, the
/// name of a symbol follows.
const DEFAULT_SECTIONS: [&str; 16] = [
    ".text",
    ".text.hot.",
    ".text.unlikely.",
    ".text.startup.",
    ".text.exit.",
    "__text",
    ".data",
    ".sdata",
    ".data.rel.ro",
    ".bss",
    ".sbss",
    "__data",
    "__bss",
    "__common",
    ".rodata",
    ".srodata",
];
const MERGED_VARIABLES: &str = "_MergedGlobals";

#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// Those that are loaded. The sections of one name count as one.
    pub(crate) sections: BTreeMap<BString, Section>,
    /// By name, and among namesakes by address.
    symbols: BTreeMap<(BString, usize), Symbol>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Section {
    pub(crate) size: u64,
    pub(crate) align: u64,
    pub(crate) is_code: bool,
    /// It is written to, or copied to where it runs.
    pub(crate) is_ram: bool,
    /// Its contents take room in flash.
    pub(crate) is_stored: bool,
}

#[derive(Clone)]
struct Symbol {
    traits: Traits,
    /// `None` if it is undefined or absolute.
    section: Option<BString>,
    /// In an object, each section starts at 0 and so needs its index.
    position: (usize, u64),
}

#[derive(Clone, PartialEq)]
struct Traits {
    kind: SymbolKind,
    is_defined: bool,
    is_weak: bool,
    scope: SymbolScope,
    visibility: u8,
    /// Of a variable.
    size: Option<u64>,
}

/// A symbol as it is in the plain file, and in ours.
struct Pair<'a> {
    name: &'a BStr,
    old: &'a Symbol,
    new: &'a Symbol,
}

impl Layout {
    pub(crate) fn read(file: &File<'_>) -> Result<Layout> {
        let (mut layout, segments) = (Layout::default(), load_addresses(file));
        for section in file.sections().filter(is_loaded) {
            let name = section.name_bytes()?;
            let is_copied = segments.iter().any(|(runs_at, stored_at)| {
                runs_at.contains(&section.address()) && runs_at.start != *stored_at
            });
            let sum = layout.sections.entry(name.into()).or_default();
            (sum.size, sum.align) = (sum.size + section.size(), sum.align.max(section.align()));
            sum.is_code |= section.kind() == SectionKind::Text;
            sum.is_stored |= !section.kind().is_bss();
            // That one only rounds an address up to the next page.
            sum.is_ram |= (is_writable(&section) || is_copied) && name != b".relro_padding";
        }
        let mut symbols = Vec::new();
        for symbol in file.symbols().filter(|it| is_of_program(file, it)) {
            symbols.push((BString::from(symbol.name_bytes()?), Symbol::read(file, &symbol)?));
        }
        symbols.sort_by(|a, b| (&a.0, a.1.position).cmp(&(&b.0, b.1.position)));
        let numbers: Vec<_> =
            symbols.chunk_by(|a, b| a.0 == b.0).flat_map(|it| 0..it.len()).collect();
        layout.symbols = symbols
            .into_iter()
            .zip(numbers)
            .map(|((name, it), number)| ((name, number), it))
            .collect();
        Ok(layout)
    }

    /// All that is loaded: code, constants, unwind tables and the initial values of variables.
    pub(crate) fn flash(&self) -> u64 {
        self.sections.values().filter(|it| it.is_stored).map(|it| it.size).sum()
    }

    pub(crate) fn has_symbol(&self, name: &[u8]) -> bool {
        self.symbols.get(&(name.into(), 0)).is_some_and(|it| it.traits.is_defined)
    }

    /// Whether two variables lie in one section, so that a linker keeps both or neither.
    pub(crate) fn has_variables_together(&self) -> bool {
        let mut seen = BTreeSet::new();
        let mut homes = self.symbols.values().filter_map(|symbol| symbol.section.as_ref());
        homes.any(|home| self.is_ram(home) && !seen.insert(home))
    }

    /// The variables of an object that name no section, each with the one that it got. The back end
    /// may merge those, in any order.
    pub(crate) fn unplaced_variables(&self) -> BTreeMap<&BStr, &BStr> {
        let homes = self.symbols.iter().filter_map(|((name, _), symbol)| {
            let home = symbol.section.as_ref().filter(|home| self.is_ram(home))?;
            is_default_section(home, name).then_some((name.as_bstr(), home.as_bstr()))
        });
        homes.collect()
    }

    /// Fails unless each symbol is exactly as in `plain`.
    pub(crate) fn has_symbols_of(&self, plain: &Layout) -> Result<()> {
        let moved = self.pairs(plain)?.into_iter().find(|it| it.new.position != it.old.position);
        moved.map_or(Ok(()), |pair| bail!("`{}` would move", pair.name))
    }

    /// Fails unless any linker would treat this object as it does `plain`, and need no more RAM.
    pub(crate) fn fits_object(&self, plain: &Layout) -> Result<()> {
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
    pub(crate) fn fits_image(
        &self,
        plain: &Layout,
        unplaced: &BTreeMap<&BStr, &BStr>,
    ) -> Result<()> {
        let pairs = self.pairs(plain)?;
        let is_lost =
            |name: &&BString| !self.sections.contains_key(*name) && !holds_constants(name);
        if let Some(name) = plain.sections.keys().find(is_lost) {
            bail!("the section {name} would vanish");
        }
        // A loader may copy any code to RAM.
        self.has_not_grown(plain, |_, section| section.is_ram || section.is_code)?;
        plain.keep_sides(&pairs)?;
        keep_order(pairs, unplaced)
    }

    /// Fails unless both have the same symbols, alike and in the same sections.
    fn pairs<'a>(&'a self, plain: &'a Layout) -> Result<Vec<Pair<'a>>> {
        if !self.symbols.keys().eq(plain.symbols.keys()) {
            let only_in =
                |a: &'a Layout, b: &Layout| a.symbols.keys().find(|it| !b.symbols.contains_key(it));
            only_in(self, plain).map_or(Ok(()), |(name, _)| bail!("`{name}` would appear"))?;
            only_in(plain, self).map_or(Ok(()), |(name, _)| bail!("`{name}` would vanish"))?;
        }
        let pair = |(((name, _), old), new): ((&'a (BString, usize), &'a Symbol), &'a Symbol)| {
            let name = name.as_bstr();
            ensure!(
                new.traits == old.traits,
                "`{name}` would change its binding, visibility or size"
            );
            ensure!(new.section == old.section, "`{name}` would change its section");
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
            ensure!(
                new.size <= old.size && (new.is_code || new.align <= old.align),
                "the section {name} would grow"
            );
        }
        Ok(())
    }

    /// Fails if a symbol has passed a mark, such as the start of what start-up code clears.
    fn keep_sides(&self, pairs: &[Pair<'_>]) -> Result<()> {
        // A script's symbols have no type.
        let is_mark =
            |it: &&Pair<'_>| it.old.traits.kind == SymbolKind::Unknown && it.old.traits.is_defined;
        let is_variable =
            |it: &Pair<'_>| it.old.section.as_ref().is_some_and(|home| self.is_ram(home));
        let things = || {
            pairs.iter().filter(|it| {
                !is_mark(it) && it.old.section.is_some() && it.old.traits.kind != SymbolKind::Tls
            })
        };
        let has_moved =
            |it: &&Pair<'_>| it.old.section.is_some() && it.old.position != it.new.position;
        let (moved, fixed): (Vec<_>, Vec<_>) = pairs.iter().filter(is_mark).partition(has_moved);
        keep_sides_of(moved, things())?;
        // The others may be sizes or fixed addresses, which code passes as it shrinks.
        keep_sides_of(fixed, things().filter(|it| is_variable(it)))
    }

    fn is_ram(&self, section: &BString) -> bool {
        self.sections.get(section).is_some_and(|it| it.is_ram)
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
            bail!("`{}` would pass `{}`", thing.name, mark.name);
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
        ensure!(is_kept, "`{}` would come before `{}`", second.name, first.name);
    }
    Ok(())
}

impl Symbol {
    fn read(file: &File<'_>, symbol: &object::Symbol<'_, '_>) -> Result<Symbol> {
        let section = symbol.section_index().map(|it| file.section_by_index(it)).transpose()?;
        let is_in_object = file.kind() == object::ObjectKind::Relocatable;
        let index = section.as_ref().filter(|_| is_in_object).map_or(0, |it| it.index().0);
        let visibility = match symbol.flags() {
            SymbolFlags::Elf { st_other, .. } => st_other.visibility().0,
            _ => 0,
        };
        let traits = Traits {
            kind: symbol.kind(),
            is_defined: symbol.section() != SymbolSection::Undefined,
            is_weak: symbol.is_weak(),
            scope: symbol.scope(),
            visibility,
            size: (symbol.kind() == SymbolKind::Data).then(|| symbol.size()),
        };
        let section = section.map(|it| it.name_bytes().map(BString::from)).transpose()?;
        Ok(Symbol { traits, section, position: (index, footprint::address(file, symbol)) })
    }
}

/// Whether a symbol stands for something in the source. The others are made anew with the code.
fn is_of_program(file: &File<'_>, symbol: &object::Symbol<'_, '_>) -> bool {
    const LABELS: [&str; 2] = [".L", "$"];
    const MACH_O_LABELS: [&str; 2] = ["l", "L"];
    /// Routines that come in families, of which the registers in use pick one.
    const HELPERS: [&str; 5] = [
        "__riscv_save_",
        "__riscv_restore_",
        "__aeabi_unwind_cpp_pr",
        "__x86_indirect_thunk",
        "__llvm_retpoline",
    ];
    /// What a linker puts between a branch and its target.
    const THUNKS: [&str; 4] = ["Thunk_", "__long_branch_", "__plt_", "__CortexA"];
    let name = symbol.name_bytes().unwrap_or_default();
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with_str(start));
    let is_made = starts(&LABELS)
        || starts(&HELPERS)
        || file.format() == BinaryFormat::MachO && starts(&MACH_O_LABELS)
        || starts(&["__"]) && THUNKS.iter().any(|part| name.contains_str(part))
        || name.contains_str(MERGED_VARIABLES)
        || footprint::is_outlined(name)
        || footprint::is_pool_label(name);
    !is_made && !name.is_empty() && !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)
}

fn is_default_section(section: &[u8], symbol: &[u8]) -> bool {
    let is_default = |name: &[u8]| {
        DEFAULT_SECTIONS
            .iter()
            .any(|it| it.as_bytes() == name || it.trim_end_matches('.').as_bytes() == name)
    };
    let start = section.strip_suffix(symbol).and_then(|start| start.strip_suffix(b"."));
    is_default(section) || start.is_some_and(is_default) || section.contains_str(MERGED_VARIABLES)
}

/// Constant pools and jump tables may be all that such a section has.
fn holds_constants(section: &[u8]) -> bool {
    section.starts_with(b".rodata") || section.starts_with(b".srodata")
}

/// The addresses at which each segment of an ELF image runs, and where it is stored.
pub(super) fn load_addresses(file: &File<'_>) -> Vec<(Range<u64>, u64)> {
    fn of<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Vec<(Range<u64>, u64)> {
        let (endian, headers) = (file.endian(), file.elf_program_headers().iter());
        let addresses = |it: &Elf::ProgramHeader| {
            let start: u64 = it.p_vaddr(endian).into();
            (start..start.saturating_add(it.p_memsz(endian).into()), it.p_paddr(endian).into())
        };
        headers.filter(|it| it.p_type(endian) == elf::PT_LOAD).map(addresses).collect()
    }
    match file {
        File::Elf32(file) => of(file),
        File::Elf64(file) => of(file),
        _ => Vec::new(),
    }
}
