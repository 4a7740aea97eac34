//! Finds an llc that can read the input.

use std::cmp::Reverse;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use super::sizes::{Sizes, compile};

const FLAGS: [&str; 6] =
    ["-O2", "-function-sections", "-disable-constant-hoisting", "-filetype=obj", "-o", "-"];
const NONE_FOUND: &str = "there is no llc or llc-NN on the PATH; install LLVM \
    (`apt install llvm`, `dnf install llvm`, `brew install llvm`), or name one with --llc";

pub(super) struct Llc<'a> {
    program: PathBuf,
    flags: &'a [OsString],
}

impl<'a> Llc<'a> {
    /// The `chosen` llc, or else the first on the `PATH` that compiles `ir`, and what it made of it.
    /// A system's plain `llc` is often too old for the clang beside it.
    pub(super) fn find(
        chosen: Option<&Path>,
        flags: &'a [OsString],
        ir: &[u8],
    ) -> Result<(Llc<'a>, Sizes)> {
        let mut first_error = None;
        for program in chosen.map_or_else(installed, |program| vec![program.to_owned()]) {
            let llc = Llc { program, flags };
            match compile(&mut llc.command(), ir) {
                Ok(sizes) => return Ok((llc, sizes)),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!(NONE_FOUND)))
    }

    /// Turns IR on standard input into an object file on standard output.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(FLAGS).args(self.flags);
        command
    }

    pub(super) fn name(&self) -> impl std::fmt::Display {
        self.program.file_name().unwrap_or_default().display()
    }
}

/// `llc`, and then each `llc-NN` from the newest down.
fn installed() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&path).flat_map(|folder| folder.read_dir()).flatten().flatten();
    let mut versions: Vec<u32> = entries
        .filter_map(|entry| entry.file_name().to_str()?.strip_prefix("llc-")?.parse().ok())
        .collect();
    versions.sort_by_key(|&version| Reverse(version));
    versions.dedup();
    let versioned = versions.iter().map(|version| format!("llc-{version}"));
    ["llc".to_owned()].into_iter().chain(versioned).flat_map(which::which).collect()
}
