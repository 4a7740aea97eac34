//! Prices conversions by breaking them into the steps that machines support.

use super::{Pricer, legalized, vector};
use crate::Cast::{Extend, Resize, ToFloat, ToInteger, Transfer, Truncate};
use crate::Opcode::{self, And, Literal, Shl, Shr};
use crate::Sign::{Signed, Unsigned};
use crate::{Arithmetic, Cast, Legalization, Operation, Price, Role, Target};

/// Whether a scalar conversion between these widths is a library call.
pub(super) fn needs_library(target: &dyn Target, cast: Cast, from: u32, to: u32) -> bool {
    let is_soft = |bits| target.calls_library(Arithmetic::Float, bits);
    match cast {
        ToFloat(_) => is_soft(to) || from > target.registers().bits,
        ToInteger(_) => is_soft(from) || to > target.registers().bits,
        Resize => is_soft(from.max(to)),
        Extend(_) | Truncate | Transfer => false,
    }
}

pub(super) fn price(on: Pricer<'_>, operation: Operation<'_>, cast: Cast, from: u32) -> Price {
    match on.ty.legalize(on.target) {
        _ if !on.ty.is_vector() => scalar(on, operation, cast, from),
        Legalization::Scalarize => vector::scalarize(on, operation),
        _ => lanes(on, operation, cast, from),
    }
}

fn scalar(on: Pricer<'_>, operation: Operation<'_>, cast: Cast, from: u32) -> Price {
    let (to, word) = (on.ty.bits, on.word());
    let recast =
        |ty, from| on.price(Operation { opcode: Opcode::Cast(cast, from), ty, ..operation });
    match (cast, on.ty.legalize(on.target)) {
        // The upper bits are simply ignored from here on.
        (Truncate, _) => Price::FREE,

        (Extend(sign), Legalization::Expand(_, count)) => {
            let emptied = count - from.div_ceil(word.ty.bits);
            let fill = match sign {
                Signed => word.by(Shr(Signed), word.ty.bits - 1).when(emptied > 0),
                Unsigned => word.by(Literal(Role::Assigned), 0) * emptied,
            };
            recast(word.ty, (from - 1) % word.ty.bits + 1) + fill
        }

        (Extend(_) | ToInteger(_), Legalization::Promote(wide)) => recast(wide, from),
        (Extend(sign), _) => {
            let by_shifts = on.by(Shl, to - from) + on.by(Shr(sign), to - from);
            if sign == Signed { by_shifts } else { by_shifts.or(on.by(And, (1_i128 << from) - 1)) }
        }
        (ToFloat(sign), _) if from < 32 => {
            let extend = Opcode::Cast(Extend(sign), from);
            on.price(Operation { opcode: extend, ty: on.ty.integers(32), ..operation })
                + recast(on.ty, 32)
        }
        (Transfer, _) if on.target.calls_library(Arithmetic::Float, to) => Price::FREE,
        _ => on.estimated_instruction(),
    }
}

/// Prices a vector conversion as steps that each double or halve the lane width, or convert between
/// integer and floating point at one width.
fn lanes(on: Pricer<'_>, operation: Operation<'_>, cast: Cast, from: u32) -> Price {
    let (ty, to) = (on.ty, on.ty.bits);
    let step = |cast, from, ty| on.of(ty).op(Opcode::Cast(cast, from));
    let is_plain = |bits| matches!(bits, 8 | 16 | 32 | 64);
    match cast {
        // A comparison leaves a mask as wide as the lanes that it compared.
        Extend(Signed) if from == 1 => Price::FREE.estimate(),
        Extend(Unsigned) if from == 1 => on.by(And, 1).estimate(),
        _ if !is_plain(from) || !is_plain(to) => on.op(Opcode::Unknown),
        Extend(_) if to > from * 2 => {
            step(cast, from, ty.integers(to / 2)) + step(cast, to / 2, ty)
        }
        Truncate if from > to * 2 => step(cast, from, ty.integers(to * 2)) + step(cast, to * 2, ty),
        ToFloat(sign) if from < to => {
            step(Extend(sign), from, ty.integers(to)) + step(cast, to, ty)
        }
        ToInteger(_) if from > to => step(cast, from, ty.integers(from)) + step(Truncate, from, ty),
        ToInteger(_) if from < to && on.of(ty.vector(2)).has_rule(Opcode::Cast(cast, to)) => {
            step(Resize, from, ty.floats(to)) + step(cast, to, ty)
        }
        _ if from == to => legalized(on, operation),
        _ => vector::scalarize(on, operation),
    }
}
