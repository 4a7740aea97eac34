//! Which constants Thumb instructions can encode as immediates.

use super::build::is_modified;
use super::scalar::multiply;
use super::{NARROW, Thumb, WIDE};
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(target: &Thumb, role: Role, imm: Imm) -> Literal {
    if role == Role::Mul
        && let Some(sequence) = multiply(target, imm)
    {
        return Literal::replacing(WIDE, sequence);
    }
    let value = imm.signed();
    match role {
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add if value.unsigned_abs() < 256 => Literal::FREE,
        Role::Compare(_) if imm.unsigned() < 256 => Literal::FREE,
        Role::Compare(Order::Signed) if value == -1 => Literal::FREE,
        Role::And | Role::Or | Role::Xor if matches!(value, 0 | -1) => Literal::FREE,
        Role::And if matches!(imm.unsigned(), 0xff | 0xffff) => Literal::FREE,
        Role::Minuend if value == 0 => Literal::FREE,
        _ if target.wide => wide_literal(role, imm),
        _ => narrow_literal(role, imm),
    }
}

fn wide_literal(role: Role, imm: Imm) -> Literal {
    let is_encodable =
        |imm: Imm| is_modified(imm.unsigned() as u32) || is_modified(imm.signed() as u32);
    let fits = match role {
        Role::Add => {
            is_encodable(imm) || is_encodable(imm.negated()) || imm.signed().unsigned_abs() < 4096
        }
        Role::Compare(Order::Equality) => is_encodable(imm) || is_encodable(imm.negated()),
        Role::Compare(_) => imm
            .comparison_bounds()
            .any(|bound| is_encodable(bound) || is_encodable(bound.negated())),
        Role::And => {
            is_encodable(imm)
                || is_encodable(imm.inverted())
                || imm.is_low_mask()
                || imm.inverted().is_run_of_ones()
        }
        Role::Or => is_encodable(imm) || is_encodable(imm.inverted()),
        Role::Xor | Role::Minuend => is_encodable(imm),
        _ => false,
    };
    // The register forms are usually narrow only when their operands happen to be low registers.
    match role {
        _ if fits => Literal::FREE,
        // One `movw` materializes the negation for `sub`, or the complement for `bic`.
        Role::Add if imm.negated().unsigned() <= 0xffff => Literal::register(imm.negated()),
        Role::And if imm.inverted().unsigned() <= 0xffff => Literal::register(imm.inverted()),
        _ => Literal::register(imm),
    }
}

fn narrow_literal(role: Role, imm: Imm) -> Literal {
    let magnitude = imm.signed().unsigned_abs();
    match role {
        Role::Add if magnitude <= 510 => Literal::inline(NARROW),
        Role::Compare(Order::Equality) if magnitude < 256 => Literal::FREE,
        // `bics` clears the bits of its operand.
        Role::And if imm.inverted().unsigned() < 256 => Literal::register(imm.inverted()),
        Role::Compare(Order::Unsigned) if imm.is_low_mask() || imm.is_run_of_ones() => {
            Literal::inline(NARROW)
        }
        _ => Literal::register(imm),
    }
}
