//! Makes ld.lld meet the symbols that matter as it did in the user's link.
//!
//! It meets those that it is asked to trace before all others. Their order decides that of some tables, and
//! which name a debugger shows for a function that has several. A script also `PROVIDE`s a symbol only if
//! the linker has met it, which it may have done in bitcode that LTO has since deleted.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::elf::{Elf, Symbol};

use super::arguments::joined;
use super::rehearsal::Rehearsal;

/// The sections whose entries come in the order in which the linker first met their symbols.
const ORDERED_TABLES: [&str; 4] = [".dynsym", ".got", ".got.plt", ".toc"];

/// The options for that. There are none if the link has neither bitcode nor such tables.
pub(super) fn options(
    Rehearsal { image, objects, generated, .. }: &Rehearsal,
) -> Result<Vec<OsString>> {
    let has_tables =
        ORDERED_TABLES.iter().any(|name| image.layout.sections.contains_key(name.as_bytes()));
    if !has_tables && generated.is_empty() {
        return Ok(Vec::new());
    }
    let mut in_objects = BTreeSet::new();
    for object in objects.iter().map(AsRef::as_ref).chain(generated.iter().map(Vec::as_slice)) {
        in_objects.extend(
            Elf::parse(object)?.symbols.iter().filter(|it| !it.is_local()).map(|it| it.name),
        );
    }
    let image = Elf::parse(&image.bytes)?;
    let mut starts: Vec<_> =
        image.symbols.iter().filter(|it| it.is_function()).map(Symbol::start).collect();
    starts.sort_unstable();
    let shared: BTreeSet<_> =
        starts.windows(2).filter(|it| it[0] == it[1]).map(|it| it[0]).collect();

    // To trace the name of a local symbol would make a script provide a second one.
    let matters = |symbol: &&Symbol<'_>| match in_objects.contains(symbol.name) {
        true => has_tables || shared.contains(&symbol.start()),
        false => symbol.was_global(),
    };
    let (local, global): (Vec<_>, Vec<_>) =
        image.symbols.iter().filter(matters).partition(|it| it.is_local());
    let names = global.iter().chain(&local).filter_map(|it| it.name.to_os_str().ok());
    Ok(names.filter(|name| !name.is_empty()).map(|name| joined("-y", name)).collect())
}
