//! `consthoist-ld`: stands in for the linker. It finds the real one, runs it, and shrinks its
//! image.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use consthoist_objects::{FileKind, is_file_for_arm};

use super::arguments::split_flavor;
use super::line::LinkLine;
use super::{Context, Link};
use crate::{Launched, Launcher, StartError, launch, llvm, process};

/// Settings that a compiler driver would know, but that cannot be read from a linker's arguments.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkerSettings {
    /// The real linker. By default it is the LLD that is likeliest to read the link's bitcode.
    pub program: Option<PathBuf>,
    /// Whether LTO may merge more global variables than it does by default. This has to be asked
    /// for, since a linker is not told of `-mno-global-merge`.
    pub may_merge: bool,
}

impl Launcher<'_> {
    /// Runs a linker, which may be ld.lld or GNU ld, and makes its image smaller.
    pub fn link(
        &self,
        linker: &LinkerSettings,
        arguments: &[OsString],
    ) -> Result<Launched, StartError> {
        let (_, arguments) = split_flavor(arguments);
        let line = LinkLine::new(arguments);
        let bitcode = line.first_bitcode();
        let found = || find_linker(bitcode.as_deref().unwrap_or_default());
        let program = linker.program.clone().or_else(found).ok_or(StartError::NoLinker)?;
        let mut original = Command::new(&program);
        // Under a name without `ld.lld` in it, LLD has to be told which linker to be.
        if program.file_stem().is_some_and(|name| name == "rust-lld" || name == "lld") {
            original.args(["-flavor", "gnu"]);
        }
        original.args(arguments);

        let first_object = line.inputs().into_iter().find(|it| it.kind == FileKind::Object);
        let is_of_interest = bitcode.is_some()
            || self.observer.wants_details()
            || first_object.is_none_or(|it| is_file_for_arm(&it.path));
        let Some(scratch) = is_of_interest.then(|| self.ok_or_note(process::scratch())).flatten()
        else {
            return Ok(Launched::Skipped(original));
        };
        let context =
            Context { launch: self, may_merge: &|| linker.may_merge, scratch: scratch.path() };
        let output = launch::run_user_command(&mut original)?;
        Ok(self.finish(output, |stdout| Link::new(&original).improve(&context, stdout)))
    }
}

/// The linker that is likeliest to read `bitcode`, which may be empty.
fn find_linker(bitcode: &[u8]) -> Option<PathBuf> {
    // rustc puts its own linker on the PATH of the programs that it runs.
    let for_rust = || {
        which::which("rust-lld")
            .ok()
            .or_else(|| bitcode.contains_str("rustc version").then(rustup_linker)?)
    };
    let this = env::current_exe().map(|path| llvm::real_path(&path)).ok();
    let is_another = |linker: &PathBuf| Some(llvm::real_path(linker)) != this;
    let for_clang =
        || llvm::installed("ld.lld", llvm::clang_version(bitcode)).into_iter().find(is_another);
    for_rust().or_else(for_clang).or_else(rustup_linker)
}

fn rustup_linker() -> Option<PathBuf> {
    let answer = process::succeed(Command::new("rustc").args(["--print", "target-libdir"])).ok()?;
    let libraries: &Path = answer.stdout.trim_ascii_end().to_path().ok()?;
    which::which(libraries.with_file_name("bin").join("rust-lld")).ok()
}
