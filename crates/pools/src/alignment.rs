//! Records which functions are word-aligned only for the sake of their literal pool.
//!
//! A section with a pool is aligned to four bytes, and the object is byte for byte the same whether
//! or not the source also asked for that alignment. So a function keeps its alignment, unless a
//! tool that has seen its IR lists it in the object's `.unaligned_functions` section. That section
//! is `SHF_EXCLUDE`, so linkers discard it.

use consthoist_objects::elf::Elf;
use object::elf;
use rustc_hash::FxHashSet;

use crate::{Error, note};

/// The section that lists the functions, as NUL-terminated symbol names.
const SECTION: &[u8] = b".unaligned_functions";

/// Returns a copy of `object` which records that, their pools aside, these `functions` need only
/// the two-byte alignment of Thumb code. Returns `None`, without calling `functions`, unless the
/// object is for Cortex-M.
pub fn note_unaligned<Name: AsRef<[u8]>>(
    object: &[u8],
    functions: impl FnOnce() -> Vec<Name>,
) -> Result<Option<Vec<u8>>, Error> {
    note::write(object, SECTION, functions)
}

/// The function names that [`note_unaligned`] has recorded in `object`. None counts if `ld -r` has
/// combined several files, since a name from one may then belong to a function from another.
pub(crate) fn unaligned_functions<'a>(object: &Elf<'a>) -> FxHashSet<&'a [u8]> {
    let files = object.symbols.iter().filter(|it| it.entry.st_info.st_type() == elf::STT_FILE);
    if files.count() <= 1 { note::read(object, SECTION) } else { FxHashSet::default() }
}
