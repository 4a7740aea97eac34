//! The checker's own reader of objects and images. The rest of the crate uses another, so that one
//! parsing bug cannot deceive both.

use std::ops::Range;

use object::read::elf::{ElfFile32, ElfSection32, SectionHeader as _, Sym as _};
use object::{
    LittleEndian, Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf,
};

use rustc_hash::FxHashSet;

use super::Difference;
use super::address_index::AddressIndex;

const LE: LittleEndian = LittleEndian;

/// An object file. `sections` and `symbols` are indexed as in the ELF file.
pub(super) struct Object<'a> {
    pub(super) sections: Vec<Section<'a>>,
    pub(super) symbols: Vec<Symbol<'a>>,
    /// The functions that `.unaligned_functions` lists as having asked for no alignment.
    pub(super) unaligned: FxHashSet<&'a [u8]>,
    /// The section index and the offset of each function whose unwind entry names a personality
    /// routine. That routine's data holds offsets into the function.
    pub(super) with_landing_pads: FxHashSet<(usize, u32)>,
}

pub(super) struct Image<'a> {
    pub(super) sections: Vec<Section<'a>>,
    pub(super) symbols: Vec<Symbol<'a>>,
    pub(super) by_address: AddressIndex,
    pub(super) entry: u32,
    /// The global symbols that are in no section. Their values are numbers, whatever lies there.
    pub(super) absolute: FxHashSet<&'a [u8]>,
}

#[derive(Default)]
pub(super) struct Section<'a> {
    pub(super) name: &'a [u8],
    pub(super) address: u32,
    pub(super) size: u32,
    pub(super) align: u32,
    pub(super) flags: elf::SectionFlags,
    /// `sh_entsize`, and at least 1. In a mergeable section, the size of a character or of a
    /// constant.
    pub(super) entry_size: u32,
    /// Empty for `SHT_NOBITS`.
    pub(super) bytes: &'a [u8],
    /// Read only for the `SHF_ALLOC` sections of an object. Sorted by offset, and without the
    /// marker relocations that change no byte.
    pub(super) relocations: Vec<Relocation>,
    /// The indices of the symbols defined in this section.
    pub(super) symbols: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub(super) offset: u32,
    pub(super) kind: elf::RelocationType,
    pub(super) symbol: usize,
    /// `None` if the addend is implicit: stored in the relocated field.
    pub(super) addend: Option<u32>,
}

#[derive(Default)]
pub(super) struct Symbol<'a> {
    pub(super) name: &'a [u8],
    pub(super) kind: elf::SymbolType,
    pub(super) is_local: bool,
    pub(super) is_defined: bool,
    /// The index of its section. `None` for an undefined, absolute or common symbol.
    pub(super) section: Option<usize>,
    /// `st_value`, including the Thumb bit of a function.
    pub(super) value: u32,
    pub(super) size: u32,
}

impl<'a> Object<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Result<Object<'a>, Difference> {
        let file = ElfFile32::<LittleEndian>::parse(bytes)?;
        let mut object = Object::tables(&file)?;
        for section in file.sections() {
            let own = &mut object.sections[section.index().0];
            if own.has(elf::SHF_ALLOC) {
                own.relocations = relocations(&section);
            }
        }
        let indices = object.sections.iter().filter(|it| it.name.starts_with(b".ARM.exidx"));
        let entries =
            indices.flat_map(|index| (0..index.size).step_by(8).map(move |entry| (index, entry)));
        object.with_landing_pads =
            entries.filter_map(|(index, entry)| object.with_personality(index, entry)).collect();
        Ok(object)
    }

    /// The function of the `entry` of an unwind `index`, if its data in `.ARM.extab` starts with the
    /// address of a personality routine.
    fn with_personality(&self, index: &Section<'_>, entry: u32) -> Option<(usize, u32)> {
        let target = |section: &Section<'_>, offset: u32| {
            let symbol = self.symbols.get(section.relocation_at(offset)?.symbol)?;
            Some((symbol.section?, symbol.start().wrapping_add(section.number(offset, 4)?) & !1))
        };
        let (table, offset) = target(index, entry.checked_add(4)?)?;
        self.sections[table].relocation_at(offset).and(target(index, entry))
    }

    /// The ranges of the section `index` that its mapping symbols mark as Thumb code, in ascending order.
    pub(super) fn code_spans(&self, index: usize) -> Vec<Range<u32>> {
        let section = &self.sections[index];
        let symbols = section.symbols.iter().map(|&index| &self.symbols[index]);
        let mut starts: Vec<_> =
            symbols.filter_map(|it| Some((it.value, it.marks_code()?))).collect();
        starts.sort_by_key(|it| it.0);
        starts.dedup_by_key(|it| it.1);
        let ends = starts.iter().skip(1).map(|it| it.0).chain([section.size]);
        let spans = starts.iter().zip(ends).filter(|((_, is_code), _)| *is_code);
        spans.map(|(&(start, _), end)| start..end.min(section.size)).collect()
    }

    fn tables(file: &ElfFile32<'a, LittleEndian>) -> Result<Object<'a>, Difference> {
        let (mut sections, mut symbols) = (vec![Section::default()], vec![Symbol::default()]);
        for section in file.sections() {
            let header = section.elf_section_header();
            sections.push(Section {
                name: section.name_bytes()?,
                address: header.sh_addr(LE),
                size: header.sh_size(LE),
                align: header.sh_addralign(LE).max(1),
                flags: header.sh_flags(LE),
                entry_size: header.sh_entsize(LE).max(1),
                bytes: section.data()?,
                ..Section::default()
            });
        }
        for symbol in file.symbols() {
            let (entry, section) = (symbol.elf_symbol(), symbol.section_index().map(|it| it.0));
            let home = section.and_then(|index| sections.get_mut(index));
            let section = section.filter(|_| home.is_some());
            home.into_iter().for_each(|it| it.symbols.push(symbols.len()));
            symbols.push(Symbol {
                name: symbol.name_bytes()?,
                kind: entry.st_type(),
                is_local: entry.is_local(),
                is_defined: !entry.is_undefined(LE),
                section,
                value: entry.st_value(LE),
                size: entry.st_size(LE),
            });
        }
        // After `ld -r`, a name from one file's list may belong to another file's function.
        let is_one_file = symbols.iter().filter(|it| it.kind == elf::STT_FILE).count() <= 1;
        let notes = sections.iter().filter(|it| it.name == b".unaligned_functions" && is_one_file);
        let unaligned = notes.flat_map(|it| it.bytes.split(|&byte| byte == 0)).collect();
        Ok(Object { sections, symbols, unaligned, with_landing_pads: FxHashSet::default() })
    }
}

