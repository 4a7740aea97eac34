//! Finds the output sections at an address. There may be as many of them as there are functions,
//! since each orphan `.text.*` section becomes one.

use object::elf;

use super::files::Section;

/// The most bytes of padding that word alignment leaves after a section.
pub(super) const MOST_PADDING: u32 = 3;

/// The loaded sections of an image, sorted by address.
#[derive(Clone)]
pub(super) struct AddressIndex(Vec<Entry>);

#[derive(Clone, Copy)]
struct Entry {
    section: usize,
    start: u32,
    end: u32,
    /// The highest `end` of this entry and all before it. Overlays make that differ from its own.
    highest_end: u32,
}

impl AddressIndex {
    pub(super) fn new(sections: &[Section<'_>]) -> AddressIndex {
        let mut loaded: Vec<_> =
            sections.iter().zip(0..).filter(|it| it.0.has(elf::SHF_ALLOC)).collect();
        loaded.sort_by_key(|it| it.0.address);
        let mut highest_end = 0;
        let entry = |(&Section { address: start, size, .. }, section): (&Section<'_>, usize)| {
            let end = start.saturating_add(size).saturating_add(MOST_PADDING);
            highest_end = highest_end.max(end);
            Entry { section, start, end, highest_end }
        };
        AddressIndex(loaded.into_iter().map(entry).collect())
    }

    /// The indices of the sections that have `address` within them, at their end, or in the padding
    /// after that.
    pub(super) fn sections_at(&self, address: u32) -> impl Iterator<Item = usize> {
        let earlier = self.0[..self.0.partition_point(|it| it.start <= address)].iter().rev();
        let candidates = earlier.take_while(move |it| address <= it.highest_end);
        candidates.filter(move |it| address <= it.end).map(|it| it.section)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_overlay_and_no_section_that_is_not_loaded() {
        let section = |address, size, flags| Section { address, size, flags, ..Section::default() };
        let index = AddressIndex::new(&[
            section(0, 0x1000, elf::SectionFlags(0)),
            section(0x400, 0x10, elf::SHF_ALLOC),
            section(0x100, 0x100, elf::SHF_ALLOC),
            section(0x100, 0x10, elf::SHF_ALLOC),
        ]);
        let at = |address| index.sections_at(address).collect::<Vec<_>>();
        assert_eq!(
            [0xff, 0x100, 0x180, 0x203, 0x204, 0x40f].map(at),
            [vec![], vec![3, 2], vec![2], vec![2], vec![], vec![1]]
        );
    }
}
