//! Constants as a [`Problem`](crate::Problem) and a [`Plan`](crate::Plan) hold them.

use crate::Point;

/// A root and an offset from it. The root is zero, a symbol, or a value of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constant {
    /// An integer, or an absolute address.
    Int {
        /// The width in bits, from 1 to 128.
        bits: u32,
        /// The value. Only the low `bits` bits count, and a plan gives them sign-extended.
        value: i128,
    },
    /// An address relative to a symbol.
    Symbol {
        /// Any number that tells this symbol from others.
        id: usize,
        /// The offset from the symbol in bytes.
        offset: i64,
    },
    /// An SSA value plus an offset. This is either the address of a field, or a switch case. A case
    /// is expressed as the switch's operand minus the case value, which is zero when the case is
    /// taken.
    ///
    /// Give a use for every case of a switch. If the cases are hoisted, the switch must test their
    /// base instead of its operand, rotated right if the derivation is `Lshr`, with each case
    /// changed to match.
    Relative {
        /// The pointer, or the operand of the switch.
        root: Variable,
        /// The offset from the root. The sum wraps.
        offset: i64,
    },
    /// The address of data that only this function uses, such as a string. Each such item has an
    /// address of its own, unless a base serves it: the items of one base must be concatenated.
    Private {
        /// The item's offset if all the function's private data were concatenated.
        offset: i64,
    },
    /// A `float` or `double`. Its only base is the [`Table`](Constant::Table).
    Float {
        /// The width in bits: 32 or 64.
        bits: u32,
        /// The bit pattern.
        value: u64,
    },
    /// The address of the function's single table of floating-point constants. The table holds, in
    /// any order, each [`Float`](Constant::Float) that such a base serves, and each use loads its
    /// value from there.
    Table,
}

/// An SSA value that is the root of [`Constant::Relative`] constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    id: u32,
    bits: u32,
    since: [u32; 2],
}

impl Variable {
    /// `id` is any number that distinguishes the variable from others, and `bits` is its width,
    /// from 1 to 64. The variable is available at every point that `since` dominates, which must
    /// include all of its uses.
    pub fn new(id: u32, bits: u32, since: Point) -> Variable {
        let since = [since.block, since.step].map(|index| index.try_into().unwrap_or(u32::MAX));
        Variable { id, bits: bits.clamp(1, 64), since }
    }

    /// The `id` that was given to [`new`](Self::new).
    pub fn id(self) -> u32 {
        self.id
    }

    /// The width in bits.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The first point at which the variable is available.
    pub fn since(self) -> Point {
        Point { block: self.since[0] as usize, step: self.since[1] as usize }
    }
}

impl Constant {
    /// The integer of this width that has the same low bits as `value`.
    pub fn int(value: impl Into<i128>, bits: u32) -> Constant {
        Constant::Int { bits, value: sign_extended(value.into(), bits) }
    }
}

/// The low `bits` bits of `value`, as a signed number.
pub(crate) fn sign_extended(value: i128, bits: u32) -> i128 {
    let unused = 128 - bits.clamp(1, 128);
    value << unused >> unused
}
