//! Gathers the bases that the kinds propose, and finds the constants that each could serve.

use std::ops::Range;

use consthoist_target::{Build, Target};
use typed_index_collections::{TiSlice, TiVec};

use super::constants::Distinct;
use super::ids::{CandidateId, ConstantId};
use crate::constant::sign_extended;
use crate::kind::{Demand, Kind, Neighbourhood, Term};
use crate::limits::{LONGEST_RUN, MANY_CONSTANTS, NEIGHBOURS, WIDEST_GROUP};

/// A constant that could be a base.
pub(super) struct Candidate {
    pub(super) term: Term,
    pub(super) build: Build,
    /// The part of [`Candidates::derivable`] that is near it in value.
    neighbours: Range<usize>,
    /// Its part of [`Candidates::relatives`].
    relatives: Range<usize>,
}

#[derive(Default)]
pub(super) struct Candidates {
    /// In increasing order.
    pub(super) all: TiVec<CandidateId, Candidate>,
    /// The most bytes that they can save together.
    pub(super) most_saved: f64,
    /// The constants that cost more to materialize than to derive, in increasing order.
    derivable: Vec<ConstantId>,
    /// The constants that each candidate may serve besides its neighbours.
    relatives: Vec<ConstantId>,
}

impl Candidates {
    pub(super) fn new(
        target: &dyn Target,
        constants: &TiSlice<ConstantId, Distinct>,
    ) -> Candidates {
        let mut candidates = Candidates::default();
        candidates.all.reserve(2 * constants.len());
        candidates.derivable.reserve(constants.len());
        let (mut index, mut bases, mut start) = (Index::default(), Vec::new(), 0);
        for members in constants.raw.chunk_by(|a, b| a.term.root == b.term.root) {
            let root = &members[0].term.root;
            index.fill(target, root.kind(), (start..).map(ConstantId::from).zip(members));
            start += members.len();
            let is_many = constants.len() >= MANY_CONSTANTS;
            let family = Family { target, kind: root.kind(), index: &index, is_many };
            family.propose(&mut bases);

            let first = candidates.all.len();
            for offset in bases.drain(..) {
                candidates.add(&family, Term { root: *root, offset });
            }
            candidates.derivable.extend(&index.ids);
            // Whatever serves any of them builds at least one of their bases.
            let bytes = |it: &Candidate| f64::from(it.build.cost.bytes) + f64::from(it.build.pool);
            let least = candidates.all.raw[first..].iter().map(bytes).fold(f64::MAX, f64::min);
            let saved: f64 = members.iter().map(|it| it.most_saved).sum();
            candidates.most_saved += (saved - least).max(0.0);
        }
        candidates
    }

    fn add(&mut self, family: &Family<'_>, term: Term) {
        let Some(build) = family.kind.build(family.target, term.offset) else { return };
        let (near, before) = (family.neighbours(term.offset), self.derivable.len());
        let first = self.relatives.len();
        family.relatives(term.offset, &mut self.relatives);
        let (neighbours, relatives) =
            (before + near.start..before + near.end, first..self.relatives.len());
        self.all.push(Candidate { term, build, neighbours, relatives });
    }

    /// The constants that may be derivable from a candidate, in order. They may be put into `room`.
    pub(super) fn around<'a>(
        &'a self,
        id: CandidateId,
        room: &'a mut Vec<ConstantId>,
    ) -> &'a [ConstantId] {
        let candidate = &self.all[id];
        let neighbours = &self.derivable[candidate.neighbours.clone()];
        let relatives = &self.relatives[candidate.relatives.clone()];
        if relatives.iter().all(|id| neighbours.binary_search(id).is_ok()) {
            return neighbours;
        }
        room.clear();
        room.extend(neighbours.iter().chain(relatives));
        room.sort_unstable();
        room.dedup();
        room
    }
}

/// The constants of one root, searchable by offset and by bit pattern.
#[derive(Default)]
struct Index {
    /// The derivable ones in increasing order, their ids, and whether each is an address.
    offsets: Vec<i128>,
    ids: Vec<ConstantId>,
    is_address: Vec<bool>,
    /// The same, sorted by their patterns.
    by_pattern: Vec<(i128, ConstantId)>,
    /// The others, by offset. Each can only be its own base.
    trivial: Vec<(i128, ConstantId)>,
}

