//! Summarizes the sections and symbols of an object file or an image, in a form that is independent
//! of the file format and can be compared between two builds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::{BStr, BString, ByteSlice};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    BinaryFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionIndex, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope, SymbolSection, elf,
};

use crate::error::Result;
use crate::footprint;
use crate::sections::{MERGED_VARIABLES, is_default_section, is_loaded, is_writable};

/// The loaded sections and the symbols of an object file or an image.
#[derive(Clone, Default)]
pub struct Layout {
    /// The loaded sections by name. Sections of the same name are combined into one.
    pub sections: BTreeMap<BString, Section>,
    /// Keyed by name, and by rank in address order among the symbols of that name.
    pub(crate) symbols: BTreeMap<(BString, usize), Symbol>,
}

/// All the loaded sections of one name, combined.
#[derive(Clone, Copy, Default)]
pub struct Section {
    /// Their total size in bytes.
    pub size: u64,
    /// The strictest of their alignments.
    pub align: u64,
    /// The address at which the last of them ends in an image. `None` in an object file.
    pub end: Option<u64>,
    /// Whether the section holds instructions.
    pub is_code: bool,
    /// Whether the section takes RAM: it is writable, or its load address differs from its run
    /// address.
    pub is_ram: bool,
    /// Whether the section's contents take room in flash, unlike those of `.bss`.
    pub is_stored: bool,
    /// The total size of the symbols in the section, which excludes padding.
    pub(crate) occupied: u64,
}

#[derive(Clone)]
pub(crate) struct Symbol {
    pub(crate) attributes: SymbolAttributes,
    /// The name of the symbol's section. `None` for an undefined or absolute symbol.
    pub(crate) section: Option<BString>,
    /// The section index and the address. In an object file every section starts at 0, so the index
    /// is needed for ordering. In an image it is 0.
    pub(crate) position: (usize, u64),
}

/// What must stay the same about a symbol, wherever it moves.
#[derive(Clone, PartialEq)]
pub(crate) struct SymbolAttributes {
    pub(crate) kind: SymbolKind,
    pub(crate) is_defined: bool,
    is_weak: bool,
    scope: SymbolScope,
    visibility: u8,
    /// `None` unless the symbol is a variable, since functions may change size.
    size: Option<u64>,
}

impl Layout {
    /// Reads an ELF, COFF or Mach-O file.
    pub fn read(bytes: &[u8]) -> Result<Layout> {
        Layout::of(&File::parse(bytes)?)
    }

