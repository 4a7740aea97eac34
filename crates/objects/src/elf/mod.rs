//! Parses ELF files of either class and byte order into plain tables of sections, symbols and
//! relocations ([`Elf`]), and writes patched copies of them ([`Editor`]).

mod attributes;
mod editor;

pub use attributes::{ArmAttributes, arm_profile};
pub use editor::Editor;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader as RawHeader, SectionHeader as _};
use object::write::elf::{Encoder, FileHeaderLayout};
pub use object::write::elf::{FileHeader, Rel, SectionHeader, Sym};
use object::{Endian, Endianness, FileKind};

use crate::error::{Error, Result};

/// A parsed object file or image. The section and symbol indices in its symbols and relocations are
/// known to be in range.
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
    /// The ELF header: type, machine and entry point.
    pub header: FileHeader,
    /// The sections, indexed as in the file.
    pub sections: Vec<Section<'a>>,
    /// The symbols of `.symtab`, indexed as in the file. Dynamic symbols are not included.
    pub symbols: Vec<Symbol<'a>>,
    encoder: Encoder<Endianness>,
    layout: FileHeaderLayout,
    /// The section indices of `.symtab`, its string table and `.symtab_shndx`. Each is 0 if the
    /// section is missing.
    symbol_table: usize,
    string_table: usize,
    shndx_table: usize,
}

/// A section, with its relocations and the symbols defined in it.
#[non_exhaustive]
pub struct Section<'a> {
    /// The section header.
    pub header: SectionHeader,
    /// Such as `.text.main`.
    pub name: &'a [u8],
    /// The contents. Empty for `SHT_NOBITS`.
    pub data: &'a [u8],
    /// The relocations that apply to it.
    pub relocations: Vec<Rel>,
    /// Whether the relocations have explicit addends (RELA). Otherwise each addend is stored in the
    /// relocated field.
    pub has_explicit_addends: bool,
    /// The index of the section that holds the relocations.
    pub relocation_table: Option<usize>,
    /// The indices of the symbols defined in this section, apart from its `STT_SECTION` symbol.
    pub symbols: Vec<usize>,
}

/// A symbol, with its name.
#[non_exhaustive]
pub struct Symbol<'a> {
    /// The symbol table entry.
    pub entry: Sym,
    /// Empty for a section symbol.
    pub name: &'a [u8],
}

/// What an Arm mapping symbol says the bytes from its address on are.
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

        // Skip allocated relocation sections. They are for a dynamic linker, or are really data:
        // GNU ld gives an output section named `.relocate` this type because of its name.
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
            string_table: entries.string_section().0,
            shndx_table: entries.shndx_section().0,
        })
    }

    /// Whether the file is for little-endian 32-bit Arm.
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

    /// If `section` is a COMDAT group, its signature and the indices of its member sections.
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

/// Decodes a REL, RELA or CREL section into its entries, and whether their addends are explicit.
/// `None` for a section of another type.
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
    /// Whether the section has this `flag`.
    pub fn has(&self, flag: elf::SectionFlags) -> bool {
        self.header.sh_flags.contains(flag)
    }

    /// Whether the section is executable and not empty.
    pub fn holds_code(&self) -> bool {
        self.has(elf::SHF_EXECINSTR) && !self.data.is_empty()
    }

    /// The section's virtual address in an image.
    pub fn address(&self) -> usize {
        self.header.sh_addr as usize
    }

    /// The section's alignment in bytes, which is at least 1.
    pub fn align(&self) -> usize {
        self.header.sh_addralign.max(1) as usize
    }

    /// The little-endian word at `offset`.
    pub fn word(&self, offset: usize) -> Option<u32> {
        self.data.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
    }
}

impl Symbol<'_> {
    /// The index of the symbol's section. `None` for an undefined, absolute or common symbol.
    pub fn section(&self) -> Option<usize> {
        self.entry.section.map(|index| index as usize)
    }

    /// Whether the symbol's type is `STT_FUNC`.
    pub fn is_function(&self) -> bool {
        self.entry.st_info.st_type() == elf::STT_FUNC
    }

    /// Whether the symbol's type is `STT_SECTION`.
    pub fn is_section(&self) -> bool {
        self.entry.st_info.st_type() == elf::STT_SECTION
    }

    /// Whether the symbol's binding is `STB_LOCAL`.
    pub fn is_local(&self) -> bool {
        self.entry.st_info.st_bind() == elf::STB_LOCAL
    }

    /// Whether a symbol of an image was global in its object. A linker makes hidden symbols local.
    pub fn was_global(&self) -> bool {
        !self.is_local() || self.entry.st_other.visibility() != elf::STV_DEFAULT
    }

    /// Whether the symbol's binding is `STB_WEAK`.
    pub fn is_weak(&self) -> bool {
        self.entry.st_info.st_bind() == elf::STB_WEAK
    }

    /// Whether the symbol's section is `SHN_UNDEF`.
    pub fn is_undefined(&self) -> bool {
        self.entry.st_shndx == elf::SHN_UNDEF
    }

    /// The symbol's value, without the Thumb bit of a function.
    pub fn start(&self) -> usize {
        self.entry.st_value as usize & !usize::from(self.is_function())
    }

    /// [`Symbol::start`] plus the symbol's size.
    pub fn end(&self) -> usize {
        self.start().saturating_add(self.entry.st_size as usize)
    }

    /// The kind of Arm mapping symbol that this is, if it is one.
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
