//! `consthoist [FILE]`: runs the pass.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::CommandFactory;
use clap::error::ErrorKind;
use consthoist::Summary;
use consthoist::ir::Module;
use rayon::prelude::*;

use crate::args::{Cli, PassArgs};
use crate::failure;
use crate::files::{self, Draft};
use crate::printable::count;

#[derive(clap::Args)]
pub(crate) struct HoistArgs {
    /// The .ll file to read, or - for standard input. With -i or --diff, any number
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace each file that changes, in UTF-8. If any is not valid, none is touched
    #[arg(short, long, conflicts_with_all = ["output", "diff"])]
    in_place: bool,
    /// Show a unified diff instead of the result
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    pass: PassArgs,
}

struct Hoisted<'a> {
    path: &'a Path,
    module: Module,
    summary: Summary,
}

pub(crate) fn run(args: &HoistArgs) -> Result<()> {
    check_usage(args);
    let hoist = |path| hoist_file(path, &args.pass);
    let results: Vec<Result<Hoisted<'_>>> = match &args.files[..] {
        [only] => vec![hoist(only)],
        several => several.par_iter().map(|path| hoist(path)).collect(),
    };
    let results = all_or_none(results)?;
    if args.in_place {
        replace(&results)?;
    } else {
        let show = if args.diff {
            diff
        } else {
            |result: &Hoisted<'_>, out: &mut dyn Write| result.module.write_to(out)
        };
        files::write(args.output.as_deref(), |out| {
            results.iter().try_for_each(|result| show(result, out))
        })?;
    }
    if io::stderr().is_terminal() {
        let mut total = Summary::default();
        results.iter().for_each(|result| total += result.summary);
        failure::say(&describe(total));
    }
    Ok(())
}

/// Tells of every file that failed, not only of the first.
fn all_or_none(results: Vec<Result<Hoisted<'_>>>) -> Result<Vec<Hoisted<'_>>> {
    let errors = || results.iter().filter_map(|result| result.as_ref().err());
    if results.len() > 1 && errors().next().is_some() {
        errors().for_each(failure::show);
        bail!("{} of {} files failed, so nothing was written", errors().count(), results.len());
    }
    results.into_iter().collect()
}

fn check_usage(args: &HoistArgs) {
    let reads_standard_input = args.files.iter().any(|path| files::is_standard(path));
    let mistake = if args.in_place && reads_standard_input {
        "-i needs files, and cannot replace standard input"
    } else if args.files.len() > 1 && !args.in_place && !args.diff {
        "more than one file needs -i or --diff, and a command goes before its options"
    } else if std::env::args_os().len() == 1 && io::stdin().is_terminal() {
        "give a file, or pipe one in"
    } else {
        return;
    };
    Cli::command().error(ErrorKind::ArgumentConflict, mistake).exit()
}

fn hoist_file<'a>(path: &'a Path, pass: &PassArgs) -> Result<Hoisted<'a>> {
    let mut module = files::load(path)?;
    let summary = consthoist::hoist(&mut module, &pass.options())
        .map_err(|error| failure::untargeted(&files::name(path), &error))?;
    Ok(Hoisted { path, module, summary })
}

fn replace(results: &[Hoisted<'_>]) -> Result<()> {
    /// Files written before any is committed. Each holds two descriptors open until then.
    const BATCH: usize = 100;
    let changed: Vec<_> = results.iter().filter(|result| result.summary.bases > 0).collect();
    for batch in changed.chunks(BATCH) {
        let drafts =
            batch.iter().map(|result| Draft::new(result.path, |out| result.module.write_to(out)));
        drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Draft::commit)?;
    }
    Ok(())
}

fn diff(result: &Hoisted<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (name, after) = (files::name(result.path), result.module.to_bytes());
    let lines = similar::TextDiff::configure()
        .algorithm(similar::Algorithm::Patience)
        .diff_lines(result.module.source(), &after[..]);
    lines.unified_diff().header(&name, &name).to_writer(out)
}

fn describe(summary: Summary) -> String {
    match summary.bases {
        0 => "consthoist: nothing to hoist".to_owned(),
        bases => format!(
            "consthoist: hoisted {} into {} in {}",
            count(summary.uses, "use"),
            count(bases, "base"),
            count(summary.functions, "function")
        ),
    }
}
