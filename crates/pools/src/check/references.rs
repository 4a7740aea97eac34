//! Proves that each relocated field leads to the same thing in both images.
//!
//! Most symbols have known values, by the map or by their names, and both fields must follow from those.
//! For the others, such as merged strings, the fields are solved for the values, which must then correspond.

use std::collections::BTreeMap;

use consthoist_objects::InputSection;
use object::elf;

use super::code::{Meaning, meaning};
use super::fields::{Base, Field, ones, signed};
use super::files::{Image, Object, Relocation, Symbol};
use super::map::Map;
use super::sections::Compared;
use super::symbols::Symbols;
use super::{Both, Difference, differs, differs_unless, veneers};

const WRONG: &str = "the address";

pub(super) struct References<'a> {
    objects: &'a [Object<'a>],
    images: &'a Both<Image<'a>>,
    map: &'a Map,
    symbols: &'a Symbols<'a>,
    /// The fields whose symbol has no known value, by its object and index, and the offset from it.
    unsolved: BTreeMap<(usize, usize, u32), Vec<Equation>>,
}

/// What one field says: that `symbol + bias` has this `value` in its `bits` bits from `shift` up.
#[derive(Clone, Copy)]
struct Equation {
    shift: u32,
    bits: u32,
    bias: Both<u32>,
    value: Both<u32>,
    /// Of the field, in the plain image.
    address: u32,
}

