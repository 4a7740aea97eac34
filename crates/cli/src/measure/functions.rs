//! Reads from an object file what each function takes: its code, and what only code refers to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;
use object::{
    Architecture, BinaryFormat, File, Object, ObjectSection, ObjectSymbol, Relocation,
    RelocationFlags, RelocationTarget, Section, SectionIndex, SectionKind, SymbolKind, elf,
};

const OUTLINED: &str = "OUTLINED_FUNCTION_";
/// A linker shortens a RISC-V call from two instructions to one.
const RELAXED_CALL: i64 = -4;

/// The bytes that one function answers for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Footprint {
    pub(super) code: u64,
    /// The constant-pool entries that it uses, and its share of the outlined code that it calls.
    pub(super) shared: u64,
    /// What a linker can be expected to add by alignment, less what it takes by relaxation.
    pub(super) by_linker: i64,
    /// Whether it is Thumb code that builds a value with `movt`.
    pub(super) has_movt: bool,
    pub(super) calls_outlined_code: bool,
}

impl Footprint {
    /// What it is expected to add to an image.
    pub(super) fn linked(self) -> u64 {
        (self.code + self.shared).saturating_add_signed(self.by_linker)
    }
}

pub(super) struct Code {
    /// By name. Outlined code is not among them, but is shared out.
    pub(super) functions: BTreeMap<String, Footprint>,
    /// The bytes of all constant pools that lie outside the code.
    pub(super) pools: u64,
    /// The bytes of code in sections without a function.
    pub(super) stray: u64,
}

/// The index of a section, and an address in it.
type Place = (usize, u64);

/// What a relocation in a function leads to, and its size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    Pool(Place, u64),
    Outlined(Place, u64),
}

/// Whether a symbol stands for nothing in the source, so that another compile may number it anew.
pub(super) fn is_made_by_back_end(name: &[u8]) -> bool {
    name.starts_with(b".L") || name.contains_str(OUTLINED) || is_pool_label(name)
}

pub(super) fn read(file: &File<'_>) -> Result<Code> {
    let symbols = Symbols::new(file)?;
    let (mut references, mut relaxed_calls) = (BTreeMap::new(), BTreeSet::new());
    let mut code = Code { functions: BTreeMap::new(), pools: 0, stray: 0 };
    let homes: BTreeSet<usize> = symbols.functions.iter().map(|&(_, section, _)| section).collect();
    for section in file.sections() {
        let index = section.index().0;
        if entry_size(&section).is_some() {
            code.pools += section.size();
        } else if section.kind() == SectionKind::Text {
            code.stray += if homes.contains(&index) { 0 } else { section.size() };
            let mut is_after_call = false;
            for (offset, relocation) in section.relocations() {
                let place = (index, section.address() + offset);
                references.extend(symbols.reference(&relocation).map(|target| (place, target)));
                let kind = riscv_kind(file, &relocation);
                relaxed_calls
                    .extend((is_after_call && kind == Some(elf::R_RISCV_RELAX)).then_some(place));
                is_after_call = matches!(kind, Some(elf::R_RISCV_CALL | elf::R_RISCV_CALL_PLT));
            }
        }
    }
    code.pools += symbols.labelled_entries.values().sum::<u64>();

    let mut calls: BTreeMap<Reference, u64> = BTreeMap::new();
    references.values().for_each(|&target| *calls.entry(target).or_default() += 1);
    for (name, index, range) in symbols.functions.iter().filter(|it| !it.0.contains(OUTLINED)) {
        let section = file.section_by_index(SectionIndex(*index))?;
        let places = (*index, range.start)..(*index, range.end);
        let (mut entries, mut outlined) = (BTreeMap::new(), 0.0);
        for (_, target) in references.range(places.clone()) {
            match *target {
                Reference::Pool(place, size) => _ = entries.insert(place, size),
                Reference::Outlined(_, size) => outlined += size as f64 / calls[target] as f64,
            }
        }
        let size = range.end - range.start;
        let bytes = section.data_range(range.start, size)?.unwrap_or_default();
        let padding = if size == section.size() { section.align() as i64 / 2 } else { 0 };
        let footprint = Footprint {
            code: size,
            shared: entries.values().sum::<u64>() + outlined.round() as u64,
            by_linker: padding + RELAXED_CALL * relaxed_calls.range(places).count() as i64,
            has_movt: file.architecture() == Architecture::Arm && has_movt(bytes),
            calls_outlined_code: outlined > 0.0,
        };
        code.functions.insert(name.clone(), footprint);
    }
    Ok(code)
}

