//! x86-64's prices for scalar integer and floating-point operations.

use super::{X86, pooled, sse};
use crate::Cast::{Extend, Resize, ToFloat, ToInteger, Transfer};
use crate::Opcode::*;
use crate::Operand::{Constant, Register};
use crate::Sign::{Signed, Unsigned};
use crate::generic::{Pricer, constant_bytes};
use crate::{Consumer, Cost, Imm, Operation, Price, Role};

/// The price of the listed instructions at a width of `bits`. It assumes the first eight registers,
/// so only 64-bit operations need a prefix.
pub(super) fn code(bits: u32, mnemonics: &str) -> Price {
    Price::of(mnemonics, |name| {
        let prefix = u32::from(bits > 32);
        match name {
            "ret" => 1,
            "jcc" | "jmp" => 2,
            "setcc" => 3,
            "call" => 5,
            "cdq" => 1 + prefix,
            "lea" | "imul" | "cmov" | "movzx" | "movsx" | "shl" | "shr" | "sar" | "bsr" => {
                3 + prefix
            }
            "shld" | "popcnt" | "tzcnt" => 4 + prefix,
            _ => 2 + prefix,
        }
    })
}

pub(super) fn integer(target: &X86, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    let on = Pricer::new(target, ty);
    let code = |mnemonics| code(ty.bits, mnemonics);
    if ty.bits == 128 && matches!(opcode, Shl | Shr(_)) && operand == Register {
        return Some(code("shld shl xor test cmov cmov"));
    }
    if !matches!(ty.bits, 8 | 16 | 32 | 64) {
        return None;
    }
    Some(match (opcode, ty.bits, operand) {
        (Add | Sub | AddCarry | And | Or | Xor | Negate | Not | Load | Store, _, Register) => {
            code("op")
        }
        (AddCarry, _, Constant(-128..128)) => code("adc") + Cost::longer(1),
        // Sixteen-bit arithmetic is done in 32 bits, which avoids a prefix and a partial write.
        (Shr(_), 16, Register | Constant(_)) => code("movzx shr"),
        (Shl | Shr(_) | Rotate, _, Register) => code("shl"),
        (Funnel, 16.., Register) => code("shld"),
        (Mul, _, Register) => code("imul"),
        (Mul, _, Constant(factor)) => multiply(target, Imm::new(factor as i64, ty.bits))?,
        (MulHigh(_) | MulWide(_), 64, _) => on.constant(operand) + code("mul"),
        (Abs, 16.., _) => code("neg cmov"),
        (ByteSwap, _, _) => code("bswap"),
        (CountOnes | LeadingZeros | TrailingZeros, 32.., _) if target.v3 => code("popcnt"),
        // A bit scan leaves its destination alone if the input is zero.
        (TrailingZeros, 32.., _) => code("mov tzcnt"),
        (LeadingZeros, 32.., _) => code("mov bsr xor"),
        (TrailingZeros, _, _) => code("or tzcnt"),

        // A byte's remainder lands in `ah`.
        (Rem(_), 8, Register) => code("movsx idiv movsx"),
        (Div(_) | Rem(_), ..64, Register) => code("cdq idiv"),
        // Operands that fit in 32 bits take a faster division.
        (Div(_) | Rem(_), 64, Register) => code("or shr jcc cdq idiv xor div"),
        (Div(Signed) | Rem(Signed), 16.., Constant(divisor @ (..-2 | 3..)))
            if divisor.abs().count_ones() == 1 =>
        {
            let last = match opcode {
                Div(_) => {
                    on.by(Shr(Signed), divisor.trailing_zeros()) + code("neg").when(divisor < 0)
                }
                _ => on.by(And, -divisor.abs()) + on.op(Sub),
            };
            on.by(Add, divisor.abs() - 1) + code("test cmov") + last
        }
        // The quotient is widened again before it is multiplied.
        (Rem(Signed), 8, Constant(divisor)) if divisor.abs().count_ones() > 1 => {
            on.with(Div(Signed), operand) + code("movzx sub") + on.with(Mul, operand)
        }

        // A write to a 32-bit register clears the upper half.
        (Cast(Extend(Unsigned), 32), 64, _) => Price::FREE,
        (Cast(Extend(_), 8 | 16 | 32) | Cast(Extend(Unsigned), 1), _, _) => code("movzx"),
        // Only signed conversion exists. If it overflows, the conversion of `x - 2^63` is merged
        // in.
        (Cast(ToInteger(Unsigned), ..=64), 64, _) => {
            sse("cvttsd2si subsd cvttsd2si") + code("sar and or") + pooled("2^63")
        }
        (Cast(ToInteger(_) | Transfer, ..=64), _, _) => sse("cvttsd2si"),

        (Compare(_, Consumer::Value), _, Register) => code("cmp setcc"),
        (Compare(..), _, Register) => code("cmp"),
        (Select, _, Register) => code("cmov"),
        (Jump | Branch, _, _) => code("jcc"),
        (Call, _, _) => code("call"),
        (Return, _, _) => code("ret"),
        // A RIP-relative address is a displacement in a load or store, and otherwise an `lea`.
        (Symbol(Role::Address(_), _), _, _) => Cost::longer(4).into(),
        (Symbol(..), _, _) => code("lea") + Cost::longer(3),
        _ => return None,
    })
}

