//! The bytes of an object file or a linked image: in flash, in RAM, and function by function.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use object::{
    File, Object, ObjectSection, ObjectSymbol, Section, SectionFlags, SectionKind, SymbolKind, elf,
};

use super::functions::{self, Footprint};

#[derive(Clone, Default)]
pub(crate) struct Sizes {
    /// All that is loaded: code, constants, unwind tables and the initial values of variables.
    pub(crate) flash: u64,
    /// The part of that which is code or a constant pool.
    pub(crate) code: u64,
    /// The part of that which belongs to no function. On SystemZ, the instructions that `exrl` runs.
    pub(super) stray: u64,
    pub(super) functions: BTreeMap<String, Footprint>,
    /// The size and alignment of the writable sections of each name.
    pub(super) ram: BTreeMap<String, (u64, u64)>,
    /// The sections that hold a function or variable of each name.
    pub(super) homes: BTreeMap<String, BTreeSet<String>>,
}

impl Sizes {
    pub(crate) fn read(bytes: &[u8]) -> Result<Sizes> {
        let file = File::parse(bytes)?;
        let code = functions::read(&file)?;
        let mut sizes = Sizes {
            code: code.pools,
            stray: code.stray,
            functions: code.functions,
            ..Sizes::default()
        };
        for section in file.sections().filter(is_loaded) {
            let name = String::from_utf8_lossy(section.name_bytes()?);
            if !section.kind().is_bss() {
                sizes.flash += section.size();
            }
            if section.kind() == SectionKind::Text {
                sizes.code += section.size();
            }
            // That one only rounds an address up to the next page.
            if is_writable(&section) && name != ".relro_padding" {
                let (size, alignment) = sizes.ram.entry(name.into_owned()).or_default();
                (*size, *alignment) = (*size + section.size(), section.align().max(*alignment));
            }
        }
        for symbol in file.symbols() {
            let (name, kind) = (symbol.name_bytes()?, symbol.kind());
            if let Some(section) = symbol.section_index()
                && matches!(kind, SymbolKind::Text | SymbolKind::Data)
                && !functions::is_made_by_back_end(name)
            {
                let home = file.section_by_index(section)?.name_bytes()?;
                let [name, home] = [name, home].map(|it| String::from_utf8_lossy(it).into_owned());
                sizes.homes.entry(name).or_default().insert(home);
            }
        }
        Ok(sizes)
    }

    /// The sizes of an `image`, with what only the `object` that LTO made for it can tell: which
    /// pools and outlined code each function uses.
    pub(crate) fn read_linked(image: &[u8], object: &[u8]) -> Result<Sizes> {
        let (image, mut functions) = (Sizes::read(image)?, Sizes::read(object)?.functions);
        functions.retain(|name, footprint| {
            let linked = image.functions.get(name);
            linked.map(|it| (footprint.code, footprint.by_linker) = (it.code, 0)).is_some()
        });
        Ok(Sizes { functions, ..image })
    }

    /// Whether a linker would need no more RAM for this than for `plain`, whatever it keeps of them,
    /// and its script would put each function and variable in the same place.
    pub(super) fn fits_layout_of(&self, plain: &Sizes) -> bool {
        let fits = |(name, &(size, alignment)): (&String, &(u64, u64))| {
            size == 0 || plain.ram.get(name).is_some_and(|old| size <= old.0 && alignment <= old.1)
        };
        let stays = |(name, homes)| plain.homes.get::<String>(name).is_none_or(|old| old == homes);
        self.ram.iter().all(fits) && self.homes.iter().all(stays)
    }

    /// Whether two variables lie in one section, so that a linker keeps both or neither.
    pub(super) fn has_variables_together(&self) -> bool {
        let mut seen = BTreeSet::new();
        self.homes.values().flatten().any(|home| self.ram.contains_key(home) && !seen.insert(home))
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
