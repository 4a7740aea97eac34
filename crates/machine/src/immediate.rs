//! The argument and result types of the queries about constants on [`Target`](crate::Target).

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

    /// This value and its two neighbours: the bounds that an ordered comparison may use, since
    /// `x < c` is equivalent to `x <= c - 1`.
    pub(crate) fn comparison_bounds(self) -> impl Iterator<Item = Imm> {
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

    /// Whether the set bits form one contiguous, non-empty run, as in `0x0ff0`.
    pub(crate) fn is_run_of_ones(self) -> bool {
        self.value != 0
            && self.with((self.unsigned() >> self.value.trailing_zeros()) as i64).is_low_mask()
    }

    /// Whether a multiplication by this value is one shift and one add or subtract.
    pub(crate) fn is_next_to_power_of_two(self) -> bool {
        let magnitude = self.value.unsigned_abs();
        (magnitude + 1).is_power_of_two() || magnitude.wrapping_sub(1).is_power_of_two()
    }

    /// The absolute value, shifted right to drop its trailing zeros.
    pub(crate) fn odd_part(self) -> u64 {
        self.value.unsigned_abs() >> self.value.trailing_zeros().min(63)
    }
}

pub(crate) fn fits_signed(value: i64, field: u32) -> bool {
    Imm::new(value, field).value == value
}

/// How an instruction uses an operand. This decides which immediates it can encode there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// An addend, or the value subtracted: `c` in `x + c` or `x - c`.
    Add,
    /// The value subtracted from: `c` in `c - x`.
    Minuend,
    /// An operand of a multiplication.
    Mul,
    /// An operand of a bitwise and.
    And,
    /// The mask of a bit-field extraction: an operand of a bitwise and that is one run of ones,
    /// where the and is next to a shift or its result is only tested for zero.
    Field,
    /// An operand of a bitwise or.
    Or,
    /// An operand of a bitwise exclusive or.
    Xor,
    /// The distance of a shift or rotation.
    ShiftAmount,
    /// The right-hand side of a comparison.
    Compare(Order),
    /// A case value of a switch. It can be rebased only together with the switch's operand. Targets
    /// never see this role: they are asked about a comparison instead.
    Case,
    /// The value that a store writes.
    Stored,
    /// The address of a load or store.
    Address(Access),
    /// An argument or a returned value, which must be in one particular register.
    Argument,
    /// The input of a phi or block parameter, or an arm of a select: copied to a variable's register.
    Assigned,
    /// An operand that the back end folds into other code, so that it has no cost of its own.
    /// Targets never see this role.
    Absorbed,
    /// Any other operand that is read from a register.
    Other,
}

/// How a comparison orders its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The comparison tests only for equality.
    Equality,
    /// As signed numbers.
    Signed,
    /// As unsigned numbers.
    Unsigned,
}

/// A load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The size of the access in bytes.
    pub bytes: u32,
}

/// The cost of giving an instruction a literal operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// The instruction's extra cost, compared with its register-operand form.
    pub extra: Cost,
    /// The constant that must first be materialized in a register, if any. It may differ from the
    /// literal: an add may materialize the negation and subtract, and a load may materialize only
    /// the upper part of its address.
    pub needs: Option<Imm>,
}

impl Literal {
    /// The instruction encodes the literal as an immediate at no extra cost.
    pub const FREE: Literal = Literal::inline(Cost::FREE);

    /// The literal needs no register, at this extra cost.
    pub const fn inline(extra: Cost) -> Literal {
        Literal { extra, needs: None }
    }

    /// The instruction reads `imm` from a register.
    pub const fn register(imm: Imm) -> Literal {
        Literal { extra: Cost::FREE, needs: Some(imm) }
    }

    /// A constant factor for which a `sequence` of shifts and adds replaces the `multiplication`
    /// instruction. The extra cost is the difference between the two.
    pub(crate) fn replacing(multiplication: Cost, sequence: Price) -> Literal {
        let Cost { bytes, instructions } = sequence.cost();
        Literal::inline(Cost::new(bytes.saturating_sub(multiplication.bytes), instructions - 1))
    }
}

/// The cost of materializing a constant in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    /// The cost of the instruction sequence.
    pub cost: Cost,
    /// Bytes in a literal pool. A function pays for them once, however often it loads them.
    pub pool: u32,
    /// An intermediate constant of the sequence, which other constants' sequences can share: for
    /// example, the result of the `lui` in RISC-V's `lui` and `addi`.
    pub via: Option<Imm>,
    /// What an optimizing back end does when the value is needed again.
    pub reuse: Reuse,
}

impl Build {
    /// Materializes each 32-bit word of `bits` in a separate register, and sums the costs.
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

    /// A load of `bits` from a literal pool, by instructions that cost `sequence`.
    pub(crate) fn pooled(bits: Imm, sequence: Cost, reuse: Reuse) -> Build {
        Build { pool: bits.bits() / 8, ..Build::reused(sequence, reuse) }
    }

    /// A sequence with no pool entry and no shareable intermediate.
    pub(crate) fn reused(cost: Cost, reuse: Reuse) -> Build {
        Build { cost, pool: 0, via: None, reuse }
    }
}

impl From<Cost> for Build {
    fn from(cost: Cost) -> Build {
        Build::reused(cost, if cost.instructions == 1 { Reuse::Repeat } else { Reuse::Spill })
    }
}

/// Whether an optimizing back end rematerializes a constant or keeps it live between uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reuse {
    /// The sequence counts as being as cheap as a move, so it is repeated unless the value has just
    /// been materialized nearby.
    Repeat,
    /// The value stays live while a register is free, and is rematerialized otherwise.
    Rebuild,
    /// The value cannot be rematerialized once its uses share it. It stays live, and is spilled if
    /// registers run out.
    Spill,
}

/// The cost of using a symbol's address plus a constant offset as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The instruction's extra cost, compared with its form that takes the address in a register.
    pub extra: Cost,
    /// The cost of first materializing the symbol's address, or its upper part, in a register.
    pub build: Build,
    /// The part of the offset that is folded into the materialized address.
    pub folded: i64,
}

/// The two ways to get a floating-point constant into a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    /// Materializing the constant as a literal. Any pool entry is in a section where linkers merge
    /// equal entries.
    pub literal: Build,
    /// Loading the constant from a table whose address is already in a register.
    pub load: Cost,
}

/// How a constant is computed from a base. The arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derivation {
    /// The base itself.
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
