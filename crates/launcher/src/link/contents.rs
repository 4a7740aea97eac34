//! Tells what a linker's input holds, and reads and writes archives.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use object::read::archive::ArchiveFile;
use object::{ReadCache, ReadRef, archive, elf};

/// Raw, and in the wrapper that Apple's tools use.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
/// Enough for the type and the machine of an ELF file.
const START: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A relocatable ELF file.
    Object,
    Bitcode,
    Archive,
    /// Whatever a linker does not know, it reads as a script.
    Text,
    /// A pipe or the like, which can be read only once.
    Stream,
    /// A shared library, or raw bytes.
    Other,
}

impl Kind {
    /// Of a file with this `start`.
    pub(super) fn of(start: &[u8]) -> Kind {
        match start {
            _ if BITCODE_MAGICS.iter().any(|it| start.starts_with(it)) => Kind::Bitcode,
            _ if start.starts_with(&archive::MAGIC) || start.starts_with(&archive::THIN_MAGIC) => {
                Kind::Archive
            }
            _ if !start.starts_with(&elf::ELFMAG) => Kind::Text,
            _ if matches!(start.get(16..18), Some([0, 1] | [1, 0])) => Kind::Object,
            _ => Kind::Other,
        }
    }
}

/// `None` if there is no such file.
pub(super) fn kind(file: &Path) -> Option<Kind> {
    if !fs::metadata(file).ok()?.is_file() {
        return Some(if file == Path::new("/dev/null") { Kind::Other } else { Kind::Stream });
    }
    Some(Kind::of(&start(file)?))
}

/// Whether `file` is an ELF file for little-endian 32-bit Arm.
pub(super) fn is_for_arm(file: &Path) -> bool {
    let start = file.is_file().then(|| start(file)).flatten().unwrap_or_default();
    start.starts_with(&elf::ELFMAG) && start.get(18..) == Some(&elf::EM_ARM.0.to_le_bytes())
}

fn start(file: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file).ok()?.take(START).read_to_end(&mut start).ok()?;
    Some(start)
}

/// The content of `file` if that is bitcode, or else that of a member which is.
pub(super) fn bitcode_in(file: &Path, kind: Kind) -> Option<Vec<u8>> {
    match kind {
        Kind::Bitcode => fs::read(file).ok(),
        Kind::Archive => Some(members(file, |_, kind| kind == Kind::Bitcode).ok()?.pop()?.content),
        _ => None,
    }
}

pub(super) struct Member {
    pub(super) name: Vec<u8>,
    pub(super) content: Vec<u8>,
}

/// The members that are `wanted` for their name and kind. No more than that is read of the others.
pub(super) fn members(archive: &Path, wanted: impl Fn(&[u8], Kind) -> bool) -> Result<Vec<Member>> {
    let (opened, mut found) = (ReadCache::new(File::open(archive)?), Vec::new());
    for member in ArchiveFile::parse(&opened)?.members() {
        let member = member?;
        let (name, (offset, size)) = (member.name(), member.file_range());
        if member.is_thin() {
            let file = archive.with_file_name("").join(name.to_path()?);
            if kind(&file).is_some_and(|kind| wanted(name, kind)) {
                found.push(Member { name: name.to_vec(), content: fs::read(file)? });
            }
        } else if opened
            .read_bytes_at(offset, size.min(START))
            .is_ok_and(|it| wanted(name, Kind::of(it)))
        {
            found.push(Member { name: name.to_vec(), content: member.data(&opened)?.to_vec() });
        }
    }
    Ok(found)
}

/// An archive without an index, in BSD's format, where a name of any length precedes the content.
pub(super) fn archive_of<'a>(members: impl IntoIterator<Item = (&'a [u8], &'a [u8])>) -> Vec<u8> {
    let mut bytes = archive::MAGIC.to_vec();
    for (name, content) in members {
        let start = bytes.len() + size_of::<archive::Header>();
        let aligned = (start + name.len()).next_multiple_of(8);
        let (length, size) = (aligned - start, aligned - start + content.len());
        bytes.extend(
            format!("#1/{length:<13}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes(),
        );
        bytes.extend(name);
        bytes.resize(aligned, 0);
        bytes.extend(content);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}
