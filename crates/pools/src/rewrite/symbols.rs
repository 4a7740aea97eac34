//! Edits the symbol tables: moves symbols, renews mapping symbols, and lets one object refer to the
//! symbols of another.

use std::collections::BTreeMap;
use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::elf::{Editor, Elf, Sym};
use object::elf;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::relocations::{Maps, moved_addend};
use crate::literal::Address;
use crate::offsets::OffsetMap;
use crate::program::Program;
use crate::{Error, aliases};

/// An editor for each object that has changed.
pub(super) struct Editors<'a> {
    program: &'a Program<'a>,
    editors: BTreeMap<usize, Editor<'a>>,
    /// For each object that has needed a global symbol, the indices of its global symbols by name.
    globals: FxHashMap<usize, FxHashMap<Vec<u8>, u32>>,
    /// For each object that has got mapping symbols, the `st_name` of `$t` and of `$d`.
    mapping_names: FxHashMap<usize, [u32; 2]>,
}

impl<'a> Editors<'a> {
    pub(super) fn new(program: &'a Program<'a>) -> Editors<'a> {
        let (editors, globals, mapping_names) = Default::default();
        Editors { program, editors, globals, mapping_names }
    }

    pub(super) fn of(&mut self, object: usize) -> &mut Editor<'a> {
        self.editors.entry(object).or_insert_with(|| Editor::new(&self.program.objects[object]))
    }

    /// The contents of every object.
    pub(super) fn finish(mut self) -> Result<Vec<Vec<u8>>, Error> {
        let objects = self.program.objects.iter().enumerate();
        let objects: Vec<_> =
            objects.map(|(index, object)| (object, self.editors.remove(&index))).collect();
        let finish = |(object, editor): (&Elf<'_>, Option<Editor<'_>>)| {
            editor.map_or_else(|| Ok(object.bytes.to_vec()), Editor::finish)
        };
        Ok(objects.into_par_iter().map(finish).collect::<Result<_, _>>()?)
    }

    /// Moves the symbols of the section `id` through its `map`. A function's size then covers the
    /// pool that follows it, whoever reads that.
    pub(super) fn move_symbols(&mut self, id: InputSection, map: &OffsetMap) {
        let (symbols, section) =
            (&self.program.objects[id.object].symbols, self.program.section(id));
        let editor = self.of(id.object);
        for &index in &section.symbols {
            let (old, new) = (&symbols[index], &mut editor.symbols[index]);
            let start = map.get(old.start());
            new.st_value = start as u64 + (old.entry.st_value - old.start() as u64);
            new.st_size = (map.get(old.end()) - start) as u64;
        }
    }

    /// Renews the mapping symbols of the code section `id`, which has this `data` and `size`.
    pub(super) fn mark_data(&mut self, id: InputSection, data: &[Range<usize>], size: usize) {
        let (symbols, section) =
            (&self.program.objects[id.object].symbols, self.program.section(id));
        let editor = self
            .editors
            .entry(id.object)
            .or_insert_with(|| Editor::new(&self.program.objects[id.object]));
        let names = self
            .mapping_names
            .entry(id.object)
            .or_insert_with(|| [b"$t", b"$d"].map(|it| editor.add_symbol_name(it)));
        let mark = |offset: usize, name: u32| Sym {
            st_name: name,
            ..defined(elf::STB_LOCAL, elf::STT_NOTYPE, id, offset as u32)
        };
        let changes = data.iter().flat_map(|it| [(it.start, names[1]), (it.end, names[0])]);
        let mut marks = [(0, names[0])].into_iter().chain(changes).filter(|it| it.0 < size);
        // Reuse the old symbols. Deleting one would renumber the others, so any that is left over
        // repeats the first.
        for &index in section.symbols.iter().filter(|&&it| symbols[it].mapping().is_some()) {
            let (offset, name) = marks.next().unwrap_or((0, names[0]));
            editor.symbols[index] = mark(offset, name);
        }
        editor.symbols.extend(marks.map(|(offset, name)| mark(offset, name)));
    }

    /// The symbol index and the addend that give an `address` in the object `user`, after the edits.
    pub(super) fn translate(
        &mut self,
        maps: &Maps<'_>,
        address: Address,
        user: usize,
    ) -> (u32, u32) {
        let symbol = &self.program.objects[address.object].symbols[address.symbol];
        let addend = moved_addend(self.program, maps, address, OffsetMap::get);
        if user == address.object {
            (address.symbol as u32, addend)
        } else if !symbol.is_local() {
            (self.import(user, symbol.name), addend)
        } else {
            (self.alias_of(maps, address, user), addend - self.merged_offset(address))
        }
    }

    /// A symbol of the object of an `address`, which keeps alive what that address points at.
    pub(super) fn symbol_of_target(&mut self, maps: &Maps<'_>, address: Address) -> u32 {
        match self.merged_offset(address) {
            0 => address.symbol as u32,
            _ => self.alias_of(maps, address, address.object),
        }
    }

    /// The part of an addend that must go into an alias's value. Against the section symbol of an
    /// `SHF_MERGE` section, the addend selects the string or constant, so this is all of it.
    /// Otherwise it is 0.
    fn merged_offset(&self, Address { object, symbol, addend }: Address) -> u32 {
        let object = &self.program.objects[object];
        let symbol = &object.symbols[symbol];
        let is_merged = symbol.section().is_some_and(|it| object.sections[it].has(elf::SHF_MERGE));
        if is_merged && symbol.is_section() { addend } else { 0 }
    }

    /// Defines an alias for the local symbol of an `address`, and returns its index in the object `user`.
    fn alias_of(&mut self, maps: &Maps<'_>, address: Address, user: usize) -> u32 {
        let symbol = &self.program.objects[address.object].symbols[address.symbol];
        let home =
            InputSection { object: address.object, section: symbol.section().unwrap_or_default() };
        let start = maps.get(&home).map_or(symbol.start(), |it| it.get(symbol.start())) as u32;
        let value = (start | (symbol.entry.st_value as u32 - symbol.start() as u32))
            .wrapping_add(self.merged_offset(address));
        self.alias(
            user,
            home,
            value,
            if symbol.is_function() { elf::STT_FUNC } else { elf::STT_NOTYPE },
        )
    }

    /// Defines a global symbol with this `value` in a `section`, and returns its index in the object `user`.
    pub(super) fn alias(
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
        self.add_global(
            section.object,
            name.as_bytes(),
            defined(elf::STB_GLOBAL, kind, section, value),
        );
        self.import(user, name.as_bytes())
    }

    /// Returns the index of the global symbol `name` in `object`, adding an undefined one if need
    /// be. That one is weak, so that the linker still extracts archive members in the same order.
    pub(super) fn import(&mut self, object: usize, name: &[u8]) -> u32 {
        self.add_global(object, name, undefined(elf::STB_WEAK, elf::STT_NOTYPE))
    }

    /// Returns the index of the global symbol with this `name`, which is added unless the object has one.
    fn add_global(&mut self, object: usize, name: &[u8], symbol: Sym) -> u32 {
        let file = &self.program.objects[object];
        let own = file.symbols.iter().zip(0..).filter(|(it, _)| !it.is_local());
        let globals = self
            .globals
            .entry(object)
            .or_insert_with(|| own.map(|(it, index)| (it.name.to_vec(), index)).collect());
        let editor = self.editors.entry(object).or_insert_with(|| Editor::new(file));
        *globals.entry(name.to_vec()).or_insert_with(|| editor.add_symbol(name, symbol))
    }
}

fn defined(binding: elf::SymbolBind, kind: elf::SymbolType, home: InputSection, value: u32) -> Sym {
    Sym { section: Some(home.section as u32), st_value: value.into(), ..undefined(binding, kind) }
}

fn undefined(binding: elf::SymbolBind, kind: elf::SymbolType) -> Sym {
    let (st_info, st_other) = (elf::SymbolInfo::new(binding, kind), elf::STV_DEFAULT.into());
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
