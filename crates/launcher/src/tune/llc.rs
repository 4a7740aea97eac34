//! The [`Toolchain`] of `consthoist tune`: an llc that can read the input.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use consthoist::Size;
use consthoist::target::Target;
use rayon::prelude::*;

use crate::measure::{Capture, Permissions, Switches, Toolchain};
use crate::{llvm, process};
use consthoist_objects::{Footprint, MeasuredObject};

const FLAGS: [&str; 6] =
    ["-O2", "-function-sections", "-disable-constant-hoisting", "-filetype=obj", "-o", "-"];
const NONE_FOUND: &str = "there is no llc or llc-NN on the PATH; install LLVM \
    (`apt install llvm`, `dnf install llvm`, `brew install llvm`), or name one with --llc";

pub(super) struct Llc<'a> {
    pub(super) program: PathBuf,
    flags: &'a [OsString],
    target: Option<&'a dyn Target>,
    plain: MeasuredObject,
}

impl<'a> Llc<'a> {
    /// The `chosen` llc, or else the first on the `PATH` that compiles `ir`.
    pub(super) fn find(
        chosen: Option<&Path>,
        flags: &'a [OsString],
        target: Option<&'a dyn Target>,
        ir: &[u8],
    ) -> Result<Llc<'a>> {
        let installed = || llvm::installed("llc", llvm::clang_version(ir));
        let mut first_error = None;
        for program in chosen.map_or_else(installed, |program| vec![program.to_owned()]) {
            match compile(&program, flags, ir) {
                Ok(plain) => return Ok(Llc { program, flags, target, plain }),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        Err(first_error.unwrap_or_else(|| anyhow!(NONE_FOUND)))
    }
}

fn compile(program: &Path, flags: &[OsString], ir: &[u8]) -> Result<MeasuredObject> {
    let object = process::filter(Command::new(program).args(FLAGS).args(flags), ir)?.stdout;
    MeasuredObject::read(object).context("cannot read an object file")
}

/// Only bytes count, and no function may grow.
impl Toolchain for Llc<'_> {
    fn permissions(&self) -> Permissions<'_> {
        Permissions { target: self.target, may_slow_down: true, ..Permissions::default() }
    }

    fn plain(&self) -> &MeasuredObject {
        &self.plain
    }

    /// There is nothing to prove, since the plain object itself came from this llc and this IR.
    fn reproduce(&self, _: &Capture) -> Result<MeasuredObject> {
        Ok(self.plain.clone())
    }

    fn compile(&self, _: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>> {
        let (program, flags) = (&self.program, self.flags);
        modules.par_iter().with_max_len(1).map(|ir| compile(program, flags, ir)).collect()
    }

    fn size(&self, variant: &Footprint, _: &Footprint) -> Size {
        Size { code: variant.code, pool: variant.pool + variant.table + variant.outlined }
    }

    fn weigh(&self, object: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>> {
        Ok(object.weight_by_functions(plain))
    }
}
