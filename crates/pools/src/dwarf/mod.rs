//! Makes an object's debug information end each function where its section is cut.
//!
//! No instruction moves within a section, so only addresses and lengths that reach past a cut change.
//! They get smaller and keep their encodings, so nothing in the debug information moves either.

mod lines;
mod lists;
mod tables;
mod units;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::elf::Elf;
use gimli::{EndianSlice, LittleEndian, Reader as _};
use object::read::elf::ElfFile32;
use object::{Object, ObjectSection, SectionIndex, elf};

/// To be read, the sections that are cut are given addresses from here on, and all other code the one below.
const FIRST_ADDRESS: u64 = 0x4000_0000;
const ELSEWHERE: u64 = 0x1000;
/// How the names of sections start that describe code, and may hold its lengths.
const DESCRIBING: [&str; 3] = [".debug", ".zdebug", ".stab"];

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A section of debug information.
struct Section<'a> {
    index: usize,
    name: &'a [u8],
    original: Vec<u8>,
    /// With its relocations applied.
    resolved: Vec<u8>,
}

/// Collects the changes.
struct Trimmer {
    /// The addresses that are cut off each section, in order.
    tails: Vec<Range<u64>>,
    trimmed: BTreeMap<usize, Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Fixed(usize),
    Leb128,
}

/// A number in a section.
#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    length: usize,
    encoding: Encoding,
    value: u64,
}

const ADDRESS: Encoding = Encoding::Fixed(4);

/// The new contents of sections of debug information, for these `cuts` of sections of code. The error
/// holds the objects whose information cannot be read or changed.
pub(crate) fn trim_all(
    objects: &[Elf<'_>],
    cuts: &BTreeMap<InputSection, usize>,
) -> Result<BTreeMap<InputSection, Vec<u8>>, BTreeSet<usize>> {
    let mut by_object: BTreeMap<usize, BTreeMap<usize, usize>> = BTreeMap::new();
    for (id, &cut) in cuts {
        by_object.entry(id.object).or_default().insert(id.section, cut);
    }
    let (mut trimmed, mut failed) = (BTreeMap::new(), BTreeSet::new());
    for (object, cuts) in by_object {
        match trim(&objects[object], &cuts) {
            Some(sections) => trimmed.extend(
                sections
                    .into_iter()
                    .map(|(section, data)| (InputSection { object, section }, data)),
            ),
            None => _ = failed.insert(object),
        }
    }
    if failed.is_empty() { Ok(trimmed) } else { Err(failed) }
}

/// The same for one `object`, with sections by their indices.
fn trim(object: &Elf<'_>, cuts: &BTreeMap<usize, usize>) -> Option<BTreeMap<usize, Vec<u8>>> {
    let mut trimmer = Trimmer { tails: Vec::new(), trimmed: BTreeMap::new() };
    let (mut addresses, mut next) = (BTreeMap::new(), FIRST_ADDRESS);
    for (&section, &cut) in cuts {
        let end = next + object.sections[section].data.len() as u64;
        trimmer.tails.push(next + cut as u64..end);
        addresses.insert(section, next);
        next = end + 4;
    }

    let describes = |name: &[u8]| DESCRIBING.iter().any(|it| name.starts_with(it.as_bytes()));
    let indices =
        (0..object.sections.len()).filter(|&index| describes(object.sections[index].name));
    let file = ElfFile32::<object::LittleEndian>::parse(object.bytes).ok()?;
    let mut sections = Vec::new();
    for index in indices {
        let original =
            file.section_by_index(SectionIndex(index)).ok()?.uncompressed_data().ok()?.into_owned();
        let mut section = Section {
            index,
            name: object.sections[index].name,
            resolved: original.clone(),
            original,
        };
        let code_addresses = section.resolve(object, &addresses)?;
        code_addresses.iter().try_for_each(|&field| trimmer.trim(&section, 0, field))?;
        sections.push((section, !code_addresses.is_empty()));
    }

    let all: Vec<_> = sections.iter().map(|(section, _)| section).collect();
    for (section, mentions_cut) in &sections {
        match section.name {
            b".debug_info" => units::trim(&mut trimmer, section, &all)?,
            b".debug_line" => lines::trim(&mut trimmer, section)?,
            b".debug_aranges" => tables::trim_ranges(&mut trimmer, section)?,
            b".debug_frame" => tables::trim_frames(&mut trimmer, section)?,
            // These are reached from the units.
            b".debug_addr" | b".debug_ranges" | b".debug_rnglists" | b".debug_loc"
            | b".debug_loclists" => {}
            _ if *mentions_cut => return None,
            _ => {}
        }
    }
    Some(trimmer.trimmed)
}

impl Section<'_> {
    /// Applies the relocations. Returns the fields that lead to the sections with these `addresses`.
    fn resolve(
        &mut self,
        object: &Elf<'_>,
        addresses: &BTreeMap<usize, u64>,
    ) -> Option<Vec<Field>> {
        let mut found = Vec::new();
        let section = Some(&object.sections[self.index]).filter(|it| !it.has_explicit_addends)?;
        let relocations = section.relocations.iter();
        for relocation in relocations.filter(|it| it.r_type == elf::R_ARM_ABS32) {
            let (symbol, offset) =
                (&object.symbols[relocation.r_sym as usize], relocation.r_offset as usize);
            let is_loaded =
                symbol.section().is_none_or(|it| object.sections[it].has(elf::SHF_ALLOC));
            let cut = symbol.section().filter(|_| is_loaded).and_then(|it| addresses.get(&it));
            let base = cut.copied().unwrap_or(if is_loaded { ELSEWHERE } else { 0 });
            let start = if is_loaded { symbol.start() as u64 } else { symbol.entry.st_value };
            let addend = u32::from_le_bytes(*self.original.get(offset..)?.first_chunk()?);
            let value = addend.wrapping_add((base + start) as u32);
            self.resolved[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
            found.extend(cut.map(|_| Field {
                offset,
                length: 4,
                encoding: ADDRESS,
                value: value.into(),
            }));
        }
        Some(found)
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(&self.resolved, LittleEndian)
    }

    fn reader_at(&self, offset: usize) -> Option<Reader<'_>> {
        Some(Reader::new(self.resolved.get(offset..)?, LittleEndian))
    }

    /// Reads a number from a `reader` of this section.
    fn field(&self, reader: &mut Reader<'_>, encoding: Encoding) -> Option<Field> {
        let (offset, left) = (reader.offset_from(self.reader()), reader.len());
        let value = read(reader, encoding)?;
        Some(Field { offset, length: left - reader.len(), encoding, value })
    }
}

