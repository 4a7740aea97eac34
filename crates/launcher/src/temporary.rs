//! Chooses where temporary files go, and tells compilers and linkers.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Characters that a linker or clang would not take as they are in a path. In the name of an output
/// `%` is a placeholder, a script has wildcards and no escapes, `-Wl,` splits at commas, and a
/// linker's trace has a path to a line.
const MISREAD: &str = "%*?[\",\n";

/// The system's temporary folder, or another if the tools would misread its path.
pub(crate) fn root() -> PathBuf {
    let usual = env::temp_dir();
    if is_safe(&usual) {
        return usual;
    }
    let others: Vec<PathBuf> = match cfg!(windows) {
        true => ["PUBLIC", "ProgramData"].iter().flat_map(env::var_os).map(Into::into).collect(),
        false => vec!["/tmp".into(), "/var/tmp".into()],
    };
    others.into_iter().find(|it| is_safe(it) && tempfile::tempfile_in(it).is_ok()).unwrap_or(usual)
}

fn is_safe(folder: &Path) -> bool {
    let path = std::path::absolute(folder).unwrap_or_default();
    let path = path.to_string_lossy();
    // GNU's tools for Windows read and print paths in the local code page, and not as UTF-8.
    !path.contains(|it| MISREAD.contains(it)) && (path.is_ascii() || !cfg!(windows))
}

/// Makes `command` put its temporary files into `folder`. Windows has two variables of its own.
pub(crate) fn redirect<'c>(command: &'c mut Command, folder: &Path) -> &'c mut Command {
    command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, folder)))
}
