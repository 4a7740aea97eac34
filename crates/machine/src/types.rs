//! Value types, and their legalization: how a machine fits them into its registers.

use crate::{Arithmetic, Target};

/// An integer, a floating-point number, or a vector of either. Pointers are integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The width of a scalar, or of one lane.
    pub(crate) bits: u32,
    /// The number of lanes, which is 1 for a scalar.
    pub(crate) lanes: u32,
    pub(crate) is_float: bool,
}

/// Widths and lane counts are clamped to this, so that doubling one cannot overflow.
const LARGEST: u32 = 1 << 24;

impl Type {
    /// An integer of this width.
    pub fn integer(bits: u32) -> Type {
        Type { bits: bits.clamp(1, LARGEST), lanes: 1, is_float: false }
    }

    /// A floating-point number of this width.
    pub fn float(bits: u32) -> Type {
        Type { is_float: true, ..Type::integer(bits) }
    }

    /// A vector with this type's element in each lane. One lane makes a scalar.
    pub fn vector(self, lanes: u32) -> Type {
        Type { lanes: lanes.clamp(1, LARGEST), ..self }
    }

    /// The type of one lane.
    pub fn element(self) -> Type {
        self.vector(1)
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The number of lanes, which is 1 for a scalar.
    pub fn lanes(self) -> u32 {
        self.lanes
    }

    /// Whether this is a floating-point number or a vector of them.
    pub fn is_float(self) -> bool {
        self.is_float
    }

    /// Whether the type has more than one lane.
    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The size of all lanes together, in bytes.
    pub fn bytes(self) -> u32 {
        let bytes = (u64::from(self.bits) * u64::from(self.lanes)).div_ceil(8);
        bytes.try_into().unwrap_or(u32::MAX)
    }

    /// The first legalization step that `target` applies to this type, on the way to a type that
    /// its instructions support.
    ///
    /// ```
    /// use consthoist_target::{Legalization, Type, by_name};
    ///
    /// let arm = by_name("aarch64")?;
    /// let word = Type::integer(32);
    /// assert_eq!(Type::integer(8).legalize(&*arm), Legalization::Promote(word));
    /// assert_eq!(word.vector(16).legalize(&*arm), Legalization::Split(word.vector(4), 4));
    /// # Ok::<(), consthoist_target::UnknownTarget>(())
    /// ```
    pub fn legalize(self, target: &dyn Target) -> Legalization {
        let LegalTypes { narrowest, vector_bits } = target.legal_types();
        let register = target.registers().bits;
        let Type { bits, lanes, is_float } = self;
        let promoted = |least: u32| self.integers(bits.next_power_of_two().max(least));
        if !self.is_vector() {
            match bits {
                _ if is_float && target.calls_library(Arithmetic::Float, bits) => {
                    Legalization::Soften
                }
                _ if is_float => Legalization::Legal,
                _ if bits > register => {
                    Legalization::Expand(Type::integer(register), bits.div_ceil(register))
                }
                _ if promoted(narrowest) != self => Legalization::Promote(promoted(narrowest)),
                _ => Legalization::Legal,
            }
        } else if vector_bits < 128 || bits > 64 || is_float && !matches!(bits, 32 | 64) {
            Legalization::Scalarize
        } else if !is_float && promoted(8) != self {
            Legalization::Promote(promoted(8))
        } else if !lanes.is_power_of_two() {
            Legalization::Widen(self.vector(lanes.next_power_of_two()))
        } else if lanes > vector_bits / bits {
            let part = self.vector(vector_bits / bits);
            Legalization::Split(part, lanes / part.lanes)
        } else {
            Legalization::Legal
        }
    }

    /// How many registers a value of this type fills.
    pub fn registers(self, target: &dyn Target) -> u32 {
        match self.legalize(target) {
            Legalization::Legal => 1,
            Legalization::Promote(wider) | Legalization::Widen(wider) => wider.registers(target),
            Legalization::Expand(_, count) | Legalization::Split(_, count) => count,
            Legalization::Soften => self.integers(self.bits).registers(target),
            Legalization::Scalarize => self.element().registers(target).saturating_mul(self.lanes),
        }
    }

    /// Whether this is a vector that needs no legalization, and so fits in one register.
    pub(crate) fn is_legal_vector(self, target: &dyn Target) -> bool {
        self.is_vector() && self.legalize(target) == Legalization::Legal
    }

    /// Whether this is a vector that is legal, or that only has to be split across registers.
    pub(crate) fn is_legal_or_split_vector(self, target: &dyn Target) -> bool {
        self.is_vector()
            && matches!(self.legalize(target), Legalization::Legal | Legalization::Split(..))
    }

    /// A type with the same number of lanes, each an integer of `bits` bits.
    pub(crate) fn integers(self, bits: u32) -> Type {
        Type::integer(bits).vector(self.lanes)
    }

    /// A type with the same number of lanes, each a floating-point number of `bits` bits.
    pub(crate) fn floats(self, bits: u32) -> Type {
        Type::float(bits).vector(self.lanes)
    }

    /// Truncates `value` to the lane width and sign-extends it.
    pub(crate) fn signed(self, value: i128) -> i128 {
        let spare = 128_u32.saturating_sub(self.bits);
        value << spare >> spare
    }

    /// Truncates `value` to the lane width and zero-extends it.
    pub(crate) fn unsigned(self, value: i128) -> u128 {
        value as u128 & u128::MAX >> 128_u32.saturating_sub(self.bits)
    }
}

/// The types that a machine's instructions work on, besides integers as wide as a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LegalTypes {
    /// The narrowest integer. Every power of two from here up to a register's width is legal.
    pub narrowest: u32,
    /// The width of a vector register: 0 if there are none, and otherwise at least 128.
    pub vector_bits: u32,
}

/// How a machine holds a value of some type. The steps are those of LLVM's type legalization.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Legalization {
    /// As it is, in one register.
    Legal,
    /// As a wider integer, whose upper bits are extended only for the operations that read them.
    Promote(Type),
    /// As this many integers of a register's width.
    Expand(Type, u32),
    /// As an integer, with a library to do the arithmetic.
    Soften,
    /// As a vector with more lanes.
    Widen(Type),
    /// As this many shorter vectors.
    Split(Type, u32),
    /// As one scalar for each lane.
    Scalarize,
}