impl Trimmer {
    /// How far `address` is beyond a cut.
    fn excess(&self, address: u64) -> u64 {
        let tail = self.tails.get(self.tails.partition_point(|tail| tail.end < address));
        tail.map_or(0, |tail| address.saturating_sub(tail.start))
    }

    /// How much shorter the `length` bytes from `start` become.
    fn loss(&self, start: u64, length: u64) -> u64 {
        self.excess(start.wrapping_add(length)).saturating_sub(self.excess(start))
    }

    /// For a `field` that counts bytes from the address `base`.
    fn trim(&mut self, section: &Section<'_>, base: u64, field: Field) -> Option<()> {
        self.reduce(section, field, self.loss(base, field.value))
    }

    /// Makes a field `amount` less than it was at first. So it may be met twice.
    fn reduce(&mut self, section: &Section<'_>, field: Field, amount: u64) -> Option<()> {
        if amount == 0 {
            return Some(());
        }
        let bytes = Reader::new(&section.original[field.offset..], LittleEndian);
        let value = read(&mut { bytes }, field.encoding)?.checked_sub(amount)?;
        self.write(section, Field { value, ..field });
        Some(())
    }

    fn write(
        &mut self,
        section: &Section<'_>,
        Field { offset, length, encoding, mut value }: Field,
    ) {
        let data = self.trimmed.entry(section.index).or_insert_with(|| section.original.clone());
        for (index, byte) in data[offset..offset + length].iter_mut().enumerate() {
            (*byte, value) = match encoding {
                Encoding::Fixed(_) => (value as u8, value >> 8),
                Encoding::Leb128 => {
                    (value as u8 & 0x7f | u8::from(index + 1 < length) << 7, value >> 7)
                }
            };
        }
    }
}

fn read(reader: &mut Reader<'_>, encoding: Encoding) -> Option<u64> {
    match encoding {
        Encoding::Fixed(size) => reader.read_uint(size).ok(),
        Encoding::Leb128 => reader.read_uleb128().ok(),
    }
}
