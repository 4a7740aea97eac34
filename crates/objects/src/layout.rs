//! The sections and symbols of a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::{BStr, BString, ByteSlice};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{
    BinaryFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, SymbolSection, elf,
};

use crate::error::Result;
use crate::footprint;
use crate::sections::{MERGED_VARIABLES, is_default_section, is_loaded, is_writable};

/// The loaded sections and the symbols of an object file or an image.
#[derive(Clone, Default)]
pub struct Layout {
    /// Those that are loaded. The sections of one name count as one.
    pub sections: BTreeMap<BString, Section>,
    /// By name, and among namesakes by address.
    pub(crate) symbols: BTreeMap<(BString, usize), Symbol>,
}

/// The loaded sections of one name.
#[derive(Clone, Copy, Default)]
pub struct Section {
    /// Their bytes together.
    pub size: u64,
    /// The strictest of their alignments.
    pub align: u64,
    /// The address at which the last of them ends in an image. `None` in an object file.
    pub end: Option<u64>,
    /// It holds instructions.
    pub is_code: bool,
    /// It is written to, or copied to where it runs.
    pub is_ram: bool,
    /// Its contents take room in flash.
    pub is_stored: bool,
    /// The sizes of its functions and variables together.
    pub(crate) occupied: u64,
}

#[derive(Clone)]
pub(crate) struct Symbol {
    pub(crate) traits: Traits,
    /// `None` if it is undefined or absolute.
    pub(crate) section: Option<BString>,
    /// In an object, each section starts at 0 and so needs its index.
    pub(crate) position: (usize, u64),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Traits {
    pub(crate) kind: SymbolKind,
    pub(crate) is_defined: bool,
    is_weak: bool,
    scope: SymbolScope,
    visibility: u8,
    /// Of a variable.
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
            // That one only rounds an address up to the next page.
            sum.is_ram |= (is_writable(&section) || is_copied) && name != b".relro_padding";
        }
        for symbol in file.symbols() {
            let home = symbol.section_index().and_then(|it| file.section_by_index(it).ok());
            let name = home.and_then(|it| it.name_bytes().ok());
            if let Some(home) = name.and_then(|it| layout.sections.get_mut(it.as_bstr())) {
                home.occupied = home.occupied.saturating_add(symbol.size());
            }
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
    pub fn flash(&self) -> u64 {
        self.sections.values().filter(|it| it.is_stored).map(|it| it.size).sum()
    }

    /// Whether it defines a symbol of this `name`.
    pub fn has_symbol(&self, name: &[u8]) -> bool {
        self.symbols.get(&(name.into(), 0)).is_some_and(|it| it.traits.is_defined)
    }

    /// Whether two variables lie in one section, so that a linker keeps both or neither.
    pub fn has_variables_together(&self) -> bool {
        let mut seen = BTreeSet::new();
        let mut homes = self.symbols.values().filter_map(|symbol| symbol.section.as_ref());
        homes.any(|home| self.is_ram(home) && !seen.insert(home))
    }

    /// The variables of an object that name no section, each with the one that it got. The back end
    /// may merge those, in any order.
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
    /// The address at which they start in an image, if they lie together.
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
        || starts(&["__"]) && name.ends_with(b"_veneer")
        || name.contains_str(MERGED_VARIABLES)
        || footprint::is_outlined(name)
        || footprint::is_pool_label(name);
    !is_made && !name.is_empty() && !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)
}

/// The addresses at which each segment of an ELF image runs, and where it is stored.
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
