//! Division and remainder by a constant, which become shifts or a multiplication.

use super::magic::Magic;
use super::{Pricer, vector};
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register};
use crate::Sign::{Signed, Unsigned};
use crate::{Arithmetic, Cast, Legalization, Opcode, Operation, Price, Role, Sign};

/// Prices a division or remainder by a constant. Unsigned powers of two never get here: they have
/// already been simplified to a shift or a mask.
pub(super) fn by_constant(on: Pricer<'_>, operation: Operation<'_>) -> Price {
    let Operation { opcode, ty, operand, .. } = operation;
    let sign = if matches!(opcode, Div(Signed) | Rem(Signed)) { Signed } else { Unsigned };
    let is_remainder = matches!(opcode, Rem(_));
    if let (Signed, Constant(divisor)) = (sign, operand)
        && divisor.unsigned_abs().is_power_of_two()
    {
        let log = divisor.trailing_zeros();
        return if is_remainder {
            round_towards_zero(on, log) + on.by(And, -1_i128 << log) + on.op(Sub)
        } else {
            round_towards_zero(on, log) + on.by(Shr(Signed), log) + on.op(Negate).when(divisor < 0)
        };
    }

    if let (Unsigned, Constant(divisor)) = (sign, operand)
        && let Some(price) = by_sum_of_halves(on, ty.unsigned(divisor), is_remainder)
    {
        return price;
    }

    let magic = |divisor: i128| match sign {
        _ if ty.bits > 64 => None,
        Signed => {
            (ty.signed(divisor).abs() > 1).then(|| Magic::signed(ty.signed(divisor), ty.bits))
        }
        Unsigned => {
            (ty.unsigned(divisor) > 1).then(|| Magic::unsigned(ty.unsigned(divisor), ty.bits))
        }
    };
    let magics: Option<Vec<Magic>> = operand.values(ty.lanes).into_iter().map(magic).collect();
    let can_widen = ty.bits * 2 <= on.word().ty.bits
        && !on.target.calls_library(Arithmetic::Multiply, ty.bits * 2);
    let quotient = match (magics.as_deref(), sign) {
        (Some(&[magic]), _) if can_widen => by_wide_product(on, sign, magic),
        (Some(magics), Signed) if on.has_rule(MulHigh(sign)) => signed_by_mul_high(on, magics),
        (Some(magics), Unsigned) if on.has_rule(MulHigh(sign)) => unsigned_by_mul_high(on, magics),
        _ if ty.is_vector() => return vector::scalarize(on, operation),
        _ => return on.constant(operand) + on.price(operation.with(Register)),
    };
    match operand {
        _ if !is_remainder => quotient,
        // If the shift-and-add sequence would end in a negation, the subtraction becomes an add.
        Constant(divisor @ ..0) if !ty.is_vector() && on.word().has_rule_with(Mul, operand) => {
            quotient + on.chain(Mul, operand, Sub).or(on.chain(Mul, Constant(-divisor), Add))
        }
        _ => quotient + on.chain(Mul, operand, Sub),
    }
}

/// Prices an unsigned division of a two-register dividend, if the divisor's odd part divides a
/// register of all ones. The dividend then has the same remainder as the sum of its halves.
/// Subtracting that remainder makes the division exact, so it is a multiplication by the inverse.
fn by_sum_of_halves(on: Pricer<'_>, divisor: u128, is_remainder: bool) -> Option<Price> {
    let word = on.word();
    let (ones, twos) = (word.ty.unsigned(-1), divisor.trailing_zeros());
    let odd = divisor.checked_shr(twos)?;
    let applies = !on.ty.is_vector() && on.ty.bits == word.ty.bits * 2 && divisor <= ones;
    if !applies || !ones.is_multiple_of(odd) || !word.has_rule(MulHigh(Unsigned)) {
        return None;
    }
    let carry = word.by(AddCarry, 0);
    let sum = on.by(Shr(Unsigned), twos) + word.op(Add) + carry.clone();
    let rest = if is_remainder {
        let low_bits = word.by(And, (1 << twos) - 1_i128) + word.chain(Shl, Constant(1), Or);
        low_bits.when(twos > 0) + word.by(Literal(Role::Assigned), 0)
    } else {
        // Each step of Newton's method doubles the bits of the inverse that are right.
        let step = |x: u128, _| x.wrapping_mul(2_u128.wrapping_sub(odd.wrapping_mul(x)));
        word.op(Sub) + carry + on.by(Mul, (0..6).fold(odd, step) as i128)
    };
    Some(sum + word.by(Rem(Unsigned), odd as i128) + rest)
}

