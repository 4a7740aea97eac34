//! ELF files of either width and byte order as plain tables, and the one way to patch them.

mod attributes;
mod editor;

pub use attributes::arm_profile;
pub use editor::Editor;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader as RawHeader, SectionHeader as _};
use object::write::elf::{Encoder, FileHeaderLayout};
pub use object::write::elf::{FileHeader, Rel, SectionHeader, Sym};
use object::{Endian, Endianness, FileKind};

use crate::error::{Error, Result};

/// An object file or an image. All indices in it are in range.
///
/// ```no_run
/// let bytes = std::fs::read("main.o")?;
/// let object = consthoist_objects::elf::Elf::parse(&bytes)?;
/// let functions = object.symbols.iter().filter(|symbol| symbol.is_function()).count();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Elf<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// Its type, machine and entry point.
    pub header: FileHeader,
    /// By their indices.
    pub sections: Vec<Section<'a>>,
    /// By their indices. Dynamic symbols are not among them.
    pub symbols: Vec<Symbol<'a>>,
    encoder: Encoder<Endianness>,
    layout: FileHeaderLayout,
    /// The sections that hold the symbols, their names, and their large section indices. Each is 0 if
    /// there is none.
    symbol_table: usize,
    symbol_names: usize,
    large_indices: usize,
}

/// A section, with what other sections say of it.
#[non_exhaustive]
pub struct Section<'a> {
    /// Its entry in the table of sections.
    pub header: SectionHeader,
    /// Such as `.text.main`.
    pub name: &'a [u8],
    /// Empty if it takes no room in the file.
    pub data: &'a [u8],
    /// The relocations that apply to it.
    pub relocations: Vec<Rel>,
    /// Whether those hold their addends. Otherwise each addend stands in the field that is relocated.
    pub has_explicit_addends: bool,
    /// The section that holds them.
    pub relocation_table: Option<usize>,
    /// The symbols that it defines, but not the one for the section itself.
    pub symbols: Vec<usize>,
}

/// A symbol, with its name.
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its entry in the table of symbols.
    pub entry: Sym,
    /// Empty for the symbol of a section.
    pub name: &'a [u8],
}

/// What one of Arm's mapping symbols says of the bytes from it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// `$t`
    Thumb,
    /// `$a`
    Arm,
    /// `$d`
    Data,
}

impl<'a> Elf<'a> {
    /// Reads the tables of sections, symbols and relocations.
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>> {
        match FileKind::parse(bytes)? {
            FileKind::Elf32 => Elf::parse_as::<FileHeader32<Endianness>>(bytes),
            FileKind::Elf64 => Elf::parse_as::<FileHeader64<Endianness>>(bytes),
            _ => Err(Error::Invalid("it is not an ELF file")),
        }
    }

    fn parse_as<Header: RawHeader<Endian = Endianness>>(bytes: &'a [u8]) -> Result<Elf<'a>> {
        let header = Header::parse(bytes)?;
        let endian = header.endian()?;
        let table = header.sections(endian, bytes)?;
        let mut sections = Vec::with_capacity(table.len());
        for header in table.iter() {
            let is_null = header.sh_type(endian) == elf::SHT_NULL;
            sections.push(Section {
                header: SectionHeader::from_raw(endian, header),
                name: table.section_name(endian, header)?,
                data: if is_null { &[] } else { header.data(endian, bytes)? },
                relocations: Vec::new(),
                has_explicit_addends: false,
                relocation_table: None,
                symbols: Vec::new(),
            });
        }

        let entries = table.symbols(endian, bytes, elf::SHT_SYMTAB)?;
        let mut symbols = Vec::with_capacity(entries.len());
        for (index, raw) in entries.enumerate() {
            let section = entries.symbol_section(endian, raw, index)?.map(|it| it.0);
            let entry = Sym::from_raw(endian, raw, section.map(|it| it as u32));
            let symbol = Symbol { entry, name: entries.symbol_name(endian, raw)? };
            if let Some(section) = section {
                let home =
                    sections.get_mut(section).ok_or(Error::Invalid("a symbol is in no section"))?;
                home.symbols.extend((!symbol.is_section()).then_some(index.0));
            }
            symbols.push(symbol);
        }

        // Loaded ones are for a dynamic linker, or are data: GNU ld gives `.relocate` this type by its name.
        let is_static =
            |header: &Header::SectionHeader| !header.sh_flags(endian).contains(elf::SHF_ALLOC);
        for (index, header) in table.enumerate().filter(|(_, header)| is_static(header)) {
            let Some((relocations, has_addends)) = relocations::<Header>(header, endian, bytes)?
            else {
                continue;
            };
            if relocations.iter().any(|it| it.r_sym as usize >= symbols.len()) {
                return Err(Error::Invalid("a relocation has no symbol"));
            }
            let target = sections.get_mut(header.sh_info(endian) as usize);
            let target = target.filter(|it| it.relocation_table.is_none());
            let target =
                target.ok_or(Error::Invalid("relocations have no section of their own"))?;
            (target.relocations, target.has_explicit_addends) = (relocations, has_addends);
            target.relocation_table = Some(index.0);
        }

        Ok(Elf {
            bytes,
            header: FileHeader::from_raw(endian, header),
            sections,
            symbols,
            encoder: Encoder::new(endian, header.is_type_64(), header.e_machine(endian)),
            layout: FileHeaderLayout::from_raw(endian, header, bytes)?,
            symbol_table: entries.section().0,
            symbol_names: entries.string_section().0,
            large_indices: entries.shndx_section().0,
        })
    }

    /// Whether it is for little-endian 32-bit Arm.
    pub fn is_arm(&self) -> bool {
        self.header.e_machine == elf::EM_ARM
            && self.encoder.endian() == Endianness::Little
            && !self.encoder.is_64()
    }

    /// The symbols that a `section` defines.
    pub fn symbols_in<'s>(
        &'s self,
        section: &'s Section<'_>,
    ) -> impl Iterator<Item = &'s Symbol<'a>> {
        section.symbols.iter().filter_map(|&index| self.symbols.get(index))
    }

