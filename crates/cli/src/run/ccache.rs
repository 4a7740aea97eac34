//! Keeps ccache right when it runs a stand-in, and useful when it does not.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use bstr::ByteSlice;

use super::environment::Environment;
use super::folder::{RunFolder, Shelf};
use super::role::Role;

/// The files that ccache adds to the key of each compile.
pub(super) const EXTRA_FILES: &str = "CCACHE_EXTRAFILES";

/// The name of the one that we add.
pub(super) const IDENTITY: &str = "identity";

/// The options that change what a compile gives.
const KEYED_SETTINGS: [&str; 3] =
    ["CONSTHOIST_TUNE", "CONSTHOIST_NO_RAM_CODE", "CONSTHOIST_FOR_SIZE"];

/// ccache takes the stand-in for the compiler, so it would miss a new clang or other options. This
/// adds a file to its key that tells of both.
pub(super) fn tell_builds_apart(folder: &RunFolder, environment: &mut Environment) -> Result<()> {
    let mut names: Vec<_> =
        fs::read_dir(folder.shelf(Shelf::Path))?.flatten().map(|it| it.file_name()).collect();
    names.retain(|name| Role::on_path(name.as_ref()) == Some(Role::Clang));
    names.sort();
    if names.is_empty() {
        return Ok(());
    }
    // Take all of each name, since the first may be ccache in disguise.
    let folders = environment.list("PATH");
    let compilers = names.iter().flat_map(|name| folders.iter().map(move |it| it.join(name)));
    let mut identity = String::new();
    for file in compilers.chain(env::current_exe()).flat_map(fs::metadata) {
        writeln!(identity, "{} {:?}", file.len(), file.modified()?)?;
    }
    for (name, _) in
        folder.settings()?.variables.iter().filter(|(name, _)| KEYED_SETTINGS.contains(&&**name))
    {
        writeln!(identity, "{name}")?;
    }
    let file = folder.path().join(IDENTITY);
    fs::write(&file, identity)?;

    // The variable replaces what ccache's configuration says, so start from that.
    if let Some(configured) = configured_files(environment) {
        environment.set(EXTRA_FILES, configured);
    }
    environment.prepend(EXTRA_FILES, file);
    Ok(())
}

fn configured_files(environment: &Environment) -> Option<OsString> {
    let mut ccache = environment.command(environment.find("PATH", "ccache")?);
    let answer = ccache.args(["--get-config", "extra_files_to_hash"]).output().ok()?;
    let files = answer.stdout.trim_ascii_end();
    (answer.status.success() && !files.is_empty()).then(|| files.to_os_str_lossy().into_owned())
}

/// Whether ccache's `arguments` compile without linking, and not by clang. Such a command can run
/// without the run's folder in its environment, and so share its results with any other run.
pub(super) fn only_compiles_by_gcc(arguments: &[OsString]) -> bool {
    let is_clang = |word: &OsString| Role::on_path(Path::new(word)) == Some(Role::Clang);
    arguments.iter().any(|it| it == "-c") && !arguments.iter().any(is_clang)
}
