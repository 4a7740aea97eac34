//! The syntax tree. Names are already resolved: a variable is its index among the variables in
//! scope, and an array its index in [`Tree::arrays`].
//!
//! Chains of operators and of `else if` are lists, so the tree is only as deep as the source nests.

use std::collections::BTreeSet;

use consthoist::ir::{Opcode, Predicate};

use crate::Position;
use crate::machine::{Condition, Op};

pub(crate) struct Tree<'s> {
    pub(crate) arrays: Vec<Array<'s>>,
    pub(crate) functions: Vec<Function<'s>>,
}

/// A global array of words.
pub(crate) struct Array<'s> {
    pub(crate) name: &'s str,
    pub(crate) length: u64,
    /// The initial value of every word, or empty if the array starts as zeros.
    pub(crate) words: Vec<u64>,
}

pub(crate) struct Function<'s> {
    pub(crate) name: &'s str,
    pub(crate) at: Position,
    pub(crate) params: usize,
    pub(crate) body: Block<'s>,
}

pub(crate) type Block<'s> = Vec<Statement<'s>>;

pub(crate) enum Statement<'s> {
    Let(Expr<'s>),
    Assign(usize, Expr<'s>),
    If {
        arms: Vec<(Expr<'s>, Block<'s>)>,
        otherwise: Block<'s>,
    },
    While {
        condition: Expr<'s>,
        body: Block<'s>,
        /// The variables from outside the loop that its body assigns.
        assigned: BTreeSet<usize>,
    },
    Break,
    Continue,
    Return(Expr<'s>),
    Print(Expr<'s>),
    PrintString(String),
    /// `array[index] = value`, or with an operation as in `+=`.
    Update {
        array: usize,
        index: Expr<'s>,
        operation: Option<Opcode>,
        value: Expr<'s>,
    },
    Store {
        bits: u32,
        address: Expr<'s>,
        value: Expr<'s>,
    },
    Discard(Expr<'s>),
}

pub(crate) enum Expr<'s> {
    Number(u64),
    Variable(usize),
    /// The address of a string.
    String(String),
    /// The address of an array.
    Array(usize),
    Element(usize, Box<Expr<'s>>),
    /// A value, and the operations that are applied to it from left to right.
    Arithmetic(Box<Expr<'s>>, Vec<(Opcode, Expr<'s>)>),
    Compare(Predicate, Box<[Expr<'s>; 2]>),
    Not(Box<Expr<'s>>),
    /// The operands of `||`. An `a && b` is `!(!a || !b)`.
    Any(Vec<Expr<'s>>),
    Load(u32, Box<Expr<'s>>),
    Call(&'s str, Vec<Expr<'s>>),
}

impl<'s> Expr<'s> {
    pub(crate) fn binary(opcode: Opcode, left: Expr<'s>, right: Expr<'s>) -> Expr<'s> {
        Expr::Arithmetic(Box::new(left), vec![(opcode, right)])
    }

    pub(crate) fn not(self) -> Expr<'s> {
        Expr::Not(Box::new(self))
    }

    /// The expression's value, if it consists only of numbers.
    pub(crate) fn constant(&self) -> Option<u64> {
        match self {
            Expr::Number(value) => Some(*value),
            Expr::Arithmetic(first, rest) => {
                rest.iter().try_fold(first.constant()?, |left, (opcode, right)| {
                    Some(Op::of(*opcode).apply(left, right.constant()?))
                })
            }
            Expr::Compare(predicate, sides) => {
                let sides = [sides[0].constant()?, sides[1].constant()?];
                let (condition, [left, right]) = Condition::of(*predicate, sides);
                Some(condition.holds(left, right).into())
            }
            Expr::Not(inner) => Some((inner.constant()? == 0).into()),
            Expr::Any(terms) => {
                terms.iter().try_fold(0, |any, term| Some(any | u64::from(term.constant()? != 0)))
            }
            _ => None,
        }
    }
}
