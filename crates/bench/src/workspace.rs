//! Finds the repository's files and the workspace's binaries.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// A file or folder of the repository.
pub(crate) fn path(relative: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("the crate is two folders below the root").join(relative)
}

/// A binary of this workspace. Cargo builds them all into one folder.
pub(crate) fn binary(name: &str) -> PathBuf {
    env::current_exe().expect("the running program has a path").with_file_name(name)
}

/// The sorted paths of the files below `folder` that have `extension`. Finding none is an error.
pub(crate) fn files(folder: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![path(folder)]);
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(&folder).with_context(|| folder.display().to_string())?;
        for entry in entries {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|other| other == extension) {
                found.push(path);
            }
        }
    }
    ensure!(!found.is_empty(), "{folder} holds no .{extension} file");
    found.sort();
    Ok(found)
}
