//! Classifies sections by their flags and names.

use bstr::ByteSlice;
use object::{ObjectSection, Section, SectionFlags, SectionKind, elf};

/// The sections in which compilers put code that has no section attribute, depending on how hot it
/// is.
pub const DEFAULT_CODE_SECTIONS: [&str; 6] =
    [".text", ".text.hot", ".text.unlikely", ".text.startup", ".text.exit", ".text.split"];
/// The default sections for variables and constants, and Mach-O's defaults for both code and data.
const OTHER_DEFAULT_SECTIONS: [&str; 11] = [
    ".data",
    ".sdata",
    ".data.rel.ro",
    ".bss",
    ".sbss",
    ".rodata",
    ".srodata",
    "__text",
    "__data",
    "__bss",
    "__common",
];
/// Part of the name of the variable into which LLVM's GlobalMerge pass combines others.
pub(crate) const MERGED_VARIABLES: &str = "_MergedGlobals";

/// Whether a compiler would put `symbol` into a `section` of this name by default, with or without
/// `-ffunction-sections` and `-fdata-sections`.
///
/// ```
/// use consthoist_objects::is_default_section;
///
/// assert!(is_default_section(b".text.startup.main", b"main"));
/// assert!(!is_default_section(b".text.ramfunc", b"erase"));
/// ```
pub fn is_default_section(section: &[u8], symbol: &[u8]) -> bool {
    let names_symbol = |rest: &[u8]| match rest {
        [] | [b'.'] => true,
        // A clone that the optimizer made of a function has a suffix, as in `parse.part.0`.
        [b'.', name @ ..] => matches!(symbol.strip_prefix(name), Some([] | [b'.', ..])),
        _ => false,
    };
    let defaults = DEFAULT_CODE_SECTIONS.iter().chain(&OTHER_DEFAULT_SECTIONS);
    defaults.filter_map(|it| section.strip_prefix(it.as_bytes())).any(names_symbol)
        || section.contains_str(MERGED_VARIABLES)
}

pub(crate) fn is_loaded(section: &Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_ALLOC),
        _ => {
            let is_debug = section.name().is_ok_and(|name| name.starts_with(".debug"));
            let is_debug = is_debug || section.segment_name() == Ok(Some("__DWARF"));
            !is_debug && !matches!(section.kind(), SectionKind::Linker | SectionKind::Other)
        }
    }
}

pub(crate) fn is_writable(section: &Section<'_, '_>) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(elf::SHF_WRITE),
        _ => {
            section.kind().is_bss()
                || matches!(section.kind(), SectionKind::Data | SectionKind::Tls)
        }
    }
}
