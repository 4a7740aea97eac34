//! The cost of materializing a constant from halfwords, rotations and masks.

use super::INSTRUCTION;
use crate::immediate::fits_signed;
use crate::{Build, Imm};

pub(super) fn build(imm: Imm) -> Build {
    let value = imm.signed();
    let steps = steps(value);
    // `lis`, then `ori`.
    let via = (steps == 2 && imm.fits_signed(32)).then(|| imm.with(value & !0xffff));
    Build { via, ..(INSTRUCTION * steps).into() }
}

/// The number of instructions that materialize `value`.
fn steps(value: i64) -> u32 {
    let [low, high] = [0xffff, 0xffff_0000].map(|half| u32::from(value & half != 0));
    match value {
        _ if fits_signed(value, 16) => 1,
        _ if fits_signed(value, 32) => 1 + low,
        // `li`, then `oris`.
        _ if value & !0xffff_7fff == 0 => 2,
        _ if is_rotated(value, 16) => 2,
        _ if value.rotate_left(32) == value => steps(i64::from(value as i32)) + 1,
        _ if is_rotated(value, 32) => 3,
        _ => steps(value & !0xffff_ffff) + high + low,
    }
}

/// Whether one instruction produces `value` by rotating a signed `bits`-bit number and clearing the
/// ends of the result.
fn is_rotated(value: i64, bits: u32) -> bool {
    let above = !(u64::MAX >> value.leading_zeros()) as i64;
    let below = value.wrapping_sub(1) & !value;
    let fits = |seed: i64| (0..64).any(|by| fits_signed(seed.rotate_left(by), bits));
    fits(value) || fits(value | above) || fits(value | above | below)
}
