//! The report for a terminal.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Build, FunctionChange, Outputs, Record, Saving, Step, Tally, sum};
use crate::printable::{clip, count, first_few, printable};
use crate::spelling::demangled;

/// The most rows of a table, and the most items of a list within a row, unless all are asked for.
const MOST_ROWS: usize = 10;
const MOST_ITEMS: usize = 3;
const LONGEST_NAME: usize = 64;

pub(super) fn write(build: &Build, is_full: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut report =
        Report { build, is_full, folder: std::env::current_dir().unwrap_or_default(), out };
    report.totals()?;
    report.files()?;
    report.functions()?;
    report.tallies(["Bytes", "Still in literal pools"], |it| &it.details.in_pools)?;
    report.tallies(["Up to", "More could be saved with"], |it| &it.details.advice)?;
    report.unchanged()
}

struct Report<'a> {
    build: &'a Build,
    is_full: bool,
    /// The current directory, relative to which file names are shown.
    folder: PathBuf,
    out: &'a mut dyn Write,
}

impl<'a> Report<'a> {
    fn records(&self) -> impl Iterator<Item = &'a Record> + use<'a> {
        self.build.links.outputs.iter().chain(&self.build.files.outputs)
    }

    fn name(&self, record: &Record) -> String {
        let name = Path::new(&record.name);
        name.strip_prefix(&self.folder).unwrap_or(name).display().to_string()
    }

    fn totals(&mut self) -> io::Result<()> {
        let Build { links, files } = self.build;
        let objects_gained = files.total.saved() > 0;
        let images: Vec<_> = links.outputs.iter().filter_map(|it| Some((it, it.bytes?))).collect();
        for &(image, bytes) in self.first(&images, MOST_ROWS) {
            let (name, ours) = (printable(self.name(image).as_bytes()), count(bytes.ours, "byte"));
            // If the compiles gained, the link started from our smaller objects, so its plain size
            // is not what the user would get without us.
            match (objects_gained, bytes.saved()) {
                (false, _) => writeln!(self.out, "{name}: {}", with_and_without(bytes))?,
                (true, 0) => writeln!(self.out, "{name}: {ours}, from the objects below")?,
                (true, saved) => {
                    writeln!(self.out, "{name}: {ours}, {saved} fewer than the objects below give")?
                }
            }
            if image.details.would_not_have_fitted {
                writeln!(self.out, "{name}: would not have fitted without consthoist")?;
            }
        }
        if images.len() > 1 {
            writeln!(self.out, "{}", total(links, "link"))?;
        }
        if files.outputs.iter().any(|it| it.bytes.is_some()) {
            writeln!(self.out, "{}", total(files, "file"))
        } else if self.records().next().is_none() {
            writeln!(self.out, "The log is empty: no compile or link came through consthoist")
        } else if images.is_empty() {
            writeln!(self.out, "Nothing is smaller, for the reasons below")
        } else {
            Ok(())
        }
    }

    fn files(&mut self) -> io::Result<()> {
        let row = |record: &Record| {
            let [saved, plain] = sizes(record.bytes.unwrap_or_default());
            [saved, plain, self.name(record), what_won_in_file(record).join(", ")]
        };
        let rows = self.records().filter(|it| it.saved() > 0).map(row).collect();
        self.table(["Saved", "Of", "File", "What won"], 2, rows)
    }

    fn functions(&mut self) -> io::Result<()> {
        let mut all: Vec<_> = (self.records())
            .flat_map(|record| record.details.functions.iter().map(move |it| (record, it)))
            .collect();
        all.sort_by_key(|(_, function)| Reverse(function.bytes.saved()));
        let row = |(record, function): (&Record, &FunctionChange)| {
            let ([saved, plain], frame) = (sizes(function.bytes), function.frame);
            let frame = if frame == 0 { "0".to_owned() } else { format!("{frame:+}") };
            let name = clip(
                &demangled(&function.name),
                if self.is_full { usize::MAX } else { LONGEST_NAME },
            );
            [
                saved,
                plain,
                frame,
                name,
                self.name(record),
                self.what_won_in_function(record, function),
            ]
        };
        let rows = all.into_iter().map(row).collect();
        self.table(["Saved", "Of", "Frame", "Function", "File", "What won"], 3, rows)
    }

