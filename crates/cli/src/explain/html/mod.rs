//! The report as one page that needs no script and no other file. `html!` escapes all that it is given.

mod listing;
mod tree;

use std::slice;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::colour;
use super::report::{Amount, Function, Group, Outcome, Report, summary};
use super::rewritten::Rewritten;

/// Up to this many uses, a function's literals are listed without a click.
const FEW_USES: usize = 12;

pub(super) fn page(report: &Report, rewritten: &Rewritten<'_>) -> Markup {
    let is_alone = report.functions.len() == 1;
    html! {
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
                p.note { (summary(&report.functions)) ". All figures are the cost model's predictions." }
                @if report.functions.len() > 1 { (contents(report)) }
                @for function in &report.functions {
                    details.function open[is_alone || !function.bases.is_empty()] {
                        summary {
                            h2 { code { "@" (function.name) } }
                            span.note { (summary(slice::from_ref(function))) }
                        }
                        div id=(anchor(function, 'f', 0)) {
                            (decisions(function))
                            div.panes {
                                (tree::draw(function, &rewritten.before[function.id]))
                                (listing::side_by_side(function, rewritten, &report.lines))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The id of a function's block (`b`) or instruction (`i`), or of the function (`f`).
fn anchor(function: &Function, kind: char, index: usize) -> String {
    format!("{kind}{}-{index}", function.id.index())
}

/// The inline style that gives an element the colour of a base.
fn tint(base: Option<usize>) -> Option<String> {
    base.map(|base| format!("--tint:{}", colour(base)))
}

fn contents(report: &Report) -> Markup {
    html! {
        table.contents {
            tr {
                th { "Function" }
                @for heading in ["Uses", "Hoisted", "Bases", "Bytes saved", "Instructions saved per call"] {
                    th.number { (heading) }
                }
            }
            @for function in &report.functions {
                @let saves = Amount::total(&function.bases);
                tr.unchanged[function.bases.is_empty()] {
                    td { a href={ "#" (anchor(function, 'f', 0)) } { code { "@" (function.name) } } }
                    td.number { (function.uses.len()) }
                    td.number { (function.uses.iter().filter_map(|item| item.base()).count()) }
                    td.number { (function.bases.len()) }
                    td.number { (saves.bytes) }
                    td.number { (saves.instructions) }
                }
            }
        }
    }
}

/// Each base and each literal that is left, and under it its uses.
fn decisions(function: &Function) -> Markup {
    html! {
        div.decisions {
            @for (group, uses) in function.groups() {
                details open[function.uses.len() <= FEW_USES] style=[tint(uses.first().and_then(|item| item.base()))] {
                    summary {
                        span.times { (uses.len()) "×" }
                        @match group {
                            Group::Base(base) => {
                                @let base = &function.bases[base];
                                code.base { (base.name) } code { " = " (base.constant) }
                                " is built in " code { (base.block) } " before line " (base.line) "; "
                                (base.saves.as_saving())
                            }
                            Group::Left(constant, reason) => {
                                code { (constant) } " is left: " span.reason { (reason) }
                            }
                            Group::Minor(reason) => {
                                "Small literals are left: " span.reason { (reason) }
                            }
                        }
                    }
                    table {
                        @for item in uses {
                            tr {
                                td { a href={ "#" (anchor(function, 'i', item.site.inst.index())) } { "line " (item.line) } }
                                td { code { (item.block) } }
                                td { "costs " (item.cost) }
                                @if let Outcome::Hoisted { derivation, .. } = &item.outcome {
                                    td { mark { code { (derivation) } } }
                                }
                                td.instruction { code { (item.instruction) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
