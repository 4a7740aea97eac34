//! A *span* is a field of a debug section that holds the distance between two offsets of a section.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::offsets::OffsetMap;

/// A line table has one for each row, so its numbers are kept narrow.
pub(super) struct Span {
    /// Its offsets in the debug section.
    pub(super) field: Range<u32>,
    pub(super) encoding: Encoding,
    /// The bytes that a distance of 1 stands for.
    pub(super) unit: u8,
    /// The index of the section that it measures: one of code, or the debug section itself.
    pub(super) target: u32,
    /// The offsets that it measures from and to.
    pub(super) offsets: Range<u32>,
    /// Whether it starts at the address of a function, one past the offset of its first instruction.
    pub(super) has_thumb_bit: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    /// A little-endian integer.
    Fixed,
    Leb128,
    /// A special opcode of a line program, which is `in_place + distance * line_range`.
    Special {
        in_place: u8,
        line_range: u8,
    },
    /// `DW_LNS_const_add_pc`, which stands for one fixed distance.
    ConstantAdvance,
    /// `DW_CFA_advance_loc` or one of its longer forms, with the opcode.
    FrameAdvance,
}

type Bytes = SmallVec<[u8; 8]>;

impl Span {
    pub(super) fn field(&self) -> Range<usize> {
        self.field.start as usize..self.field.end as usize
    }

    /// The distance after the edits of a `map`, in bytes. `None` if it is as before.
    pub(super) fn remeasure(&self, map: &OffsetMap) -> Option<usize> {
        let thumb_bit = usize::from(self.has_thumb_bit);
        let start = map.get(self.offsets.start as usize - thumb_bit) + thumb_bit;
        Some(map.get(self.offsets.end as usize).saturating_sub(start))
            .filter(|&it| it != self.offsets.len())
    }

    /// The field for a `distance` in bytes. It is as long as the old one if that is enough.
    pub(super) fn encode(&self, distance: usize) -> Option<Bytes> {
        let (unit, length) = (usize::from(self.unit), self.field.len());
        let steps = distance.checked_div(unit).filter(|steps| steps * unit == distance)? as u64;
        let fixed = |length: usize| {
            let bytes = steps.to_le_bytes();
            let (kept, lost) = bytes.split_at_checked(length)?;
            lost.iter().all(|&byte| byte == 0).then(|| Bytes::from(kept))
        };
        let advance_pc =
            || Bytes::from_iter([gimli::DW_LNS_advance_pc.0].into_iter().chain(leb128(steps, 1)));
        match self.encoding {
            Encoding::Fixed => fixed(length),
            Encoding::Leb128 => Some(leb128(steps, length)),
            Encoding::ConstantAdvance => Some(advance_pc()),
            Encoding::Special { in_place, line_range } => {
                Some(match u8::try_from(u64::from(in_place) + steps * u64::from(line_range)) {
                    Ok(opcode) => smallvec![opcode],
                    Err(_) => advance_pc().into_iter().chain([in_place]).collect(),
                })
            }
            Encoding::FrameAdvance if length == 1 && steps < 0x40 => {
                Some(smallvec![gimli::DW_CFA_advance_loc.0 | steps as u8])
            }
            Encoding::FrameAdvance => {
                let opcodes = [
                    (2, gimli::DW_CFA_advance_loc1),
                    (3, gimli::DW_CFA_advance_loc2),
                    (5, gimli::DW_CFA_advance_loc4),
                ];
                let same = opcodes
                    .iter()
                    .find(|it| it.0 == length)
                    .and_then(|it| Some((it.1, fixed(length - 1)?, length)));
                // An entry has to stay a multiple of four bytes, so pad with `DW_CFA_nop`.
                let (opcode, operand, length) =
                    same.or_else(|| Some((gimli::DW_CFA_advance_loc4, fixed(4)?, length + 4)))?;
                let mut field: Bytes = [opcode.0].into_iter().chain(operand).collect();
                field.resize(length, gimli::DW_CFA_nop.0);
                Some(field)
            }
        }
    }
}

/// Encodes `value` in at least `length` bytes.
fn leb128(mut value: u64, length: usize) -> Bytes {
    let mut bytes = Bytes::new();
    loop {
        let is_last = value < 0x80 && bytes.len() + 1 >= length;
        bytes.push(value as u8 & 0x7f | u8::from(!is_last) << 7);
        value >>= 7;
        if is_last {
            return bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_keeps_its_length_if_it_can_and_else_grows() {
        let special = Encoding::Special { in_place: 20, line_range: 14 };
        for (encoding, length, distance, expected) in [
            (Encoding::Fixed, 2, 0x2468, Some(&[0x34, 0x12][..])),
            (Encoding::Fixed, 1, 0x200, None),
            (Encoding::Fixed, 1, 3, None),
            (Encoding::Leb128, 2, 2, Some(&[0x81, 0])),
            (Encoding::Leb128, 1, 0x100, Some(&[0x80, 1])),
            (special, 1, 4, Some(&[48])),
            (special, 1, 34, Some(&[2, 17, 20])),
            (Encoding::ConstantAdvance, 1, 32, Some(&[2, 16])),
            (Encoding::FrameAdvance, 1, 126, Some(&[0x7f])),
            (Encoding::FrameAdvance, 1, 128, Some(&[4, 64, 0, 0, 0])),
            (Encoding::FrameAdvance, 2, 2, Some(&[2, 1])),
            (Encoding::FrameAdvance, 2, 512, Some(&[4, 0, 1, 0, 0, 0])),
        ] {
            let span = Span {
                field: 0..length,
                encoding,
                unit: 2,
                target: 0,
                offsets: 0..0,
                has_thumb_bit: false,
            };
            assert_eq!(span.encode(distance).as_deref(), expected, "{length} {distance}");
        }
    }
}
