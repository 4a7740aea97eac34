//! Makes DWARF follow the edits to the code that it describes.
//!
//! An address in DWARF has a relocation, and follows like any other. But most places are given as
//! distances, which have none: the size of a function, a step in a line table, an offset in a
//! location list. So each object's DWARF is scanned once for these [spans](span), which can then be
//! measured anew through the offset maps.
//!
//! ```text
//! ldr r3, =b    is deleted:    DW_LNS_advance_pc 6  ->  4
//! ```
//!
//! The scan also notes from which registers a debugger may read variables, and where.

mod frames;
mod lines;
mod lists;
mod scan;
mod span;
mod units;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use consthoist_objects::elf::Elf;
use consthoist_objects::thumb::Registers;
use object::read::elf::ElfFile32;
use object::{Object, ObjectSection, SectionIndex, elf};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use span::Span;

use crate::offsets::OffsetMap;
use crate::program::{Function, Program};

/// What matters of one object's debug information.
#[derive(Default)]
pub(crate) struct DebugInfo {
    /// The spans that each debug section holds, by its index, in the order of their fields.
    spans: BTreeMap<usize, Vec<Span>>,
    /// Sorted by section and first offset.
    watches: Vec<Watch>,
    /// The fields that hold the address after a call, each by its section's index and its offset.
    return_addresses: FxHashSet<(usize, usize)>,
}

/// Offsets in a code section where some variable is described by these registers.
pub(crate) struct Watch {
    section: usize,
    pub(crate) offsets: Range<usize>,
    pub(crate) registers: Registers,
}

/// The new contents of a debug section.
pub(crate) struct Patched {
    pub(crate) bytes: Vec<u8>,
    /// Where fields have grown.
    pub(crate) map: OffsetMap,
}

impl DebugInfo {
    /// For each object, `None` if its debug information cannot be read, or cannot be patched.
    pub(crate) fn of_each_object(program: &Program<'_>) -> Vec<Option<DebugInfo>> {
        (0..program.objects.len())
            .into_par_iter()
            .map(|object| scan::scan(program, object))
            .collect()
    }

    /// The watches that start in a `function`.
    pub(crate) fn watched_in(&self, function: &Function<'_>) -> &[Watch] {
        let index = |offset| {
            self.watches.partition_point(|it| {
                (it.section, it.offsets.start) < (function.id.section, offset)
            })
        };
        &self.watches[index(function.bytes.start)..index(function.bytes.end)]
    }

    /// Whether the field at this `offset` of a debug `section` holds the address after a call. A
    /// debugger finds the call by that exact address, even if a pool follows the call.
    pub(crate) fn is_return_address(&self, section: usize, offset: usize) -> bool {
        self.return_addresses.contains(&(section, offset))
    }

    /// The debug sections of `object` that change, by index. `maps` has the map of each changed code
    /// section, at its index. `None` if a distance outgrows a field that cannot grow.
    pub(crate) fn patch(
        &self,
        object: &Elf<'_>,
        maps: &[Option<&OffsetMap>],
    ) -> Option<BTreeMap<usize, Patched>> {
        let mut patched = BTreeMap::new();
        for (&section, spans) in &self.spans {
            let mut changes = spans
                .iter()
                .filter_map(|it| Some((it, it.remeasure(maps[it.target as usize]?)?)))
                .peekable();
            if changes.peek().is_none() {
                continue;
            }
            let old = contents(object, section)?;
            let (mut bytes, mut map) = (Vec::with_capacity(old.len()), OffsetMap::default());
            let mut done = 0;
            for (span, distance) in changes {
                bytes.extend_from_slice(old.get(done..span.field().start)?);
                let field = span.encode(distance)?;
                if field.len() != span.field.len() {
                    // Entries refer to each other by offsets that have no relocations.
                    (object.sections[section].name != b".debug_info").then_some(())?;
                    map.push(span.field(), field.len());
                }
                bytes.extend_from_slice(&field);
                done = span.field().end;
            }
            bytes.extend(&old[done..]);
            // The section's own lengths and offsets have fixed widths, and follow what has grown.
            for span in spans.iter().filter(|it| it.target as usize == section) {
                let Some(distance) = span.remeasure(&map) else { continue };
                let field =
                    bytes.get_mut(map.get(span.field().start)..)?.get_mut(..span.field.len())?;
                field.copy_from_slice(&span.encode(distance)?);
            }
            patched.insert(section, Patched { bytes, map });
        }
        Some(patched)
    }
}

/// The contents of a section, decompressed if need be.
pub(crate) fn contents<'a>(object: &Elf<'a>, section: usize) -> Option<Cow<'a, [u8]>> {
    if !object.sections[section].has(elf::SHF_COMPRESSED) {
        return Some(object.sections[section].data.into());
    }
    let file = ElfFile32::<object::LittleEndian>::parse(object.bytes).ok()?;
    file.section_by_index(SectionIndex(section)).ok()?.uncompressed_data().ok()
}
