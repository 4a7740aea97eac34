//! Which literals Arm instructions hold in place.

use super::build::{is_rotated_byte, is_two_rotated_bytes};
use super::{Arm, INSTRUCTION};
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(target: &Arm, role: Role, imm: Imm) -> Literal {
    let holds =
        |imm: Imm| is_rotated_byte(imm.unsigned() as u32) || is_rotated_byte(imm.signed() as u32);
    let has_fields = target.processor.thumb2;
    let fits = match role {
        Role::ShiftAmount | Role::Field => true,
        Role::Add | Role::Compare(Order::Equality) => holds(imm) || holds(imm.negated()),
        Role::Compare(_) => imm.bounds().any(|bound| holds(bound) || holds(bound.negated())),
        Role::And => holds(imm) || holds(imm.inverted()) || has_fields && imm.inverted().is_run(),
        Role::Or | Role::Minuend => holds(imm),
        Role::Xor => holds(imm) || imm.signed() == -1,
        Role::Mul => imm.odd_part() <= 1 || imm.is_next_to_power_of_two(),
        _ => false,
    };
    let in_two = |imm: Imm| is_two_rotated_bytes(imm.unsigned() as u32);
    let is_short = |imm: Imm| has_fields && imm.unsigned() <= 0xffff;
    match role {
        _ if fits => Literal::FREE,
        Role::Mul if Imm::new(imm.odd_part() as i64, 64).is_next_to_power_of_two() => {
            Literal::inline(INSTRUCTION)
        }
        _ if is_short(imm) => Literal::register(imm),
        // `sub` and `bic` take what one `movw` builds.
        Role::Add if is_short(imm.negated()) => Literal::register(imm.negated()),
        Role::And if is_short(imm.inverted()) => Literal::register(imm.inverted()),
        Role::Add if in_two(imm.negated()) => Literal::inline(INSTRUCTION),
        Role::Add | Role::Or | Role::Xor if in_two(imm) => Literal::inline(INSTRUCTION),
        _ => Literal::register(imm),
    }
}
