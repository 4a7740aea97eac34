//! Adds the global symbols by which one object refers to the symbols of another.

use consthoist_objects::InputSection;
use consthoist_objects::elf::{Editor, Sym};
use object::elf;
use rustc_hash::FxHashMap;

use super::relocations::{Maps, moved_addend};
use crate::aliases;
use crate::literal::Address;
use crate::offsets::OffsetMap;
use crate::program::Program;

pub(super) struct Globals<'a> {
    program: &'a Program<'a>,
    maps: &'a Maps<'a>,
    /// Indexed by object. `None` until it needs a global symbol.
    tables: Vec<Option<Table<'a>>>,
}

struct Table<'a> {
    editor: Editor<'a>,
    /// The indices of the object's global symbols, by name.
    indices: FxHashMap<Vec<u8>, u32>,
}

impl<'a> Globals<'a> {
    pub(super) fn new(program: &'a Program<'a>, maps: &'a Maps<'a>) -> Globals<'a> {
        Globals { program, maps, tables: program.objects.iter().map(|_| None).collect() }
    }

    /// For each object, an editor if it has needed a global symbol.
    pub(super) fn into_editors(self) -> Vec<Option<Editor<'a>>> {
        self.tables.into_iter().map(|it| Some(it?.editor)).collect()
    }

    /// The symbol index and the addend that give an `address` in the object `user`, after the edits.
    pub(super) fn translate(&mut self, address: Address, user: usize) -> (u32, u32) {
        let symbol = &self.program.objects[address.object].symbols[address.symbol];
        let addend = moved_addend(self.maps, address, OffsetMap::get);
        if user == address.object {
            (address.symbol as u32, addend)
        } else if !symbol.is_local() {
            (self.import(user, symbol.name), addend)
        } else {
            (self.alias_of(address, user), addend - self.merged_offset(address))
        }
    }

    /// A symbol of the object of an `address`, which keeps alive what that address points at.
    pub(super) fn symbol_of_target(&mut self, address: Address) -> u32 {
        match self.merged_offset(address) {
            0 => address.symbol as u32,
            _ => self.alias_of(address, address.object),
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
    fn alias_of(&mut self, address: Address, user: usize) -> u32 {
        let symbol = &self.program.objects[address.object].symbols[address.symbol];
        let home =
            InputSection { object: address.object, section: symbol.section().unwrap_or_default() };
        let start = self.maps.get(home).map_or(symbol.start(), |it| it.get(symbol.start())) as u32;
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
        let Table { editor, indices } = self.tables[object].get_or_insert_with(|| Table {
            editor: Editor::new(file),
            indices: own.map(|(it, index)| (it.name.to_vec(), index)).collect(),
        });
        *indices.entry(name.to_vec()).or_insert_with(|| editor.add_symbol(name, symbol))
    }
}

pub(super) fn defined(
    binding: elf::SymbolBind,
    kind: elf::SymbolType,
    home: InputSection,
    value: u32,
) -> Sym {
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
