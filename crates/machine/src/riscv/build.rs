//! The cost of materializing a constant with `lui`, `addi` and shifts, or of loading it from a
//! pool.

use super::RiscV;
use crate::immediate::fits_signed;
use crate::{Build, Cost, Float, Imm, Reuse, Role};

/// An instruction that has no compressed form.
const LONG: Cost = Cost::one(4);

/// A mask of the upper 32 bits of a register.
const UPPER: i64 = -1 << 32;

pub(super) fn build(target: &RiscV, imm: Imm) -> Build {
    let value = imm.signed();
    if fits_signed(value, 12) {
        return target.instruction(fits_signed(value, 6)).into();
    }
    let mut cost = shortest(target, value);
    if cost.instructions > 3 {
        cost = fewest_instructions(cost, from_low_word_twice(target, value));
    }
    if cost.instructions > target.longest_build {
        return Build { pool: 8, ..(LONG * 2).into() };
    }
    let starts_with_lui =
        fits_signed(value, 32) && cost.instructions == 2 && !is_tiny_shifted(value);
    Build { via: starts_with_lui.then(|| Imm::new(upper_part(value), 32)), ..cost.into() }
}

pub(super) fn float(target: &RiscV, role: Role, bits: Imm) -> Float {
    let (width, integer) = (bits.bits(), build(target, bits));
    // The bits go to an integer register for a store, or if no floating-point register is wide
    // enough.
    let is_integer = role == Role::Stored || width > target.float_bits;
    if is_integer && width > target.xlen {
        let literal = Build::of_words(bits, |word| build(target, word));
        return Float { literal, load: target.instruction(true) * 2 };
    }
    // RV64 has no short `flw`.
    let load = target.instruction(is_integer || width == 64 || target.xlen == 32);
    if is_integer {
        Float { literal: Build { via: None, ..integer }, load }
    } else if width <= target.xlen && integer.pool == 0 && integer.cost.instructions <= 2 {
        Float { literal: Build::reused(integer.cost + LONG, Reuse::Spill), load }
    } else {
        Float { literal: Build::pooled(bits, LONG * 2, Reuse::Rebuild), load }
    }
}

/// The part of `value` that `lui` must supply when a signed 12-bit immediate supplies the rest.
pub(super) fn upper_part(value: i64) -> i64 {
    value.wrapping_sub(Imm::new(value, 12).signed())
}

/// The cost with the fewest instructions. The earliest wins a tie.
fn fewest_instructions(best: Cost, others: impl IntoIterator<Item = Cost>) -> Cost {
    let pick = |a: Cost, b: Cost| if b.instructions < a.instructions { b } else { a };
    others.into_iter().fold(best, pick)
}

/// Whether `value` is a signed six-bit number shifted left. Both instructions can be compressed.
fn is_tiny_shifted(value: i64) -> bool {
    fits_signed(value >> value.trailing_zeros().min(63), 6)
}

/// The shortest sequence found for `value`. Besides the basic one, this tries values that are
/// cheaper to materialize and that one more instruction turns into `value`.
fn shortest(target: &RiscV, value: i64) -> Cost {
    let mut best = basic_sequence(target, value);
    if best.instructions >= 2 && value & 0xfff != 0 && value & 1 == 0 {
        let shifted =
            basic_sequence(target, value >> value.trailing_zeros()) + target.instruction(true);
        best = if is_tiny_shifted(value) { shifted } else { fewest_instructions(best, [shifted]) };
    }
    if best.instructions <= 2 {
        return best;
    }
    if value & 0x1800 == 0x1000 && value & 0xfff != 0 {
        // Rounding up to 0x1800 lets the next `addi` carry into more trailing zeros.
        let rest = (value & 0xfff) - 0x800;
        let add = target.instruction(fits_signed(rest, 6));
        best = fewest_instructions(best, [basic_sequence(target, value.wrapping_sub(rest)) + add]);
    }
    if value > 0 {
        best = fewest_instructions(best, [shifted_down(target, value)]);
    } else if best.instructions > 3 {
        best = fewest_instructions(
            best,
            [shifted_down(target, !value) + target.instruction(target.more_compressed)],
        );
    }
    if target.single_bit {
        best = fewest_instructions(best, bit_by_bit(target, value));
    }
    if target.shift_add {
        best = fewest_instructions(best, multiplied(target, value));
    }
    let is_rotated_negative = |by| (-2048..0).contains(&value.rotate_left(by));
    if target.bit_manipulation && best.instructions > 2 {
        let rotations = [64 - value.trailing_ones(), 32 - ((value >> 32) as i32).trailing_ones()];
        if let Some(by) = rotations.into_iter().find(|&by| is_rotated_negative(by)) {
            return basic_sequence(target, value.rotate_left(by)) + LONG;
        }
    }
    best
}

