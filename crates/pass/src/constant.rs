//! Constants, each of which is a root and an offset, and how one follows from another.

use consthoist_target::{Derivation, Imm};

/// A value that is known when the program is linked.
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
}

/// What a constant is an offset from. Only constants with one root can share a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// Zero, in an integer of this width.
    Zero(u32),
    Symbol(usize),
}

impl Root {
    pub(crate) fn plus(self, offset: i128) -> Constant {
        match self {
            Root::Zero(bits) => Constant::int(offset, bits),
            Root::Symbol(id) => Constant::Symbol { id, offset: offset as i64 },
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
        }
    }

    pub(crate) fn normalized(self) -> Constant {
        let (root, offset) = self.parts();
        root.plus(offset)
    }

    /// The ways to compute `wanted` from this, whether or not a target has an instruction for them.
    pub(crate) fn derivations(self, wanted: Constant) -> impl Iterator<Item = Derivation> {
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
            _ => ways[0] = i64::try_from(to - from).ok().map(Derivation::Add),
        }
        ways.into_iter().flatten()
    }
}
