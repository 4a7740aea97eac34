//! Tells the programs with which a build system tries out its compiler from those of the build.

use std::path::Path;

/// The folders in which CMake, Meson and SCons probe.
const FOLDERS: [&str; 4] = ["CMakeTmp", "CMakeScratch", "meson-private", ".sconf_temp"];

/// Whether `path` is a probe, or is in a folder of probes.
pub(super) fn is_probe(path: &Path) -> bool {
    let has_folder = |name: &str| path.iter().any(|part| part == name);
    let identifies_compiler =
        path.iter().any(|it| it.as_encoded_bytes().starts_with(b"CompilerId"));
    let is_of_autoconf = path.file_stem().is_some_and(|it| it == "conftest");
    FOLDERS.into_iter().any(has_folder)
        || has_folder("CMakeFiles") && identifies_compiler
        || is_of_autoconf
}
