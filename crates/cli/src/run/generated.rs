//! Takes the paths of stand-ins out of the files that CMake and Meson have generated.
//!
//! Their own stand-ins keep them from finding ours. But a script may name CMake by its path, and so
//! does a build that configures itself again, or configures another project.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use consthoist_launcher::files::Replacement;
use walkdir::WalkDir;

use super::environment::Environment;
use super::folder::{RunFolder, Shelf};
use crate::files;
use crate::stats::Build;

/// The files at the top of a build folder, one of which names each tool that was found.
const CACHES: [&str; 2] = ["CMakeCache.txt", "build.ninja"];
/// The ends of the names of the generated files that may name a tool.
const GENERATED: [&str; 8] =
    [".cmake", ".json", ".make", ".ninja", ".rsp", ".txt", "Makefile", ".yaml"];

/// Puts the real tool in the place of each stand-in, in the build folders that `build` has used.
pub(super) fn forget_stand_ins(folder: &RunFolder, build: &Build) -> Result<()> {
    let images = build.links.outputs.iter().map(|it| PathBuf::from(&it.name));
    let used: Vec<_> =
        folder.visited().into_iter().chain(images).chain(env::current_dir()).collect();
    let candidates: BTreeSet<_> = used.iter().flat_map(|it| it.ancestors()).collect();

    let ours = spelling(&folder.shelf(Shelf::Path));
    let names_us = |file: PathBuf| fs::read(file).is_ok_and(|text| text.contains_str(&ours));
    // CMake does not cache a compiler that a toolchain file names, but then it has been run here.
    let is_affected = |it: &&Path| {
        CACHES.iter().any(|name| names_us(it.join(name))) || is_visited_by_cmake(it, folder)
    };
    for build_folder in candidates.into_iter().filter(is_affected) {
        let replacements = replacements(folder)?;
        let entries = WalkDir::new(build_folder).into_iter().flatten();
        for entry in entries.filter(|it| it.file_type().is_file()) {
            let name = entry.file_name().as_encoded_bytes();
            if GENERATED.iter().any(|end| name.ends_with_str(end)) {
                let file = entry.path();
                replace(file, &replacements).with_context(|| {
                    format!("{} still names a temporary file", files::name(file))
                })?;
            }
        }
    }
    Ok(())
}

fn is_visited_by_cmake(build_folder: &Path, folder: &RunFolder) -> bool {
    build_folder.join(CACHES[0]).exists()
        && folder.visited().iter().any(|it| it.starts_with(build_folder))
}

/// Each stand-in with its real tool. The longest is first, since `clang` is the start of `clang++`.
fn replacements(folder: &RunFolder) -> Result<Vec<[Vec<u8>; 2]>> {
    let environment = Environment::without_stand_ins();
    let mut pairs = Vec::new();
    for entry in fs::read_dir(folder.shelf(Shelf::Path))?.flatten() {
        let real = environment.find("PATH", entry.file_name());
        pairs.extend(real.map(|real| [spelling(&entry.path()), spelling(&real)]));
    }
    pairs.sort_by(|a, b| b.cmp(a));
    Ok(pairs)
}

/// Rewrites `file` if it names a stand-in. It keeps its date, so that nothing is configured again.
fn replace(file: &Path, replacements: &[[Vec<u8>; 2]]) -> Result<()> {
    let (old, date) = (fs::read(file)?, file.metadata()?.modified()?);
    let new = replacements.iter().fold(old.clone(), |text, [ours, real]| text.replace(ours, real));
    if new != old {
        Replacement::new(file, |out| out.write_all(&new))?.commit()?;
        File::options().write(true).open(file)?.set_modified(date)?;
    }
    Ok(())
}

/// A path as CMake writes it, which is with forward slashes on Windows too.
fn spelling(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().replace(std::path::MAIN_SEPARATOR_STR, "/")
}
