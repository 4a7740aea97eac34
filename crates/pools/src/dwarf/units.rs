//! Scans the entries of `.debug_info`: their lengths of code, the lists that they refer to, and the
//! expressions that describe their variables.

use std::ops::Range;

use consthoist_objects::thumb::Registers;
use gimli::{AttributeValue, Dwarf, EntriesRaw, LittleEndian, SectionId, UnitRef};

use super::lists::{self, Content};
use super::scan::{Reader, Scanner, Section, registers_in};

pub(super) fn scan(scanner: &mut Scanner, info: &Section<'_>, all: &[Section<'_>]) -> Option<()> {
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
        let (ranges, locations) = match unit.header.version() {
            ..5 => (find(all, SectionId::DebugRanges), find(all, SectionId::DebugLoc)),
            5.. => (find(all, SectionId::DebugRngLists), find(all, SectionId::DebugLocLists)),
        };
        let (unit, addresses) = (unit.unit_ref(&dwarf), find(all, SectionId::DebugAddr));
        UnitScanner { scanner, unit, info, addresses, ranges, locations }.scan()?;
    }
    Some(())
}

/// The section `id`. `None` unless the object has exactly one of that name.
fn find<'s, 'a>(all: &'s [Section<'a>], id: SectionId) -> Option<&'s Section<'a>> {
    let mut sections = all.iter().filter(|it| it.name == id.name().as_bytes());
    sections.next().filter(|_| sections.next().is_none())
}

struct UnitScanner<'s, 'a> {
    scanner: &'s mut Scanner,
    unit: UnitRef<'a, Reader<'a>>,
    info: &'a Section<'a>,
    addresses: Option<&'a Section<'a>>,
    ranges: Option<&'a Section<'a>>,
    locations: Option<&'a Section<'a>>,
}

/// What one entry says about code.
#[derive(Default)]
struct Entry {
    /// The addresses that it covers. Empty if it has none of its own.
    scope: Vec<Range<u64>>,
    /// What its expressions read that have no list, and so hold throughout the innermost scope.
    registers: Registers,
}

impl<'a> UnitScanner<'_, 'a> {
    fn scan(&mut self) -> Option<()> {
        // The enclosing entries that cover some code, each with its depth.
        let (mut entries, mut scopes) = (self.unit.unit.entries_raw(None).ok()?, Vec::new());
        while !entries.is_empty() {
            let depth = entries.next_depth();
            let Entry { scope, registers } = self.entry(&mut entries)?;
            while scopes.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            scopes.extend((!scope.is_empty()).then_some((depth, scope)));
            if let Some((_, scope)) = scopes.last().filter(|_| registers != 0) {
                scope.iter().for_each(|it| self.scanner.watch(it.clone(), registers));
            }
        }
        Some(())
    }

    fn entry(&mut self, entries: &mut EntriesRaw<'_, Reader<'a>>) -> Option<Entry> {
        let (mut entry, unit) = (Entry::default(), self.unit);
        let Some(abbreviation) = entries.read_abbreviation().ok()? else { return Some(entry) };
        let (mut start, mut end, mut length) = (None, None, None);
        for &specification in abbreviation.attributes() {
            let offset = entries.next_offset().0;
            let attribute = entries.read_attribute(specification).ok()?;
            match (attribute.name(), attribute.value()) {
                (
                    gimli::DW_AT_low_pc | gimli::DW_AT_call_return_pc | gimli::DW_AT_call_pc,
                    value,
                ) => {
                    // Before DWARF 5, a call site has its return address as its `DW_AT_low_pc`.
                    if attribute.name() == gimli::DW_AT_call_return_pc
                        || attribute.name() == gimli::DW_AT_low_pc
                            && abbreviation.tag() == gimli::DW_TAG_GNU_call_site
                    {
                        self.return_address(offset, &value)?;
                    }
                    start = unit.attr_address(value).ok()?
                }
                (gimli::DW_AT_high_pc, AttributeValue::Udata(_)) => {
                    let mut reader = self.info.reader_at(unit.header.offset().0 + offset)?;
                    length = Some(match entries.next_offset().0 - offset {
                        _ if attribute.form() == gimli::DW_FORM_udata => {
                            self.info.leb128(&mut reader)?
                        }
                        size @ 1..=8 => self.info.fixed(&mut reader, size)?,
                        _ => return None,
                    });
                }
                (gimli::DW_AT_high_pc, value) => end = unit.attr_address(value).ok()?,
                (_, AttributeValue::Exprloc(expression)) => {
                    entry.registers |= registers_in(expression.0, unit.encoding())
                }
                (_, value) => {
                    if let Some(list) = unit.attr_ranges_offset(value).ok()? {
                        entry.scope =
                            lists::scan(self.scanner, self.ranges?, list.0, Content::Ranges, unit)?;
                    } else if let Some(list) = unit.attr_locations_offset(value).ok()? {
                        lists::scan(
                            self.scanner,
                            self.locations?,
                            list.0,
                            Content::Locations,
                            unit,
                        )?;
                    }
                }
            }
        }
        if let Some((start, length)) = start.zip(length) {
            end = Some(self.scanner.length(length, start)?);
        }
        match (start, end) {
            (Some(start), Some(end)) => entry.scope.push(start..end),
            // A call site's expressions are evaluated while the callee runs.
            (Some(returns_to), None) if entry.scope.is_empty() => {
                entry.scope.push(returns_to.saturating_sub(1)..returns_to + 1)
            }
            _ => {}
        }
        Some(entry)
    }

    /// Records the field of a return address, whose attribute lies at this `offset` in the unit.
    fn return_address(&mut self, offset: usize, value: &AttributeValue<Reader<'a>>) -> Option<()> {
        let (section, offset) = match value {
            AttributeValue::DebugAddrIndex(index) => {
                (self.addresses?, index.0.checked_mul(4)?.checked_add(self.unit.addr_base.0)?)
            }
            _ => (self.info, self.unit.header.offset().0 + offset),
        };
        self.scanner.return_address(section, offset);
        Some(())
    }
}
