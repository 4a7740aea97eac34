//! RISC-V's prices for scalar integer and floating-point operations.

use super::{RiscV, build};
use crate::Cast::{Extend, Resize, ToFloat, ToInteger, Transfer};
use crate::Opcode::*;
use crate::Operand::{Constant, Register};
use crate::Predicate::{Equal, Less, LessOrEqual, NotEqual};
use crate::Sign::{Signed, Unsigned};
use crate::generic::Pricer;
use crate::{Consumer, Cost, Imm, Operand, Operation, Predicate, Price, Role, Sign};

/// The instructions that the C extension shortens, when their registers and offsets allow.
const COMPRESSIBLE: [&str; 17] = [
    "add", "addi", "sub", "and", "andi", "or", "xor", "slli", "srli", "srai", "li", "lw", "fld",
    "j", "ret", "beqz", "sext.w",
];

impl RiscV {
    fn code(&self, mnemonics: &str) -> Price {
        Price::of(mnemonics, |name| self.instruction(COMPRESSIBLE.contains(&name)).bytes)
    }
}

pub(super) fn rule(target: &RiscV, operation: Operation<'_>) -> Option<Price> {
    let ty = operation.ty;
    let on = Pricer::new(target, ty);
    match ty.bits {
        _ if ty.is_vector() => None,
        32 | 64 if ty.is_float && ty.bits <= target.float_bits => float(target, on, operation),
        _ if ty.is_float => None,
        bits if bits == 32 || bits == target.xlen => integer(target, on, operation),
        bits if bits == target.xlen * 2 => pair(target, operation),
        8 | 16 => narrow(target, on, operation),
        _ => None,
    }
}

/// Prices operations on register-wide integers, and on 32-bit words, for which RV64 has a form of
/// most instructions.
fn integer(target: &RiscV, on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, is_extended } = operation;
    let code = |mnemonics| target.code(mnemonics);
    let is_word = ty.bits < target.xlen;
    let zbb = target.bit_manipulation;
    Some(match (opcode, operand) {
        (Add | Sub | And | Or | Xor, Register) => code("add"),
        (Shl | Shr(_), Constant(_)) if !is_word => code("slli"),
        (Mul | Div(_) | Rem(_) | Shl | Shr(_) | Negate | Not, Register) => code("op"),
        (MulHigh(_), Register) if target.multiply && !is_word => code("mulh"),
        (Mul, Constant(factor)) => multiply(target, Imm::new(factor as i64, ty.bits))?,
        // Both factors go to the top of their registers, which extends them.
        (MulWide(Unsigned), Constant(_)) if is_word && !target.shift_add => {
            on.constant(operand) + code("slli slli mulhu")
        }
        (Load | Store, Register) => code("lw"),
        (Cast(ToInteger(_) | Transfer, _), _) => code("fcvt"),
        // Instructions on words extend the sign of their result.
        (Cast(Extend(Signed), 32), _) if is_extended => Price::FREE,
        (Cast(Extend(sign), from), _) => code(extend(target, sign, from)),

        // Only whole registers are compared.
        (Compare(predicate @ (Equal | NotEqual), Consumer::Value), Constant(-2047..2048))
            if is_word && !is_extended =>
        {
            code("addiw") + on.word().by(Compare(predicate, Consumer::Value), 0)
        }
        (Compare(..) | MinMax(_), _) if is_word => {
            code("sext.w").when(!is_extended) * operation.inputs()
                + on.price(operation.on(on.word().ty))
        }
        (Compare(predicate, Consumer::Value), _) => code(set_if(predicate, operand)?),
        // A branch does its own comparison, and a select is a branch around a copy.
        (Compare(..), Register) => Price::FREE,
        (Branch | Select, Register) => code("bne"),
        (Jump | Return, _) => code("j"),
        // `auipc` and `jalr`, which assemblers write and linkers relax as one.
        (Call, _) => code("call") + Cost::longer(4),

        (Rotate | MinMax(_) | CountOnes | LeadingZeros | TrailingZeros, Register) if zbb => {
            code("op")
        }
        (ByteSwap, _) if zbb => code("rev8") + code("srli").when(is_word),
        (Abs, _) if zbb => code("neg max"),
        _ => return None,
    })
}

