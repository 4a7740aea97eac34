//! Shrinks the output of one compile job that has already run.
//!
//! The input is the job and the object or assembly that it wrote. This captures the job's IR, has
//! [`crate::measure`] search for a smaller variant, and overwrites the output if there is one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::back_end::{BackEnd, CodeMismatch};
use super::job::Job;
use super::{fast_math, numbering};
use crate::measure::{Budget, Capture, Toolchain, Winner};
use crate::{Launcher, Saving, Step, process};
use consthoist_objects::MeasuredObject;

/// Replaces the output of `job` by a smaller one if possible, and returns whether it did.
///
/// `ir` is the IR that the job dumped; without it the front end runs again. `stdout` is what the
/// user's command printed, and is patched if the code went there. `name` is what reports call the
/// output.
pub(super) fn improve(
    job: &Job,
    ir: Option<Vec<u8>>,
    name: &Path,
    launch: &Launcher<'_>,
    scratch: &Path,
    stdout: &mut Vec<u8>,
) -> Result<bool> {
    let Some(output) = job.output() else { return Ok(false) };
    ensure!(
        job.writes_to_stdout() || output.exists(),
        "the compiler has moved the output of its clang"
    );
    if !job.writes_to_stdout() && !output.is_file() {
        return Ok(false);
    }
    if let Some(reason) = job.unsupported_reason() {
        bail!(reason);
    }
    let folder = tempfile::tempdir_in(scratch)?;
    let back_end = BackEnd::new(job, plain_object(job, output, folder.path())?, folder.path());
    let ir = ir.map_or_else(|| run_front_end(job, folder.path()), Ok)?;
    let capture = fast_math::encode_in_ir(job, ir)
        .and_then(Capture::from_llvm)
        .context("cannot read the IR")?;

    let measure = |capture: &Capture| launch.measure(name, capture, &back_end, Budget::COMPILE);
    let (winner, details) = measure(&capture).or_else(|error| match error.downcast_ref() {
        Some(&CodeMismatch { gap: Some(gap) }) => {
            measure(&Capture::from_llvm(numbering::reserve_suffixes(capture.unchanged(), gap))?)
        }
        _ => Err(error),
    })?;
    if let Some(winner) = &winner {
        replace_output(job, output, winner, stdout)?;
        if job.makes_object() && !job.writes_to_stdout() && !job.aligns_code() {
            note_unaligned(output, &capture)?;
        }
    }
    if job.makes_object() && !job.writes_to_stdout() {
        note_assembly(output, &capture)?;
    }
    let ours = winner.as_ref().map_or(back_end.plain(), |winner| &winner.object);
    let bytes = Saving { plain: back_end.plain().layout.flash(), ours: ours.layout.flash() };
    launch.report(Step::Compile, name, Some(bytes), details);
    Ok(winner.is_some())
}

/// The job's own object file. A job that wrote assembly, or wrote to standard output, is run again
/// to make one.
fn plain_object(job: &Job, output: &Path, scratch: &Path) -> Result<MeasuredObject> {
    if job.makes_object() && !job.writes_to_stdout() {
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

/// Overwrites the job's output with the `winner`. Unless that output is just an object file, the
/// back end runs once more to write it and its side files. If that run fails, the original job is
/// rerun to restore them.
fn replace_output(job: &Job, output: &Path, winner: &Winner, stdout: &mut Vec<u8>) -> Result<()> {
    if job.makes_object() && !job.writes_to_stdout() && !job.has_side_outputs() {
        return process::write(output, &winner.object.bytes);
    }
    // Standard output may hold more than the code. Rerunning the job for its code alone shows which
    // part of `stdout` to replace.
    let old = job
        .writes_to_stdout()
        .then(|| process::succeed(&mut job.without_reports().command()))
        .transpose()?;
    let back_end = job.without_reports().back_end(winner.switches, &["-"]);
    let new = process::filter(&mut back_end.command(), &winner.ir)
        .inspect_err(|_| _ = process::capture(&mut job.command()))?;
    if let Some(old) = old {
        let (before, after) =
            stdout.split_once_str(&old.stdout).context("the output varies from run to run")?;
        *stdout = [before, &new.stdout, after].concat();
    }
    name_source_in_stack_usage(job)
}

/// Records in a Cortex-M object which functions need only 2-byte alignment. Pool sharing needs that
/// at link time, and only the IR shows it.
fn note_unaligned(output: &Path, capture: &Capture) -> Result<()> {
    let object = fs::read(output)?;
    let noted = consthoist_pools::note_unaligned(&object, || capture.unaligned_functions())?;
    noted.map_or(Ok(()), |it| process::write(output, &it))
}

/// Records in a Cortex-M object which functions have inline assembly that the link must not edit.
fn note_assembly(output: &Path, capture: &Capture) -> Result<()> {
    let noted = consthoist_pools::note_assembly(&fs::read(output)?, &capture.assembly_functions())?;
    noted.map_or(Ok(()), |it| process::write(output, &it))
}

/// Puts the source file's name back into the `-fstack-usage` report. Without debug information each
/// line starts with the name of the back end's input, which was `<stdin>`.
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
