//! SSE2's and AVX2's prices for vector operations. Shifts and conversions have their own modules.

use super::{X86, pooled, scalar, shift, sse};
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register, Uniform};
use crate::Predicate::{Equal, Float, Less, LessOrEqual, NotEqual};
use crate::Sign::{Signed, Unsigned};
use crate::generic::{Pricer, constant_bytes};
use crate::shuffle::{Pattern, is_from_one_input};
use crate::{Consumer, Imm, Opcode, Operand, Operation, Predicate, Price, Sign, Type};

/// Prices an operation on a legal vector, which fits in one register.
pub(super) fn legal(target: &X86, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    let on = Pricer::new(target, ty);
    let v3 = target.v3;
    Some(match (opcode, ty.bits, operand) {
        (Add | Sub | And | Or | Xor | Load | Store | Permute, _, Register)
        | (FAdd | FMul | FDiv | Sqrt, _, Register)
        | (Mul | MulHigh(_), 16, Register) => sse("op"),
        (FMulAdd, _, Register) | (Abs | MinMax(_), ..64, Register) | (Mul, 32, Register) if v3 => {
            sse("op")
        }
        (MinMax(Signed), 16, Register) | (MinMax(Unsigned), 8, Register) => sse("pmaxsw"),
        (MinMax(Unsigned), 16, Register) => sse("psubusw paddw"),
        (FMinMax, _, Register) => sse("minps cmpunordps") + target.blend(),
        (FNegate | FAbs, _, _) => sse("xorps") + on.constant(Constant(1 << (ty.bits - 1))),
        // Adding 1 is done by subtracting all ones, a constant that needs no load.
        (Add, _, Constant(1)) if !v3 || ty.bits != 32 => on.constant(Constant(-1)) + sse("psubd"),
        (Literal(role), _, Constant(_) | Lanes(_)) => {
            target.constant(role, ty, constant_bytes(ty, operand))
        }
        (Shl | Shr(_), _, _) => shift::price(target, operation),

        (Mul, _, Constant(factor)) if factor.unsigned_abs().is_power_of_two() => return None,
        (Mul, _, Constant(factor)) if Imm::new(factor as i64, 64).is_next_to_power_of_two() => {
            let is_above = (factor.unsigned_abs() - 1).is_power_of_two();
            let power = if is_above { factor.unsigned_abs() } else { factor.unsigned_abs() + 1 };
            on.by(Shl, power.ilog2()) + on.op(Add) + on.op(Negate).when(factor < 0 && is_above)
        }
        (Mul, _, _) if ty.bits != 16 && (ty.bits != 32 || !v3) => multiply(target, on, operand),
        (MulHigh(sign), 8 | 32, _) => multiply_high(target, on, sign, operand),
        // Unlike a scalar division, this has no shortcut for small operands.
        (Div(_) | Rem(_), 64, Register) => {
            on.op(ExtractAll) * 2 + scalar::code(64, "cdq idiv") * ty.lanes + on.op(InsertAll)
        }

        (Compare(predicate, consumer), _, Register) => compare(target, on, predicate, consumer),
        (Select, _, Register) => target.blend(),
        _ => return lanes(target, on, opcode),
    })
}

fn multiply(target: &X86, on: Pricer<'_>, factor: Operand<'_>) -> Price {
    let is_narrow = |value: &i128| on.ty.unsigned(*value) >> 32 == 0;
    match (on.ty.bits, factor) {
        // Even and odd bytes are multiplied in place.
        (8, Register) if on.ty.bytes() > 16 => {
            sse("vpbroadcastd vpmullw vpand vpandn vpmaddubsw vpsllw vpor")
        }
        (8, _) if on.ty.bytes() > 16 => sse("vpmullw vpand vpmaddubsw vpsllw vpor"),
        (8, _) => as_words(target, on, factor, sse("pmullw pand") + pooled("low bytes")),
        // `pmuludq` multiplies the even lanes, so the odd ones are moved there.
        (32, _) => even_and_odd(on, factor) + sse("pshufd pshufd punpckldq"),
        (_, Constant(_) | Lanes(_)) if factor.values(on.ty.lanes).iter().all(is_narrow) => {
            on.constant(factor) * 2 + sse("pmuludq psrlq pmuludq psllq paddq")
        }
        _ => on.constant(factor) * 2 + sse("psrlq pmuludq psrlq pmuludq paddq psllq pmuludq paddq"),
    }
}

