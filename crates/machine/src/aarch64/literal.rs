//! Which constants AArch64 instructions can encode as immediates.

use super::INSTRUCTION;
use super::build::{build, is_bitmask};
use super::scalar::multiply;
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(role: Role, imm: Imm) -> Literal {
    if role == Role::Mul
        && let Some(sequence) = multiply(imm)
    {
        return Literal::replacing(INSTRUCTION, sequence);
    }
    let value = imm.signed();
    let one_more_instruction = Literal::inline(INSTRUCTION);
    match role {
        Role::Argument | Role::Assigned => Literal::register(imm),
        _ if value == 0 => Literal::FREE,
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::Compare(_) if is_add_immediate(value) => Literal::FREE,
        Role::Compare(_) if imm.bits() < 32 && imm.unsigned() < 4096 => Literal::FREE,
        Role::Compare(Order::Signed | Order::Unsigned)
            if imm.comparison_bounds().any(|bound| is_add_immediate(bound.signed())) =>
        {
            Literal::FREE
        }
        Role::Compare(Order::Unsigned) if imm.is_low_mask() || imm.is_run_of_ones() => {
            one_more_instruction
        }
        Role::Compare(Order::Signed | Order::Unsigned) => Literal::register(
            imm.comparison_bounds().min_by_key(|&bound| build(bound).cost).unwrap_or(imm),
        ),
        // Two instructions, each with twelve bits of the constant.
        Role::Add | Role::Compare(Order::Equality)
            if value.unsigned_abs() < 1 << 24 && build(imm).cost != INSTRUCTION =>
        {
            one_more_instruction
        }
        Role::And | Role::Or | Role::Xor
            if value == -1
                || is_bitmask(imm)
                || is_bitmask(Imm::new(value, imm.bits().max(32))) =>
        {
            Literal::FREE
        }
        _ => Literal::register(imm),
    }
}

/// Whether `add` or `sub` can encode `value`: twelve bits, optionally shifted left by twelve.
pub(super) fn is_add_immediate(value: i64) -> bool {
    let magnitude = value.unsigned_abs();
    magnitude & !0xfff == 0 || magnitude & !0xff_f000 == 0
}
