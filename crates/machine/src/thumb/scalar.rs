//! Thumb's prices for integer operations.

use super::Thumb;
use crate::Cast::Extend;
use crate::Opcode::*;
use crate::Operand::{Constant, Register};
use crate::Predicate::{Equal, NotEqual};
use crate::generic::Pricer;
use crate::{Consumer, Imm, Operation, Price};

/// The price of the listed instructions. Those that take four bytes are written with `.w`.
fn code(mnemonics: &str) -> Price {
    Price::of(mnemonics, |name| if name.ends_with(".w") { 4 } else { 2 })
}

pub(super) fn rule(target: &Thumb, operation: Operation<'_>) -> Option<Price> {
    if operation.ty.is_vector() || operation.ty.is_float {
        return None;
    }
    let on = Pricer::new(target, operation.ty);
    let own = if target.wide { thumb2(on, operation) } else { thumb1(on, operation) };
    own.or_else(|| common(target, on, operation))
}

fn common(target: &Thumb, on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, is_extended } = operation;
    Some(match (opcode, ty.bits, operand) {
        (
            Add | Sub | AddCarry | Mul | And | Or | Xor | Shl | Shr(_) | Negate | Not,
            32,
            Register,
        )
        | (ByteSwap | Load | Store | Jump | Branch | Return, 32, Register) => code("op"),
        (Mul, 32, Constant(factor)) => multiply(target, Imm::new(factor as i64, 32))?,
        (Div(_), 32, Register) => code("sdiv.w"),
        (Call, 32, _) => code("bl.w"),
        (Cast(Extend(_), 8 | 16), 32, _) => code("uxtb"),
        (Compare(_, Consumer::Branch | Consumer::Select), 32, Register) => code("cmp"),
        // A shift reads the whole bottom byte of its distance, which is extended like the value.
        (Shl, 8 | 16, Register) if !is_extended => code("uxtb") + on.word().op(opcode),
        (Shr(_), 8 | 16, Register) if !is_extended => code("uxtb uxtb") + on.word().op(opcode),
        _ => return None,
    })
}

fn thumb2(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, ty.bits, operand) {
        (MulHigh(_) | MulWide(_), 32, _) => on.constant(operand) + code("umull.w"),
        (AddCarry, 32, Constant(0 | -1)) => code("adc.w"),
        (Rotate | LeadingZeros, 32, Register) => code("op.w"),
        (TrailingZeros, 32, _) => code("rbit.w clz.w"),
        (Abs, 32, _) => code("cmp it rsb"),
        (Select, 32, Register) => code("it mov"),
        (Compare(Equal | NotEqual, Consumer::Value), 32, Register) => code("subs clz.w lsrs"),
        (Compare(_, Consumer::Value), 32, Register) => code("movs cmp it mov"),
        (Load | Store, 64, _) => on.constant(operand) + code("ldrd.w"),
        // The carry takes one bit across.
        (Shr(_), 64, Constant(1)) => code("lsrs.w rrx.w"),
        (Shl | Shr(_), 64, Register) => code("rsb.w lsls lsr.w orrs subs.w it lsl.w lsl.w it mov"),
        _ => return None,
    })
}

fn thumb1(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    Some(match (operation.opcode, operation.ty.bits, operation.operand) {
        (Rotate, 32, operand) => on.constant(operand) + code("rors"),
        // A branch around a copy.
        (Select, 32 | 64, Register) => code("beq"),
        (Compare(Equal | NotEqual, Consumer::Value), 32, Register) => code("subs rsbs adcs"),
        (Compare(_, Consumer::Value), 32, Register) => code("cmp blt movs movs"),
        (Shl | Shr(_), 64, Register) | (LeadingZeros, 32, _) => on.op(Call).estimate(),
        _ => return None,
    })
}

/// The price of the shifts and adds that replace a multiplication by `factor`, if any do.
pub(super) fn multiply(target: &Thumb, factor: Imm) -> Option<Price> {
    let is_power = u64::is_power_of_two;
    let (value, odd) = (factor.signed(), factor.odd_part());
    let is_one_step = is_power(odd + 1) || value > 0 && is_power(odd.wrapping_sub(1));
    let mnemonics = match value & 1 == 1 {
        false if odd == 1 && value < 0 => "lsls rsbs",
        _ if odd <= 1 => "lsls",
        _ if !target.wide => return None,
        true if is_one_step => "add.w",
        false if is_one_step => "add.w lsls",
        true if is_power(odd - 1) => "add.w rsbs",
        false if is_power(odd - 1) => "add.w rsbs lsls",
        _ => return None,
    };
    Some(code(mnemonics))
}

pub(super) fn fuse(target: &Thumb, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    if user.ty.is_float || user.ty.bits > 32 {
        return None;
    }
    let on = Pricer::new(target, user.ty);
    Some(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        (Load, _, Cast(Extend(_), 8 | 16), _) => code("ldrb"),
        (Not, _, And, Register) => code("bics"),
        _ if !target.wide => return None,
        (Not, _, Or, Register) => code("orn.w"),
        (Shl | Shr(_) | Rotate, Constant(_), Add | Sub | And | Or | Xor, Register)
            if user.ty.bits == 32 =>
        {
            code("add.w")
        }
        // The last shift of the sequence goes into the add.
        (Mul, Constant(factor), Add | Sub, Register)
            if multiply(target, Imm::new(factor as i64, 32)).is_some() =>
        {
            code("add.w add.w")
        }
        (Mul, factor, Add | Sub, Register) => on.constant(factor) + code("mla.w"),
        _ => return None,
    })
}
