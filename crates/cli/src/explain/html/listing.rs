//! A function before and after, an instruction to a row.

use std::collections::HashMap;

use consthoist::ir::{FunctionId, InstId, Module, Span};
use maud::{Markup, html};

use super::{anchor, tint};
use crate::explain::report::{Function, Lines, Outcome, Use};
use crate::explain::rewritten::{Pair, Rewritten};
use crate::printable::{count, printable};

/// The rows that stay in view on each side of a use or a change.
const CONTEXT: usize = 2;
/// A shorter run of other rows is not worth folding.
const SHORTEST_FOLD: usize = 6;

struct Row {
    markup: Markup,
    matters: bool,
}

struct Listing<'a> {
    function: &'a Function,
    rewritten: &'a Rewritten<'a>,
    lines: &'a Lines,
    uses: HashMap<InstId, Vec<&'a Use>>,
    /// The base that each new value comes from, by the value's name.
    bases: HashMap<String, usize>,
}

pub(super) fn side_by_side(
    function: &Function,
    rewritten: &Rewritten<'_>,
    lines: &Lines,
) -> Markup {
    let mut listing =
        Listing { function, rewritten, lines, uses: HashMap::new(), bases: HashMap::new() };
    for item in &function.uses {
        listing.uses.entry(item.site.inst).or_default().push(item);
        if let Some(base) = item.base() {
            let names = rewritten.sources(function.id, item.site);
            listing.bases.extend(names.into_iter().map(|name| (name, base)));
        }
    }
    let rows = listing.rows();
    let is_near = |index: usize| {
        rows.iter()
            .take(index + CONTEXT + 1)
            .skip(index.saturating_sub(CONTEXT))
            .any(|row| row.matters)
    };
    let rows: Vec<_> =
        rows.iter().enumerate().map(|(at, row)| (&row.markup, is_near(at))).collect();
    html! {
        div.listing {
            div.row.heading { span { "Line" } span { "Before" } span { "After" } }
            @for run in rows.chunk_by(|a, b| a.1 == b.1) {
                @let content = html! { @for (row, _) in run { (row) } };
                @if run[0].1 || run.len() < SHORTEST_FOLD { (content) } @else {
                    details { summary { (count(run.len(), "unchanged row")) } (content) }
                }
            }
        }
    }
}

impl Listing<'_> {
    fn rows(&self) -> Vec<Row> {
        let (Rewritten { before, after, .. }, id) = (self.rewritten, self.function.id);
        let (mut rows, mut current) = (Vec::new(), None);
        for pair in self.rewritten.pairs(id) {
            let old = pair.before.map(|inst| before[id][inst].block);
            let block = old.or(pair.after.map(|inst| after[id][inst].block));
            if let Some(block) = block.filter(|_| block != current) {
                rows.push(self.label(block.index()));
            }
            current = block;
            rows.push(self.instruction(pair));
        }
        rows
    }

    fn label(&self, index: usize) -> Row {
        let block = &self.function.blocks[index];
        let label = html! { code { (block.name[1..]) ":" } };
        let markup = html! { div.row.label id=(anchor(self.function, 'b', index)) { span {} (label) (label) } };
        Row { markup, matters: self.function.matters(block) }
    }

    fn instruction(&self, pair: Pair) -> Row {
        let (Rewritten { before, after, .. }, id) = (self.rewritten, self.function.id);
        let uses = pair.before.and_then(|inst| self.uses.get(&inst)).map_or(&[][..], Vec::as_slice);
        let (is_new, is_gone) = (pair.before.is_none(), pair.after.is_none());
        let name = pair.after.filter(|_| is_new).map(|inst| after.name(after[id][inst].name));
        let base = name.and_then(|name| self.bases.get(&format!("%{name}")).copied());
        let target = pair.before.filter(|_| !uses.is_empty());
        let markup = html! {
            div.row id=[target.map(|inst| anchor(self.function, 'i', inst.index()))] {
                span { @if let Some(inst) = pair.before { (self.lines.of(before[id][inst].span)) } }
                code.gone[is_gone] { @if let Some(inst) = pair.before { (marked(before, id, inst, uses)) } }
                code.new[is_new] style=[tint(base)] {
                    @if let Some(inst) = pair.after { (marked(after, id, inst, uses)) }
                }
            }
        };
        Row { markup, matters: is_new || is_gone || uses.iter().any(|item| !item.is_minor) }
    }
}

/// An instruction's text with its costly operands marked. `uses` are in the order of the text.
fn marked(module: &Module, id: FunctionId, inst: InstId, uses: &[&Use]) -> Markup {
    let show = |start, end| {
        let text = module.text(Span { start, end });
        let lines = text.split(|&byte| byte == b'\n').map(|line| {
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            line.split(|&byte| byte == b'\t').map(printable).collect::<Vec<_>>().join(" ")
        });
        lines.collect::<Vec<_>>().join("\n")
    };
    let whole = module[id][inst].span;
    let mut done = whole.start;
    html! {
        @for item in uses {
            @let span = module[id].operands(inst)[item.site.operand].span;
            @let (Outcome::Hoisted { derivation: fate, .. } | Outcome::Left { reason: fate }) = &item.outcome;
            (show(std::mem::replace(&mut done, span.end), span.start))
            mark style=[tint(item.base())] title={ (item.constant) ": " (fate) } { (show(span.start, span.end)) }
        }
        (show(done, whole.end))
    }
}
