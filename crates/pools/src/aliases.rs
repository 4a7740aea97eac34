//! The symbols by which a word in one object reaches what is local to another.

use consthoist_objects::elf::{Editor, Elf, Symbol};
use rustc_hash::FxHashMap;

use crate::Error;

/// How the name of each symbol starts that [`share`](crate::share) adds. A map of the link will list them.
pub const ALIAS_PREFIX: &str = "__consthoist_alias.";

/// A linker stores a name that is the end of another within that. No name of a program ends as this does,
/// so it can be blanked.
pub(crate) fn name(unique: std::fmt::Arguments<'_>) -> String {
    format!("{ALIAS_PREFIX}{unique}#")
}

/// Takes the symbols that [`share`](crate::share) has added out of a `file` that was linked with them: an
/// image or an import library.
pub fn remove_aliases(file: &mut [u8]) -> Result<(), Error> {
    let linked = Elf::parse(file)?;
    let is_alias = |symbol: &Symbol<'_>| symbol.name.starts_with(ALIAS_PREFIX.as_bytes());
    if !linked.symbols.iter().any(is_alias) {
        return Ok(());
    }

    // A relocation that the image keeps gets another symbol for the same place, or else that of its section.
    let key = |symbol: &Symbol<'_>| {
        Some((symbol.section()?, (!symbol.is_section()).then_some(symbol.entry.st_value)))
    };
    let own =
        linked.symbols.iter().zip(0..).filter(|(it, _)| !is_alias(it) && it.mapping().is_none());
    let places: FxHashMap<_, usize> = own.map(|(symbol, index)| (key(symbol), index)).collect();
    let substitute = |alias: &Symbol<'_>| {
        let (section, value) = key(alias)?;
        places.get(&Some((section, value))).or(places.get(&Some((section, None)))).copied()
    };
    let mut editor = Editor::new(&linked);
    editor.remove_symbols(is_alias, |alias| substitute(alias).unwrap_or_default());
    // Tables that shrink stay where they are.
    let edited = editor.finish()?;
    if edited.len() != file.len() {
        return Err(consthoist_objects::Error::Invalid(
            "its relocations are not of the usual kind",
        )
        .into());
    }
    file.copy_from_slice(&edited);
    Ok(())
}
