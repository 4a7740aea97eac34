//! Drives the scan of one object's debug sections, and records what the parsers find.
//!
//! To parse DWARF, its relocations are resolved against made-up addresses. The code sections that the
//! linker has placed are laid out one after the other, and all other loaded sections share an
//! address below them.

use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::elf::Elf;
use consthoist_objects::thumb::Registers;
use gimli::{EndianSlice, Expression, LittleEndian, Operation, Reader as _};
use object::elf;
use rustc_hash::FxHashMap;

use super::span::{Encoding, Span};
use super::{DebugInfo, Watch, frames, lines, lists, units};
use crate::program::Program;

const FIRST_CODE_ADDRESS: u64 = 0x4000_0000;
const OTHER_ADDRESS: u64 = 0x1000;
/// Name prefixes of the debug sections, which may record the lengths of code.
const DEBUG_PREFIXES: [&str; 3] = [".debug", ".zdebug", ".stab"];

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A debug section, with its relocations applied.
pub(super) struct Section<'a> {
    index: usize,
    pub(super) name: &'a [u8],
    pub(super) bytes: Vec<u8>,
    mentions_code: bool,
}

/// An integer in a debug section.
#[derive(Clone)]
pub(super) struct Field {
    pub(super) section: usize,
    pub(super) bytes: Range<usize>,
    pub(super) encoding: Encoding,
    pub(super) value: u64,
}

pub(super) struct Scanner {
    /// The made-up addresses of each placed code section, in ascending order, with its index.
    code: Vec<(Range<u64>, usize)>,
    /// The index in `code` that was looked up last, and most likely will be next.
    recent: usize,
    found: DebugInfo,
}

/// `None` if the debug information of the object with this `index` cannot be read or patched.
pub(super) fn scan(program: &Program<'_>, index: usize) -> Option<DebugInfo> {
    let object = &program.objects[index];
    let mut scanner = Scanner { code: Vec::new(), recent: 0, found: DebugInfo::default() };
    let (mut sections, mut next) = (Vec::new(), FIRST_CODE_ADDRESS);
    for (section, it) in object.sections.iter().enumerate() {
        if program.index_of(InputSection { object: index, section }).is_some() {
            scanner.code.push((next..next + it.data.len() as u64, section));
            next += it.data.len() as u64 + 4;
        }
    }
    let addresses =
        scanner.code.iter().map(|(addresses, section)| (*section, addresses.start)).collect();
    for (section, it) in object.sections.iter().enumerate().filter(|_| !scanner.code.is_empty()) {
        if DEBUG_PREFIXES.iter().any(|prefix| it.name.starts_with(prefix.as_bytes())) {
            sections.push(Section::resolve(object, section, &addresses)?);
        }
    }

    for section in &sections {
        match section.name {
            b".debug_info" => units::scan(&mut scanner, section, &sections)?,
            b".debug_line" => lines::scan(&mut scanner, section)?,
            b".debug_frame" => frames::scan(&mut scanner, section)?,
            b".debug_aranges" => lists::scan_address_ranges(&mut scanner, section)?,
            b".debug_rnglists" | b".debug_loclists" => lists::scan_headers(&mut scanner, section)?,
            // These follow by their relocations, or through the units that refer to them.
            b".debug_addr" | b".debug_ranges" | b".debug_loc" => {}
            _ if section.mentions_code => return None,
            _ => {}
        }
    }
    // Several entries may refer to one list.
    for spans in scanner.found.spans.values_mut() {
        spans.sort_unstable_by_key(|it| it.field.start);
        spans.dedup_by_key(|it| it.field.start);
    }
    scanner.found.watches.sort_unstable_by_key(|it| (it.section, it.offsets.start));
    Some(scanner.found)
}

impl<'a> Section<'a> {
    /// Applies the `R_ARM_ABS32` relocations of the section `index`. `addresses` has the made-up
    /// address of each placed code section.
    fn resolve(
        object: &Elf<'a>,
        index: usize,
        addresses: &FxHashMap<usize, u64>,
    ) -> Option<Section<'a>> {
        let section = Some(&object.sections[index]).filter(|it| !it.has_explicit_addends)?;
        let (mut bytes, mut mentions_code) = (super::contents(object, index)?.into_owned(), false);
        for relocation in section.relocations.iter().filter(|it| it.r_type == elf::R_ARM_ABS32) {
            let symbol = &object.symbols[relocation.r_sym as usize];
            let is_loaded =
                symbol.section().is_none_or(|it| object.sections[it].has(elf::SHF_ALLOC));
            let code = symbol.section().filter(|_| is_loaded).and_then(|it| addresses.get(&it));
            let base = code.copied().unwrap_or(if is_loaded { OTHER_ADDRESS } else { 0 });
            let field = bytes.get_mut(relocation.r_offset as usize..)?.first_chunk_mut()?;
            // This includes the Thumb bit, with which GNU as starts the range of a function.
            *field = u32::from_le_bytes(*field)
                .wrapping_add((base + symbol.entry.st_value) as u32)
                .to_le_bytes();
            mentions_code |= code.is_some();
        }
        Some(Section { index, name: section.name, bytes, mentions_code })
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader::new(&self.bytes, LittleEndian)
    }

    pub(super) fn reader_at(&self, offset: usize) -> Option<Reader<'_>> {
        Some(Reader::new(self.bytes.get(offset..)?, LittleEndian))
    }

    /// Where a `reader` of this section stands.
    pub(super) fn offset(&self, reader: &Reader<'_>) -> usize {
        reader.offset_from(self.reader())
    }

    /// Reads an integer of `size` bytes. `reader` must be a reader of this section.
    pub(super) fn fixed(&self, reader: &mut Reader<'_>, size: usize) -> Option<Field> {
        let (start, value) = (self.offset(reader), reader.read_uint(size).ok()?);
        Some(Field {
            section: self.index,
            bytes: start..start + size,
            encoding: Encoding::Fixed,
            value,
        })
    }

    pub(super) fn leb128(&self, reader: &mut Reader<'_>) -> Option<Field> {
        let (start, left, value) = (self.offset(reader), reader.len(), reader.read_uleb128().ok()?);
        let bytes = start..start + left - reader.len();
        Some(Field { section: self.index, bytes, encoding: Encoding::Leb128, value })
    }
}

