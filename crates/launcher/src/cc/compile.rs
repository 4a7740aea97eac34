//! Measures the IR of a job that has run, and replaces its output by a smaller one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::back_end::{BackEnd, OtherCode};
use super::job::Job;
use super::{fast_math, numbering};
use crate::measure::{Budget, Capture, Toolchain, Winner};
use crate::{Launcher, Saving, Step, process};
use consthoist_objects::MeasuredObject;

/// `job` has run, printed `stdout`, and perhaps left its `ir`. Returns whether its output has changed.
/// Reports call that output by this `name`.
pub(super) fn improve(
    job: &Job,
    ir: Option<Vec<u8>>,
    name: &Path,
    launch: &Launcher<'_>,
    scratch: &Path,
    stdout: &mut Vec<u8>,
) -> Result<bool> {
    let Some(output) = job.output() else { return Ok(false) };
    ensure!(job.prints() || output.exists(), "the compiler has moved the output of its clang");
    if !job.prints() && !output.is_file() {
        return Ok(false);
    }
    if let Some(obstacle) = job.obstacle() {
        bail!(obstacle);
    }
    let folder = tempfile::tempdir_in(scratch)?;
    let back_end = BackEnd::new(job, plain_object(job, output, folder.path())?, folder.path());
    let ir = ir.map_or_else(|| run_front_end(job, folder.path()), Ok)?;
    let capture =
        fast_math::restate(job, ir).and_then(Capture::from_llvm).context("cannot read the IR")?;

    let measure = |capture: &Capture| launch.measure(name, capture, &back_end, Budget::COMPILE);
    let (winner, details) = measure(&capture).or_else(|error| match error.downcast_ref() {
        Some(&OtherCode { lag: Some(lag) }) => {
            measure(&Capture::from_llvm(numbering::skipping(capture.unchanged(), lag))?)
        }
        _ => Err(error),
    })?;
    if let Some(winner) = &winner {
        replace_output(job, output, winner, stdout)?;
        if job.makes_object() && !job.prints() && !job.aligns_code() {
            note_unaligned(output, &capture)?;
        }
    }
    let ours = winner.as_ref().map_or(back_end.plain(), |winner| &winner.product);
    let bytes = Saving { plain: back_end.plain().layout.flash(), ours: ours.layout.flash() };
    launch.report(Step::Compile, name, Some(bytes), details);
    Ok(winner.is_some())
}

/// What the job wrote, or the same as an object file.
fn plain_object(job: &Job, output: &Path, scratch: &Path) -> Result<MeasuredObject> {
    if job.makes_object() && !job.prints() {
        return read_object(output);
    }
    let file = scratch.join("plain.o");
    process::succeed(&mut job.for_measuring(scratch).writing_to(&file).command())?;
    read_object(&file)
}

fn read_object(file: &Path) -> Result<MeasuredObject> {
    MeasuredObject::read(fs::read(file)?).context("cannot read an object file")
}

fn run_front_end(job: &Job, scratch: &Path) -> Result<Vec<u8>> {
    let file = scratch.join("module.ll");
    process::succeed(&mut job.front_end(&file).command())?;
    Ok(fs::read(file)?)
}

fn replace_output(job: &Job, output: &Path, winner: &Winner, stdout: &mut Vec<u8>) -> Result<()> {
    if job.makes_object() && !job.prints() && !job.has_side_outputs() {
        return process::write(output, &winner.product.bytes);
    }
    // Standard output may hold more than the code, so the job shows which part that is.
    let old =
        job.prints().then(|| process::succeed(&mut job.for_code_alone().command())).transpose()?;
    let back_end = job.for_code_alone().back_end(winner.switches, &["-"]);
    let new = process::filter(&mut back_end.command(), &winner.ir)
        .inspect_err(|_| _ = process::capture(&mut job.command()))?;
    if let Some(old) = old {
        let (before, after) =
            stdout.split_once_str(&old.stdout).context("the output varies from run to run")?;
        *stdout = [before, &new.stdout, after].concat();
    }
    name_source_in_stack_usage(job)
}

/// Tells a later link for Cortex-M what only the IR shows.
fn note_unaligned(output: &Path, capture: &Capture) -> Result<()> {
    let object = fs::read(output)?;
    let noted = consthoist_pools::note_unaligned(&object, || capture.unaligned_functions())?;
    noted.map_or(Ok(()), |it| process::write(output, &it))
}

/// Without debug information, each line of the report starts with the name of the back end's input.
fn name_source_in_stack_usage(job: &Job) -> Result<()> {
    let Some(file) = job.stack_usage_file().filter(|file| file.is_file()) else { return Ok(()) };
    let mut report = Vec::new();
    for line in fs::read(file)?.lines_with_terminator() {
        match line.strip_prefix(b"<stdin>") {
            Some(rest) => {
                report.extend([job.source().as_os_str().as_encoded_bytes(), rest].concat())
            }
            None => report.extend(line),
        }
    }
    Ok(fs::write(file, report)?)
}
