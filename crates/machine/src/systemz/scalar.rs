//! SystemZ's prices for scalar integer and floating-point operations.

use super::{SystemZ, code};
use crate::Cast::{Extend, Resize, ToFloat, ToInteger, Transfer};
use crate::Opcode::*;
use crate::Operand::{Constant, Register};
use crate::Sign::{Signed, Unsigned};
use crate::generic::{Pricer, constant_bytes};
use crate::price::SharedConstant;
use crate::{Consumer, Cost, Imm, Operation, Price, Role};

pub(super) fn integer(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, ty.bits, operand) {
        (Add | Sub | And | Or | Xor | Negate | Abs, 32, Register) => code("ar"),
        (Add | Sub | And | Or | Xor | Negate | Abs, 64, Register)
        | (AddCarry | Mul | ByteSwap | Select, 32 | 64, Register)
        | (Shl | Shr(_) | Load | Store, 32, Register)
        | (Jump | Branch | LeadingZeros, 64, Register)
        | (Cast(ToInteger(_) | Transfer, _), 32 | 64, _) => code("op"),
        (Shl | Shr(_) | Load | Store | Call, 64, Register) | (Rotate, 32 | 64, Register) => {
            code("long")
        }
        // A vector register holds 128 bits.
        (Add | Sub | And | Or | Xor | Not | Load | Store, 128, Register)
            if on.target.legal_types().vector_bits > 0 =>
        {
            code("vop")
        }
        (Mul, 32 | 64, Constant(factor)) => multiply(Imm::new(factor as i64, ty.bits))?,
        (Return, 64, _) => code("br"),
        (Not, 32, _) => code("xilf"),
        (Not, 64, _) => code("lcgr aghi"),
        (Shr(Unsigned), ..32, Constant(_)) => code("risblg"),
        (Funnel, 32 | 64, Constant(_)) => code("sllg rosbg"),
        (LeadingZeros, 32, _) => code("llgfr flogr aghi"),
        (TrailingZeros, 64, _) => code("lay ngr xgr flogr lghi sgr"),
        // `popcnt` counts each byte, and the counts are then added up.
        (CountOnes, 32 | 64, _) => code("popcnt srlg") + code("sllg agr") * (ty.bits / 8).ilog2(),
        (Cast(Extend(_), _), 32 | 64, _) => code("lgfr"),

        (MulHigh(Unsigned) | MulWide(Unsigned), 64, _) => on.constant(operand) + code("mlgr"),
        // The unsigned product, corrected for each factor that is negative.
        (MulHigh(Signed), 64, Constant(factor)) => {
            on.constant(operand) + code("mlgr srag ngr sgr") + code("agr").when(factor < 0)
        }
        (MulHigh(Signed), 64, Register) => code("mlgr srag ngr srag ngr agr sgr"),
        // Division gives both the quotient and the remainder. A signed dividend is a doubleword,
        // and an unsigned one a register pair.
        (Div(Signed) | Rem(Signed), 64, Register) => code("dsgr"),
        (Div(Signed) | Rem(Signed), 32, Register) => code("lgfr dsgfr"),
        (Div(Signed) | Rem(Signed), 8 | 16, Register) => code("lbr lgbr dsgfr"),
        (Div(Unsigned) | Rem(Unsigned), 32 | 64, Register) => code("llill dlr"),

        // A compare-and-branch is two bytes longer than a branch.
        (Compare(_, Consumer::Branch), 32 | 64, Register | Constant(-128..128)) => {
            Cost::longer(2).into()
        }
        (Compare(predicate, Consumer::Branch), 32 | 64, Constant(_)) => {
            on.with(Compare(predicate, Consumer::Select), operand)
        }
        (Compare(_, Consumer::Select), 32 | 64, Register) => code("cgr"),
        (Compare(_, Consumer::Value), 32 | 64, Register) => code("cgr lhi lochi"),
        _ => return None,
    })
}

/// The price of the shift that replaces a multiplication by `factor`, if one does.
pub(super) fn multiply(factor: Imm) -> Option<Price> {
    let is_negated = factor.signed() < -1;
    (factor.odd_part() <= 1).then(|| code("sllg") + code("lcgr").when(is_negated))
}

pub(super) fn float(target: &SystemZ, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, ty.bits, operand) {
        (
            FAdd | FMul | FDiv | FMulAdd | FNegate | FAbs | Sqrt | Load | Store,
            32 | 64,
            Register,
        )
        | (Cast(Resize | Transfer | ToFloat(_), 32 | 64), 32 | 64, _) => code("op"),
        (Compare(_, Consumer::Value), 32 | 64, Register) => code("cdbr lhi lochi"),
        (Compare(..), 32 | 64, Register) => code("cdbr"),
        // A branch around a copy.
        (Select, 32 | 64, Register) => code("jl"),
        (Literal(role), 32 | 64, Constant(bits)) => {
            let constant = SharedConstant::Bytes(constant_bytes(ty, operand));
            let is_run = target.vectors && Imm::new(bits as i64, ty.bits).is_run_of_ones();
            let address = code("larl").cost() + Cost::longer(ty.bytes());
            match role {
                _ if bits == 0 => Price::shared(constant, code("lzdr").cost()),
                _ if is_run => Price::shared(constant, code("vgm").cost()),
                // A single user reads the constant straight from the pool. Two users load it first.
                Role::Other | Role::Compare(_) => {
                    Price::folded(constant, address + Cost::longer(2), Cost::one(2))
                }
                _ => Price::shared(constant, address + code("ld").cost()),
            }
        }
        _ => return None,
    })
}

pub(super) fn fuse(target: &SystemZ, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    let bits = user.ty.bits;
    let is_legal = matches!(bits, 32 | 64);
    Some(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        (Load, _, Cast(Extend(_), 8 | 16 | 32), _) if bits <= 64 => code("llgc"),
        (Load, _, ByteSwap, _) | (ByteSwap, _, Store, _) if matches!(bits, 16 | 32 | 64) => {
            code("lrv")
        }
        // Nearly every register form has a twin, two bytes longer, that reads memory.
        (Load, _, Add | Sub | Mul | Div(_) | Rem(_) | And | Or | Xor, Register)
        | (Load, _, FAdd | FMul | FDiv | Sqrt, Register)
        | (Load, _, Compare(_, Consumer::Select | Consumer::Value), Register)
            if is_legal =>
        {
            Pricer::new(target, user.ty).price(user) + Cost::longer(2)
        }
        (Load, _, Add | Sub | Mul, Register) if bits == 16 => code("ah"),
        (Cast(Extend(_), 32), _, Add | Sub, Register) if bits == 64 => code("agfr"),
        // Rotate, then combine some of the bits.
        (Shl | Shr(Unsigned) | Rotate, Constant(_), Or | Xor, Register) if is_legal => {
            code("rosbg")
        }
        (Not, _, And | Or | Xor, Register) | (And | Or | Xor, Register, Not, _)
            if target.fused_logic && bits <= 64 =>
        {
            code("nnrk")
        }
        (Not, _, And, Register) if bits == 64 => code("ngr xgr"),
        _ => return None,
    })
}
