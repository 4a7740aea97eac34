//! Reads an object or an image for 32-bit little-endian Arm into plain tables.

use object::LittleEndian;
use object::elf::{self, FileHeader32, Rel32, SectionHeader32, Sym32};
use object::read::elf::{FileHeader, SectionHeader, Sym};

pub(crate) const LE: LittleEndian = LittleEndian;

/// What is wrong with a file.
pub(crate) struct Malformed(pub(crate) String);

impl From<object::Error> for Malformed {
    fn from(error: object::Error) -> Malformed {
        Malformed(error.to_string())
    }
}

impl From<&str> for Malformed {
    fn from(reason: &str) -> Malformed {
        Malformed(reason.to_owned())
    }
}

/// All indices in it are in range.
pub(crate) struct Elf<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) header: &'a FileHeader32<LittleEndian>,
    pub(crate) sections: Vec<Section<'a>>,
    pub(crate) symbols: Vec<Symbol<'a>>,
    /// The sections that hold the symbols, their names, their large section indices, and the names of
    /// sections. Each is 0 if there is none.
    pub(crate) symbol_table: usize,
    pub(crate) symbol_names: usize,
    pub(crate) large_indices: usize,
    pub(crate) section_names: usize,
}

pub(crate) struct Section<'a> {
    pub(crate) header: &'a SectionHeader32<LittleEndian>,
    pub(crate) name: &'a [u8],
    pub(crate) data: &'a [u8],
    pub(crate) relocations: &'a [Rel32<LittleEndian>],
    /// The section that holds those.
    pub(crate) relocation_table: Option<usize>,
    /// The symbols that it defines, but not the one for the section itself.
    pub(crate) symbols: Vec<usize>,
}

pub(crate) struct Symbol<'a> {
    pub(crate) entry: &'a Sym32<LittleEndian>,
    pub(crate) name: &'a [u8],
    /// `None` if it is undefined, absolute or common.
    pub(crate) section: Option<usize>,
    /// The source file of a local symbol.
    pub(crate) file: Option<&'a [u8]>,
}

/// What a mapping symbol says of the bytes from it on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mapping {
    Thumb,
    Arm,
    Data,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Elf<'a>, Malformed> {
        let header = FileHeader32::<LittleEndian>::parse(bytes)?;
        if header.e_machine(header.endian()?) != elf::EM_ARM {
            return Err("it is not for Arm".into());
        }
        let table = header.sections(LE, bytes)?;
        let mut sections = Vec::with_capacity(table.len());
        for header in table.iter() {
            let is_null = header.sh_type(LE) == elf::SHT_NULL;
            sections.push(Section {
                header,
                name: table.section_name(LE, header)?,
                data: if is_null { &[] } else { header.data(LE, bytes)? },
                relocations: &[],
                relocation_table: None,
                symbols: Vec::new(),
            });
        }

        let entries = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let (mut symbols, mut file) = (Vec::with_capacity(entries.len()), None);
        for (index, entry) in entries.enumerate() {
            let name = entries.symbol_name(LE, entry)?;
            let section = entries.symbol_section(LE, entry, index)?.map(|it| it.0);
            if let Some(section) = section {
                let home = sections.get_mut(section).ok_or("a symbol is in no section")?;
                home.symbols.extend((entry.st_type() != elf::STT_SECTION).then_some(index.0));
            }
            file = if entry.st_type() == elf::STT_FILE { Some(name) } else { file };
            symbols.push(Symbol { entry, name, section, file: file.filter(|_| entry.is_local()) });
        }

        for (index, header) in table.enumerate() {
            if matches!(header.sh_type(LE), elf::SHT_RELA | elf::SHT_CREL) {
                return Err("its relocations are not of the usual kind".into());
            }
            let Some((relocations, _)) = header.rel(LE, bytes)? else { continue };
            let target = sections.get_mut(header.sh_info(LE) as usize);
            let target = target.filter(|it| it.relocation_table.is_none());
            let target = target.ok_or("relocations have no section of their own")?;
            if relocations.iter().any(|it| it.r_sym(LE) as usize >= symbols.len()) {
                return Err("a relocation has no symbol".into());
            }
            (target.relocations, target.relocation_table) = (relocations, Some(index.0));
        }

        Ok(Elf {
            bytes,
            header,
            sections,
            symbols,
            symbol_table: entries.section().0,
            symbol_names: entries.string_section().0,
            large_indices: entries.shndx_section().0,
            section_names: header.shstrndx(LE, bytes)? as usize,
        })
    }

    pub(crate) fn symbols_in(&self, section: usize) -> impl Iterator<Item = &Symbol<'a>> {
        self.sections[section].symbols.iter().map(|&index| &self.symbols[index])
    }

    /// Whether `symbol` is among strings or constants of which a linker keeps one copy.
    pub(crate) fn is_merged(&self, symbol: &Symbol<'_>) -> bool {
        symbol.section.is_some_and(|it| self.sections[it].has(elf::SHF_MERGE))
    }

    pub(crate) fn target(&self, relocation: &Rel32<LittleEndian>) -> &Symbol<'a> {
        &self.symbols[relocation.r_sym(LE) as usize]
    }
}

impl Section<'_> {
    pub(crate) fn has(&self, flag: elf::SectionFlags) -> bool {
        self.header.sh_flags(LE).contains(flag)
    }

    pub(crate) fn address(&self) -> usize {
        self.header.sh_addr(LE) as usize
    }

    pub(crate) fn align(&self) -> usize {
        self.header.sh_addralign(LE).max(1) as usize
    }
}

impl Symbol<'_> {
    pub(crate) fn is_function(&self) -> bool {
        self.entry.st_type() == elf::STT_FUNC
    }

    /// Its value, without the bit that marks a Thumb function.
    pub(crate) fn start(&self) -> usize {
        self.entry.st_value(LE) as usize & !usize::from(self.is_function())
    }

    pub(crate) fn end(&self) -> usize {
        self.start() + self.entry.st_size(LE) as usize
    }

    pub(crate) fn mapping(&self) -> Option<Mapping> {
        match self.name {
            [b'$', b't'] | [b'$', b't', b'.', ..] => Some(Mapping::Thumb),
            [b'$', b'a'] | [b'$', b'a', b'.', ..] => Some(Mapping::Arm),
            [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(Mapping::Data),
            _ => None,
        }
    }
}

pub(crate) fn offset_of(relocation: &Rel32<LittleEndian>) -> usize {
    relocation.r_offset.get(LE) as usize
}

pub(crate) fn word_at(data: &[u8], offset: usize) -> Option<u32> {
    data.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}
