//! Which constants RISC-V instructions can encode as immediates.

use super::RiscV;
use super::build::upper_part;
use super::scalar::multiply;
use crate::{Cost, Imm, Literal, Order, Role, Target};

pub(super) fn literal(target: &RiscV, role: Role, imm: Imm) -> Literal {
    if role == Role::Mul
        && let Some(sequence) = multiply(target, imm)
    {
        return Literal::replacing(Cost::one(4), sequence);
    }
    let small = imm.fits_signed(12);
    let one_bit = |imm: Imm| target.single_bit && imm.unsigned().is_power_of_two();
    let one_more_instruction = Literal::inline(target.instruction(true));
    match role {
        Role::Argument | Role::Assigned => Literal::register(imm),
        _ if imm.signed() == 0 => Literal::FREE,
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::And | Role::Or | Role::Xor if small => Literal::FREE,
        Role::Add if (-4096..=4094).contains(&imm.signed()) => Literal::inline(Cost::one(4)),
        Role::Or | Role::Xor if one_bit(imm) => Literal::FREE,
        Role::And if one_bit(imm.inverted()) => Literal::FREE,
        // Two shifts clear either end of a register.
        Role::And if imm.is_low_mask() => one_more_instruction,
        Role::And
            if imm.is_run_of_ones() && imm.unsigned().leading_zeros() == 32 && imm.bits() > 32 =>
        {
            one_more_instruction
        }
        Role::And if imm.inverted().is_low_mask() && !imm.fits_signed(32) => one_more_instruction,
        // A bound that is a power of two is a shift and a test against zero.
        Role::Compare(Order::Unsigned) if !small && (imm.is_low_mask() || imm.is_run_of_ones()) => {
            one_more_instruction
        }
        Role::Compare(Order::Signed) if matches!(imm.signed(), -1 | 1) => Literal::FREE,
        Role::Address(access) => {
            let upper = upper_part(imm.signed());
            let extra = target.offset(access, imm.signed().wrapping_sub(upper));
            Literal {
                extra: extra.unwrap_or_default(),
                needs: (upper != 0).then(|| imm.with(upper)),
            }
        }
        _ => Literal::register(imm),
    }
}
