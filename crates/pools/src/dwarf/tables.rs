//! `.debug_aranges` and `.debug_frame`, which give each range as an address and a length.

use gimli::Reader as _;

use super::{ADDRESS, Reader, Section, Trimmer, read};

pub(super) fn trim_ranges(trimmer: &mut Trimmer, section: &Section<'_>) -> Option<()> {
    /// The header after the length: version, unit offset, address size, segment size and padding.
    const HEADER: usize = 12;
    let mut reader = section.reader();
    while !reader.is_empty() {
        let mut set = record(&mut reader)?;
        set.skip(HEADER).ok()?;
        while !set.is_empty() {
            trim_range(trimmer, section, &mut set)?;
        }
    }
    Some(())
}

pub(super) fn trim_frames(trimmer: &mut Trimmer, section: &Section<'_>) -> Option<()> {
    /// The id that marks a common information entry. Any other entry is an FDE, which has a range.
    const CIE_ID: u32 = u32::MAX;
    let mut reader = section.reader();
    while !reader.is_empty() {
        let mut entry = record(&mut reader)?;
        if entry.read_u32().is_ok_and(|id| id != CIE_ID) {
            trim_range(trimmer, section, &mut entry)?;
        }
    }
    Some(())
}

/// Splits off a record that starts with its length.
fn record<'a>(reader: &mut Reader<'a>) -> Option<Reader<'a>> {
    let length = reader.read_u32().ok()?;
    reader.split(length as usize).ok()
}

fn trim_range(trimmer: &mut Trimmer, section: &Section<'_>, reader: &mut Reader<'_>) -> Option<()> {
    trimmer.trim(section, read(reader, ADDRESS)?, section.field(reader, ADDRESS)?)
}
