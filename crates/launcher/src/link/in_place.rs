//! Finds the functions of an LTO link that run from the same memory as constant data. Such a
//! function can always read a table of floats, whereas one in RAM may run while flash is
//! unreadable.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::elf::{Elf, Symbol};
use consthoist_objects::{Section, is_default_section};

use super::line::LinkLine;
use super::named_sections::NamedSections;
use super::rehearsal::Rehearsal;

/// Addresses that differ above these bits are taken to be in different memories.
const MEMORY_BITS: u32 = 24;

/// The names of the functions that run from the same memory as constant data. `generated` is the
/// object that LTO made in the `rehearsal`.
pub(super) fn functions(
    line: &LinkLine,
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
    // A function that a native object or a script refers to might be copied to RAM: the IR does not
    // show what they do with its address.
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
