//! Finds which variables are a fixed distance apart.
//!
//! That is true of those in one *block*: adjacent sections of one object, of which none is aligned
//! more strictly than the first. The distances within a block depend neither on its address nor on
//! other objects, so they hold after code has shrunk, and in a second link with other data.

use consthoist_objects::elf::Symbol;
use consthoist_objects::{Content, InputSection};
use object::elf;
use rustc_hash::FxHashMap;

use crate::program::Program;

#[derive(Default)]
pub(crate) struct Variables<'a> {
    /// For each section of variables, the first section of its block, and its offset from that.
    pub(crate) blocks: FxHashMap<InputSection, (InputSection, i64)>,
    /// The section and the offset of each global symbol in those sections.
    pub(crate) globals: FxHashMap<&'a [u8], (InputSection, i64)>,
}

impl<'a> Variables<'a> {
    pub(crate) fn new(program: &Program<'a>) -> Variables<'a> {
        let mut found = Variables::default();
        let has_code: Vec<_> =
            program.objects.iter().map(|it| it.sections.iter().any(|it| it.holds_code())).collect();
        let mut placements: Vec<_> = program.placements.iter().filter(|it| it.size > 0).collect();
        placements.sort_by_key(|it| (it.output, it.address));
        // The first section of the current block with its placement, and the address of its end.
        let mut block = None;
        for placement in placements {
            let Content::Input(id) = placement.content else { continue };
            let section = program.section(id);
            let is_special =
                [elf::SHF_EXECINSTR, elf::SHF_MERGE, elf::SHF_TLS].map(|it| section.has(it));
            // An object without code may be a generated table, which must not change the code.
            if is_special.contains(&true) || !has_code[id.object] {
                continue;
            }
            // After `--emit-relocs`, another tool may move the sections apart.
            let continues = |&(first, output, _, end): &(InputSection, usize, u64, u64)| {
                (first.object, output) == (id.object, placement.output)
                    && section.align() <= program.section(first).align()
                    && end.checked_next_multiple_of(section.align() as u64)
                        == Some(placement.address)
                    && !program.keeps_relocations
            };
            let (first, start) =
                block.filter(continues).map_or((id, placement.address), |it| (it.0, it.2));
            block = Some((first, placement.output, start, placement.address + placement.size));
            found.blocks.insert(id, (first, (placement.address - start) as i64));

            // A weak definition may have lost to another.
            let prevails = |it: &&Symbol<'_>| {
                let address = placement.address as usize + it.start();
                !it.is_local() && program.global(it.name).is_some_and(|it| it.start() == address)
            };
            let globals = program.symbols_in(id).filter(prevails).filter(|it| !it.is_function());
            found.globals.extend(globals.map(|it| (it.name, (id, it.start() as i64))));
        }
        found
    }
}
