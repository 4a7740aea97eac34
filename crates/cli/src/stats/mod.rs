//! `consthoist stats`: adds up what a build has saved.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::files;
use crate::printable::count;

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
}

/// Bytes of flash.
#[derive(Clone, Copy)]
pub(crate) struct Saving {
    pub(crate) plain: u64,
    pub(crate) ours: u64,
}

/// What made an output. The bytes of a link include those of its objects, so the two do not add up.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Compile,
    Link,
}

/// Starts the line of a link.
const LINK: &str = "link\t";

impl Saving {
    /// Adds a line to the `log`. It is one write, so that parallel jobs do not mix theirs.
    pub(crate) fn append(self, step: Step, output: &Path, log: &Path) -> Result<()> {
        let append = || {
            let name = files::name(&path::absolute(output)?);
            let mark = if step == Step::Link { LINK } else { "" };
            let line = format!("{mark}{}\t{}\t{name}\n", self.plain, self.ours);
            File::options().create(true).append(true).open(log)?.write_all(line.as_bytes())
        };
        append().with_context(|| format!("cannot write {}", files::name(log)))
    }
}

impl fmt::Display for Saving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Saving { plain, ours } = *self;
        write!(f, "{} without consthoist, {ours} with it", count(plain, "byte"))?;
        if ours == plain {
            return Ok(());
        }
        write!(f, " ({:+.2}%)", 100.0 * (ours as f64 / plain as f64 - 1.0))
    }
}

pub(crate) fn run(args: &StatsArgs) -> Result<()> {
    let name = files::name(&args.log);
    let log = fs::read(&args.log).with_context(|| format!("cannot read {name}"))?;
    // A file that was built again counts once.
    let (mut objects, mut images) = (BTreeMap::new(), BTreeMap::new());
    for (index, line) in log.lines().enumerate() {
        let mistake = || format!("{name}:{}: this is not a line of consthoist's log", index + 1);
        let (latest, line) = line
            .strip_prefix(LINK.as_bytes())
            .map_or((&mut objects, line), |rest| (&mut images, rest));
        latest.extend([entry(line).with_context(mistake)?]);
    }
    files::print(|out| match (objects.is_empty(), images.is_empty()) {
        (false, false) => {
            writeln!(out, "{}\nthen {}", total(&objects, "file"), total(&images, "link"))
        }
        (true, _) => writeln!(out, "{}", total(&images, "file")),
        (_, true) => writeln!(out, "{}", total(&objects, "file")),
    })
}

fn total(savings: &BTreeMap<&[u8], Saving>, noun: &str) -> String {
    let sum = |part: fn(&Saving) -> u64| savings.values().map(part).fold(0, u64::saturating_add);
    let total = Saving { plain: sum(|it| it.plain), ours: sum(|it| it.ours) };
    let smaller = savings.values().filter(|saving| saving.ours < saving.plain).count();
    format!("{smaller} of {} smaller: {total}", count(savings.len(), noun))
}

fn entry(line: &[u8]) -> Option<(&[u8], Saving)> {
    let mut fields = line.splitn_str(3, "\t");
    let mut number = || fields.next()?.to_str().ok()?.parse().ok();
    let saving = Saving { plain: number()?, ours: number()? };
    Some((fields.next()?, saving))
}
