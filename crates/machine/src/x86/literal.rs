//! Which literals x86-64 instructions hold in place.

use crate::immediate::fits_signed;
use crate::{Access, Cost, Derivation, Imm, Literal, Order, Role};

pub(super) fn literal(role: Role, imm: Imm) -> Literal {
    let field = Cost::longer(imm.bits().div_ceil(8).min(4));
    let shift = Literal::inline(Cost::one(4));
    match role {
        Role::Argument | Role::Assigned | Role::Minuend | Role::Other => Literal::register(imm),
        Role::Stored if imm.fits_signed(32) => Literal::inline(field),
        Role::Address(_) if imm.fits_signed(32) => Literal::inline(Cost::longer(5)),
        Role::Stored | Role::Address(_) => Literal::register(imm),
        Role::ShiftAmount => Literal::FREE,
        Role::Field => literal(Role::And, imm),
        _ if imm.fits_signed(8) => Literal::FREE,
        Role::Add if imm.negated().fits_signed(8) => Literal::FREE,
        Role::Mul if imm.odd_part().signed().abs() == 1 => Literal::FREE,
        Role::Mul if imm.is_next_to_power_of_two() => shift,
        // The form with an immediate has a shorter opcode.
        Role::Mul if imm.fits_signed(32) => Literal::inline(Cost::longer(3)),
        // A zero-extending move.
        Role::And if matches!(imm.unsigned(), 0xff | 0xffff | 0xffff_ffff) => Literal::FREE,
        _ if imm.fits_signed(32) => Literal::inline(field),
        // A 32-bit `and` clears the upper half, and a `sub` holds the negation.
        Role::And if imm.unsigned() <= 0xffff_ffff => Literal::inline(field),
        Role::Add if imm.negated().fits_signed(32) => Literal::inline(field),
        // Only the top bits decide, and a shift brings them within reach.
        Role::Compare(Order::Unsigned) if (imm.signed() as i32).wrapping_add(1) as u32 <= 1 => {
            shift
        }
        _ => Literal::register(imm),
    }
}

pub(super) fn derive(derivation: Derivation, bits: u32) -> Option<Cost> {
    let prefix = u32::from(bits > 32);
    let copy = Cost::one(2 + prefix);
    match derivation {
        Derivation::Same => Some(copy),
        // `lea`.
        Derivation::Add(distance) => Some(copy + offset(Access { bytes: 1 }, distance)?),
        Derivation::Not | Derivation::Negate => Some(copy * 2),
        Derivation::Shl(_) | Derivation::Lshr(_) => Some(copy + Cost::one(3 + prefix)),
    }
}

pub(super) fn offset(_access: Access, offset: i64) -> Option<Cost> {
    match offset {
        0 => Some(Cost::FREE),
        -128..128 => Some(Cost::longer(1)),
        _ => fits_signed(offset, 32).then_some(Cost::longer(4)),
    }
}
