//! Describes each constant as an origin plus an offset, in a way that holds under any layout.
//!
//! Two constants with the same origin are always the same distance apart, so one can serve as the
//! base of the other. The origin of a number or a fixed address is zero, and that of a variable is the
//! start of its [block](crate::variables).

use std::ops::Range;

use consthoist_objects::InputSection;
use consthoist_objects::elf::Symbol;
use consthoist_objects::thumb::{self, LoadForm};
use object::elf;
use rustc_hash::FxHashMap;

use crate::Options;
use crate::program::{Function, Program};
use crate::variables::Variables;

/// The value of a constant: an origin, by its index, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Literal {
    pub(crate) origin: usize,
    pub(crate) offset: i64,
}

/// The origins of words and of doublewords that need no relocation.
const NUMBERS: usize = 0;
const DOUBLES: usize = 1;

/// What a relocated word is made of: a symbol of an object, by their indices, and an addend.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) object: usize,
    pub(crate) symbol: usize,
    pub(crate) addend: u32,
}

pub(crate) struct Literals {
    /// The literal for each address that code builds. `None` if its symbol may mean something else in
    /// another object, as under `--wrap`.
    addresses: FxHashMap<Address, Option<Literal>>,
    /// For each origin but the two of numbers: its address, and whether any offset may be added.
    origins: Vec<Option<(Address, bool)>>,
}

impl Literal {
    pub(crate) fn number(value: u32) -> Literal {
        Literal { origin: NUMBERS, offset: value.into() }
    }

    /// In bytes.
    pub(crate) fn size(self) -> usize {
        if self.origin == DOUBLES { 8 } else { 4 }
    }
}

impl Literals {
    pub(crate) fn new(program: &Program<'_>, options: &Options<'_>) -> Literals {
        let (variables, is_set_to_number) = (Variables::new(program), options.is_set_to_number);
        let mut namer = Namer {
            program,
            variables,
            is_set_to_number,
            indices: FxHashMap::default(),
            origins: vec![None; 2],
        };
        let (mut addresses, mut low_halves) = (FxHashMap::default(), FxHashMap::default());
        for placed in &program.placed {
            let section = program.section(placed.id);
            for relocation in &section.relocations {
                let offset = relocation.r_offset as usize;
                let Some((own, linked)) =
                    section.word(offset).zip(program.linked_word(placed, offset))
                else {
                    continue;
                };
                let address = |addend| Address {
                    object: placed.id.object,
                    symbol: relocation.r_sym as usize,
                    addend,
                };
                let (moved, half) = (
                    address(thumb::move_immediate(own) as u32),
                    thumb::move_immediate(linked) as u16,
                );
                let (address, linked) = match relocation.r_type {
                    elf::R_ARM_ABS32 => (address(own), linked),
                    elf::R_ARM_THM_MOVT_ABS if low_halves.contains_key(&moved) => {
                        (moved, u32::from(half) << 16 | low_halves[&moved])
                    }
                    elf::R_ARM_THM_MOVW_ABS_NC => {
                        low_halves.insert(moved, u32::from(half));
                        continue;
                    }
                    _ => continue,
                };
                addresses.entry(address).or_insert_with(|| namer.literal(address, linked));
            }
        }
        Literals { addresses, origins: namer.origins }
    }

    /// The literal that a load of this `form` finds at `offset` in the section of a `function`.
    /// `None` if its value could change when it moves, as with a PC-relative relocation.
    pub(crate) fn at(
        &self,
        program: &Program<'_>,
        function: &Function<'_>,
        offset: usize,
        form: LoadForm,
    ) -> Option<Literal> {
        let (section, code) = (program.section(function.id), program.code(function.id)?);
        let low = section.word(offset)?;
        match (code.relocations_in(offset.saturating_sub(3)..offset + form.size()), form.size()) {
            ([], 4) => Some(Literal::number(low)),
            ([], _) => {
                let high = i64::from(section.word(offset + 4)?);
                Some(Literal { origin: DOUBLES, offset: high << 32 | i64::from(low) })
            }
            ([only], 4) if (only.r_offset, only.r_type) == (offset as u64, elf::R_ARM_ABS32) => {
                self.of_address(Address {
                    object: function.id.object,
                    symbol: only.r_sym as usize,
                    addend: low,
                })
            }
            _ => None,
        }
    }

