//! Prices constant operands with the same target queries that the hoisting pass uses.

use super::Pricer;
use crate::price::SharedConstant;
use crate::{Build, Cost, Imm, Operand, Price, Role, Type};

/// Prices an integer operand no wider than a register.
pub(super) fn integer(on: Pricer<'_>, role: Role, operand: Operand<'_>) -> Price {
    let Operand::Constant(value) = operand else { return Price::FREE };
    let literal = on.target.literal(role, Imm::new(value as i64, on.ty.bits));
    let Some(imm) = literal.needs else { return literal.extra.into() };
    materialized(role, SharedConstant::Integer(imm.signed()), on.target.build(imm)) + literal.extra
}

pub(super) fn symbol(on: Pricer<'_>, role: Role, id: u64, offset: Operand<'_>) -> Price {
    let offset = if let Operand::Constant(offset) = offset { offset as i64 } else { 0 };
    match on.target.symbol(role, offset) {
        Some(symbol) => {
            materialized(role, SharedConstant::Symbol(id, symbol.folded), symbol.build)
                + symbol.extra
        }
        None => on.estimated_instruction(),
    }
}

/// Prices materializing `constant`, shared with its other uses unless `role` prevents that.
fn materialized(role: Role, constant: SharedConstant, build: Build) -> Price {
    let pool = Cost::longer(build.pool);
    match role {
        // The value goes to a register of its own, so only the pool entry is shared.
        Role::Argument | Role::Assigned if build.pool == 0 => build.cost.into(),
        _ => Price::shared(constant, build.cost + pool),
    }
}

/// The bytes of a constant that fits in a register, lowest lane first.
pub(crate) fn constant_bytes(ty: Type, operand: Operand<'_>) -> Vec<u8> {
    let lane = |value: i128| value.to_le_bytes().into_iter().take(ty.bits.div_ceil(8) as usize);
    operand.values(ty.lanes).into_iter().flat_map(lane).collect()
}

/// The narrowest integer that makes `image` when repeated, if one of up to 64 bits does.
pub(crate) fn repeated_unit(image: &[u8]) -> Option<Imm> {
    let repeats =
        |&size: &usize| image.len() >= size && image[size..] == image[..image.len() - size];
    let size = [1, 2, 4, 8].into_iter().find(repeats)?;
    let value = image[..size].iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte));
    Some(Imm::new(value, size as u32 * 8))
}
