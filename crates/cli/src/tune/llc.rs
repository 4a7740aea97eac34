//! Finds an llc that can read the input.

use std::cmp::Reverse;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;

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
    pub(super) fn find(
        chosen: Option<&Path>,
        flags: &'a [OsString],
        ir: &[u8],
    ) -> Result<(Llc<'a>, Sizes)> {
        let mut first_error = None;
        for program in chosen.map_or_else(|| installed(ir), |program| vec![program.to_owned()]) {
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

/// Each llc in the order of the `PATH`. Within a folder, the version of the clang that wrote `ir`
/// comes first, then the newest, and last plain `llc`, which is often older than the others.
fn installed(ir: &[u8]) -> Vec<PathBuf> {
    let number = |text: &[u8]| text.to_str().ok()?.parse::<u32>().ok();
    let writer = ir.rsplit_once_str("clang version ");
    let writer = writer.and_then(|(_, rest)| number(rest.split_once_str(".")?.0));
    let mut found = Vec::new();
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let names =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut versions: Vec<u32> = names
            .filter_map(|name| number(name.as_encoded_bytes().strip_prefix(b"llc-")?))
            .collect();
        versions.sort_by_key(|&version| Reverse((Some(version) == writer, version)));
        let names = versions.iter().map(|version| format!("llc-{version}")).chain(["llc".into()]);
        found.extend(names.flat_map(|name| which::which(folder.join(name))));
    }
    found
}
