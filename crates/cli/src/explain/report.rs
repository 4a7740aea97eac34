//! The summary that is kept of each function after its IR is dropped, from which the report is
//! sorted and totalled.

use std::cmp::Reverse;
use std::fmt;

use consthoist::ir::Module;
use consthoist::{Backend, Goal, Survey};
use indexmap::IndexMap;
use serde::Serialize;

use super::amount::Tally;
use crate::files::Piece;
use crate::printable::count;
use crate::spelling::shorten;

/// The baseline against which every saving is counted.
pub(super) const BASELINE: &str = "no hoisting";

pub(super) struct Report {
    pub(super) file: String,
    /// Each set of assumptions, with the number of functions that were planned under it.
    pub(super) assumptions: IndexMap<Assumptions, usize>,
    /// The functions to report on, in the order of the file.
    pub(super) entries: Vec<Entry>,
}

/// The target, CPU, back end and goal that a function was planned for.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Assumptions {
    target: String,
    cpu: Option<String>,
    backend: &'static str,
    goal: &'static str,
}

/// A function that has a costly constant, or was asked for by name.
pub(super) struct Entry {
    /// The function's index in the file.
    pub(super) number: usize,
    pub(super) name: String,
    pub(super) line: usize,
    /// An index into [`Report::assumptions`].
    pub(super) assumptions: usize,
    pub(super) tally: Tally,
    /// The bytes of the uses that stay literal and are not minor. `None` if there are no such uses
    /// and the report is not a full one. The function is then omitted unless it has a hoist.
    pub(super) bytes_left: Option<u64>,
    /// Where the function's rendered text is in the spool.
    pub(super) body: Piece,
}

/// The entries, grouped and sorted for a human reader.
pub(super) struct Ranking<'r> {
    /// The functions with a hoist, by descending bytes saved.
    pub(super) gaining: Vec<&'r Entry>,
    /// The functions with no hoist, by descending bytes left in literals.
    pub(super) unchanged: Vec<&'r Entry>,
    /// The functions with no hoist and only minor uses, which are not shown in detail.
    pub(super) folded: Vec<&'r Entry>,
}

impl Report {
    pub(super) fn ranking(&self) -> Ranking<'_> {
        let (mut gaining, others): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| entry.tally.bases > 0);
        gaining.sort_by(|a, b| {
            let (a, b) = (a.tally.saves, b.tally.saves);
            b.bytes.total_cmp(&a.bytes).then(b.instructions.total_cmp(&a.instructions))
        });
        let (folded, mut unchanged): (_, Vec<_>) =
            others.into_iter().partition(|entry| entry.bytes_left.is_none());
        unchanged.sort_by_key(|entry| Reverse(entry.bytes_left));
        Ranking { gaining, unchanged, folded }
    }

    /// A sentence for each set of assumptions, and one on what the savings are.
    pub(super) fn preamble(&self) -> impl Iterator<Item = String> {
        let planned = |(assumptions, &functions): (&Assumptions, &usize)| {
            format!("{} planned for {assumptions}", count(functions, "function"))
        };
        let baseline = format!(
            "savings are predicted, against {BASELINE}; `cc` measures against your compiler, and may choose otherwise"
        );
        self.assumptions
            .iter()
            .map(planned)
            .chain((!self.assumptions.is_empty()).then_some(baseline))
    }

    /// The parts of an entry's assumptions that vary within the file, such as `goal size`. `None`
    /// if there are none.
    pub(super) fn distinguishing_assumptions(&self, entry: &Entry) -> Option<String> {
        let (own, _) = self.assumptions.get_index(entry.assumptions)?;
        let varies = |index: usize, part: &Option<String>| {
            self.assumptions.keys().any(|other| other.parts()[index] != *part)
        };
        let parts =
            own.parts().into_iter().enumerate().filter(|(index, part)| varies(*index, part));
        let parts: Vec<_> = parts.filter_map(|(_, part)| part).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// One sentence that totals all functions.
    pub(super) fn summary(&self) -> String {
        let total: Tally = self.entries.iter().map(|entry| entry.tally).sum();
        match self.entries.iter().filter(|entry| entry.tally.bases > 0).count() {
            0 => total.to_string(),
            gaining => format!("{total} in {}", count(gaining, "function")),
        }
    }
}

impl Assumptions {
    /// `chosen` is the target that the user named, which takes the place of the file's.
    pub(super) fn new(module: &Module, survey: &Survey, chosen: Option<&str>) -> Assumptions {
        let cpu = module.text(module[survey.function].attributes.cpu);
        let triple = module.triple().unwrap_or_default();
        Assumptions {
            target: shorten(chosen.unwrap_or(&triple).as_bytes()),
            cpu: (chosen.is_none() && !cpu.is_empty()).then(|| shorten(cpu)),
            backend: match survey.settings.backend {
                Backend::Llc => "llc",
                Backend::Simple | Backend::Plain(_) => "simple",
            },
            goal: match survey.settings.goal {
                Goal::Size => "size",
                Goal::Speed => "speed",
            },
        }
    }

    fn parts(&self) -> [Option<String>; 4] {
        [
            Some(format!("target {}", self.target)),
            self.cpu.as_ref().map(|cpu| format!("CPU {cpu}")),
            Some(format!("back end {}", self.backend)),
            Some(format!("goal {}", self.goal)),
        ]
    }
}

impl fmt::Display for Assumptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts().into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
