//! `consthoist tune`: chooses each function's plan by compiling several with llc.
//!
//! The input is an IR module, and the output is the text of its smallest variant.
//! [`crate::measure`] does the search.

mod llc;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use consthoist::ir::Module;
use consthoist::target::Target;
use llc::Llc;

use crate::measure::{self, Budget, Capture, Permissions, Toolchain};
use crate::{Progress, Saving};

/// How to [`tune`].
#[derive(Clone, Copy)]
pub struct TuneSettings<'a> {
    /// By default, the first llc on the `PATH` that compiles the module.
    pub llc: Option<&'a Path>,
    /// More arguments for llc.
    pub llc_arguments: &'a [OsString],
    /// The target to plan for, if not the module's own. `llc_arguments` has to select it too.
    pub target: Option<&'a dyn Target>,
    /// The most plans to compile for one function. Fewer than two count as two.
    pub tries: usize,
    /// The user's promise that all code runs where it was linked, and that constant data can always
    /// be read. Without it, only a function that already reads constant data may get a table of
    /// floats.
    pub no_ram_code: bool,
}

/// The smallest form of a module.
#[non_exhaustive]
pub struct Tuned {
    /// The module's text, which is the input's if nothing measured smaller.
    pub ir: Vec<u8>,
    /// The bytes of code and constant pools, without hoisting and after tuning.
    pub bytes: Saving,
    /// How many functions were changed.
    pub changed_functions: usize,
    /// The llc that was used for measuring.
    pub llc: PathBuf,
}

/// Why a module could not be tuned. Each variant holds the first messages of llc, or the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TuneError {
    /// No llc compiles the module as it is.
    #[error("{0}")]
    NoCompiler(String),
    /// A variant of the module failed to compile, or failed the checker.
    #[error("{0}")]
    Search(String),
}

/// Compiles several plans for each function of `module`, and keeps the smallest.
pub fn tune(
    module: Module,
    settings: &TuneSettings<'_>,
    progress: &dyn Fn(Progress),
) -> Result<Tuned, TuneError> {
    let llc = Llc::find(settings.llc, settings.llc_arguments, settings.target, module.source())
        .map_err(|error| TuneError::NoCompiler(format!("{error:#}")))?;
    let capture = Capture::of_file(module);
    let permissions = Permissions { no_ram_code: settings.no_ram_code, ..llc.permissions() };
    let budget = Budget::of(settings.tries.max(2));
    let found = measure::smallest(&capture, &llc, permissions, budget, progress)
        .map_err(|error| TuneError::Search(format!("{error:#}")))?;
    let plain = llc.plain().code;
    let (changed_functions, ours, ir) = match found {
        Ok(winner) => (winner.functions(), winner.object.code, winner.ir),
        Err(_) => (0, plain, capture.unchanged().to_vec()),
    };
    Ok(Tuned { ir, bytes: Saving { plain, ours }, changed_functions, llc: llc.program })
}
