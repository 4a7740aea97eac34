//! x86-64's prices for conversions between vectors.

use super::{X86, pooled, sse};
use crate::Cast::{self, Extend, Resize, ToFloat, ToInteger, Truncate};
use crate::Sign::{Signed, Unsigned};
use crate::generic::Pricer;
use crate::{Opcode, Operand, Price, Type};

/// Prices a conversion to `ty` from lanes of `from` bits, however many registers either type fills.
pub(super) fn price(target: &X86, cast: Cast, from: u32, ty: Type) -> Option<Price> {
    let on = Pricer::new(target, ty);
    let source = ty.integers(from);
    let (inputs, outputs) = (source.registers(target), ty.registers(target));
    let (v3, is_long) = (target.v3, source.bytes().max(ty.bytes()) > 16);
    // The upper half of a register is moved down before it is widened.
    let upper_halves = sse("pshufd") * outputs.saturating_sub(inputs);
    let zero = || on.of(source.vector(2)).constant(Operand::Constant(0));
    // AVX2 loads every repeated constant with a broadcast.
    let broadcast = |name| if v3 { pooled(name) * 2 } else { pooled(name) };
    Some(match (cast, from, ty.bits) {
        (Extend(_), 8 | 16 | 32, _) if v3 => sse("vpmovzx") * outputs + upper_halves,
        (Extend(_), _, to) if to != from * 2 => return None,
        (Extend(Unsigned), ..) => sse("punpckl") * outputs + zero(),
        (Extend(Signed), 32, _) => sse("pxor pcmpgtd punpckldq") * outputs + upper_halves,
        (Extend(Signed), ..) => sse("punpckl psraw") * outputs,

        // Packing saturates, so the upper bits must be cleared or extended first.
        (Truncate, 16, 8) if v3 && is_long => sse("vpand vextracti128 vpackuswb") * inputs,
        (Truncate, 32, 16) | (Truncate, 64, 32) if v3 && is_long => sse("vpshufb vpermq") * inputs,
        (Truncate, 16, 8) => {
            (sse("pand") + pooled("low bytes")) * inputs + sse("packuswb") * outputs
        }
        (Truncate, 32, 16) => sse("pslld psrad") * inputs + sse("packssdw") * outputs,
        (Truncate, 64, 32) => sse("shufps") * outputs,

        (Resize | ToFloat(Signed), 32, 64) => sse("cvtps2pd") * outputs + upper_halves,
        (Resize | ToInteger(Signed), 64, 32) => {
            sse("cvtpd2ps") * inputs + sse("unpcklpd") * (inputs - outputs)
        }
        (ToFloat(Signed) | ToInteger(Signed), 32, 32) => sse("cvtdq2ps") * outputs,
        // Narrow integers fit in the signed conversions.
        (ToFloat(sign), 8 | 16, to) => {
            on.of(ty.integers(32)).op(Opcode::Cast(Extend(sign), from))
                + on.of(ty.floats(to)).op(Opcode::Cast(ToFloat(Signed), 32))
        }
        (ToInteger(sign), 32, 16) if v3 || sign == Signed => {
            sse("cvttps2dq") * inputs
                + sse("vextracti128").when(v3 && is_long)
                + sse("packssdw") * outputs
        }
        (ToInteger(_), _, 8 | 16) => {
            on.of(ty.integers(32)).op(Opcode::Cast(ToInteger(Signed), from))
                + on.op(Opcode::Cast(Truncate, 32))
        }
        // An integer becomes the fraction of a large power of two, which is then subtracted.
        (ToFloat(Unsigned), 32, 64) => {
            on.of(ty.integers(64)).op(Opcode::Cast(Extend(Unsigned), 32))
                + (sse("por subpd") + pooled("2^52") * 2) * outputs
        }
        (ToFloat(Unsigned), _, to) if to == from => {
            let constants =
                broadcast("low exponent") + broadcast("high exponent") + broadcast("powers");
            let low = if v3 { sse("vpblendw") } else { sse("pand por") + pooled("low half") * 2 };
            (low + sse("psrld por subps addps") + constants) * outputs
        }
        // Where the signed conversion overflows, the conversion of `x - 2^31` is merged in.
        (ToInteger(Unsigned), 32 | 64, 32) => {
            (sse("cvttps2dq subps cvttps2dq psrad pand por") + broadcast("2^31")) * inputs
                + sse("unpcklpd") * (inputs - outputs)
        }
        _ => return None,
    })
}
