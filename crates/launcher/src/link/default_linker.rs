//! Chooses the real linker for `consthoist-ld`, when the user has named none.
//!
//! Linkers lay a program out differently, and read scripts differently. So the choice is made in
//! silence only where the link shows which linker the build would have run without us.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::line::LinkLine;
use crate::program::Name;
use crate::{Observer, StartError, files, gcc, llvm, process};

pub(super) fn choose(line: &LinkLine, observer: &dyn Observer) -> Result<PathBuf, StartError> {
    let bitcode = line.first_bitcode();
    // Only LLD reads LLVM's bitcode without a plugin.
    let evident = match &bitcode {
        Some(bitcode) => Some(lld_for(bitcode).ok_or(StartError::NoLinker)?),
        None => gcc::linker(another_in).or_else(|| of_rustc(line)),
    };
    if let Some(linker) = evident {
        return Ok(linker);
    }
    let guess = lld_for(b"").ok_or(StartError::NoLinker)?;
    if !line.inputs().is_empty() {
        observer.complain(&format!(
            "linking with {}, which may not be your linker; name yours in CONSTHOIST_LINKER",
            files::name(&guess)
        ));
    }
    Ok(guess)
}

/// The first program called `name` in the folders of the variable `list`, other than one of ours.
fn another_in(list: &str, name: &str) -> Option<PathBuf> {
    let folders = env::var_os(list)?;
    let mut found = env::split_paths(&folders).flat_map(|folder| which::which(folder.join(name)));
    found.find(|it| is_another(it))
}

/// rustc's own linker, if rustc has made this link.
fn of_rustc(line: &LinkLine) -> Option<PathBuf> {
    let is_of_rustc = |file: &Path| {
        let name = file.as_os_str().as_encoded_bytes();
        name.ends_with(b".rcgu.o") || name.ends_with(b".rlib")
    };
    line.inputs().iter().any(|it| is_of_rustc(&it.path)).then(rust_lld_on_path)?
}

/// The LLD that is likeliest to read `bitcode`, which may be empty.
fn lld_for(bitcode: &[u8]) -> Option<PathBuf> {
    let for_rust =
        || rust_lld_on_path().or_else(|| bitcode.contains_str("rustc version").then(of_rustup)?);
    let for_clang = || {
        llvm::installed("ld.lld", llvm::clang_version(bitcode))
            .into_iter()
            .find(|it| is_another(it))
    };
    for_rust().or_else(for_clang).or_else(of_rustup)
}

/// rustc puts its own linker on the `PATH` of the programs that it runs.
fn rust_lld_on_path() -> Option<PathBuf> {
    which::which_all("rust-lld").ok()?.find(|it| is_another(it))
}

fn of_rustup() -> Option<PathBuf> {
    let answer = process::succeed(Command::new("rustc").args(["--print", "target-libdir"])).ok()?;
    let libraries: &Path = answer.stdout.trim_ascii_end().to_path().ok()?;
    which::which(libraries.with_file_name("bin").join("rust-lld")).ok()
}

/// Whether `linker` is not just another name for a program of ours.
fn is_another(linker: &Path) -> bool {
    let (real, this) = (llvm::real_path(linker), env::current_exe().unwrap_or_default());
    real != llvm::real_path(&this) && !Name::of(&real).is("consthoist")
}
