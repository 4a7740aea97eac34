//! AArch64's prices for scalar integer and floating-point operations.

use super::build::build;
use super::{INSTRUCTION, code};
use crate::Cast::{Extend, Resize, ToFloat, ToInteger, Transfer};
use crate::Opcode::*;
use crate::Operand::{Constant, Register};
use crate::Predicate::{Equal, NotEqual};
use crate::Sign::{Signed, Unsigned};
use crate::generic::Pricer;
use crate::{Build, Consumer, Cost, Imm, Operation, Price, Reuse, Type};

pub(super) fn integer(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, is_extended } = operation;
    Some(match (opcode, ty.bits, operand) {
        (Add | Sub | AddCarry | Mul | Div(_) | And | Or | Xor, 32 | 64, Register)
        | (Shl | Shr(_) | Rotate | Negate | Not | ByteSwap | LeadingZeros, 32 | 64, Register)
        | (Select | Load | Store | Jump | Branch | Call | Return, 32 | 64, Register)
        | (MulHigh(_), 64, Register)
        | (Funnel, 32 | 64, Constant(_))
        | (Cast(ToInteger(_) | Transfer, _), 32 | 64, _) => code("op"),
        (Mul, 32 | 64, Constant(factor)) => multiply(Imm::new(factor as i64, ty.bits))?,
        (MulWide(_), 32, _) => on.constant(operand) + code("smull"),
        (Abs, 32 | 64, _) => code("cmp cneg"),
        (TrailingZeros, 32 | 64, _) => code("rbit clz"),
        (CountOnes, 32 | 64, _) => code("fmov cnt addv fmov"),
        (Shr(_), ..32, Constant(_)) => code("ubfx"),
        (ByteSwap, 16, _) => code("rev16"),

        // `neg` shifts its operand too.
        (Div(Signed), 32 | 64, Constant(-2)) => code("add neg"),
        (Div(Signed), 32 | 64, Constant(divisor)) if is_power_above_two(divisor.abs()) => {
            on.by(Add, divisor.abs() - 1) + code("cmp csel asr")
        }
        (Rem(Signed), 32 | 64, Constant(2)) => code("and cmp cneg"),
        (Rem(Signed), 32 | 64, Constant(divisor)) if is_power_above_two(divisor) => {
            code("negs and and csneg")
        }

        // A write to a 32-bit register clears the upper half.
        (Cast(Extend(Unsigned), 32), 64, _) => Price::FREE,
        (Cast(Extend(_), _), 32 | 64, _) => code("sbfx"),

        // `cbz` and `tbz` test for zero or for one bit as they branch.
        (Compare(_, Consumer::Branch), 32 | 64, Constant(0)) => Price::FREE,
        (Compare(Equal | NotEqual, Consumer::Branch), 1, Constant(_)) => Price::FREE,
        (Compare(_, Consumer::Value), 32 | 64, Register) => code("cmp cset"),
        (Compare(..), 32 | 64, Register) => code("cmp"),
        // `cmp` extends its second operand.
        (Compare(..), 8 | 16, Register) if !is_extended => {
            code("sxtb") + on.price(Operation { is_extended: true, ..operation })
        }

        (Load | Store, 128, Register) => code("ldp"),
        (Shl | Shr(Unsigned), 128, Register) => code("lsr mvn lsl tst lsr lsl orr csel csel"),
        (Shr(Signed), 128, Register) => code("lsl mvn lsr asr tst lsl asr orr csel csel"),
        _ => return None,
    })
}

fn is_power_above_two(value: i128) -> bool {
    value > 2 && value.unsigned_abs().is_power_of_two()
}

