//! The toolchain of `tune`: an llc that can read the input.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use consthoist::Size;
use consthoist::target::Target;
use rayon::prelude::*;

use crate::binary::{Footprint, Product};
use crate::measure::{Capture, Latitude, Switches, Toolchain};
use crate::{llvm, process};

const FLAGS: [&str; 6] =
    ["-O2", "-function-sections", "-disable-constant-hoisting", "-filetype=obj", "-o", "-"];
const NONE_FOUND: &str = "there is no llc or llc-NN on the PATH; install LLVM \
    (`apt install llvm`, `dnf install llvm`, `brew install llvm`), or name one with --llc";

pub(super) struct Llc<'a> {
    program: PathBuf,
    flags: &'a [OsString],
    target: Option<&'a dyn Target>,
    plain: Product,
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

    pub(super) fn name(&self) -> impl std::fmt::Display {
        self.program.file_name().unwrap_or_default().display()
    }
}

fn compile(program: &Path, flags: &[OsString], ir: &[u8]) -> Result<Product> {
    Product::read(process::filter(Command::new(program).args(FLAGS).args(flags), ir)?.stdout)
}

/// Only bytes count, and no function may grow.
impl Toolchain for Llc<'_> {
    fn latitude(&self) -> Latitude<'_> {
        Latitude { target: self.target, may_slow_down: true, ..Latitude::default() }
    }

    fn plain(&self) -> &Product {
        &self.plain
    }

    /// The plain product is itself made by this route.
    fn reproduce(&self, _: &Capture) -> Result<Product> {
        Ok(self.plain.clone())
    }

    fn compile(&self, _: Switches, modules: &[Vec<u8>]) -> Result<Vec<Product>> {
        let (program, flags) = (&self.program, self.flags);
        modules.par_iter().with_max_len(1).map(|ir| compile(program, flags, ir)).collect()
    }

    fn size(&self, variant: &Footprint, _: &Footprint) -> Size {
        Size { code: variant.code, pool: variant.pool + variant.table + variant.outlined }
    }

    fn weigh(&self, product: &Product, plain: &Product) -> Result<Option<u64>> {
        Ok(product.weight_by_functions(plain))
    }
}
