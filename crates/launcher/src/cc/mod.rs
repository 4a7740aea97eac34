//! `consthoist cc`: runs a compiler command, and then shrinks the objects and images that it wrote.
//!
//! Only the driver knows what its command line means, so we work from its jobs (`clang -cc1`,
//! assembler, linker), in which every file name and default is explicit.
//!
//! ```text
//! run the user's command, with job logging and, if possible, an IR dump
//!   -> get its jobs from the log, or else from `-###`
//!   -> shrink the output of each job that generated optimized code     (compile.rs)
//!   -> rerun each job whose input has changed or whose output was temporary
//!   -> shrink the link, if the last job is one                         (crate::link)
//! ```
//!
//! Of GCC's jobs, only the link is shrunk, with the help of a note that `crate::assembler` puts into
//! each object. If the link has failed for lack of room, the same steps
//! end in its rescue.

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
use bstr::ByteSlice;
use dump::Dump;
use invocation::Invocation;
use job::Job;
use tempfile::TempDir;

use crate::launch::{self, AffectedOutput};
use crate::link::{self, Link, Verdict};
use crate::program::{self, Name};
use crate::{Details, Launched, Launcher, StartError, Step, files, messages, process};

/// Words by which GCC, in any language, and clang report that the linker has failed.
const LINK_FAILURES: [&str; 2] = ["collect2", "command failed with exit code"];

impl Launcher<'_> {
    /// Runs a `compiler`, which may be clang or GCC for Arm, and makes its objects and images smaller.
    /// It may also be a linker, since a Makefile that runs one itself gets the same prefix.
    ///
    /// The command is [skipped](Launched::Skipped) if it runs beneath that of another launcher, or
    /// if the compiler is a GCC for another processor.
    pub fn compile(
        &self,
        compiler: &OsStr,
        arguments: &[OsString],
    ) -> Result<Launched, StartError> {
        let command = [&[compiler.to_owned()], arguments].concat();
        let invocation = Invocation::new(&command).with_assembler(&self.settings);
        if Name::of(compiler.as_ref()).is_linker() {
            return self.run_linker(invocation.original(), false);
        }
        let is_ours = !program::is_claimed() && !invocation.is_of_no_interest();
        let scratch = is_ours.then(|| self.ok_or_note(process::scratch()));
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
        Ok(self.finish_or_rescue(
            output,
            |stdout| build.improve(&build.jobs(&logged)?, stdout),
            |launch, messages, stdout| {
                let build = Build { launch, dump: None, temporaries: OnceCell::new(), ..build };
                build.rescue(&build.jobs(&logged)?, messages, stdout)
            },
        ))
    }
}

/// The state of one `consthoist cc` command.
struct Build<'a> {
    invocation: &'a Invocation<'a>,
    launch: &'a Launcher<'a>,
    scratch: &'a Path,
    dump: Option<Dump>,
    /// The `TMPDIR` of `-###`, and so the folder of the intermediate files of jobs that we rerun. A
    /// link map or listing may show those paths, so the folder is outside `scratch` and has a name
    /// such as a driver would choose.
    temporaries: OnceCell<TempDir>,
}

