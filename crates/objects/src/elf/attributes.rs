//! Arm's build attributes, which say what kind of processor a file is for.

use object::LittleEndian;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, SectionHeader};

/// `Tag_CPU_arch_profile` of a little-endian Arm `file`: `b'M'` for a microcontroller, `b'A'` or
/// `b'R'` for the application and real-time profiles. `None` for any other file, or if the tag is
/// missing.
pub fn arm_profile(file: &[u8]) -> Option<u8> {
    const PROFILE: u64 = 7;
    /// The string-valued tags that may precede the profile: `Tag_CPU_raw_name`, `Tag_CPU_name` and
    /// `Tag_conformance`. All the others before it are integers.
    const STRING_TAGS: [u64; 3] = [4, 5, 67];
    let header = FileHeader32::<LittleEndian>::parse(file).ok()?;
    let endian = header.endian().ok().filter(|&it| header.e_machine(it) == elf::EM_ARM)?;
    let sections = header.sections(endian, file).ok()?;
    let section = sections.iter().find(|it| it.sh_type(endian) == elf::SHT_ARM_ATTRIBUTES)?;
    let vendors = section.attributes(endian, file).ok()?.subsections().ok()?;
    let standard = vendors.flatten().find(|vendor| vendor.vendor() == b"aeabi")?;
    let mut attributes = standard.subsubsections().next().ok()??.attributes();
    loop {
        match attributes.read_tag().ok()?? {
            PROFILE => return attributes.read_integer().ok()?.try_into().ok(),
            tag if STRING_TAGS.contains(&tag) => _ = attributes.read_string().ok()?,
            _ => _ = attributes.read_integer().ok()?,
        }
    }
}
