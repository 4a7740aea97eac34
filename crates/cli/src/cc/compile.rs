//! Runs a job as two halves, with the pass between them.

use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::Output;

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use consthoist::Options;
use consthoist::ir::Module;
use indicatif::ProgressBar;

use super::job::Job;
use super::{Fallback, Printed};
use crate::process;
use crate::tune::{self, NO_OUTLINING, Tuner};

pub(super) fn run(
    job: &Job,
    scratch: &Path,
    tune: bool,
    printed: &mut Printed,
) -> Result<(), Fallback> {
    let file = scratch.join("module.ll");
    printed.add(process::capture(&mut job.front_end(&file).command())?)?;
    let source = job.source().display();
    let unreadable = || format!("cannot read the IR of {source}");
    let module =
        Module::parse(fs::read(file).with_context(unreadable)?).with_context(unreadable)?;

    let improve = if tune { measure } else { predict };
    let (back_end, ir) = without_panic(|| improve(module, job.back_end()))?;

    let output = process::filter(&mut back_end.command(), &ir)?;
    // Only a whole compile can point into the source from the code generator.
    if !output.status.success() || has_news(&output.stderr, &printed.stderr) {
        return Err(Fallback::Failed(anyhow!("the code generator has a message about {source}")));
    }
    printed.add(Output { stderr: Vec::new(), ..output })?;
    Ok(name_source_in_stack_usage(job)?)
}

/// Runs the pass. Returns the job that is to compile the result, and the result.
fn predict(mut module: Module, back_end: Job) -> Result<(Job, Vec<u8>)> {
    consthoist::hoist(&mut module, &Options::default())?;
    Ok((back_end.without_llvm_hoisting(), module.to_bytes()))
}

/// As [`predict`], by measurement. LLVM's pass competes too, for the file as a whole.
fn measure(module: Module, back_end: Job) -> Result<(Job, Vec<u8>)> {
    let with_llvm = back_end.clone().for_measuring();
    let whole = with_llvm.clone().without_llvm_hoisting();
    let trial = whole.clone().with_llvm_option(NO_OUTLINING);
    let tuner = Tuner {
        whole: &|ir| tune::compile(&mut whole.command(), ir),
        trial: &|ir| tune::compile(&mut trial.command(), ir),
        tries: tune::DEFAULT_TRIES,
        progress: ProgressBar::hidden(),
    };
    let before = (tuner.whole)(module.source())?;
    let tuned = tuner.run(&module, None, &before)?;
    Ok(if tune::compile(&mut with_llvm.command(), module.source())?.total < tuned.bytes {
        (back_end, module.to_bytes())
    } else {
        (back_end.without_llvm_hoisting(), tuned.ir)
    })
}

/// A bug of ours is no reason for a build to fail.
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    drop(panic::take_hook());
    result.unwrap_or_else(|_| Err(anyhow!("the pass failed, which is a bug in consthoist")))
}

/// Whether the back end says more than the front end did. Both complain of an unknown `-W` flag.
fn has_news(messages: &[u8], earlier: &[u8]) -> bool {
    messages.lines().any(|line| !line.ends_with(b" generated.") && !earlier.contains_str(line))
}

/// Without debug information, each line of the report starts with the name of the back end's input.
fn name_source_in_stack_usage(job: &Job) -> Result<()> {
    let Some(file) = job.stack_usage_file().filter(|file| file.is_file()) else { return Ok(()) };
    let mut report = Vec::new();
    for line in fs::read(file)?.lines_with_terminator() {
        match line.strip_prefix(b"<stdin>") {
            Some(rest) => report.extend([job.source().as_encoded_bytes(), rest].concat()),
            None => report.extend(line),
        }
    }
    Ok(fs::write(file, report)?)
}
