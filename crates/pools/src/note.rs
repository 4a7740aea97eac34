//! Lists of functions that are noted in an object for the link to read. Each is a section of
//! NUL-terminated symbol names. It is `SHF_EXCLUDE`, so linkers discard it.

use bstr::ByteSlice;
use consthoist_objects::elf::{Editor, Elf, SectionHeader, arm_profile};
use object::elf;
use rustc_hash::FxHashSet;

use crate::Error;

/// Returns a copy of `object` with a section of this `name` that lists the `functions`. Returns
/// `None`, without calling `functions`, unless the object is for Cortex-M.
pub(crate) fn write<Name: AsRef<[u8]>>(
    object: &[u8],
    name: &[u8],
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
    let section = editor.add_section(name, header);
    editor.set_data(
        section,
        bstr::concat(functions().iter().flat_map(|name| [name.as_ref(), b"\0"])),
    );
    Ok(Some(editor.finish()?))
}

/// The functions that the sections of this `name` list.
pub(crate) fn read<'a>(object: &Elf<'a>, name: &[u8]) -> FxHashSet<&'a [u8]> {
    let sections = object.sections.iter().filter(|it| it.name == name);
    sections.flat_map(|it| it.data.split_str("\0")).collect()
}
