//! Compares what the linker generates itself, and no object's relocations describe: `.ARM.exidx`,
//! `.eh_frame`, the global offset table and the entry point.

use consthoist_objects::Content;

use super::fields::signed;
use super::files::Image;
use super::map::{Map, MovedRange};
use super::symbols::Symbols;
use super::{Both, Difference, differs, differs_unless};

/// `EXIDX_CANTUNWIND`: the second word of an `.ARM.exidx` entry whose function cannot be unwound.
const CANNOT_UNWIND: u32 = 1;

pub(super) fn compare(
    images: &Both<Image<'_>>,
    map: &Map,
    symbols: &Symbols<'_>,
) -> Result<(), Difference> {
    // Besides addresses, the global offset table holds zeros for undefined weak symbols, and
    // offsets into thread-local data.
    let is_outside = |address: u32| images.old.contents_at(address, 1).next().is_none();
    let correspond = |it: Both<u32>| {
        map.is_same_place(it) || symbols.has_values(it) || it.old == it.new && is_outside(it.old)
    };
    for moved in &map.moved {
        let table = Table { images, moved };
        match moved.content {
            Content::UnwindIndex => table.compare_unwind_index(map)?,
            Content::UnwindFrames => table.compare_frames(map)?,
            Content::Got => {
                for offset in (0..moved.size.old).step_by(4) {
                    let address = table.word(offset)?;
                    table.differs_unless(
                        correspond(address) || address == Both::default(),
                        offset,
                    )?;
                }
            }
            _ => {}
        }
    }
    let entry = Both { old: images.old.entry, new: images.new.entry };
    // Without an entry symbol, the linker uses the start of the code or a fixed number.
    let is_unnamed = entry.old == entry.new && entry.old % 2 == 0;
    differs_unless(correspond(entry) || is_unnamed, "the entry point", entry.old)
}

struct Table<'a> {
    images: &'a Both<Image<'a>>,
    moved: &'a MovedRange,
}

impl Table<'_> {
    /// Compares `.ARM.exidx`. Each entry has two words: a 31-bit relative offset to the first code
    /// that it covers, and then either inline unwind instructions or such an offset to them.
    fn compare_unwind_index(&self, map: &Map) -> Result<(), Difference> {
        for offset in (0..self.moved.size.old).step_by(8) {
            let (code, instructions) = (self.word(offset)?, self.word(offset + 4)?);
            let start = self.target(offset, 31)?.map(|it| it & !1);
            // The entry for the code after a section may point at that section's end.
            let is_same_code = map.is_same_place(start) || map.is_same_gap(start);
            self.differs_unless(is_same_code && (code.old ^ code.new) & 0x8000_0001 == 0, offset)?;
            let is_same = match instructions.old == CANNOT_UNWIND || instructions.old >> 31 == 1 {
                true => instructions.old == instructions.new,
                false => {
                    instructions.new >> 31 == 0 && map.is_same_place(self.target(offset + 4, 31)?)
                }
            };
            self.differs_unless(is_same, offset + 4)?;
        }
        Ok(())
    }

    /// Compares `.eh_frame`. Each record starts with its length and an id, which is 0 for a CIE. An
    /// FDE goes on with the relative offset of its function, and the function's size.
    fn compare_frames(&self, map: &Map) -> Result<(), Difference> {
        let mut start = 0;
        while start < self.moved.size.old {
            let end = start
                .saturating_add(self.word(start)?.old)
                .saturating_add(4)
                .min(self.moved.size.old);
            let is_of_function = end > start.saturating_add(12) && self.word(start + 4)?.old != 0;
            for offset in (start..end).step_by(4) {
                let word = self.word(offset)?;
                let is_same = if is_of_function && offset == start + 8 {
                    let (first, size) =
                        (self.target(offset, 32)?.map(|it| it & !1), self.word(offset + 4)?.old);
                    // The instructions that follow count bytes of the function.
                    map.is_same_place(first)
                        && (size == 0 || map.edited_section_at(first.old).is_none())
                } else {
                    word.old == word.new
                };
                self.differs_unless(is_same, offset)?;
            }
            start = end;
        }
        Ok(())
    }

    fn word(&self, offset: u32) -> Result<Both<u32>, Difference> {
        let place = self.moved.start.plus(offset);
        let words = self
            .images
            .as_ref()
            .zip(place)
            .try_map(|(image, at)| image.sections[self.moved.output].number(at, 4));
        words.ok_or_else(|| differs("the linker's table", place.old))
    }

    /// The address that the word at `offset` refers to, by the signed relative offset in its low
    /// `bits`.
    fn target(&self, offset: u32, bits: u32) -> Result<Both<u32>, Difference> {
        Ok(self
            .word(offset)?
            .zip(self.moved.start.plus(offset))
            .map(|(word, at)| at.wrapping_add(signed(word, bits))))
    }

    fn differs_unless(&self, is_same: bool, offset: u32) -> Result<(), Difference> {
        differs_unless(is_same, "the linker's table", self.moved.start.old.wrapping_add(offset))
    }
}
