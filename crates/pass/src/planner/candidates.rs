//! Gathers the bases that the kinds propose, and finds the constants that each could serve.

use std::ops::Range;

use consthoist_target::{Role, Target};
use typed_index_collections::TiVec;

use super::baseline::Baseline;
use super::ids::{ConstantId, WebId};
use crate::kind::{Demand, Neighbourhood, Term};
use crate::limits::{LONGEST_RUN, MANY_CONSTANTS, NEIGHBOURS, WIDEST_GROUP};

/// A constant that some webs use.
pub(super) struct Distinct {
    pub(super) term: Term,
    webs: Range<usize>,
    /// Whether any of its uses is the address of a load or store.
    is_address: bool,
}

impl Distinct {
    pub(super) fn webs(&self) -> impl Iterator<Item = WebId> {
        self.webs.clone().map(WebId::from)
    }
}

/// The distinct constants of a function, searchable by value and by bit pattern.
#[derive(Default)]
pub(super) struct Constants {
    /// In increasing order.
    pub(super) all: TiVec<ConstantId, Distinct>,
    /// Those that cost more to materialize than to derive, in the same order.
    derivable: Vec<Term>,
    derivable_ids: Vec<ConstantId>,
    /// The same, sorted by their patterns.
    by_pattern: Vec<(Term, ConstantId)>,
}

impl Constants {
    pub(super) fn new(target: &dyn Target, baseline: &Baseline) -> Constants {
        let (mut constants, mut start) = (Constants::default(), 0);
        for equal in baseline.webs.raw.chunk_by(|a, b| a.term == b.term) {
            let (term, webs) = (equal[0].term, start..start + equal.len());
            start = webs.end;
            let mut uses = equal.iter().flat_map(|web| baseline.uses_of(web));
            let is_address = uses.any(|item| matches!(item.role, Some(Role::Address(_))));
            let id = constants.all.push_and_get_key(Distinct { term, webs, is_address });
            if !term.kind().is_trivial(target, term.offset) {
                constants.derivable.push(term);
                constants.derivable_ids.push(id);
                let pattern = term.kind().pattern(term.offset);
                constants.by_pattern.extend(pattern.map(|offset| (Term { offset, ..term }, id)));
            }
        }
        constants.by_pattern.sort_unstable();
        constants
    }

    /// Every trivial constant, and what the kinds propose for the others.
    pub(super) fn candidates(&self, target: &dyn Target) -> Vec<Term> {
        let is_trivial = |id: &ConstantId| self.derivable_ids.binary_search(id).is_err();
        let mut bases: Vec<Term> =
            self.all.keys().filter(is_trivial).map(|id| self.all[id].term).collect();
        let (mut index, mut offsets) = (0, Vec::new());
        while let Some(&term) = self.derivable.get(index) {
            let is_address = self.all[self.derivable_ids[index]].is_address;
            let rest = &self.derivable[index + 1..];
            let higher = &rest[..rest.partition_point(|other| other.root == term.root)];
            term.kind().propose(
                target,
                &Neighbourhood { offset: term.offset, is_address, higher },
                &mut offsets,
            );
            bases.extend(offsets.drain(..).map(|offset| term.root.plus(offset)));
            // One constant proposes for its whole run. An offset field reaches less far than an add.
            let run = self.run(target, term, higher.iter()).unwrap_or_default();
            index += (if is_address { run / 2 } else { run }).max(1);
        }
        bases.sort_unstable();
        bases.dedup();
        bases
    }

    /// The constants that may be derivable from `base`, in order.
    pub(super) fn around(&self, target: &dyn Target, base: Term) -> Vec<ConstantId> {
        let mut found = self.derivable_ids[self.neighbours(target, base)].to_vec();
        // Offsets wrap, so the highest are neighbours of the lowest.
        if let bits @ ..=64 = base.kind().bits()
            && base.offset.unsigned_abs() + WIDEST_GROUP >= 1 << (bits - 1)
        {
            let twin = Term { offset: base.offset - (base.offset.signum() << bits), ..base };
            found.extend(&self.derivable_ids[self.neighbours(target, twin)]);
        }
        found.extend(self.all.binary_search_by_key(&base, |it| it.term));
        for offset in base.kind().related_patterns(base.offset) {
            found.extend(self.with_pattern(Term { offset, ..base }));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The part of `derivable` that is near `base` in value.
    fn neighbours(&self, target: &dyn Target, base: Term) -> Range<usize> {
        let middle = self.derivable.partition_point(|&term| term < base);
        let (lower, higher) = self.derivable.split_at(middle);
        // Offset fields reach further up than down.
        let (most_below, most_above, width) = match base.kind().serves_any(base.offset) {
            Some(most) => (most, most, u128::MAX),
            None => (NEIGHBOURS, 2 * NEIGHBOURS, WIDEST_GROUP),
        };
        let is_near =
            |term: &&Term| term.root == base.root && term.offset.abs_diff(base.offset) <= width;
        let below = (self.run(target, base, lower.iter().rev()))
            .unwrap_or_else(|| lower.iter().rev().take(most_below).take_while(is_near).count());
        let above = (self.run(target, base, higher.iter()))
            .unwrap_or_else(|| higher.iter().take(most_above).take_while(is_near).count());
        middle - below..middle + above
    }

    fn with_pattern(&self, pattern: Term) -> impl Iterator<Item = ConstantId> {
        let rest =
            &self.by_pattern[self.by_pattern.partition_point(|&(other, _)| other < pattern)..];
        rest.iter()
            .take(NEIGHBOURS)
            .take_while(move |&&(other, _)| other == pattern)
            .map(|&(_, id)| id)
    }

    /// Among very many constants, how many of the `others` in a row an add reaches from `base`.
    fn run<'t>(
        &self,
        target: &dyn Target,
        base: Term,
        others: impl Iterator<Item = &'t Term>,
    ) -> Option<usize> {
        let kind = base.kind();
        let is_reached = |other: &&Term| {
            let add = || {
                kind.derivations(&Demand { base: base.offset, wanted: other.offset, uses: &[] })[0]
            };
            other.root == base.root
                && add().is_some_and(|add| target.derive(add, kind.bits()).is_some())
        };
        (self.derivable.len() >= MANY_CONSTANTS && kind.comes_in_runs())
            .then(|| others.take(LONGEST_RUN).take_while(is_reached).count())
    }
}
