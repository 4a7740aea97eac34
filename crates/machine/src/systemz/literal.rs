//! Which constants SystemZ instructions can encode as immediates.

use super::SystemZ;
use super::build::{halves, is_one_halfword};
use super::scalar::multiply;
use crate::{Cost, Imm, Literal, Order, Role, Target};

pub(super) fn literal(target: &SystemZ, role: Role, imm: Imm) -> Literal {
    if role == Role::Mul
        && let Some(sequence) = multiply(imm)
    {
        return Literal::replacing(Cost::one(6), sequence);
    }
    let is_word = |imm: Imm| imm.unsigned() <= 0xffff_ffff;
    // Register forms take two bytes for words and four for doublewords; word immediates take six.
    let long_form = Literal::inline(Cost::longer(if imm.bits() > 32 { 2 } else { 4 }));
    match role {
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::Mul | Role::Compare(_) | Role::Stored if imm.fits_signed(16) => {
            Literal::FREE
        }
        Role::Add if imm.fits_signed(32) || is_word(imm) || is_word(imm.negated()) => long_form,
        Role::Mul if imm.fits_signed(32) => long_form,
        Role::Compare(order)
            if order != Order::Unsigned && imm.fits_signed(32)
                || order != Order::Signed && is_word(imm) =>
        {
            long_form
        }
        // `risbg` selects any run of bits, which may wrap around.
        Role::And if imm.is_run_of_ones() || imm.inverted().is_run_of_ones() => Literal::FREE,
        Role::Minuend if imm.signed() == 0 => Literal::FREE,
        Role::And if imm.bits() > 32 && !matches!(halves(imm.inverted()), (0, _) | (_, 0)) => {
            Literal::register(imm)
        }
        Role::And => by_halves(imm.inverted(), true, long_form),
        Role::Or => by_halves(imm, true, long_form),
        Role::Xor if imm.signed() == -1 => Literal::FREE,
        Role::Xor => by_halves(imm, false, long_form),
        Role::Address(access) => match target.offset(access, imm.signed()) {
            Some(extra) => Literal::inline(extra),
            None => Literal::register(imm),
        },
        _ => Literal::register(imm),
    }
}

/// A logical operation takes one instruction for each word in which it changes bits.
fn by_halves(changed: Imm, has_halfword_forms: bool, long_form: Literal) -> Literal {
    match halves(changed) {
        (0, word) | (word, 0) if has_halfword_forms && is_one_halfword(word) => Literal::FREE,
        (0, _) | (_, 0) => long_form,
        _ => Literal::inline(long_form.extra + Cost::one(6)),
    }
}
