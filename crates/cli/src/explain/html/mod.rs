//! The report as one page that needs no script and no other file. `html!` escapes all that it is given.

mod listing;
mod table;
mod tree;

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::function::Function;
use super::report::{Entry, Report};
use super::{View, colour};
use crate::files::Spool;
use crate::printable::count;

/// The most functions that are expanded when the page loads. A browser lays out only those.
const MOST_OPEN: usize = 10;
/// In a file of more bytes than this, only the functions that change have their code shown.
const SMALL_FILE: usize = 500_000;

pub(super) struct Html {
    /// Whether every constant gets a row, and every function a listing of its code.
    pub(super) is_full: bool,
}

impl View for Html {
    fn function(&self, function: &Function<'_>, out: &mut dyn Write) -> io::Result<()> {
        let is_small = function.module.source().len() <= SMALL_FILE;
        let has_code = self.is_full || is_small || !function.bases.is_empty();
        table::write(function, self.is_full, has_code, out)?;
        if !has_code {
            return Ok(());
        }
        let blocks = function.blocks();
        around(out, html! { div.panes { (tree::draw(function, &blocks)) (HOLE) } }, |out| {
            listing::write(function, &blocks, out)
        })
    }

    fn report(&self, report: &Report, spool: &mut Spool, out: &mut dyn Write) -> io::Result<()> {
        let ranking = report.ranking();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (report.file) " · consthoist" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { "Constants in " code { (report.file) } }
                    p.lead { (report.summary()) }
                    p.note {
                        @for sentence in report.preamble() { (sentence) "." br; }
                    }
                    @if ranking.gaining.len() > 1 { (contents(&ranking.gaining)) }
                    (HOLE)
                    @if !ranking.folded.is_empty() { (folded(&ranking.folded)) }
                }
            }
        };
        let mut sections = |entries: &[&Entry], open: usize, out: &mut dyn Write| {
            entries.iter().enumerate().try_for_each(|(rank, entry)| {
                around(out, section(report, entry, rank < open), |out| spool.copy(&entry.body, out))
            })
        };
        around(out, page, |out| {
            sections(&ranking.gaining, MOST_OPEN, out)?;
            if ranking.unchanged.is_empty() {
                return Ok(());
            }
            let is_few = ranking.unchanged.len() <= MOST_OPEN;
            let group = html! {
                details.group open[is_few || ranking.gaining.is_empty()] {
                    summary { (count(ranking.unchanged.len(), "function")) " where all constants are left" }
                    (HOLE)
                }
            };
            around(out, group, |out| {
                sections(&ranking.unchanged, usize::from(is_few) * MOST_OPEN, out)
            })
        })
    }
}

/// A placeholder in markup for content that is streamed, since it may be too large to hold in
/// memory. Escaped text cannot contain it.
const HOLE: PreEscaped<&str> = PreEscaped("<>");

/// Writes `frame`, with `content` in the place of its [`HOLE`].
fn around(
    out: &mut dyn Write,
    frame: Markup,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let (start, end) = frame.0.rsplit_once(HOLE.0).expect("every frame has a hole");
    out.write_all(start.as_bytes())?;
    content(out)?;
    out.write_all(end.as_bytes())
}

fn put(out: &mut dyn Write, markup: Markup) -> io::Result<()> {
    out.write_all(markup.0.as_bytes())
}

/// The id of a function's block (`b`) or instruction (`i`), or of the function (`f`).
fn anchor(function: usize, kind: char, index: usize) -> String {
    format!("{kind}{function}-{index}")
}

/// The inline style that gives an element the colour of a base.
fn tint(base: Option<usize>) -> Option<String> {
    base.map(|base| format!("--tint:{}", colour(base)))
}

fn contents(gaining: &[&Entry]) -> Markup {
    html! {
        div.contents { table {
            tr {
                th { "Function" }
                @for heading in ["Bytes saved", "Instructions saved per call", "Bases", "Uses hoisted"] {
                    th.number { (heading) }
                }
            }
            @for Entry { number, name, tally, .. } in gaining {
                tr {
                    td { a href={ "#" (anchor(*number, 'f', 0)) } { code { "@" (name) } } }
                    td.number { b { (tally.saves.bytes) } }
                    td.number { (tally.saves.instructions) }
                    td.number { (tally.bases) }
                    td.number { (tally.hoisted) " of " (tally.uses) }
                }
            }
        } }
    }
}

fn section(report: &Report, entry: &Entry, is_open: bool) -> Markup {
    html! {
        details.function.gains[entry.tally.bases > 0] open[is_open] {
            summary {
                h2 { code { "@" (entry.name) } }
                span.note {
                    "line " (entry.line)
                    @if let Some(differences) = report.distinguishing_assumptions(entry) { ", " (differences) }
                    ": " (entry.tally)
                }
            }
            div id=(anchor(entry.number, 'f', 0)) { (HOLE) }
        }
    }
}

fn folded(entries: &[&Entry]) -> Markup {
    html! {
        details.group {
            summary { (count(entries.len(), "function")) " with only small or cheap constants" }
            p.note { @for entry in entries { code { "@" (entry.name) } " " } }
            p.note { "To see them, run again with " code { "--all" } " or " code { "--function" } "." }
        }
    }
}