    pub(crate) fn of_address(&self, address: Address) -> Option<Literal> {
        *self.addresses.get(&address)?
    }

    /// Whether a neighbour of the `literal` can be written as a literal too.
    pub(crate) fn has_neighbours(&self, literal: Literal) -> bool {
        self.origins[literal.origin].map_or(literal.origin == NUMBERS, |it| it.1)
    }

    /// How to relocate a word so that it holds the `literal`. `None` for a number.
    pub(crate) fn address(&self, literal: Literal) -> Option<Address> {
        let (origin, _) = self.origins[literal.origin]?;
        Some(Address { addend: origin.addend.wrapping_add(literal.offset as u32), ..origin })
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Origin<'a> {
    /// The start of a section, which for variables is the first of their block.
    Section(InputSection),
    Global(&'a [u8]),
    /// A string or constant in an `SHF_MERGE` section. The linker has deduplicated these, so the
    /// address in the plain image identifies the contents.
    Merged(u32),
}

/// Gives each origin its index.
struct Namer<'a> {
    program: &'a Program<'a>,
    variables: Variables<'a>,
    is_set_to_number: &'a (dyn Fn(&[u8]) -> bool + Sync),
    indices: FxHashMap<Origin<'a>, usize>,
    origins: Vec<Option<(Address, bool)>>,
}

impl Namer<'_> {
    /// The literal for an `address`, whose value in the plain image is `linked`.
    fn literal(&mut self, address: Address, linked: u32) -> Option<Literal> {
        let (program, Address { object, addend, .. }) = (self.program, address);
        let symbol = &program.objects[object].symbols[address.symbol];
        let home = match symbol.is_local() {
            true => Some((
                InputSection { object, section: symbol.section()? },
                symbol.entry.st_value as i64,
            )),
            false if program.is_wrapped(symbol.name) => return None,
            false if self.is_fixed_address(symbol.name) => return Some(Literal::number(linked)),
            false => self.variables.globals.get(symbol.name).copied(),
        };
        let addend = i64::from(addend as i32);
        // Adding to the address of a function would disturb its Thumb bit.
        let (origin, offset, is_data) = match home {
            Some((section, _)) if program.section(section).has(elf::SHF_MERGE) => {
                (Origin::Merged(linked), 0, false)
            }
            Some((section, offset)) => match self.variables.blocks.get(&section) {
                Some(&(first, start)) => {
                    (Origin::Section(first), start + offset + addend, !symbol.is_function())
                }
                None => (Origin::Section(section), offset + addend, false),
            },
            None => {
                let is_data = program.global(symbol.name).is_some_and(|it| !it.is_function())
                    && program.resolve(object, address.symbol as u32).is_none();
                (Origin::Global(symbol.name), addend, is_data)
            }
        };
        let origin = *self.indices.entry(origin).or_insert_with(|| {
            let addend = (addend - offset) as u32;
            self.origins.push(Some((Address { addend, ..address }, is_data)));
            self.origins.len() - 1
        });
        Some(Literal { origin, offset })
    }

    /// Whether a global symbol is just a name for an address that no layout changes.
    fn is_fixed_address(&self, name: &[u8]) -> bool {
        // A build that links twice may have a placeholder in its first script, which must not
        // change the code.
        const ADDRESSES: Range<u64> = 0x1_0000..0xffff_0000;
        let is_address =
            |it: &Symbol<'_>| it.section().is_none() && ADDRESSES.contains(&it.entry.st_value);
        !self.program.keeps_relocations
            && self.program.global(name).is_some_and(is_address)
            && (self.is_set_to_number)(name)
    }
}
