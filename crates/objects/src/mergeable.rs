//! Collects the strings and constants of an object that the linker deduplicates across objects.

use std::collections::BTreeSet;

use object::{File, Object, ObjectSection, SectionFlags, SectionKind, elf, pe};

use crate::error::Result;
use crate::footprint::entry_size;
use crate::sections::is_loaded;

#[derive(Clone, Default)]
pub(crate) struct Mergeable(BTreeSet<Vec<u8>>);

impl Mergeable {
    pub(crate) fn read(file: &File<'_>) -> Result<Mergeable> {
        let mut entries = BTreeSet::new();
        for section in file.sections().filter(is_loaded) {
            let data = section.data()?;
            let holds_strings = match section.flags() {
                SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_STRINGS),
                _ => section.kind() == SectionKind::ReadOnlyString,
            };
            let is_one_constant = section.kind() == SectionKind::ReadOnlyData
                && matches!(section.flags(), SectionFlags::Coff { characteristics }
                    if characteristics.contains(pe::IMAGE_SCN_LNK_COMDAT));
            match entry_size(&section) {
                Some(size @ 1..) => entries.extend(data.chunks(size as usize).map(Vec::from)),
                _ if holds_strings => {
                    entries.extend(data.split_inclusive(|&it| it == 0).map(Vec::from))
                }
                _ => entries.extend(is_one_constant.then(|| data.to_vec())),
            }
        }
        Ok(Mergeable(entries))
    }

    /// The total size of the entries that `other` lacks. Dropping them may save nothing in the
    /// image, since another object may hold them too.
    pub(crate) fn bytes_missing_from(&self, other: &Mergeable) -> u64 {
        self.0.difference(&other.0).map(|entry| entry.len() as u64).sum()
    }
}