impl Scanner {
    /// Records that a `field` holds a distance from the address `from`, in units of `unit` bytes.
    /// Returns the address that it leads to.
    pub(super) fn span(&mut self, field: Field, from: u64, unit: u8) -> Option<u64> {
        let to = from.checked_add(field.value.checked_mul(unit.into())?)?;
        if let Some((target, offsets)) = self.in_code(from..to) {
            self.record(field.section, Span { unit, ..field.span(target, offsets) });
        }
        Some(to)
    }

    /// As [`Scanner::span`], for the length of an entry's code. GNU as may start that with the Thumb bit.
    pub(super) fn length(&mut self, field: Field, from: u64) -> Option<u64> {
        let to = from.checked_add(field.value)?;
        if let Some((target, offsets)) = self.in_code(from..to) {
            let has_thumb_bit = offsets.start % 2 == 1;
            self.record(field.section, Span { has_thumb_bit, ..field.span(target, offsets) });
        }
        Some(to)
    }

    /// Records that a `field` holds a distance from the offset `from` of its own section.
    pub(super) fn own_span(&mut self, field: Field, from: usize) {
        self.record(field.section, field.span(field.section, from..from + field.value as usize));
    }

    /// Splits off a record that starts with its length, and records that length.
    pub(super) fn record_with_length<'r>(
        &mut self,
        section: &Section<'_>,
        reader: &mut Reader<'r>,
    ) -> Option<Reader<'r>> {
        let length = section.fixed(reader, 4)?;
        let (record, start) = (reader.split(length.value as usize).ok()?, length.bytes.end);
        self.own_span(length, start);
        Some(record)
    }

    /// Records that the field at this `offset` of a `section` holds the address after a call.
    pub(super) fn return_address(&mut self, section: &Section<'_>, offset: usize) {
        self.found.return_addresses.insert((section.index, offset));
    }

    /// Records that a debugger may read these `registers` at these `addresses`.
    pub(super) fn watch(&mut self, addresses: Range<u64>, registers: Registers) {
        if let Some((section, offsets)) = self.in_code(addresses)
            && !offsets.is_empty()
            && registers != 0
        {
            self.found.watches.push(Watch { section, offsets, registers });
        }
    }

    /// The placed code section in which the `addresses` start, and their offsets there.
    fn in_code(&mut self, addresses: Range<u64>) -> Option<(usize, Range<usize>)> {
        if !self.code.get(self.recent).is_some_and(|it| it.0.contains(&addresses.start)) {
            self.recent = self.code.partition_point(|it| it.0.end < addresses.start);
        }
        let (own, section) = self.code.get(self.recent)?;
        let offset = |address: u64| u32::try_from(address.checked_sub(own.start)?).ok();
        Some((*section, offset(addresses.start)? as usize..offset(addresses.end)? as usize))
    }

    fn record(&mut self, section: usize, span: Span) {
        if !span.offsets.is_empty() {
            self.found.spans.entry(section).or_default().push(span);
        }
    }
}

/// The registers that a location `expression` reads.
pub(super) fn registers_in(expression: Reader<'_>, encoding: gimli::Encoding) -> Registers {
    let (mut operations, mut registers) = (Expression(expression).operations(encoding), 0);
    while let Some(operation) = operations.next().transpose() {
        registers |= match operation {
            Ok(Operation::Register { register } | Operation::RegisterOffset { register, .. }) => {
                1_u16.checked_shl(register.0.into()).unwrap_or_default()
            }
            Ok(_) => 0,
            Err(_) => Registers::MAX,
        };
    }
    registers
}

impl Field {
    /// The span in which this field measures these `offsets` of the section `target`, in bytes.
    fn span(&self, target: usize, offsets: Range<usize>) -> Span {
        let narrow = |it: &Range<usize>| it.start as u32..it.end as u32;
        let (field, offsets, encoding) = (narrow(&self.bytes), narrow(&offsets), self.encoding);
        Span { field, encoding, unit: 1, target: target as u32, offsets, has_thumb_bit: false }
    }
}
