//! Trims the entries of `.debug_info`: `DW_AT_high_pc` where it is a length, and the range and
//! location lists that they refer to.

use gimli::{AttributeValue, Dwarf, LittleEndian, Reader as _, SectionId, Unit};

use super::lists::{self, Content};
use super::{Encoding, Reader, Section, Trimmer};

pub(super) fn trim(trimmer: &mut Trimmer, info: &Section<'_>, all: &[&Section<'_>]) -> Option<()> {
    // Each type unit has a `.debug_info` section of its own, so use the one given and not the name.
    let load = |id: SectionId| {
        let section = if id == SectionId::DebugInfo { Some(info) } else { find(all, id) };
        Ok::<_, ()>(section.map_or(Reader::new(&[], LittleEndian), Section::reader))
    };
    let dwarf = Dwarf::load(load).ok()?;
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        // With split DWARF the rest of the unit is in a `.dwo` file, which cannot be patched.
        let unit = dwarf.unit(header).ok().filter(|unit| unit.dwo_id.is_none())?;
        trim_unit(trimmer, info, all, &dwarf, &unit)?;
    }
    Some(())
}

fn trim_unit<'a>(
    trimmer: &mut Trimmer,
    info: &Section<'_>,
    all: &[&Section<'_>],
    dwarf: &Dwarf<Reader<'a>>,
    unit: &Unit<Reader<'a>>,
) -> Option<()> {
    let (ranges, locations) = match unit.header.version() {
        ..5 => (find(all, SectionId::DebugRanges), find(all, SectionId::DebugLoc)),
        5.. => (find(all, SectionId::DebugRngLists), find(all, SectionId::DebugLocLists)),
    };
    let mut entries = unit.entries_raw(None).ok()?;
    while !entries.is_empty() {
        let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
        let (mut start, mut length) = (None, None);
        for &specification in abbreviation.attributes() {
            let offset = entries.next_offset();
            let attribute = entries.read_attribute(specification).ok()?;
            match (attribute.name(), attribute.value()) {
                (gimli::DW_AT_low_pc, value) => start = dwarf.attr_address(unit, value).ok()?,
                (gimli::DW_AT_high_pc, AttributeValue::Udata(_)) => {
                    let encoding = match entries.next_offset().0 - offset.0 {
                        _ if attribute.form() == gimli::DW_FORM_udata => Encoding::Leb128,
                        size @ 1..=8 => Encoding::Fixed(size),
                        _ => return None,
                    };
                    let mut reader = info.reader();
                    reader.skip(unit.header.offset().0 + offset.0).ok()?;
                    length = Some(info.field(&mut reader, encoding)?);
                }
                (_, value) => {
                    if let Some(list) = dwarf.attr_ranges_offset(unit, value).ok()? {
                        lists::trim(
                            trimmer,
                            ranges?,
                            list.0,
                            Content::Ranges,
                            unit.unit_ref(dwarf),
                        )?;
                    } else if let Some(list) = dwarf.attr_locations_offset(unit, value).ok()? {
                        lists::trim(
                            trimmer,
                            locations?,
                            list.0,
                            Content::Locations,
                            unit.unit_ref(dwarf),
                        )?;
                    }
                }
            }
        }
        if let Some((start, length)) = start.zip(length) {
            trimmer.trim(info, start, length)?;
        }
    }
    Some(())
}

/// The section `id`. `None` unless the object has exactly one of that name.
fn find<'s, 'a>(all: &[&'s Section<'a>], id: SectionId) -> Option<&'s Section<'a>> {
    let mut sections = all.iter().filter(|it| it.name == id.name().as_bytes());
    sections.next().copied().filter(|_| sections.next().is_none())
}