/// The basic sequence: materializes the top 32 significant bits, then shifts and adds 12 bits at a
/// time.
fn basic_sequence(target: &RiscV, value: i64) -> Cost {
    if target.single_bit && value.count_ones() == 1 && (value == 0x800 || !fits_signed(value, 32)) {
        return LONG;
    }
    let upper = upper_part(value);
    let low = value.wrapping_sub(upper);
    let add = target.instruction(fits_signed(low, 6));
    if upper == 0 {
        return add;
    }
    let add = if low == 0 { Cost::FREE } else { add };
    if fits_signed(value, 32) || fits_signed(upper, 32) {
        return target.instruction(fits_signed(upper >> 12, 6)) + add;
    }
    // Zba's `slli.uw` drops the ones that `lui` puts above a word.
    let is_word = |seed: i64| target.shift_add && seed & UPPER == 0;
    let mut seed = upper >> upper.trailing_zeros();
    let suits_lui = fits_signed(seed << 12, 32) || is_word(seed << 12);
    if upper.trailing_zeros() > 12 && !fits_signed(seed, 12) && suits_lui {
        seed <<= 12;
    }
    if is_word(seed) && !fits_signed(seed, 32) {
        return basic_sequence(target, seed | UPPER) + LONG + add;
    }
    basic_sequence(target, seed) + target.instruction(true) + add
}

/// Materializes a positive value at the top of the register, with ones or zeros below it, and
/// shifts it down.
fn shifted_down(target: &RiscV, value: i64) -> Cost {
    let zeros = value.leading_zeros();
    let shifted = |seed| basic_sequence(target, seed) + target.instruction(true);
    let best = fewest_instructions(shifted(!(!value << zeros)), [shifted(value << zeros)]);
    let extended =
        || basic_sequence(target, value | UPPER) + target.instruction(target.more_compressed);
    fewest_instructions(best, (target.shift_add && zeros == 32).then(extended))
}

/// Zbs: materializes the low 31 bits, then sets or clears each bit above them.
fn bit_by_bit(target: &RiscV, value: i64) -> [Cost; 2] {
    [value & 0x7fff_ffff, value | !0x7fff_ffff].map(|seed| {
        let start = if seed == 0 { Cost::FREE } else { basic_sequence(target, seed) };
        start + LONG * (value ^ seed).count_ones()
    })
}

/// Zba: multiplies a 32-bit value by 3, 5 or 9, then adds the low 12 bits if necessary.
fn multiplied(target: &RiscV, value: i64) -> Option<Cost> {
    let product = |value: i64| {
        let factor =
            [3, 5, 9].into_iter().find(|n| value % n == 0 && fits_signed(value / n, 32))?;
        Some(basic_sequence(target, value / factor) + LONG)
    };
    let upper = upper_part(value);
    let add = target.instruction(fits_signed(value.wrapping_sub(upper), 6));
    product(value).or_else(|| Some(product(upper)? + add))
}

/// Materializes the low word, and adds a copy of it that is shifted into the upper word.
fn from_low_word_twice(target: &RiscV, value: i64) -> Option<Cost> {
    let low = i64::from(value as i32);
    let rest = value.wrapping_sub(low);
    if low == 0 || rest == 0 {
        return None;
    }
    let add = if rest == low << (rest.trailing_zeros() - low.trailing_zeros()) {
        target.instruction(true)
    } else if target.shift_add && value.rotate_left(32) == value {
        LONG // `add.uw`
    } else {
        return None;
    };
    Some(shortest(target, low) + LONG + add)
}
