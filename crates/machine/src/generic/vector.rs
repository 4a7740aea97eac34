//! Prices vector operations that must be split or scalarized, lane moves, shuffles and reductions.

use super::Pricer;
use crate::Cast::{Resize, ToInteger};
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register};
use crate::shuffle::{Pattern, perfect_shuffle};
use crate::{Address, Legalization, Opcode, Operation, Price, Type};

/// Prices an operation on a vector that is split into `count` registers of type `part`.
pub(super) fn split(on: Pricer<'_>, operation: Operation<'_>, part: Type, count: u32) -> Price {
    let is_promoted = part.element().legalize(on.target) != Legalization::Legal;
    match (operation.opcode, operation.operand) {
        (Splat, _) => on.of(part).op(Splat),
        _ if is_promoted && divides_lane_by_lane(operation) => scalarize(on, operation).estimate(),
        (_, Lanes(values)) => {
            let parts = values.chunks(part.lanes as usize);
            parts.map(|values| on.price(operation.on(part).with(Lanes(values)))).sum()
        }
        _ => on.price(operation.on(part)) * count,
    }
}

/// Whether llc scalarizes a division by these divisors instead of using a vector multiplication.
/// This applies once it has split a vector whose lanes are narrower than any legal scalar.
fn divides_lane_by_lane(operation: Operation<'_>) -> bool {
    match (operation.opcode, operation.operand) {
        (Div(_) | Rem(_), Constant(divisor)) => divisor < 0,
        (Rem(_), Lanes(divisors)) => {
            divisors.iter().any(|&divisor| divisor < 0 || divisor % 2 == 0)
        }
        _ => false,
    }
}

/// Prices extracting the inputs' lanes, operating on each, and reassembling the result.
pub(super) fn scalarize(on: Pricer<'_>, operation: Operation<'_>) -> Price {
    let Operation { opcode, ty, operand, .. } = operation;
    let input = match opcode {
        ExtractAll | InsertAll | Splat | Permute => return Price::FREE,
        Cast(ToInteger(_) | Resize, from) => ty.floats(from),
        Cast(_, from) => ty.integers(from),
        _ => ty,
    };
    // Extracting a lane extends it.
    let is_extended = input.legalize(on.target) != Legalization::Scalarize;
    let lane = Operation { ty: ty.element(), is_extended, ..operation };
    let work = match operand {
        Lanes(values) => values.chunks(1).map(|value| on.price(lane.with(Lanes(value)))).sum(),
        _ => on.price(lane) * ty.lanes,
    };
    on.of(input).op(ExtractAll) * operation.inputs() + work + on.op(InsertAll)
}

/// Prices moving a legal vector to or from scalar registers, one lane at a time.
pub(super) fn every_lane(on: Pricer<'_>, opcode: Opcode<'_>) -> Price {
    let lanes = 0..on.ty.lanes;
    // A floating-point register is the first lane of a vector register.
    let inserted = lanes.clone().skip(on.ty.is_float.into());
    match opcode {
        _ if !on.ty.is_vector() => Price::FREE,
        ExtractAll => lanes.map(|lane| on.op(Extract(Some(lane)))).sum(),
        InsertAll => inserted.map(|lane| on.op(Insert(Some(lane)))).sum(),
        _ => on.op(Insert(Some(0))).when(!on.ty.is_float) + on.op(Permute),
    }
}

/// Prices extracting or inserting one lane.
pub(super) fn lane(on: Pricer<'_>, operation: Operation<'_>, lane: Option<u32>) -> Price {
    let is_insert = matches!(operation.opcode, Insert(_));
    match (on.ty.legalize(on.target), lane) {
        _ if !on.ty.is_vector() => Price::FREE,
        // An unknown lane is reached through the stack.
        (_, None) => {
            let address = Address { scale: on.ty.element().bytes().into(), offset: 0 };
            let reach = on.word().by(And, on.ty.lanes - 1) + on.element().op(Access(address));
            let reload = on.element().op(Store).when(is_insert) + on.op(Load);
            (on.op(Store) + reach + reload).estimate()
        }
        (Legalization::Split(part, _), Some(lane)) => {
            let lane = Some(lane % part.lanes);
            on.of(part).op(if is_insert { Insert(lane) } else { Extract(lane) })
        }
        (Legalization::Promote(wide) | Legalization::Widen(wide), _) => {
            on.price(operation.on(wide).with(Register))
        }
        (Legalization::Scalarize, _) => Price::FREE,
        _ => on.estimated_instruction(),
    }
}

pub(super) fn shuffle(on: Pricer<'_>, mask: &[Option<u32>]) -> Price {
    if let Some(sequence) = perfect_shuffle(on.target, on.ty, mask) {
        return on.op(Permute) * sequence.steps().len() as u32;
    }
    let lanes = on.ty.lanes;
    let result = on.of(on.ty.vector(mask.len() as u32));
    let is_moved = |&(to, from): &(u32, u32)| from != to;
    let moves = (0..).zip(mask).filter_map(|(to, from)| Some((to, (*from)? % lanes)));
    match (Pattern::of(mask, lanes), on.ty.legalize(on.target)) {
        (Pattern::Identity, _) | (_, Legalization::Scalarize) => Price::FREE,
        (Pattern::Splat, _) => on.of(on.ty.vector(2)).op(Permute),
        (Pattern::Other, Legalization::Legal) => {
            let each = |(to, from)| on.op(Extract(Some(from))) + result.op(Insert(Some(to)));
            moves.filter(is_moved).map(each).sum::<Price>().estimate()
        }
        (Pattern::Other, _) => (result.op(Permute) * 2).estimate(),
        _ => result.op(Permute).estimate(),
    }
}

/// Prices a tree reduction: the upper half of the lanes is combined with the lower half until one
/// lane is left.
pub(super) fn reduce(on: Pricer<'_>, step: Opcode<'_>) -> Price {
    let half = on.of(on.ty.vector(on.ty.lanes.div_ceil(2)));
    match on.ty.legalize(on.target) {
        _ if !on.ty.is_vector() => Price::FREE,
        Legalization::Scalarize => on.element().op(step) * (on.ty.lanes - 1),
        Legalization::Promote(wide) | Legalization::Widen(wide) => {
            on.of(wide).op(Reduce(&step)).estimate()
        }
        Legalization::Split(..) => half.op(step) + half.op(Reduce(&step)),
        _ if on.ty.lanes == 2 && step == Mul && !on.has_rule(step) => {
            on.op(ExtractAll) + on.element().op(step)
        }
        _ if on.ty.lanes == 2 => on.op(Permute) + on.op(step) + on.op(Extract(Some(0))),
        _ => on.op(Permute) + half.op(step) + half.op(Reduce(&step)),
    }
}
