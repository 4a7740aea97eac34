//! The SystemZ vector facility's prices.

use super::{SystemZ, code};
use crate::Cast::{Extend, ToFloat, ToInteger, Truncate};
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register, Uniform};
use crate::Predicate::{LessOrEqual, NotEqual};
use crate::Sign::Unsigned;
use crate::generic::{Pricer, constant_bytes, repeated_unit};
use crate::shuffle::Pattern;
use crate::{Consumer, Cost, Operand, Operation, Price};

/// Prices an operation on a legal vector, which fits in one register.
pub(super) fn legal(target: &SystemZ, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    let on = Pricer::new(target, ty);
    let has_arithmetic = !ty.is_float || ty.bits == 64 || target.vector_enhancements;
    Some(match (opcode, ty.bits, operand) {
        (Add | Sub | And | Or | Xor | Not | Negate | Abs | MinMax(_) | Select, _, Register)
        | (LeadingZeros | TrailingZeros | Load | Store | Permute, _, Register)
        | (Shl | Shr(_) | Rotate, _, Register | Uniform | Constant(_))
        | (Mul | MulHigh(_), ..64, Register)
        | (Cast(ToFloat(_) | ToInteger(_), 64), 64, _) => code("vop"),
        (FAdd | FMul | FDiv | FMulAdd | FNegate | FAbs | Sqrt, _, Register) if has_arithmetic => {
            code("vop")
        }
        // `vpopct` counts each byte, and the counts are then added up.
        (CountOnes, 8, _) => code("vpopct"),
        (CountOnes, 16, _) => code("vpopct vesl va vesrl"),
        (CountOnes, bits, _) => code("vpopct vgbm") + code("vsum") * (bits / 32),
        (Literal(_), _, Constant(_) | Lanes(_)) => constant(on, operand),
        // The zero that extends an unsigned dividend is shared by the lanes.
        (Div(Unsigned) | Rem(Unsigned), 64, Register) => {
            on.op(ExtractAll) * 2 + code("llill dlgr dlgr") + on.op(InsertAll)
        }

        // Single precision is compared as two pairs of doubles.
        (Compare(..), _, Register) if !has_arithmetic => {
            code("vmrhf vldeb") * 4 + code("vfchdb vfchdb vpkg")
        }
        (Compare(NotEqual | LessOrEqual(_), Consumer::Value), _, Register) => code("vceq vno"),
        (Compare(..), _, Register) => code("vceq"),

        (Extract(Some(0)), _, _) if ty.is_float => Price::FREE,
        (Insert(_), 32, _) if ty.is_float => code("vlgv vlvg"),
        (Extract(_) | Insert(_), _, _) => code("vlgv"),
        // The first instruction takes two scalars.
        (InsertAll, _, _) => code("vlvg") * (ty.lanes - 1),
        (Splat, _, _) => code("vlvgp").when(!ty.is_float && ty.bits < 64) + code("vrep"),
        (Reduce(Add), 8 | 16, _) if ty.bytes() == 16 => code("vgbm vsum vsumq vlgv"),
        (Reduce(Add), 32, _) if ty.bytes() == 16 => code("vgbm vsumq vlgv"),
        (ByteSwap, _, _) => permute(),
        (Shuffle(mask), _, _) if mask.len() == ty.lanes as usize => {
            match Pattern::of(mask, ty.lanes) {
                Pattern::Identity => Price::FREE,
                Pattern::Blend | Pattern::Other if ty.lanes > 2 => permute(),
                // A pack keeps the low half of each pair, which is the odd lane.
                Pattern::Unzip
                    if ty.lanes > 2 && mask.iter().flatten().any(|lane| lane % 2 == 0) =>
                {
                    permute()
                }
                _ => code("vmrh"),
            }
        }
        _ => return None,
    })
}

/// Prices the operations whose rule applies to a vector of any number of registers.
pub(super) fn any_length(on: Pricer<'_>, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, .. } = operation;
    let per_register = match opcode {
        Cast(Extend(_), from) if from * 2 == ty.bits => code("vuph"),
        Cast(Truncate, from) if from == ty.bits * 2 => code("vpk"),
        StoreInterleaved(2) => code("vmrh vmrl vst vst"),
        // Two doublewords are picked from any two registers without a mask.
        LoadInterleaved(factor) | StoreInterleaved(factor) if ty.bits == 64 => {
            code("vl vpdi") * factor
        }
        LoadInterleaved(2) => code("vl vl vpk") + permute(),
        // Each result gathers from every register that holds some of its lanes.
        LoadInterleaved(factor) | StoreInterleaved(factor) => {
            let permutes = factor.min(128 / ty.bits).max(2) - 1;
            ((code("vl") + code("larl vl vperm") * permutes) * factor).estimate()
        }
        _ => return None,
    };
    Some(per_register * ty.registers(on.target))
}

pub(super) fn fuse(target: &SystemZ, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    Some(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        (Not, _, And, Register) | (Or, Register, Not, _) => code("vnc"),
        (Not, _, Or | Xor, Register) | (And | Xor, Register, Not, _)
            if target.vector_enhancements =>
        {
            code("vnn")
        }
        (Load, _, ByteSwap, _) | (ByteSwap, _, Store, _) if target.swapping_vector_access => {
            code("vlbr")
        }
        (Splat, _, Shl | Shr(_), Uniform) => code("vesl"),
        (Load, _, Splat | Insert(Some(_)), _) => code("vlrep"),
        (Mul, factor, Add, Register) if user.ty.bits < 64 => {
            Pricer::new(target, user.ty).constant(factor) + code("vmal")
        }
        _ => return None,
    })
}

/// `vperm`, with its selectors from the pool.
fn permute() -> Price {
    code("larl vl vperm") + Cost::longer(16)
}

/// Materializes a vector constant. One instruction generates a byte mask, or a run of bits or a
/// small number in every lane. Any other constant is loaded from the pool.
fn constant(on: Pricer<'_>, operand: Operand<'_>) -> Price {
    let image = constant_bytes(on.ty, operand);
    let is_immediate = image.iter().all(|byte| matches!(byte, 0 | 0xff))
        || repeated_unit(&image).is_some_and(|unit| {
            unit.fits_signed(16) || unit.is_run_of_ones() || unit.inverted().is_run_of_ones()
        });
    let build = if is_immediate { code("vrepi") } else { code("larl vl") + Cost::longer(16) };
    on.shared(operand, build)
}
