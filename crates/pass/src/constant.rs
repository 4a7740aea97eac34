//! Constants, each of which is a root and an offset, and how one follows from another.

use consthoist_target::{Derivation, Imm};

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
    /// the point `since` dominates.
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

/// What a switch's `case` becomes when `offset` is added to the operand and the sum is rotated right.
pub(crate) fn rebased_case(case: i64, offset: i64, rotation: u32, bits: u32) -> Imm {
    let sum = Imm::new(case.wrapping_add(offset), bits).unsigned();
    Imm::new((sum >> rotation | sum.unbounded_shl(bits - rotation)) as i64, bits)
}

/// What a constant is an offset from. Only constants with one root can share a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// Zero, in an integer of this width.
    Zero(u32),
    Symbol(usize),
    Variable(Variable),
    Private,
}

impl Root {
    pub(crate) fn plus(self, offset: i128) -> Constant {
        match self {
            Root::Zero(bits) => Constant::int(offset, bits),
            Root::Symbol(id) => Constant::Symbol { id, offset: offset as i64 },
            Root::Variable(root) => {
                Constant::Relative { root, offset: Imm::new(offset as i64, root.bits).signed() }
            }
            Root::Private => Constant::Private { offset: offset as i64 },
        }
    }
}

impl Constant {
    /// The integer of this width that has the same low bits as `value`.
    pub fn int(value: impl Into<i128>, bits: u32) -> Constant {
        let unused = 128 - bits.clamp(1, 128);
        Constant::Int { bits, value: value.into() << unused >> unused }
    }

    pub(crate) fn parts(self) -> (Root, i128) {
        match self {
            Constant::Int { bits, value } => (Root::Zero(bits), value),
            Constant::Symbol { id, offset } => (Root::Symbol(id), offset.into()),
            Constant::Relative { root, offset } => (Root::Variable(root), offset.into()),
            Constant::Private { offset } => (Root::Private, offset.into()),
        }
    }

    pub(crate) fn normalized(self) -> Constant {
        let (root, offset) = self.parts();
        root.plus(offset)
    }

    /// The ways to compute `wanted` from this, whether or not a target has an instruction for them.
    pub(crate) fn derivations(self, wanted: Constant) -> [Option<Derivation>; 4] {
        let ((root, from), (other, to)) = (self.parts(), wanted.parts());
        let mut ways = [None; 4];
        match root {
            _ if root != other => {}
            _ if from == to => ways[0] = Some(Derivation::Same),
            Root::Zero(bits @ ..=64) => {
                let [from, to] = [from, to].map(|value| Imm::new(value as i64, bits));
                let gives = |value: i64, way| (Imm::new(value, bits) == to).then_some(way);
                let left =
                    to.signed().trailing_zeros().wrapping_sub(from.signed().trailing_zeros());
                let right =
                    to.unsigned().leading_zeros().wrapping_sub(from.unsigned().leading_zeros());
                let distance = Imm::new(to.signed().wrapping_sub(from.signed()), bits);
                ways[0] = Some(Derivation::Add(distance.signed()));
                ways[1] = gives(!from.signed(), Derivation::Not)
                    .or(gives(from.signed().wrapping_neg(), Derivation::Negate));
                if left < bits {
                    ways[2] = gives(from.signed() << left, Derivation::Shl(left));
                }
                if right < bits {
                    ways[3] = gives((from.unsigned() >> right) as i64, Derivation::Lshr(right));
                }
            }
            Root::Zero(_) => {}
            // A base is the start of what is laid end to end.
            Root::Private if to < from => {}
            _ => ways[0] = i64::try_from(to - from).ok().map(Derivation::Add),
        }
        ways
    }
}
