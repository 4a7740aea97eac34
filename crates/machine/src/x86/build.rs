//! The cost of materializing a constant with the shortest `mov`.

use crate::{Build, Cost, Imm, Reuse};

pub(super) fn build(imm: Imm) -> Build {
    let bytes = match imm.unsigned() {
        0 => 2, // `xor`
        _ if imm.bits() <= 8 => 2,
        _ if imm.bits() <= 16 => 4,
        1..=0xffff_ffff => 5,
        _ if imm.fits_signed(32) => 7,
        _ => 10,
    };
    Build::reused(Cost::one(bytes), if bytes < 10 { Reuse::Repeat } else { Reuse::Rebuild })
}
