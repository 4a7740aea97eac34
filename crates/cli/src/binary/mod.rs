//! Reads object files and linked images: how large they are, and what lies where.

mod footprint;
mod layout;
mod loaded;
mod mergeable;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bstr::BString;
pub(crate) use footprint::Footprint;
pub(crate) use layout::Layout;
pub(crate) use loaded::loads_the_same;
use mergeable::Mergeable;
use object::{File, Object, ObjectSection, Section, SectionFlags, SectionKind, elf};

/// The bytes of stack that each function takes, by the name of its symbol.
pub(crate) type Frames = BTreeMap<BString, u64>;

/// An object file, measured.
#[derive(Clone, Default)]
pub(crate) struct Product {
    pub(crate) bytes: Vec<u8>,
    pub(crate) layout: Layout,
    /// The bytes of code and constant pools.
    pub(crate) code: u64,
    /// The part of that which belongs to no function. On SystemZ, the instructions that `exrl` runs.
    pub(crate) stray: u64,
    pub(crate) functions: BTreeMap<String, Footprint>,
    pub(crate) mergeable: Mergeable,
}

impl Product {
    pub(crate) fn read(bytes: Vec<u8>) -> Result<Product> {
        let read = || -> Result<Product> {
            let file = File::parse(&*bytes)?;
            let footprint::Code { functions, pools, stray } = footprint::read(&file)?;
            let text = file.sections().filter(|it| it.kind() == SectionKind::Text);
            Ok(Product {
                bytes: Vec::new(),
                layout: Layout::read(&file)?,
                code: pools + text.map(|section| section.size()).sum::<u64>(),
                stray,
                functions,
                mergeable: Mergeable::read(&file)?,
            })
        };
        let product = read().context("cannot read an object file")?;
        Ok(Product { bytes, ..product })
    }

    pub(crate) fn with_frames(mut self, frames: &Frames) -> Product {
        for (name, footprint) in &mut self.functions {
            footprint.frame = frames.get(name.as_bytes()).copied().unwrap_or_default();
        }
        self
    }

    /// Each function that `plain` has too: its name, its footprint here, and that there.
    pub(crate) fn beside<'a>(
        &'a self,
        plain: &'a Product,
    ) -> impl Iterator<Item = (&'a str, &'a Footprint, &'a Footprint)> {
        let functions = self.functions.iter();
        functions.filter_map(|(name, new)| Some((&**name, new, plain.functions.get(name)?)))
    }

    /// The bytes of its code, pools and tables. `None` unless it is smaller than `plain`, with no function larger.
    pub(crate) fn weight_by_functions(&self, plain: &Product) -> Option<u64> {
        let is_smaller = self.code < plain.code && self.layout.flash() < plain.layout.flash();
        let has_grown = self.beside(plain).any(|(_, new, old)| new.code > old.code);
        let tables: u64 = self.functions.values().map(|it| it.table).sum();
        (is_smaller && !has_grown && self.stray <= plain.stray).then_some(self.code + tables)
    }

    /// What this counts for against `plain`, whatever it is linked with and however. `None` unless it
    /// is smaller, and fit to take its place.
    pub(crate) fn weight_as_object(&self, plain: &Product) -> Option<u64> {
        let weight = |product: &Product| {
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

fn is_loaded(section: &Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_ALLOC),
        _ => {
            let is_debug = section.name().is_ok_and(|name| name.starts_with(".debug"));
            let is_debug = is_debug || section.segment_name() == Ok(Some("__DWARF"));
            !is_debug && !matches!(section.kind(), SectionKind::Linker | SectionKind::Other)
        }
    }
}

fn is_writable(section: &Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_WRITE),
        _ => {
            section.kind().is_bss()
                || matches!(section.kind(), SectionKind::Data | SectionKind::Tls)
        }
    }
}
