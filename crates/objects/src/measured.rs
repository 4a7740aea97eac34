//! An object file with its sizes, and what it counts for against another.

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
    /// Its sections and symbols.
    pub layout: Layout,
    /// The bytes of code and constant pools.
    pub code: u64,
    /// The part of that which belongs to no function. On SystemZ, the instructions that `exrl` runs.
    pub stray: u64,
    /// By the name of each function's symbol.
    pub functions: BTreeMap<String, Footprint>,
    mergeable: Mergeable,
}

impl MeasuredObject {
    /// Measures the `bytes` of an ELF, COFF or Mach-O object.
    pub fn read(bytes: Vec<u8>) -> Result<MeasuredObject> {
        let file = File::parse(&*bytes)?;
        let footprint::Code { functions, pools, stray } = footprint::read(&file)?;
        let text = file.sections().filter(|it| it.kind() == SectionKind::Text);
        let code = pools + text.map(|section| section.size()).sum::<u64>();
        let (layout, mergeable) = (Layout::of(&file)?, Mergeable::read(&file)?);
        Ok(MeasuredObject { bytes, layout, code, stray, functions, mergeable })
    }

    /// Adds the stack frames, which only the compiler knows.
    pub fn with_frames(mut self, frames: &Frames) -> MeasuredObject {
        for (name, footprint) in &mut self.functions {
            footprint.frame = frames.get(name.as_bytes()).copied().unwrap_or_default();
        }
        self
    }

    /// Each function that `plain` has too: its name, its footprint here, and that there.
    pub fn beside<'a>(
        &'a self,
        plain: &'a MeasuredObject,
    ) -> impl Iterator<Item = (&'a str, &'a Footprint, &'a Footprint)> {
        let functions = self.functions.iter();
        functions.filter_map(|(name, new)| Some((&**name, new, plain.functions.get(name)?)))
    }

    /// The bytes of its code, pools and tables. `None` unless it is smaller than `plain`, with no function larger.
    pub fn weight_by_functions(&self, plain: &MeasuredObject) -> Option<u64> {
        let is_smaller = self.code < plain.code && self.layout.flash() < plain.layout.flash();
        let has_grown = self.beside(plain).any(|(_, new, old)| new.code > old.code);
        let tables: u64 = self.functions.values().map(|it| it.table).sum();
        (is_smaller && !has_grown && self.stray <= plain.stray).then_some(self.code + tables)
    }

    /// What this counts for against `plain`, whatever it is linked with and however. `None` unless it
    /// is smaller, and fit to take its place.
    pub fn weight_as_object(&self, plain: &MeasuredObject) -> Option<u64> {
        let weight = |product: &MeasuredObject| {
            let mut weight =
                product.layout.flash() + plain.mergeable.bytes_missing_from(&product.mergeable);
            for (_, new, old) in product.beside(plain) {
                let charges = new.stack_added(old) + new.relaxations_lost(old);
                // A function that grew may be the one that the linker keeps, so its growth counts more.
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
