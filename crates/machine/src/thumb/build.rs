//! The cost of materializing a constant with moves, or of loading it from the literal pool.

use super::{NARROW, Thumb, WIDE};
use crate::{Build, Cost, Imm, Reuse};

pub(super) fn build(target: &Thumb, imm: Imm) -> Build {
    let value = imm.unsigned() as u32;
    let move_halves = moves_halves(target);
    if value < 256 {
        NARROW.into()
    } else if target.wide && (is_modified(value) || is_modified(!value))
        || (target.wide || move_halves) && value <= 0xffff
    {
        WIDE.into()
    } else if !target.wide && (value <= 510 || !value < 256) {
        // `movs`, then `adds` or `mvns`.
        (NARROW * 2).into()
    } else if !target.wide
        && let Some(byte) = shifted_byte(value)
    {
        // `movs`, then `lsls`.
        Build { via: Some(imm.with(byte.into())), ..(NARROW * 2).into() }
    } else if target.wide && move_halves && value & 0xff00 == 0 {
        // `movs`, then `movt`.
        Build::reused(NARROW + WIDE, Reuse::Rebuild)
    } else {
        any_word(target, value)
    }
}

/// The cost of materializing a symbol's address.
pub(super) fn address(target: &Thumb) -> Build {
    let word = any_word(target, u32::MAX);
    // The pool word is relative to the program counter, so sites cannot share it.
    let distance = if target.execute_only { word.cost } else { NARROW + Cost::longer(4) };
    let relative = Build::reused(distance + NARROW, Reuse::Rebuild);
    if target.mode.position_independent { relative } else { word }
}

/// Whether `movw` and `movt` are preferred to a load from the pool, which is shorter but slower.
fn moves_halves(target: &Thumb) -> bool {
    target.move_halves && (target.execute_only || !target.mode.min_size)
}

/// The fallback that materializes any 32-bit value.
fn any_word(target: &Thumb, value: u32) -> Build {
    if moves_halves(target) {
        Build::reused(WIDE * 2, Reuse::Rebuild)
    } else if target.execute_only {
        // A move or an add for each byte that is not zero, and a shift after all but the lowest.
        let bytes = value.to_le_bytes().iter().filter(|&&byte| byte != 0).count() as u32;
        Build::reused(NARROW * (2 * bytes - u32::from(value & 0xff != 0)), Reuse::Spill)
    } else {
        Build { pool: 4, ..Build::reused(NARROW, Reuse::Rebuild) }
    }
}

/// Whether `value` is a Thumb-2 modified immediate: a byte, shifted or repeated.
pub(super) fn is_modified(value: u32) -> bool {
    let (low, high) = (value & 0xff, value & 0xff00);
    shifted_byte(value).is_some()
        || [low * 0x0001_0001, high * 0x0001_0001, low * 0x0101_0101].contains(&value)
}

/// The byte that a left shift turns into `value`, if there is one.
fn shifted_byte(value: u32) -> Option<u8> {
    (value >> value.trailing_zeros().min(31)).try_into().ok()
}
