//! Writes the new objects.
//!
//! The input is the [`Draft`]s of the code sections that change. First the new pools get their words
//! and relocations, which may take new symbols in several objects. Then each object is finished by
//! itself: every relocation, symbol and piece of debug information that lies in a changed section,
//! or points into one, is moved through its offset map. The output is the bytes of all objects,
//! changed or not.

mod file;
mod pools;
mod relocations;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
pub(crate) use relocations::Addend;
use relocations::Maps;

use crate::analysis::Facts;
use crate::dwarf::{DebugInfo, Patched};
use crate::layout::Draft;
use crate::program::Program;
use crate::{Error, Packing};

/// For each object, the debug sections that change, by their indices.
pub(crate) type DebugSections = Vec<BTreeMap<usize, Patched>>;

/// The debug sections that the `drafts` change. The error lists the objects whose debug information
/// cannot follow.
pub(crate) fn debug_sections(
    program: &Program<'_>,
    debug_info: &[Option<DebugInfo>],
    drafts: &[Draft],
) -> Result<DebugSections, BTreeSet<usize>> {
    let maps = Maps::new(program, drafts);
    let patch = |(object, debug_info): (usize, &Option<DebugInfo>)| match maps.of_object(object) {
        maps if maps.iter().all(Option::is_none) => Some(BTreeMap::new()),
        maps => debug_info.as_ref()?.patch(&program.objects[object], maps),
    };
    let patched: Vec<_> = debug_info.par_iter().enumerate().map(patch).collect();
    let failed: BTreeSet<_> = (0..patched.len()).filter(|&it| patched[it].is_none()).collect();
    if failed.is_empty() { Ok(patched.into_iter().flatten().collect()) } else { Err(failed) }
}

/// The contents of every object, with these `drafts` and `debug_sections`.
pub(crate) fn objects(
    program: &Program<'_>,
    facts: &Facts,
    packing: Packing,
    drafts: &[Draft],
    debug_sections: &DebugSections,
) -> Result<Vec<Vec<u8>>, Error> {
    if drafts.is_empty() {
        return Ok(program.objects.iter().map(|it| it.bytes.to_vec()).collect());
    }
    let maps = Maps::new(program, drafts).with_debug_sections(debug_sections);
    let (editors, filled) = pools::fill(program, &facts.literals, &maps, packing, drafts);
    let finish = |(index, (editor, code))| {
        let (debug_info, patched) =
            (Option::as_ref(&facts.debug_info[index]), &debug_sections[index]);
        let rewriter = file::Rewriter { program, maps: &maps, index, debug_info, patched };
        rewriter.finish(editor, code)
    };
    editors
        .into_par_iter()
        .zip(filled)
        .enumerate()
        .map(finish)
        .collect::<Vec<_>>()
        .into_iter()
        .collect()
}
