//! An object file with its measured sizes, and the cost by which it is compared with the plain
//! object.

use std::collections::BTreeMap;

use bstr::BString;
use object::{File, Object, ObjectSection, SectionKind};

use crate::error::Result;
use crate::mergeable::Mergeable;
use crate::{Footprint, Layout, footprint};

/// The bytes of stack that each function takes, by the name of its symbol.
pub type Frames = BTreeMap<BString, u64>;

/// An object file, measured.
#[derive(Clone, Default)]
pub struct MeasuredObject {
    /// The whole file.
    pub bytes: Vec<u8>,
    /// The object's sections and symbols.
    pub layout: Layout,
    /// The bytes of code and constant pools.
    pub code: u64,
    /// The part of `code` in sections without a function, such as the targets of `exrl` on SystemZ.
    pub stray: u64,
    /// The footprint of each function, by symbol name.
    pub functions: BTreeMap<String, Footprint>,
    mergeable: Mergeable,
}

impl MeasuredObject {
    /// Measures the `bytes` of an ELF, COFF or Mach-O object.
    pub fn read(bytes: Vec<u8>) -> Result<MeasuredObject> {
        let file = File::parse(&*bytes)?;
        let footprint::CodeSizes { functions, pools, stray } = footprint::read(&file)?;
        let text = file.sections().filter(|it| it.kind() == SectionKind::Text);
        let code = pools + text.map(|section| section.size()).sum::<u64>();
        let (layout, mergeable) = (Layout::of(&file)?, Mergeable::read(&file)?);
        Ok(MeasuredObject { bytes, layout, code, stray, functions, mergeable })
    }

    /// Fills in the sizes of the stack frames, which only the compiler knows.
    pub fn with_frames(mut self, frames: &Frames) -> MeasuredObject {
        for (name, footprint) in &mut self.functions {
            footprint.frame = frames.get(name.as_bytes()).copied().unwrap_or_default();
        }
        self
    }

    /// For each function that both objects have: its name, its footprint in `self`, and its
    /// footprint in `plain`.
    pub fn beside<'a>(
        &'a self,
        plain: &'a MeasuredObject,
    ) -> impl Iterator<Item = (&'a str, &'a Footprint, &'a Footprint)> {
        let functions = self.functions.iter();
        functions.filter_map(|(name, new)| Some((&**name, new, plain.functions.get(name)?)))
    }

    /// The total size of code, pools and tables. `None` unless the object is smaller than `plain`,
    /// and no function's code has grown.
    pub fn weight_by_functions(&self, plain: &MeasuredObject) -> Option<u64> {
        let is_smaller = self.code < plain.code && self.layout.flash() < plain.layout.flash();
        let has_grown = self.beside(plain).any(|(_, new, old)| new.code > old.code);
        let tables: u64 = self.functions.values().map(|it| it.table).sum();
        (is_smaller && !has_grown && self.stray <= plain.stray).then_some(self.code + tables)
    }

    /// A pessimistic cost in bytes, which holds however the object is later linked. `None` unless
    /// the object is smaller and cheaper than `plain`, and passes [`Layout::fits_object`].
    pub fn weight_as_object(&self, plain: &MeasuredObject) -> Option<u64> {
        let weight = |object: &MeasuredObject| {
            let mut weight =
                object.layout.flash() + plain.mergeable.bytes_missing_from(&object.mergeable);
            for (_, new, old) in object.beside(plain) {
                let charges = new.stack_added(old) + new.relaxations_lost(old);
                // The linker may keep a function that grew and discard those that shrank, so charge
                // half as much again for growth.
                let growth = new.size_as_object(old).saturating_sub(old.size_as_object(old));
                weight = (weight + charges + growth / 2).saturating_add_signed(new.by_linker);
            }
            weight
        };
        let is_fit = self.layout.flash() < plain.layout.flash()
            && self.layout.fits_object(&plain.layout).is_ok();
        Some(weight(self)).filter(|&ours| is_fit && ours < weight(plain))
    }
}
