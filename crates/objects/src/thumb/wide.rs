//! The 32-bit encodings.

use super::Operation::*;
use super::{Decoded, IP, LR, LoadForm, Operation, PC, Registers, SP, U_BIT, sign_extend};

/// The registers in the four usual fields of an instruction, by the manual's names. A field that
/// holds 15 gives the empty set.
#[derive(Clone, Copy)]
struct Fields {
    rn: Registers,
    rt: Registers,
    rd: Registers,
    rm: Registers,
}

pub(super) fn decode(first: u16, second: u16) -> Decoded {
    let [rn, rt, rd, rm] =
        [first, second >> 12, second >> 8, second].map(|it| 1 << (it & 0xf) & !(1 << PC));
    let fields = Fields { rn, rt, rd, rm };
    if let Some(operation) = relative_to_pc(first, second) {
        // `ldrd`, `adr`, a load of one core register, and then those of coprocessors.
        let writes = match first >> 8 {
            0xe9 => rt | rd,
            0xf2 | 0xf6 => rd,
            0xf8 | 0xf9 => rt,
            _ => 0,
        };
        return (operation, 0, writes);
    }
    let is_load = first & 0x10 != 0;
    let is_compare = |opcode| first & 0x1f0 == opcode && rd == 0;
    match first {
        0xe92d => (if second & 1 << LR != 0 { Prologue } else { Push }, second | rn, 0),
        // Load and store multiple.
        0xe800..=0xe9ff if first & 0x40 == 0 => match (is_load, second & 1 << PC != 0) {
            (true, true) => (if rn == 1 << SP { Return } else { TableJump }, rn, second),
            (true, false) => (Other, rn, second),
            (false, _) => (Other, rn | second, 0),
        },
        0xe8d0..=0xe8df if second & 0xffe0 == 0xf000 => (TableJump, rn | rm, 0),
        // `ldrd` and `strd`, and then the exclusive accesses.
        0xe800..=0xe9ff if first & 0x120 != 0 => {
            if is_load {
                (Other, rn, rt | rd)
            } else {
                (Other, rn | rt | rd, 0)
            }
        }
        0xe800..=0xe9ff => (Other, rn | rt | rd | rm, 0),
        // The long shifts of Armv8.1-M spread their registers over other fields.
        0xea50..=0xea5f if matches!(second & 0xf, SP | PC) => (Other, Registers::MAX, 0),
        0xea4f if second & 0x70f0 == 0 => (Move, rm, rd),
        0xea00..=0xebff => (if is_compare(0x1b0) { Compare } else { Other }, rn | rm, rd),
        0xf000..=0xf7ff if second & 0x8000 != 0 => control(first, second, fields),
        _ if first & 0xfbf0 == 0xf240 => {
            (MoveWide((first << 12 | immediate12(first, second)).into()), 0, rd)
        }
        0xf04f | 0xf44f => (MoveWide(modified_immediate(first, second)), 0, rd),
        0xf06f | 0xf46f => (MoveWide(!modified_immediate(first, second)), 0, rd),
        _ if first & 0xfbf0 == 0xf2c0 => (MoveTop, rd, rd),
        // `bfi` and `bfc` keep part of their destination, and so read it.
        0xf360..=0xf36f | 0xf760..=0xf76f => (Other, rn | rd, rd),
        0xf000..=0xf7ff => (if is_compare(0x1b0) { Compare } else { Other }, rn, rd),
        0xf800..=0xf9ff => single_transfer(first, second, fields),
        0xfa00..=0xfb7f => (Other, rn | rm | rt, rd),
        // Divisions and long multiplications, and then those that accumulate into their results.
        0xfb90..=0xfb9f | 0xfbb0..=0xfbbf => (Other, rn | rm, rd),
        0xfb80..=0xfbaf => (Other, rn | rm, rt | rd),
        0xfbc0..=0xfbff => (Other, rn | rm | rt | rd, 0),
        _ => (Other, coprocessor_reads(first, second, fields), 0),
    }
}

/// The core registers that a coprocessor, floating-point or vector instruction may use.
fn coprocessor_reads(first: u16, second: u16, Fields { rn, rt, .. }: Fields) -> Registers {
    let is_floating_point = matches!(second >> 8 & 0xf, 10 | 11);
    match first & 0xefff {
        _ if !is_floating_point => Registers::MAX,
        // A move of two registers, a load or store, a move of one register, and arithmetic.
        0xec40..=0xec5f => rn | rt,
        0xec00..=0xedff => rn,
        0xee00..=0xeeff if second & 0x10 != 0 => rt,
        0xee00..=0xeeff => 0,
        _ => Registers::MAX,
    }
}