impl<'a> References<'a> {
    pub(super) fn new(
        objects: &'a [Object<'a>],
        images: &'a Both<Image<'a>>,
        map: &'a Map,
        symbols: &'a Symbols<'a>,
    ) -> Self {
        References { objects, images, map, symbols, unsolved: BTreeMap::new() }
    }

    /// Compares the fields at `place`, which a `relocation` of the section `home` has filled in.
    pub(super) fn compare(
        &mut self,
        home: &Compared<'_>,
        relocation: &Relocation,
        place: Both<u32>,
    ) -> Result<(), Difference> {
        let symbol = home.object.symbols.get(relocation.symbol);
        match symbol.zip(Field::of(relocation.kind)).ok_or_else(|| differs(WRONG, place.old))? {
            (symbol, Field::Instruction(length)) => {
                let is_same = self.instructions_agree(home, relocation, symbol, length, place);
                differs_unless(is_same == Some(true), "the instruction", place.old)
            }
            (symbol, Field::Value { encoding, shift, base }) => {
                let words = home
                    .outputs
                    .zip(place)
                    .try_map(|(output, at)| output.number(at, encoding.length()));
                let own = home.section.number(relocation.offset, encoding.length());
                let (words, own) = words.zip(own).ok_or_else(|| differs(WRONG, place.old))?;
                let addend = relocation.addend.unwrap_or(encoding.addend(own));
                let (bias, value) =
                    (Both { old: addend, new: addend }, words.map(|it| encoding.value(it)));
                let equation =
                    Equation { shift, bits: encoding.bits(), bias, value, address: place.old };
                if base == Base::Zero {
                    self.leads_to_what_is_kept(home.id.object, symbol, addend, place.old)?;
                }
                self.compare_values(home.id.object, relocation.symbol, equation, base, place)
            }
        }
    }

    /// Compares the fields that could not be compared alone.
    pub(super) fn finish(mut self) -> Result<(), Difference> {
        for ((object, symbol, offset), mut equations) in std::mem::take(&mut self.unsolved) {
            equations.sort_by_key(|it| it.shift);
            let (object, value) = (&self.objects[object], solve(&equations));
            let is_same =
                |value: Both<u32>| match merged_entry(object, &object.symbols[symbol], offset) {
                    Some(entry) if self.images.old.holds(value.old, entry) => {
                        self.images.new.holds(value.new, entry)
                    }
                    _ => {
                        self.correspond(value)
                            || !object.symbols[symbol].is_defined && value == Both::default()
                    }
                };
            differs_unless(value.is_some_and(is_same), WRONG, equations[0].address)?;
        }
        Ok(())
    }

    fn compare_values(
        &mut self,
        object: usize,
        index: usize,
        equation: Equation,
        base: Base,
        place: Both<u32>,
    ) -> Result<(), Difference> {
        let (symbol, Equation { value, address, .. }) =
            (&self.objects[object].symbols[index], equation);
        let is_not_loaded =
            symbol.section.is_some_and(|it| !self.objects[object].sections[it].has(elf::SHF_ALLOC));
        let bases = match base {
            _ if base == Base::Fixed || base == Base::Zero && is_not_loaded => {
                return differs_unless(value.old == value.new, WRONG, address);
            }
            Base::Place => vec![place],
            Base::ZeroOrPlace => vec![place, Both::default()],
            Base::Origin => self.origins(),
            Base::Zero | Base::Fixed => vec![Both::default()],
        };
        let from = |base: &Both<u32>| Equation {
            bias: equation.bias.zip(*base).map(|(a, b)| a.wrapping_sub(b)),
            ..equation
        };
        let values = self.values_of(object, symbol);
        let outcomes = bases
            .iter()
            .map(from)
            .flat_map(|it| values.iter().map(move |&value| it.holds_for(value)));
        if let Some(is_same) = outcomes.filter(|it| it.old).map(|it| it.new).max() {
            return differs_unless(is_same, WRONG, address);
        }

        // The addend to a section's own symbol says which of its strings is meant.
        let offset = if symbol.kind == elf::STT_SECTION { equation.bias.old } else { 0 };
        let mut equation = from(&bases[0]);
        equation.bias = equation.bias.plus(offset.wrapping_neg());
        // The symbol's entry in the global offset table is not the symbol, so such a field stands alone.
        if let Some(value) = solve(&[equation]).filter(|_| base != Base::Zero && !symbol.is_local) {
            return differs_unless(
                self.correspond(value) || value == Both::default(),
                WRONG,
                address,
            );
        }
        self.unsolved.entry((object, index, offset)).or_default().push(equation);
        Ok(())
    }

    /// `None` if bytes are missing, or a veneer is not understood.
    fn instructions_agree(
        &self,
        home: &Compared<'_>,
        relocation: &Relocation,
        symbol: &Symbol<'_>,
        length: u32,
        place: Both<u32>,
    ) -> Option<bool> {
        let bytes = home.outputs.zip(place).try_map(|(output, at)| output.at(at, length))?;
        let meanings = bytes.map(meaning);
        let Some(targets) = meanings.zip(place).try_map(|(it, at)| it.target(at)) else {
            // A call of a weak function that is missing has become a `nop`.
            return Some(bytes.old == bytes.new && !symbol.is_defined);
        };
        let is_branch = matches!(meanings.old, Meaning::Branch { .. });
        let sides = self.images.as_ref().zip(self.map.veneers.as_ref()).zip(targets);
        let targets = if is_branch {
            sides.try_map(|((image, veneers), it)| veneers::destination(image, veneers, it))?
        } else {
            targets
        };

        let distance = meaning(home.section.at(relocation.offset, length)?).target(0);
        let addend =
            relocation.addend.map(|it| it.wrapping_add(4)).or(distance).unwrap_or_default();
        let expected = self
            .values_of(home.id.object, symbol)
            .into_iter()
            .map(|it| it.map(|it| it & !1).plus(addend));
        let named = expected.filter(|it| it.old == targets.old).map(|it| it == targets).max();
        let is_skipped = !symbol.is_defined && [place, place.plus(length)].contains(&targets);
        Some(
            meanings.old.is_alike(meanings.new)
                && named.unwrap_or(is_skipped || self.correspond(targets)),
        )
    }

    /// The values that a `symbol` of an `object` may have. A global one may have been wrapped.
    fn values_of(&self, object: usize, symbol: &Symbol<'_>) -> Vec<Both<u32>> {
        let mut values = Vec::new();
        if !symbol.is_local {
            values.extend(self.symbols.values_of(symbol.name));
            values.extend(self.symbols.value_of_wrapper(symbol.name));
            values.extend(
                symbol
                    .name
                    .strip_prefix(b"__real_")
                    .into_iter()
                    .flat_map(|it| self.symbols.values_of(it)),
            );
        } else if let Some(section) = symbol.section {
            values.extend(
                self.map
                    .input(InputSection { object, section })
                    .map(|it| it.start.plus(symbol.value)),
            );
        } else {
            values.push(Both { old: symbol.value, new: symbol.value });
        }
        // GNU ld sets the Thumb bit after it has added an odd addend.
        for index in 0..values.len() {
            let value = values[index];
            values.extend((value.old & value.new & 1 == 1).then(|| value.map(|it| it - 1)));
        }
        values
    }

    /// Fails if the address is that of a literal which has gone.
    fn leads_to_what_is_kept(
        &self,
        object: usize,
        symbol: &Symbol<'_>,
        addend: u32,
        address: u32,
    ) -> Result<(), Difference> {
        let start =
            self.values_of(object, symbol).first().map(|it| it.old & !1).filter(|_| addend != 0);
        let home = start.and_then(|start| self.map.cut_section_at(start));
        let Some((start, (id, home))) = start.zip(home) else { return Ok(()) };
        match (home.kept..=home.size.old).contains(&(start - home.start.old).wrapping_add(addend)) {
            true => Err(Difference::Content { what: WRONG, address, suspects: [id].into() }),
            false => Ok(()),
        }
    }

    /// What a value may count from that is relative to the global offset table or to the data.
    fn origins(&self) -> Vec<Both<u32>> {
        let starts = self.images.old.loaded().zip(self.images.new.loaded());
        let starts = starts.map(|(old, new)| Both { old: old.address, new: new.address });
        self.symbols.values_of(b"_GLOBAL_OFFSET_TABLE_").chain(starts).collect()
    }

    fn correspond(&self, address: Both<u32>) -> bool {
        self.map.is_same_place(address) || self.symbols.has_values(address)
    }
}

