//! Patches objects so that symbols resolve in our relink as they did in the user's LTO link.
//!
//! Among weak definitions or COMDAT groups of one name, the linker keeps the first. A bitcode file
//! may have come first on the link line, but the object generated from it comes last. So we remove
//! from our copies of the native objects each definition over which bitcode prevailed.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use bytes::Bytes;
use consthoist_objects::elf::{Editor, Elf, Sym};
use object::elf;

pub(super) type Names = BTreeSet<Vec<u8>>;

/// The symbols whose definition in bitcode prevailed. `resolutions` is ld.lld's `.resolution.txt`:
/// the name of each file, followed by lines `-r=FILE,SYMBOL,FLAGS`, where the flag `p` means
/// prevailing.
pub(super) fn prevailing_in_bitcode(resolutions: &[u8]) -> Names {
    let (mut start, mut names) = (Vec::new(), Names::new());
    for line in resolutions.lines() {
        match line
            .strip_prefix(&*start)
            .filter(|_| !start.is_empty())
            .and_then(|it| it.rsplit_once_str(","))
        {
            Some((name, flags)) => names.extend(flags.contains(&b'p').then(|| name.to_vec())),
            None => start = [b"-r=", line, b","].concat(),
        }
    }
    names
}

/// Makes the `lost` symbols undefined in `object`, and discards the COMDAT groups that defined
/// them. Returns the signatures of the groups that remain.
pub(super) fn drop_definitions(object: &mut Bytes, lost: &Names) -> Result<Names> {
    let mut kept = Names::new();
    edit(object, |file, editor| {
        let definitions = || {
            file.symbols.iter().zip(0..).filter(|(it, _)| !it.is_local() && it.section().is_some())
        };
        let lost_sections: BTreeSet<_> = definitions()
            .filter(|(it, _)| lost.contains(it.name))
            .filter_map(|(it, _)| it.section())
            .collect();
        let mut excluded = BTreeSet::new();
        for (group, signature, members) in groups(file) {
            if members.iter().any(|it| lost_sections.contains(it)) {
                clear_comdat_flag(file, editor, group);
                excluded.extend(members);
            } else {
                kept.insert(signature.to_vec());
            }
        }
        excluded
            .iter()
            .for_each(|&section| editor.headers[section].sh_flags.0 |= elf::SHF_EXCLUDE.0);
        for (symbol, index) in definitions() {
            if lost.contains(symbol.name)
                || symbol.section().is_some_and(|it| excluded.contains(&it))
            {
                let entry: &mut Sym = &mut editor.symbols[index];
                (entry.section, entry.st_shndx) = (None, elf::SHN_UNDEF);
            }
        }
        !lost_sections.is_empty()
    })?;
    Ok(kept)
}

/// Clears the COMDAT flag of each group in the LTO `object` whose signature is `taken` by a native
/// object. In the user's link, the linker kept all of LTO's groups, even such duplicates.
pub(super) fn keep_groups(object: &mut Bytes, taken: &Names) -> Result<()> {
    edit(object, |file, editor| {
        let clashing: Vec<_> =
            groups(file).filter(|(_, signature, _)| taken.contains(*signature)).collect();
        clashing.iter().for_each(|&(group, ..)| clear_comdat_flag(file, editor, group));
        !clashing.is_empty()
    })
}

/// Makes the undefined symbols of `object` that are in `references` weak.
///
/// LTO makes a function that is wrapped by `--wrap` weak. Read from a native object, the function
/// would instead take the binding of the references to its `__real_` name, so those have to be weak
/// too.
pub(super) fn weaken(object: &mut Bytes, references: &Names) -> Result<()> {
    if references.is_empty() {
        return Ok(());
    }
    edit(object, |file, editor| {
        for (symbol, entry) in file.symbols.iter().zip(&mut editor.symbols) {
            if symbol.is_undefined() && references.contains(symbol.name) {
                entry.st_info = elf::SymbolInfo::new(elf::STB_WEAK, entry.st_info.st_type());
            }
        }
        !file.symbols.is_empty()
    })
}

/// Applies `change` to `object`. The object is rewritten only if `change` returns true.
fn edit(object: &mut Bytes, change: impl FnOnce(&Elf<'_>, &mut Editor<'_>) -> bool) -> Result<()> {
    let file = Elf::parse(object)?;
    let mut editor = Editor::new(&file);
    if change(&file, &mut editor) {
        *object = editor.finish()?.into();
    }
    Ok(())
}

/// The section, the signature and the members of each comdat group.
fn groups<'a>(file: &'a Elf<'_>) -> impl Iterator<Item = (usize, &'a [u8], Vec<usize>)> {
    let sections = file.sections.iter().enumerate();
    sections.filter_map(|(index, it)| {
        file.comdat(it).map(|(signature, members)| (index, signature, members))
    })
}

/// Clears the flag word of a section `group`, so that the linker no longer deduplicates it.
fn clear_comdat_flag(file: &Elf<'_>, editor: &mut Editor<'_>, group: usize) {
    editor.set_data(group, [&[0; 4], &file.sections[group].data[4..]].concat());
}
