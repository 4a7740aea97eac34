//! Which functions may give up the alignment of their pool.
//!
//! A section with a pool is aligned to four bytes. Its object is the same, byte for byte, whether or not
//! the function also asked for that alignment. So a function keeps it, unless someone who has seen its IR
//! has listed it in a section of the object. Linkers leave that section out.

use bstr::ByteSlice;
use consthoist_objects::elf::{Editor, Elf, SectionHeader, arm_profile};
use object::elf;
use rustc_hash::FxHashSet;

use crate::Error;

/// It holds names of symbols, each with a zero byte after it.
const SECTION: &[u8] = b".unaligned_functions";

/// Notes in an `object` that these `functions` need no more alignment than Thumb code does, apart from
/// their pools. `None` unless the object is for Cortex-M, and only then are the functions asked for.
pub fn note_unaligned<Name: AsRef<[u8]>>(
    object: &[u8],
    functions: impl FnOnce() -> Vec<Name>,
) -> Result<Option<Vec<u8>>, Error> {
    if arm_profile(object) != Some(b'M') {
        return Ok(None);
    }
    let file = Elf::parse(object)?;
    let mut editor = Editor::new(&file);
    let header = SectionHeader {
        sh_type: elf::SHT_PROGBITS,
        sh_flags: elf::SHF_EXCLUDE,
        sh_addralign: 1,
        ..Default::default()
    };
    let section = editor.add_section(SECTION, header);
    editor.set_data(
        section,
        bstr::concat(functions().iter().flat_map(|name| [name.as_ref(), b"\0"])),
    );
    Ok(Some(editor.finish()?))
}

/// The names that an `object` lists.
pub(crate) fn unaligned_functions<'a>(object: &Elf<'a>) -> FxHashSet<&'a [u8]> {
    object
        .sections
        .iter()
        .filter(|it| it.name == SECTION)
        .flat_map(|it| it.data.split_str("\0"))
        .collect()
}