fn relocations(section: &ElfSection32<'_, '_, LittleEndian>) -> Vec<Relocation> {
    const MARKERS: [elf::RelocationType; 4] =
        [elf::R_ARM_NONE, elf::R_ARM_V4BX, elf::R_ARM_GNU_VTENTRY, elf::R_ARM_GNU_VTINHERIT];
    let read = |(offset, it): (u64, object::Relocation)| {
        let RelocationFlags::Elf { r_type: kind } = it.flags() else { return None };
        let symbol = if let RelocationTarget::Symbol(index) = it.target() { index.0 } else { 0 };
        let addend = (!it.has_implicit_addend()).then_some(it.addend() as u32);
        (!MARKERS.contains(&kind)).then_some(Relocation {
            offset: offset as u32,
            kind,
            symbol,
            addend,
        })
    };
    let mut all: Vec<_> = section.relocations().filter_map(read).collect();
    all.sort_by_key(|it| it.offset);
    all
}

impl<'a> Image<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Result<Image<'a>, Difference> {
        let file = ElfFile32::<LittleEndian>::parse(bytes)?;
        let Object { sections, symbols, .. } = Object::tables(&file)?;
        let is_absolute = |it: &&Symbol<'_>| it.is_defined && !it.is_local && it.section.is_none();
        let absolute = symbols.iter().filter(is_absolute).map(|it| it.name).collect();
        let by_address = AddressIndex::new(&sections);
        Ok(Image { sections, symbols, by_address, entry: file.entry() as u32, absolute })
    }

    pub(super) fn loaded(&self) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(|it| it.has(elf::SHF_ALLOC))
    }

    /// Whether the `symbol` of an object is absolute in this image.
    pub(super) fn has_as_absolute(&self, symbol: &Symbol<'_>) -> bool {
        if symbol.is_local { symbol.section.is_none() } else { self.absolute.contains(symbol.name) }
    }

    /// The `length` bytes at `address`, in each section that is loaded there.
    pub(super) fn contents_at(&self, address: u32, length: u32) -> impl Iterator<Item = &'a [u8]> {
        let sections = self.by_address.sections_at(address);
        sections.filter_map(move |it| self.sections[it].at(address, length))
    }

    /// Whether any section that is loaded has these `bytes` at `address`.
    pub(super) fn holds(&self, address: u32, bytes: &[u8]) -> bool {
        self.contents_at(address, bytes.len() as u32).any(|it| it == bytes)
    }
}

impl<'a> Section<'a> {
    pub(super) fn has(&self, flag: elf::SectionFlags) -> bool {
        self.flags.contains(flag)
    }

    /// Whether the section may be mapped so that it cannot be read.
    pub(super) fn is_execute_only(&self) -> bool {
        const SHF_ARM_PURECODE: elf::SectionFlags = elf::SectionFlags(0x2000_0000);
        self.has(SHF_ARM_PURECODE)
    }

    /// The `length` bytes at `address`, if all are in this section. In an object file an address is
    /// an offset.
    pub(super) fn at(&self, address: u32, length: u32) -> Option<&'a [u8]> {
        self.bytes.get(address.checked_sub(self.address)? as usize..)?.get(..length as usize)
    }

    /// The little-endian integer of `length` bytes at `address`. `length` is at most four.
    pub(super) fn number(&self, address: u32, length: u32) -> Option<u32> {
        Some(self.at(address, length)?.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte)))
    }

    /// Whether the field of some relocation may overlap these `offsets`.
    pub(super) fn has_relocation_in(&self, offsets: Range<u32>) -> bool {
        let first =
            self.relocations.partition_point(|it| it.offset.saturating_add(4) <= offsets.start);
        self.relocations.get(first).is_some_and(|it| it.offset < offsets.end)
    }

    pub(super) fn relocation_at(&self, offset: u32) -> Option<&Relocation> {
        Some(
            &self.relocations
                [self.relocations.binary_search_by_key(&offset, |it| it.offset).ok()?],
        )
    }
}

impl Symbol<'_> {
    /// The symbol's value without the Thumb bit.
    pub(super) fn start(&self) -> u32 {
        self.value & !u32::from(self.kind == elf::STT_FUNC)
    }

    /// For a mapping symbol, whether Thumb code starts at it.
    pub(super) fn marks_code(&self) -> Option<bool> {
        match self.name {
            [b'$', mode @ (b'a' | b'd' | b't')] | [b'$', mode @ (b'a' | b'd' | b't'), b'.', ..] => {
                Some(*mode == b't')
            }
            _ => None,
        }
    }

    /// Whether the symbol is defined, and is not a file, section or mapping symbol.
    pub(super) fn is_program_symbol(&self) -> bool {
        self.is_defined
            && self.marks_code().is_none()
            && ![elf::STT_SECTION, elf::STT_FILE].contains(&self.kind)
    }
}
