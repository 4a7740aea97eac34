//! Costs, savings and totals, and how they are worded in a report.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;

use serde::Serialize;

use crate::printable::count;

/// A cost or a saving, in bytes of code and in instructions.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Amount {
    pub(super) bytes: f64,
    pub(super) instructions: f64,
}

impl Amount {
    pub(super) fn new(bytes: f64, instructions: f64) -> Amount {
        Amount { bytes: round(bytes.round()), instructions: round(instructions) }
    }

    /// Words the amount as a saving, with negative parts as costs:
    /// `saves 8 bytes but costs 1 instruction per call`.
    pub(super) fn as_saving(self) -> String {
        let verb = |amount: f64| if amount < 0.0 { "costs" } else { "saves" };
        let (first, second) = (verb(self.bytes), verb(self.instructions));
        let bytes = count(self.bytes.abs(), "byte");
        let executed = count(self.instructions.abs(), "instruction");
        if self.instructions == 0.0 {
            format!("{first} {bytes}")
        } else if first == second {
            format!("{first} {bytes} and {executed} per call")
        } else {
            format!("{first} {bytes} but {second} {executed} per call")
        }
    }
}

impl Add for Amount {
    type Output = Amount;

    fn add(self, other: Amount) -> Amount {
        Amount::new(self.bytes + other.bytes, self.instructions + other.instructions)
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Amount>>(amounts: I) -> Amount {
        amounts.fold(Amount::default(), Add::add)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} B, {} instr", self.bytes, self.instructions)
    }
}

/// Rounds to two decimals, which is more precision than the cost model has. Adding zero turns `-0`
/// into `0`.
pub(super) fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0 + 0.0
}

/// Totals of what the pass does to one function or to several. It displays as a sentence.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) uses: usize,
    pub(super) hoisted: usize,
    pub(super) bases: usize,
    pub(super) saves: Amount,
}

impl Sum for Tally {
    /// Leaves out the instructions, since how often each function is called is not known.
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |sum, tally| Tally {
            uses: sum.uses + tally.uses,
            hoisted: sum.hoisted + tally.hoisted,
            bases: sum.bases + tally.bases,
            saves: Amount::new(sum.saves.bytes + tally.saves.bytes, 0.0),
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (uses, bases) = (count(self.uses, "use"), count(self.bases, "base"));
        match (self.uses, self.hoisted) {
            (0, _) => write!(f, "no costly constants"),
            (_, 0) => write!(f, "{uses}, none hoisted"),
            (_, hoisted) => {
                let saving = self.saves.as_saving();
                write!(f, "{hoisted} of {uses} hoisted into {bases}, which {saving}")
            }
        }
    }
}
