//! Applies the few relocation types that test objects use.

use anyhow::{Context, Result, bail, ensure};
use object::elf;

/// `nop.w`, which replaces a call of an undefined weak function.
const WIDE_NOP: u32 = 0x8000_f3af;

/// Relocates the field at the start of `bytes`, whose address is `place`. `symbol` is the symbol's
/// value, or `None` if it is undefined.
pub(crate) fn apply(
    kind: elf::RelocationType,
    bytes: &mut [u8],
    place: u32,
    symbol: Option<u32>,
) -> Result<()> {
    let field = bytes.first_chunk_mut().context("a relocation is outside its section")?;
    let (old, value) = (u32::from_le_bytes(*field), symbol.unwrap_or_default());
    let new = match kind {
        elf::R_ARM_ABS32 => value.wrapping_add(old),
        elf::R_ARM_PREL31 => value.wrapping_add(old).wrapping_sub(place) & !(1 << 31),
        elf::R_ARM_THM_MOVW_ABS_NC => wide_move(old, value, 0),
        elf::R_ARM_THM_MOVT_ABS => wide_move(old, value, 16),
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 if symbol.is_none() => WIDE_NOP,
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 => {
            branch(old, (value & !1).wrapping_sub(place))?
        }
        _ => bail!("relocations of kind {} are not supported", kind.0),
    };
    *field = new.to_le_bytes();
    Ok(())
}

/// Relocates the `movw` or `movt` in `old`: its immediate becomes the 16 bits of `symbol + addend`
/// from bit `shift` up.
pub(crate) fn wide_move(old: u32, symbol: u32, shift: u32) -> u32 {
    let addend = (old & 0xf) << 12 | (old & 0x400) << 1 | old >> 20 & 0x700 | old >> 16 & 0xff;
    let new = symbol.wrapping_add(addend as i16 as u32) >> shift;
    old & !0x70ff_040f
        | new >> 12 & 0xf
        | new >> 1 & 0x400
        | (new & 0x700) << 20
        | (new & 0xff) << 16
}

/// Relocates the `bl` or `b.w` in `old` by adding `displacement` to its offset. The range is
/// limited to 4 MB, within which the J1 and J2 bits stay set.
fn branch(old: u32, displacement: u32) -> Result<u32> {
    let addend = (((old & 0x7ff) << 21 | (old >> 16 & 0x7ff) << 10) as i32) >> 9;
    let distance = addend.wrapping_add(displacement as i32);
    ensure!((-1 << 22..1 << 22).contains(&distance), "a branch does not reach its target");
    Ok(old & !0x07ff_07ff | (distance >> 12 & 0x7ff | (distance >> 1 & 0x7ff) << 16) as u32)
}