/// The value of a "modified immediate": a byte that is repeated or rotated.
fn modified_immediate(first: u16, second: u16) -> u32 {
    let field = u32::from(immediate12(first, second));
    match [1, 0x0001_0001, 0x0100_0100, 0x0101_0101].get(field as usize >> 8) {
        Some(pattern) => pattern * (field & 0xff),
        None => (0x80 | field & 0x7f).rotate_right(field >> 7),
    }
}

/// The 12-bit immediate that `addw`, `adr` and `movw` spread over both halfwords.
pub(super) fn immediate12(first: u16, second: u16) -> u16 {
    (first & 0x400) << 1 | (second & 0x7000) >> 4 | second & 0xff
}

fn relative_to_pc(first: u16, second: u16) -> Option<Operation> {
    let signed = |offset: u16| if first & U_BIT != 0 { offset.into() } else { -i32::from(offset) };
    let (bytes, words) = (signed(second & 0xfff), signed(second & 0xff) * 4);
    let address = i32::from(immediate12(first, second));
    Some(match (first, first & !U_BIT, second >> 8 & 0xf) {
        (_, 0xf85f, _) => Load(LoadForm::LdrWide, bytes),
        (_, 0xed1f | 0xed5f, 0xa) => Load(LoadForm::Vldr(4), words),
        (_, 0xed1f | 0xed5f, 0xb) => Load(LoadForm::Vldr(8), words),
        (_, 0xed1f | 0xed5f, 0x9) => Address(words / 2),
        // `ldrd`, which must itself be word-aligned, and coprocessor loads.
        (_, 0xe95f | 0xed1f | 0xed5f | 0xfd1f | 0xfd5f, _) => Address(words),
        (_, 0xf81f | 0xf83f | 0xf91f | 0xf93f, _) => Address(bytes),
        (0xf20f | 0xf60f, ..) if second < 0x8000 => Address(address),
        (0xf2af | 0xf6af, ..) if second < 0x8000 => Address(-address),
        _ => return None,
    })
}

fn single_transfer(first: u16, second: u16, Fields { rn, rt, rm, .. }: Fields) -> Decoded {
    let has_index = first & U_BIT == 0 && second & 0xfc0 == 0;
    let address = rn | if has_index { rm } else { 0 };
    match (first & 0x10 != 0, first & 0x170 == 0x50 && rt == 0) {
        (true, true) if rn == 1 << SP => (Return, address, 0),
        (true, true) => (if has_index { TableJump } else { IndirectJump }, address, 0),
        (true, false) => (Other, address, rt),
        (false, _) => (Other, address | rt, 0),
    }
}

/// Decodes branches, hints, barriers and accesses to special registers.
fn control(first: u16, second: u16, Fields { rn, rd, .. }: Fields) -> Decoded {
    let [high, low] = [first, second].map(u32::from);
    let (sign, j1, j2, low_bits) =
        (high >> 10 & 1, low >> 13 & 1, low >> 11 & 1, (low & 0x7ff) << 1);
    let far = sign << 24
        | (j1 ^ sign ^ 1) << 23
        | (j2 ^ sign ^ 1) << 22
        | (high & 0x3ff) << 12
        | low_bits;
    let near = sign << 20 | j2 << 19 | j1 << 18 | (high & 0x3f) << 12 | low_bits;
    match (second & 0x5000, first) {
        (0x5000, _) => (Call(4 + sign_extend(far, 25)), 0, 1 << LR),
        (0x1000, _) => (Jump(4 + sign_extend(far, 25)), 0, 0),
        (0, _) if first & 0x380 != 0x380 => (ConditionalJump(4 + sign_extend(near, 21)), 0, 0),
        (0, 0xf3af) if second == 0x8000 => (Nop, 0, 0),
        // `msr` and `mrs`.
        (0, 0xf380..=0xf38f) => (Other, rn, 0),
        (0, 0xf3ef) => (Other, 0, rd),
        // Barriers and `udf.w`, and then hints, of which those that sign `lr` use `ip` too.
        (0, 0xf3bf | 0xf7f0..=0xf7ff) => (MayNotReturn, 0, 0),
        (0, 0xf3af) => (MayNotReturn, 1 << IP | 1 << SP | 1 << LR, 0),
        _ => (UnknownJump, Registers::MAX, 0),
    }
}
