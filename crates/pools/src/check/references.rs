//! Proves that each relocated field refers to the same thing in both images.
//!
//! The old and new values of most symbols are known, from the map or by name, and each field must
//! match its symbol's value. For the other symbols, such as those of merged strings, the value is
//! recovered from the fields themselves, and the old and new values must then correspond.

use std::collections::BTreeMap;

use consthoist_objects::InputSection;
use object::elf;
use smallvec::{SmallVec, smallvec};

use super::fields::{Base, Field, ones, signed};
use super::files::{Image, Object, Relocation, Symbol};
use super::map::Map;
use super::pc_use::{PcUse, pc_use};
use super::sections::ComparedSection;
use super::symbols::Symbols;
use super::{Both, Difference, differs, differs_unless, veneers};
use crate::Position;

const THE_ADDRESS: &str = "the address";

/// The pairs of an old and a new value that a symbol or a base may have.
type Values = SmallVec<[Both<u32>; 2]>;

pub(super) struct References<'a> {
    objects: &'a [Object<'a>],
    images: &'a Both<Image<'a>>,
    map: &'a Map,
    symbols: &'a Symbols<'a>,
    /// The fields whose symbol has no known value, keyed by object index, symbol index and offset
    /// from the symbol. They are solved together, since `movw` and `movt` each give only half an
    /// address.
    unsolved: BTreeMap<(usize, usize, u32), Vec<Equation>>,
}

/// What one relocated field says of its symbol: the `bits` bits of `symbol + bias` from bit `shift`
/// up equal `value`. `bias` is the addend less the relocation's base.
#[derive(Clone, Copy)]
struct Equation {
    shift: u32,
    bits: u32,
    bias: Both<u32>,
    value: Both<u32>,
    /// The field's address in the plain image.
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

    /// A copy with nothing deferred yet, for another thread. It must be [joined](Self::join) again.
    pub(super) fn fork(&self) -> Self {
        References { unsolved: BTreeMap::new(), ..*self }
    }

    pub(super) fn join(&mut self, forked: Self) {
        for (key, equations) in forked.unsolved {
            self.unsolved.entry(key).or_default().extend(equations);
        }
    }

    /// Compares the old and the new field at `place`, which a `relocation` of the section
    /// `compared` has filled in.
    pub(super) fn compare(
        &mut self,
        compared: &ComparedSection<'_>,
        relocation: &Relocation,
        place: Both<u32>,
    ) -> Result<(), Difference> {
        let symbol = compared.object.symbols.get(relocation.symbol);
        match symbol
            .zip(Field::of(relocation.kind))
            .ok_or_else(|| differs(THE_ADDRESS, place.old))?
        {
            (symbol, Field::Instruction(length)) => {
                let is_same = self.instructions_agree(compared, relocation, symbol, length, place);
                differs_unless(is_same == Some(true), "the instruction", place.old)
            }
            (symbol, Field::Value { encoding, shift, base }) => {
                let words = compared
                    .outputs
                    .zip(place)
                    .try_map(|(output, at)| output.number(at, encoding.length()));
                let own = compared.section.number(relocation.offset, encoding.length());
                let (words, own) = words.zip(own).ok_or_else(|| differs(THE_ADDRESS, place.old))?;
                let addend = relocation.addend.unwrap_or(encoding.addend(own));
                // Against any other symbol, the addend of a relative field only makes up for `pc`.
                let bias = match base != Base::Place || symbol.kind == elf::STT_SECTION {
                    true => self.addends(compared.id.object, symbol, addend, place.old)?,
                    false => Both { old: addend, new: addend },
                };
                let value = words.map(|it| encoding.value(it));
                let equation =
                    Equation { shift, bits: encoding.bits(), bias, value, address: place.old };
                self.compare_values(compared.id.object, relocation.symbol, equation, base, place)
            }
        }
    }

    /// Whether `value` holds, in each image, the address that a `symbol` of an `object` plus an
    /// `addend` gives. If the symbol's value is not known, this is assumed, and left to
    /// [`References::finish`]. `address` is that of the instruction which asks, for errors.
    pub(super) fn is_address(
        &mut self,
        object: usize,
        (symbol, addend): (usize, u32),
        value: Both<u32>,
        address: u32,
    ) -> bool {
        let bias = self.objects[object]
            .symbols
            .get(symbol)
            .map(|it| self.addends(object, it, addend, address));
        let Some(Ok(bias)) = bias else { return false };
        let equation = Equation { shift: 0, bits: 32, bias, value, address };
        self.compare_values(object, symbol, equation, Base::Zero, Both::default()).is_ok()
    }

