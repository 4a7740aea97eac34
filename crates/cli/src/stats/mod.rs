//! `consthoist stats`: reads the log that `run`, `cc` and `consthoist-ld` wrote during a build, and
//! reports what was saved, where and how.

mod log;
mod text;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use consthoist_launcher::{Saving, Step, Tally};
use indexmap::IndexMap;
use log::FunctionChange;
pub(crate) use log::Record;
use serde::Serialize;
pub(crate) use text::with_and_without;

use crate::files;

const EXAMPLES: &str = "\
Example:
  consthoist run --log build.log make
  consthoist stats build.log";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct StatsArgs {
    /// The log that `run`, `cc` or consthoist-ld wrote
    #[arg(value_name = "FILE", env = "CONSTHOIST_LOG")]
    log: PathBuf,
    /// List every file, function and base, and not only the first few
    #[arg(short, long)]
    all: bool,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub(crate) struct Build {
    pub(crate) links: Outputs,
    pub(crate) files: Outputs,
}

/// The outputs of all compiles, or of all links.
#[derive(Serialize)]
pub(crate) struct Outputs {
    /// The sum over the outputs that were measured.
    pub(crate) total: Saving,
    /// The records, by descending saving.
    pub(crate) outputs: Vec<Record>,
}

pub(crate) fn run(args: &StatsArgs) -> Result<()> {
    let build = Build::read(&files::name(&args.log), &files::read(&args.log)?)?;
    files::print(|out| {
        if !args.json {
            return text::write(&build, args.all, out);
        }
        serde_json::to_writer_pretty(&mut *out, &build)?;
        writeln!(out)
    })
}

/// Adds up the `tallies` that are put down to the same thing. The largest sum is first.
pub(crate) fn sum<'a>(tallies: impl Iterator<Item = &'a Tally>) -> Vec<Tally> {
    let mut sums = IndexMap::<&str, u64>::new();
    for tally in tallies.filter(|it| it.bytes > 0) {
        let sum = sums.entry(&tally.what).or_default();
        *sum = sum.saturating_add(tally.bytes);
    }
    sums.sort_by(|_, a, _, b| b.cmp(a));
    sums.into_iter().map(|(what, bytes)| Tally { what: what.to_owned(), bytes }).collect()
}

impl Build {
    /// Reads a `log`, which errors call `name`.
    pub(crate) fn read(name: &str, log: &[u8]) -> Result<Build> {
        // A file that was built again counts once.
        let mut latest = BTreeMap::new();
        for (index, line) in log.lines().enumerate().filter(|(_, line)| !line.is_empty()) {
            let mistake =
                || format!("{name}:{}: this is not a line of consthoist's log", index + 1);
            let record = Record::read(&line.to_str_lossy()).with_context(mistake)?;
            latest.insert((record.step, record.name.clone()), record);
        }
        let (links, files) = latest.into_values().partition(|record| record.step == Step::Link);
        Ok(Build { links: Outputs::new(links), files: Outputs::new(files) })
    }
}

impl Outputs {
    fn new(mut outputs: Vec<Record>) -> Outputs {
        outputs.sort_by_key(|record| Reverse(record.saved()));
        let add = |sum: Saving, it: Saving| Saving {
            plain: sum.plain.saturating_add(it.plain),
            ours: sum.ours.saturating_add(it.ours),
        };
        Outputs {
            total: outputs.iter().filter_map(|it| it.bytes).fold(Saving::default(), add),
            outputs,
        }
    }
}
