//! Which literals SystemZ instructions hold in place.

use super::build::{halves, is_one_halfword};
use crate::immediate::fits_signed;
use crate::{Access, Cost, Derivation, Imm, Literal, Order, Role, Symbol};

pub(super) fn literal(role: Role, imm: Imm) -> Literal {
    let is_word = |imm: Imm| imm.unsigned() <= 0xffff_ffff;
    // Register forms take two bytes for words and four for doublewords; word immediates take six.
    let long_form = Literal::inline(Cost::longer(if imm.bits() > 32 { 2 } else { 4 }));
    match role {
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::Mul | Role::Compare(_) | Role::Stored if imm.fits_signed(16) => {
            Literal::FREE
        }
        Role::Mul if imm.odd_part().signed().abs() == 1 => Literal::FREE,
        Role::Add if imm.fits_signed(32) || is_word(imm) || is_word(imm.negated()) => long_form,
        Role::Mul if imm.fits_signed(32) => long_form,
        Role::Compare(order)
            if order != Order::Unsigned && imm.fits_signed(32)
                || order != Order::Signed && is_word(imm) =>
        {
            long_form
        }
        // `risbg` selects any run of bits, which may wrap around.
        Role::And if imm.is_run() || imm.inverted().is_run() => Literal::FREE,
        Role::And => by_halves(imm.inverted(), true, long_form),
        Role::Or => by_halves(imm, true, long_form),
        Role::Xor if imm.signed() == -1 => Literal::FREE,
        Role::Xor => by_halves(imm, false, long_form),
        Role::Address(access) => match offset(access, imm.signed()) {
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

pub(super) fn derive(derivation: Derivation, bits: u32) -> Option<Cost> {
    let register_form = Cost::one(if bits > 32 { 4 } else { 2 });
    match derivation {
        Derivation::Same | Derivation::Negate => Some(register_form),
        Derivation::Add(0..4096) if bits > 32 => Some(Cost::one(4)), // `la`
        Derivation::Add(offset) => {
            fits_signed(offset, if bits > 32 { 20 } else { 16 }).then_some(Cost::one(6))
        }
        Derivation::Shl(_) | Derivation::Lshr(_) => Some(Cost::one(6)),
        Derivation::Not => None,
    }
}

pub(super) fn offset(access: Access, offset: i64) -> Option<Cost> {
    let is_always_long = access.bytes == 8;
    match offset {
        0..4096 => Some(Cost::FREE),
        _ => fits_signed(offset, 20).then_some(Cost::longer(if is_always_long { 0 } else { 2 })),
    }
}

/// `larl` builds an address, and most loads and stores have a form relative to the instruction.
pub(super) fn symbol(role: Role, folded: i64) -> Symbol {
    match role {
        Role::Address(Access { bytes: 2 | 4 | 8 }) => {
            Symbol { extra: Cost::FREE, build: Cost::FREE.into(), folded }
        }
        _ => Symbol { extra: Cost::FREE, build: Cost::one(6).into(), folded },
    }
}
