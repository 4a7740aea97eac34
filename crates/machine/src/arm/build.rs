//! The cost of materializing a constant with moves, or of loading it from the literal pool.

use super::{Arm, INSTRUCTION};
use crate::{Build, Cost, Imm, Reuse};

pub(super) fn build(target: &Arm, imm: Imm) -> Build {
    let value = imm.unsigned() as u32;
    if is_rotated_byte(value)
        || is_rotated_byte(!value)
        || target.processor.thumb2 && value <= 0xffff
    {
        INSTRUCTION.into()
    } else if is_two_rotated_bytes(value) || is_two_rotated_bytes(!value) {
        Build::reused(INSTRUCTION * 2, Reuse::Rebuild)
    } else {
        any_word(target)
    }
}

/// The cost of materializing a symbol's address.
pub(super) fn address(target: &Arm) -> Build {
    // The pool word is relative to the program counter, so sites cannot share it.
    let relative = Build::reused(INSTRUCTION * 2 + Cost::longer(4), Reuse::Rebuild);
    if target.mode.position_independent { relative } else { any_word(target) }
}

/// The fallback that materializes any 32-bit value: `movw` and `movt`, or a load from the pool.
fn any_word(Arm { processor, mode }: &Arm) -> Build {
    match processor.move_halves && (processor.execute_only || !mode.min_size) {
        true => Build::reused(INSTRUCTION * 2, Reuse::Rebuild),
        false => Build { pool: 4, ..Build::reused(INSTRUCTION, Reuse::Rebuild) },
    }
}

/// The bits that one immediate can cover: a byte, rotated by an even distance.
fn fields() -> impl Iterator<Item = u32> {
    (0..16).map(|half| 0xff_u32.rotate_left(2 * half))
}

pub(super) fn is_rotated_byte(value: u32) -> bool {
    fields().any(|field| value & !field == 0)
}

pub(super) fn is_two_rotated_bytes(value: u32) -> bool {
    fields().any(|field| is_rotated_byte(value & !field))
}
