//! A folder for copies of a link's inputs, each under a path that ends with the one that it had.
//!
//! Scripts choose sections by the paths of files, `--exclude-libs` goes by the names of archives, and
//! maps print both. A copy's path is `FOLDER/N/up/up/_._/PATH`, with an `up` for each `..` in `PATH`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::process;

/// Ends our part of a path.
const MARK: &str = "/_._/";
/// A script's pattern for our part.
pub(super) const ANY_PREFIX: &str = "*/_._/";

/// Where the copy of `path` goes, if so many `earlier` ones have the same.
fn path_in(folder: &Path, earlier: usize, path: &Path) -> PathBuf {
    let ups = "/up".repeat(path.components().filter(|it| *it == Component::ParentDir).count());
    let middle = OsString::from(format!("/{earlier}{ups}{MARK}"));
    [folder.as_os_str(), &middle, path.as_os_str()].into_iter().collect::<OsString>().into()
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

/// A linker's `report` with the user's paths in the place of those of all copies below `scratch`.
pub(super) fn with_own_paths(report: &[u8], scratch: &Path) -> Vec<u8> {
    let start = scratch.as_os_str().as_encoded_bytes();
    let mut parts = report.split_str(start);
    let mut restored = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        match part.split_once_str(MARK) {
            Some((_, rest)) => restored.extend(rest),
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
        for path in ["a.o", "./a.o", "/a.o", "../../../../a.o", "x/../a.o"] {
            let copy = write(folder.path(), path.as_ref(), path.as_bytes()).unwrap();
            assert!(
                copy.canonicalize().unwrap().starts_with(folder.path().canonicalize().unwrap())
            );
            let report = format!("in {}:(.text)", copy.display());
            assert_eq!(
                with_own_paths(report.as_bytes(), folder.path()),
                format!("in {path}:(.text)").as_bytes()
            );
        }
    }
}
