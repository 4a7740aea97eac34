//! The control-flow graphs for Graphviz, with bases and uses marked.

use std::io::{self, Write};

use indexmap::IndexSet;
use maud::{Markup, PreEscaped, html};

use super::function::{Block, Function};
use super::report::Report;
use super::uses::Outcome;
use super::{View, colour};
use crate::files::Spool;
use crate::printable::clip;

/// The most bases, and the most uses, that a block lists.
const MOST_ROWS: usize = 12;
const LONGEST_ROW: usize = 140;
const GREY: &str = "#6e7781";
const LINE_END: PreEscaped<&str> = PreEscaped(r#"<br align="left"/>"#);

pub(super) struct Dot;

impl View for Dot {
    fn function(&self, function: &Function<'_>, out: &mut dyn Write) -> io::Result<()> {
        let number = function.number;
        for (id, block) in function.body.blocks().zip(function.blocks()) {
            let from = id.index();
            writeln!(out, "    f{number}b{from} [label=<{}>];", label(function, from, &block).0)?;
            for to in function.body.successors(id).collect::<IndexSet<_>>() {
                writeln!(out, "    f{number}b{from} -> f{number}b{};", to.index())?;
            }
        }
        Ok(())
    }

    fn report(&self, report: &Report, spool: &mut Spool, out: &mut dyn Write) -> io::Result<()> {
        let ranking = report.ranking();
        let title = html! { @for sentence in report.preamble() { (text(&sentence)) (LINE_END) } };
        writeln!(out, "digraph consthoist {{")?;
        writeln!(
            out,
            r#"  graph [fontname="monospace", labeljust=l, labelloc=t, color="{GREY}"];"#
        )?;
        writeln!(out, r#"  node [fontname="monospace", fontsize=10, shape=plain];"#)?;
        writeln!(out, "  label=<{}{}{}>;", title.0, text(&report.summary()).0, LINE_END.0)?;
        for entry in ranking.gaining.iter().chain(&ranking.unchanged) {
            let differences =
                report.distinguishing_assumptions(entry).map(|words| format!(" ({words})"));
            let heading = format!("@{}{}", entry.name, differences.unwrap_or_default());
            writeln!(out, "  subgraph cluster_{} {{", entry.number)?;
            writeln!(out, "    label=<{}>;", text(&heading).0)?;
            spool.copy(&entry.body, out)?;
            writeln!(out, "  }}")?;
        }
        writeln!(out, "}}")
    }
}

/// A block's label. Each base is a row filled with its colour. Hoisted uses follow in their base's
/// colour, and then the uses that stay literal.
fn label(function: &Function<'_>, index: usize, block: &Block<'_>) -> Markup {
    let row = |fill: &str, ink: &str, content: String| {
        html! { tr { td align="left" bgcolor=(fill) { font color=(ink) { (text(&content)) } } } }
    };
    let mut uses: Vec<_> = block.uses.iter().filter(|item| !item.is_minor()).collect();
    uses.sort_by_key(|item| item.base().is_none());
    let hidden = block.bases.len().saturating_sub(MOST_ROWS) + uses.len().saturating_sub(MOST_ROWS);
    html! {
        table border="1" cellborder="0" cellspacing="0" cellpadding="3" {
            (row("#eaeef2", "black", function.block_name(index)))
            @for &index in block.bases.iter().take(MOST_ROWS) {
                @let base = &function.bases[index];
                (row(colour(index), "white", format!("{} = {}", base.name, base.constant)))
            }
            @for item in uses.iter().take(MOST_ROWS) {
                @let (ink, words) = match item.outcome() {
                    Outcome::Hoisted { base, derivation } => (colour(base), format!("{} → {derivation}", item.constant())),
                    Outcome::Left { words, .. } => (GREY, format!("{} is left: {words}", item.constant())),
                };
                (row("white", ink, format!("{}: {words}", item.place())))
            }
            @if hidden > 0 { (row("white", GREY, format!("and {hidden} more"))) }
        }
    }
}

/// Escapes `content` twice over: Graphviz parses a label as HTML, and then expands backslash
/// escapes such as `\N` in the remaining text.
fn text(content: &str) -> Markup {
    html! { (clip(content, LONGEST_ROW).replace('\\', r"\\")) }
}
