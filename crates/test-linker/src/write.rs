//! Serializes sections and symbols as an ELF object or image for Cortex-M.

use consthoist_objects::elf::{FileHeader, Rel, SectionHeader, Sym};
use object::write::elf::{Encoder, FileHeaderLayout};
use object::{LittleEndian, elf};

use crate::Tool;

#[derive(Clone, Default)]
pub(crate) struct Section {
    pub(crate) name: String,
    /// [`file()`] fills in the header's name, offset and size.
    pub(crate) header: SectionHeader,
    /// For `SHT_NOBITS`, zeros that only give the size.
    pub(crate) data: Vec<u8>,
    pub(crate) relocations: Vec<Rel>,
}

/// A symbol of size 0. Without a `section` it is undefined.
pub(crate) fn symbol(
    binding: elf::SymbolBind,
    kind: elf::SymbolType,
    section: Option<usize>,
    value: usize,
) -> Sym {
    Sym {
        section: section.map(|it| it as u32),
        st_name: 0,
        st_info: elf::SymbolInfo::new(binding, kind),
        st_other: elf::STV_DEFAULT.into(),
        st_shndx: elf::SHN_UNDEF,
        st_value: value as u64,
        st_size: 0,
    }
}

/// Returns an ELF image if `entry` is given, and otherwise an object. The first of the `sections`
/// and of the `symbols` get index 1. Local symbols must come first.
pub(crate) fn file(
    tool: Tool,
    entry: Option<u64>,
    mut sections: Vec<Section>,
    symbols: &[(&[u8], Sym)],
) -> Vec<u8> {
    let encoder = Encoder::new(LittleEndian, false, elf::EM_ARM);
    let table = |name: &str, header, data| Section {
        name: name.to_owned(),
        header,
        data,
        relocations: Vec::new(),
    };
    let (symtab, strtab) = (sections.len() as u32 + 1, sections.len() as u32 + 2);
    let (mut entries, mut names, mut relocation_tables) = (Vec::new(), vec![0], Vec::new());
    encoder.null_symbol(&mut entries);
    for (name, symbol) in symbols {
        encoder
            .symbol(&mut entries, &Sym { st_name: add_string(&mut names, name), ..symbol.clone() });
    }
    for (section, sh_info) in sections.iter().zip(1..).filter(|it| !it.0.relocations.is_empty()) {
        let (mut data, usual) = (Vec::new(), encoder.relocation_section_header(false));
        section.relocations.iter().for_each(|it| encoder.relocation(&mut data, false, it));
        let header = SectionHeader { sh_link: symtab, sh_info, ..usual };
        relocation_tables.push(table(&format!(".rel{}", section.name), header, data));
    }
    let locals = symbols.iter().filter(|it| it.1.st_info.st_bind() == elf::STB_LOCAL).count();
    let of_type = |sh_type| SectionHeader { sh_type, ..Default::default() };
    sections.extend([
        table(".symtab", encoder.symtab_section_header(strtab, locals as u32 + 1), entries),
        table(".strtab", encoder.strtab_section_header(), Vec::new()),
        table(".ARM.attributes", of_type(elf::SHT_ARM_ATTRIBUTES), attributes(tool)),
        table(".comment", of_type(elf::SHT_PROGBITS), tool.signature.into()),
    ]);
    sections.extend(relocation_tables);
    sections
        .iter_mut()
        .for_each(|it| it.header.sh_name = add_string(&mut names, it.name.as_bytes()));
    sections[strtab as usize - 1].data = names;

    let mut bytes = vec![0; encoder.file_header_size() as usize];
    for Section { header, data, .. } in &mut sections {
        (header.sh_offset, header.sh_size) = (bytes.len() as u64, data.len() as u64);
        if header.sh_type != elf::SHT_NOBITS {
            bytes.append(data);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
    }
    let layout = FileHeaderLayout {
        e_shoff: bytes.len() as u64,
        section_num: sections.len() as u32 + 1,
        shstrtab_index: strtab,
        ..Default::default()
    };
    encoder.null_section_header(&mut bytes, &layout);
    sections.iter().for_each(|it| encoder.section_header(&mut bytes, &it.header));

    let header = FileHeader {
        e_type: if entry.is_some() { elf::ET_EXEC } else { elf::ET_REL },
        e_machine: elf::EM_ARM,
        e_entry: entry.unwrap_or_default(),
        e_flags: elf::EF_ARM_EABI_VER5,
        ..Default::default()
    };
    let mut start = Vec::new();
    encoder.file_header(&mut start, &header, &layout).expect("there are no segments to overflow");
    bytes[..start.len()].copy_from_slice(&start);
    bytes
}

/// Arm's build attributes, with only the architecture, the profile and the optimization goal.
fn attributes(tool: Tool) -> Vec<u8> {
    const HEADER: &[u8] = b"A\x15\0\0\0aeabi\0\x01\x0b\0\0\0";
    let architecture = if tool.has_thumb2 { 13 } else { 12 };
    [HEADER, &[6, architecture, 7, b'M', 30, tool.goal]].concat()
}

/// Appends `name` to the string table `names`, and returns its offset.
fn add_string(names: &mut Vec<u8>, name: &[u8]) -> u32 {
    names.extend(name.iter().chain(&[0]));
    (names.len() - name.len() - 1) as u32
}
