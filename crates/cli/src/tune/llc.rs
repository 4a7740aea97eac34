//! Finds an llc that can read the input.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use crate::measure::Product;
use crate::{llvm, process};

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
    ) -> Result<(Llc<'a>, Product)> {
        let installed = || llvm::installed("llc", llvm::clang_version(ir));
        let mut first_error = None;
        for program in chosen.map_or_else(installed, |program| vec![program.to_owned()]) {
            let llc = Llc { program, flags };
            match llc.compile(ir) {
                Ok(product) => return Ok((llc, product)),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!(NONE_FOUND)))
    }

    pub(super) fn compile(&self, ir: &[u8]) -> Result<Product> {
        let mut command = Command::new(&self.program);
        Product::read(process::filter(command.args(FLAGS).args(self.flags), ir)?.stdout)
    }

    pub(super) fn name(&self) -> impl std::fmt::Display {
        self.program.file_name().unwrap_or_default().display()
    }
}
