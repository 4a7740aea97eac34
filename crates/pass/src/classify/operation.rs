//! Maps IR opcodes and predicates to those of the cost model.

use consthoist_ir::{self as ir, Opcode as Ir};
use consthoist_target::Sign::{Signed, Unsigned};
use consthoist_target::{Opcode, Predicate};

/// Whether the operands can be swapped, so that either can be the immediate or the folded operand.
pub(crate) fn is_symmetric(opcode: Ir) -> bool {
    matches!(
        opcode,
        Ir::Add | Ir::Mul | Ir::And | Ir::Or | Ir::Xor | Ir::FAdd | Ir::FMul | Ir::ICmp | Ir::FCmp
    )
}

pub(crate) fn arithmetic(opcode: Ir) -> Option<Opcode<'static>> {
    Some(match opcode {
        Ir::Add => Opcode::Add,
        Ir::Sub => Opcode::Sub,
        Ir::Mul => Opcode::Mul,
        Ir::SDiv => Opcode::Div(Signed),
        Ir::UDiv => Opcode::Div(Unsigned),
        Ir::SRem => Opcode::Rem(Signed),
        Ir::URem => Opcode::Rem(Unsigned),
        Ir::Shl => Opcode::Shl,
        Ir::AShr => Opcode::Shr(Signed),
        Ir::LShr => Opcode::Shr(Unsigned),
        Ir::And => Opcode::And,
        Ir::Or => Opcode::Or,
        Ir::Xor => Opcode::Xor,
        Ir::FAdd | Ir::FSub => Opcode::FAdd,
        Ir::FMul => Opcode::FMul,
        Ir::FDiv => Opcode::FDiv,
        _ => return None,
    })
}

pub(crate) fn predicate(compare: &ir::Inst) -> Predicate {
    use ir::Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    match compare.predicate.filter(|_| compare.opcode == Ir::ICmp) {
        Some(Eq) => Predicate::Equal,
        Some(Ne) => Predicate::NotEqual,
        Some(Slt | Sgt) => Predicate::Less(Signed),
        Some(Ult | Ugt) => Predicate::Less(Unsigned),
        Some(Sle | Sge) => Predicate::LessOrEqual(Signed),
        Some(Ule | Uge) => Predicate::LessOrEqual(Unsigned),
        _ => Predicate::Float,
    }
}