impl Build<'_> {
    /// Runs the user's command, and returns its output and the jobs that it logged. The command is
    /// run again without the IR dump's flags if the compiler rejected them or embedded them in its
    /// output.
    fn run_original(&self) -> Result<(Output, Vec<Job>), StartError> {
        let Build { invocation, dump, .. } = self;
        let [first_log, second_log] = ["jobs", "jobs-again"].map(|name| self.scratch.join(name));
        let mut original = invocation.with_job_log(&first_log, dump.as_ref());
        let output = match invocation.seems_to_link() {
            true => messages::hold_back(&mut original)?,
            false => launch::run_user_command(&mut original)?,
        };
        let (jobs, has_failed) = (logged_jobs(&first_log), !output.status.success());
        let mut again = invocation.with_job_log(&second_log, None);
        let output = match dump {
            Some(dump) if has_failed && !dump.is_understood_by(invocation.compiler()) => {
                launch::run_user_command(&mut again)?
            }
            // The first run has shown the diagnostics, so this one is silent.
            Some(_) if !has_failed && jobs.iter().any(Job::records_command_line) => {
                Output { stderr: Vec::new(), ..process::capture(&mut again)? }
            }
            _ => return Ok((output, jobs)),
        };
        Ok((output, logged_jobs(&second_log)))
    }

    /// The jobs of the command that has just run. Most commands have one, which is taken from the
    /// `logged` jobs. With more, their intermediate files have been deleted, so `-###` lists the
    /// jobs again with new names for those files.
    fn jobs(&self, logged: &[Job]) -> Result<Vec<Job>> {
        let invocation = self.invocation;
        // A cache may run the preprocessor, and then take the object file from its store.
        if let [job] = logged
            && !job.has_deleted_response_file()
            && (!job.preprocesses() || invocation.seems_to_preprocess())
        {
            return Ok(vec![
                self.dump.iter().fold(job.clone(), |job, it| job.without_flags(&it.flags)),
            ]);
        }
        let source = invocation.apparent_source();
        let name = source.unwrap_or(invocation.compiler().as_ref());
        let list_jobs = || {
            ensure!(!invocation.reads_arguments_from_pipe(), "a response file is a pipe");
            let jobs = self.list_jobs(&[])?;
            ensure!(jobs.is_some() || source.is_none(), "the compiler is not clang");
            Ok(jobs.unwrap_or_default())
        };
        let affected_output =
            || AffectedOutput { step: Step::Compile, output: name.into(), name: files::name(name) };
        list_jobs().with_context(affected_output)
    }

    /// The jobs that `-###` lists for the command with `more` flags. `None` if the compiler is
    /// neither clang nor GCC. A GCC for another processor than Arm has none that concern us.
    fn list_jobs(&self, more: &[&str]) -> Result<Option<Vec<Job>>> {
        let folder = match self.temporaries.get() {
            Some(folder) => folder.path(),
            None => {
                let new = process::temporary_folder("cc")?;
                self.temporaries.get_or_init(|| new).path()
            }
        };
        let mut answer = process::capture(&mut self.invocation.dry_run(folder, more))?;
        if listing::is_from_clang(&answer) {
            return Ok(Some(listing::jobs(&answer.stderr).unwrap_or_default()));
        }
        if !listing::is_from_gcc(&answer) {
            return Ok(None);
        }
        if !listing::is_for_arm(&answer) {
            return Ok(Some(Vec::new()));
        }
        if let Some(command) = self.invocation.with_files_named(folder)? {
            answer = process::capture(
                &mut self.invocation.with_command(&command).dry_run(folder, more),
            )?;
        }
        Ok(Some(listing::jobs_of_gcc(&answer.stderr)))
    }

    fn improve(&self, jobs: &[Job], stdout: &mut Vec<u8>) -> Result<()> {
        let Build { launch, scratch, .. } = *self;
        self.report_skipped(jobs);
        let compiles_for_link =
            || jobs.len() > 1 && self.read_link(jobs).is_some_and(|link| may_gain(&link, jobs));
        if jobs.iter().any(Job::makes_optimized_code) || compiles_for_link() {
            self.refuse_unrepeatable(jobs)?;
            self.improve_compiles(jobs, stdout)?;
        }
        // Parse the link again: its temporary inputs exist only now that the compiles have rerun.
        let Some(link) = self.read_link(jobs) else { return Ok(()) };
        if !may_gain(&link, jobs) {
            link.report_untouched(launch);
            return Ok(());
        }
        link.improve(&link::Context { launch, may_merge: &|| self.may_merge(), scratch }, stdout)
    }

    /// Tries to write the image of a command whose link has failed with these `messages`.
    fn rescue(&self, jobs: &[Job], messages: &[u8], stdout: &mut Vec<u8>) -> Result<Verdict> {
        // If the driver stopped before the link, success would hide its error.
        let has_linked = LINK_FAILURES.iter().any(|it| messages.contains_str(it));
        let Some((last, compiles)) =
            jobs.split_last().filter(|_| has_linked && self.read_link(jobs).is_some())
        else {
            return Ok(Verdict::Unrelated);
        };
        self.refuse_unrepeatable(jobs)?;
        self.improve_compiles(compiles, stdout)?;
        let Build { launch, scratch, .. } = *self;
        let context = link::Context { launch, may_merge: &|| self.may_merge(), scratch };
        // Parse the link again: its temporary inputs exist only now that the compiles have rerun.
        let link = Link::new(&last.command());
        // Smaller objects may be all that it takes.
        if compiles.iter().any(Job::makes_optimized_code)
            && let Ok(again) = process::succeed(&mut self.invocation.claiming(last.command()))
        {
            *stdout = again.stdout;
            launch.ok_or_note(link.improve(&context, stdout));
            return Ok(link.fits_despite(messages));
        }
        link.rescue(messages, &context, stdout)
    }

    /// Parses the last of the `jobs` as a link. `None` if it is not one, or if its linker is
    /// `consthoist-ld`, which has shrunk it already.
    fn read_link(&self, jobs: &[Job]) -> Option<Link> {
        let job = jobs.last().filter(|it| it.may_link() && !self.invocation.links_by_stand_in())?;
        Some(Link::new(&job.command()))
    }

    /// Logs the compiles that generate no optimized machine code.
    fn report_skipped(&self, jobs: &[Job]) {
        for (job, reason) in jobs.iter().filter_map(|job| Some((job, job.reason_to_skip()?))) {
            let name = self.logged_name(job);
            self.launch.report(Step::Compile, name, None, Details::unchanged(reason));
        }
    }

    /// Fails if one job would have to rerun because its input is rewritten, and any job cannot
    /// safely run twice.
    fn refuse_unrepeatable(&self, jobs: &[Job]) -> Result<()> {
        let may_be_rewritten =
            |job: &&Job| job.makes_optimized_code() || self.has_temporary_output(job);
        let reads_rewritten_file =
            |job: &Job| jobs.iter().filter(may_be_rewritten).any(|it| it.feeds(job));
        let reason = jobs
            .iter()
            .find_map(Job::reason_not_to_repeat)
            .filter(|_| jobs.iter().any(reads_rewritten_file));
        let Some((reason, last)) = reason.zip(jobs.last()) else { return Ok(()) };
        let output = self.logged_name(last);
        let step = if last.may_link() { Step::Link } else { Step::Compile };
        Err(anyhow!(reason).context(AffectedOutput {
            step,
            output: output.into(),
            name: files::name(output),
        }))
    }

    /// Shrinks the output of each compile job, and reruns each job whose output was a temporary
    /// file or whose input has been rewritten.
    ///
    /// A repeated compile rewrites its side files, such as coverage notes, and may give them and
    /// its object a new timestamp or random stamp. So every job that depends on it reruns too, the
    /// link included. The outputs then agree with each other, whether or not anything got smaller.
    fn improve_compiles(&self, jobs: &[Job], stdout: &mut Vec<u8>) -> Result<()> {
        let (mut rewritten, mut printed) = (Vec::<&Job>::new(), Vec::new());
        for job in jobs {
            let is_stale =
                self.has_temporary_output(job) || rewritten.iter().any(|it| it.feeds(job));
            if is_stale {
                let more = self.repeat(job).with_context(|| files::name(job.source()))?;
                printed.extend(&more);
                // A linker may print its map and memory usage, which must describe the new image.
                if job.may_link() && !more.is_empty() {
                    stdout.clone_from(&printed);
                }
            }
            let is_smaller = job.makes_optimized_code() && {
                let ir = self.dump.as_ref().filter(|_| jobs.len() == 1).and_then(Dump::read);
                let output = self.logged_name(job);
                let outcome = compile::improve(job, ir, output, self.launch, self.scratch, stdout);
                let (output, name) = (output.into(), files::name(job.source()));
                self.launch.ok_or_note(outcome.context(AffectedOutput {
                    step: Step::Compile,
                    output,
                    name,
                })) == Some(true)
            };
            rewritten.extend((is_stale || is_smaller).then_some(job));
        }
        Ok(())
    }

    /// Whether the output of `job` was an intermediate file, which the driver has deleted.
    fn has_temporary_output(&self, job: &Job) -> bool {
        job.output()
            .zip(self.temporaries.get())
            .is_some_and(|(file, folder)| file.starts_with(folder))
    }

    /// The name under which `job` is reported: its output, or its source if the output is a stream
    /// or a temporary file.
    fn logged_name<'j>(&self, job: &'j Job) -> &'j Path {
        job.output()
            .filter(|_| !self.has_temporary_output(job) && !job.writes_to_stdout())
            .unwrap_or(job.source())
    }

    /// Whether the user allows the back end to merge global variables. The driver does not pass
    /// `-mno-global-merge` to the linker, and the flag may come from a configuration file, so this
    /// looks at the job that the same command would use to compile C.
    fn may_merge(&self) -> bool {
        let jobs = self.list_jobs(&["-c", "-x", "c", "-", "-x", "none"]).ok().flatten();
        jobs.is_some_and(|jobs| !jobs.is_empty() && !jobs.iter().any(Job::forbids_merging))
    }

    /// Runs a job again, and returns its standard output. The first run has given the diagnostics,
    /// so they are dropped, and reports that the job appends to are truncated to their old length.
    fn repeat(&self, job: &Job) -> Result<Vec<u8>> {
        let files = job.appended_files().into_iter().filter(|file| file.is_file());
        let lengths: Vec<_> =
            files.filter_map(|it| Some((it.metadata().ok()?.len(), it))).collect();
        let mut command = self.invocation.claiming(job.command());
        let output = process::succeed(command.stdin(Stdio::null())).inspect_err(|_| {
            // A failed job may delete its earlier output. The user's command restores that.
            _ = process::capture(&mut self.invocation.claiming(self.invocation.original()));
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

/// Whether `link`, the last of the `jobs`, generates code by LTO or has literal pools to share.
fn may_gain(link: &Link, jobs: &[Job]) -> bool {
    jobs.iter().any(Job::is_for_lto) || link.is_for_cortex_m() || link.has_bitcode()
}
