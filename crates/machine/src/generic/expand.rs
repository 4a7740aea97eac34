//! Prices operations on an integer that is expanded into several registers.

use super::{Pricer, divide};
use crate::Opcode::*;
use crate::Operand::{Constant, Register};
use crate::Sign::{Signed, Unsigned};
use crate::{Arithmetic, Consumer, Opcode, Operand, Operation, Predicate, Price, Role};

pub(super) fn price(on: Pricer<'_>, operation: Operation<'_>, count: u32) -> Price {
    let Operation { opcode, operand, .. } = operation;
    let word = on.word();
    // The operation on each part from the `first` up, with that part of a constant operand.
    let parts = |opcode: Opcode<'_>, first: u32| -> Price {
        let known = count.min(128 / word.ty.bits + 1);
        let each = |index| word.with(opcode, part(word, operand, index));
        (first..known).map(each).sum::<Price>() + each(known) * (count - known)
    };
    let lowest = part(word, operand, 0);
    let price = match (opcode, operand) {
        // If both halves are equal and take several instructions, the second is a copy of the
        // first.
        (Literal(_), _)
            if count == 2
                && part(word, operand, 1) == lowest
                && word.with(opcode, lowest).cost().instructions > 1 =>
        {
            word.with(opcode, lowest)
        }
        (Literal(_) | And | Or | Xor | Not | Select | Load | Store | ByteSwap | Unknown, _) => {
            parts(opcode, 0)
        }
        (Add | Sub | Negate, _) => word.with(opcode, lowest) + parts(AddCarry, 1),
        (Mul, _) if on.target.calls_library(Arithmetic::Multiply, on.ty.bits) => on.library_call(),
        (Mul, _) if count == 2 => {
            let cross = |factor| word.chain(Mul, factor, Add).when(factor != Constant(0));
            word.with(MulWide(Unsigned), lowest) + cross(lowest) + cross(part(word, operand, 1))
        }
        (Mul, _) => {
            let products = count.saturating_mul(count + 1) / 2;
            ((word.op(MulWide(Unsigned)) + word.op(AddCarry) * 2) * products).estimate()
        }
        (Div(_) | Rem(_), Constant(_)) => divide::by_constant(on, operation),
        (Shl | Shr(_), Constant(amount)) => shift(word, opcode, amount as u32, count),
        (Rotate | Funnel, _) => word.with(Funnel, operand) * count,
        (Compare(predicate @ (Predicate::Equal | Predicate::NotEqual), consumer), _) => {
            parts(Xor, 0) + word.op(Or) * (count - 1) + word.by(Compare(predicate, consumer), 0)
        }
        (Compare(..), _) => word.with(opcode, lowest) + parts(AddCarry, 1),
        (MinMax(sign), _) => {
            on.with(Compare(Predicate::Less(sign), Consumer::Select), operand) + on.op(Select)
        }
        (Abs, _) => word.by(Shr(Signed), word.ty.bits - 1) + on.op(Xor) + on.op(Sub),
        // Estimate: the operation on each part, then selects and ors to combine the results.
        _ => ((word.op(opcode) + word.op(Or) + word.op(Select) * 2) * count).estimate(),
    };
    // An odd width needs masks and extensions that the rules above leave out.
    if on.ty.bits.is_multiple_of(word.ty.bits) { price } else { price.estimate() }
}

/// The part of an operand that goes in one register.
fn part(word: Pricer<'_>, operand: Operand<'_>, index: u32) -> Operand<'static> {
    match operand {
        Constant(value) => Constant(word.ty.signed(value >> (index * word.ty.bits).min(127))),
        _ => Register,
    }
}

/// Prices a shift by a constant. Moving whole parts is free. The rest of the distance takes a
/// funnel shift for each remaining part but the last, and the vacated parts are filled.
fn shift(word: Pricer<'_>, opcode: Opcode<'_>, amount: u32, count: u32) -> Price {
    let (emptied, rest) = (amount / word.ty.bits, amount % word.ty.bits);
    let top_bit = word.ty.bits - 1;
    let fill = match opcode {
        Shr(Signed) => word.by(opcode, top_bit).when(emptied > 0 && rest < top_bit),
        _ => word.by(Literal(Role::Assigned), 0) * emptied,
    };
    word.by(Funnel, rest) * (count - emptied - 1) + word.by(opcode, rest) + fill
}
