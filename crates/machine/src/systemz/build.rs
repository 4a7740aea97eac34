//! The cost of materializing a constant with halfword and word load-immediate instructions.

use crate::{Build, Cost, Imm};

pub(super) fn build(imm: Imm) -> Build {
    let (high, low) = halves(imm);
    let load = |word: u32| Cost::one(if is_one_halfword(word) { 4 } else { 6 });
    let cost = match (high, low) {
        _ if imm.fits_signed(16) => Cost::one(4),
        (0, word) | (word, 0) => load(word),
        _ if imm.fits_signed(32) => Cost::one(6),
        _ => load(high) + load(low),
    };
    cost.into()
}

/// The upper and lower words, which logical instructions treat one at a time.
pub(super) fn halves(imm: Imm) -> (u32, u32) {
    ((imm.unsigned() >> 32) as u32, imm.unsigned() as u32)
}

/// Whether the bits of `word` lie in one of its halves, so that a four-byte instruction holds them.
pub(super) fn is_one_halfword(word: u32) -> bool {
    word & 0xffff == 0 || word >> 16 == 0
}
