//! Operations on an integer that is held in a wider register, with junk in the upper bits.

use super::{Pricer, divide, native};
use crate::Opcode::*;
use crate::Operand::Constant;
use crate::Sign::{Signed, Unsigned};
use crate::{Cast, Operand, Operation, Predicate, Price, Sign, Type};

pub(super) fn price(on: Pricer<'_>, operation: Operation<'_>, wide: Type) -> Price {
    if on.ty.is_vector() {
        return on.price(operation.on(wide)).estimate();
    }
    let Operation { opcode, ty, operand, is_extended } = operation;
    let spare = wide.bits - ty.bits;
    let wide = on.of(wide);
    // Extends so many inputs, and does the operation on the wide type.
    let extended = |sign: Sign, inputs: u32| {
        let operand = match operand {
            Constant(value) if sign == Unsigned => Constant(ty.unsigned(value) as i128),
            _ => operand,
        };
        wide.op(Cast(Cast::Extend(sign), ty.bits)).when(!is_extended) * inputs
            + wide.price(Operation { opcode, ty: wide.ty, operand, is_extended: true })
    };
    match (opcode, operand) {
        (Div(_) | Rem(_), Constant(_)) => divide::by_constant(on, operation),
        (MulWide(sign), _) if ty.bits * 2 <= on.word().ty.bits => {
            native::wide_product(on, sign, operand)
        }
        // A shift to the top of the register and back extends as well.
        (Shr(sign), Constant(amount)) => {
            extended(sign, 1).or(wide.by(Shl, spare) + wide.by(opcode, amount))
        }
        (Shr(sign), _) => extended(sign, 1),
        (Div(sign) | Rem(sign) | MinMax(sign) | MulHigh(sign), _)
        | (Compare(Predicate::Less(sign) | Predicate::LessOrEqual(sign), _), _) => {
            extended(sign, operation.inputs())
        }
        (Compare(..) | CountOnes, _) => extended(Unsigned, operation.inputs()),
        (Abs, _) => extended(Signed, 1),
        (LeadingZeros, _) => extended(Unsigned, 1) + wide.by(Add, -i64::from(spare)),
        // A bit above the value stops the count.
        (TrailingZeros, _) => wide.by(Or, 1_i128 << ty.bits) + wide.op(opcode),
        (ByteSwap, _) => wide.op(opcode) + wide.by(Shr(Unsigned), spare),
        (Rotate | Funnel, _) => {
            (on.with(Shl, operand) + on.with(Shr(Unsigned), operand) + on.op(Or)).estimate()
        }
        // An access of an odd size is one for each power of two in it.
        (Load | Store, Operand::Register) if !ty.bytes().is_power_of_two() => {
            let pieces = ty.bytes().count_ones();
            (wide.op(opcode) * pieces + wide.chain(Shl, Constant(8), Or) * (pieces - 1)).estimate()
        }
        (Add | And | Or | Xor | Store | Select, Constant(_)) => {
            on.with(Literal(opcode.role()), operand) + on.op(opcode)
        }
        _ => on.price(operation.on(wide.ty)),
    }
}
