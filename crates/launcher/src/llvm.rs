//! Finds LLVM's programs, of which several versions are often installed.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// The major version that follows the last `name` in `text`.
pub(crate) fn version_after(name: &str, text: &[u8]) -> Option<u32> {
    let (_, rest) = text.rsplit_once_str(name)?;
    number(rest.split_once_str(".")?.0)
}

/// The version of the clang that wrote a module, as text or as bitcode.
pub(crate) fn clang_version(module: &[u8]) -> Option<u32> {
    version_after("clang version ", module)
}

/// All programs named `program` or `program-NN`, in the order of the `PATH`. Within a folder, the
/// `wanted` version comes first, then the others from the newest down, and last the unversioned
/// name, which is often the oldest.
pub(crate) fn installed(program: &str, wanted: Option<u32>) -> Vec<PathBuf> {
    let (prefix, mut found) = (format!("{program}-"), Vec::new());
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let names =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut versions: Vec<u32> = names
            .filter_map(|name| {
                name.to_str()?.strip_prefix(&prefix)?.trim_end_matches(".exe").parse().ok()
            })
            .collect();
        versions.sort_by_key(|&version| Reverse((Some(version) == wanted, version)));
        let names = versions.iter().map(|version| format!("{prefix}{version}"));
        let names = names.chain([program.to_owned()]);
        found.extend(names.flat_map(|name| which::which(folder.join(name))));
    }
    found
}

/// The path of `program`, looked up on the `PATH` and with symbolic links resolved.
pub(crate) fn real_path(program: &Path) -> PathBuf {
    let found = which::which(program).ok().and_then(|path| dunce::canonicalize(path).ok());
    found.unwrap_or_else(|| program.to_owned())
}

fn number(text: &[u8]) -> Option<u32> {
    text.to_str().ok()?.parse().ok()
}
