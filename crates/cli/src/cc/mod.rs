//! `consthoist cc`: a compiler launcher.
//!
//! Only clang knows what a clang command line means, so its driver tells us the jobs that it ran,
//! with every name and default worked out. Each job that made optimized code is then run in two
//! halves, with the measurer between them, and a link with LTO goes to [`crate::link`].

mod compile;
mod invocation;
mod job;
mod listing;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use invocation::Invocation;
use job::Job;

use crate::launch::{self, LaunchArgs};
use crate::link::Link;
use crate::process;

const EXAMPLES: &str = "\
Examples:
  make CC=\"consthoist cc clang\"
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER=\"consthoist;cc\" -DCMAKE_CXX_COMPILER_LAUNCHER=\"consthoist;cc\"";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct CcArgs {
    #[command(flatten)]
    launch: LaunchArgs,
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(CcArgs { launch, command }: &CcArgs) -> ExitCode {
    let invocation = Invocation::new(command);
    let scratch = (!invocation.runs_no_job()).then(|| launch.excuse(process::scratch()));
    let Some(scratch) = scratch.flatten() else {
        return launch::pass_through(&mut invocation.original());
    };
    let (scratch, log) = (scratch.path(), scratch.path().join("jobs"));
    launch.run(&mut invocation.logging_to(&log), |stdout| {
        let jobs = jobs(&invocation, &fs::read(&log).unwrap_or_default(), scratch)?;
        Build { invocation: &invocation, launch, scratch }.improve(&jobs, stdout)
    })
}

/// The jobs of a command that has run. Most commands have one, which is in the `log`. Where there
/// are more, the files between them are gone, so the driver is asked to name them anew.
fn jobs(invocation: &Invocation<'_>, log: &[u8], scratch: &Path) -> Result<Vec<Job>> {
    let logged = listing::jobs(log).unwrap_or_default();
    // A cache may run the preprocessor, and then take the object file from its store.
    if let [job] = &logged[..]
        && !job.is_abridged()
        && (!job.preprocesses() || invocation.seems_to_preprocess())
    {
        return Ok(logged);
    }
    ensure!(!invocation.reads_arguments_from_pipe(), "a response file is a pipe");
    let answer = process::capture(&mut invocation.question(scratch))?;
    match listing::is_from_clang(&answer) {
        true => Ok(listing::jobs(&answer.stderr).unwrap_or_default()),
        false if invocation.seems_to_compile() => bail!("the compiler is not clang"),
        false => Ok(Vec::new()),
    }
}

struct Build<'a> {
    invocation: &'a Invocation<'a>,
    launch: &'a LaunchArgs,
    scratch: &'a Path,
}

impl Build<'_> {
    fn improve(&self, jobs: &[Job], stdout: &mut Vec<u8>) -> Result<()> {
        let link = self.link_with_lto(jobs)?;
        if link.is_none() && !jobs.iter().any(Job::makes_optimized_code) {
            return Ok(());
        }
        let mut changed: Vec<&Path> = Vec::new();
        for job in jobs {
            let is_stale = changed.iter().any(|file| job.mentions(file));
            if is_stale || job.output().is_some_and(|file| file.starts_with(self.scratch)) {
                self.repeat(job)?;
            }
            let is_smaller = job.makes_optimized_code()
                && self.launch.excuse(compile::improve(job, self.launch, self.scratch, stdout))
                    == Some(true);
            changed.extend(job.output().filter(|_| is_stale || is_smaller));
        }
        link.map_or(Ok(()), |link| link.improve(self.launch, self.scratch, stdout))
    }

    /// The last job, if it is a link that generates code.
    fn link_with_lto(&self, jobs: &[Job]) -> Result<Option<Link>> {
        let Some(job) = jobs.last().filter(|job| job.may_link()) else { return Ok(None) };
        let link = Link::new(job.command());
        if link.is_by_stand_in()
            || !jobs.iter().any(Job::is_for_lto) && link.first_bitcode().is_none()
        {
            return Ok(None);
        }
        ensure!(link.is_by_lld(), "with LTO, the linker has to be ld.lld");
        Ok(Some(if self.invocation.has("-mno-global-merge") {
            link.without_merging()
        } else {
            link
        }))
    }

    /// Runs a job again. What it has to say was said the first time.
    fn repeat(&self, job: &Job) -> Result<()> {
        process::succeed(&mut job.command()).map(drop).inspect_err(|_| {
            // A job that fails may take its earlier output with it.
            _ = process::capture(&mut self.invocation.original());
        })
    }
}
