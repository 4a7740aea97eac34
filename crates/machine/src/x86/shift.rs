//! x86-64's prices for vector shifts, which depend mostly on the lane width and the feature level.

use super::vector::as_words;
use super::{X86, pooled, sse};
use crate::Opcode::{self, And, Mul, MulHigh, Shl, Shr};
use crate::Operand::{Constant, Lanes, Register, Uniform};
use crate::Sign::{Signed, Unsigned};
use crate::generic::Pricer;
use crate::{Operation, Price};

pub(super) fn price(target: &X86, operation: Operation<'_>) -> Price {
    let Operation { opcode, ty, operand, .. } = operation;
    let on = Pricer::new(target, ty);
    match (opcode, ty.bits, operand) {
        (_, _, Constant(amount)) => by_constant(target, on, opcode, amount as u32),
        // There is no arithmetic shift of quadwords: the sign bit is shifted too, and extended.
        (Shr(Signed), 64, Uniform) => {
            sse("movq psrlq psrlq pxor psubq") + on.constant(Constant(1 << 63)) * 2
        }
        (Shr(Signed), 64, _) => {
            let sign = match operand {
                Lanes(_) => sse("movdqa"),
                _ => on.constant(Constant(1 << 63)) * 2 + on.with(Shr(Unsigned), operand),
            };
            on.with(Shr(Unsigned), operand) + sign + sse("pxor psubq")
        }
        // The mask is made by shifting ones, and copying one byte of them to every lane.
        (_, 8, Uniform) => {
            let spread = sse(if target.v3 { "pshufb" } else { "punpcklbw pshuflw pshufd" });
            let extend = sse("movdqa psrlw pxor psubb").when(opcode == Shr(Signed));
            let down = sse("psrlw").when(!target.v3 && opcode != Shl);
            sse("movd psllw pcmpeqd psllw pand") + down + spread + extend
        }
        (_, _, Uniform) => sse("movd pslld"),
        (_, 32 | 64, _) if target.v3 => on.constant(operand) + sse("vpsllvd"),
        (_, _, Lanes(amounts)) => by_lanes(target, on, opcode, amounts),
        (_, _, Register) => by_register(target, on, opcode),
    }
}

fn by_constant(target: &X86, on: Pricer<'_>, opcode: Opcode<'_>, amount: u32) -> Price {
    let spreads_sign = opcode == Shr(Signed) && amount == on.ty.bits - 1;
    match (opcode, on.ty.bits) {
        (_, 8) if spreads_sign => sse("pxor pcmpgtb"),
        // Bytes are shifted as words, and a mask clears what crossed between them.
        (Shl, 8) if amount == 1 => sse("paddb"),
        (Shl, 8) => sse("psllw") + on.by(And, 0xff << amount),
        (Shr(Unsigned), 8) => sse("psrlw") + on.by(And, 0xff >> amount),
        (_, 8) => {
            let extend = sse("pxor psubb") + on.constant(Constant(0x80 >> amount)) * 2;
            on.by(Shr(Unsigned), amount) + extend
        }
        (_, 64) if spreads_sign => sse("psrad pshufd"),
        (Shr(Signed), 64) if target.v3 => sse("vpsrad vpsrlq vpblendd"),
        (Shr(Signed), 64) => sse("pshufd psrad psrlq pshufd punpckldq"),
        _ => sse("pslld"),
    }
}

/// Prices a shift by a different constant in each lane. Most become multiplications by powers of
/// two, which are priced with the shift amounts in place of those powers.
fn by_lanes(target: &X86, on: Pricer<'_>, opcode: Opcode<'_>, amounts: &[i128]) -> Price {
    let operand = Lanes(amounts);
    let blend = |lane| {
        sse(if target.v3 { "vpblendw" } else { "movdqa pandn por" }).when(amounts.contains(&lane))
    };
    match (opcode, on.ty.bits) {
        (Shl, ..64) => on.with(Mul, operand),
        (Shr(Unsigned), 8 | 16) => on.with(MulHigh(Unsigned), operand) + blend(0),
        (_, 8) => as_words(
            target,
            on,
            operand,
            sse("psraw").when(!target.v3 || on.ty.bytes() > 16) + sse("pmullw psrlw"),
        ),
        // A signed multiplier cannot stand for a distance of 0 or 1.
        (_, 16) => {
            on.with(MulHigh(Signed), operand)
                + blend(0)
                + blend(1)
                + sse("psraw").when(amounts.contains(&1))
        }
        // One shift for each lane, and shuffles to pick the results.
        _ => {
            let shifts = amounts.iter().filter(|&&amount| amount != 0).count() as u32;
            sse("psrld") * shifts + sse("shufps") * (on.ty.lanes - 1)
        }
    }
}

fn by_register(target: &X86, on: Pricer<'_>, opcode: Opcode<'_>) -> Price {
    // Each bit of the distance, from the top, picks between the value and a shifted copy.
    let ladder = |on: Pricer<'_>, rungs: u32, pick: Price| -> Price {
        let shifts: Price = (0..rungs).map(|rung| on.by(opcode, 1 << rung)).sum();
        shifts + (pick + target.blend()) * rungs + sse("paddb") * (rungs - 1)
    };
    let by_sign = sse("pxor pcmpgtb").when(!target.v3);
    let powers = sse("pslld paddd cvttps2dq") + pooled("one");
    match (opcode, on.ty.bits) {
        (Shr(Signed), 8) => {
            let words = on.of(on.ty.integers(16).vector(on.ty.lanes.div_ceil(2)));
            (sse("punpckhbw punpckhbw psrlw") + ladder(words, 3, by_sign)) * 2
                + sse("psllw packuswb")
        }
        (_, 8) => sse("psllw") + ladder(on, 3, by_sign),
        (_, 16) if target.v3 && on.ty.bytes() <= 16 => {
            sse("vpmovzxwd vpmovzxwd vpsllvd vextracti128 vpackusdw")
        }
        (_, 16) if target.v3 => {
            sse("vpunpckhwd vpunpckhwd vpsllvd vpsrld") * 2 + sse("vpxor vpackusdw")
        }
        // The distance goes into the exponent of a float, which converts to a power of two.
        (Shl, 16) => (powers + sse("punpckhwd pslld psrad")) * 2 + sse("packssdw pmullw"),
        (Shl, 32) => powers + on.op(Mul),
        (_, 16) => sse("psllw") + ladder(on, 4, sse("psraw")),
        (_, 32) => sse("pshuflw psrld") * 4 + sse("pshufd punpcklqdq punpckhqdq shufps"),
        _ => sse("psrlq pshufd psrlq movsd"),
    }
}
