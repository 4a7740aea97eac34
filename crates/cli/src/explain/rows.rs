//! Groups a function's uses by constant, into the rows of the text and HTML reports.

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
    /// The rows under each base. A constant that several bases serve is listed under the first.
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

/// An outcome that some uses of a constant share.
pub(super) struct PlacedOutcome {
    pub(super) outcome: Outcome,
    /// Where those uses are, as in `lines 4, 9` or `uart.c:41`.
    pub(super) place: String,
}

impl<'a> Rows<'a> {
    pub(super) fn new(function: &'a Function<'_>, shows_minor: bool) -> Rows<'a> {
        let mut by_constant: IndexMap<_, Vec<Use<'_>>> = IndexMap::new();
        for item in function.uses() {
            by_constant.entry(item.planner_use().constant).or_default().push(item);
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

    /// The total cost of the constant's uses as literals.
    pub(super) fn cost(&self) -> Amount {
        self.uses.iter().map(|item| item.cost()).sum()
    }

    /// The constant's first few distinct outcomes, hoists first, and the number of uses that have
    /// other outcomes.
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

/// Says where the `uses` are: by source lines if any has a debug location, and otherwise by lines
/// of the IR file.
fn place(uses: &[Use<'_>]) -> String {
    let sources: BTreeSet<_> = uses.iter().filter_map(|item| item.source()).collect();
    let lines: BTreeSet<_> = uses.iter().map(|item| item.line()).collect();
    match (sources.len(), lines.len()) {
        (1.., _) => first_few(sources.iter(), MOST_NAMED),
        (0, 1) => format!("line {}", first_few(lines.iter(), MOST_NAMED)),
        (0, _) => format!("lines {}", first_few(lines.iter(), MOST_NAMED)),
    }
}

/// The phrase that counts the constants which have no row.
pub(super) fn minor_constants(number: usize) -> String {
    count(number, "small or cheap constant")
}