    pub(crate) fn of(file: &File<'_>) -> Result<Layout> {
        let (mut layout, segments) = (Layout::default(), load_addresses(file));
        for section in file.sections().filter(is_loaded) {
            let name = section.name_bytes()?;
            let is_copied = segments.iter().any(|(runs_at, stored_at)| {
                runs_at.contains(&section.address()) && runs_at.start != *stored_at
            });
            let sum = layout.sections.entry(name.into()).or_default();
            (sum.size, sum.align) = (sum.size + section.size(), sum.align.max(section.align()));
            let end = section.address().saturating_add(section.size());
            sum.end = (file.kind() != ObjectKind::Relocatable).then_some(end);
            sum.is_code |= section.kind() == SectionKind::Text;
            sum.is_stored |= !section.kind().is_bss();
            // `.relro_padding` is writable, but only pads up to the next page.
            sum.is_ram |= (is_writable(&section) || is_copied) && name != b".relro_padding";
        }
        let (mut occupied, mut symbols) = (BTreeMap::<_, u64>::new(), Vec::new());
        for symbol in file.symbols() {
            if let Some(home) = symbol.section_index().filter(|_| symbol.size() > 0) {
                let sum = occupied.entry(home.0).or_default();
                *sum = sum.saturating_add(symbol.size());
            }
            if is_source_symbol(file, &symbol) {
                symbols.push((BString::from(symbol.name_bytes()?), Symbol::read(file, &symbol)?));
            }
        }
        for (index, bytes) in occupied {
            let name = file.section_by_index(SectionIndex(index)).and_then(|it| it.name_bytes());
            if let Some(home) = name.ok().and_then(|it| layout.sections.get_mut(it.as_bstr())) {
                home.occupied = home.occupied.saturating_add(bytes);
            }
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

    /// The bytes of flash needed: code, constants, unwind tables and the initial values of
    /// variables.
    pub fn flash(&self) -> u64 {
        self.sections.values().filter(|it| it.is_stored).map(|it| it.size).sum()
    }

    /// Whether the file defines a symbol of this `name`.
    pub fn has_symbol(&self, name: &[u8]) -> bool {
        self.symbols.get(&(name.into(), 0)).is_some_and(|it| it.attributes.is_defined)
    }

    /// Whether two variables lie in one section, so that a linker keeps both or neither.
    pub fn has_variables_together(&self) -> bool {
        let mut seen = BTreeSet::new();
        let mut homes = self.symbols.values().filter_map(|symbol| symbol.section.as_ref());
        homes.any(|home| self.is_ram(home) && !seen.insert(home))
    }

    /// Maps each variable that is in a default section, not a user-named one, to that section's
    /// name. The back end may merge such variables, in any order.
    pub fn unplaced_variables(&self) -> BTreeMap<&BStr, &BStr> {
        let homes = self.symbols.iter().filter_map(|((name, _), symbol)| {
            let home = symbol.section.as_ref().filter(|home| self.is_ram(home))?;
            is_default_section(home, name).then_some((name.as_bstr(), home.as_bstr()))
        });
        homes.collect()
    }

    pub(crate) fn is_ram(&self, section: &BString) -> bool {
        self.sections.get(section).is_some_and(|it| it.is_ram)
    }
}

impl Section {
    /// The section's start address in an image, assuming that its parts are contiguous.
    pub(crate) fn start(&self) -> Option<u64> {
        self.end?.checked_sub(self.size)
    }
}

impl Symbol {
    fn read(file: &File<'_>, symbol: &object::Symbol<'_, '_>) -> Result<Symbol> {
        let section = symbol.section_index().map(|it| file.section_by_index(it)).transpose()?;
        let is_in_object = file.kind() == ObjectKind::Relocatable;
        let index = section.as_ref().filter(|_| is_in_object).map_or(0, |it| it.index().0);
        let visibility = match symbol.flags() {
            SymbolFlags::Elf { st_other, .. } => st_other.visibility().0,
            _ => 0,
        };
        let attributes = SymbolAttributes {
            kind: symbol.kind(),
            is_defined: symbol.section() != SymbolSection::Undefined,
            is_weak: symbol.is_weak(),
            scope: symbol.scope(),
            visibility,
            size: (symbol.kind() == SymbolKind::Data).then(|| symbol.size()),
        };
        let section = section.map(|it| it.name_bytes().map(BString::from)).transpose()?;
        Ok(Symbol { attributes, section, position: (index, footprint::address(file, symbol)) })
    }
}

/// Whether a symbol stands for something in the source. The others are generated by the compiler or
/// the linker, and may come and go when the code changes.
fn is_source_symbol(file: &File<'_>, symbol: &object::Symbol<'_, '_>) -> bool {
    const LABELS: [&str; 2] = [".L", "$"];
    const MACH_O_LABELS: [&str; 2] = ["l", "L"];
    /// Prefixes of runtime helpers that come in families, where register allocation decides which
    /// member is used.
    const HELPERS: [&str; 5] = [
        "__riscv_save_",
        "__riscv_restore_",
        "__aeabi_unwind_cpp_pr",
        "__x86_indirect_thunk",
        "__llvm_retpoline",
    ];
    /// Parts of the names of the thunks that a linker puts between a branch and its target.
    const THUNKS: [&str; 4] = ["Thunk_", "__long_branch_", "__plt_", "__CortexA"];
    let name = symbol.name_bytes().unwrap_or_default();
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with_str(start));
    let is_generated = starts(&LABELS)
        || starts(&HELPERS)
        || file.format() == BinaryFormat::MachO && starts(&MACH_O_LABELS)
        || starts(&["__"]) && THUNKS.iter().any(|part| name.contains_str(part))
        || starts(&["__"]) && name.ends_with(b"_veneer")
        || name.contains_str(MERGED_VARIABLES)
        || footprint::is_outlined(name)
        || footprint::is_pool_label(name);
    !is_generated
        && !name.is_empty()
        && !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)
}

/// For each `PT_LOAD` segment of an ELF image, its virtual address range and its load address.
pub(crate) fn load_addresses(file: &File<'_>) -> Vec<(Range<u64>, u64)> {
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
