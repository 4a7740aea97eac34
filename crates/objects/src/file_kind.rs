//! Classifies a linker's input files by their first bytes.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use object::{archive, elf};

/// The magic numbers of LLVM bitcode: raw, and in the wrapper that Apple's tools use.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// How a linker treats an input file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A relocatable ELF file.
    Object,
    /// LLVM bitcode.
    Bitcode,
    /// A static library, which may be thin.
    Archive,
    /// A file with no known magic number, which a linker reads as a script.
    Text,
    /// A pipe or the like, which can be read only once.
    Stream,
    /// A shared library, an image, or a binary file of another format, such as Mach-O or COFF.
    Other,
}

impl FileKind {
    /// How many leading bytes hold the type and the machine of an ELF file.
    pub(crate) const BYTES_NEEDED: u64 = 20;

    /// The kind of a file whose first bytes are `start`.
    pub fn of(start: &[u8]) -> FileKind {
        match start {
            _ if BITCODE_MAGICS.iter().any(|it| start.starts_with(it)) => FileKind::Bitcode,
            _ if start.starts_with(&archive::MAGIC) || start.starts_with(&archive::THIN_MAGIC) => {
                FileKind::Archive
            }
            _ if !start.starts_with(&elf::ELFMAG)
                && start.iter().take(Self::BYTES_NEEDED as usize).any(|it| *it == 0) =>
            {
                FileKind::Other
            }
            _ if !start.starts_with(&elf::ELFMAG) => FileKind::Text,
            _ if matches!(start.get(16..18), Some([0, 1] | [1, 0])) => FileKind::Object,
            _ => FileKind::Other,
        }
    }

    /// The kind of the file at a path. `None` if it is missing or unreadable. A stream is never
    /// read from.
    pub fn of_file(file: &Path) -> Option<FileKind> {
        if !fs::metadata(file).ok()?.is_file() {
            return Some(if file == Path::new("/dev/null") {
                FileKind::Other
            } else {
                FileKind::Stream
            });
        }
        Some(FileKind::of(&start(file)?))
    }
}

/// Whether `file` is an ELF file for little-endian 32-bit Arm. Only its start is read.
pub fn is_file_for_arm(file: &Path) -> bool {
    let start = file.is_file().then(|| start(file)).flatten().unwrap_or_default();
    start.starts_with(&elf::ELFMAG) && start.get(18..) == Some(&elf::EM_ARM.0.to_le_bytes())
}

pub(crate) fn start(file: &Path) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file).ok()?.take(FileKind::BYTES_NEEDED).read_to_end(&mut start).ok()?;
    Some(start)
}
