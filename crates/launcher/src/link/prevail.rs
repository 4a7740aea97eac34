//! Makes each definition prevail that did so in the user's link.
//!
//! Of several weak definitions or comdat groups, the first counts. Bitcode may have come first, but its
//! code comes last. So the copies of native objects give up what they had lost to bitcode.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use bytes::Bytes;
use consthoist_objects::elf::{Editor, Elf, Sym};
use object::elf;

pub(super) type Names = BTreeSet<Vec<u8>>;

/// The symbols whose definition in bitcode prevailed, from the linker's record: the name of each file,
/// followed by lines `-r=FILE,SYMBOL,FLAGS`.
pub(super) fn of_bitcode(resolutions: &[u8]) -> Names {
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

/// Takes from an `object` its definitions of the `lost` symbols, and their comdat groups. Returns the
/// signatures of its other groups.
pub(super) fn give_up(object: &mut Bytes, lost: &Names) -> Result<Names> {
    let mut kept = Names::new();
    edit(object, |file, editor| {
        let definitions = || {
            file.symbols.iter().zip(0..).filter(|(it, _)| !it.is_local() && it.section().is_some())
        };
        let homes: BTreeSet<_> = definitions()
            .filter(|(it, _)| lost.contains(it.name))
            .filter_map(|(it, _)| it.section())
            .collect();
        let mut excluded = BTreeSet::new();
        for (group, signature, members) in groups(file) {
            if members.iter().any(|it| homes.contains(it)) {
                dissolve(file, editor, group);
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
        !homes.is_empty()
    })?;
    Ok(kept)
}

/// A linker keeps all groups of the `object` that LTO made, even those with a signature that is `taken`.
pub(super) fn keep_groups(object: &mut Bytes, taken: &Names) -> Result<()> {
    edit(object, |file, editor| {
        let clashing: Vec<_> =
            groups(file).filter(|(_, signature, _)| taken.contains(*signature)).collect();
        clashing.iter().for_each(|&(group, ..)| dissolve(file, editor, group));
        !clashing.is_empty()
    })
}

/// LTO makes a wrapped function weak. Read from an object, it would get the binding of the references to
/// its `__real_` name. So this makes those `references` in an `object` weak too.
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

/// Applies a `change`, which returns whether there is anything to write.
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

/// Clears the word that makes a `group` a comdat.
fn dissolve(file: &Elf<'_>, editor: &mut Editor<'_>, group: usize) {
    editor.set_data(group, [&[0; 4], &file.sections[group].data[4..]].concat());
}
