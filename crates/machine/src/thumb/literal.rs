//! Which literals Thumb instructions hold in place.

use super::build::{any_word, is_modified};
use super::{NARROW, Thumb, WIDE};
use crate::{Access, Cost, Derivation, Imm, Literal, Order, Role, Symbol};

pub(super) fn literal(target: &Thumb, role: Role, imm: Imm) -> Literal {
    let value = imm.signed();
    match role {
        Role::ShiftAmount | Role::Field => Literal::FREE,
        Role::Add if value.unsigned_abs() < 256 => Literal::FREE,
        Role::Compare(_) if imm.unsigned() < 256 => Literal::FREE,
        Role::Compare(Order::Signed) if value == -1 => Literal::FREE,
        Role::And | Role::Or | Role::Xor | Role::Mul if matches!(value, 0 | -1) => Literal::FREE,
        Role::And if matches!(imm.unsigned(), 0xff | 0xffff) => Literal::FREE,
        Role::Minuend if value == 0 => Literal::FREE,
        Role::Mul if imm.odd_part().signed() == 1 => Literal::FREE,
        _ if target.wide => wide_literal(role, imm),
        _ => narrow_literal(role, imm),
    }
}

fn wide_literal(role: Role, imm: Imm) -> Literal {
    let holds = |imm: Imm| is_modified(imm.unsigned() as u32) || is_modified(imm.signed() as u32);
    let fits = match role {
        Role::Add => holds(imm) || holds(imm.negated()) || imm.signed().unsigned_abs() < 4096,
        Role::Compare(Order::Equality) => holds(imm) || holds(imm.negated()),
        Role::Compare(_) => imm.bounds().any(|bound| holds(bound) || holds(bound.negated())),
        Role::And => {
            holds(imm) || holds(imm.inverted()) || imm.is_low_mask() || imm.inverted().is_run()
        }
        Role::Or => holds(imm) || holds(imm.inverted()),
        Role::Xor | Role::Minuend => holds(imm),
        Role::Mul => imm.odd_part().is_next_to_power_of_two(),
        _ => false,
    };
    // The register forms are usually narrow only when their operands happen to be low registers.
    match role {
        _ if fits => Literal::FREE,
        // `sub` and `bic` take what one `movw` builds.
        Role::Add if imm.negated().unsigned() <= 0xffff => Literal::register(imm.negated()),
        Role::And if imm.inverted().unsigned() <= 0xffff => Literal::register(imm.inverted()),
        _ => Literal::register(imm),
    }
}

fn narrow_literal(role: Role, imm: Imm) -> Literal {
    let magnitude = imm.signed().unsigned_abs();
    match role {
        Role::Add if magnitude <= 510 => Literal::inline(NARROW),
        Role::Compare(Order::Equality) if magnitude < 256 => Literal::FREE,
        // `bics` clears the bits of its operand.
        Role::And if imm.inverted().unsigned() < 256 => Literal::register(imm.inverted()),
        Role::Compare(Order::Unsigned) if imm.is_low_mask() || imm.is_run() => {
            Literal::inline(NARROW)
        }
        _ => Literal::register(imm),
    }
}

pub(super) fn derive(target: &Thumb, derivation: Derivation, _bits: u32) -> Option<Cost> {
    let Derivation::Add(offset) = derivation else { return Some(NARROW) };
    match offset.unsigned_abs() {
        0..8 => Some(NARROW),
        size if target.wide => (size < 4096 || is_modified(size as u32)).then_some(WIDE),
        // A copy, then `adds` in place.
        size => (size < 256).then_some(NARROW * 2),
    }
}

pub(super) fn offset(target: &Thumb, access: Access, offset: i64) -> Option<Cost> {
    let size = i64::from(access.bytes.clamp(1, 4));
    if offset % size == 0 && (0..32).contains(&(offset / size)) {
        return Some(Cost::FREE);
    }
    (target.wide && (-255..4096).contains(&offset)).then_some(Cost::longer(2))
}

/// The symbol alone goes into a register, and the offset is added to it.
pub(super) fn symbol(target: &Thumb, role: Role, distance: i64) -> Symbol {
    let extra = match role {
        _ if distance == 0 => Some(Cost::FREE),
        Role::Address(access) => offset(target, access, distance),
        _ => derive(target, Derivation::Add(distance), 32),
    };
    Symbol { extra: extra.unwrap_or(NARROW * 2), build: any_word(target), folded: 0 }
}
