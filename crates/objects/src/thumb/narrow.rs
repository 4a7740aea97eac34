//! The 16-bit encodings.

use super::Operation::*;
use super::{Decoded, LR, LoadForm, PC, Registers, SP, sign_extend};

pub(super) fn decode(code: u16) -> Decoded {
    // The low registers named by the three-bit fields at bits 0, 3, 6 and 8.
    let [at0, at3, at6, at8] = [0, 3, 6, 8].map(|shift| 1 << (code >> shift & 7));
    let (list, words) = (code & 0xff, i32::from(code & 0xff) * 4);
    let transfer = |is_load: bool, value: u16, address: u16| match is_load {
        true => (Other, address, value),
        false => (Other, address | value, 0),
    };
    let is_load = code & 0x800 != 0;
    match code {
        0x0000..=0x003f => (Move, at3, at0),
        0x1800..=0x1bff => (Other, at3 | at6, at0),
        0x0040..=0x17ff | 0x1c00..=0x1fff => (Other, at3, at0),
        0x2000..=0x27ff => (Other, 0, at8),
        0x2800..=0x2fff => (Compare, at8, 0),
        0x3000..=0x3fff => (Other, at8, at8),
        0x4280..=0x42bf => (Compare, at0 | at3, 0),
        // `tst` and `cmn`, and then `rsbs` and `mvns`.
        0x4200..=0x423f | 0x42c0..=0x42ff => (Other, at0 | at3, 0),
        0x4240..=0x427f | 0x43c0..=0x43ff => (Other, at3, at0),
        0x4000..=0x43ff => (Other, at0 | at3, at0),
        0x46c0 | 0xbf00 => (Nop, 0, 0),
        0x4400..=0x47ff => with_high_registers(code),
        0x4800..=0x4fff => (Load(LoadForm::Ldr, words), 0, at8),
        0x5000..=0x5fff => transfer(code >= 0x5600, at0, at3 | at6),
        0x6000..=0x8fff => transfer(is_load, at0, at3),
        0x9000..=0x9fff => transfer(is_load, at8, 1 << SP),
        0xa000..=0xa7ff => (Address(words), 0, at8),
        0xa800..=0xafff => (Other, 1 << SP, at8),
        _ if code & 0xf500 == 0xb100 => {
            (ConditionalJump(4 + i32::from(code >> 3 & 0x40 | code >> 2 & 0x3e)), at0, 0)
        }
        // Sign and zero extensions, and byte reversals.
        0xb200..=0xb2ff | 0xba00..=0xbaff => (Other, at3, at0),
        0xb400..=0xb4ff => (Push, list | 1 << SP, 0),
        0xb500..=0xb5ff => (Prologue, list | 1 << SP | 1 << LR, 0),
        0xbc00..=0xbcff => (Other, 1 << SP, list),
        0xbd00..=0xbdff => (Return, 1 << SP, list),
        // `bkpt` and `svc`, whose handlers may read any register, and then `wfe`, `wfi` and `udf`.
        0xbe00..=0xbeff | 0xdf00..=0xdfff => (MayNotReturn, Registers::MAX, 0),
        0xbf20 | 0xbf30 | 0xde00..=0xdeff => (MayNotReturn, 0xf, 0),
        0xbf01..=0xbfff if code & 0xf != 0 => {
            (IfThen(4 - (code & 0xf).trailing_zeros() as u8), 0, 0)
        }
        0xb000..=0xbfff => (Other, 1 << SP, 0),
        0xc000..=0xcfff => transfer(is_load, list, at8),
        0xd000..=0xddff => (ConditionalJump(4 + 2 * sign_extend(code.into(), 8)), 0, 0),
        0xe000.. => (Jump(4 + 2 * sign_extend(code.into(), 11)), 0, 0),
    }
}

/// Decodes the forms that can name a high register: `add`, `cmp`, `mov`, `bx` and `blx`.
fn with_high_registers(code: u16) -> Decoded {
    let (first, second) = (code >> 4 & 8 | code & 7, code >> 3 & 0xf);
    let (target, source) = (1 << first, 1 << second);
    let (operation, reads, writes) = match code >> 8 & 3 {
        0 => (if first == PC { TableJump } else { Other }, target | source, target),
        1 => (Compare, target | source, 0),
        2 if (first, second) == (PC, LR) => (Return, source, 0),
        2 => (if first == PC { TableJump } else { Move }, source, target),
        _ if code & 0x80 != 0 => (IndirectCall, source, 1 << LR),
        _ => (if second == LR { Return } else { IndirectJump }, source, 0),
    };
    (if second == PC { ReadsPc } else { operation }, reads, writes)
}
