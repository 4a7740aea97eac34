//! Turns items into an object.

use consthoist_objects::elf::{Rel, SectionHeader, Sym};
use object::elf;

use crate::encode::Draft;
use crate::write::{self, Section, symbol};
use crate::{Body, Item, Tool, relocate};

/// An undefined symbol whose name has this prefix is made weak, and so may stay undefined.
pub(crate) const OPTIONAL: &str = "optional";
/// `SHF_ARM_PURECODE`
const EXECUTE_ONLY: elf::SectionFlags = elf::SectionFlags(0x2000_0000);

type Symbols<'a> = Vec<(&'a [u8], Sym)>;

/// Assembles `items` into an ELF object that claims to come from this `tool`. Panics if a load or a
/// branch is out of range.
pub fn assemble(tool: Tool, items: &[Item]) -> Vec<u8> {
    let (mut drafts, mut symbols) = (Vec::new(), Symbols::new());
    for (items, index) in items.chunk_by(|a, b| a.section == b.section).zip(1..) {
        let mut draft = Draft::default();
        for item in items {
            let extent = draft.add(item);
            let defined = |kind, value| symbol(item.binding, kind, Some(index), value);
            let own = match item.body {
                Body::Code(_) => defined(elf::STT_FUNC, extent.start | 1),
                Body::Mark => defined(elf::STT_NOTYPE, extent.start),
                Body::Absolute(value) => {
                    let number = defined(elf::STT_NOTYPE, value as usize);
                    Sym { section: None, st_shndx: elf::SHN_ABS, ..number }
                }
                _ => defined(elf::STT_OBJECT, extent.start),
            };
            symbols.push((item.name.as_bytes(), Sym { st_size: extent.len() as u64, ..own }));
        }
        drafts.push((header(items, &draft), &items[0].section, draft));
    }
    for ((.., draft), index) in drafts.iter().zip(1..) {
        let marker = |offset| symbol(elf::STB_LOCAL, elf::STT_NOTYPE, Some(index), offset);
        symbols
            .extend(draft.markers.iter().map(|(offset, name)| (name.as_bytes(), marker(*offset))));
    }
    symbols.sort_by_key(|it| it.1.st_info.st_bind() != elf::STB_LOCAL);

    let mut sections = Vec::new();
    for ((header, name, draft), index) in drafts.iter().zip(1..) {
        let (mut data, mut relocations) = (draft.data.clone(), Vec::new());
        for &(offset, r_type, ref name) in &draft.references {
            let number = find_or_declare(&mut symbols, name);
            let Sym { section, st_info, st_value, .. } = symbols[number].1;
            let is_branch = [elf::R_ARM_THM_PC22, elf::R_ARM_THM_JUMP24].contains(&r_type);
            // As in any assembler, a call of a static function in the same section is resolved here.
            if is_branch && section == Some(index) && st_info.st_bind() == elf::STB_LOCAL {
                relocate::apply(r_type, &mut data[offset..], offset as u32, Some(st_value as u32))
                    .expect("no section is that long");
            } else {
                let (r_offset, r_sym) = (offset as u64, number as u32 + 1);
                relocations.push(Rel { r_offset, r_sym, r_type, r_addend: 0 });
            }
        }
        let (name, header) = (name.to_string(), header.clone());
        sections.push(Section { name, header, data, relocations });
    }
    write::file(tool, None, sections, &symbols)
}

/// The header of the section that holds these `items`.
fn header(items: &[Item], draft: &Draft) -> SectionHeader {
    let (sh_type, sh_flags) = match items[0].body {
        _ if items[0].is_execute_only => (elf::SHT_PROGBITS, elf::SHF_EXECINSTR | EXECUTE_ONLY),
        Body::Code(_) | Body::Mark => (elf::SHT_PROGBITS, elf::SHF_EXECINSTR),
        Body::Constants(_) | Body::Absolute(_) => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
        Body::Variable(_) => (elf::SHT_PROGBITS, elf::SHF_WRITE),
        Body::Zeros(_) => (elf::SHT_NOBITS, elf::SHF_WRITE),
    };
    let least = if draft.has_aligned_data { 4 } else { 1 };
    let sh_addralign = items.iter().map(|it| it.align).fold(least, u64::max);
    SectionHeader {
        sh_type,
        sh_flags: sh_flags | elf::SHF_ALLOC,
        sh_addralign,
        ..Default::default()
    }
}

/// The index in `symbols` of the one with this `name`, which is added as undefined if it is missing.
fn find_or_declare<'a>(symbols: &mut Symbols<'a>, name: &'a str) -> usize {
    symbols.iter().position(|it| it.0 == name.as_bytes()).unwrap_or_else(|| {
        let binding = if name.starts_with(OPTIONAL) { elf::STB_WEAK } else { elf::STB_GLOBAL };
        symbols.push((name.as_bytes(), symbol(binding, elf::STT_NOTYPE, None, 0)));
        symbols.len() - 1
    })
}
