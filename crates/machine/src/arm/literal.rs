//! Which constants Arm instructions can encode as immediates.

use super::build::{is_rotated_byte, is_two_rotated_bytes};
use super::{Arm, INSTRUCTION};
use crate::{Imm, Literal, Order, Role};

pub(super) fn literal(target: &Arm, role: Role, imm: Imm) -> Literal {
    let is_encodable =
        |imm: Imm| is_rotated_byte(imm.unsigned() as u32) || is_rotated_byte(imm.signed() as u32);
    let has_v6t2 = target.processor.thumb2;
    let fits = match role {
        Role::ShiftAmount | Role::Field => true,
        Role::Add | Role::Compare(Order::Equality) => {
            is_encodable(imm) || is_encodable(imm.negated())
        }
        Role::Compare(_) => imm
            .comparison_bounds()
            .any(|bound| is_encodable(bound) || is_encodable(bound.negated())),
        Role::And => {
            is_encodable(imm)
                || is_encodable(imm.inverted())
                || has_v6t2 && imm.inverted().is_run_of_ones()
        }
        Role::Or | Role::Minuend => is_encodable(imm),
        Role::Xor => is_encodable(imm) || imm.signed() == -1,
        Role::Mul => imm.odd_part() <= 1 || imm.is_next_to_power_of_two(),
        _ => false,
    };
    let takes_two_immediates = |imm: Imm| is_two_rotated_bytes(imm.unsigned() as u32);
    let fits_movw = |imm: Imm| has_v6t2 && imm.unsigned() <= 0xffff;
    match role {
        _ if fits => Literal::FREE,
        Role::Mul if Imm::new(imm.odd_part() as i64, 64).is_next_to_power_of_two() => {
            Literal::inline(INSTRUCTION)
        }
        _ if fits_movw(imm) => Literal::register(imm),
        // One `movw` materializes the negation for `sub`, or the complement for `bic`.
        Role::Add if fits_movw(imm.negated()) => Literal::register(imm.negated()),
        Role::And if fits_movw(imm.inverted()) => Literal::register(imm.inverted()),
        Role::Add if takes_two_immediates(imm.negated()) => Literal::inline(INSTRUCTION),
        Role::Add | Role::Or | Role::Xor if takes_two_immediates(imm) => {
            Literal::inline(INSTRUCTION)
        }
        _ => Literal::register(imm),
    }
}
