//! Builds a constant from `lui`, `addi` and shifts.

use super::RiscV;
use crate::immediate::fits_signed;
use crate::{Build, Cost, Imm};

/// A longer sequence is slower than a load, so the constant goes to a pool.
const LONGEST_SEQUENCE: u32 = 5;

pub(super) fn build(target: &RiscV, imm: Imm) -> Build {
    let value = imm.signed();
    let cost = shortest(target, value);
    if cost.instructions > LONGEST_SEQUENCE {
        return Build { cost: Cost::new(8, 2), pool: 8, via: None };
    }
    let upper = upper_part(value);
    let via = (fits_signed(value, 32) && cost.instructions == 2).then(|| Imm::new(upper, 32));
    Build { cost, pool: 0, via }
}

/// What is left for `lui` once a signed 12-bit field has taken the bottom.
pub(super) fn upper_part(value: i64) -> i64 {
    value.wrapping_sub(Imm::new(value, 12).signed())
}

fn shortest(target: &RiscV, value: i64) -> Cost {
    let direct = from_the_top(target, value);
    if direct.instructions < 2 {
        return direct;
    }
    let shifted = |seed| from_the_top(target, seed) + target.instruction(true);
    let mut options = vec![direct, shifted(value >> value.trailing_zeros())];
    if value > 0 && direct.instructions > 2 {
        let zeros = value.leading_zeros();
        options.extend([shifted(value << zeros | ((1 << zeros) - 1)), shifted(value << zeros)]);
    }
    options.into_iter().min_by_key(|cost| (cost.instructions, cost.bytes)).unwrap_or(direct)
}

/// Builds the top 32 significant bits, then shifts and adds 12 bits at a time.
fn from_the_top(target: &RiscV, value: i64) -> Cost {
    let upper = upper_part(value);
    let low = value.wrapping_sub(upper);
    let add = target.instruction(fits_signed(low, 6));
    if upper == 0 {
        return add;
    }
    let add = if low == 0 { Cost::FREE } else { add };
    if fits_signed(value, 32) {
        return target.instruction(fits_signed(upper >> 12, 6)) + add;
    }
    let mut seed = upper >> upper.trailing_zeros();
    if !fits_signed(seed, 12) && fits_signed(seed, 20) {
        seed <<= 12;
    }
    from_the_top(target, seed) + target.instruction(true) + add
}
