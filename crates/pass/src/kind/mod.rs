//! The kinds of constant: integers, symbols, fields, switch cases, strings and floats.
//!
//! Each kind has one module, which says how such a constant is found in the IR, what it costs, which
//! bases could serve it, and what code it is rewritten to. The phases reach a kind only through
//! [`find`] and the trait [`Kind`], and no kind knows a phase or a back end.

mod case;
mod emit;
mod field;
mod finding;
pub(crate) mod float;
mod integer;
mod integer_bases;
mod interface;
mod proposals;
pub(crate) mod string;
mod symbol;

use consthoist_target::{Role, Target};
pub(crate) use emit::{BASE_NAME, BaseToEmit, Emitter, InsertPoint, NamedValue, UseToEmit};
pub(crate) use finding::{Collected, DataCosts, FunctionView, InstTable, OperandInfo, is_sealed};
pub(crate) use interface::{DerivationQuery, Kind, LiteralCost, RegisterNeed};
pub(crate) use proposals::{Proposal, Proposals, WantedConstant};
pub(crate) use symbol::SymbolAddress;

use crate::Constant;
use crate::term::{Root, Term};

/// The constant that an operand is, if it is one. A private string is found as a symbol, and is
/// told apart by [`string::claim`] once all uses are known.
pub(crate) fn find(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<Constant> {
    (case::find(view, operand).or_else(|| integer::find(view, operand)))
        .or_else(|| symbol::find(view, operand))
        .or_else(|| field::find(view, operand))
        .or_else(|| float::find(view, operand))
}

/// The kind of the constants with this root.
pub(crate) fn of(root: &Root) -> &dyn Kind {
    match root {
        Root::Integer(root) => root,
        Root::Symbol(root) => root,
        Root::Field(root) => root,
        Root::Case(root) => root,
        Root::String(root) => root,
        Root::Float(root) => root,
    }
}

/// What `term` costs as a literal operand in this `role`. `None` if the target has no price for it.
pub(crate) fn literal_cost(target: &dyn Target, term: &Term, role: Role) -> Option<LiteralCost> {
    match role {
        Role::Absorbed => Some(LiteralCost::default()),
        _ => of(&term.root).literal(target, role, term.offset),
    }
}