    /// Solves and checks the fields that were deferred to `unsolved`.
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
            differs_unless(value.is_some_and(is_same), THE_ADDRESS, equations[0].address)?;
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
                return differs_unless(value.old == value.new, THE_ADDRESS, address);
            }
            Base::Place => smallvec![place],
            Base::ZeroOrPlace => smallvec![place, Both::default()],
            Base::GotOrStatic => self.got_or_static_bases(),
            Base::Zero | Base::Fixed => smallvec![Both::default()],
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
            return differs_unless(is_same, THE_ADDRESS, address);
        }

        // Against a section symbol, the addend selects which merged string or constant is meant.
        let offset = if symbol.kind == elf::STT_SECTION { equation.bias.old } else { 0 };
        let mut equation = from(&bases[0]);
        equation.bias = equation.bias.plus(offset.wrapping_neg());
        // A relative field may refer to a global symbol's GOT entry and not to the symbol, so solve
        // it apart from the symbol's other fields.
        if let Some(value) = solve(&[equation]).filter(|_| base != Base::Zero && !symbol.is_local) {
            return differs_unless(
                self.correspond(value) || value == Both::default(),
                THE_ADDRESS,
                address,
            );
        }
        self.unsolved.entry((object, index, offset)).or_default().push(equation);
        Ok(())
    }

    /// Whether a relocated PC-relative instruction has corresponding targets in both images, once
    /// veneers are followed. `None` if its bytes are missing, or a veneer is not understood.
    fn instructions_agree(
        &self,
        compared: &ComparedSection<'_>,
        relocation: &Relocation,
        symbol: &Symbol<'_>,
        length: u32,
        place: Both<u32>,
    ) -> Option<bool> {
        let bytes = compared.outputs.zip(place).try_map(|(output, at)| output.at(at, length))?;
        let pc_uses = bytes.map(pc_use);
        let Some(targets) = pc_uses.zip(place).try_map(|(it, at)| it.target(at)) else {
            // The linker has turned a call of an undefined weak function into a `nop`.
            return Some(bytes.old == bytes.new && !symbol.is_defined);
        };
        let is_branch = matches!(pc_uses.old, PcUse::Branch { .. });
        let sides = self.images.as_ref().zip(self.map.veneers.as_ref()).zip(targets);
        let targets = if is_branch {
            sides.try_map(|((image, veneers), it)| veneers::destination(image, veneers, it))?
        } else {
            targets
        };

        let distance = pc_use(compared.section.at(relocation.offset, length)?).target(0);
        let addend =
            relocation.addend.map(|it| it.wrapping_add(4)).or(distance).unwrap_or_default();
        let addends = self.addends(compared.id.object, symbol, addend, place.old).ok()?;
        let values = self.values_of(compared.id.object, symbol).into_iter();
        let expected = values
            .map(|it| it.zip(addends).map(|(value, addend)| (value & !1).wrapping_add(addend)));
        let named = expected.filter(|it| it.old == targets.old).map(|it| it == targets).max();
        let is_skipped = !symbol.is_defined && [place, place.plus(length)].contains(&targets);
        Some(
            pc_uses.old.differs_only_in_offset(pc_uses.new)
                && named.unwrap_or(is_skipped || self.correspond(targets)),
        )
    }

    /// The old and new values that a `symbol` of an `object` may resolve to. A global name may have
    /// several, since `--wrap` may have redirected it.
    fn values_of(&self, object: usize, symbol: &Symbol<'_>) -> Values {
        let mut values = Values::new();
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
                    .map(|it| it.label(symbol.start()).plus(symbol.value - symbol.start())),
            );
        } else {
            values.push(Both { old: symbol.value, new: symbol.value });
        }
        // GNU ld takes this symbol to mean the start of the output section that holds the table.
        if symbol.name == b"_GLOBAL_OFFSET_TABLE_" {
            values.extend(self.got_or_static_bases());
        }
        // GNU ld ORs in the Thumb bit after it has added an odd addend, so allow the even value
        // too.
        for index in 0..values.len() {
            let value = values[index];
            values.extend((value.old & value.new & 1 == 1).then(|| value.map(|it| it - 1)));
        }
        values
    }

    /// The old `addend` to a `symbol`, and the one that leads to the same place in the new image.
    /// Fails if that place is data which has been removed. `address` is that of the field, for the
    /// error.
    fn addends(
        &self,
        object: usize,
        symbol: &Symbol<'_>,
        addend: u32,
        address: u32,
    ) -> Result<Both<u32>, Difference> {
        let start = || Some(self.values_of(object, symbol).first()?.old & !1);
        let edited = (addend > 1 && !self.images.old.has_as_absolute(symbol))
            .then(start)
            .flatten()
            .and_then(|it| Some((it, self.map.edited_section_at(it)?)));
        let Some((start, (section, moved))) = edited else {
            return Ok(Both { old: addend, new: addend });
        };
        let (start, thumb_bit) = (start - moved.start.old, addend & 1);
        let target = start.wrapping_add(addend - thumb_bit);
        let file = &self.objects[section.object];
        if moved.place(target).is_none()
            && !file.code_spans(section.section).iter().any(|it| it.contains(&target))
        {
            let suspects = [start, target.min(moved.size.old - 1)]
                .map(|it| Position { section, offset: it as usize });
            return Err(Difference::Content {
                what: THE_ADDRESS,
                address,
                suspects: suspects.into(),
            });
        }
        Ok(Both {
            old: addend,
            new: moved.label(target).new.wrapping_sub(moved.label(start).new) | thumb_bit,
        })
    }

    /// The candidates for [`Base::GotOrStatic`]: the global offset table, and the start of each
    /// loaded section.
    fn got_or_static_bases(&self) -> Values {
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

/// The symbol value that satisfies all `equations`, which must be sorted by `shift`. `None` if
/// there is none, or if they leave some of its bits undetermined.
fn solve(equations: &[Equation]) -> Option<Both<u32>> {
    let (mut symbol, mut known_bits) = (Both::default(), 0);
    for &Equation { shift, bits, bias, value, .. } in equations {
        (shift <= known_bits).then_some(())?;
        // Sign-extend an `R_ARM_PREL31` offset, so that it determines all 32 bits.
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

/// If `symbol` is in an `SHF_MERGE` section, the bytes from `symbol + offset` to the end of that
/// string or constant.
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
