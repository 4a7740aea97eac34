//! Carries out the placements in the objects.

use std::collections::BTreeMap;

use object::elf::{self, Rel32, Sym32};
use object::read::elf::Sym;
use object::{LittleEndian, U32};
use rustc_hash::FxHashMap;

use crate::edit::Editor;
use crate::elf::{Elf, LE, Mapping, offset_of, word_at};
use crate::literal::{Literal, Literals};
use crate::order::{Order, Placed};
use crate::place::{Placement, Run, Unit};
use crate::{ALIAS_PREFIX, Packing, dwarf, pool::Pool, thumb};

const NOP: [u8; 2] = [0x00, 0xbf];

pub(crate) struct Rewriter<'a> {
    objects: &'a [Elf<'a>],
    order: &'a Order<'a>,
    literals: &'a Literals<'a>,
    packing: Packing,
    /// For the objects that have changed.
    editors: BTreeMap<usize, Editor<'a>>,
    /// The index of each symbol that has been added, by its object and name.
    added: FxHashMap<(usize, Vec<u8>), u32>,
}

impl<'a> Rewriter<'a> {
    pub(crate) fn new(
        objects: &'a [Elf<'a>],
        order: &'a Order<'a>,
        literals: &'a Literals<'a>,
        packing: Packing,
    ) -> Self {
        Rewriter {
            objects,
            order,
            literals,
            packing,
            editors: BTreeMap::new(),
            added: FxHashMap::default(),
        }
    }

    /// Ends each function where it will be cut. An object whose debug information cannot follow keeps its `pools`.
    pub(crate) fn trim_debug_information(&mut self, pools: &mut [Option<Pool>]) {
        let mut cuts: BTreeMap<usize, BTreeMap<usize, usize>> = BTreeMap::new();
        for (home, pool) in self.order.sections.iter().zip(&*pools) {
            pool.iter().for_each(|pool| {
                _ = cuts.entry(home.object).or_default().insert(home.section, pool.cut)
            });
        }
        cuts.retain(|&object, cuts| {
            let Some(sections) = dwarf::trim(&self.objects[object], cuts) else { return false };
            sections
                .into_iter()
                .for_each(|(section, data)| self.editor(object).set_data(section, data));
            true
        });
        for (home, pool) in self.order.sections.iter().zip(pools) {
            pool.take_if(|_| !cuts.contains_key(&home.object));
        }
    }

    pub(crate) fn apply(
        &mut self,
        run: &Run<'_>,
        placements: &[Placement],
        pools: &[Option<Pool>],
    ) {
        for ((index, unit), placement) in run.sections.clone().zip(&run.units).zip(placements) {
            if let Some(pool) = &pools[index] {
                self.rewrite_section(&self.order.sections[index], pool, unit, placement);
            }
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Vec<u8>> {
        let finish = |(index, object): (usize, &Elf<'_>)| {
            self.editors.remove(&index).map_or_else(|| object.bytes.to_vec(), Editor::finish)
        };
        self.objects.iter().enumerate().map(finish).collect()
    }

    fn rewrite_section(
        &mut self,
        home: &Placed,
        pool: &Pool,
        unit: &Unit<'_>,
        placement: &Placement,
    ) {
        let object = &self.objects[home.object];
        let section = &object.sections[home.section];
        let mut data = section.data[..unit.size].to_vec();
        for (load, &target) in unit.loads.iter().zip(&placement.targets) {
            let distance = target as isize - thumb::base(placement.start + load.offset) as isize;
            load.form.set_distance(&mut data[load.offset..], distance);
        }
        let (kept, of_pool): (Vec<_>, Vec<_>) =
            section.relocations.iter().copied().partition(|it| offset_of(it) < unit.size);
        // A word may go behind a function that is alive only through that word, or give way to the same
        // string of another object. So its reader still refers to what it names.
        let mut relocations = Vec::new();
        for word in of_pool {
            let (symbol, addend) =
                (word.r_sym(LE) as usize, word_at(section.data, offset_of(&word)));
            let symbol = match self.merged_offset(home.object, symbol, addend.unwrap_or_default()) {
                0 => symbol as u32,
                offset => self.alias(home.object, symbol, offset).1,
            };
            relocations.push(relocation(0, symbol, elf::R_ARM_NONE));
        }
        relocations.extend(kept);
        if self.packing == Packing::Loose {
            // Two functions may now have the same bytes and load different things. No linker must fold them.
            let name = format!("{ALIAS_PREFIX}{}.section.{}", home.object, home.section);
            let unique =
                self.import(home.object, name.as_bytes(), global(elf::STB_WEAK, elf::STT_NOTYPE));
            relocations.insert(0, relocation(0, unique, elf::R_ARM_NONE));
        }

        if !placement.literals.is_empty() && !(placement.start + data.len()).is_multiple_of(4) {
            data.extend(NOP);
        }
        let pool_start = (!placement.literals.is_empty()).then_some(data.len());
        for &literal in &placement.literals {
            let Literal { bytes, symbol } = *self.literals.get(literal);
            match symbol.zip(word_at(bytes, 0)) {
                Some(((source, symbol), addend)) => {
                    let (symbol, addend) = self.reach(home.object, source, symbol, addend);
                    relocations.push(relocation(data.len(), symbol, elf::R_ARM_ABS32));
                    data.extend(addend.to_le_bytes());
                }
                None => data.extend(bytes),
            }
        }

        self.move_symbols(home, pool, pool_start);
        let editor = self.editor(home.object);
        editor.headers[home.section].sh_addralign.set(LE, unit.align as u32);
        editor.set_data(home.section, data);
        editor.set_relocations(home.section, &relocations);
    }

    /// Ends the function at the cut, and marks the new pool as data.
    fn move_symbols(&mut self, home: &Placed, pool: &Pool, pool_start: Option<usize>) {
        let object = &self.objects[home.object];
        let entry =
            object.symbols_in(home.section).find(|it| it.mapping().is_some() && it.start() == 0);
        let editor = self.editor(home.object);
        for &index in &object.sections[home.section].symbols {
            let (old, new) = (&object.symbols[index], &mut editor.symbols[index]);
            let is_of_pool = old.mapping() == Some(Mapping::Data) && old.start() >= pool.data;
            match (is_of_pool, pool_start, entry) {
                (true, Some(start), _) => new.st_value.set(LE, start as u32),
                // A symbol cannot go without renumbering, so it repeats the first.
                (true, None, Some(entry)) => *new = *entry.entry,
                _ if old.end() > pool.cut => {
                    new.st_size.set(LE, pool.cut.saturating_sub(old.start()) as u32)
                }
                _ => {}
            }
        }
    }

    /// The symbol and addend by which `object` reaches what these are in the object `source`.
    fn reach(&mut self, object: usize, source: usize, index: usize, addend: u32) -> (u32, u32) {
        let symbol = &self.objects[source].symbols[index];
        if object == source {
            return (index as u32, addend);
        }
        if !symbol.entry.is_local() {
            // A reference may be weak only if the symbol may be missing.
            let is_weak = symbol.entry.is_weak() && symbol.entry.is_undefined(LE);
            let binding = if is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL };
            return (self.import(object, symbol.name, global(binding, elf::STT_NOTYPE)), addend);
        }
        let offset = self.merged_offset(source, index, addend);
        let (name, _) = self.alias(source, index, offset);
        (
            self.import(object, name.as_bytes(), global(elf::STB_GLOBAL, elf::STT_NOTYPE)),
            addend - offset,
        )
    }

    /// In a section of strings, the addend to the section's own symbol says which string is meant.
    fn merged_offset(&self, object: usize, index: usize, addend: u32) -> u32 {
        let (object, symbol) = (&self.objects[object], &self.objects[object].symbols[index]);
        if object.is_merged(symbol) && symbol.entry.st_type() == elf::STT_SECTION {
            addend
        } else {
            0
        }
    }

    /// The name and index of a global symbol at `offset` from a local one.
    fn alias(&mut self, object: usize, index: usize, offset: u32) -> (String, u32) {
        let (symbol, name) = (
            &self.objects[object].symbols[index],
            format!("{ALIAS_PREFIX}{object}.{index}.{offset}"),
        );
        let mut alias = global(
            elf::STB_GLOBAL,
            if symbol.is_function() { elf::STT_FUNC } else { elf::STT_NOTYPE },
        );
        alias.st_value.set(LE, symbol.entry.st_value(LE).wrapping_add(offset));
        let index = self.add_symbol(object, name.as_bytes(), alias, index);
        (name, index)
    }

    fn import(&mut self, object: usize, name: &[u8], symbol: Sym32<LittleEndian>) -> u32 {
        // The first symbol of every object is undefined.
        self.add_symbol(object, name, symbol, 0)
    }

    fn add_symbol(
        &mut self,
        object: usize,
        name: &[u8],
        symbol: Sym32<LittleEndian>,
        beside: usize,
    ) -> u32 {
        let key = (object, name.to_vec());
        let index = self.added.get(&key).copied();
        let index = index.unwrap_or_else(|| self.editor(object).add_symbol(name, symbol, beside));
        self.added.insert(key, index);
        index
    }

    fn editor(&mut self, object: usize) -> &mut Editor<'a> {
        self.editors.entry(object).or_insert_with(|| Editor::new(&self.objects[object]))
    }
}

fn global(binding: elf::SymbolBind, kind: elf::SymbolType) -> Sym32<LittleEndian> {
    Sym32 { st_info: elf::SymbolInfo::new(binding, kind), ..Sym32::default() }
}

fn relocation(offset: usize, symbol: u32, kind: elf::RelocationType) -> Rel32<LittleEndian> {
    Rel32 { r_offset: U32::new(LE, offset as u32), r_info: Rel32::r_info(LE, symbol, kind) }
}
