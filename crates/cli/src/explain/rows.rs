//! A function's constants, one to a row, for the formats that people read.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::amount::Amount;
use super::function::Function;
use super::uses::{Outcome, Use};
use crate::printable::{count, first_few};
use crate::spelling::Constant;

/// The most outcomes that a row names, and the most lines that it gives for each.
const MOST_NAMED: usize = 3;

pub(super) struct Rows<'a> {
    /// For each base, the constants of which it is the first to serve a use.
    pub(super) hoisted: Vec<Vec<Row<'a>>>,
    /// The constants with no hoisted use, costliest first.
    pub(super) left: Vec<Row<'a>>,
    /// How many constants have no row, as all their uses are [minor](Use::is_minor).
    pub(super) minor: usize,
}

/// All the uses of one constant.
pub(super) struct Row<'a> {
    pub(super) uses: Vec<Use<'a>>,
}

/// What becomes of some uses of a constant.
pub(super) struct PlacedOutcome {
    pub(super) outcome: Outcome,
    /// Where they are, as in `lines 4, 9` or `uart.c:41`.
    pub(super) place: String,
}

impl<'a> Rows<'a> {
    pub(super) fn new(function: &'a Function<'_>, shows_minor: bool) -> Rows<'a> {
        let mut by_constant: IndexMap<_, Vec<Use<'_>>> = IndexMap::new();
        for item in function.uses() {
            by_constant.entry(item.posed().constant).or_default().push(item);
        }
        let hoisted = function.bases.iter().map(|_| Vec::new()).collect();
        let mut rows = Rows { hoisted, left: Vec::new(), minor: 0 };
        by_constant.sort_by_cached_key(|&constant, uses| (uses[0].case(), constant));
        for uses in by_constant.into_values() {
            match uses.iter().filter_map(|item| item.base()).min() {
                Some(base) => rows.hoisted[base].push(Row { uses }),
                None if !shows_minor && uses.iter().all(|item| item.is_minor()) => rows.minor += 1,
                None => rows.left.push(Row { uses }),
            }
        }
        rows.left.sort_by_cached_key(|row| std::cmp::Reverse(row.cost().bytes as u64));
        rows
    }
}

impl Row<'_> {
    pub(super) fn constant(&self) -> Constant {
        self.uses[0].constant()
    }

    /// What its literals cost together.
    pub(super) fn cost(&self) -> Amount {
        self.uses.iter().map(|item| item.cost()).sum()
    }

    /// Its first few outcomes, hoists first, and how many uses meet others.
    pub(super) fn outcomes(&self) -> (Vec<PlacedOutcome>, usize) {
        let mut uses: IndexMap<Outcome, Vec<Use<'_>>> = IndexMap::new();
        for &item in &self.uses {
            uses.entry(item.outcome()).or_default().push(item);
        }
        uses.sort_by_key(|outcome, _| matches!(outcome, Outcome::Left { .. }));
        let others = uses.values().skip(MOST_NAMED).map(Vec::len).sum();
        let placed = |(outcome, uses): (_, Vec<_>)| PlacedOutcome { outcome, place: place(&uses) };
        (uses.into_iter().take(MOST_NAMED).map(placed).collect(), others)
    }
}

/// Lines of the source program if any of the `uses` has one, and else those of the input.
fn place(uses: &[Use<'_>]) -> String {
    let sources: BTreeSet<_> = uses.iter().filter_map(|item| item.source()).collect();
    let lines: BTreeSet<_> = uses.iter().map(|item| item.line()).collect();
    match (sources.len(), lines.len()) {
        (1.., _) => first_few(sources.iter(), MOST_NAMED),
        (0, 1) => format!("line {}", first_few(lines.iter(), MOST_NAMED)),
        (0, _) => format!("lines {}", first_few(lines.iter(), MOST_NAMED)),
    }
}

/// The words for the constants that have no row.
pub(super) fn minor_constants(number: usize) -> String {
    count(number, "small or cheap constant")
}