struct Symbols<'a, 'data> {
    file: &'a File<'data>,
    /// The name, section and addresses of each function.
    functions: Vec<(String, usize, Range<u64>)>,
    /// The sizes of outlined functions.
    outlined: BTreeMap<Place, u64>,
    /// The sizes of pool entries that lie among other data, and are known by their labels.
    labelled_entries: BTreeMap<Place, u64>,
}

impl<'a, 'data> Symbols<'a, 'data> {
    fn new(file: &'a File<'data>) -> Result<Self> {
        let defined = || {
            let symbols = file.symbols().filter_map(|it| Some((it.section_index()?, it)));
            symbols.map(|(section, symbol)| (section, address(file, &symbol), symbol))
        };
        let starts: BTreeSet<Place> = defined()
            .filter(|(_, _, symbol)| symbol.kind() != SymbolKind::Label)
            .map(|(section, start, _)| (section.0, start))
            .collect();
        let (functions, outlined, labelled_entries) = Default::default();
        let mut symbols = Symbols { file, functions, outlined, labelled_entries };
        let prefix: &[u8] = if file.format() == BinaryFormat::MachO { b"_" } else { b"" };
        for (index, start, symbol) in defined() {
            let (section, name) = (file.section_by_index(index)?, symbol.name_bytes()?);
            // Where a symbol has no size, it ends at the next.
            let end = match starts.range((index.0, start + 1)..(index.0 + 1, 0)).next() {
                _ if symbol.size() > 0 => start + symbol.size(),
                Some(&(_, next)) => next,
                None => start.max(section.address() + section.size()),
            };
            if section.kind() != SectionKind::Text {
                if is_pool_label(name) && entry_size(&section).is_none() {
                    symbols.labelled_entries.insert((index.0, start), end - start);
                }
            } else if symbol.kind() == SymbolKind::Text
                && let Some(name) = name.strip_prefix(prefix)
            {
                if name.contains_str(OUTLINED) {
                    symbols.outlined.insert((index.0, start), end - start);
                }
                symbols.functions.push((name.to_str_lossy().into_owned(), index.0, start..end));
            }
        }
        Ok(symbols)
    }

    fn reference(&self, relocation: &Relocation) -> Option<Reference> {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
        let symbol = self.file.symbol_by_index(symbol).ok()?;
        let section = symbol.section_index()?;
        // Beside a label, an addend only makes up for the length of the instruction.
        let offset = match symbol.kind() {
            SymbolKind::Section => relocation.addend().max(0) as u64,
            _ => address(self.file, &symbol),
        };
        let place = (section.0, offset);
        match entry_size(&self.file.section_by_index(section).ok()?) {
            Some(size) => Some(Reference::Pool((section.0, offset.checked_div(size)?), size)),
            None => (self.labelled_entries.get(&place).map(|&size| Reference::Pool(place, size)))
                .or_else(|| {
                    self.outlined.get(&place).map(|&size| Reference::Outlined(place, size))
                }),
        }
    }
}

/// Without the bit that marks a Thumb function.
fn address<'data>(file: &File<'data>, symbol: &impl ObjectSymbol<'data>) -> u64 {
    let is_marked = file.architecture() == Architecture::Arm && symbol.kind() == SymbolKind::Text;
    symbol.address() & !u64::from(is_marked)
}

/// 8 for `.rodata.cst8` or `__literal8`, and `None` for a section that is no constant pool.
fn entry_size(section: &Section<'_, '_>) -> Option<u64> {
    let name = section.name().ok()?;
    let (_, suffix) = name.split_once("rodata.cst").or_else(|| name.split_once("__literal"))?;
    suffix.split('.').next()?.parse().ok()
}

fn is_pool_label(name: &[u8]) -> bool {
    let starts = [".LCPI", "lCPI", "LCPI", "__real@", "__xmm@", "__ymm@", "__zmm@"];
    starts.iter().any(|start| name.starts_with_str(start))
}

fn riscv_kind(file: &File<'_>, relocation: &Relocation) -> Option<elf::RelocationType> {
    let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
    matches!(file.architecture(), Architecture::Riscv32 | Architecture::Riscv64).then_some(r_type)
}

/// Data may look like the instruction, which costs one trial.
fn has_movt(code: &[u8]) -> bool {
    let is_movt = |halfword: u16| halfword & 0xfbf0 == 0xf2c0;
    let (halfwords, _) = code.as_chunks();
    halfwords.iter().any(|&it| is_movt(u16::from_le_bytes(it)) || is_movt(u16::from_be_bytes(it)))
}
