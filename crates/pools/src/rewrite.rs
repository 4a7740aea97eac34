//! Applies the layouts to the object files.
//!
//! The input is the [`Run`]s that `place` chose. For each section with a movable pool, the rewriter
//! cuts off the old pool, patches the offsets of the loads, appends the new pool with its
//! relocations, and updates mapping symbols and symbol sizes. The output is the bytes of all
//! objects, changed or not.

use std::collections::BTreeMap;

use consthoist_objects::InputSection;
use consthoist_objects::elf::{Editor, Elf, Mapping, Rel, Sym};
use consthoist_objects::thumb::{self, LoadForm, NOP};
use object::elf;
use rustc_hash::FxHashMap;

use crate::literal::{Literal, Literals};
use crate::place::{Layout, Run};
use crate::pool::{Pool, Pools};
use crate::program::Program;
use crate::{Error, Packing, aliases};

/// For each changed section, the length of the prefix that it keeps.
type Cuts = BTreeMap<InputSection, usize>;

pub(crate) struct Rewriter<'a> {
    program: &'a Program<'a>,
    literals: &'a Literals<'a>,
    packing: Packing,
    /// An editor for each object that has changed, by the object's index.
    editors: BTreeMap<usize, Editor<'a>>,
    /// For each object that has needed a global symbol, the indices of its global symbols by name.
    globals: FxHashMap<usize, FxHashMap<Vec<u8>, u32>>,
    cuts: Cuts,
}

/// The new contents of a section, while they are being built.
struct Draft {
    id: InputSection,
    data: Vec<u8>,
    relocations: Vec<Rel>,
}

impl<'a> Rewriter<'a> {
    pub(crate) fn new(
        program: &'a Program<'a>,
        literals: &'a Literals<'a>,
        packing: Packing,
    ) -> Self {
        let (editors, globals, cuts) = Default::default();
        Rewriter { program, literals, packing, editors, globals, cuts }
    }

    pub(crate) fn replace_sections(&mut self, sections: BTreeMap<InputSection, Vec<u8>>) {
        for (id, data) in sections {
            self.editor(id.object).set_data(id.section, data);
        }
    }

    pub(crate) fn apply(&mut self, run: &Run, pools: &Pools) {
        for (index, layout) in run.sections().zip(&run.layouts) {
            let Some(pool) = pools.get(index) else { continue };
            let mut draft = self.cut_off(self.program.placed[index].id, pool);
            self.retarget_loads(&mut draft, pool, layout, run);
            let new_pool = self.append_literals(&mut draft, layout);
            self.move_symbols(draft.id, pool, new_pool);

            let Draft { id, data, mut relocations } = draft;
            relocations.sort_by_key(|it| it.r_offset);
            let editor = self.editor(id.object);
            editor.headers[id.section].sh_addralign = layout.align as u64;
            editor.set_data(id.section, data);
            editor.set_relocations(id.section, &relocations);
            self.cuts.insert(id, pool.cut);
        }
    }

    pub(crate) fn finish(mut self) -> Result<(Vec<Vec<u8>>, Cuts), Error> {
        let finish = |(index, object): (usize, &Elf<'_>)| {
            self.editors.remove(&index).map_or_else(|| Ok(object.bytes.to_vec()), Editor::finish)
        };
        let objects =
            self.program.objects.iter().enumerate().map(finish).collect::<Result<_, _>>()?;
        Ok((objects, self.cuts))
    }

