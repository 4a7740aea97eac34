//! `consthoist [FILE]`: runs the pass.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use consthoist::Summary;
use consthoist::ir::{EditedText, MAX_BYTES, Span};
use rayon::prelude::*;

use crate::args::PassArgs;
use crate::files::{self, Replacement};
use crate::printable::count;
use crate::{diff, failure};

#[derive(clap::Args)]
pub(crate) struct HoistArgs {
    /// The .ll file to read, or - for standard input. With -i or --diff, any number of files
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite each file that changes, writing UTF-8. If any file is not valid IR, none is touched
    #[arg(short, long, conflicts_with_all = ["output", "diff"])]
    in_place: bool,
    /// Show a unified diff instead of the result
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    pass: PassArgs,
}

impl HoistArgs {
    /// A usage error that clap's declarations cannot express, if there is one.
    pub(crate) fn usage_error(&self) -> Option<&'static str> {
        if self.in_place && self.files.iter().any(|path| files::is_standard(path)) {
            Some("-i needs files, and cannot replace standard input")
        } else if self.files.len() > 1 && !self.in_place && !self.diff {
            Some("more than one file needs -i or --diff, and a command goes before its options")
        } else if std::env::args_os().len() == 1 && io::stdin().is_terminal() {
            Some("give a file, or pipe one in")
        } else {
            None
        }
    }
}

/// The result for one of several files. Only text is kept, so that their modules are not all in
/// memory at once.
struct Change<'a> {
    path: &'a Path,
    summary: Summary,
    /// The result, or the diff.
    text: Vec<u8>,
}

pub(crate) fn run(args: &HoistArgs) -> Result<()> {
    if args.diff {
        args.files
            .iter()
            .try_for_each(|path| files::refuse_to_overwrite_input(path, args.output.as_deref()))?;
    }
    let summary = match &args.files[..] {
        [path] if !args.in_place => {
            let (edited, summary) = hoist_file(path, &args.pass)?;
            files::write(args.output.as_deref(), |out| show(args, path, &edited, out))?;
            summary
        }
        _ => run_on_several(args)?,
    };
    if io::stderr().is_terminal() {
        failure::say(&describe(summary));
    }
    Ok(())
}

/// Processes several files. It writes nothing until all have been read, and reports each that is
/// not valid.
fn run_on_several(args: &HoistArgs) -> Result<Summary> {
    let results: Vec<_> = args.files.par_iter().map(|path| change(args, path)).collect();
    let errors = || results.iter().filter_map(|result| result.as_ref().err());
    if results.len() > 1 && errors().next().is_some() {
        errors().for_each(failure::show);
        bail!("{} of {} files failed, so nothing was written", errors().count(), results.len());
    }
    let changes = results.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
    if args.in_place {
        replace(&changes)?;
    } else {
        files::write(args.output.as_deref(), |out| {
            changes.iter().try_for_each(|change| out.write_all(&change.text))
        })?;
    }
    let mut total = Summary::default();
    changes.iter().for_each(|change| total += change.summary);
    Ok(total)
}

fn hoist_file(path: &Path, pass: &PassArgs) -> Result<(EditedText, Summary)> {
    let name = files::name(path);
    let hoisted = consthoist::hoist_text(files::read(path)?, &pass.options());
    let (text, summary) = hoisted.map_err(|error| match error {
        consthoist::Error::Invalid(error) => failure::invalid(&name, &error),
        error => failure::no_target(&name, &error),
    })?;
    let edit = |length, (old, new): (Span, &[u8])| length + new.len() - old.range().len();
    ensure!(
        text.edits().fold(text.source().len(), edit) <= MAX_BYTES,
        "{name}: the result would be larger than the {} MB that `check` can read",
        MAX_BYTES / 1_000_000
    );
    Ok((text, summary))
}

fn change<'a>(args: &HoistArgs, path: &'a Path) -> Result<Option<Change<'a>>> {
    let (edited, summary) = hoist_file(path, &args.pass)?;
    if summary.bases == 0 {
        return Ok(None);
    }
    let mut text = Vec::new();
    show(args, path, &edited, &mut text)?;
    Ok(Some(Change { path, summary, text }))
}

/// Replaces the files in place. All temporary files are written before any is renamed, so a failed
/// write changes nothing.
fn replace(changes: &[Change<'_>]) -> Result<()> {
    let written = changes
        .par_iter()
        .map(|change| Replacement::new(change.path, |out| out.write_all(&change.text)));
    Ok(written.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(Replacement::commit)?)
}

fn show(args: &HoistArgs, path: &Path, text: &EditedText, out: &mut dyn Write) -> io::Result<()> {
    if !args.diff {
        return text.write_to(out);
    }
    let edits = text.edits().map(|(old, new)| (old.range(), new));
    diff::write(&files::name(path), text.source(), edits, out)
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
