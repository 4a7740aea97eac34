//! What compiles and links have in common: the settings, the call of the measurer, and turning our
//! own failures into notes so that the build goes on.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fmt, io};

use anyhow::{Error, Result, anyhow};

use crate::measure::{self, Budget, Capture, Toolchain, Winner};
use crate::{Details, Observer, Report, Saving, Step, keep, process};

/// Runs [compilers](Launcher::compile) and [linkers](Launcher::link).
pub struct Launcher<'a> {
    /// The user's options.
    pub settings: Settings,
    /// Receives a report on each output, and any notes.
    pub observer: &'a dyn Observer,
}

/// What the user has chosen. The defaults are safe for any program.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Searches for smaller plans than the planner's own, in about twice the time.
    pub tune: bool,
    /// The user's promise that all code runs where it was linked, and that constant data can always
    /// be read.
    pub no_ram_code: bool,
    /// Leaves each function its own literal pool.
    pub no_shared_pools: bool,
    /// Whether the build is known to optimize for size, as Cargo's profile may say. A link may then
    /// trade an instruction for a load in code whose object does not tell how it was optimized.
    pub is_built_for_size: bool,
    /// A folder in which to keep the IR of each output, before and after.
    pub keep: Option<PathBuf>,
    /// The folder of llvm-dis and llvm-as. By default, those of the linker's version are looked for.
    pub llvm_bin: Option<PathBuf>,
    /// The absolute path of a program that starts by calling [`answer_as_lto_wrapper`](crate::answer_as_lto_wrapper),
    /// such as the caller's own. Without one, a link with GCC's LTO stays as it is.
    pub lto_wrapper_host: Option<PathBuf>,
    /// The absolute path of a program that starts by calling [`answer_as_stand_in`](crate::assembler::answer_as_stand_in).
    /// Without one, a function of GCC's keeps its word alignment when it loses its pool.
    pub assembler_host: Option<PathBuf>,
}

/// Whether the launcher ran a command or left it to the caller.
pub enum Launched {
    /// The command has run, and its diagnostics have gone to standard error. Its standard output
    /// may describe the code, so it was captured and updated; the caller has to print it.
    Finished(Output),
    /// The command has not run, since there is nothing to gain. The caller has to run it, ideally
    /// by `exec`.
    Skipped(Command),
}

/// Why the user's command could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The system would not start the `program`.
    #[error("cannot run {}", program.display())]
    Spawn {
        /// The program, as the user named it.
        program: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// No linker was named, and none is installed.
    #[error(
        "there is no ld.lld or ld.lld-NN on the PATH; install it (`apt install lld`, \
        `dnf install lld`, `brew install lld`), or name one in CONSTHOIST_LINKER"
    )]
    NoLinker,
}

/// Attached to an error as context, to identify the output that the error leaves unchanged.
#[derive(Debug)]
pub(crate) struct AffectedOutput {
    pub(crate) step: Step,
    pub(crate) output: PathBuf,
    /// The file name that the message starts with: for a compile the source, for a link the output.
    pub(crate) name: String,
}

impl fmt::Display for AffectedOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Launcher<'_> {
    /// Calls `improve` if the user's command, which gave this `output`, succeeded. `improve` may
    /// rewrite the command's files and standard output. Its errors and panics become notes.
    pub(crate) fn finish(
        &self,
        mut output: Output,
        improve: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Launched {
        if output.status.success() {
            self.ok_or_note(catch_bugs(|| improve(&mut output.stdout)));
        }
        Launched::Finished(output)
    }

    /// Turns an error into `None` and a one-line note that the output is unchanged. If the error
    /// names an [`AffectedOutput`], that output is also reported with the reason.
    pub(crate) fn ok_or_note<T>(&self, outcome: Result<T>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        self.say_why(&error, "the output is unchanged");
        if let Some(AffectedOutput { step, output, name }) = error.downcast_ref() {
            let reason = first_line(&error);
            let reason = reason.strip_prefix(&format!("{name}: ")).unwrap_or(&reason);
            self.report(*step, output, None, Details::unchanged(reason));
        }
        None
    }

    pub(crate) fn say_why(&self, reason: &Error, consequence: &str) {
        self.observer.note(&format!("{}; {consequence}", first_line(reason)));
    }

    /// Searches for the smallest variant of the module captured for `output`. Returns it if it
    /// beats the plain object, along with the details for the report. `usual` is the budget without
    /// `--tune`.
    pub(crate) fn measure(
        &self,
        output: &Path,
        capture: &Capture,
        toolchain: &dyn Toolchain,
        usual: Budget,
    ) -> Result<(Option<Winner>, Details)> {
        let budget = if self.settings.tune { Budget::TUNE } else { usual };
        let permissions = measure::Permissions {
            no_ram_code: self.settings.no_ram_code,
            ..toolchain.permissions()
        };
        let found = measure::smallest(capture, toolchain, permissions, budget, &|_| {})?;
        let mut details = match &found {
            Ok(winner) if self.observer.wants_details() => winner.details(capture),
            Ok(_) => Details::default(),
            Err(reason) => Details::unchanged(reason),
        };
        let winner = found.ok();
        if let Some(folder) = &self.settings.keep {
            let features = permissions.default_features;
            match keep::write(folder, output, capture, winner.as_ref(), features) {
                Ok(files) => details.kept = files,
                Err(error) => self.observer.complain(&format!("{error:#}")),
            }
        }
        Ok((winner, details))
    }

    pub(crate) fn report(
        &self,
        step: Step,
        output: &Path,
        bytes: Option<Saving>,
        details: Details,
    ) {
        self.observer.report(Report { step, output: output.to_owned(), bytes, details });
    }
}

/// Turns a panic into an error, since a bug of ours is no reason for a build to fail.
pub(crate) fn catch_bugs<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = |_| Err(anyhow!("the pass failed, which is a bug in consthoist"));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

pub(crate) fn first_line(error: &Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().to_owned()
}

/// Runs the user's command. Its standard output is captured, since it may describe code that we go
/// on to change.
pub(crate) fn run_user_command(original: &mut Command) -> Result<Output, StartError> {
    process::run(original.stdout(Stdio::piped()))
}
