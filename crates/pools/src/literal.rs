//! Describes each constant as an origin plus an offset, in a way that holds under any layout.
//!
//! Two constants with the same origin are always the same distance apart, so one can serve as the
//! base of the other. The origin of a number or a fixed address is zero. Variables have a common origin if they are in
//! one *block*: adjacent sections of one object, of which none is aligned more strictly than the
//! first. The distances within a block depend neither on its address nor on other objects.

use std::ops::Range;

use consthoist_objects::elf::Symbol;
use consthoist_objects::thumb::LoadForm;
use consthoist_objects::{Content, InputSection};
use object::elf;
use rustc_hash::FxHashMap;

use crate::program::{Function, Program};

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
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) object: usize,
    pub(crate) symbol: usize,
    pub(crate) addend: u32,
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

pub(crate) struct Literals<'a> {
    program: &'a Program<'a>,
    is_set_to_number: &'a dyn Fn(&[u8]) -> bool,
    /// For each section of variables, the first section of its block, and its offset from that.
    blocks: FxHashMap<InputSection, (InputSection, i64)>,
    /// The section and the offset of each global variable in those sections.
    variables: FxHashMap<&'a [u8], (InputSection, i64)>,
    indices: FxHashMap<Origin<'a>, usize>,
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

impl<'a> Literals<'a> {
    pub(crate) fn new(
        program: &'a Program<'a>,
        is_set_to_number: &'a dyn Fn(&[u8]) -> bool,
    ) -> Literals<'a> {
        let (blocks, variables, indices) = Default::default();
        let mut literals = Literals {
            program,
            is_set_to_number,
            blocks,
            variables,
            indices,
            origins: vec![None; 2],
        };
        literals.find_blocks();
        literals
    }

    fn find_blocks(&mut self) {
        let program = self.program;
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
            self.blocks.insert(id, (first, (placement.address - start) as i64));

            // A weak definition may have lost to another.
            let prevails = |it: &&Symbol<'_>| {
                let address = placement.address as usize + it.start();
                !it.is_local() && program.global(it.name).is_some_and(|it| it.start() == address)
            };
            let globals = program.symbols_in(id).filter(prevails).filter(|it| !it.is_function());
            self.variables.extend(globals.map(|it| (it.name, (id, it.start() as i64))));
        }
    }

    /// The literal that a load of this `form` finds at `offset` in the section of a `function`.
    /// `None` if its value could change when it moves, as with a PC-relative relocation.
    pub(crate) fn at(
        &mut self,
        function: &Function<'_>,
        offset: usize,
        form: LoadForm,
    ) -> Option<Literal> {
        let (section, code) = (self.program.section(function.id), self.program.code(function.id)?);
        let low = section.word(offset)?;
        match (code.relocations_in(offset.saturating_sub(3)..offset + form.size()), form.size()) {
            ([], 4) => Some(Literal::number(low)),
            ([], _) => {
                let high = i64::from(section.word(offset + 4)?);
                Some(Literal { origin: DOUBLES, offset: high << 32 | i64::from(low) })
            }
            ([only], 4) if (only.r_offset, only.r_type) == (offset as u64, elf::R_ARM_ABS32) => {
                let address = Address {
                    object: function.id.object,
                    symbol: only.r_sym as usize,
                    addend: low,
                };
                self.of_address(address, self.program.linked_word(function, offset)?)
            }
            _ => None,
        }
    }

    /// The literal for an `address`, whose value in the plain image is `linked`. `None` if its
    /// symbol may mean something else in another object, as under `--wrap`.
    pub(crate) fn of_address(&mut self, address: Address, linked: u32) -> Option<Literal> {
        let (program, Address { object, addend, .. }) = (self.program, address);
        let symbol = &program.objects[object].symbols[address.symbol];
        let home = match symbol.is_local() {
            true => Some((
                InputSection { object, section: symbol.section()? },
                symbol.entry.st_value as i64,
            )),
            false if program.is_wrapped(symbol.name) => return None,
            false if self.is_fixed_address(symbol.name) => return Some(Literal::number(linked)),
            false => self.variables.get(symbol.name).copied(),
        };
        let addend = i64::from(addend as i32);
        // Adding to the address of a function would disturb its Thumb bit.
        let (origin, offset, is_data) = match home {
            Some((section, _)) if program.section(section).has(elf::SHF_MERGE) => {
                (Origin::Merged(linked), 0, false)
            }
            Some((section, offset)) => match self.blocks.get(&section) {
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
