//! Runs a job as two halves with the measurer between them, and replaces its output by a smaller one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::job::Job;
use crate::launch::LaunchArgs;
use crate::measure::{Product, Promise, Subject, Switches, Winner};
use crate::{files, process};

/// `job` has run, and printed `stdout`. Returns whether its output has changed.
pub(super) fn improve(
    job: &Job,
    launch: &LaunchArgs,
    scratch: &Path,
    stdout: &mut Vec<u8>,
) -> Result<bool> {
    let Some(output) = job.output().filter(|file| job.prints() || file.is_file()) else {
        return Ok(false);
    };
    if let Some(obstacle) = job.obstacle() {
        bail!(obstacle);
    }
    let scratch = tempfile::tempdir_in(scratch)?;
    let plain = plain_object(job, output, scratch.path())?;
    let source = files::name(job.source());

    let file = scratch.path().join("module.ll");
    let front_end = process::succeed(&mut job.front_end(&file).command())?;
    let subject = Subject::from_llvm(&fs::read(file)?, true);
    let subject = subject.with_context(|| format!("cannot read the IR of {source}"))?;

    let compiler = |switches, modules: &[Vec<u8>]| {
        let (products, messages) = compile_all(job, switches, modules, scratch.path())?;
        // A warning may be about a limit, such as a frame's size, that only our code would pass.
        ensure!(
            !has_news(&messages, &front_end.stderr),
            "the code generator has a message about {source}"
        );
        Ok(products)
    };
    let winner = launch.measure(Promise::Object, &subject, &plain, &compiler)?;
    if let Some(winner) = &winner {
        replace_output(job, output, winner, stdout)?;
    }
    let ours = winner.as_ref().map_or(&plain, |winner| &winner.product);
    let is_temporary = scratch.path().parent().is_some_and(|folder| output.starts_with(folder));
    let name = if is_temporary || job.prints() { job.source() } else { output };
    launch.report(name, plain.sizes.flash, ours.sizes.flash);
    Ok(winner.is_some())
}

/// What the job wrote, or the same as an object file.
fn plain_object(job: &Job, output: &Path, scratch: &Path) -> Result<Product> {
    if job.makes_object() && !job.prints() {
        return Product::read(fs::read(output)?);
    }
    let file = scratch.join("plain.o");
    process::succeed(&mut job.for_measuring(scratch).writing_to(&file).command())?;
    Product::read(fs::read(file)?)
}

/// Compiles all `modules` in one process, since clang takes longer to start than to compile most.
fn compile_all(
    job: &Job,
    switches: Switches,
    modules: &[Vec<u8>],
    scratch: &Path,
) -> Result<(Vec<Product>, Vec<u8>)> {
    let inputs: Vec<_> =
        (0..modules.len()).map(|index| scratch.join(format!("{index}.ll"))).collect();
    inputs.iter().zip(modules).try_for_each(|(file, text)| fs::write(file, text))?;
    let back_end = job.for_measuring(scratch).back_end(switches, &inputs).writing_beside_inputs();
    let output = process::succeed(&mut back_end.command())?;
    let products = inputs.iter().map(|file| Product::read(fs::read(file.with_extension("o"))?));
    Ok((products.collect::<Result<_>>()?, output.stderr))
}

/// Whether the back end says more than the front end did. Both complain of an unknown `-W` flag.
fn has_news(messages: &[u8], earlier: &[u8]) -> bool {
    messages.lines().any(|line| !line.ends_with(b" generated.") && !earlier.contains_str(line))
}

fn replace_output(job: &Job, output: &Path, winner: &Winner, stdout: &mut Vec<u8>) -> Result<()> {
    if job.makes_object() && !job.prints() && !job.has_side_outputs() {
        return files::write(Some(output), |out| out.write_all(&winner.product.bytes));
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
