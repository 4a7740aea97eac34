//! Looks for images that a build has linked without us, to tell that from a build with nothing to do.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::probe::is_probe;

/// The most files to look at. The search only chooses a message, so it must not take long.
const MOST_FILES: usize = 100_000;
/// Folders that hold none of the build's own images.
const SKIPPED: [&str; 2] = [".git", "CMakeFiles"];

/// What an executable ELF file is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Machine {
    Arm,
    Other,
}

/// `None` unless `file` is an executable ELF file.
pub(super) fn machine(file: &Path) -> Option<Machine> {
    const EXECUTABLE: u16 = 2;
    const POSITION_INDEPENDENT: u16 = 3;
    const ARM: u16 = 40;
    let mut header = [0; 20];
    File::open(file).ok()?.read_exact(&mut header).ok()?;
    let [0x7f, b'E', b'L', b'F', _, order, .., a, b, c, d] = header else { return None };
    let number = if order == 2 { u16::from_be_bytes } else { u16::from_le_bytes };
    let machine = if number([c, d]) == ARM { Machine::Arm } else { Machine::Other };
    matches!(number([a, b]), EXECUTABLE | POSITION_INDEPENDENT).then_some(machine)
}

/// An image below `folder` that was written since `start`, and one for Arm if there is any.
pub(super) fn new_image(folder: &Path, start: SystemTime) -> Option<(Machine, PathBuf)> {
    let is_new = |path: &PathBuf| path.metadata().and_then(|it| it.modified()).ok() >= Some(start);
    let is_skipped = |it: &DirEntry| SKIPPED.iter().any(|name| it.file_name() == *name);
    let entries = WalkDir::new(folder).into_iter().filter_entry(|it| !is_skipped(it));
    let folders = entries.take(MOST_FILES).flatten().filter(|it| it.file_type().is_dir());
    // A linker makes its output anew, which dates the folder. That saves looking at most files.
    let changed = folders.map(DirEntry::into_path).filter(is_new);
    let files = changed.flat_map(fs::read_dir).flatten().flatten().map(|it| it.path());
    let new = files.filter(|it| it.is_file() && is_new(it) && !is_probe(it));
    new.filter_map(|it| Some((machine(&it)?, it))).min()
}
