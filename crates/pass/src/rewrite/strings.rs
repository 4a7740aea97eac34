//! Lays the strings that each base serves end to end.

use consthoist_ir::{Editor, GlobalId};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::source::Source;
use crate::{Constant, Decision, Findings};

/// Where a string has moved to.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// The index of the base that is the address of `anchor`.
    pub(super) base: usize,
    pub(super) anchor: GlobalId,
    pub(super) offset: i64,
}

#[derive(Default)]
pub(super) struct Anchors {
    by_string: FxHashMap<GlobalId, Position>,
    by_base: FxHashMap<usize, GlobalId>,
}

impl Anchors {
    /// A string goes to the first base that serves it.
    pub(super) fn lay_out(
        editor: &mut Editor<'_>,
        survey: &Findings,
        sources: &[Option<Source>],
    ) -> Anchors {
        let mut strings = IndexMap::new();
        for ((item, decision), source) in
            survey.problem.uses.iter().zip(&survey.plan.decisions).zip(sources)
        {
            if let (&Decision::Hoisted { base, .. }, &Some(Source::Symbol(string, ..))) =
                (decision, source)
                && let Constant::Private { .. } = survey.plan.bases[base].constant
            {
                strings.entry(string).or_insert((base, item.constant, string));
            }
        }
        let mut strings: Vec<_> = strings.into_values().collect();
        strings.sort_unstable();
        let mut anchors = Anchors::default();
        for served in strings.chunk_by(|a, b| a.0 == b.0) {
            let (base, strings) = (served[0].0, served.iter().map(|it| it.2).collect::<Vec<_>>());
            let (anchor, offsets) = editor.concatenate(&strings);
            anchors.by_base.insert(base, anchor);
            let positions = offsets.into_iter().map(|offset| Position { base, anchor, offset });
            anchors.by_string.extend(strings.into_iter().zip(positions));
        }
        anchors
    }

    pub(super) fn position(&self, string: GlobalId) -> Option<Position> {
        self.by_string.get(&string).copied()
    }

    /// `None` if all its strings went to other bases.
    pub(super) fn of_base(&self, base: usize) -> Option<GlobalId> {
        self.by_base.get(&base).copied()
    }
}
