//! Records which functions have inline assembly that hoisting could edit.
//!
//! Such code may count cycles, so it has to keep its instructions. But nothing in an object tells
//! it from the compiler's, so a tool that has seen its text lists its functions in the object's
//! `.assembly_functions` section.

use bstr::ByteSlice;
use consthoist_objects::elf::Elf;
use rustc_hash::FxHashSet;

use crate::{Error, note};

const SECTION: &[u8] = b".assembly_functions";

/// Whether this `assembly` may have a move, a load or a store, which are all that hoisting edits.
///
/// ```
/// use consthoist_pools::is_editable_assembly;
///
/// assert!(is_editable_assembly(b"LDR r0, =0xe000ed08"));
/// assert!(!is_editable_assembly(b"cpsid i; ldrex r0, [r1]"));
/// ```
pub fn is_editable_assembly(assembly: &[u8]) -> bool {
    let text = assembly.to_ascii_lowercase();
    let is_plain = |mnemonic: &&str| {
        text.find_iter(mnemonic).any(|start| !text[start + mnemonic.len()..].starts_with(b"ex"))
    };
    ["mov", "mvn", "ldr", "str"].iter().any(is_plain)
}

/// Returns a copy of `object` which records that these `functions` must keep their instructions.
/// `None` if there are no such functions, or the object is not for Cortex-M.
pub fn note_assembly(
    object: &[u8],
    functions: &[impl AsRef<[u8]>],
) -> Result<Option<Vec<u8>>, Error> {
    if functions.is_empty() {
        return Ok(None);
    }
    note::write(object, SECTION, || functions.iter().collect())
}

/// The function names that [`note_assembly`] has recorded in `object`.
pub(crate) fn noted_functions<'a>(object: &Elf<'a>) -> FxHashSet<&'a [u8]> {
    note::read(object, SECTION)
}