/// Prices operations on 8-bit and 16-bit integers.
fn narrow(target: &RiscV, on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    Some(match (operation.opcode, operation.operand) {
        (Load | Store, Register) => target.code("lbu"),
        (ByteSwap, _) if !target.bit_manipulation => target.code("slli slli srli or"),
        // The upper half of a product of shifted factors needs no extension.
        (MulWide(Unsigned), Constant(factor)) if operation.ty.bits == 16 && target.multiply => {
            let at_the_top = (operation.ty.unsigned(factor) << 16) as i128;
            on.word().constant(Constant(at_the_top)) + target.code("slli mulhu")
        }
        _ => return None,
    })
}

/// Prices operations on integers that fill two registers.
fn pair(target: &RiscV, operation: Operation<'_>) -> Option<Price> {
    Some(target.code(match (operation.opcode, operation.operand) {
        (Shl | Shr(Unsigned), Register) => "addi sll bltz j sll not srli srl or srai and",
        (Shr(Signed), Register) => "addi sra bltz srai srl not slli sll or",
        (Compare(Less(_) | LessOrEqual(_), Consumer::Value), Register) => "beq slt j sltu",
        (Compare(Less(_) | LessOrEqual(_), _), Register) => "beq slt beqz j sltu",
        (Select, Register) => "beqz",
        _ => return None,
    }))
}

fn float(target: &RiscV, on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, operand) {
        (
            FAdd | FMul | FDiv | FMulAdd | FNegate | FAbs | FMinMax | Sqrt | Compare(..),
            Register,
        )
        | (Cast(Resize | Transfer | ToFloat(_), 32 | 64), _) => target.code("op"),
        (Load | Store, Register) => target.code(if ty.bits == 64 { "fld" } else { "flw" }),
        (Select, Register) => target.code("beqz"),
        (Literal(_), Constant(0)) => on.shared(operand, target.code("fmv")),
        (Literal(_), Constant(bits)) => {
            let build = build::float(target, Role::Other, Imm::new(bits as i64, ty.bits)).literal;
            on.shared(operand, (build.cost + Cost::longer(build.pool)).into())
        }
        _ => return None,
    })
}

fn extend(target: &RiscV, sign: Sign, from: u32) -> &'static str {
    match (sign, from) {
        (Unsigned, ..12) => "andi",
        (Signed, 32) => "sext.w",
        (Unsigned, 32) if target.shift_add => "zext.w",
        (_, 8 | 16) if target.bit_manipulation => "sext.h",
        _ => "slli srai",
    }
}

/// The mnemonics of a comparison whose result goes to a register.
fn set_if(predicate: Predicate, operand: Operand<'_>) -> Option<&'static str> {
    Some(match (predicate, operand) {
        (Equal | NotEqual, Constant(0)) => "seqz",
        (Equal | NotEqual, Register | Constant(-2047..2048)) => "xor seqz",
        (Less(_), Register | Constant(-2047..2048)) => "slt",
        (LessOrEqual(_), Register | Constant(-2047..2048)) => "slt xori",
        _ => return None,
    })
}

/// The price of the shifts and adds that replace a multiplication by `factor`, if any do.
pub(super) fn multiply(target: &RiscV, factor: Imm) -> Option<Price> {
    let is_power = u64::is_power_of_two;
    let (value, odd) = (factor.signed(), factor.odd_part());
    let is_shift_add = |factor| target.shift_add && matches!(factor, 3 | 5 | 9);
    let mnemonics = match (value > 0, value & 1 == 1) {
        _ if value == -1 => "neg",
        (false, false) if odd == 1 => "slli neg",
        _ if odd <= 1 => "slli",
        (true, false) if target.mode.min_size && factor.fits_signed(12) => return None,
        (true, true) if is_shift_add(odd) => "sh1add",
        (true, false) if is_shift_add(odd) => "sh1add slli",
        (true, true) if is_power(odd - 1) || is_power(odd + 1) => "slli add",
        (true, false) if is_power(odd - 1) || is_power(odd + 1) => "slli slli add",
        (false, true) if is_power(odd - 1) => "slli neg sub",
        (false, true) if is_power(odd + 1) => "slli sub",
        _ => return None,
    };
    Some(target.code(mnemonics))
}

pub(super) fn fuse(target: &RiscV, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    if user.ty.is_float || user.ty.bits > target.xlen {
        return None;
    }
    Some(target.code(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        (Load, _, Cast(Extend(_), 8 | 16 | 32), _) => "lbu",
        (Shl, Constant(1..=3), Add, Register) if target.shift_add => "sh1add",
        (Not, _, And | Or | Xor, Register) if target.bit_manipulation => "andn",
        _ => return None,
    }))
}
