//! What is asked of a linked image, and done to it.

use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, bytes_of, bytes_of_slice};

use crate::elf::{Elf, LE, Malformed};
use crate::{ALIAS_PREFIX, Error};

/// Whether `image` is a static little-endian program for an M-profile processor.
pub fn is_cortex_m(image: &[u8]) -> bool {
    profile(image) == Ok(Some(u64::from(b'M')))
}

/// `Tag_CPU_arch_profile`, of a static executable.
fn profile(image: &[u8]) -> object::Result<Option<u64>> {
    const PROFILE: u64 = 7;
    /// Before the profile come only numbers, and these names of processors and of the ABI's version.
    const NAMES: [u64; 3] = [4, 5, 67];
    let header = FileHeader32::<LittleEndian>::parse(image)?;
    let sections = header.sections(header.endian()?, image)?;
    let of_type = |kind| sections.iter().find(|it| it.sh_type(LE) == kind);
    let is_static = (header.e_machine(LE), header.e_type(LE)) == (elf::EM_ARM, elf::ET_EXEC)
        && of_type(elf::SHT_DYNAMIC).is_none();
    let Some(section) = of_type(elf::SHT_ARM_ATTRIBUTES).filter(|_| is_static) else {
        return Ok(None);
    };
    for vendor in section.attributes(LE, image)?.subsections()? {
        let vendor = vendor?;
        let Some(file) = vendor.subsubsections().next()?.filter(|_| vendor.vendor() == b"aeabi")
        else {
            continue;
        };
        let mut attributes = file.attributes();
        while let Some(tag) = attributes.read_tag()? {
            match tag {
                PROFILE => return attributes.read_integer().map(Some),
                _ if NAMES.contains(&tag) => _ = attributes.read_string()?,
                _ => _ = attributes.read_integer()?,
            }
        }
    }
    Ok(None)
}

/// Takes the symbols that [`share`](crate::share) has added out of the `image` that was linked with them.
pub fn remove_aliases(image: &mut [u8]) -> Result<(), Error> {
    for (offset, bytes) in without_aliases(image).map_err(|it| Error::Image(it.0))? {
        image[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(())
}

/// What to write where: a shorter table of symbols, and its header.
fn without_aliases(image: &[u8]) -> Result<Vec<(usize, Vec<u8>)>, Malformed> {
    let file = Elf::parse(image)?;
    let kept = file.symbols.iter().filter(|it| !it.name.starts_with(ALIAS_PREFIX.as_bytes()));
    let kept: Vec<_> = kept.map(|it| *it.entry).collect();
    if kept.len() == file.symbols.len() {
        return Ok(Vec::new());
    }
    let (mut header, table) = (*file.sections[file.symbol_table].header, bytes_of_slice(&kept));
    header.sh_size.set(LE, table.len() as u32);
    header
        .sh_info
        .set(LE, kept.iter().take_while(|it| it.st_bind() == elf::STB_LOCAL).count() as u32);
    let header_offset = file.header.e_shoff(LE) as usize + file.symbol_table * size_of_val(&header);
    Ok(vec![
        (header.sh_offset(LE) as usize, table.to_vec()),
        (header_offset, bytes_of(&header).to_vec()),
    ])
}
