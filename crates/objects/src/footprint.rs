//! Measures how many bytes each function of an object file accounts for.
//!
//! The input is an ELF, COFF or Mach-O object. The output is a [`Footprint`] for each function: its
//! code, the constant-pool entries and outlined code that its relocations refer to, and an estimate
//! of what the linker will add by alignment or remove by relaxation.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::{BString, ByteSlice};
use object::{
    Architecture, BinaryFormat, File, Object, ObjectSection, ObjectSymbol, Relocation,
    RelocationFlags, RelocationTarget, Section, SectionIndex, SectionKind, SymbolKind, elf,
};

use crate::elf::Mapping;
use crate::error::Result;
use crate::sections::is_writable;
use crate::thumb::{self, Operation};

const OUTLINED: &str = "OUTLINED_FUNCTION_";
/// The change in size when a RISC-V linker relaxes a call from two instructions to one.
const RELAXED_CALL: i64 = -4;
/// The bytes saved when a RISC-V linker drops the `lui` or `auipc` of an address that is near `gp`.
const RELAXED_ADDRESS: u64 = 4;

/// The bytes that one function accounts for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint {
    /// The size of its instructions, and of any data among them.
    pub code: u64,
    /// The size of the constant-pool entries that it uses outside its code.
    pub pool: u64,
    /// The size of the constant table that hoisting gave it, plus the expected linker padding. The
    /// caller fills this in.
    pub table: u64,
    /// Its share of the outlined functions that it calls, each divided among all its call sites.
    pub outlined: u64,
    /// The alignment padding that the linker is expected to add, less the bytes that call
    /// relaxation removes.
    pub by_linker: i64,
    /// The bytes of its stack frame.
    pub frame: u64,
    /// On RISC-V, how often it loads the upper bits of each symbol's address, for the symbols that
    /// the linker may relax to `gp`-relative addressing.
    pub near_gp: BTreeMap<BString, u64>,
    /// Whether it is Thumb code in an ELF file, and seems to contain a `movt`.
    pub has_movt: bool,
    /// On Arm, how many bytes of `code` are the literal pool at the function's end.
    pub literals: u64,
    /// The size of the padding that aligns that literal pool.
    pub literal_padding: u64,
}

impl Footprint {
    /// The function's total size in its object file.
    pub fn own(&self) -> u64 {
        self.code + self.pool + self.table + self.outlined
    }

    /// The function's expected size in a linked image.
    pub fn linked(&self) -> u64 {
        self.own().saturating_add_signed(self.by_linker)
    }

    /// The size to compare with that of the `plain` version, assuming the least favourable link:
    /// other code keeps alive the pool entries that this version no longer uses. Added stack and
    /// lost relaxations count too.
    pub fn size_as_object(&self, plain: &Footprint) -> u64 {
        let kept_by_others = plain.pool.saturating_sub(self.pool);
        self.linked() + kept_by_others + self.stack_added(plain) + self.relaxations_lost(plain)
    }

    /// How much larger the stack frame is than in `plain`. A byte of stack costs as much as a byte
    /// of flash.
    pub fn stack_added(&self, plain: &Footprint) -> u64 {
        self.frame.saturating_sub(plain.frame)
    }

    /// The bytes saved over `plain` that `gp` relaxation might have saved anyway.
    pub fn relaxations_lost(&self, plain: &Footprint) -> u64 {
        let fewer = |(symbol, count): (&BString, &u64)| {
            count.saturating_sub(self.near_gp.get(symbol).copied().unwrap_or_default())
        };
        RELAXED_ADDRESS * plain.near_gp.iter().map(fewer).sum::<u64>()
    }
}

pub(crate) struct CodeSizes {
    /// By symbol name. Outlined functions are not listed: their sizes are divided among their
    /// callers.
    pub(crate) functions: BTreeMap<String, Footprint>,
    /// The bytes of all constant pools that lie outside the code.
    pub(crate) pools: u64,
    /// The bytes of code in sections without a function.
    pub(crate) stray: u64,
}

/// The index of a section, and an address in it.
type Place = (usize, u64);

/// The target of a relocation in a function, with the target's size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reference {
    Pool(Place, u64),
    Outlined(Place, u64),
}

