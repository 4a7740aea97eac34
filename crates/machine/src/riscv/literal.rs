//! Which literals RISC-V instructions hold in place.

use super::RiscV;
use super::build::upper_part;
use crate::immediate::fits_signed;
use crate::{Access, Build, Cost, Derivation, Imm, Literal, Order, Reuse, Role, Symbol};

pub(super) fn literal(target: &RiscV, role: Role, imm: Imm) -> Literal {
    let small = imm.fits_signed(12);
    let one_bit = |imm: Imm| target.single_bit && imm.unsigned().is_power_of_two();
    let second_step = Literal::inline(target.instruction(true));
    match role {
        Role::Argument | Role::Assigned => Literal::register(imm),
        _ if imm.signed() == 0 => Literal::FREE,
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add | Role::And | Role::Or | Role::Xor if small => Literal::FREE,
        Role::Add if (-4096..=4094).contains(&imm.signed()) => Literal::inline(Cost::one(4)),
        Role::Or | Role::Xor if one_bit(imm) => Literal::FREE,
        Role::And if one_bit(imm.inverted()) => Literal::FREE,
        // Two shifts clear either end of a register.
        Role::And if imm.is_low_mask() => second_step,
        Role::And if imm.inverted().is_low_mask() && !imm.fits_signed(32) => second_step,
        Role::Mul if imm.odd_part().signed() == 1 || imm.signed() == -1 => Literal::FREE,
        Role::Mul if imm.is_next_to_power_of_two() || imm.odd_part().signed() == -1 => second_step,
        Role::Mul if !small && imm.odd_part().is_next_to_power_of_two() => {
            Literal::inline(target.instruction(true) * 2)
        }
        // A bound that is a power of two is a shift and a test against zero.
        Role::Compare(Order::Unsigned) if !small && (imm.is_low_mask() || imm.is_run()) => {
            second_step
        }
        Role::Compare(Order::Signed) if matches!(imm.signed(), -1 | 1) => Literal::FREE,
        Role::Address(access) => {
            let upper = upper_part(imm.signed());
            let extra = offset(target, access, imm.signed().wrapping_sub(upper));
            Literal {
                extra: extra.unwrap_or_default(),
                needs: (upper != 0).then(|| imm.with(upper)),
            }
        }
        _ => Literal::register(imm),
    }
}

pub(super) fn derive(target: &RiscV, derivation: Derivation, _bits: u32) -> Option<Cost> {
    match derivation {
        Derivation::Same => Some(target.instruction(true)),
        Derivation::Add(offset) if !fits_signed(offset, 12) => None,
        _ => Some(Cost::one(4)),
    }
}

pub(super) fn offset(target: &RiscV, access: Access, offset: i64) -> Option<Cost> {
    let size = i64::from(access.bytes);
    let has_short_form = target.compressed && matches!(size, 4 | 8);
    if has_short_form && offset % size == 0 && (0..32).contains(&(offset / size)) {
        return Some(Cost::FREE);
    }
    fits_signed(offset, 12).then_some(Cost::longer(if has_short_form { 2 } else { 0 }))
}

/// `lui` builds the upper part, and the lower goes into the user's offset field or an `addi`.
pub(super) fn symbol(target: &RiscV, role: Role, folded: i64) -> Symbol {
    match role {
        Role::Address(access) => {
            let extra = offset(target, access, -1).unwrap_or_default();
            Symbol { extra, build: Cost::one(4).into(), folded }
        }
        _ => Symbol {
            extra: Cost::FREE,
            build: Build::reused(Cost::new(8, 2), Reuse::Rebuild),
            folded,
        },
    }
}
