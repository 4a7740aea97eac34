//! The side-by-side listing of a function before and after the pass, with one instruction per row.

use std::collections::HashMap;
use std::io::{self, Write};

use consthoist::ir::{BlockId, InstId, Span};
use maud::{Markup, html};

use super::{HOLE, anchor, around, put, tint};
use crate::explain::function::{Block, Function};
use crate::explain::uses::Use;
use crate::printable::{count, printable};

/// The rows that stay in view on each side of a change.
const CONTEXT: usize = 2;
/// A shorter run of rows that are far from any change is not worth collapsing.
const SHORTEST_FOLD: usize = 6;

#[derive(Clone, Copy)]
enum Row {
    Label(BlockId),
    Kept(InstId),
    Added(InstId),
    Removed(InstId),
}

struct Listing<'a> {
    function: &'a Function<'a>,
    /// The function's uses, sorted by instruction and then by position in the text.
    uses: Vec<Use<'a>>,
    /// The base that each new value comes from, by the value's name.
    bases: HashMap<String, usize>,
}

pub(super) fn write(
    function: &Function<'_>,
    blocks: &[Block<'_>],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (listing, rows) = (Listing::new(function), rows(function));
    let matters: Vec<bool> = rows.iter().map(|&row| listing.matters(row, blocks)).collect();
    let is_near = |at: usize| {
        matters[at.saturating_sub(CONTEXT)..matters.len().min(at + CONTEXT + 1)].contains(&true)
    };
    let rows: Vec<_> = rows.into_iter().enumerate().map(|(at, row)| (row, is_near(at))).collect();
    let frame = html! {
        div.listing { div.row.heading { span { "Line" } span { "Before" } span { "After" } } (HOLE) }
    };
    around(out, frame, |out| {
        rows.chunk_by(|a, b| a.1 == b.1).try_for_each(|run| {
            let frame = html! {
                @if run[0].1 || run.len() < SHORTEST_FOLD { (HOLE) } @else {
                    details { summary { (count(run.len(), "unchanged row")) } (HOLE) }
                }
            };
            around(out, frame, |out| {
                run.iter().try_for_each(|&(row, _)| put(out, listing.row(row)?))
            })
        })
    })
}

/// The rows of the listing. Parsed instructions have the lowest ids, in the order of the text, so a
/// gap in the ids means that instructions were removed.
fn rows(function: &Function<'_>) -> Vec<Row> {
    let (body, mut rows, mut next) = (function.body, Vec::new(), 0);
    for block in body.blocks() {
        rows.push(Row::Label(block));
        for &inst in body.body(block) {
            if body[inst].span.is_empty() {
                rows.push(Row::Added(inst));
            } else {
                rows.extend((next..inst.index()).map(InstId::new).map(Row::Removed));
                rows.push(Row::Kept(inst));
                next = inst.index() + 1;
            }
        }
    }
    rows
}

impl<'a> Listing<'a> {
    fn new(function: &'a Function<'_>) -> Listing<'a> {
        let mut uses: Vec<_> = function.uses().collect();
        uses.sort_by_key(|item| (item.inst(), item.span()));
        let name = |inst: InstId| function.module.name(function.body[inst].name).into_owned();
        let bases = function.origins.iter().map(|(&inst, &base)| (name(inst), base)).collect();
        Listing { function, uses, bases }
    }

    fn uses(&self, inst: InstId) -> &[Use<'a>] {
        let rest = &self.uses[self.uses.partition_point(|item| item.inst() < inst)..];
        &rest[..rest.iter().take_while(|item| item.inst() == inst).count()]
    }

    /// Whether a row stays in view. Changed rows do; in an unchanged function, the rows with costly
    /// constants do.
    fn matters(&self, row: Row, blocks: &[Block<'_>]) -> bool {
        let is_unchanged = self.function.bases.is_empty();
        let stands_out = |item: &Use<'_>| item.base().is_some() || is_unchanged && !item.is_minor();
        match row {
            Row::Label(block) => blocks[block.index()].uses.iter().any(stands_out),
            Row::Kept(inst) => self.uses(inst).iter().any(stands_out),
            Row::Added(_) | Row::Removed(_) => true,
        }
    }

    fn row(&self, row: Row) -> io::Result<Markup> {
        let Function { body, lines, number, origins, .. } = self.function;
        Ok(match row {
            Row::Label(block) => {
                let label = html! { code { (self.function.block_name(block.index())[1..]) ":" } };
                html! { div.row.label id=(anchor(*number, 'b', block.index())) { span {} (label) (label) } }
            }
            Row::Added(inst) => html! {
                div.row { span {} code {} code.new style=[tint(origins.get(&inst).copied())] { (self.after(inst)?) } }
            },
            Row::Kept(inst) | Row::Removed(inst) => {
                let is_gone = matches!(row, Row::Removed(_));
                let id = (!self.uses(inst).is_empty()).then(|| anchor(*number, 'i', inst.index()));
                html! {
                    div.row id=[id] {
                        span { (lines.of(body[inst].span)) }
                        code.gone[is_gone] { (self.before(inst)) }
                        code { @if !is_gone { (self.after(inst)?) } }
                    }
                }
            }
        })
    }

    /// An instruction's old text, with its costly operands marked.
    fn before(&self, inst: InstId) -> Markup {
        let show = |start, end| legible(self.function.module.text(Span { start, end }));
        let whole = self.function.body[inst].span;
        let mut done = whole.start;
        html! {
            @for item in self.uses(inst) {
                @let span = item.span();
                (show(std::mem::replace(&mut done, span.end), span.start))
                mark.stays[item.base().is_none()] style=[tint(item.base())]
                    title={ (item.constant()) ": " (item.outcome().words()) } { (show(span.start, span.end)) }
            }
            (show(done, whole.end))
        }
    }

    /// An instruction's new text, with the new values marked.
    fn after(&self, inst: InstId) -> io::Result<Markup> {
        let mut text = Vec::new();
        self.function.module.write_inst(self.function.body, inst, &mut text)?;
        let text = legible(&text);
        let mut parts = text.split('%');
        Ok(html! {
            (parts.next().unwrap_or_default())
            @for part in parts {
                @let (name, rest) = part.split_at(part.find(|c| " ,)]\n".contains(c)).unwrap_or(part.len()));
                @match self.bases.get(name) {
                    Some(&base) => { mark style=[tint(Some(base))] { "%" (name) } (rest) }
                    None => { "%" (part) }
                }
            }
        })
    }
}

/// As [`printable`], but lines stay lines and tabs become spaces.
fn legible(text: &[u8]) -> String {
    let lines = text.split(|&byte| byte == b'\n').map(|line| {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        line.split(|&byte| byte == b'\t').map(printable).collect::<Vec<_>>().join(" ")
    });
    lines.collect::<Vec<_>>().join("\n")
}