/// Prices adding 2^log - 1 to a negative dividend, so that the shift rounds towards zero.
fn round_towards_zero(on: Pricer<'_>, log: u32) -> Price {
    let bits = on.ty.bits;
    let spread_sign = |on: Pricer<'_>| on.by(Shr(Signed), on.ty.bits - 1).when(log > 1);
    match on.ty.legalize(on.target) {
        _ if log == 0 => Price::FREE,
        Legalization::Promote(wide) if log > 1 => {
            let wide = on.of(wide);
            wide.op(Cast(Cast::Extend(Signed), bits)) + wide.by(Shr(Unsigned), 1) + wide.op(Add)
        }
        Legalization::Expand(_, count) => {
            let word = on.word();
            spread_sign(word) + add_shifted(word, 1) + word.by(AddCarry, 0) * (count - 1)
        }
        _ if on.ty.is_vector() && log > 1 => {
            let by_mask = on.by(And, (1_i128 << log) - 1) + on.op(Add);
            spread_sign(on) + add_shifted(on, bits - log).or(by_mask)
        }
        _ => spread_sign(on) + add_shifted(on, bits - log),
    }
}

/// Prices a logical right shift by `amount` that feeds an add.
fn add_shifted(on: Pricer<'_>, amount: u32) -> Price {
    let add = |on: Pricer<'_>| on.chain(Shr(Unsigned), Constant(amount.into()), Add);
    let Legalization::Promote(wide) = on.ty.legalize(on.target) else { return add(on) };
    let wide = on.of(wide);
    add(on).or(wide.op(Cast(Cast::Extend(Unsigned), on.ty.bits)) + add(wide))
}

/// Prices a magic-number division whose full product fits in a register, so that one shift both
/// extracts the upper half and scales it.
fn by_wide_product(on: Pricer<'_>, sign: Sign, magic: Magic) -> Price {
    let Magic { pre_shift, multiplier, overflows, shift } = magic;
    let bits = on.ty.bits;
    let mut wide = on.of(on.ty.integers(bits * 2));
    if let Legalization::Promote(wider) = wide.ty.legalize(on.target) {
        wide = on.of(wider);
    }
    let product = on.by(MulWide(sign), multiplier);
    // Nothing above the product needs clearing, so any register width shifts it.
    let upper_half = on.word().by(Shr(Unsigned), bits);
    match (sign, overflows) {
        (Signed, false) => product + wide.by(Shr(Signed), bits) + add_shifted(wide, bits),
        (Signed, true) => {
            // Where two shifts extend a value, the first serves both the quotient and its sign.
            let extends_by_shifts =
                wide.op(Cast(Cast::Extend(Signed), bits)).cost().instructions > 1;
            let sign_of = if extends_by_shifts { wide } else { on };
            product
                + add_shifted(on.word(), bits)
                + on.by(Shr(Signed), shift)
                + add_shifted(sign_of, bits - 1)
        }
        (Unsigned, false) if pre_shift > 0 => {
            on.by(Shr(Unsigned), pre_shift) + wide.by(Mul, multiplier) + upper_half
        }
        (Unsigned, false) => product + upper_half,
        (Unsigned, true) => product + upper_half * 2 + on.op(Sub) + add_shifted(on, 1),
    }
}

/// Prices a signed magic-number division that uses a multiply-high, given each lane's magic number.
fn signed_by_mul_high(on: Pricer<'_>, magics: &[Magic]) -> Price {
    let each = |opcode, value: fn(&Magic) -> i128| by_lane(on, opcode, magics, value);
    // A mask keeps the dividend for the lanes that must add it.
    let correction = each(And, |magic| -i128::from(magic.overflows)) + on.op(Add);
    each(MulHigh(Signed), |magic| magic.multiplier)
        + correction.when(magics.iter().any(|magic| magic.overflows))
        + each(Shr(Signed), |magic| magic.shift.into())
        + add_shifted(on, on.ty.bits - 1)
}

/// Prices an unsigned magic-number division that uses a multiply-high, given each lane's magic
/// number.
fn unsigned_by_mul_high(on: Pricer<'_>, magics: &[Magic]) -> Price {
    let each = |opcode, value: &dyn Fn(&Magic) -> i128| by_lane(on, opcode, magics, value);
    // The upper half is averaged with the dividend. Where only some lanes need that, a
    // multiplication halves their difference and clears the others.
    let average = match magics.iter().filter(|magic| magic.overflows).count() {
        0 => Price::FREE,
        all if all == magics.len() => on.op(Sub) + add_shifted(on, 1),
        _ => {
            let half = |magic: &Magic| i128::from(magic.overflows) << (on.ty.bits - 1);
            on.op(Sub) + each(MulHigh(Unsigned), &half) + on.op(Add)
        }
    };
    each(Shr(Unsigned), &|magic| magic.pre_shift.into())
        + each(MulHigh(Unsigned), &|magic| magic.multiplier)
        + average
        + each(Shr(Unsigned), &|magic| (magic.shift - u32::from(magic.overflows)).into())
}

/// Prices `opcode` with a constant operand that `value` picks from each lane's magic number.
fn by_lane(
    on: Pricer<'_>,
    opcode: Opcode<'_>,
    magics: &[Magic],
    value: impl Fn(&Magic) -> i128,
) -> Price {
    on.with(opcode, Lanes(&magics.iter().map(value).collect::<Vec<_>>()))
}
