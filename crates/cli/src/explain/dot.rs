//! The control-flow graphs for Graphviz, with bases and uses marked.

use std::io::{self, Write};

use indexmap::IndexSet;
use maud::{Markup, html};

use super::colour;
use super::report::{Block, Function, Outcome, Report};
use crate::printable::clip;

/// The most bases, and the most uses, that a block lists.
const MOST_ROWS: usize = 12;
const LONGEST_ROW: usize = 90;
const GREY: &str = "#57606a";

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph consthoist {{")?;
    writeln!(out, r#"  graph [fontname="monospace", labeljust=l, color="{GREY}"];"#)?;
    writeln!(out, r#"  node [fontname="monospace", fontsize=10, shape=plain];"#)?;
    for function in &report.functions {
        let id = function.id.index();
        writeln!(out, "  subgraph cluster_{id} {{")?;
        writeln!(out, "    label=<@{}>;", text(&function.name).0)?;
        for (from, block) in function.blocks.iter().enumerate() {
            writeln!(out, "    f{id}b{from} [label=<{}>];", label(function, block).0)?;
            for to in block.successors.iter().collect::<IndexSet<_>>() {
                writeln!(out, "    f{id}b{from} -> f{id}b{to};")?;
            }
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// A base is a filled row, and its uses are written in its colour.
fn label(function: &Function, block: &Block) -> Markup {
    let row = |fill: &str, ink: &str, content: String| {
        html! { tr { td align="left" bgcolor=(fill) { font color=(ink) { (text(&content)) } } } }
    };
    let uses = block.uses.iter().map(|&index| &function.uses[index]).filter(|item| !item.is_minor);
    let hidden = block.bases.len().saturating_sub(MOST_ROWS) + uses.clone().skip(MOST_ROWS).count();
    html! {
        table border="1" cellborder="0" cellspacing="0" cellpadding="3" {
            (row("#eaeef2", "black", block.name.clone()))
            @for &index in block.bases.iter().take(MOST_ROWS) {
                @let base = &function.bases[index];
                (row(colour(index), "white", format!("{} = {}", base.name, base.constant)))
            }
            @for item in uses.take(MOST_ROWS) {
                @let (ink, fate) = match &item.outcome {
                    Outcome::Hoisted { base, derivation } => (colour(*base), format!("uses {derivation}")),
                    Outcome::Left { reason } => (GREY, format!("keeps {}: {reason}", item.constant)),
                };
                (row("white", ink, format!("line {} {fate}", item.line)))
            }
            @if hidden > 0 { (row("white", GREY, format!("and {hidden} more"))) }
        }
    }
}

/// Graphviz reads markup in a label, and then `\N` and its kin in the text that is left.
fn text(content: &str) -> Markup {
    html! { (clip(content, LONGEST_ROW).replace('\\', r"\\")) }
}