/// The price of the `lea`s, shifts and adds that replace a multiplication by `factor`, if any do.
pub(super) fn multiply(target: &X86, factor: Imm) -> Option<Price> {
    let is_power = u64::is_power_of_two;
    // One `lea` multiplies by 3, 5 or 9, and one more can add that product, scaled, to the input.
    let is_lea = |n: u64| matches!(n, 3 | 5 | 9);
    let is_two_leas = |n: u64| {
        [3, 5, 9].iter().any(|&by| n.is_multiple_of(by) && is_lea(n / by))
            || [2, 4, 8].iter().any(|&by| n % by == 1 && is_lea(n / by) && n > 7)
    };
    let size = factor.signed().unsigned_abs();
    let odd = factor.odd_part();
    let is_scaled_add = |scale| size > scale && is_power(size - scale);
    let mnemonics = match factor.signed() > 0 {
        false if odd == 1 && size > 1 => "shl neg",
        _ if odd <= 1 => "shl",
        true if is_lea(size) => "lea",
        _ if target.min_size => return None,
        false if is_lea(size) => "lea neg",
        true if is_lea(odd) || is_two_leas(size) => "lea lea",
        false if is_lea(odd) => "lea shl neg",
        true if [1, 2, 4, 8].into_iter().any(is_scaled_add) => "shl lea",
        _ if is_power(size + 1) => "shl sub",
        false if is_power(size - 1) => "shl add neg",
        true if matches!(size, 22 | 23 | 26 | 28) || is_power(size + 2) => "lea shl sub",
        true if size == 29 => "lea lea add add",
        _ => return None,
    };
    Some(code(factor.bits(), mnemonics))
}

pub(super) fn float(target: &X86, operation: Operation<'_>) -> Option<Price> {
    let Operation { opcode, ty, operand, .. } = operation;
    Some(match (opcode, ty.bits, operand) {
        (_, ..32 | 65.., _) => return None,
        (FAdd | FMul | FDiv | Sqrt | Load | Store, _, Register) => sse("op"),
        (FMulAdd, _, Register) if target.v3 => sse("vfmadd"),
        // `minsd` returns its second operand if either is a NaN, which a blend puts right.
        (FMinMax, _, Register) => sse("minsd cmpunordsd") + target.blend(),
        (FNegate, _, _) => sse("xorps") + pooled("sign"),
        (FAbs, _, _) => sse("andps") + pooled("magnitude"),
        // A number with its top bit set is halved, converted and doubled.
        (Cast(ToFloat(Unsigned), 64), 32, _) => {
            code(64, "test jcc shr and or") + sse("cvtsi2ss cvtsi2ss addss")
        }
        // Each half becomes the fraction of a large power of two, which is then subtracted.
        (Cast(ToFloat(Unsigned), 64), _, _) => {
            sse("movq punpckldq subpd unpckhpd addsd") + pooled("exponents") + pooled("powers")
        }
        (Cast(ToFloat(_) | Resize | Transfer, 32 | 64), _, _) => sse("cvtsi2sd"),
        (Compare(_, Consumer::Value), _, Register) => sse("ucomisd") + code(8, "setcc"),
        (Compare(..), _, Register) => sse("ucomisd"),
        (Select, _, Register) => target.blend(),
        (Literal(role), _, Constant(_)) => target.constant(role, ty, constant_bytes(ty, operand)),
        _ => return None,
    })
}

pub(super) fn fuse(target: &X86, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
    let (on, bits) = (Pricer::new(target, user.ty), user.ty.bits);
    Some(match (feeder.opcode, feeder.operand, user.opcode, user.operand) {
        _ if !matches!(bits, 8 | 16 | 32 | 64) => return None,
        (Load, _, Cast(Extend(_), 8 | 16 | 32), _) => code(bits, "movzx"),
        (Load, _, Add | Sub | Mul | And | Or | Xor | FAdd | FMul | FDiv | Sqrt, Register)
        | (Load, _, Compare(..), _) => on.price(user),
        (Load, _, Div(_) | Rem(_), Register) if bits < 64 => on.price(user),
        // `setcc` writes one byte, so the register is cleared first.
        (Compare(..), _, Cast(Extend(Unsigned), 1), _) if bits > 8 => {
            code(32, "xor") + on.price(feeder)
        }
        (Load, _, ByteSwap, _) | (ByteSwap, _, Store, _) if target.v3 => sse("movbe"),
        (Not, _, And, Register) if target.v3 && bits >= 32 => sse("andn"),
        (Shl, Constant(1..=3), Add, Register) => code(bits, "lea"),
        // The multiplication takes two steps, and the second can do the add as well.
        (Mul, Constant(factor @ 6..=72), Add, Register)
            if factor == 7
                || factor % 2 == 0
                    && matches!(factor >> factor.trailing_zeros().min(3), 3 | 5 | 9) =>
        {
            code(bits, "lea lea")
        }
        _ => return None,
    })
}