    /// The signature and the members of a `section` that is a comdat group.
    pub fn comdat(&self, section: &Section<'_>) -> Option<(&'a [u8], Vec<usize>)> {
        let (words, _) = section.data.as_chunks();
        let mut words = words.iter().map(|word| self.encoder.endian().read_u32(*word));
        (section.header.sh_type == elf::SHT_GROUP && words.next()? & elf::GRP_COMDAT.0 != 0)
            .then_some(())?;
        let members =
            words.map(|index| index as usize).filter(|&index| index < self.sections.len());
        Some((self.symbols.get(section.header.sh_info as usize)?.name, members.collect()))
    }
}

/// The entries of a table of relocations in any encoding, and whether they hold their addends.
fn relocations<Header: RawHeader>(
    table: &Header::SectionHeader,
    endian: Header::Endian,
    bytes: &[u8],
) -> Result<Option<(Vec<Rel>, bool)>> {
    if let Some((entries, _)) = table.rel(endian, bytes)? {
        return Ok(Some((entries.iter().map(|it| Rel::from_rel(endian, it)).collect(), false)));
    }
    if let Some((entries, _)) = table.rela(endian, bytes)? {
        return Ok(Some((
            entries.iter().map(|it| Rel::from_rela(endian, it, false)).collect(),
            true,
        )));
    }
    let Some((entries, _)) = table.crel(endian, bytes)? else { return Ok(None) };
    let (has_addends, mut all) = (entries.is_rela(), Vec::new());
    for entry in entries {
        let object::read::elf::Crel { r_offset, r_sym, r_type, r_addend } = entry?;
        all.push(Rel { r_offset, r_sym, r_type, r_addend });
    }
    Ok(Some((all, has_addends)))
}

impl Section<'_> {
    /// Whether it has this `flag`.
    pub fn has(&self, flag: elf::SectionFlags) -> bool {
        self.header.sh_flags.contains(flag)
    }

    /// Whether it holds any instructions.
    pub fn holds_code(&self) -> bool {
        self.has(elf::SHF_EXECINSTR) && !self.data.is_empty()
    }

    /// Where it runs, in an image.
    pub fn address(&self) -> usize {
        self.header.sh_addr as usize
    }

    /// In bytes, and at least 1.
    pub fn align(&self) -> usize {
        self.header.sh_addralign.max(1) as usize
    }

    /// The little-endian word at `offset`.
    pub fn word(&self, offset: usize) -> Option<u32> {
        self.data.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
    }
}

impl Symbol<'_> {
    /// The index of its section. `None` if it is undefined, absolute or common.
    pub fn section(&self) -> Option<usize> {
        self.entry.section.map(|index| index as usize)
    }

    /// Whether its type is `STT_FUNC`.
    pub fn is_function(&self) -> bool {
        self.entry.st_info.st_type() == elf::STT_FUNC
    }

    /// Whether it stands for the start of its section.
    pub fn is_section(&self) -> bool {
        self.entry.st_info.st_type() == elf::STT_SECTION
    }

    /// Whether only its own file can refer to it.
    pub fn is_local(&self) -> bool {
        self.entry.st_info.st_bind() == elf::STB_LOCAL
    }

    /// Whether a symbol of an image was global in its object. A linker makes hidden symbols local.
    pub fn was_global(&self) -> bool {
        !self.is_local() || self.entry.st_other.visibility() != elf::STV_DEFAULT
    }

    /// Whether it gives way to another definition, or may stay undefined.
    pub fn is_weak(&self) -> bool {
        self.entry.st_info.st_bind() == elf::STB_WEAK
    }

    /// Whether another file has to define it.
    pub fn is_undefined(&self) -> bool {
        self.entry.st_shndx == elf::SHN_UNDEF
    }

    /// Its value, without the bit that marks a Thumb function.
    pub fn start(&self) -> usize {
        self.entry.st_value as usize & !usize::from(self.is_function())
    }

    /// Its start and its size together.
    pub fn end(&self) -> usize {
        self.start().saturating_add(self.entry.st_size as usize)
    }

    /// `None` unless it is one of Arm's mapping symbols.
    pub fn mapping(&self) -> Option<Mapping> {
        Mapping::of(self.name)
    }
}

impl Mapping {
    pub(crate) fn of(symbol: &[u8]) -> Option<Mapping> {
        match symbol {
            [b'$', b't'] | [b'$', b't', b'.', ..] => Some(Mapping::Thumb),
            [b'$', b'a'] | [b'$', b'a', b'.', ..] => Some(Mapping::Arm),
            [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(Mapping::Data),
            _ => None,
        }
    }
}
