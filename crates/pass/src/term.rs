//! Terms: the one form in which the planner sees every kind of constant.
//!
//! A term is a root plus an offset. `0x40021008` is the root "32-bit integer" plus 0x40021008, the
//! address `@table + 16` is the root `@table` plus 16, and a field is its pointer plus its offset.
//! Only terms with the same root can share a base.

use std::fmt;

use consthoist_target::{Derivation, Imm, Role, Target};

use crate::constant::sign_extended;
use crate::{Constant, Use, Variable};

/// A constant as a root plus an offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term {
    pub(crate) root: Root,
    pub(crate) offset: i128,
}

/// What a constant is an offset from. There is one variant for each kind of constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Root {
    Integer(Integer),
    Symbol(Symbol),
    Field(Field),
    Case(Case),
    String(Strings),
    Float(Floats),
}

/// Zero, at some width. The offset is the value of an integer or of an absolute address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Integer {
    pub(crate) bits: u32,
}

/// The address of a symbol.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Symbol {
    pub(crate) id: usize,
}

/// A pointer that the function computes or is given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Field(pub(crate) Variable);

/// The operand of a switch. The offset is the negated case, so that the sum is zero on a match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Case(pub(crate) Variable);

/// The start of the function's private strings, if all of them were laid end to end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Strings;

/// The function's table of floats. The table is laid out only after planning, so here an offset is
/// no distance: it identifies an entry by the float's width and bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Floats;

impl Floats {
    /// The offset that stands for the address of the table itself.
    pub(crate) const TABLE: i128 = 0;

    /// The float that an offset identifies.
    pub(crate) fn entry(offset: i128) -> Imm {
        Imm::new(offset as i64, (offset >> 64) as u32)
    }
}

impl Root {
    #[inline]
    pub(crate) fn plus(self, offset: i128) -> Term {
        Term { root: self, offset: sign_extended(offset, self.bits()) }
    }

    /// The SSA value that the root is, if it is one. No base can be placed above its definition.
    pub(crate) fn variable(self) -> Option<Variable> {
        match self {
            Root::Field(Field(variable)) | Root::Case(Case(variable)) => Some(variable),
            _ => None,
        }
    }

    /// The width at which offsets wrap.
    pub(crate) fn bits(self) -> u32 {
        match self {
            Root::Integer(Integer { bits }) => bits,
            Root::Float(_) => 128,
            _ => self.variable().map_or(64, Variable::bits),
        }
    }

    /// How many general-purpose registers a base with this root occupies.
    pub(crate) fn base_registers(self, target: &dyn Target) -> u32 {
        match self {
            Root::Integer(Integer { bits }) => bits.div_ceil(target.registers().bits.clamp(1, 64)),
            _ => 1,
        }
    }

    /// Whether a literal with this root is materialized in a general-purpose register, and so
    /// competes with bases for those.
    pub(crate) fn takes_general_register(self) -> bool {
        !matches!(self, Root::Float(_))
    }

    /// Whether all the uses of one instruction are hoisted together or not at all, the cheap ones
    /// too. A switch has one operand, so all its cases change when that does.
    pub(crate) fn moves_as_one(self) -> bool {
        matches!(self, Root::Case(_))
    }
}

impl Term {
    /// `role` tells a field from a case. For a base, give the role of any use that it serves.
    #[inline]
    pub(crate) fn new(constant: Constant, role: Option<Role>) -> Term {
        match constant {
            Constant::Int { bits, value } => Root::Integer(Integer { bits }).plus(value),
            Constant::Symbol { id, offset } => Root::Symbol(Symbol { id }).plus(offset.into()),
            Constant::Relative { root, offset } => match role {
                Some(Role::Case) => Root::Case(Case(root)).plus(offset.into()),
                _ => Root::Field(Field(root)).plus(offset.into()),
            },
            Constant::Private { offset } => Root::String(Strings).plus(offset.into()),
            Constant::Float { bits, value } => {
                Root::Float(Floats).plus(i128::from(bits) << 64 | i128::from(value))
            }
            Constant::Table => Root::Float(Floats).plus(Floats::TABLE),
        }
    }

    pub(crate) fn of(item: &Use) -> Term {
        Term::new(item.constant, item.role)
    }

    /// The public form of the term.
    pub(crate) fn constant(self) -> Constant {
        let offset = self.offset as i64;
        match self.root {
            Root::Integer(Integer { bits }) => Constant::int(self.offset, bits),
            Root::Symbol(Symbol { id }) => Constant::Symbol { id, offset },
            Root::Field(Field(root)) | Root::Case(Case(root)) => {
                Constant::Relative { root, offset }
            }
            Root::String(_) => Constant::Private { offset },
            Root::Float(_) if self.offset == Floats::TABLE => Constant::Table,
            Root::Float(_) => {
                let entry = Floats::entry(self.offset);
                Constant::Float { bits: entry.bits(), value: entry.unsigned() }
            }
        }
    }
}

/// The low `bits` bits of `value`, as an unsigned number.
pub(crate) fn zero_extended(value: i128, bits: u32) -> u128 {
    value as u128 & u128::MAX >> (128 - bits.clamp(1, 128))
}

/// Reads `0x12345678` or `symbol 3 + 8`.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sum = |root: String, offset| Derivation::Add(offset).formula(root);
        f.write_str(&match Term::new(*self, None).constant() {
            Constant::Int { value: value @ -4096..=4096, .. } => value.to_string(),
            Constant::Int { bits, value } => format!("{:#x}", zero_extended(value, bits)),
            Constant::Symbol { id, offset } => sum(format!("symbol {id}"), offset),
            Constant::Relative { root, offset } => sum(format!("value {}", root.id()), offset),
            Constant::Private { offset } => sum("private data".into(), offset),
            Constant::Float { bits: 32, value } => format!("{:?}", f32::from_bits(value as u32)),
            Constant::Float { value, .. } => format!("{:?}", f64::from_bits(value)),
            Constant::Table => "the table".into(),
        })
    }
}