    /// Starts a draft from the section's bytes and relocations up to the cut.
    fn cut_off(&mut self, id: InputSection, pool: &Pool) -> Draft {
        let section = self.program.section(id);
        let (kept, pool_relocations): (Vec<_>, Vec<_>) =
            section.relocations.iter().cloned().partition(|it| it.r_offset < pool.cut as u64);
        let mut relocations = Vec::new();
        if self.packing == Packing::Loose {
            // Two functions may now have the same bytes and yet load different literals. A
            // relocation against a unique symbol keeps identical code folding from merging them.
            let name = aliases::name(format_args!("{}.{}", id.object, id.section));
            relocations.push(relocation(
                0,
                self.import(id.object, name.as_bytes()),
                elf::R_ARM_NONE,
            ));
        }
        // Keep an `R_ARM_NONE` reference to each target of the old pool, for `--gc-sections`. The
        // literal may move behind a function that only this literal keeps alive, or be replaced by
        // one that names the same string in another object.
        for word in pool_relocations {
            let addend = section.word(word.r_offset as usize).unwrap_or_default();
            let symbol = match self.merged_offset(id.object, word.r_sym as usize, addend) {
                0 => word.r_sym,
                offset => self.alias_of_symbol(id.object, id.object, word.r_sym as usize, offset),
            };
            relocations.push(relocation(0, symbol, elf::R_ARM_NONE));
        }
        relocations.extend(kept);
        Draft { id, data: section.data[..pool.cut].to_vec(), relocations }
    }

    /// Patches each load with the offset of its literal. Under `--emit-relocs`, a load from another
    /// section gets a relocation instead.
    fn retarget_loads(&mut self, draft: &mut Draft, pool: &Pool, layout: &Layout, run: &Run) {
        /// Compensates for `pc` reading four bytes ahead of the instruction.
        const ADDEND: isize = -4;
        for (load, &target) in pool.loads.iter().zip(&layout.targets) {
            let mut distance = target as isize - thumb::base(layout.start + load.offset) as isize;
            let host = run.layouts.partition_point(|it| it.start <= target) - 1;
            let section = self.program.placed[run.sections().start + host].id;
            if self.program.keeps_relocations && section != draft.id {
                let offset = (target - run.layouts[host].start) as u32;
                let word = self.alias(draft.id.object, section, offset, elf::STT_NOTYPE);
                let kind = if load.form == LoadForm::Ldr {
                    elf::R_ARM_THM_PC8
                } else {
                    elf::R_ARM_THM_PC12
                };
                draft.relocations.push(relocation(load.offset, word, kind));
                distance = ADDEND;
            }
            load.form.set_distance(&mut draft.data[load.offset..], distance);
        }
    }

    /// Appends the new pool to the draft, and returns its offset. `None` if the section gets no
    /// pool.
    fn append_literals(
        &mut self,
        Draft { id, data, relocations }: &mut Draft,
        layout: &Layout,
    ) -> Option<usize> {
        layout.literals.first()?;
        if !(layout.start + data.len()).is_multiple_of(4) {
            data.extend(NOP);
        }
        let start = data.len();
        for &literal in &layout.literals {
            let Literal { bytes, symbol } = *self.literals.get(literal);
            match symbol.zip(bytes.first_chunk()) {
                Some(((source, symbol), addend)) => {
                    let (symbol, addend) = self.translate_reference(
                        id.object,
                        source,
                        symbol,
                        u32::from_le_bytes(*addend),
                    );
                    relocations.push(relocation(data.len(), symbol, elf::R_ARM_ABS32));
                    data.extend(addend.to_le_bytes());
                }
                None => data.extend(bytes),
            }
        }
        Some(start)
    }

    /// Shrinks the function's symbol to exclude the old `pool`, and moves the pool's `$d` mapping
    /// symbol to `new_pool`.
    fn move_symbols(&mut self, id: InputSection, pool: &Pool, new_pool: Option<usize>) {
        let (object, section) = (&self.program.objects[id.object], self.program.section(id));
        let first = object.symbols_in(section).find(|it| it.mapping().is_some() && it.start() == 0);
        let editor = self.editor(id.object);
        for &index in &section.symbols {
            let (old, new) = (&object.symbols[index], &mut editor.symbols[index]);
            let is_of_pool = old.mapping() == Some(Mapping::Data) && old.start() >= pool.start;
            match (is_of_pool, new_pool, first) {
                (true, Some(start), _) => new.st_value = start as u64,
                // Deleting the `$d` would renumber the symbols, so make it a duplicate of the
                // mapping symbol at offset 0.
                (true, None, Some(first)) => *new = first.entry.clone(),
                _ if old.end() > pool.function_end() => {
                    new.st_size = pool.function_end().saturating_sub(old.start()) as u64
                }
                _ => {}
            }
        }
    }