impl Equation {
    fn holds_for(self, symbol: Both<u32>) -> Both<bool> {
        let holds = |((symbol, bias), value): ((u32, u32), u32)| {
            symbol.wrapping_add(bias) >> self.shift & ones(self.bits) == value
        };
        symbol.zip(self.bias).zip(self.value).map(holds)
    }
}

/// The value of the symbol for which all `equations` hold, which are in the order of their shifts. `None`
/// if there is none, or if they leave some of its bits open.
fn solve(equations: &[Equation]) -> Option<Both<u32>> {
    let (mut symbol, mut known_bits) = (Both::default(), 0);
    for &Equation { shift, bits, bias, value, .. } in equations {
        (shift <= known_bits).then_some(())?;
        // A distance in 31 bits stands for one in 32.
        let (value, bits) =
            if bits == 31 { (value.map(|it| signed(it, 31)), 32) } else { (value, bits) };
        if shift + bits > known_bits {
            let solve = |((low, bias), value): ((u32, u32), u32)| {
                (value << shift | low.wrapping_add(bias) & ones(shift)).wrapping_sub(bias)
            };
            (symbol, known_bits) = (symbol.zip(bias).zip(value).map(solve), shift + bits);
        }
    }
    let holds = |it: &Equation| it.holds_for(symbol) == Both { old: true, new: true };
    (known_bits == 32 && equations.iter().all(holds)).then_some(symbol)
}

/// The rest of the string or constant at `offset` from a `symbol`, if a linker merges its section.
fn merged_entry<'a>(object: &Object<'a>, symbol: &Symbol<'_>, offset: u32) -> Option<&'a [u8]> {
    let section = Some(&object.sections[symbol.section?]).filter(|it| it.has(elf::SHF_MERGE))?;
    let (start, unit) = (symbol.value.wrapping_add(offset) as usize, section.entry_size as usize);
    let rest = section.bytes.get(start..)?;
    let is_end = |character: &[u8]| character.iter().all(|&byte| byte == 0);
    match section.has(elf::SHF_STRINGS) {
        true => rest.get(..(rest.chunks(unit).position(is_end)? + 1) * unit),
        false => rest.get(..unit - start % unit),
    }
}
