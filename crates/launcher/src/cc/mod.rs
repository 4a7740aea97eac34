//! The compiler launcher, which is `consthoist cc`.
//!
//! Only clang knows what a clang command line means, so its driver tells us the jobs that it ran,
//! with every name and default worked out. The IR of each job that made optimized code then goes to
//! the measurer, and a link goes to [`crate::link`]. Of GCC's jobs, only the link concerns us.

mod back_end;
mod compile;
mod dump;
mod fast_math;
mod invocation;
mod job;
mod listing;
mod numbering;
mod worker;

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Output, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use dump::Dump;
use invocation::Invocation;
use job::Job;
use tempfile::TempDir;

use crate::launch::{self, Subject};
use crate::link::{self, Link};
use crate::{Details, Launched, Launcher, StartError, Step, files, process};

impl Launcher<'_> {
    /// Runs a `compiler`, which may be clang or GCC for Arm, and makes its objects and images smaller.
    pub fn compile(
        &self,
        compiler: &OsStr,
        arguments: &[OsString],
    ) -> Result<Launched, StartError> {
        let command = [&[compiler.to_owned()], arguments].concat();
        let invocation = Invocation::new(&command);
        let scratch = (!invocation.runs_no_job()).then(|| self.excuse(process::scratch()));
        let Some(scratch) = scratch.flatten() else {
            return Ok(Launched::Skipped(invocation.original()));
        };
        let (scratch, dump) = (scratch.path(), invocation.dump(scratch.path()));
        let build = Build {
            invocation: &invocation,
            launch: self,
            scratch,
            dump,
            temporaries: OnceCell::new(),
        };
        let (output, logged) = build.run_original()?;
        Ok(self.finish(output, |stdout| build.improve(&build.jobs(&logged)?, stdout)))
    }
}

struct Build<'a> {
    invocation: &'a Invocation<'a>,
    launch: &'a Launcher<'a>,
    scratch: &'a Path,
    dump: Option<Dump>,
    /// Where the driver names the files between its jobs, once it has been asked. A map or a listing may
    /// show those names, so this is not within our `scratch` folder, and is named as a driver would.
    temporaries: OnceCell<TempDir>,
}

