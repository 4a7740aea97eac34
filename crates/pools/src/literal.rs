//! Tells which literals of a link are the same, wherever things come to lie.

use consthoist_objects::InputSection;
use consthoist_objects::elf::Rel;
use object::elf;
use rustc_hash::FxHashMap;

use crate::program::{Placed, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LiteralId(pub(crate) usize);

/// One place where a literal stands, from which it can be copied.
pub(crate) struct Literal<'a> {
    pub(crate) bytes: &'a [u8],
    /// If it is an address: the object, and the index of the symbol that the bytes are added to.
    pub(crate) symbol: Option<(usize, usize)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Value(&'a [u8]),
    Global {
        name: &'a [u8],
        addend: u32,
    },
    Local {
        section: InputSection,
        offset: u32,
    },
    /// A string or constant of which the linker has kept one copy, by its address in the image.
    Merged(u32),
}

pub(crate) struct Literals<'a> {
    program: &'a Program<'a>,
    ids: FxHashMap<Identity<'a>, LiteralId>,
    literals: Vec<Literal<'a>>,
}

impl<'a> Literals<'a> {
    pub(crate) fn new(program: &'a Program<'a>) -> Literals<'a> {
        Literals { program, ids: FxHashMap::default(), literals: Vec::new() }
    }

    pub(crate) fn get(&self, id: LiteralId) -> &Literal<'a> {
        &self.literals[id.0]
    }

    /// The `size` bytes at `offset` in a section, with their `relocation`. `None` if they would mean
    /// something else in another place.
    pub(crate) fn add(
        &mut self,
        home: &Placed,
        offset: usize,
        size: usize,
        relocation: Option<&Rel>,
    ) -> Option<LiteralId> {
        let bytes = self.program.section(home.id).data.get(offset..offset + size)?;
        let identity = match relocation {
            None => Identity::Value(bytes),
            Some(it) if it.r_type == elf::R_ARM_ABS32 && size == 4 => {
                self.address(home, offset, it)?
            }
            Some(_) => return None,
        };
        Some(*self.ids.entry(identity).or_insert_with(|| {
            let symbol = relocation.map(|it| (home.id.object, it.r_sym as usize));
            self.literals.push(Literal { bytes, symbol });
            LiteralId(self.literals.len() - 1)
        }))
    }

    fn address(&self, home: &Placed, offset: usize, relocation: &Rel) -> Option<Identity<'a>> {
        let (program, object) = (self.program, home.id.object);
        let symbol = &program.objects[object].symbols[relocation.r_sym as usize];
        let addend = program.section(home.id).word(offset)?;
        if !symbol.is_local() {
            return (!program.is_wrapped(symbol.name))
                .then_some(Identity::Global { name: symbol.name, addend });
        }
        let section = InputSection { object, section: symbol.section()? };
        if !program.section(section).has(elf::SHF_MERGE) {
            let offset = (symbol.entry.st_value as u32).wrapping_add(addend);
            return Some(Identity::Local { section, offset });
        }
        let output = &program.image.sections[home.output];
        output.word((home.address + offset).checked_sub(output.address())?).map(Identity::Merged)
    }
}