fn multiply_high(target: &X86, on: Pricer<'_>, sign: Sign, factor: Operand<'_>) -> Price {
    let is_extended_at_once = target.v3 && on.ty.bytes() <= 16;
    let zero = on.constant(Constant(0));
    match (on.ty.bits, sign) {
        (8, _) if is_extended_at_once => as_words(target, on, factor, sse("pmullw psrlw")),
        // Without three operands, each half is unpacked into a zero of its own.
        (8, Signed) if !target.v3 => as_words(target, on, factor, sse("pxor pmulhw psrlw")),
        (8, _) => zero + as_words(target, on, factor, sse("pmullw psrlw")),
        _ if target.v3 => even_and_odd(on, factor) + sse("vpshufd vpblendd"),
        (_, Unsigned) => even_and_odd(on, factor) + sse("pshufd pshufd punpckldq"),
        // The unsigned product, corrected for each factor that is negative.
        (_, Signed) => {
            let has_negative = factor.values(on.ty.lanes).iter().any(|&n| on.ty.signed(n) < 0);
            on.with(MulHigh(Unsigned), factor)
                + sse("pxor pcmpgtd pand psubd")
                + sse("paddd").when(has_negative)
        }
    }
}

/// Two `pmuludq`s, with the shuffles and constants that they read.
fn even_and_odd(on: Pricer<'_>, factor: Operand<'_>) -> Price {
    sse("pshufd pmuludq pmuludq")
        + match factor {
            Constant(_) => on.constant(factor) * 2,
            Lanes(_) => on.constant(factor),
            _ => sse("pshufd"),
        }
}

/// Prices an operation on bytes, which have few instructions of their own: they are widened to
/// words, `work` is done on those, and the result is packed again.
pub(super) fn as_words(target: &X86, on: Pricer<'_>, operand: Operand<'_>, work: Price) -> Price {
    let widen = sse("punpcklbw") * if operand.is_constant() { 1 } else { 2 };
    let words = |lanes| on.of(Type::integer(16).vector(lanes));
    if target.v3 && on.ty.bytes() <= 16 {
        return widen + words(on.ty.lanes).constant(operand) + work + sse("vextracti128 vpackuswb");
    }
    let half = on.ty.lanes.div_ceil(2);
    let constants = match operand {
        Lanes(values) => {
            values.chunks(half as usize).map(|part| words(half).constant(Lanes(part))).sum()
        }
        _ => words(half).constant(operand) * 2,
    };
    (widen + work) * 2 + constants + sse("packuswb")
}

/// Prices a comparison. The only integer tests are "equal" and "signed greater". A select gets the
/// inverse condition for free, by swapping its arms.
fn compare(target: &X86, on: Pricer<'_>, predicate: Predicate, consumer: Consumer) -> Price {
    let flip_signs = || sse("pxor pxor") + on.constant(Constant(1 << (on.ty.bits - 1))) * 2;
    let is_inverted = matches!(predicate, NotEqual | LessOrEqual(Signed));
    let test = match (predicate, on.ty.bits, target.v3) {
        (Float, _, _) => sse("cmpltps"),
        (Equal | NotEqual, 64, false) => sse("pcmpeqd pshufd pand"),
        (Equal | NotEqual, _, _) => sse("pcmpeqd"),
        (_, 64, false) => flip_signs() + sse("pcmpgtd pshufd pcmpeqd pshufd pand pshufd por"),
        (Less(Signed) | LessOrEqual(Signed), _, _) => sse("pcmpgtd"),
        (_, 8, _) | (_, ..64, true) => sse("pmaxub pcmpeqb"),
        (LessOrEqual(_), 16, _) => sse("psubusw pcmpeqw") + on.constant(Constant(0)),
        _ => flip_signs() + sse("pcmpgtd"),
    };
    test + on.op(Not).when(is_inverted && consumer == Consumer::Value)
}

