//! `consthoist stats`: reads the log that `cc` and `consthoist-ld` wrote during a build, and
//! reports what was saved, where and how.

mod log;
mod text;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use consthoist_launcher::{Saving, Step};
use log::FunctionChange;
pub(crate) use log::Record;
use serde::Serialize;
pub(crate) use text::with_and_without;

use crate::files;

const EXAMPLES: &str = "\
Example:
  export CONSTHOIST_LOG=$PWD/consthoist.log
  make CC=\"consthoist cc clang\"
  consthoist stats";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct StatsArgs {
    /// The log that `consthoist cc` or `consthoist-ld` wrote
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
struct Build {
    links: Outputs,
    files: Outputs,
}

/// The outputs of all compiles, or of all links.
#[derive(Serialize)]
struct Outputs {
    /// The sum over the outputs that were measured.
    total: Saving,
    /// The records, by descending saving.
    outputs: Vec<Record>,
}

pub(crate) fn run(args: &StatsArgs) -> Result<()> {
    let (name, log) = (files::name(&args.log), files::read(&args.log)?);
    // A file that was built again counts once.
    let mut latest = BTreeMap::new();
    for (index, line) in log.lines().enumerate().filter(|(_, line)| !line.is_empty()) {
        let mistake = || format!("{name}:{}: this is not a line of consthoist's log", index + 1);
        let record = Record::read(&line.to_str_lossy()).with_context(mistake)?;
        latest.insert((record.step, record.name.clone()), record);
    }
    let (links, files) = latest.into_values().partition(|record| record.step == Step::Link);
    let build = Build { links: Outputs::new(links), files: Outputs::new(files) };
    files::print(|out| {
        if !args.json {
            return text::write(&build, args.all, out);
        }
        serde_json::to_writer_pretty(&mut *out, &build)?;
        writeln!(out)
    })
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
