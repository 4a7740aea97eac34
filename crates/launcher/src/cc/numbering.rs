//! Makes the back end give the data that it creates the same names from IR as from source.
//!
//! LLVM tells namesakes apart by a number, as in `.str.7` and `_MergedGlobals.8`, and has one counter for
//! a whole module. From source the back end counts on from where the optimizer stopped, and from IR it
//! starts anew. Under `-fdata-sections` the number is part of a section's name, by which a linker script
//! may place or sort it. So the IR declares the names that the back end has to skip.
//!
//! None of this is trusted: the IR still has to give the plain object before anything is measured.

use std::fmt::Write;

use bstr::ByteSlice;

/// What a back end calls merged variables, and the vectors that it turns into data on AArch64.
const STEMS: [&str; 2] = ["_MergedGlobals.", "_PromotedConst."];

/// By how much the numbers in an object from IR fall short of those in the `plain` one, if they do.
pub(super) fn lag(from_ir: &[u8], plain: &[u8]) -> Option<u32> {
    lowest_number(plain)?.checked_sub(lowest_number(from_ir)?).filter(|&lag| lag > 0)
}

/// The module `ir`, with the first `lag` numbers taken. A declaration that nothing uses leaves no symbol.
pub(super) fn skipping(ir: &[u8], lag: u32) -> Vec<u8> {
    let mut declarations = String::from("\n");
    for stem in STEMS {
        (1..=lag)
            .for_each(|number| _ = writeln!(declarations, "@{stem}{number} = external global i8"));
    }
    [ir, declarations.as_bytes()].concat()
}

fn lowest_number(object: &[u8]) -> Option<u32> {
    let ends = STEMS.iter().flat_map(|stem| object.find_iter(stem).map(|start| start + stem.len()));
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
    fn the_lag_is_between_the_lowest_numbers() {
        let plain =
            b".data..L_MergedGlobals\0.bss..L_MergedGlobals.100\0.rodata._PromotedConst.99\0";
        let from_ir =
            b".data..L_MergedGlobals\0.bss..L_MergedGlobals.3\0.rodata._PromotedConst.2\0";
        assert_eq!(lag(from_ir, plain), Some(97));
        assert_eq!(lag(plain, plain), None);
        assert_eq!(lag(plain, from_ir), None);
        assert_eq!(lag(b"_MergedGlobals.", plain), None);
    }
}
