//! Arm's build attributes, which say what processor a file is for and how it was optimized.

use object::LittleEndian;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, SectionHeader};

/// Some build attributes of a file, with the values of "Addenda to the ABI for the Arm
/// Architecture". Each is 0 if the file does not give it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArmAttributes {
    /// `Tag_CPU_arch`, such as 10 for Armv7.
    pub architecture: u64,
    /// `Tag_CPU_arch_profile`, such as the letter M.
    pub profile: u64,
    /// `Tag_ABI_optimization_goals`: 1 or 2 for speed, 3 or 4 for size, 5 or 6 for debugging.
    pub optimization_goal: u64,
}

impl ArmAttributes {
    /// `None` unless `file` is for little-endian Arm and has attributes.
    pub fn read(file: &[u8]) -> Option<ArmAttributes> {
        let header = FileHeader32::<LittleEndian>::parse(file).ok()?;
        let endian = header.endian().ok().filter(|&it| header.e_machine(it) == elf::EM_ARM)?;
        let sections = header.sections(endian, file).ok()?;
        let section = sections.iter().find(|it| it.sh_type(endian) == elf::SHT_ARM_ATTRIBUTES)?;
        let vendors = section.attributes(endian, file).ok()?.subsections().ok()?;
        let standard = vendors.flatten().find(|vendor| vendor.vendor() == b"aeabi")?;
        let mut reader = standard.subsubsections().next().ok()??.attributes();
        let mut found = ArmAttributes::default();
        while let Some(tag) = reader.read_tag().ok()? {
            match tag {
                6 => found.architecture = reader.read_integer().ok()?,
                7 => found.profile = reader.read_integer().ok()?,
                30 => found.optimization_goal = reader.read_integer().ok()?,
                // The processor's names are strings, as is each odd tag after `Tag_compatibility`,
                // which itself has both an integer and a string.
                32 => _ = (reader.read_integer().ok()?, reader.read_string().ok()?),
                4 | 5 => _ = reader.read_string().ok()?,
                33.. if tag % 2 == 1 => _ = reader.read_string().ok()?,
                _ => _ = reader.read_integer().ok()?,
            }
        }
        Some(found)
    }
}

/// `Tag_CPU_arch_profile` of a little-endian Arm `file`: `b'M'` for a microcontroller, `b'A'` or
/// `b'R'` for the application and real-time profiles. `None` for any other file, or if the tag is
/// missing.
pub fn arm_profile(file: &[u8]) -> Option<u8> {
    ArmAttributes::read(file)?.profile.try_into().ok().filter(|&it| it != 0)
}
