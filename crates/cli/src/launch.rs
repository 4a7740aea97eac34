//! What `consthoist cc` and `consthoist-ld` have in common. Each runs the user's own command first,
//! so that its messages, files and exit status are what they would be without us, and then tries to
//! make its output smaller. Whatever goes wrong after that, the build goes on with what it has.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};
use std::{fmt, io};

use anyhow::{Error, Result, anyhow};
use clap::builder::FalseyValueParser;
use indicatif::ProgressBar;

use crate::measure::{self, Budget, Capture, Toolchain, Winner};
use crate::stats::{Details, Record, Saving, Step};
use crate::{failure, files, keep, process};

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
    /// Add what became of each output to this file, for `consthoist stats`
    #[arg(long, value_name = "FILE", env = "CONSTHOIST_LOG")]
    log: Option<PathBuf>,
    /// Keep the IR of each output in this folder, before and after, for `explain` and `check`
    #[arg(long, value_name = "FOLDER", env = "CONSTHOIST_KEEP")]
    keep: Option<PathBuf>,
    /// The folder of llvm-dis and llvm-as, for a link with LTO [default: those of the linker's version]
    #[arg(long, value_name = "FOLDER", env = "CONSTHOIST_LLVM_BIN")]
    pub(crate) llvm_bin: Option<PathBuf>,
}

/// As the context of an error, says which output stays as it is.
#[derive(Debug)]
pub(crate) struct Subject {
    pub(crate) step: Step,
    pub(crate) output: PathBuf,
    /// What a message calls it.
    pub(crate) name: String,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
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
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        self.say_why(&error, "the output is unchanged");
        if let Some(Subject { step, output, name }) = error.downcast_ref() {
            let reason = first_line(&error);
            let reason = reason.strip_prefix(&format!("{name}: ")).unwrap_or(&reason);
            self.report(*step, output, None, Details::unchanged(reason));
        }
        None
    }

    pub(crate) fn say_why(&self, reason: &Error, consequence: &str) {
        if !self.quiet {
            failure::say(&format!("consthoist: {}; {consequence}", first_line(reason)));
        }
    }

    pub(crate) fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// The smallest form of the module that was captured for `output`, if that beats the plain product,
    /// and what there is to tell of it.
    pub(crate) fn measure(
        &self,
        output: &Path,
        capture: &Capture,
        toolchain: &dyn Toolchain,
        usual: Budget,
    ) -> Result<(Option<Winner>, Details)> {
        let budget = if self.tune { Budget::TUNE } else { usual };
        let found = measure::smallest(capture, toolchain, budget, &ProgressBar::hidden())?;
        let mut details = match &found {
            Ok(winner) if self.has_log() => winner.account(capture),
            Ok(_) => Details::default(),
            Err(reason) => Details::unchanged(reason),
        };
        let winner = found.ok();
        if let Some(folder) = &self.keep {
            let features = toolchain.latitude().default_features;
            details.kept =
                complain(keep::write(folder, output, capture, winner.as_ref(), features));
        }
        Ok((winner, details))
    }

    /// Tells the user who asked what has become of `output`.
    pub(crate) fn report(
        &self,
        step: Step,
        output: &Path,
        bytes: Option<Saving>,
        details: Details,
    ) {
        if let Some(bytes) = bytes.filter(|_| self.verbose) {
            failure::say(&format!("consthoist: {}: {bytes}", files::name(output)));
        }
        if let Some(log) = &self.log {
            complain(Record::new(step, output, bytes, details).append_to(log));
        }
    }
}

/// A report that cannot be written is no reason for a build to fail.
fn complain<T: Default>(outcome: Result<T>) -> T {
    outcome.inspect_err(|error| failure::say(&format!("consthoist: {error:#}"))).unwrap_or_default()
}

fn first_line(error: &Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().to_owned()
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
