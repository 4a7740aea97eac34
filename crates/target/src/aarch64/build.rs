//! Builds a constant from 16-bit moves and bitmask immediates.

use super::INSTRUCTION;
use crate::{Build, Imm};

pub(super) fn build(imm: Imm) -> Build {
    let chunks = imm.bits().div_ceil(16);
    let unlike =
        |filler| (0..chunks).filter(|i| (imm.signed() >> (16 * i)) as u16 != filler).count();
    let moves = if is_bitmask(imm) { 1 } else { unlike(0).min(unlike(0xffff)).max(1) };
    (INSTRUCTION * moves as u32).into()
}

/// Whether a logical instruction holds `imm`: a rotated run of ones, repeated to fill the register.
pub(super) fn is_bitmask(imm: Imm) -> bool {
    let bits = imm.unsigned();
    let bits = if imm.bits() <= 32 { bits << 32 | bits } else { bits };
    let runs = (bits & !bits.rotate_left(1)).count_ones();
    runs.is_power_of_two() && bits.rotate_left(64 / runs) == bits
}
