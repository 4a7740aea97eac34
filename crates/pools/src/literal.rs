//! Interns the literals of a link. Two get the same id only if they are equal under any layout.

use consthoist_objects::InputSection;
use consthoist_objects::elf::Rel;
use object::elf;
use rustc_hash::FxHashMap;

use crate::program::{PlacedSection, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LiteralId(pub(crate) usize);

/// The first occurrence of a literal, from which new pools copy it.
pub(crate) struct Literal<'a> {
    pub(crate) bytes: &'a [u8],
    /// For an `R_ARM_ABS32` literal, the indices of its object and of its symbol. `bytes` is then
    /// the addend.
    pub(crate) symbol: Option<(usize, usize)>,
}

/// What makes two literals equal.
#[derive(PartialEq, Eq, Hash)]
enum LiteralKey<'a> {
    Value(&'a [u8]),
    Global {
        name: &'a [u8],
        addend: u32,
    },
    Local {
        section: InputSection,
        offset: u32,
    },
    /// The address of a string or constant in an `SHF_MERGE` section. The linker has deduplicated
    /// these, so the address in the plain image identifies the contents.
    Merged(u32),
}

pub(crate) struct Literals<'a> {
    program: &'a Program<'a>,
    ids: FxHashMap<LiteralKey<'a>, LiteralId>,
    literals: Vec<Literal<'a>>,
}

impl<'a> Literals<'a> {
    pub(crate) fn new(program: &'a Program<'a>) -> Literals<'a> {
        Literals { program, ids: FxHashMap::default(), literals: Vec::new() }
    }

    pub(crate) fn get(&self, id: LiteralId) -> &Literal<'a> {
        &self.literals[id.0]
    }

    /// Interns the `size` bytes at `offset` in the section `placed`, with their `relocation`.
    /// `None` if their value could change when they move, as with a PC-relative relocation or a
    /// `--wrap`ped symbol.
    pub(crate) fn add(
        &mut self,
        placed: &PlacedSection,
        offset: usize,
        size: usize,
        relocation: Option<&Rel>,
    ) -> Option<LiteralId> {
        let bytes = self.program.section(placed.id).data.get(offset..offset + size)?;
        let key = match relocation {
            None => LiteralKey::Value(bytes),
            Some(it) if it.r_type == elf::R_ARM_ABS32 && size == 4 => {
                self.address_key(placed, offset, it)?
            }
            Some(_) => return None,
        };
        Some(*self.ids.entry(key).or_insert_with(|| {
            let symbol = relocation.map(|it| (placed.id.object, it.r_sym as usize));
            self.literals.push(Literal { bytes, symbol });
            LiteralId(self.literals.len() - 1)
        }))
    }

    fn address_key(
        &self,
        placed: &PlacedSection,
        offset: usize,
        relocation: &Rel,
    ) -> Option<LiteralKey<'a>> {
        let (program, object) = (self.program, placed.id.object);
        let symbol = &program.objects[object].symbols[relocation.r_sym as usize];
        let addend = program.section(placed.id).word(offset)?;
        if !symbol.is_local() {
            return (!program.is_wrapped(symbol.name))
                .then_some(LiteralKey::Global { name: symbol.name, addend });
        }
        let section = InputSection { object, section: symbol.section()? };
        if !program.section(section).has(elf::SHF_MERGE) {
            let offset = (symbol.entry.st_value as u32).wrapping_add(addend);
            return Some(LiteralKey::Local { section, offset });
        }
        let output = &program.image.sections[placed.output];
        output
            .word((placed.address + offset).checked_sub(output.address())?)
            .map(LiteralKey::Merged)
    }
}