/// The price of the shifts and adds that replace a multiplication by `factor`, if any do.
pub(super) fn multiply(factor: Imm) -> Option<Price> {
    let is_power = u64::is_power_of_two;
    let (value, odd) = (factor.signed(), factor.odd_part());
    let mnemonics = match (value > 0, value & 1 == 1) {
        _ if odd <= 1 => "lsl",
        (true, true) if is_power(odd - 1) => "add",
        (true, false) if is_power(odd - 1) => "add lsl",
        (true, _) if is_power(odd + 1) => "lsl sub",
        (false, true) if is_power(odd + 1) => "sub",
        (false, true) if is_power(odd - 1) => "add neg",
        (false, false) if is_power(odd + 1) => "lsl sub",
        _ => return None,
    };
    Some(code(mnemonics))
}

pub(super) fn float(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, ty.bits, operand) {
        (FAdd | FMul | FDiv | FMulAdd | FNegate | FAbs | Sqrt | Select, 32 | 64, Register)
        | (FMinMax, 32 | 64, Register)
        | (Load | Store, _, Register)
        | (Cast(Resize | Transfer | ToFloat(_), 32 | 64), 32 | 64, _) => code("op"),
        (Compare(_, Consumer::Value), 32 | 64, Register | Constant(0)) => code("fcmp cset"),
        (Compare(..), 32 | 64, Register | Constant(0)) => code("fcmp"),
        (Literal(_), 32 | 64, Constant(bits)) => {
            let build = float_literal(Imm::new(bits as i64, ty.bits), 2);
            on.shared(
                operand,
                build.map_or(code("fmov"), |it| (it.cost + Cost::longer(it.pool)).into()),
            )
        }
        _ => return None,
    })
}

/// Materializes a floating-point constant through an integer register if that takes at most `moves`
/// moves, and otherwise loads it from a pool. `None` if a single `fmov` is enough.
pub(super) fn float_literal(bits: Imm, moves: u32) -> Option<Build> {
    let integer = build(bits).cost;
    match bits.unsigned() {
        value if value == 0 || is_float_immediate(Type::float(bits.bits()), value.into()) => None,
        _ if integer.instructions <= moves => {
            Some(Build::reused(integer + INSTRUCTION, Reuse::Rebuild))
        }
        _ => Some(Build::pooled(bits, INSTRUCTION * 2, Reuse::Rebuild)),
    }
}

/// Whether `fmov` can encode the number: four bits of fraction, and an exponent from -3 to 4.
pub(super) fn is_float_immediate(ty: Type, bits: i128) -> bool {
    let (fraction, bias) = if ty.bits == 32 { (23, 127) } else { (52, 1023) };
    let exponent = (bits >> fraction & (bias * 2 + 1)) - bias;
    bits.trailing_zeros() >= fraction - 4 && (-3..=4).contains(&exponent)
}

pub(super) fn fuse(on: Pricer<'_>, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    let is_legal = !user.ty.is_float && matches!(user.ty.bits, 32 | 64);
    let is_small = !user.ty.is_float && user.ty.bits <= 64;
    Some(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        (Load, _, Cast(Extend(_), 8 | 16 | 32), _) if is_small => code("ldrsb"),
        (Shl | Shr(_), Constant(_), Add | Sub | And | Or | Xor, Register)
        | (Rotate, Constant(_), And | Or | Xor, Register)
        | (Cast(Extend(_), 8 | 16 | 32), _, Add | Sub, Register)
            if is_legal =>
        {
            code("op")
        }
        (Not, _, And | Or | Xor, Register) | (Xor, Register, Not, _) if is_small => code("bic"),
        (Shr(Unsigned), Constant(_), And, Constant(mask))
            if is_legal && Imm::new(mask as i64, user.ty.bits).is_low_mask() =>
        {
            code("ubfx")
        }
        // An odd factor next to a power of two is two adds, one of which shifts.
        (Mul, Constant(factor), Add | Sub, Register)
            if is_small && Imm::new(factor as i64, 64).is_next_to_power_of_two() =>
        {
            code("add add")
        }
        (Mul, factor, Add | Sub, Register) if is_small => on.constant(factor) + code("madd"),
        _ => return None,
    })
}
