//! The report for a terminal.

use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};

use super::View;
use super::function::Function;
use super::report::{Entry, Report};
use super::rows::{Row, Rows, minor_constants};
use super::uses::Outcome;
use crate::files::Spool;
use crate::printable::{clip, count};

/// The most unhoisted constants that are shown per function, and the most unchanged functions that
/// are shown, unless all are asked for.
const MOST_LEFT: usize = 5;
/// The most that a column is padded to. A wider cell shifts only the rest of its own row.
const WIDEST_COLUMN: usize = 48;
const LONGEST_BLOCK: usize = 32;
const LONGEST_INSTRUCTION: usize = 100;

const HEADING: Style = Style::new().bold();
const BASE: Style = AnsiColor::Green.on_default().bold();
const HOISTED: Style = AnsiColor::Green.on_default();
const LEFT: Style = Style::new().dimmed();

pub(super) struct Text {
    pub(super) is_colourful: bool,
    /// Whether every function and constant is shown.
    pub(super) is_full: bool,
    /// Whether each use has a line under its constant's row.
    pub(super) lists_uses: bool,
}

impl View for Text {
    fn function(&self, function: &Function<'_>, out: &mut dyn Write) -> io::Result<()> {
        let Rows { hoisted, mut left, minor } = Rows::new(function, self.is_full);
        let cheaper = self.cut_short(&mut left);
        let widths = widths(hoisted.iter().flatten().chain(&left));

        let style = self.style(BASE);
        for (base, rows) in function.bases.iter().zip(&hoisted) {
            writeln!(out, "  {style}+ {} = {}{style:#}", base.name, base.constant)?;
            writeln!(out, "    {}; {}", base.placement(), base.saves.as_saving())?;
            rows.iter().try_for_each(|row| self.row(row, widths, Style::new(), out))?;
        }
        let style = self.style(LEFT);
        if !hoisted.is_empty() && left.len() + minor > 0 {
            writeln!(out, "  {style}left:{style:#}")?;
        }
        left.iter().try_for_each(|row| self.row(row, widths, style, out))?;
        let rest = match (cheaper, minor) {
            (0, 0) => return Ok(()),
            (0, _) if left.is_empty() => minor_constants(minor),
            (0, _) => format!("and {}", minor_constants(minor)),
            _ => format!("and {}", count(cheaper + minor, "more constant")),
        };
        writeln!(out, "    {style}{rest}{style:#}")
    }

    fn report(&self, report: &Report, spool: &mut Spool, out: &mut dyn Write) -> io::Result<()> {
        let (file, mut ranking) = (&report.file, report.ranking());
        let folded = ranking.folded.len() + self.cut_short(&mut ranking.unchanged);
        report.preamble().try_for_each(|sentence| writeln!(out, "{file}: {sentence}"))?;
        for entry in ranking.gaining.iter().chain(&ranking.unchanged) {
            self.heading(report, entry, out)?;
            spool.copy(&entry.body, out)?;
        }
        if !report.entries.is_empty() {
            writeln!(out)?;
        }
        if folded > 0 {
            let (style, functions) = (self.style(LEFT), count(folded, "unchanged function"));
            writeln!(out, "{style}{functions} not shown; see --all or --function{style:#}")?;
        }
        let style = self.style(HEADING);
        writeln!(out, "{style}{file}{style:#}: {}", report.summary())
    }
}

impl Text {
    fn style(&self, style: Style) -> Style {
        if self.is_colourful { style } else { Style::new() }
    }

    /// Truncates `items` to [`MOST_LEFT`] unless all are asked for, and returns how many were
    /// dropped.
    fn cut_short<T>(&self, items: &mut Vec<T>) -> usize {
        if self.is_full { 0 } else { items.drain(items.len().min(MOST_LEFT)..).count() }
    }

    fn heading(&self, report: &Report, entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
        let Entry { name, line, tally, .. } = entry;
        let style = self.style(if tally.bases > 0 { HEADING } else { Style::new() });
        let differences =
            report.distinguishing_assumptions(entry).map(|words| format!(", {words}"));
        let differences = differences.unwrap_or_default();
        writeln!(out, "\n{style}@{name}{style:#} ({}:{line}{differences}): {tally}", report.file)
    }

    fn row(
        &self,
        row: &Row<'_>,
        widths: Widths,
        style: Style,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let ([constant, uses, cost], [first, second, third]) = (cells(row), widths);
        write!(out, "    {style}{constant:first$}  {uses:second$}  {cost:>third$}{style:#}")?;
        let (outcomes, others) = row.outcomes();
        for (index, placed) in outcomes.iter().enumerate() {
            let (style, words) = self.outcome(&placed.outcome);
            let gap = if index == 0 { " " } else { ";" };
            write!(out, "{gap} {style}{words} ({}){style:#}", placed.place)?;
        }
        if others > 0 {
            write!(out, "; and {}", count(others, "more use"))?;
        }
        writeln!(out)?;
        for item in row.uses.iter().filter(|_| self.lists_uses) {
            let (place, block, cost) =
                (item.place(), clip(&item.block(), LONGEST_BLOCK), item.cost());
            let (style, words) = self.outcome(&item.outcome());
            let instruction = clip(&item.instruction(), LONGEST_INSTRUCTION);
            write!(out, "      {place} in {block}  costs {cost}  ")?;
            writeln!(out, "{style}{words}{style:#}  | {instruction}")?;
        }
        Ok(())
    }

    fn outcome(&self, outcome: &Outcome) -> (Style, String) {
        match outcome {
            Outcome::Hoisted { derivation, .. } => {
                (self.style(HOISTED), format!("-> {derivation}"))
            }
            Outcome::Left { words, .. } => (self.style(LEFT), words.clone()),
        }
    }
}

/// The characters in each of the columns that are aligned.
type Widths = [usize; 3];

fn cells(row: &Row<'_>) -> [String; 3] {
    [row.constant().to_string(), count(row.uses.len(), "use"), row.cost().to_string()]
}

fn widths<'r>(rows: impl Iterator<Item = &'r Row<'r>>) -> Widths {
    rows.map(cells).fold([0; 3], |widths, cells| {
        [0, 1, 2].map(|at| cells[at].chars().count().min(WIDEST_COLUMN).max(widths[at]))
    })
}