/// Prices lane moves within a register, and to and from scalars.
fn lanes(target: &X86, on: Pricer<'_>, opcode: Opcode<'_>) -> Option<Price> {
    let Type { bits, lanes, is_float } = on.ty;
    let v3 = target.v3;
    if on.ty.bytes() > 16 {
        return across_halves(on, opcode);
    }
    Some(match (opcode, bits) {
        (Extract(Some(0)), _) if is_float => Price::FREE,
        (Extract(Some(0)), _) | (Extract(Some(_)), 16) => sse("movd"),
        (Extract(Some(_)), _) if v3 || is_float => sse("pextrd"),
        (Extract(Some(lane)), 8) => sse("pextrw") + scalar::code(32, "shr").when(lane % 2 == 1),
        (Extract(Some(_)), _) => sse("pshufd movd"),

        (Insert(Some(_)), _) if v3 || bits == 16 => sse("pinsrd"),
        (Insert(Some(15)), 8) => sse("pand movd pslldq por"),
        (Insert(Some(lane)), 8) => sse("movdqa pand movd pandn por") + sse("pslldq").when(lane > 0),
        (Insert(Some(lane)), _) => {
            sse("movd").when(!is_float) + sse("shufps") * if lane > 0 && bits == 32 { 2 } else { 1 }
        }
        (InsertAll, _) if is_float || v3 && bits < 64 => {
            sse("pinsrd") * (lanes - u32::from(is_float))
        }
        (InsertAll, _) => sse("movd") * lanes + sse("punpckldq") * (lanes - 1),
        (Splat, _) => {
            sse("movd").when(!is_float)
                + sse("pshufd") * if v3 { 1 } else { (64 / bits).ilog2().max(1) }
        }

        (Reduce(Add), 8) if lanes == 8 => sse("pxor psadbw movd"),
        // `phminposuw` finds the unsigned minimum of words. Flipping bits maps the other reductions
        // to that.
        (Reduce(MinMax(_)), 8 | 16) if v3 && on.ty.bytes() == 16 => {
            sse("psrlw pminub").when(bits == 8)
                + sse("pxor phminposuw movd")
                + scalar::code(32, "xor")
        }
        (ByteSwap, _) if v3 => sse("pshufb") + pooled("byte order"),
        (ByteSwap, 16) => sse("psrlw psllw por"),
        (ByteSwap, _) => {
            let half = sse("punpcklbw pshuflw pshufhw") + sse("pshufd").when(bits == 64);
            half * 2 + sse("pxor packuswb")
        }
        (Shuffle(mask), _) if mask.len() == lanes as usize => {
            let is_unary = is_from_one_input(mask, lanes);
            match Pattern::of(mask, lanes) {
                Pattern::Identity => Price::FREE,
                Pattern::Zip => sse("punpckldq"),
                _ if bits == 64 || bits == 32 && is_unary => sse("pshufd"),
                Pattern::Unzip if bits == 32 => sse("shufps"),
                Pattern::Slide | Pattern::Blend if v3 => sse("palignr"),
                _ if bits == 32 => sse("shufps shufps").estimate(),
                _ if v3 && is_unary => sse("pshufb"),
                _ if v3 => sse("pshufb pshufb por").estimate(),
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// Prices lane moves in a 256-bit register. Most instructions treat it as two halves, and single
/// lanes are reached through the lower half.
fn across_halves(on: Pricer<'_>, opcode: Opcode<'_>) -> Option<Price> {
    let half = on.of(on.ty.vector(on.ty.lanes / 2));
    let is_upper = |lane| lane >= half.ty.lanes;
    Some(match opcode {
        Extract(Some(lane)) => {
            sse("vextracti128").when(is_upper(lane)) + half.op(Extract(Some(lane % half.ty.lanes)))
        }
        Insert(Some(0)) if on.ty.is_float => sse("vblendps"),
        Insert(Some(lane)) if is_upper(lane) => {
            sse("vmovd").when(!on.ty.is_float) + sse("vpbroadcastd vpblendd")
        }
        Insert(Some(_)) => sse("vpinsrd vpblendd"),
        ExtractAll | InsertAll => half.op(opcode) * 2 + sse("vextracti128"),
        Splat | ByteSwap => half.op(opcode),
        Shuffle(mask) if Pattern::of(mask, on.ty.lanes) == Pattern::Other => {
            let inputs = if is_from_one_input(mask, on.ty.lanes) { 1 } else { 2 };
            (sse("vmovdqa vpermd") * inputs).estimate()
        }
        _ => return None,
    })
}

pub(super) fn fuse(target: &X86, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    match (feeder.opcode, user.opcode, user.operand) {
        (Not, And, Register) => Some(sse("pandn")),
        // The distance stays a scalar.
        (Splat, Shl | Shr(_), Uniform) => {
            Some(scalar::code(32, "movzx").when(user.ty.bits < 32) + legal(target, user)?)
        }
        // SSE faults on an unaligned operand, so only AVX can be counted on.
        (Load, Add | Sub | And | Or | Xor | FAdd | FMul | FDiv | Sqrt, Register) if target.v3 => {
            legal(target, user)
        }
        _ => None,
    }
}
