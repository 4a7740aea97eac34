//! Which constants PowerPC instructions can encode as immediates.

use super::INSTRUCTION;
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(role: Role, imm: Imm) -> Literal {
    let (small, bits) = (imm.fits_signed(16), imm.unsigned());
    let one_more_instruction = Literal::inline(INSTRUCTION);
    // Most immediates have a form for either half of a word.
    let is_half = bits & !0xffff == 0 || bits & !0xffff_0000 == 0;
    match role {
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::Minuend | Role::Mul if small => Literal::FREE,
        Role::Add if imm.fits_signed(32) && bits & 0xffff == 0 => Literal::FREE,
        Role::Add if imm.bits() <= 32 => one_more_instruction,
        Role::And | Role::Or | Role::Xor if is_half || imm.signed() == -1 => Literal::FREE,
        Role::Or | Role::Xor if bits >> 32 == 0 => one_more_instruction,
        // A rotate-and-mask by zero keeps any run of a word, and either end of a doubleword.
        Role::And if imm.is_low_mask() || imm.inverted().is_low_mask() => Literal::FREE,
        Role::And if imm.is_run_of_ones() && bits >> 32 == 0 => Literal::FREE,
        Role::And if imm.inverted().is_run_of_ones() && imm.bits() <= 32 => Literal::FREE,
        Role::And if imm.is_run_of_ones() || imm.inverted().is_run_of_ones() => {
            one_more_instruction
        }
        Role::Mul if bits.is_power_of_two() => Literal::FREE,
        Role::Mul if imm.odd_part() < 1 << 15 || imm.is_next_to_power_of_two() => {
            one_more_instruction
        }
        Role::Compare(order) if small && order != Order::Unsigned => Literal::FREE,
        Role::Compare(order) if bits <= 0xffff && order != Order::Signed => Literal::FREE,
        // `xoris` clears the upper halfword if it matches, and a compare tests the rest.
        Role::Compare(Order::Equality) if bits >> 32 == 0 => one_more_instruction,
        Role::Compare(Order::Unsigned) if imm.is_low_mask() || imm.is_run_of_ones() => {
            one_more_instruction
        }
        Role::Address(_) if imm.fits_signed(32) => {
            let upper = imm.signed() - Imm::new(imm.signed(), 16).signed();
            Literal { needs: (upper != 0).then(|| imm.with(upper)), ..Literal::FREE }
        }
        _ => Literal::register(imm),
    }
}