    fn what_won_in_function(&self, record: &Record, function: &FunctionChange) -> String {
        let pools = function.literal_pools.then(|| "literal pools".to_owned());
        let bases = (!function.bases.is_empty()).then(|| self.list(&function.bases));
        let means: Vec<_> = pools.into_iter().chain(bases).collect();
        match (means.is_empty(), record.details.merged_variables) {
            (false, _) => means.join("; "),
            (true, true) => "merged variables".to_owned(),
            (true, false) => "LLVM's pass off, or a change to another function".to_owned(),
        }
    }

    /// Prints one kind of tally, summed over all outputs.
    fn tallies(&mut self, heading: [&str; 2], of: fn(&Record) -> &[Tally]) -> io::Result<()> {
        let rows =
            sum(self.records().flat_map(of)).into_iter().map(|it| [it.bytes.to_string(), it.what]);
        self.table(heading, 1, rows.collect())
    }

    fn unchanged(&mut self) -> io::Result<()> {
        let mut by_reason: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for record in self.records() {
            if let Some(reason) = &record.details.unchanged {
                by_reason.entry((record.step, reason)).or_default().push(self.name(record));
            }
        }
        if !by_reason.is_empty() {
            writeln!(self.out, "\nUnchanged")?;
        }
        for ((step, reason), names) in by_reason {
            let outputs = count(names.len(), if step == Step::Link { "link" } else { "file" });
            let line = format!("  {outputs}, {reason}: {}", self.list(&names));
            writeln!(self.out, "{}", printable(line.as_bytes()))?;
        }
        Ok(())
    }

    fn first<'i, T>(&self, items: &'i [T], most: usize) -> &'i [T] {
        if self.is_full { items } else { &items[..items.len().min(most)] }
    }

    fn list(&self, items: &[String]) -> String {
        first_few(items.iter(), if self.is_full { usize::MAX } else { MOST_ITEMS })
    }

    /// Prints a table. The first `numbers` columns are numeric, and so are aligned to the right.
    fn table<const N: usize>(
        &mut self,
        heading: [&str; N],
        numbers: usize,
        rows: Vec<[String; N]>,
    ) -> io::Result<()> {
        let (shown, heading) = (self.first(&rows, MOST_ROWS), heading.map(str::to_owned));
        if shown.is_empty() {
            return Ok(());
        }
        let lines = || [&heading].into_iter().chain(shown);
        let widths: [usize; N] = std::array::from_fn(|at| {
            lines().map(|row| row[at].chars().count()).fold(0, usize::max)
        });
        writeln!(self.out)?;
        for row in lines() {
            let cell = |at: usize| {
                let padding = " ".repeat(widths[at] - row[at].chars().count());
                if at < numbers { padding + &row[at] } else { row[at].clone() + &padding }
            };
            let line = (0..N).map(cell).collect::<Vec<_>>().join("  ");
            writeln!(self.out, "{}", printable(line.trim_end().as_bytes()))?;
        }
        match rows.len() - shown.len() {
            0 => Ok(()),
            more => writeln!(self.out, "and {more} more; see --all"),
        }
    }
}

fn total(Outputs { total, outputs }: &Outputs, noun: &str) -> String {
    let smaller = outputs.iter().filter(|record| record.saved() > 0).count();
    format!("{smaller} of {} smaller: {}", count(outputs.len(), noun), with_and_without(*total))
}

/// As in `80 bytes without consthoist, 60 with it (-25.00%)`.
pub(crate) fn with_and_without(Saving { plain, ours }: Saving) -> String {
    let sizes = format!("{} without consthoist, {ours} with it", count(plain, "byte"));
    match ours == plain {
        true => sizes,
        false => format!("{sizes} ({:+.2}%)", 100.0 * (ours as f64 / plain as f64 - 1.0)),
    }
}

fn sizes(bytes: Saving) -> [String; 2] {
    [bytes.saved().to_string(), bytes.plain.to_string()]
}

fn what_won_in_file(Record { details, .. }: &Record) -> Vec<String> {
    let functions = |has: fn(&FunctionChange) -> bool, what: &str| {
        let number = details.functions.iter().filter(|it| has(it)).count();
        (number > 0).then(|| format!("{what} in {}", count(number, "function")))
    };
    let means = [
        functions(|it| !it.bases.is_empty(), "bases"),
        functions(|it| it.literal_pools, "literal pools"),
        details.merged_variables.then(|| "merged variables".to_owned()),
        (details.shared_pools > 0)
            .then(|| format!("shared pools ({})", count(details.shared_pools, "byte"))),
    ];
    let mut means: Vec<_> = means.into_iter().flatten().collect();
    if means.is_empty() && !details.functions.is_empty() {
        means.push("LLVM's pass off".to_owned());
    }
    means
}
