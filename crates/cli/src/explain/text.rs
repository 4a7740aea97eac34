//! The report for a terminal.

use std::io::{self, Write};
use std::slice;

use clap::builder::styling::{AnsiColor, Style};

use super::report::{Function, Group, Outcome, Report, Use, summary};
use crate::printable::{clip, count};

const LONGEST_BLOCK: usize = 32;
const LONGEST_INSTRUCTION: usize = 100;

pub(super) fn write(report: &Report, is_colourful: bool, out: &mut dyn Write) -> io::Result<()> {
    let style = |style| if is_colourful { style } else { Style::new() };
    let bold = style(Style::new().bold());
    let (green, yellow) =
        (style(AnsiColor::Green.on_default()), style(AnsiColor::Yellow.on_default()));
    for function in &report.functions {
        let Function { name, line, .. } = function;
        let summary = summary(slice::from_ref(function));
        writeln!(out, "{bold}@{name}{bold:#} ({}:{line}): {summary}", report.file)?;
        for (group, uses) in function.groups() {
            match group {
                Group::Base(base) => {
                    let base = &function.bases[base];
                    writeln!(out, "  {green}{} = {}{green:#}", base.name, base.constant)?;
                    let (block, line, saving) = (&base.block, base.line, base.saves.as_saving());
                    writeln!(out, "    built in {block} before line {line}; {saving}")?;
                }
                Group::Left(constant, reason) => {
                    writeln!(out, "  {constant} is left: {yellow}{reason}{yellow:#}")?;
                }
                Group::Minor(reason) => {
                    writeln!(out, "  small literals are left: {yellow}{reason}{yellow:#}")?;
                }
            }
            table(&uses, out)?;
        }
        writeln!(out)?;
    }
    match report.functions.len() {
        0 => writeln!(out, "{}: {}", report.file, summary(&[])),
        shown => {
            writeln!(
                out,
                "{bold}{}{bold:#}: {}",
                count(shown, "function"),
                summary(&report.functions)
            )
        }
    }
}

/// One line for each use, in columns.
fn table(uses: &[&Use], out: &mut dyn Write) -> io::Result<()> {
    let cells = |item: &&Use| {
        let derivation = match &item.outcome {
            Outcome::Hoisted { derivation, .. } => format!("-> {derivation}"),
            Outcome::Left { .. } => String::new(),
        };
        let place = format!("line {} in {}", item.line, clip(&item.block, LONGEST_BLOCK));
        [place, format!("costs {}", item.cost), derivation]
    };
    let rows: Vec<_> = uses.iter().map(cells).collect();
    let widths = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max());
    for (row, item) in rows.iter().zip(uses) {
        write!(out, "    ")?;
        for (cell, width) in row.iter().zip(widths).filter(|(cell, _)| !cell.is_empty()) {
            write!(out, "{cell:0$}  ", width.unwrap_or_default())?;
        }
        writeln!(out, "| {}", clip(&item.instruction, LONGEST_INSTRUCTION))?;
    }
    Ok(())
}