impl Build<'_> {
    /// Runs the user's command, and returns the jobs that it logged. It runs again without the flags of the
    /// dump if the compiler has refused those, or has recorded them in its output.
    fn run_original(&self) -> Result<(Output, Vec<Job>), StartError> {
        let Build { invocation, dump, .. } = self;
        let [first_log, second_log] = ["jobs", "jobs-again"].map(|name| self.scratch.join(name));
        let output = launch::attempt(&mut invocation.watched(&first_log, dump.as_ref()))?;
        let (jobs, has_failed) = (logged_jobs(&first_log), !output.status.success());
        let mut again = invocation.watched(&second_log, None);
        let output = match dump {
            Some(dump) if has_failed && !dump.is_understood_by(invocation.compiler()) => {
                launch::attempt(&mut again)?
            }
            // The first run has shown the messages.
            Some(_) if !has_failed && jobs.iter().any(Job::records_command_line) => {
                process::capture(&mut again)?
            }
            _ => return Ok((output, jobs)),
        };
        Ok((output, logged_jobs(&second_log)))
    }

    /// The jobs of a command that has run. Most commands have one, which it has `logged`. Where there
    /// are more, the files between them are gone, so the driver is asked to name them anew.
    fn jobs(&self, logged: &[Job]) -> Result<Vec<Job>> {
        let invocation = self.invocation;
        // A cache may run the preprocessor, and then take the object file from its store.
        if let [job] = logged
            && !job.is_abridged()
            && (!job.preprocesses() || invocation.seems_to_preprocess())
        {
            return Ok(vec![
                self.dump.iter().fold(job.clone(), |job, it| job.without_flags(&it.flags)),
            ]);
        }
        let source = invocation.apparent_source();
        let name = source.unwrap_or(invocation.compiler().as_ref());
        let ask = || {
            ensure!(!invocation.reads_arguments_from_pipe(), "a response file is a pipe");
            let jobs = self.ask(&[])?;
            ensure!(jobs.is_some() || source.is_none(), "the compiler is not clang");
            Ok(jobs.unwrap_or_default())
        };
        let subject =
            || Subject { step: Step::Compile, output: name.into(), name: files::name(name) };
        ask().with_context(subject)
    }

    /// The jobs that the command would have with `more` flags. `None` if the compiler is neither clang nor
    /// a GCC for Arm.
    fn ask(&self, more: &[&str]) -> Result<Option<Vec<Job>>> {
        let folder = match self.temporaries.get() {
            Some(folder) => folder.path(),
            None => {
                let new = process::temporary_folder("cc")?;
                self.temporaries.get_or_init(|| new).path()
            }
        };
        let mut answer = process::capture(&mut self.invocation.question(folder, more))?;
        if listing::is_from_clang(&answer) {
            return Ok(Some(listing::jobs(&answer.stderr).unwrap_or_default()));
        }
        if !listing::is_from_gcc_for_arm(&answer) {
            return Ok(None);
        }
        if let Some(command) = self.invocation.with_files_named() {
            answer = process::capture(&mut Invocation::new(&command).question(folder, more))?;
        }
        Ok(Some(listing::jobs_of_gcc(&answer.stderr)))
    }

    fn improve(&self, jobs: &[Job], stdout: &mut Vec<u8>) -> Result<()> {
        let Build { launch, scratch, .. } = *self;
        self.report_passed_over(jobs);
        let compiles_for_link =
            || jobs.len() > 1 && read_link(jobs).is_some_and(|link| may_gain(&link, jobs));
        if jobs.iter().any(Job::makes_optimized_code) || compiles_for_link() {
            self.refuse_unrepeatable(jobs)?;
            self.improve_compiles(jobs, stdout)?;
        }
        // Only now are all its inputs there.
        let Some(link) = read_link(jobs) else { return Ok(()) };
        if !may_gain(&link, jobs) {
            link.report_untouched(launch);
            return Ok(());
        }
        link.improve(&link::Context { launch, may_merge: &|| self.may_merge(), scratch }, stdout)
    }

    /// Logs the compiles in which there is nothing for us.
    fn report_passed_over(&self, jobs: &[Job]) {
        for (job, reason) in jobs.iter().filter_map(|job| Some((job, job.reason_to_pass()?))) {
            let name = self.logged_name(job);
            self.launch.report(Step::Compile, name, None, Details::unchanged(reason));
        }
    }

    /// Fails if jobs may have to run again, and one of them cannot.
    fn refuse_unrepeatable(&self, jobs: &[Job]) -> Result<()> {
        let may_be_renewed = |job: &&Job| job.makes_optimized_code() || self.has_lost_output(job);
        let is_fed = |job: &Job| jobs.iter().filter(may_be_renewed).any(|it| it.feeds(job));
        let reason =
            jobs.iter().find_map(Job::reason_not_to_repeat).filter(|_| jobs.iter().any(is_fed));
        let Some((reason, last)) = reason.zip(jobs.last()) else { return Ok(()) };
        let output = self.logged_name(last);
        let step = if last.may_link() { Step::Link } else { Step::Compile };
        Err(anyhow!(reason).context(Subject {
            step,
            output: output.into(),
            name: files::name(output),
        }))
    }

    /// Improves each job that compiles, and repeats those whose outputs are gone or whose inputs are new.
    ///
    /// A repeated compile writes its side files anew, and may give them and its object another time or
    /// random stamp. So all that follows from it is repeated too, the link included. The outputs then
    /// agree with each other, whether or not anything gets smaller.
    fn improve_compiles(&self, jobs: &[Job], stdout: &mut Vec<u8>) -> Result<()> {
        let (mut renewed, mut printed) = (Vec::<&Job>::new(), Vec::new());
        for job in jobs {
            let is_stale = self.has_lost_output(job) || renewed.iter().any(|it| it.feeds(job));
            if is_stale {
                let more = self.repeat(job).with_context(|| files::name(job.source()))?;
                printed.extend(&more);
                // A linker prints its map and its use of memory, which are now those of the new image.
                if job.may_link() && !more.is_empty() {
                    stdout.clone_from(&printed);
                }
            }
            let is_smaller = job.makes_optimized_code() && {
                let ir = self.dump.as_ref().filter(|_| jobs.len() == 1).and_then(Dump::read);
                let output = self.logged_name(job);
                let outcome = compile::improve(job, ir, output, self.launch, self.scratch, stdout);
                let (output, name) = (output.into(), files::name(job.source()));
                self.launch.excuse(outcome.context(Subject { step: Step::Compile, output, name }))
                    == Some(true)
            };
            renewed.extend((is_stale || is_smaller).then_some(job));
        }
        Ok(())
    }

    /// Whether the output of `job` was only for the next job, so that the driver has removed it.
    fn has_lost_output(&self, job: &Job) -> bool {
        job.output()
            .zip(self.temporaries.get())
            .is_some_and(|(file, folder)| file.starts_with(folder))
    }

    /// The output of `job`, or its source where that is a stream or a temporary file.
    fn logged_name<'j>(&self, job: &'j Job) -> &'j Path {
        job.output().filter(|_| !self.has_lost_output(job) && !job.prints()).unwrap_or(job.source())
    }

    /// The driver tells no linker of `-mno-global-merge`, which may come from a configuration file. So it
    /// is asked how it would compile.
    fn may_merge(&self) -> bool {
        let jobs = self.ask(&["-c", "-x", "c", "-", "-x", "none"]).ok().flatten();
        jobs.is_some_and(|jobs| !jobs.is_empty() && !jobs.iter().any(Job::forbids_merging))
    }

    /// Runs a job again, and returns its standard output. It has given its messages the first time, and so
    /// adds nothing to a report.
    fn repeat(&self, job: &Job) -> Result<Vec<u8>> {
        let files = job.appended_files().into_iter().filter(|file| file.is_file());
        let lengths: Vec<_> =
            files.filter_map(|it| Some((it.metadata().ok()?.len(), it))).collect();
        let output = process::succeed(job.command().stdin(Stdio::null())).inspect_err(|_| {
            // A job that fails may take its earlier output with it.
            _ = process::capture(&mut self.invocation.original());
        })?;
        for (length, file) in lengths {
            _ = File::options().write(true).open(file).and_then(|it| it.set_len(length));
        }
        Ok(output.stdout)
    }
}

fn logged_jobs(log: &Path) -> Vec<Job> {
    listing::jobs(&fs::read(log).unwrap_or_default()).unwrap_or_default()
}

/// The link that ends these `jobs`, unless `consthoist-ld` has done it.
fn read_link(jobs: &[Job]) -> Option<Link> {
    let link = Link::new(&jobs.last().filter(|job| job.may_link())?.command());
    (!link.is_by_stand_in()).then_some(link)
}

/// Whether the `link` that ends these `jobs` generates code or has pools to share.
fn may_gain(link: &Link, jobs: &[Job]) -> bool {
    jobs.iter().any(Job::is_for_lto) || link.is_for_cortex_m() || link.has_bitcode()
}
