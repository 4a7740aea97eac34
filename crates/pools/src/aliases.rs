//! Temporary global symbols that let a literal refer to a local symbol of another object.
//!
//! A literal that moves to a neighbour's pool takes its relocation along, but a relocation cannot
//! name a local symbol of another object. So the rewriter defines a global alias for the target,
//! and [`remove_aliases`] strips the aliases after the link.

use consthoist_objects::elf::{Editor, Elf, Symbol};
use rustc_hash::FxHashMap;

use crate::Error;

/// The prefix of the name of every symbol that [`share`](crate::share) adds. The link map will list
/// these symbols.
pub const ALIAS_PREFIX: &str = "__consthoist_alias.";

/// Builds the name of an alias. Linkers tail-merge string tables, so a name that is a suffix of
/// another shares its bytes. No real symbol ends in `#`, so an alias's name can be blanked without
/// damaging another.
pub(crate) fn name(unique: std::fmt::Arguments<'_>) -> String {
    format!("{ALIAS_PREFIX}{unique}#")
}

/// Removes the symbols that [`share`](crate::share) added from a linked `file`: an image or an
/// import library.
pub fn remove_aliases(file: &mut [u8]) -> Result<(), Error> {
    let linked = Elf::parse(file)?;
    let is_alias = |symbol: &Symbol<'_>| symbol.name.starts_with(ALIAS_PREFIX.as_bytes());
    if !linked.symbols.iter().any(is_alias) {
        return Ok(());
    }

    // Under `--emit-relocs` the image still has relocations against aliases. Point each at another
    // symbol with the same address, or failing that at the section symbol.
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
    // The tables only shrink, so the editor rewrites them in place and the file keeps its length.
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
