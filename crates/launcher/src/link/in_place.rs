//! Tells which functions of a link with LTO run from the same memory as constant data, so that they can
//! read a table wherever they run.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::elf::{Elf, Symbol};
use consthoist_objects::{Section, is_default_section};

use super::line::Line;
use super::named_sections::NamedSections;
use super::rehearsal::Rehearsal;

/// Addresses that differ above these bits are taken to be in different memories.
const MEMORY_BITS: u32 = 24;

/// Their symbols. `generated` is the object that LTO has made in the `rehearsal`.
pub(super) fn functions(
    line: &Line,
    rehearsal: &Rehearsal,
    generated: &[u8],
) -> Result<BTreeSet<Vec<u8>>> {
    // A later link decides where the functions of an object go.
    if line.has("relocatable") {
        return Ok(BTreeSet::new());
    }
    let (object, image, sections) = (
        Elf::parse(generated)?,
        Elf::parse(&rehearsal.image.bytes)?,
        &rehearsal.image.layout.sections,
    );
    let memory =
        |section: &Section| section.end.filter(|_| !section.is_ram).map(|end| end >> MEMORY_BITS);
    let of_constants: BTreeSet<_> = sections
        .iter()
        .filter(|(name, _)| name.contains_str("rodata"))
        .map(|(_, it)| memory(it))
        .collect();
    let is_beside_constants = |symbol: &Symbol<'_>| {
        let own =
            symbol.section().and_then(|index| memory(sections.get(image.sections[index].name)?));
        own.is_some() && of_constants.iter().all(|it| *it == own)
    };
    let mut excluded: BTreeSet<_> = image
        .symbols
        .iter()
        .filter(|it| it.is_function() && !is_beside_constants(it))
        .map(|it| it.name)
        .collect();
    // The IR does not show what other objects or a script do with a function's address.
    for native in &rehearsal.objects {
        excluded.extend(
            Elf::parse(&native.content)?
                .symbols
                .iter()
                .filter(|it| it.is_undefined())
                .map(|it| it.name),
        );
    }
    excluded.extend(line.script_operands());

    let named = NamedSections::of(line);
    let is_in_place = |function: &&Symbol<'_>| {
        let section = function.section().map_or(&b""[..], |index| object.sections[index].name);
        is_default_section(section, function.name)
            && !named.contains(section)
            && !excluded.contains(function.name)
    };
    Ok(object
        .symbols
        .iter()
        .filter(|it| it.is_function())
        .filter(is_in_place)
        .map(|it| it.name.to_vec())
        .collect())
}
