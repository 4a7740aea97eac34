//! Writes the new objects.
//!
//! The input is the [`Draft`]s of the code sections that change. Every relocation, symbol and piece
//! of debug information that lies in such a section, or points into it, is moved through its offset
//! map. The new pools get their relocations and mapping symbols. The output is the bytes of all
//! objects, changed or not.

mod relocations;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};

use consthoist_objects::InputSection;
use consthoist_objects::elf::Rel;
use consthoist_objects::thumb::{self, LoadForm};
use object::elf;
use rayon::prelude::*;
pub(crate) use relocations::Addend;
use relocations::{Maps, relocation};
use symbols::Editors;

use crate::dwarf::{DebugInfo, Patched};
use crate::layout::Draft;
use crate::literal::{Address, Literals};
use crate::program::Program;
use crate::{Error, Packing, aliases, dwarf};

/// The debug sections that the `drafts` change. The error lists the objects whose debug information
/// cannot follow.
pub(crate) fn debug_sections(
    program: &Program<'_>,
    debug_info: &[Option<DebugInfo>],
    drafts: &[Draft],
) -> Result<BTreeMap<InputSection, Patched>, BTreeSet<usize>> {
    let maps: Maps<'_> = drafts.iter().map(|it| (it.id, &it.map)).collect();
    let patch = |object: usize| {
        let map_of = |section| maps.get(&InputSection { object, section }).copied();
        (
            object,
            debug_info[object].as_ref().and_then(|it| it.patch(&program.objects[object], map_of)),
        )
    };
    let objects: BTreeSet<_> = drafts.iter().map(|it| it.id.object).collect();
    let (mut patched, mut failed) = (BTreeMap::new(), BTreeSet::new());
    for (object, sections) in objects.into_par_iter().map(patch).collect::<Vec<_>>() {
        failed.extend(sections.is_none().then_some(object));
        patched.extend(
            sections
                .into_iter()
                .flatten()
                .map(|(section, it)| (InputSection { object, section }, it)),
        );
    }
    if failed.is_empty() { Ok(patched) } else { Err(failed) }
}

/// The contents of every object, with these `drafts` and `debug_sections`.
pub(crate) fn objects(
    program: &Program<'_>,
    debug_info: &[Option<DebugInfo>],
    literals: &Literals,
    packing: Packing,
    drafts: &[Draft],
    debug_sections: &BTreeMap<InputSection, Patched>,
) -> Result<Vec<Vec<u8>>, Error> {
    let of_code = drafts.iter().map(|it| (it.id, &it.map));
    let maps = of_code.chain(debug_sections.iter().map(|(&id, it)| (id, &it.map))).collect();
    let mut rewriter =
        Rewriter { program, debug_info, literals, drafts, maps, editors: Editors::new(program) };
    for draft in drafts {
        rewriter.write_code(draft, packing);
    }
    let drafted: BTreeSet<_> = drafts.iter().map(|it| it.id).collect();
    for object in drafted.iter().map(|it| it.object).collect::<BTreeSet<_>>() {
        let sections = (0..program.objects[object].sections.len())
            .map(|section| InputSection { object, section });
        for id in sections.filter(|it| !drafted.contains(it)) {
            rewriter.write_other(id, debug_sections.get(&id));
        }
    }
    rewriter.editors.finish()
}

struct Rewriter<'a> {
    program: &'a Program<'a>,
    literals: &'a Literals,
    debug_info: &'a [Option<DebugInfo>],
    drafts: &'a [Draft],
    maps: Maps<'a>,
    editors: Editors<'a>,
}

