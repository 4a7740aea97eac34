//! The cost of materializing a constant from up to four fields, each of which is sign-extended over
//! the fields above it.

use super::INSTRUCTION;
use crate::immediate::fits_signed;
use crate::{Build, Imm};

pub(super) fn build(imm: Imm) -> Build {
    let value = imm.signed();
    // `lu52i.d` alone sets the top twelve bits.
    if value << 12 == 0 {
        return INSTRUCTION.into();
    }
    let word = i64::from(value as i32);
    // `lu12i.w` and `ori`.
    let is_split = !(-2048..4096).contains(&word) && word & 0xfff != 0;
    // `lu32i.d` and `lu52i.d`.
    let below_top = Imm::new(value, 52).signed();
    let upper = u32::from(!fits_signed(below_top, 32)) + u32::from(below_top != value);
    let upper = if upper == 2 && is_word_inserted_in_itself(value) { 1 } else { upper };
    let via = is_split.then(|| Imm::new(word & !0xfff, 32));
    Build { via, ..(INSTRUCTION * (1 + u32::from(is_split) + upper)).into() }
}

/// Whether `bstrins.d` produces `value` by copying the bottom of its low word further up.
fn is_word_inserted_in_itself(value: i64) -> bool {
    let word = i64::from(value as i32);
    let changed = value ^ word;
    let field = |start: u32| (-1 << start) & (u64::MAX >> changed.leading_zeros()) as i64;
    (1..=changed.trailing_zeros()).any(|start| (word << start ^ value) & field(start) == 0)
}