    /// Translates a reference to symbol `index` plus `addend` in the object `source` into an
    /// equivalent symbol index and addend in `object`.
    fn translate_reference(
        &mut self,
        object: usize,
        source: usize,
        index: usize,
        addend: u32,
    ) -> (u32, u32) {
        let symbol = &self.program.objects[source].symbols[index];
        if object == source {
            (index as u32, addend)
        } else if !symbol.is_local() {
            (self.import(object, symbol.name), addend)
        } else {
            let offset = self.merged_offset(source, index, addend);
            (self.alias_of_symbol(object, source, index, offset), addend - offset)
        }
    }

    /// The part of `addend` that must go into an alias's value. Against the section symbol of an
    /// `SHF_MERGE` section, the addend selects the string or constant, so this is all of it.
    /// Otherwise it is 0.
    fn merged_offset(&self, object: usize, index: usize, addend: u32) -> u32 {
        let object = &self.program.objects[object];
        let symbol = &object.symbols[index];
        let is_merged = symbol.section().is_some_and(|it| object.sections[it].has(elf::SHF_MERGE));
        if is_merged && symbol.is_section() { addend } else { 0 }
    }

    /// Defines an alias at `offset` from the local symbol `index` of the object `source`. Returns
    /// the alias's symbol index in the object `user`.
    fn alias_of_symbol(&mut self, user: usize, source: usize, index: usize, offset: u32) -> u32 {
        let symbol = &self.program.objects[source].symbols[index];
        let section =
            InputSection { object: source, section: symbol.section().unwrap_or_default() };
        let kind = if symbol.is_function() { elf::STT_FUNC } else { elf::STT_NOTYPE };
        self.alias(user, section, (symbol.entry.st_value as u32).wrapping_add(offset), kind)
    }

    /// Defines a global symbol with this `value` in a `section`, and returns its index in the object `user`.
    fn alias(
        &mut self,
        user: usize,
        section: InputSection,
        value: u32,
        kind: elf::SymbolType,
    ) -> u32 {
        let name = aliases::name(format_args!(
            "{}.{}.{value}.{}",
            section.object, section.section, kind.0
        ));
        let symbol = Sym {
            section: Some(section.section as u32),
            st_value: value.into(),
            ..undefined(elf::SymbolInfo::new(elf::STB_GLOBAL, kind))
        };
        self.add_symbol(section.object, name.as_bytes(), symbol);
        self.import(user, name.as_bytes())
    }

    /// Returns the index of the global symbol `name` in `object`, adding an undefined one if need
    /// be. That one is weak, so that the linker still extracts archive members in the same order.
    fn import(&mut self, object: usize, name: &[u8]) -> u32 {
        self.add_symbol(
            object,
            name,
            undefined(elf::SymbolInfo::new(elf::STB_WEAK, elf::STT_NOTYPE)),
        )
    }

    /// Returns the index of the global symbol with this `name`, which is added unless the object has one.
    fn add_symbol(&mut self, object: usize, name: &[u8], symbol: Sym) -> u32 {
        let file = &self.program.objects[object];
        let own = file.symbols.iter().zip(0..).filter(|(it, _)| !it.is_local());
        let globals = self
            .globals
            .entry(object)
            .or_insert_with(|| own.map(|(it, index)| (it.name.to_vec(), index)).collect());
        let editor = self.editors.entry(object).or_insert_with(|| Editor::new(file));
        *globals.entry(name.to_vec()).or_insert_with(|| editor.add_symbol(name, symbol))
    }

    fn editor(&mut self, object: usize) -> &mut Editor<'a> {
        self.editors.entry(object).or_insert_with(|| Editor::new(&self.program.objects[object]))
    }
}

fn undefined(st_info: elf::SymbolInfo) -> Sym {
    let st_other = elf::STV_DEFAULT.into();
    Sym {
        section: None,
        st_name: 0,
        st_info,
        st_other,
        st_shndx: elf::SHN_UNDEF,
        st_value: 0,
        st_size: 0,
    }
}

fn relocation(offset: usize, r_sym: u32, r_type: elf::RelocationType) -> Rel {
    Rel { r_offset: offset as u64, r_sym, r_type, r_addend: 0 }
}