pub(crate) fn is_outlined(name: &[u8]) -> bool {
    name.contains_str(OUTLINED)
}

pub(crate) fn read(file: &File<'_>) -> Result<CodeSizes> {
    let symbols = Symbols::new(file)?;
    let (mut references, mut relaxable) = (BTreeMap::new(), BTreeMap::new());
    let mut code = CodeSizes { functions: BTreeMap::new(), pools: 0, stray: 0 };
    let function_sections: BTreeSet<usize> =
        symbols.functions.iter().map(|&(_, section, _)| section).collect();
    for section in file.sections() {
        let index = section.index().0;
        if entry_size(&section).is_some() {
            code.pools += section.size();
        } else if section.kind() == SectionKind::Text {
            code.stray += if function_sections.contains(&index) { 0 } else { section.size() };
            let mut previous = None;
            for (offset, relocation) in section.relocations() {
                let place = (index, section.address() + offset);
                references.extend(symbols.reference(&relocation).map(|target| (place, target)));
                let is_relaxable = riscv_kind(file, &relocation) == Some(elf::R_RISCV_RELAX);
                let marked = previous.replace(relocation).filter(|_| is_relaxable);
                relaxable
                    .extend(marked.and_then(|it| Relaxable::of(file, &it)).map(|it| (place, it)));
            }
        }
    }
    code.pools += symbols.labelled_entries.values().sum::<u64>();

    let is_arm_elf = (file.architecture(), file.format()) == (Architecture::Arm, BinaryFormat::Elf);
    let mut calls: BTreeMap<Reference, u64> = BTreeMap::new();
    references.values().for_each(|&target| *calls.entry(target).or_default() += 1);
    for (name, index, range) in symbols.functions.iter().filter(|it| !it.0.contains(OUTLINED)) {
        let section = file.section_by_index(SectionIndex(*index))?;
        let places = (*index, range.start)..(*index, range.end);
        let (mut entries, mut outlined) = (BTreeMap::new(), 0.0_f64);
        for (_, target) in references.range(places.clone()) {
            match *target {
                Reference::Pool(place, size) => _ = entries.insert(place, size),
                Reference::Outlined(_, size) => outlined += size as f64 / calls[target] as f64,
            }
        }
        let size = range.end - range.start;
        let bytes = section.data_range(range.start, size)?.unwrap_or_default();
        let padding = if size == section.size() { section.align() as i64 / 2 } else { 0 };
        let last_mapping = symbols.mapping.range(places.clone()).next_back();
        let pool_start =
            last_mapping.filter(|(_, is_data)| is_arm_elf && **is_data).map(|(at, _)| at.1);
        let literals = pool_start.map_or(0, |start| range.end - start);
        let instructions = bytes.get(..(size - literals) as usize).unwrap_or_default();
        let is_padded = literals > 0
            && instructions.last_chunk::<2>().is_some_and(|it| starts_with(it, Operation::Nop));
        let mut footprint = Footprint {
            literals,
            literal_padding: if is_padded { 2 } else { 0 },
            code: size,
            pool: entries.values().sum(),
            outlined: outlined.ceil() as u64,
            by_linker: padding,
            has_movt: is_arm_elf && has_movt(bytes, file.is_little_endian()),
            ..Footprint::default()
        };
        for (_, relaxable) in relaxable.range(places) {
            match *relaxable {
                Relaxable::Call => footprint.by_linker += RELAXED_CALL,
                Relaxable::Address(symbol) => {
                    *footprint.near_gp.entry(symbol.into()).or_default() += 1
                }
            }
        }
        code.functions.insert(name.clone(), footprint);
    }
    Ok(code)
}

/// An instruction that RISC-V linker relaxation may delete.
#[derive(Clone, Copy)]
enum Relaxable<'data> {
    Call,
    Address(&'data [u8]),
}

