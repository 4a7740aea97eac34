//! Writes copies of a link's inputs, each at a path that ends with the original's path.
//!
//! Paths matter: linker scripts select sections by file path, `--exclude-libs` matches archive
//! names, and maps print both. A copy's path is `FOLDER/N/up/up/_._/PATH`. `N` separates copies
//! with the same `PATH`, and there is an `up` for each `..` in `PATH`, so that the copy stays
//! inside `FOLDER`.
//!
//! Windows allows a drive such as `C:` only at the start of a path. So it is spelled in hexadecimal
//! ahead of the rest: `C:\a.o` becomes `FOLDER/N/drive-433a/_._/\a.o`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::process;

/// Separates the prefix that we add from the original path.
const MARK: &str = "/_._/";
/// A linker script pattern that matches any prefix that we add.
pub(super) const ANY_PREFIX: &str = "*/_._/";
const DRIVE: &str = "/drive-";

/// Splits off the start of a Windows path that cannot stand within another: `C:`, `\\?\C:` or the
/// `\\?\` of a network path. It is done on every host, so that it is tested on every host.
pub(super) fn split_drive(path: &[u8]) -> (&[u8], &[u8]) {
    let verbatim = if path.starts_with(br"\\?\") || path.starts_with(b"//?/") { 4 } else { 0 };
    let has_letter = match path[verbatim..] {
        [letter, b':', next, ..] => {
            letter.is_ascii_alphabetic() && (cfg!(windows) || b"/\\".contains(&next))
        }
        _ => false,
    };
    path.split_at(verbatim + if has_letter { 2 } else { 0 })
}

/// The path for a copy of `path`, given the number of `earlier` copies that would collide with it.
fn path_in(folder: &Path, earlier: usize, path: &Path) -> PathBuf {
    let ups = "/up".repeat(path.components().filter(|it| *it == Component::ParentDir).count());
    let (drive, rest) = split_drive(path.as_os_str().as_encoded_bytes());
    let digits: String = drive.iter().map(|byte| format!("{byte:02x}")).collect();
    let drive = if digits.is_empty() { digits } else { format!("{DRIVE}{digits}") };
    let middle = OsString::from(format!("/{earlier}{ups}{drive}{MARK}"));
    [folder.as_os_str(), &middle, &rest.to_os_str_lossy()].into_iter().collect::<OsString>().into()
}

/// The drive that is spelled at the end of a `prefix` of ours, if any.
fn drive_in(prefix: &[u8]) -> Vec<u8> {
    let digits = prefix.rsplit_once_str(DRIVE).map_or(&[][..], |(_, digits)| digits);
    digits.chunks(2).filter_map(|it| u8::from_str_radix(it.to_str().ok()?, 16).ok()).collect()
}

/// Writes a copy of `path` with this `content`.
pub(super) fn write(folder: &Path, path: &Path, content: &[u8]) -> Result<PathBuf> {
    let mut earlier = 0;
    loop {
        let copy = path_in(folder, earlier, path);
        process::create_folders(copy.parent().unwrap_or(folder))?;
        match File::create_new(&copy) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => earlier += 1,
            file => return Ok(file?.write_all(content).map(|()| copy)?),
        }
    }
}

/// A linker's `report`, with the path of each copy under `scratch` replaced by the original path.
pub(super) fn with_original_paths(report: &[u8], scratch: &Path) -> Vec<u8> {
    let start = scratch.as_os_str().as_encoded_bytes();
    let mut parts = report.split_str(start);
    let mut restored = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        match part.split_once_str(MARK) {
            Some((prefix, rest)) => restored.extend([&drive_in(prefix), rest].concat()),
            None => restored.extend([start, part].concat()),
        }
    }
    restored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_stay_in_the_folder_and_apart() {
        let folder = tempfile::tempdir().unwrap();
        let of_windows = [r"C:\x\a.o", "D:/x/a.o", r"\\?\C:\x\a.o", r"\\?\UNC\host\x\a.o"];
        for path in
            ["a.o", "./a.o", "/a.o", "../../../../a.o", "x/../a.o"].into_iter().chain(of_windows)
        {
            let copy = write(folder.path(), path.as_ref(), path.as_bytes()).unwrap();
            assert!(
                !copy.strip_prefix(folder.path()).unwrap().to_str().unwrap().contains([':', '?'])
            );
            assert!(
                copy.canonicalize().unwrap().starts_with(folder.path().canonicalize().unwrap())
            );
            let report = format!("in {}:(.text)", copy.display());
            assert_eq!(
                with_original_paths(report.as_bytes(), folder.path()),
                format!("in {path}:(.text)").as_bytes()
            );
        }
    }
}
