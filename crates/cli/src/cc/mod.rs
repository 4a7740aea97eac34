//! `consthoist cc`: a compiler launcher.
//!
//! Only clang knows what a clang command line means, so we ask it: `-###` lists the jobs that it
//! would run, with every name and default worked out. We run those jobs, and cut each one that
//! makes optimized code in two around the pass. All that they print is held back until the last has
//! succeeded, so at any point we can still give up and run the original command.

mod compile;
mod invocation;
mod job;
mod listing;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{ExitCode, Output};

use anyhow::{Result, anyhow};
use invocation::Invocation;
use job::Job;
use listing::Listing;

use crate::{failure, process};

const EXAMPLES: &str = "\
Examples:
  make CC=\"consthoist cc clang\"
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=\"consthoist;cc\" -DCMAKE_CXX_COMPILER_LAUNCHER=\"consthoist;cc\"";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct CcArgs {
    /// Compile several plans for each function and keep the smallest, as `consthoist tune` does
    #[arg(long)]
    tune: bool,
    /// Do not say when a file is compiled without consthoist
    #[arg(short, long)]
    quiet: bool,
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Why the original command has to run.
enum Fallback {
    /// It makes no optimized code.
    NothingToDo,
    /// It does, but not in a way that we can take part in.
    CannotHelp(anyhow::Error),
    /// A job failed. If the fault is in the user's files, the compiler is the one to report it.
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Fallback {
    fn from(error: E) -> Fallback {
        Fallback::CannotHelp(error.into())
    }
}

/// What the jobs have printed so far.
#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Printed {
    /// Adds what a job printed, provided that it succeeded.
    fn add(&mut self, output: Output) -> Result<(), Fallback> {
        if !output.status.success() {
            return Err(Fallback::Failed(anyhow!("one of clang's jobs failed when run alone")));
        }
        self.stdout.extend(output.stdout);
        self.stderr.extend(output.stderr);
        Ok(())
    }
}

pub(crate) fn run(args: &CcArgs) -> ExitCode {
    let invocation = Invocation::new(&args.command);
    let note = |reason: anyhow::Error| {
        if !args.quiet {
            let (reason, compiler) = (format!("{reason:#}"), args.command[0].display());
            let reason = reason.lines().next().unwrap_or_default();
            failure::say(&format!("consthoist: {reason}; running {compiler} unchanged"));
        }
    };
    match launch(&invocation, args.tune) {
        Ok(printed) => return show(&printed),
        Err(Fallback::NothingToDo) => {}
        Err(Fallback::CannotHelp(reason)) => note(reason),
        Err(Fallback::Failed(reason)) => {
            if let Ok(Output { status, .. }) = process::run(&mut invocation.original()) {
                if status.success() {
                    note(reason);
                }
                return process::exit_code(status);
            }
        }
    }
    process::replace_with(&mut invocation.original()).unwrap_or_else(|error| {
        failure::report(&anyhow!("cannot run {}: {error}", args.command[0].display()));
        // As a shell would.
        ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    })
}

fn launch(invocation: &Invocation<'_>, tune: bool) -> Result<Printed, Fallback> {
    if invocation.stops_before_code() {
        return Err(Fallback::NothingToDo);
    }
    let give_up = |reason: anyhow::Error| match invocation.seems_to_compile() {
        true => Fallback::CannotHelp(reason),
        false => Fallback::NothingToDo,
    };
    if invocation.reads_arguments_from_pipe() {
        return Err(anyhow!("a response file is a pipe").into());
    }
    let scratch = tempfile::Builder::new().prefix("consthoist-").tempdir();
    let scratch = scratch.map_err(|error| give_up(anyhow!("no temporary folder: {error}")))?;
    process::clean_up_on_signal(scratch.path().to_owned())?;

    let answer = process::capture(&mut invocation.question(scratch.path()));
    let answer = answer.map_err(|_| Fallback::NothingToDo)?;
    let listing = Listing::parse(&answer.stderr)
        .ok_or_else(|| give_up(anyhow!("the compiler is not clang")))?;
    if !answer.status.success() || listing.has_error() {
        return Err(Fallback::NothingToDo);
    }
    if let Some(obstacle) = listing.jobs.iter().find_map(Job::obstacle) {
        return Err(obstacle.into());
    }
    if !listing.jobs.iter().any(Job::makes_optimized_code) {
        return Err(Fallback::NothingToDo);
    }
    if let Some(flag) = invocation.driver_task() {
        return Err(anyhow!("only clang's driver can carry out {flag}").into());
    }

    let stderr = if invocation.has("-v") { answer.stderr } else { listing.messages };
    let mut printed = Printed { stdout: answer.stdout, stderr };
    for job in listing.jobs {
        let job = if invocation.wants_colour() { job.in_colour() } else { job };
        if job.makes_optimized_code() {
            compile::run(&job, scratch.path(), tune, &mut printed)?;
        } else {
            printed.add(process::capture(&mut job.command())?)?;
        }
    }
    Ok(printed)
}

fn show(printed: &Printed) -> ExitCode {
    _ = io::stderr().write_all(&printed.stderr);
    crate::files::print(|out| out.write_all(&printed.stdout))
        .map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
