//! Builds a constant from moves, or loads it from the literal pool.

use super::{NARROW, Thumb, WIDE};
use crate::{Build, Imm, Reuse};

pub(super) fn build(target: &Thumb, imm: Imm) -> Build {
    let value = imm.unsigned() as u32;
    if value < 256 {
        NARROW.into()
    } else if target.wide && (is_modified(value) || is_modified(!value))
        || (target.wide || target.move_halves) && value <= 0xffff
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
    } else if target.wide && target.move_halves && value & 0xff00 == 0 {
        // `movs`, then `movt`.
        Build::reused(NARROW + WIDE, Reuse::Rebuild)
    } else {
        any_word(target)
    }
}

/// Building a word of which nothing is known.
pub(super) fn any_word(target: &Thumb) -> Build {
    let (cost, pool) = if target.move_halves { (WIDE * 2, 0) } else { (NARROW, 4) };
    Build { pool, ..Build::reused(cost, Reuse::Rebuild) }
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
