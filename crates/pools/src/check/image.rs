//! An image, as far as it is loaded.

use std::ops::Range;

use object::read::elf::{ElfFile32, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, elf};

use super::Difference;

pub(super) struct Image<'a> {
    pub(super) sections: Vec<Section<'a>>,
    /// By name, and among namesakes by section and address.
    pub(super) symbols: Vec<Symbol<'a>>,
    pub(super) entry: u64,
}

pub(super) struct Section<'a> {
    pub(super) name: &'a [u8],
    pub(super) addresses: Range<u64>,
    /// Where it is stored, if it is copied from there.
    pub(super) load_address: u64,
    /// Empty if it has no content to compare.
    bytes: &'a [u8],
    /// The address of each mapping symbol, and whether Thumb code starts there.
    pub(super) mapping: Vec<(u64, bool)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symbol<'a> {
    pub(super) name: &'a [u8],
    /// Among the loaded ones. `None` if it is absolute.
    pub(super) section: Option<usize>,
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) is_function: bool,
    /// Whether it has no type, as the symbols of a script do.
    pub(super) is_mark: bool,
}

impl<'a> Image<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Result<Image<'a>, Difference> {
        let file = ElfFile32::<LittleEndian>::parse(bytes)?;
        let (mut sections, mut indices) = (Vec::new(), Vec::new());
        for section in file.sections() {
            let is_loaded = matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC));
            if !is_loaded {
                continue;
            }
            let (name, start) = (section.name_bytes()?, section.address());
            indices.push(section.index().0);
            sections.push(Section {
                name,
                addresses: start..start + section.size(),
                load_address: section
                    .file_range()
                    .and_then(|(offset, _)| load_address(&file, offset))
                    .unwrap_or(start),
                // That is a hash of the whole file.
                bytes: if name == b".note.gnu.build-id" { &[] } else { section.data()? },
                mapping: Vec::new(),
            });
        }

        let mut symbols = Vec::new();
        for symbol in file.symbols().filter(|it| !it.is_undefined()) {
            let home = symbol.section_index().map(|it| indices.binary_search(&it.0)).transpose();
            let (Ok(section), name, kind) = (home, symbol.name_bytes()?, symbol.kind()) else {
                continue;
            };
            let is_function = kind == SymbolKind::Text;
            let address = symbol.address() & !u64::from(is_function);
            match (name, section) {
                _ if matches!(kind, SymbolKind::Section | SymbolKind::File | SymbolKind::Tls) => {}
                (
                    [b'$', mode @ (b'a' | b'd' | b't')]
                    | [b'$', mode @ (b'a' | b'd' | b't'), b'.', ..],
                    Some(index),
                ) => {
                    sections[index].mapping.push((address, *mode == b't'));
                }
                _ => {
                    let is_mark = !is_function && kind != SymbolKind::Data;
                    symbols.push(Symbol {
                        name,
                        section,
                        address,
                        size: symbol.size(),
                        is_function,
                        is_mark,
                    });
                }
            }
        }
        symbols.sort_unstable();
        for section in &mut sections {
            section.mapping.sort_unstable();
            section.mapping.dedup();
        }
        Ok(Image { sections, symbols, entry: file.entry() })
    }
}

fn load_address(file: &ElfFile32<'_, LittleEndian>, offset: u64) -> Option<u64> {
    let mut loaded =
        file.elf_program_headers().iter().filter(|it| it.p_type(LittleEndian) == elf::PT_LOAD);
    loaded.find_map(|segment| {
        let (start, size) = segment.file_range(LittleEndian);
        let within = offset.checked_sub(start).filter(|&it| it < size)?;
        Some(u64::from(segment.p_paddr(LittleEndian)) + within)
    })
}

impl<'a> Section<'a> {
    pub(super) fn has_content(&self) -> bool {
        !self.bytes.is_empty()
    }

    /// `None` unless all of them are in the section.
    pub(super) fn bytes(&self, addresses: Range<u64>) -> Option<&'a [u8]> {
        let offset = |address: u64| address.checked_sub(self.addresses.start).map(|it| it as usize);
        self.bytes.get(offset(addresses.start)?..offset(addresses.end)?)
    }

    pub(super) fn word(&self, address: u64) -> Option<u32> {
        self.bytes(address..address + 4)?.try_into().ok().map(u32::from_le_bytes)
    }

    /// The stretches of `addresses`, and whether each is code.
    pub(super) fn spans(&self, addresses: Range<u64>) -> Vec<(Range<u64>, bool)> {
        let first = self.mapping.partition_point(|&(start, _)| start <= addresses.start);
        let mut spans =
            vec![(addresses.clone(), first.checked_sub(1).is_some_and(|it| self.mapping[it].1))];
        for &(start, is_code) in
            self.mapping[first..].iter().take_while(|(start, _)| *start < addresses.end)
        {
            spans.last_mut().into_iter().for_each(|(last, _)| last.end = start);
            spans.push((start..addresses.end, is_code));
        }
        spans
    }
}
