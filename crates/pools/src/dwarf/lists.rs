//! Trims range lists and location lists. They are parsed here because gimli does not expose the
//! offsets of their fields.

use gimli::{DebugAddrIndex, DwLle, Reader as _, UnitRef};

use super::Encoding::{self, Leb128};
use super::{ADDRESS, Reader, Section, Trimmer, read};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Ranges,
    /// Each range is followed by a location expression.
    Locations,
}

/// Trims the list at `offset` in `section`.
pub(super) fn trim(
    trimmer: &mut Trimmer,
    section: &Section<'_>,
    offset: usize,
    content: Content,
    unit: UnitRef<'_, Reader<'_>>,
) -> Option<()> {
    let reader = section.reader_at(offset)?;
    match unit.header.version() {
        ..5 => trim_pairs(trimmer, section, reader, content, unit.low_pc),
        5.. => trim_entries(trimmer, section, reader, content, unit),
    }
}

/// Trims a list in the format of DWARF 2 to 4: pairs of offsets from a base address.
fn trim_pairs(
    trimmer: &mut Trimmer,
    section: &Section<'_>,
    mut reader: Reader<'_>,
    content: Content,
    mut base: u64,
) -> Option<()> {
    const NEW_BASE: u64 = 0xffff_ffff;
    loop {
        let (start, end) =
            (section.field(&mut reader, ADDRESS)?, section.field(&mut reader, ADDRESS)?);
        match (start.value, end.value) {
            (0, 0) => return Some(()),
            (NEW_BASE, address) => base = address,
            _ => {
                [start, end]
                    .into_iter()
                    .try_for_each(|field| trimmer.trim(section, base, field))?;
                skip_expression(&mut reader, content, Encoding::Fixed(2))?;
            }
        }
    }
}

/// Trims a list in the format of DWARF 5: entries that start with their kind.
fn trim_entries(
    trimmer: &mut Trimmer,
    section: &Section<'_>,
    mut reader: Reader<'_>,
    content: Content,
    unit: UnitRef<'_, Reader<'_>>,
) -> Option<()> {
    let indexed =
        |reader: &mut Reader<'_>| unit.address(DebugAddrIndex(read(reader, Leb128)? as usize)).ok();
    let (mut base, reader) = (unit.low_pc, &mut reader);
    loop {
        // `DW_RLE_*` codes match `DW_LLE_*`, except that range lists lack `default_location`, so
        // their later codes are one lower.
        let kind = reader.read_u8().ok()?;
        let is_shifted = content == Content::Ranges && kind >= gimli::DW_LLE_default_location.0;
        let kind = DwLle(kind.saturating_add(is_shifted.into()));
        match kind {
            gimli::DW_LLE_end_of_list => return Some(()),
            gimli::DW_LLE_base_addressx => base = indexed(reader)?,
            gimli::DW_LLE_base_address => base = read(reader, ADDRESS)?,
            gimli::DW_LLE_startx_length => {
                trimmer.trim(section, indexed(reader)?, section.field(reader, Leb128)?)?
            }
            gimli::DW_LLE_start_length => {
                trimmer.trim(section, read(reader, ADDRESS)?, section.field(reader, Leb128)?)?
            }
            gimli::DW_LLE_offset_pair => {
                (0..2).try_for_each(|_| {
                    trimmer.trim(section, base, section.field(reader, Leb128)?)
                })?;
            }
            gimli::DW_LLE_startx_endx | gimli::DW_LLE_GNU_view_pair => {
                _ = (read(reader, Leb128)?, read(reader, Leb128)?)
            }
            gimli::DW_LLE_start_end => reader.skip(8).ok()?,
            gimli::DW_LLE_default_location => {}
            _ => return None,
        }
        if !matches!(
            kind,
            gimli::DW_LLE_base_addressx | gimli::DW_LLE_base_address | gimli::DW_LLE_GNU_view_pair
        ) {
            skip_expression(reader, content, Leb128)?;
        }
    }
}

fn skip_expression(reader: &mut Reader<'_>, content: Content, length: Encoding) -> Option<()> {
    let length = if content == Content::Locations { read(reader, length)? } else { 0 };
    reader.skip(length as usize).ok()
}
