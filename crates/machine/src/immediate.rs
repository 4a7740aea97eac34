//! The questions and answers of the immediate-cost query.

use std::fmt;

use crate::{Cost, Price};

/// An integer of 1 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Imm {
    bits: u32,
    value: i64,
}

impl Imm {
    /// The low `bits` bits of `value`. The width is clamped to 1..=64.
    pub fn new(value: i64, bits: u32) -> Imm {
        let bits = bits.clamp(1, 64);
        Imm { bits, value: value << (64 - bits) >> (64 - bits) }
    }

    /// The width in bits.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The value, sign-extended.
    pub fn signed(self) -> i64 {
        self.value
    }

    /// The value, zero-extended.
    pub fn unsigned(self) -> u64 {
        self.value as u64 & u64::MAX >> (64 - self.bits)
    }

    /// What an ordered compare with this may use instead, as `x < c` is `x <= c - 1`.
    pub(crate) fn bounds(self) -> impl Iterator<Item = Imm> {
        [0, 1, -1].into_iter().map(move |step| self.with(self.signed().wrapping_add(step)))
    }

    /// Whether a signed field of this many bits holds the value.
    pub fn fits_signed(self, field: u32) -> bool {
        fits_signed(self.value, field)
    }

    /// Another value of the same width.
    pub(crate) fn with(self, value: i64) -> Imm {
        Imm::new(value, self.bits)
    }

    pub(crate) fn negated(self) -> Imm {
        self.with(self.value.wrapping_neg())
    }

    pub(crate) fn inverted(self) -> Imm {
        self.with(!self.value)
    }

    /// Whether the value is some ones at the bottom with zeros above.
    pub(crate) fn is_low_mask(self) -> bool {
        self.unsigned() & self.unsigned().wrapping_add(1) == 0
    }

    /// Whether the ones form a single run.
    pub(crate) fn is_run(self) -> bool {
        self.value != 0
            && self.with((self.unsigned() >> self.value.trailing_zeros()) as i64).is_low_mask()
    }

    /// Whether a multiplication by this value is one shift and one add or subtract.
    pub(crate) fn is_next_to_power_of_two(self) -> bool {
        let magnitude = self.value.unsigned_abs();
        (magnitude + 1).is_power_of_two() || magnitude.wrapping_sub(1).is_power_of_two()
    }

    /// The magnitude without its trailing zeros.
    pub(crate) fn odd_part(self) -> u64 {
        self.value.unsigned_abs() >> self.value.trailing_zeros().min(63)
    }
}

pub(crate) fn fits_signed(value: i64, field: u32) -> bool {
    Imm::new(value, field).value == value
}

/// What an operand is to its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Added to a value, or subtracted from it.
    Add,
    /// A value is subtracted from it.
    Minuend,
    /// A factor.
    Mul,
    /// An operand of a bitwise and.
    And,
    /// The same, but one run of ones that is next to a shift or only tested for zero: a bit field.
    Field,
    /// An operand of a bitwise or.
    Or,
    /// An operand of a bitwise exclusive or.
    Xor,
    /// The distance of a shift or rotation.
    ShiftAmount,
    /// The right-hand side of a comparison.
    Compare(Order),
    /// A case of a switch. It can move only together with the switch's operand. Targets are asked
    /// about it as a comparison.
    Case,
    /// The value that a store writes.
    Stored,
    /// The address of a load or store.
    Address(Access),
    /// An argument or a returned value, which must be in one particular register.
    Argument,
    /// The input of a phi or block parameter, or an arm of a select: copied to a variable's register.
    Assigned,
    /// An operand that the back end merges with other code, at no cost of its own. Targets are not
    /// asked about it.
    Absorbed,
    /// Any other operand that is read from a register.
    Other,
}

/// How a comparison orders its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// It tests only for equality.
    Equality,
    /// As signed numbers.
    Signed,
    /// As unsigned numbers.
    Unsigned,
}

/// A load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// How many bytes it moves.
    pub bytes: u32,
}

/// How an instruction copes with a literal operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// What the instruction costs beyond its form that reads the operand from a register.
    pub extra: Cost,
    /// The constant that must be built in a register first. It need not be the literal: an add may
    /// build the negation and subtract, and a load may build only the upper part of its address.
    pub needs: Option<Imm>,
}

