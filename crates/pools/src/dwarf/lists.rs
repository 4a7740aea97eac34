//! Scans range lists, location lists and `.debug_aranges`. They are parsed here because gimli does
//! not expose the offsets of their fields.

use std::ops::Range;

use gimli::{DebugAddrIndex, DwLle, Reader as _, UnitRef};

use super::scan::{Reader, Scanner, Section, registers_in};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Ranges,
    /// Each range is followed by a location expression.
    Locations,
}

/// Scans the list at `offset` in `section`, and returns its ranges of addresses.
pub(super) fn scan(
    scanner: &mut Scanner,
    section: &Section<'_>,
    offset: usize,
    content: Content,
    unit: UnitRef<'_, Reader<'_>>,
) -> Option<Vec<Range<u64>>> {
    let mut list = List { section, reader: section.reader_at(offset)?, base: unit.low_pc };
    let (is_old, mut ranges) = (unit.header.version() < 5, Vec::new());
    loop {
        let entry = if is_old { list.pair(scanner)? } else { list.entry(scanner, content, unit)? };
        match entry {
            Entry::End => return Some(ranges),
            Entry::NoRange => {}
            Entry::Range(range) if content == Content::Ranges => ranges.push(range),
            Entry::Range(range) => {
                let length =
                    if is_old { list.reader.read_uint(2) } else { list.reader.read_uleb128() };
                let expression = list.reader.split(length.ok()? as usize).ok()?;
                scanner.watch(range, registers_in(expression, unit.encoding()));
            }
        }
    }
}

struct List<'a> {
    section: &'a Section<'a>,
    reader: Reader<'a>,
    base: u64,
}

enum Entry {
    Range(Range<u64>),
    NoRange,
    End,
}

impl List<'_> {
    /// Reads an entry in the format of DWARF 2 to 4: a pair of offsets from the base address.
    fn pair(&mut self, scanner: &mut Scanner) -> Option<Entry> {
        const NEW_BASE: u64 = 0xffff_ffff;
        let (start, end) =
            (self.section.fixed(&mut self.reader, 4)?, self.section.fixed(&mut self.reader, 4)?);
        Some(match (start.value, end.value) {
            (0, 0) => Entry::End,
            (NEW_BASE, address) => self.set_base(address),
            _ => Entry::Range(scanner.span(start, self.base, 1)?..scanner.span(end, self.base, 1)?),
        })
    }

    /// Reads an entry in the format of DWARF 5, which starts with its kind.
    fn entry(
        &mut self,
        scanner: &mut Scanner,
        content: Content,
        unit: UnitRef<'_, Reader<'_>>,
    ) -> Option<Entry> {
        let (section, base, reader) = (self.section, self.base, &mut self.reader);
        let indexed = |reader: &mut Reader<'_>| {
            unit.address(DebugAddrIndex(reader.read_uleb128().ok()? as usize)).ok()
        };
        let direct = |reader: &mut Reader<'_>| reader.read_uint(4).ok();
        let mut offset =
            |reader: &mut Reader<'_>, from: u64| scanner.span(section.leb128(reader)?, from, 1);
        // `DW_RLE_*` codes match `DW_LLE_*`, except that range lists lack `default_location`, so
        // their later codes are one lower.
        let kind = reader.read_u8().ok()?;
        let is_shifted = content == Content::Ranges && kind >= gimli::DW_LLE_default_location.0;
        Some(match DwLle(kind.saturating_add(is_shifted.into())) {
            gimli::DW_LLE_end_of_list => Entry::End,
            gimli::DW_LLE_base_addressx => indexed(reader).map(|it| self.set_base(it))?,
            gimli::DW_LLE_base_address => direct(reader).map(|it| self.set_base(it))?,
            gimli::DW_LLE_startx_length => {
                indexed(reader).and_then(|it| Some(Entry::Range(it..offset(reader, it)?)))?
            }
            gimli::DW_LLE_start_length => {
                direct(reader).and_then(|it| Some(Entry::Range(it..offset(reader, it)?)))?
            }
            gimli::DW_LLE_offset_pair => Entry::Range(offset(reader, base)?..offset(reader, base)?),
            gimli::DW_LLE_startx_endx => Entry::Range(indexed(reader)?..indexed(reader)?),
            gimli::DW_LLE_start_end => Entry::Range(direct(reader)?..direct(reader)?),
            gimli::DW_LLE_GNU_view_pair => {
                (0..2).try_for_each(|_| reader.skip_leb128()).ok().map(|()| Entry::NoRange)?
            }
            _ => return None,
        })
    }

    fn set_base(&mut self, address: u64) -> Entry {
        self.base = address;
        Entry::NoRange
    }
}

/// Scans the headers in a section of DWARF 5 lists. Each has a length, and may have a table with
/// the offsets of its lists.
pub(super) fn scan_headers(scanner: &mut Scanner, section: &Section<'_>) -> Option<()> {
    /// The version, the address size and the segment size.
    const BEFORE_COUNT: usize = 4;
    let mut reader = section.reader();
    while !reader.is_empty() {
        let mut lists = scanner.record_with_length(section, &mut reader)?;
        lists.skip(BEFORE_COUNT).ok()?;
        let count = section.fixed(&mut lists, 4)?;
        for _ in 0..count.value {
            scanner.own_span(section.fixed(&mut lists, 4)?, count.bytes.end);
        }
    }
    Some(())
}

/// Scans `.debug_aranges`, which gives each range as an address and a length.
pub(super) fn scan_address_ranges(scanner: &mut Scanner, section: &Section<'_>) -> Option<()> {
    /// The header after the length: version, unit offset, address size, segment size and padding.
    const HEADER: usize = 12;
    let mut reader = section.reader();
    while !reader.is_empty() {
        let mut set = scanner.record_with_length(section, &mut reader)?;
        set.skip(HEADER).ok()?;
        while !set.is_empty() {
            let start = set.read_uint(4).ok()?;
            scanner.span(section.fixed(&mut set, 4)?, start, 1)?;
        }
    }
    Some(())
}
