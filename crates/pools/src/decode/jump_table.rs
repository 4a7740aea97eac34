//! Reads and patches the jump tables that directly follow their jump, and hold offsets to its
//! targets in units of two bytes.
//!
//! | From | The jump |
//! |---|---|
//! | Any compiler, for Thumb-2 | `tbb [pc, r0]` or `tbh [pc, r0, lsl #1]` |
//! | GCC, for Thumb-1 | `bl __gnu_thumb1_case_uqi`, or its twins for signed and 16-bit entries |
//! | LLVM, for Thumb-1 | `add r0, pc; ldrb r0, [r0, #4]; lsls r0, r0, #1; add pc, r0`, or with `ldrh` |

use std::ops::Range;

use consthoist_objects::elf::{Elf, Section};

use super::{Code, LocatedInstruction};

/// The name prefix of GCC's Thumb-1 switch helpers, which read a jump table that follows the call.
pub(super) const SWITCH_HELPER_PREFIX: &[u8] = b"__gnu_thumb1_case_";
/// The bytes from the `add r0, pc` of LLVM's Thumb-1 sequence to its table.
pub(super) const LLVM_SEQUENCE: usize = 8;

pub(crate) struct JumpTable {
    /// The table's offsets in its section, with any padding at its end.
    pub(crate) bytes: Range<usize>,
    /// The offset of each entry that is not padding, with the offset that it leads to.
    pub(crate) entries: Vec<(usize, usize)>,
    format: Format,
}

#[derive(Clone, Copy)]
struct Format {
    /// The bytes of an entry: 1 or 2.
    size: usize,
    is_signed: bool,
    /// Where an entry of zero leads, counted from the start of the table.
    origin: usize,
}

impl JumpTable {
    /// The table after `jump`. `None` unless the jump is one of the known idioms.
    pub(super) fn read(
        object: &Elf<'_>,
        section: &Section<'_>,
        code: &Code,
        jump: &LocatedInstruction,
    ) -> Option<JumpTable> {
        let (format, start) = (Format::of(object, section, code, jump)?, jump.end());
        // Literals may follow the table with no mapping symbol in between.
        let data = code.data_in(&(start..start + 1)).first()?;
        let end = code.readers_of(data.clone()).next().map_or(data.end, |it| it.0);
        (end > start && end.is_multiple_of(2) && code.relocations_in(start..end).is_empty())
            .then_some(())?;

        let entries =
            section.data[start..end].chunks(format.size).zip((start..).step_by(format.size));
        let target = |entry: &[u8]| {
            let value = entry.iter().rfold(0, |sum, &byte| sum << 8 | isize::from(byte));
            let is_negative = format.is_signed && value >> (8 * format.size - 1) == 1;
            let halfwords = value - (isize::from(is_negative) << (8 * format.size));
            (start + format.origin).wrapping_add_signed(2 * halfwords)
        };
        let entries = entries.map(|(entry, offset)| (offset, target(entry)));
        let entries = entries.filter(|it| !(start..end).contains(&it.1)).collect();
        Some(JumpTable { bytes: start..end, entries, format })
    }

    /// A distance in bytes that any entry can span.
    pub(crate) fn reach(&self) -> usize {
        (1 << (8 * self.format.size + usize::from(!self.format.is_signed))) - 2
    }

    /// Makes the entry at the start of `entry` lead to `target`, given that the table is at `start`.
    /// `None` if it cannot reach that far.
    pub(crate) fn retarget(&self, entry: &mut [u8], start: usize, target: usize) -> Option<()> {
        let Format { size, is_signed, origin } = self.format;
        let (distance, reach) =
            (target as isize - (start + origin) as isize, self.reach() as isize);
        let lowest = if is_signed { -reach - 2 } else { 0 };
        (lowest..=reach).contains(&distance).then_some(())?;
        entry.get_mut(..size)?.copy_from_slice(&(distance / 2).to_le_bytes()[..size]);
        Some(())
    }
}

impl Format {
    fn of(
        object: &Elf<'_>,
        section: &Section<'_>,
        code: &Code,
        jump: &LocatedInstruction,
    ) -> Option<Format> {
        let format = |size, is_signed, origin| Some(Format { size, is_signed, origin });
        if let Some(relocation) = code.relocation_at(jump.offset) {
            let name = object.symbols[relocation.r_sym as usize].name;
            return match name.strip_prefix(SWITCH_HELPER_PREFIX)? {
                [sign, b'q', b'i'] => format(1, *sign == b's', 0),
                [sign, b'h', b'i'] => format(2, *sign == b's', 0),
                _ => None,
            };
        }
        match section.data[jump.bytes()] {
            [0xdf, 0xe8, index, 0xf0] => format(1 + usize::from(index >> 4), false, 0),
            [low, 0x44] if low & 0xc7 == 0x87 => {
                let sequence = section.data.get(jump.end().checked_sub(LLVM_SEQUENCE)?..)?;
                let (halfwords, _) = sequence.as_chunks();
                let [add, load, shift] = halfwords.first_chunk()?.map(u16::from_le_bytes);
                let index = u16::from(low >> 3 & 7);
                let twice = index << 3 | index;
                let size =
                    1 + [0x7900 | twice, 0x8880 | twice].iter().position(|&it| it == load)?;
                format(size, false, 2).filter(|_| [add, shift] == [0x4478 | index, 0x40 | twice])
            }
            _ => None,
        }
    }
}
