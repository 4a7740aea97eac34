//! Which literals PowerPC instructions hold in place.

use super::INSTRUCTION;
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(role: Role, imm: Imm) -> Literal {
    let (small, bits) = (imm.fits_signed(16), imm.unsigned());
    let second_step = Literal::inline(INSTRUCTION);
    // Most immediates have a form for either half of a word.
    let is_half = bits & !0xffff == 0 || bits & !0xffff_0000 == 0;
    match role {
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::Minuend | Role::Mul if small => Literal::FREE,
        Role::Add if imm.fits_signed(32) && bits & 0xffff == 0 => Literal::FREE,
        Role::Add if imm.bits() <= 32 => second_step,
        Role::And | Role::Or | Role::Xor if is_half || imm.signed() == -1 => Literal::FREE,
        Role::Or | Role::Xor if bits >> 32 == 0 => second_step,
        // A rotation by nothing keeps any run of a word, and either end of a doubleword.
        Role::And if imm.is_low_mask() || imm.inverted().is_low_mask() => Literal::FREE,
        Role::And if imm.is_run() && bits >> 32 == 0 => Literal::FREE,
        Role::And if imm.inverted().is_run() && imm.bits() <= 32 => Literal::FREE,
        Role::And if imm.is_run() || imm.inverted().is_run() => second_step,
        Role::Mul if bits.is_power_of_two() => Literal::FREE,
        Role::Mul if imm.odd_part() < 1 << 15 || imm.is_next_to_power_of_two() => second_step,
        Role::Compare(order) if small && order != Order::Unsigned => Literal::FREE,
        Role::Compare(order) if bits <= 0xffff && order != Order::Signed => Literal::FREE,
        // `xoris` clears the upper half if it is equal.
        Role::Compare(Order::Equality) if bits >> 32 == 0 => second_step,
        Role::Compare(Order::Unsigned) if imm.is_low_mask() || imm.is_run() => second_step,
        Role::Address(_) if imm.fits_signed(32) => {
            let upper = imm.signed() - Imm::new(imm.signed(), 16).signed();
            Literal { needs: (upper != 0).then(|| imm.with(upper)), ..Literal::FREE }
        }
        _ => Literal::register(imm),
    }
}
