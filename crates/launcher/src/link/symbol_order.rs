//! Makes ld.lld enter symbols into its symbol table in the same order as in the user's link.
//!
//! ld.lld enters symbols that are traced with `-y` before all others, so a list of `-y` options
//! fixes the order. That order decides the order of tables such as the GOT, and which name a
//! debugger shows for a function that has several. Also, a script's `PROVIDE` defines a symbol only
//! if the linker has seen it, possibly in bitcode that LTO has since deleted.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use bstr::ByteSlice;
use consthoist_objects::elf::{Elf, Symbol};

use super::arguments::joined;
use super::rehearsal::Rehearsal;

/// The sections whose entries are in the order in which the linker first saw their symbols.
const ORDERED_TABLES: [&str; 4] = [".dynsym", ".got", ".got.plt", ".toc"];

/// The `-y` options that fix the symbol order. There are none if the link has neither bitcode nor
/// any of the [`ORDERED_TABLES`].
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

    // Skip symbols that were always local: tracing such a name would make a script `PROVIDE` a
    // second symbol of that name.
    let matters = |symbol: &&Symbol<'_>| match in_objects.contains(symbol.name) {
        true => has_tables || shared.contains(&symbol.start()),
        false => symbol.was_global(),
    };
    let (local, global): (Vec<_>, Vec<_>) =
        image.symbols.iter().filter(matters).partition(|it| it.is_local());
    let names = global.iter().chain(&local).filter_map(|it| it.name.to_os_str().ok());
    Ok(names.filter(|name| !name.is_empty()).map(|name| joined("-y", name)).collect())
}