impl Index {
    fn fill<'c>(
        &mut self,
        target: &dyn Target,
        kind: &dyn Kind,
        members: impl Iterator<Item = (ConstantId, &'c Distinct)>,
    ) {
        self.offsets.clear();
        self.ids.clear();
        self.is_address.clear();
        self.by_pattern.clear();
        self.trivial.clear();
        for (id, &Distinct { term: Term { offset, .. }, is_address, .. }) in members {
            if kind.is_trivial(target, offset) {
                self.trivial.push((offset, id));
                continue;
            }
            self.offsets.push(offset);
            self.ids.push(id);
            self.is_address.push(is_address);
            self.by_pattern.extend(kind.pattern(offset).map(|pattern| (pattern, id)));
        }
        self.by_pattern.sort_unstable();
    }
}

/// The constants of one root, and what it takes to find bases for them.
struct Family<'a> {
    target: &'a dyn Target,
    kind: &'a dyn Kind,
    index: &'a Index,
    /// Whether the function has so many constants that not each may propose.
    is_many: bool,
}

impl Family<'_> {
    /// Gives every trivial constant, and what the kind proposes for the others.
    fn propose(&self, bases: &mut Vec<i128>) {
        let (&Family { target, kind, index, .. }, mut next) = (self, 0);
        bases.extend(index.trivial.iter().map(|&(offset, _)| offset));
        while let [offset, higher @ ..] = &index.offsets[next..] {
            let is_address = index.is_address[next];
            kind.propose(target, &Neighbourhood { offset: *offset, is_address, higher }, bases);
            // One constant proposes for its whole run. An offset field reaches less far than an add.
            let run = self.run(*offset, higher.iter()).unwrap_or_default();
            next += (if is_address { run / 2 } else { run }).max(1);
        }
        let bits = kind.bits();
        bases.iter_mut().for_each(|base| *base = sign_extended(*base, bits));
        bases.sort_unstable();
        bases.dedup();
    }

    /// The derivable constants that are near `base` in value.
    fn neighbours(&self, base: i128) -> Range<usize> {
        let middle = self.index.offsets.partition_point(|&offset| offset < base);
        let (lower, higher) = self.index.offsets.split_at(middle);
        // Offset fields reach further up than down.
        let (most_below, most_above, width) = match self.kind.serves_any(base) {
            Some(most) => (most, most, u128::MAX),
            None => (NEIGHBOURS, 2 * NEIGHBOURS, WIDEST_GROUP),
        };
        let is_near = |offset: &i128| offset.abs_diff(base) <= width;
        let below = self.run(base, lower.iter().rev()).unwrap_or_else(|| {
            let nearest = &lower[lower.len().saturating_sub(most_below)..];
            nearest.len() - nearest.partition_point(|it| !is_near(it))
        });
        let above = (self.run(base, higher.iter()))
            .unwrap_or_else(|| higher[..higher.len().min(most_above)].partition_point(is_near));
        middle - below..middle + above
    }

    /// Adds the other constants that may follow from `base`.
    fn relatives(&self, base: i128, found: &mut Vec<ConstantId>) {
        let Index { ids, by_pattern, trivial, .. } = self.index;
        // Offsets wrap, so the highest are neighbours of the lowest.
        if let bits @ ..=64 = self.kind.bits()
            && base.unsigned_abs() + WIDEST_GROUP >= 1 << (bits - 1)
        {
            found.extend(&ids[self.neighbours(base - (base.signum() << bits))]);
        }
        found.extend(with_key(trivial, base));
        for pattern in self.kind.related_patterns(base).into_iter().flatten() {
            found.extend(with_key(by_pattern, pattern).take(NEIGHBOURS));
        }
    }

    /// Among very many constants, how many of the `others` in a row an add reaches from `base`.
    fn run<'t>(&self, base: i128, others: impl Iterator<Item = &'t i128>) -> Option<usize> {
        let Family { target, kind, .. } = *self;
        let is_reached = |&&wanted: &&i128| {
            let [add, ..] = kind.derivations(&Demand { base, wanted, uses: &[] });
            add.is_some_and(|add| target.derive(add, kind.bits()).is_some())
        };
        (self.is_many && kind.comes_in_runs())
            .then(|| others.take(LONGEST_RUN).take_while(is_reached).count())
    }
}

fn with_key(sorted: &[(i128, ConstantId)], key: i128) -> impl Iterator<Item = ConstantId> {
    let rest = &sorted[sorted.partition_point(|&(other, _)| other < key)..];
    rest.iter().take_while(move |&&(other, _)| other == key).map(|&(_, id)| id)
}
