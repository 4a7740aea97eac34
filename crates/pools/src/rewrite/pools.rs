//! Fills the new pools with their words, and gives those their relocations.

use consthoist_objects::InputSection;
use consthoist_objects::elf::{Editor, Rel};
use consthoist_objects::thumb::{self, LoadForm};
use object::elf;

use super::relocations::{Maps, relocation};
use super::symbols::Globals;
use crate::layout::Draft;
use crate::literal::{Address, Literals};
use crate::program::Program;
use crate::{Packing, aliases};

/// A changed code section with its pools filled.
pub(super) struct Filled<'a> {
    pub(super) draft: &'a Draft,
    pub(super) bytes: Vec<u8>,
    /// Only the new ones. The old ones are yet to follow the edits.
    pub(super) relocations: Vec<Rel>,
}

/// For each object: an editor, if it has needed new symbols, and its changed code sections.
pub(super) fn fill<'a>(
    program: &'a Program<'a>,
    literals: &'a Literals,
    maps: &'a Maps<'a>,
    packing: Packing,
    drafts: &'a [Draft],
) -> (Vec<Option<Editor<'a>>>, Vec<Vec<Filled<'a>>>) {
    let mut filler = Filler { program, literals, drafts, globals: Globals::new(program, maps) };
    let mut filled: Vec<_> = program.objects.iter().map(|_| Vec::new()).collect();
    for draft in drafts {
        let relocations = filler.keep_alive(draft, packing);
        let mut section = Filled { draft, bytes: draft.bytes.clone(), relocations };
        filler.write_literals(&mut section);
        if program.keeps_relocations {
            filler.relocate_loads(&mut section);
        }
        filled[draft.id.object].push(section);
    }
    (filler.globals.into_editors(), filled)
}

struct Filler<'a> {
    program: &'a Program<'a>,
    literals: &'a Literals,
    drafts: &'a [Draft],
    globals: Globals<'a>,
}

impl Filler<'_> {
    /// `R_ARM_NONE` relocations that keep the linker from discarding or folding what it did not before.
    fn keep_alive(&mut self, draft: &Draft, packing: Packing) -> Vec<Rel> {
        let (InputSection { object, section }, old) = (draft.id, self.program.section(draft.id));
        let mut symbols = Vec::new();
        if packing == Packing::Loose {
            // Two functions may now have the same bytes and yet load different literals. A
            // relocation against a unique symbol keeps identical code folding from merging them.
            let name = aliases::name(format_args!("{object}.{section}"));
            symbols.push(self.globals.import(object, name.as_bytes()));
        }
        // A literal may move behind a function that only this literal keeps alive, or give way to one
        // that names a neighbouring variable, or the same string in another object.
        let is_removed = |it: &&Rel| draft.map.kept(it.r_offset as usize).is_none();
        for removed in old.relocations.iter().filter(is_removed) {
            let word = old.word(removed.r_offset as usize).unwrap_or_default();
            let addend = match removed.r_type {
                elf::R_ARM_ABS32 => word,
                _ => thumb::move_immediate(word) as u32,
            };
            let address = Address { object, symbol: removed.r_sym as usize, addend };
            symbols.push(self.globals.symbol_of_target(address));
        }
        symbols.sort_unstable();
        symbols.dedup();
        symbols.into_iter().map(|symbol| relocation(0, symbol, elf::R_ARM_NONE)).collect()
    }

    fn write_literals(&mut self, Filled { draft, bytes, relocations }: &mut Filled<'_>) {
        for &(offset, literal) in &draft.literals {
            let value = match self.literals.address(literal) {
                Some(address) => {
                    let (symbol, addend) = self.globals.translate(address, draft.id.object);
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
    fn relocate_loads(&mut self, Filled { draft, bytes, relocations }: &mut Filled<'_>) {
        for load in &draft.loads {
            let host =
                &self.drafts[self.drafts.partition_point(|it| it.address <= load.target) - 1];
            if host.id == draft.id {
                continue;
            }
            let offset = (load.target - host.address) as u32;
            let word = self.globals.alias(draft.id.object, host.id, offset, elf::STT_NOTYPE);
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
