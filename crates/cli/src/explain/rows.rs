//! A function's constants, one to a row, for the formats that people read.

use indexmap::IndexMap;

use super::amount::Amount;
use super::function::Function;
use super::spelling::Constant;
use super::uses::{Outcome, Use};
use crate::printable::count;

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
    /// Where they are, as in `lines 4, 9`.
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
        let mut lines: IndexMap<Outcome, Vec<usize>> = IndexMap::new();
        for item in &self.uses {
            lines.entry(item.outcome()).or_default().push(item.line());
        }
        lines.sort_by_key(|outcome, _| matches!(outcome, Outcome::Left { .. }));
        let others = lines.values().skip(MOST_NAMED).map(Vec::len).sum();
        let placed = |(outcome, lines)| PlacedOutcome { outcome, place: place(lines) };
        (lines.into_iter().take(MOST_NAMED).map(placed).collect(), others)
    }
}

fn place(mut lines: Vec<usize>) -> String {
    lines.sort_unstable();
    lines.dedup();
    let named: Vec<_> = lines.iter().take(MOST_NAMED).map(usize::to_string).collect();
    match (lines.len(), named.join(", ")) {
        (1, line) => format!("line {line}"),
        (..=MOST_NAMED, named) => format!("lines {named}"),
        (all, named) => format!("lines {named} and {} more", all - MOST_NAMED),
    }
}

/// The words for the constants that have no row.
pub(super) fn minor_constants(number: usize) -> String {
    count(number, "small or cheap constant")
}
