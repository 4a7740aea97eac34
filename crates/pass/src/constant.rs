//! Constants as a [`Problem`](crate::Problem) and a [`Plan`](crate::Plan) hold them.

use crate::Point;

/// A root and an offset from it. The root is zero, a symbol, or a value of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Constant {
    /// An integer, or an absolute address.
    Int {
        /// Its width, from 1 to 128.
        bits: u32,
        /// Its value. Only the low `bits` bits count, and a plan gives them sign-extended.
        value: i128,
    },
    /// An address relative to a symbol.
    Symbol {
        /// Any number that tells this symbol from others.
        id: usize,
        /// The distance from it in bytes.
        offset: i64,
    },
    /// A value of the function plus an offset: the address of a field, or what a case of a switch
    /// compares with zero, which is the operand less the case.
    ///
    /// Give a use for every case of a switch. It is then to test its base instead, rotated right if the
    /// derivation is `Lshr`, with each case changed to match.
    Relative {
        /// The pointer, or the operand of the switch.
        root: Variable,
        /// What is added to it. The sum wraps.
        offset: i64,
    },
    /// The address of data that only this function uses, such as a string. Each has an address of its
    /// own, unless a base serves it: those of one base are to be laid end to end.
    Private {
        /// Where it would start if all were laid end to end.
        offset: i64,
    },
    /// A `float` or `double`. Its only base is the [`Table`](Constant::Table).
    Float {
        /// Its width: 32 or 64.
        bits: u32,
        /// Its bits.
        value: u64,
    },
    /// The address of the function's one table. That holds each [`Float`](Constant::Float) that such a
    /// base serves, in any order, and the use loads it from there.
    Table,
}

/// A value of the function that constants are added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    id: u32,
    bits: u32,
    since: [u32; 2],
}

impl Variable {
    /// `id` is any number that tells it from others. It has from 1 to 64 `bits`, and exists wherever
    /// the point `since` dominates, which must include its uses.
    pub fn new(id: u32, bits: u32, since: Point) -> Variable {
        let since = [since.block, since.step].map(|index| index.try_into().unwrap_or(u32::MAX));
        Variable { id, bits: bits.clamp(1, 64), since }
    }

    /// The number that it was given.
    pub fn id(self) -> u32 {
        self.id
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The first point at which it exists.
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
