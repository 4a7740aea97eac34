//! Patches DWARF so that each function ends where its section is cut.
//!
//! The input is the objects and the new end of each cut section. The output is the new contents of
//! the debug sections that change.
//!
//! No instruction moves within its section, so only addresses and lengths that reach past a cut
//! change. They only get smaller and keep their encoded widths, so no offset within the debug
//! information changes either.
//!
//! ```text
//! code 0x00..0x1c, pool 0x1c..0x24:   DW_AT_high_pc 0x24  ->  0x1c
//! ```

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

/// To parse an object's DWARF, its relocations are resolved against made-up addresses. The cut
/// sections are laid out from `FIRST_CUT_ADDRESS` on, and all other loaded sections share
/// `UNCUT_ADDRESS`.
const FIRST_CUT_ADDRESS: u64 = 0x4000_0000;
const UNCUT_ADDRESS: u64 = 0x1000;
/// Name prefixes of the debug sections, which may record the lengths of code.
const DEBUG_PREFIXES: [&str; 3] = [".debug", ".zdebug", ".stab"];

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A section of debug information.
struct Section<'a> {
    index: usize,
    name: &'a [u8],
    original: Vec<u8>,
    /// The contents with relocations applied, for parsing. Patches go to a copy of `original`.
    resolved: Vec<u8>,
}

/// Collects the patches to one object's debug sections.
struct Trimmer {
    /// The made-up address range that is cut off each section, in ascending order.
    tails: Vec<Range<u64>>,
    /// The new contents of each patched section, by section index.
    trimmed: BTreeMap<usize, Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Fixed(usize),
    Leb128,
}

/// An integer in a debug section: its position, its encoding and its value.
#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    length: usize,
    encoding: Encoding,
    value: u64,
}

const ADDRESS: Encoding = Encoding::Fixed(4);

/// Returns the new contents of the debug sections, given the offset at which each code section in
/// `cuts` will end. The error lists the objects whose debug information cannot be read or patched.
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

/// [`trim_all`] for one `object`. Both maps are keyed by section index.
fn trim(object: &Elf<'_>, cuts: &BTreeMap<usize, usize>) -> Option<BTreeMap<usize, Vec<u8>>> {
    let mut trimmer = Trimmer { tails: Vec::new(), trimmed: BTreeMap::new() };
    let (mut addresses, mut next) = (BTreeMap::new(), FIRST_CUT_ADDRESS);
    for (&section, &cut) in cuts {
        let end = next + object.sections[section].data.len() as u64;
        trimmer.tails.push(next + cut as u64..end);
        addresses.insert(section, next);
        next = end + 4;
    }

    let is_debug = |name: &[u8]| DEBUG_PREFIXES.iter().any(|it| name.starts_with(it.as_bytes()));
    let indices = (0..object.sections.len()).filter(|&index| is_debug(object.sections[index].name));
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
            // These are trimmed by their relocations, or through the units that refer to them.
            b".debug_addr" | b".debug_ranges" | b".debug_rnglists" | b".debug_loc"
            | b".debug_loclists" => {}
            _ if *mentions_cut => return None,
            _ => {}
        }
    }
    Some(trimmer.trimmed)
}

impl Section<'_> {
    /// Applies the `R_ARM_ABS32` relocations. `addresses` has the made-up address of each cut
    /// section. Returns the fields that point into those sections.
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
            let base = cut.copied().unwrap_or(if is_loaded { UNCUT_ADDRESS } else { 0 });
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

    /// Reads an integer and notes its offset. `reader` must be a reader of this section.
    fn field(&self, reader: &mut Reader<'_>, encoding: Encoding) -> Option<Field> {
        let (offset, left) = (reader.offset_from(self.reader()), reader.len());
        let value = read(reader, encoding)?;
        Some(Field { offset, length: left - reader.len(), encoding, value })
    }
}

impl Trimmer {
    /// How far `address` lies past the cut in its section. 0 if it is not in a removed tail.
    fn bytes_past_cut(&self, address: u64) -> u64 {
        let tail = self.tails.get(self.tails.partition_point(|tail| tail.end < address));
        tail.map_or(0, |tail| address.saturating_sub(tail.start))
    }

    /// How many bytes the range of `length` bytes at `start` loses.
    fn bytes_lost(&self, start: u64, length: u64) -> u64 {
        self.bytes_past_cut(start.wrapping_add(length)).saturating_sub(self.bytes_past_cut(start))
    }

    /// Trims a `field` that holds an offset or a length from the address `base`.
    fn trim(&mut self, section: &Section<'_>, base: u64, field: Field) -> Option<()> {
        self.reduce(section, field, self.bytes_lost(base, field.value))
    }

    /// Sets `field` to its original value less `amount`. This is idempotent, so a field may be
    /// visited twice.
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
