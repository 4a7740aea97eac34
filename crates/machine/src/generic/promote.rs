//! Prices operations on an integer that is promoted to a wider type, with unspecified upper bits.

use super::{Pricer, divide, legal};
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
    // Extends `inputs` inputs, and does the operation on the wide type.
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
            legal::wide_product(on, sign, operand)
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
        // Setting the bit just above the value caps the count at the narrow width.
        (TrailingZeros, _) => wide.by(Or, 1_i128 << ty.bits) + wide.op(opcode),
        (ByteSwap, _) => wide.op(opcode) + wide.by(Shr(Unsigned), spare),
        (Rotate | Funnel, _) => {
            (on.with(Shl, operand) + on.with(Shr(Unsigned), operand) + on.op(Or)).estimate()
        }
        // An access whose size is no power of two is split: 7 bytes become 4, 2 and 1.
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
