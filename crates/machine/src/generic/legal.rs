//! Prices operations on a legal type that the target has no rule for, by expanding them.

use super::{Pricer, divide, vector};
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register, Uniform};
use crate::Sign::{Signed, Unsigned};
use crate::{Address, Cast, Consumer, Cost, Operand, Operation, Predicate, Price, Sign};

/// A switch with at least this many cases is assumed to use a jump table.
const SMALLEST_JUMP_TABLE: u32 = 4;

pub(super) fn price(on: Pricer<'_>, operation: Operation<'_>) -> Price {
    let Operation { opcode, ty, operand, .. } = operation;
    let top_bit = ty.bits - 1;
    match (opcode, operand) {
        (Literal(_), Register | Uniform) => Price::FREE,
        (Literal(_), _) => on.estimated_instruction() + on.op(Load) + Cost::longer(ty.bytes()),
        (_, Uniform) => on.price(operation.with(Register)),
        (Div(_) | Rem(_), Constant(_) | Lanes(_)) => divide::by_constant(on, operation),
        (Mul, Constant(factor)) if ty.is_vector() && factor.unsigned_abs().is_power_of_two() => {
            on.by(Shl, factor.trailing_zeros()) + on.op(Negate)
        }
        (MulWide(sign), _) if ty.bits < on.word().ty.bits => wide_product(on, sign, operand),
        (MulWide(sign), _) => on.with(MulHigh(sign), operand) + on.with(Mul, operand),
        (Rotate | Funnel, Constant(amount)) if !on.has_rule(opcode) => {
            let amount = amount.rem_euclid(ty.bits.into());
            on.by(Shl, amount) + on.chain(Shr(Unsigned), Constant(i128::from(ty.bits) - amount), Or)
        }
        // Without a carry flag, a comparison recovers the carry.
        (AddCarry, _) if !on.has_rule(opcode) => {
            on.op(Compare(Predicate::Less(Unsigned), Consumer::Value))
                + on.with(Add, operand)
                + on.op(Add)
        }
        (Mul | MulHigh(_) | FAdd | FMul | FDiv, _) if ty.is_vector() && !on.has_rule(opcode) => {
            vector::scalarize(on, operation)
        }
        (_, Constant(_) | Lanes(_)) => {
            on.with(Literal(opcode.role()), operand) + on.price(operation.with(Register))
        }

        (Not, _) => on.with(Literal(Xor.role()), Constant(-1)) + on.op(Xor),
        (Negate, _) => on.constant(Constant(0)) + on.op(Sub),
        (Abs, _) => on.by(Shr(Signed), top_bit) + on.op(Xor) + on.op(Sub),
        (MinMax(sign), _) => {
            let opcode = Compare(Predicate::Less(sign), Consumer::Select);
            on.price(Operation { opcode, ..operation }) + on.op(Select)
        }
        (Rotate | Funnel, _) => on.op(Shl) + on.op(Negate) + on.op(Shr(Unsigned)) + on.op(Or),
        (CountOnes, _) => count_ones(on).estimate(),
        (LeadingZeros, _) => {
            let smear = on.chain(Shr(Unsigned), Constant(1), Or) * ty.bits.ilog2();
            (smear + on.op(Not) + on.op(CountOnes)).estimate()
        }
        (TrailingZeros, _) => {
            (on.by(Add, -1) + on.chain(Not, Register, And) + on.op(CountOnes)).estimate()
        }
        (ByteSwap, _) => ((on.by(Shl, 8) + on.op(And) + on.op(Or)) * (ty.bits / 8)).estimate(),
        // Targets differ in how they handle NaNs, so this is an estimate.
        (FMinMax, _) => {
            (on.op(Compare(Predicate::Float, Consumer::Select)) + on.op(Select)).estimate()
        }
        (FMulAdd, _) => on.op(FMul) + on.op(FAdd),
        (ExtractAll | InsertAll | Splat, _) => vector::every_lane(on, opcode),
        (Div(_) | Rem(_) | FNegate | FAbs | Sqrt | Cast(..), _) if ty.is_vector() => {
            vector::scalarize(on, operation)
        }
        (Rem(sign), _) => on.op(Div(sign)) + on.chain(Mul, Register, Sub),
        _ => on.estimated_instruction(),
    }
}

/// Prices extending the factors and multiplying them at twice their width.
pub(super) fn wide_product(on: Pricer<'_>, sign: Sign, factor: Operand<'_>) -> Price {
    let wide = on.of(on.ty.integers(on.ty.bits * 2));
    let extend = wide.op(Cast(Cast::Extend(sign), on.ty.bits));
    match factor {
        Constant(value) if sign == Unsigned => extend + wide.by(Mul, on.ty.unsigned(value) as i128),
        Constant(value) => extend + wide.by(Mul, value),
        _ => extend * 2 + wide.op(Mul),
    }
}

/// Prices a population count that adds neighbouring bits, then pairs, then nibbles, and sums the
/// bytes with a multiplication.
fn count_ones(on: Pricer<'_>) -> Price {
    let bytes = |byte: u8| i128::from_le_bytes([byte; 16]);
    let round = |mask| on.by(Shr(Unsigned), 1) + on.by(And, bytes(mask)) + on.op(Add);
    let sum = on.by(Mul, bytes(1)) + on.by(Shr(Unsigned), on.ty.bits.saturating_sub(8));
    round(0x55) + round(0x33) + on.by(And, bytes(0x33)) + round(0x0f) + sum
}

/// Prices a switch as a chain of comparisons, or as a range check and a jump through a table.
pub(super) fn switch(on: Pricer<'_>, cases: u32) -> Price {
    let test = |predicate| on.by(Compare(predicate, Consumer::Branch), cases) + on.op(Branch);
    if cases < SMALLEST_JUMP_TABLE {
        return (test(Predicate::Equal) * cases).estimate();
    }
    let word = on.word();
    let entry = word.op(Access(Address { scale: 4, offset: 0 })) + word.op(Load);
    let table = Cost::longer(4) * cases;
    test(Predicate::Less(Unsigned))
        + on.estimated_instruction()
        + entry
        + word.op(Add)
        + on.op(Jump)
        + table
}
