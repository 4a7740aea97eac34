//! Which constants x86-64 instructions can encode as immediates.

use super::X86;
use super::scalar::multiply;
use crate::{Cost, Imm, Literal, Order, Role};

pub(super) fn literal(target: &X86, role: Role, imm: Imm) -> Literal {
    if role == Role::Mul
        && let Some(sequence) = multiply(target, imm)
    {
        return Literal::replacing(Cost::one(4), sequence);
    }
    let field = Cost::longer(imm.bits().div_ceil(8).min(4));
    match role {
        Role::Argument | Role::Assigned | Role::Minuend | Role::Other => Literal::register(imm),
        Role::Stored if imm.fits_signed(32) => Literal::inline(field),
        Role::Address(_) if imm.fits_signed(32) => Literal::inline(Cost::longer(5)),
        Role::Stored | Role::Address(_) => Literal::register(imm),
        Role::ShiftAmount => Literal::FREE,
        // A zero-extending move next to the shift does the work of a 32-bit field's mask.
        Role::Field if imm.unsigned().count_ones() == 32 => Literal::FREE,
        Role::Field => literal(target, Role::And, imm),
        _ if imm.fits_signed(8) => Literal::FREE,
        Role::Add if imm.negated().fits_signed(8) => Literal::FREE,
        // The form with an immediate has a shorter opcode.
        Role::Mul if imm.fits_signed(32) => Literal::inline(Cost::longer(3)),
        // A zero-extending move.
        Role::And if matches!(imm.unsigned(), 0xff | 0xffff | 0xffff_ffff) => Literal::FREE,
        _ if imm.fits_signed(32) => Literal::inline(field),
        // A 32-bit `and` clears the upper half, and a `sub` holds the negation.
        Role::And if imm.unsigned() <= 0xffff_ffff => Literal::inline(field),
        Role::Add if imm.negated().fits_signed(32) => Literal::inline(field),
        // Only the upper 32 bits decide, and after a shift they fit in an immediate.
        Role::Compare(Order::Unsigned) if (imm.signed() as i32).wrapping_add(1) as u32 <= 1 => {
            Literal::inline(Cost::one(4))
        }
        _ => Literal::register(imm),
    }
}
