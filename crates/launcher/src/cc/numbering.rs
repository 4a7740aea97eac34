//! Makes the symbols that the back end creates get the same names from IR as from source.
//!
//! LLVM makes a name unique with a numeric suffix, as in `.str.7` and `_MergedGlobals.8`, from one
//! counter per module. From source, the back end continues where the optimizer left the counter;
//! from IR, the counter restarts. Under `-fdata-sections` the suffix is part of a section name, by
//! which a linker script may place or sort the section. So we declare the lower-numbered names in
//! the IR, which makes the back end skip them.
//!
//! Nothing here has to be trusted: the edited IR must still compile to the plain object before
//! anything is measured.

use std::fmt::Write;

use bstr::ByteSlice;

/// The back end's names for merged globals, and for the vector constants that it promotes to data
/// on AArch64.
const NAME_PREFIXES: [&str; 2] = ["_MergedGlobals.", "_PromotedConst."];

/// How much lower the suffixes are in the object compiled `from_ir` than in the `plain` one. `None`
/// unless they are lower.
pub(super) fn counter_gap(from_ir: &[u8], plain: &[u8]) -> Option<u32> {
    lowest_suffix(plain)?.checked_sub(lowest_suffix(from_ir)?).filter(|&gap| gap > 0)
}

/// The module `ir`, with declarations that occupy the suffixes `1..=gap`. An unused declaration
/// leaves no symbol in the object.
pub(super) fn reserve_suffixes(ir: &[u8], gap: u32) -> Vec<u8> {
    let mut declarations = String::from("\n");
    for prefix in NAME_PREFIXES {
        (1..=gap).for_each(|number| {
            _ = writeln!(declarations, "@{prefix}{number} = external global i8")
        });
    }
    [ir, declarations.as_bytes()].concat()
}

fn lowest_suffix(object: &[u8]) -> Option<u32> {
    let ends = NAME_PREFIXES
        .iter()
        .flat_map(|prefix| object.find_iter(prefix).map(|start| start + prefix.len()));
    let number = |end: usize| {
        let digits = object[end..].split(|byte| !byte.is_ascii_digit()).next()?;
        digits.to_str().ok()?.parse().ok()
    };
    ends.filter_map(number).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_is_between_the_lowest_suffixes() {
        let plain =
            b".data..L_MergedGlobals\0.bss..L_MergedGlobals.100\0.rodata._PromotedConst.99\0";
        let from_ir =
            b".data..L_MergedGlobals\0.bss..L_MergedGlobals.3\0.rodata._PromotedConst.2\0";
        assert_eq!(counter_gap(from_ir, plain), Some(97));
        assert_eq!(counter_gap(plain, plain), None);
        assert_eq!(counter_gap(plain, from_ir), None);
        assert_eq!(counter_gap(b"_MergedGlobals.", plain), None);
    }
}