impl Literal {
    /// The instruction holds the literal at no cost.
    pub const FREE: Literal = Literal::inline(Cost::FREE);

    /// The literal needs no register, at this extra cost.
    pub const fn inline(extra: Cost) -> Literal {
        Literal { extra, needs: None }
    }

    /// The instruction reads `imm` from a register.
    pub const fn register(imm: Imm) -> Literal {
        Literal { extra: Cost::FREE, needs: Some(imm) }
    }

    /// The `sequence` of shifts and adds that takes the place of one `multiplication`.
    pub(crate) fn replacing(multiplication: Cost, sequence: Price) -> Literal {
        let Cost { bytes, instructions } = sequence.cost();
        Literal::inline(Cost::new(bytes.saturating_sub(multiplication.bytes), instructions - 1))
    }
}

/// What building a constant in a register takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    /// The instructions.
    pub cost: Cost,
    /// Bytes in a literal pool, which a function pays once however often it loads them.
    pub pool: u32,
    /// A constant that the sequence builds on its way, and that other sequences can share.
    pub via: Option<Imm>,
    /// What an optimizing back end does when the value is needed again.
    pub reuse: Reuse,
}

impl Build {
    /// Building each word of `bits` in a register of its own.
    pub(crate) fn of_words(bits: Imm, build: impl Fn(Imm) -> Build) -> Build {
        let words = (0..bits.bits().div_ceil(32))
            .map(|index| build(Imm::new(bits.signed() >> (32 * index), 32)));
        words.fold(Build::reused(Cost::FREE, Reuse::Repeat), |all, word| Build {
            cost: all.cost + word.cost,
            pool: all.pool + word.pool,
            via: None,
            reuse: all.reuse.max(word.reuse),
        })
    }

    /// Loading these `bits` from a pool by this `sequence`.
    pub(crate) fn pooled(bits: Imm, sequence: Cost, reuse: Reuse) -> Build {
        Build { pool: bits.bits() / 8, ..Build::reused(sequence, reuse) }
    }

    pub(crate) fn reused(cost: Cost, reuse: Reuse) -> Build {
        Build { cost, pool: 0, via: None, reuse }
    }
}

impl From<Cost> for Build {
    fn from(cost: Cost) -> Build {
        Build::reused(cost, if cost.instructions == 1 { Reuse::Repeat } else { Reuse::Spill })
    }
}

/// How an optimizing back end gets at a constant that it has built before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reuse {
    /// It takes the sequence to be as cheap as a move, and repeats it unless the value is right at hand.
    Repeat,
    /// It keeps the value while a register is free, and otherwise builds it again.
    Rebuild,
    /// It cannot build the value again once it has shared it, so it keeps it, on the stack if need be.
    Spill,
}

/// How an instruction reaches a constant offset from a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// What the instruction costs beyond its form that reads the address from a register.
    pub extra: Cost,
    /// Putting the symbol's address, or its upper part, in a register first.
    pub build: Build,
    /// The offset that goes into that register with the symbol.
    pub folded: i64,
}

/// The two ways to get a floating-point constant into a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    /// As a literal. Its pool is one in which linkers merge equal entries.
    pub literal: Build,
    /// By a load from a table whose address is in a register.
    pub load: Cost,
}

/// How a constant is computed from a base. The arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derivation {
    /// It is the base.
    Same,
    /// The base plus this offset.
    Add(i64),
    /// The base with every bit inverted.
    Not,
    /// Zero minus the base.
    Negate,
    /// The base shifted left.
    Shl(u32),
    /// The base shifted right, with zeros coming in.
    Lshr(u32),
}

impl Derivation {
    /// The arithmetic on a value called `base`, as C would spell it.
    pub fn formula(self, base: impl fmt::Display) -> String {
        match self {
            Derivation::Same | Derivation::Add(0) => base.to_string(),
            Derivation::Add(offset @ 1..) => format!("{base} + {offset}"),
            Derivation::Add(offset) => format!("{base} - {}", offset.unsigned_abs()),
            Derivation::Not => format!("~{base}"),
            Derivation::Negate => format!("-{base}"),
            Derivation::Shl(by) => format!("{base} << {by}"),
            Derivation::Lshr(by) => format!("{base} >> {by}"),
        }
    }
}
