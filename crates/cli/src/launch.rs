//! What `consthoist cc` and `consthoist-ld` have in common. Each runs the user's own command first,
//! so that its messages, files and exit status are what they would be without us, and then tries to
//! make its output smaller. Whatever goes wrong after that, the build goes on with what it has.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::{Error, Result, anyhow};
use clap::builder::FalseyValueParser;
use indicatif::ProgressBar;

use crate::measure::{self, Budget, Capture, Toolchain, Winner};
use crate::stats::{Saving, Step};
use crate::{failure, files, process};

/// Each is an environment variable too, which is the only way to tell a linker.
#[derive(clap::Args)]
pub(crate) struct LaunchArgs {
    /// Search for smaller plans than the planner's own, in about twice the time
    #[arg(long, env = "CONSTHOIST_TUNE", value_parser = FalseyValueParser::new())]
    tune: bool,
    /// Do not say when consthoist cannot help
    #[arg(short, long, env = "CONSTHOIST_QUIET", value_parser = FalseyValueParser::new())]
    quiet: bool,
    /// Print the bytes of each output with and without consthoist
    #[arg(short, long, env = "CONSTHOIST_VERBOSE", value_parser = FalseyValueParser::new())]
    verbose: bool,
    /// Add those bytes to this file, for `consthoist stats`
    #[arg(long, value_name = "FILE", env = "CONSTHOIST_LOG")]
    log: Option<PathBuf>,
    /// The folder of llvm-dis and llvm-as, for a link with LTO [default: those of the linker's version]
    #[arg(long, value_name = "FOLDER", env = "CONSTHOIST_LLVM_BIN")]
    pub(crate) llvm_bin: Option<PathBuf>,
}

impl LaunchArgs {
    /// Runs the `original` command, and after it `improve`, which may change what it printed.
    pub(crate) fn run(
        &self,
        original: impl FnOnce() -> Result<Output>,
        improve: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> ExitCode {
        let mut output = match original() {
            Ok(output) => output,
            Err(error) => return not_started(&error),
        };
        if output.status.success() {
            self.excuse(without_panic(|| improve(&mut output.stdout)));
        }
        match files::print(|out| out.write_all(&output.stdout)) {
            Err(error) if output.status.success() => failure::report(&error),
            _ => process::exit_code(output.status),
        }
    }

    /// Says in one line why an output stays as it is, if `outcome` is an error.
    pub(crate) fn excuse<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.inspect_err(|reason| self.say_why(reason, "the output is unchanged")).ok()
    }

    pub(crate) fn say_why(&self, reason: &Error, consequence: &str) {
        if !self.quiet {
            let reason = format!("{reason:#}");
            let reason = reason.lines().next().unwrap_or_default();
            failure::say(&format!("consthoist: {reason}; {consequence}"));
        }
    }

    /// The smallest form of the captured module, if that beats the plain product.
    pub(crate) fn measure(
        &self,
        capture: &Capture,
        toolchain: &dyn Toolchain,
        usual: Budget,
    ) -> Result<Option<Winner>> {
        let budget = if self.tune { Budget::TUNE } else { usual };
        measure::smallest(capture, toolchain, budget, &ProgressBar::hidden())
    }

    /// Tells the user who asked how large `output` is, and how large it would be without us.
    pub(crate) fn report(&self, step: Step, output: &Path, plain: u64, ours: u64) {
        let saving = Saving { plain, ours };
        if self.verbose {
            failure::say(&format!("consthoist: {}: {saving}", files::name(output)));
        }
        if let Some(Err(error)) = self.log.as_deref().map(|log| saving.append(step, output, log)) {
            failure::say(&format!("consthoist: {error:#}"));
        }
    }
}

/// Runs the user's command. Its standard output is held back, since that may describe the code.
pub(crate) fn attempt(original: &mut Command) -> Result<Output> {
    process::run(original.stdout(Stdio::piped()))
}

/// Makes the `original` command take the place of this process.
pub(crate) fn pass_through(original: &mut Command) -> ExitCode {
    process::replace_with(original).unwrap_or_else(|error| not_started(&error))
}

/// Reports a program that cannot be run, with the exit status that a shell would give.
pub(crate) fn not_started(error: &Error) -> ExitCode {
    failure::show(error);
    let kind = error.downcast_ref().map_or(io::ErrorKind::NotFound, io::Error::kind);
    ExitCode::from(if kind == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// A bug of ours is no reason for a build to fail.
fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    drop(panic::take_hook());
    result.unwrap_or_else(|_| Err(anyhow!("the pass failed, which is a bug in consthoist")))
}