impl<'data> Relaxable<'data> {
    fn of(file: &File<'data>, relocation: &Relocation) -> Option<Relaxable<'data>> {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
        let symbol = file.symbol_by_index(symbol).ok()?;
        // `gp` points into writable data, and `.srodata` may be placed next to that.
        let home = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let may_be_near = home.is_none_or(|it| {
            is_writable(&it) || it.name().is_ok_and(|name| name.starts_with(".srodata"))
        });
        match riscv_kind(file, relocation)? {
            elf::R_RISCV_CALL | elf::R_RISCV_CALL_PLT => Some(Relaxable::Call),
            elf::R_RISCV_HI20 | elf::R_RISCV_PCREL_HI20 if may_be_near => {
                symbol.name_bytes().ok().map(Relaxable::Address)
            }
            _ => None,
        }
    }
}

struct Symbols<'a, 'data> {
    file: &'a File<'data>,
    /// The name, section and addresses of each function.
    functions: Vec<(String, usize, Range<u64>)>,
    /// The sizes of outlined functions.
    outlined: BTreeMap<Place, u64>,
    /// The sizes of pool entries that lie among other data, and are known by their labels.
    labelled_entries: BTreeMap<Place, u64>,
    /// For each Arm mapping symbol, whether it starts data.
    mapping: BTreeMap<Place, bool>,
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
        let (functions, outlined, labelled_entries, mapping) = Default::default();
        let mut symbols = Symbols { file, functions, outlined, labelled_entries, mapping };
        let prefix: &[u8] = if file.format() == BinaryFormat::MachO { b"_" } else { b"" };
        for (index, start, symbol) in defined() {
            let (section, name) = (file.section_by_index(index)?, symbol.name_bytes()?);
            // A symbol without a size extends to the next symbol, or to the end of its section.
            let end = match starts.range((index.0, start + 1)..(index.0 + 1, 0)).next() {
                _ if symbol.size() > 0 => start + symbol.size(),
                Some(&(_, next)) => next,
                None => start.max(section.address() + section.size()),
            };
            if section.kind() != SectionKind::Text {
                if is_pool_label(name) && entry_size(&section).is_none() {
                    symbols.labelled_entries.insert((index.0, start), end - start);
                }
            } else if let Some(mapping) = Mapping::of(name) {
                symbols.mapping.insert((index.0, start), mapping == Mapping::Data);
            } else if symbol.kind() == SymbolKind::Text
                && let Some(name) = name.strip_prefix(prefix)
            {
                if is_outlined(name) {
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
        // Against a named symbol, the addend is only the PC bias of the instruction, so ignore it.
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

/// The address of `symbol`, without the Thumb bit.
pub(crate) fn address<'data>(file: &File<'data>, symbol: &impl ObjectSymbol<'data>) -> u64 {
    let is_marked = file.architecture() == Architecture::Arm && symbol.kind() == SymbolKind::Text;
    symbol.address() & !u64::from(is_marked)
}

/// The size of each entry of a constant-pool section: 8 for `.rodata.cst8` or `__literal8`. `None`
/// for any other section.
pub(crate) fn entry_size(section: &Section<'_, '_>) -> Option<u64> {
    let name = section.name().ok()?;
    let (_, suffix) = name.split_once("rodata.cst").or_else(|| name.split_once("__literal"))?;
    suffix.split('.').next()?.parse().ok()
}

pub(crate) fn is_pool_label(name: &[u8]) -> bool {
    let starts = [".LCPI", "lCPI", "LCPI", "__real@", "__xmm@", "__ymm@", "__zmm@"];
    starts.iter().any(|start| name.starts_with_str(start))
}

fn riscv_kind(file: &File<'_>, relocation: &Relocation) -> Option<elf::RelocationType> {
    let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
    matches!(file.architecture(), Architecture::Riscv32 | Architecture::Riscv64).then_some(r_type)
}

/// Whether any halfword of `code` starts a `movt`. Data may give a false positive, which only costs
/// the caller one trial compile.
fn has_movt(code: &[u8], is_little_endian: bool) -> bool {
    let halfwords = code.as_chunks::<2>().0.iter();
    let code: Vec<u8> =
        halfwords.flat_map(|&[a, b]| if is_little_endian { [a, b] } else { [b, a] }).collect();
    (0..code.len()).step_by(2).any(|offset| starts_with(&code[offset..], Operation::MoveTop))
}

fn starts_with(code: &[u8], operation: Operation) -> bool {
    thumb::decode(code).is_some_and(|it| it.operation == operation)
}
