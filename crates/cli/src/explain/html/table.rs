//! A function's bases and constants. Each constant's row opens to show its uses.

use std::io::{self, Write};

use maud::{Markup, html};

use super::{HOLE, anchor, around, put, tint};
use crate::explain::function::Function;
use crate::explain::rows::{Row, Rows, minor_constants};
use crate::explain::uses::{Outcome, Use};
use crate::printable::count;

/// In a function with hoists, the constants that stay literal are collapsed if there are more than
/// this.
const FEW_LEFT: usize = 3;

/// Writes the table for one function. `has_code` says whether there is a listing for the uses to
/// link to.
pub(super) fn write(
    function: &Function<'_>,
    shows_minor: bool,
    has_code: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Rows { hoisted, left, minor } = Rows::new(function, shows_minor);
    let write_rows = |rows: &[Row<'_>], out: &mut dyn Write| {
        rows.iter().try_for_each(|row| {
            around(out, constant(row), |out| {
                row.uses.iter().try_for_each(|&item| put(out, one_use(function, item, has_code)))
            })
        })
    };
    around(out, html! { div.decisions { (HOLE) } }, |out| {
        for (index, (base, rows)) in function.bases.iter().zip(&hoisted).enumerate() {
            let frame = html! {
                div.hoist style=[tint(Some(index))] {
                    p {
                        code.base { (base.name) } code { " = " (base.constant) } " "
                        b { (base.saves.as_saving()) }
                        span.note { "; " (base.placement()) }
                    }
                    (HOLE)
                }
            };
            around(out, frame, |out| write_rows(rows, out))?;
        }
        let rows = html! { (HOLE) @if minor > 0 { p { (minor_constants(minor)) " left" } } };
        let frame = html! {
            div.left {
                @if hoisted.is_empty() || left.len() <= FEW_LEFT { (rows) } @else {
                    details { summary { (count(left.len() + minor, "constant")) " left" } (rows) }
                }
            }
        };
        around(out, frame, |out| write_rows(&left, out))
    })
}

fn constant(row: &Row<'_>) -> Markup {
    let (outcomes, others) = row.outcomes();
    html! {
        details.constant {
            summary {
                code { (row.constant()) }
                span.number { (count(row.uses.len(), "use")) }
                span.number { (row.cost()) }
                span {
                    @for (index, placed) in outcomes.iter().enumerate() {
                        @if index > 0 { "; " }
                        (outcome(&placed.outcome)) " " span.note { "(" (placed.place) ")" }
                    }
                    @if others > 0 { "; and " (count(others, "more use")) }
                }
            }
            table { (HOLE) }
        }
    }
}

fn one_use(function: &Function<'_>, item: Use<'_>, has_code: bool) -> Markup {
    let link = has_code.then(|| format!("#{}", anchor(function.number, 'i', item.inst().index())));
    html! {
        tr {
            td { a href=[link] { (item.place()) } }
            td { code { (item.block()) } }
            td { "costs " (item.cost()) }
            td { (outcome(&item.outcome())) }
            td { code { (item.instruction()) } }
        }
    }
}

fn outcome(outcome: &Outcome) -> Markup {
    match outcome {
        Outcome::Hoisted { base, derivation } => {
            html! { mark style=[tint(Some(*base))] { code { (derivation) } } }
        }
        Outcome::Left { words, .. } => html! { (words) },
    }
}
