//! Which constants LoongArch instructions can encode as immediates.

use super::INSTRUCTION;
use crate::immediate::fits_signed;
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(role: Role, imm: Imm) -> Literal {
    let value = imm.signed();
    let one_more_instruction = Literal::inline(INSTRUCTION);
    // `addu16i.d` adds sixteen bits, shifted left by sixteen.
    let is_upper_half = |value: i64| value & 0xffff == 0 && fits_signed(value, 32);
    match role {
        Role::Argument | Role::Assigned => Literal::register(imm),
        _ if value == 0 => Literal::FREE,
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add if imm.fits_signed(12) || is_upper_half(value) => Literal::FREE,
        Role::Add if (-4096..=4094).contains(&value) => one_more_instruction,
        Role::Add if is_upper_half(value.wrapping_sub(Imm::new(value, 12).signed())) => {
            one_more_instruction
        }
        Role::And | Role::Or | Role::Xor if imm.unsigned() < 4096 || value == -1 => Literal::FREE,
        // `bstrpick` keeps a run of bits at the bottom, and `bstrins` clears any run.
        Role::And if imm.is_low_mask() || imm.inverted().is_run_of_ones() => Literal::FREE,
        Role::And if imm.is_run_of_ones() && !imm.fits_signed(32) => one_more_instruction,
        Role::Mul if imm.unsigned().is_power_of_two() => Literal::FREE,
        Role::Mul if imm.odd_part() == 1 || imm.is_next_to_power_of_two() => one_more_instruction,
        // A bound that is a power of two is a shift and a test against zero.
        Role::Compare(Order::Unsigned)
            if imm.unsigned() > 4095 && (imm.is_low_mask() || imm.is_run_of_ones()) =>
        {
            one_more_instruction
        }
        Role::Compare(Order::Signed) if matches!(value, -1 | 1) => Literal::FREE,
        _ => Literal::register(imm),
    }
}
