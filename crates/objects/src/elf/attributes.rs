//! Arm's build attributes, which say what kind of processor a file is for.

use object::LittleEndian;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, SectionHeader};

/// `Tag_CPU_arch_profile` of a little-endian Arm `file`: `b'M'` for a microcontroller, `b'A'` or `b'R'` for
/// the others. `None` for any other file, and for one that does not say.
pub fn arm_profile(file: &[u8]) -> Option<u8> {
    const PROFILE: u64 = 7;
    /// Before the profile come only numbers, and these names of processors and of the ABI's version.
    const NAMES: [u64; 3] = [4, 5, 67];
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
            tag if NAMES.contains(&tag) => _ = attributes.read_string().ok()?,
            _ => _ = attributes.read_integer().ok()?,
        }
    }
}