impl Rewriter<'_> {
    fn write_code(&mut self, draft: &Draft, packing: Packing) {
        let (id, mut bytes) = (draft.id, draft.bytes.clone());
        let mut relocations = self.keep_alive(draft, packing);
        relocations
            .extend(relocations::follow(self.program, &self.maps, id, &mut bytes, |_| false));
        self.fill_pools(draft, &mut bytes, &mut relocations);
        if self.program.keeps_relocations {
            self.relocate_loads(draft, &mut bytes, &mut relocations);
        }
        relocations.sort_by_key(|it| it.r_offset);

        self.editors.move_symbols(id, &draft.map);
        self.editors.mark_data(id, &draft.data, bytes.len());
        let editor = self.editors.of(id.object);
        let header = &mut editor.headers[id.section];
        header.sh_addralign = draft.align.map_or(header.sh_addralign, |it| it as u64);
        editor.set_data(id.section, bytes);
        editor.set_relocations(id.section, relocations);
    }

    /// Updates a section that has no draft, if it has been `patched` or refers to one that changes.
    fn write_other(&mut self, id: InputSection, patched: Option<&Patched>) {
        if patched.is_none() && !relocations::refers_into(self.program, &self.maps, id) {
            return;
        }
        let old = || {
            dwarf::contents(&self.program.objects[id.object], id.section).map(|it| it.into_owned())
        };
        let Some(mut bytes) = patched.map(|it| it.bytes.clone()).or_else(old) else { return };
        let debug_info = self.debug_info[id.object].as_ref();
        let is_return_address =
            |offset| debug_info.is_some_and(|it| it.is_return_address(id.section, offset));
        let relocations =
            relocations::follow(self.program, &self.maps, id, &mut bytes, is_return_address);
        patched.into_iter().for_each(|it| self.editors.move_symbols(id, &it.map));
        self.editors.of(id.object).set_data(id.section, bytes);
        self.editors.of(id.object).set_relocations(id.section, relocations);
    }

    /// `R_ARM_NONE` relocations that keep the linker from discarding or folding what it did not before.
    fn keep_alive(&mut self, draft: &Draft, packing: Packing) -> Vec<Rel> {
        let (InputSection { object, section }, old) = (draft.id, self.program.section(draft.id));
        let mut symbols = BTreeSet::new();
        if packing == Packing::Loose {
            // Two functions may now have the same bytes and yet load different literals. A
            // relocation against a unique symbol keeps identical code folding from merging them.
            symbols.insert(
                self.editors
                    .import(object, aliases::name(format_args!("{object}.{section}")).as_bytes()),
            );
        }
        // A literal may move behind a function that only this literal keeps alive, or give way to one
        // that names a neighbouring variable, or the same string in another object.
        for removed in
            old.relocations.iter().filter(|it| draft.map.kept(it.r_offset as usize).is_none())
        {
            let word = old.word(removed.r_offset as usize).unwrap_or_default();
            let addend = if removed.r_type == elf::R_ARM_ABS32 {
                word
            } else {
                thumb::move_immediate(word) as u32
            };
            let address = Address { object, symbol: removed.r_sym as usize, addend };
            symbols.insert(self.editors.symbol_of_target(&self.maps, address));
        }
        symbols.into_iter().map(|symbol| relocation(0, symbol, elf::R_ARM_NONE)).collect()
    }

    fn fill_pools(&mut self, draft: &Draft, bytes: &mut [u8], relocations: &mut Vec<Rel>) {
        for &(offset, literal) in &draft.literals {
            let value = match self.literals.address(literal) {
                Some(address) => {
                    let (symbol, addend) =
                        self.editors.translate(&self.maps, address, draft.id.object);
                    relocations.push(relocation(offset, symbol, elf::R_ARM_ABS32));
                    addend.into()
                }
                None => literal.offset,
            };
            bytes[offset..][..literal.size()]
                .copy_from_slice(&value.to_le_bytes()[..literal.size()]);
        }
    }

    /// Gives a relocation to each load from another section, so that a tool which moves the sections
    /// apart knows of it.
    fn relocate_loads(&mut self, draft: &Draft, bytes: &mut [u8], relocations: &mut Vec<Rel>) {
        for load in &draft.loads {
            let host =
                &self.drafts[self.drafts.partition_point(|it| it.address <= load.target) - 1];
            if host.id == draft.id {
                continue;
            }
            let word = self.editors.alias(
                draft.id.object,
                host.id,
                (load.target - host.address) as u32,
                elf::STT_NOTYPE,
            );
            // The addend of −4 makes up for `pc` reading ahead. The narrow form holds it modulo 1,024.
            let (kind, target) = match load.form {
                LoadForm::Ldr => (elf::R_ARM_THM_PC8, 1024),
                _ => (elf::R_ARM_THM_PC12, 0),
            };
            _ = thumb::retarget(&mut bytes[load.offset..], 0, target);
            relocations.push(relocation(load.offset, word, kind));
        }
    }
}
