//! Grouping: picks the next candidate to become a base, with the webs that it would serve.
//!
//! Input: the candidates, and what each web costs as the plan stands. Output: one [`Group`] at a time.
//! The choice is greedy. The candidate that could gain most goes first, since it takes registers that
//! later ones cannot have. A commit takes webs from other candidates, so the gain of the queue's head
//! is worked out again, and it goes back into the queue if that has fallen.
//!
//! ```text
//! candidate 0x40021000: serves +0, +4 and +8, could gain 16     first group
//! candidate 0x40021004: serves −4, +0 and +4, could gain 14     then gains nothing, and is dropped
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use consthoist_target::{Cost, Derivation};
use typed_index_collections::TiVec;

use super::baseline::Baseline;
use super::candidates::Candidates;
use super::context::Context;
use super::ids::{CandidateId, ConstantId, UseId};
use super::member::{Member, Pairing};
use super::state::State;
use crate::backend::BaseValue;
use crate::weighted_cost::WeightedCost;

/// A candidate base, and the webs that would cost less with it, wherever it is placed.
pub(super) struct Group<'g> {
    pub(super) base: BaseValue,
    /// Sorted by constant.
    pub(super) members: &'g [Member],
    /// What materializing the base costs at the cheapest place that it could have.
    pub(super) least_cost: WeightedCost,
}

/// A candidate's place in the queue. The greatest goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The most that the candidate can gain, as the bits of a positive float, which sort as it does. It
    /// has single precision, so that rounding errors do not break ties.
    gain: u32,
    own_use: Option<OwnUse>,
    candidate: Reverse<CandidateId>,
}

/// A use of the candidate's own value, as its place in dominator order and its id. Of two candidates
/// that gain the same, the one that is used first wins, since it is materialized where it is wanted
/// anyway. Of the two arms of a select, the later counts as used first.
type OwnUse = (Reverse<u64>, UseId);

/// What some members of a group add up to.
#[derive(Clone, Copy, Default)]
struct Totals {
    gain: f64,
    highest_frequency: f64,
    /// Whether any use is something other than the address of a load or store.
    has_non_address: bool,
    own_use: Option<OwnUse>,
}

/// What one constant's webs gain if each load and store reaches it by an offset field that has this `cost`.
/// Every candidate whose offset costs the same gains as much, until a commit touches the constant and so
/// raises its `tries`. Commits of other constants can shift the gain a little, which only blurs the
/// queue's order: a group that is handed out is always worked out in full.
#[derive(Clone, Copy)]
struct CachedTotals {
    cost: Cost,
    tries: u8,
    gain: f64,
    highest_frequency: f64,
}

/// A candidate's totals as the plan stands.
struct Evaluation {
    base: BaseValue,
    totals: Totals,
    /// See [`Group::least_cost`].
    least_cost: WeightedCost,
    /// Whether [`Grouping::members`] lists all its members, because no cached totals stood in for any.
    has_all_members: bool,
}

#[derive(Default)]
pub(super) struct Grouping {
    candidates: Candidates,
    queue: BinaryHeap<Rank>,
    cache: TiVec<ConstantId, Option<CachedTotals>>,
    /// The members of the candidate that was last evaluated.
    members: Vec<Member>,
}

impl Grouping {
    /// Starts on a function, and queues each candidate that could gain.
    pub(super) fn propose_candidates(&mut self, cx: &Context<'_>, state: &mut State) {
        self.candidates.propose(cx.model.target, &state.constants);
        self.cache.clear();
        self.cache.resize(state.constants.distinct.len(), None);
        for candidate in self.candidates.all.keys() {
            let ranked = self.rank(cx, state, candidate);
            self.queue.extend(ranked.map(|(rank, _)| rank));
        }
    }

    /// Takes the candidate that can gain most out of the queue. `None` once no candidate can gain.
    pub(super) fn next_group(&mut self, cx: &Context<'_>, state: &mut State) -> Option<Group<'_>> {
        loop {
            let old_rank = self.queue.pop()?;
            let Reverse(candidate) = old_rank.candidate;
            match self.rank(cx, state, candidate) {
                None => {}
                Some((rank, _)) if rank < old_rank => self.queue.push(rank),
                Some((_, mut evaluation)) => {
                    if !evaluation.has_all_members {
                        evaluation = self.evaluate(cx, state, candidate, false);
                    }
                    let Evaluation { base, least_cost, .. } = evaluation;
                    return Some(Group { base, members: &self.members, least_cost });
                }
            }
        }
    }

    /// `None` if the candidate cannot gain even at its cheapest place, or cannot be hidden.
    fn rank(
        &mut self,
        cx: &Context<'_>,
        state: &mut State,
        id: CandidateId,
    ) -> Option<(Rank, Evaluation)> {
        let evaluation = self.evaluate(cx, state, id, true);
        let Evaluation { base, totals, least_cost, has_all_members } = evaluation;
        let gain = totals.gain - cx.model.score(least_cost);
        if gain <= 0.0 {
            if state.draft.explains() {
                if !has_all_members {
                    self.evaluate(cx, state, id, false);
                }
                state.note_refusal(&self.members, least_cost);
            }
            return None;
        }
        cx.model.backend.barrier(&base, false)?;
        Some((
            Rank { gain: (gain as f32).to_bits(), own_use: totals.own_use, candidate: Reverse(id) },
            evaluation,
        ))
    }

    /// Adds up a candidate's members. If it `uses_cache`, it skips the constants whose totals are known.
    fn evaluate(
        &mut self,
        cx: &Context<'_>,
        state: &State,
        id: CandidateId,
        uses_cache: bool,
    ) -> Evaluation {
        let (candidate, baseline) = (&self.candidates.all[id], &state.baseline);
        let mut base = BaseValue { term: candidate.term, build: candidate.build, is_address: true };
        let (mut totals, mut has_all_members) = (Totals::default(), true);
        self.members.clear();
        for id in self.candidates.served_by(candidate) {
            let constant = &state.constants.distinct[id];
            let tries = constant.tries;
            if constant.is_settled && constant.term.offset != base.term.offset {
                continue;
            }
            let pairing = Pairing { cx, baseline, base: &base, id, constant };
            let cost = pairing.offset_field_cost().filter(|_| uses_cache);
            if let Some(cached) = &self.cache[id]
                && cost == Some(cached.cost)
                && cached.tries == tries
            {
                has_all_members &= cached.gain == 0.0;
                totals.gain += cached.gain;
                totals.note_frequency(cached.highest_frequency);
                continue;
            }
            let first = self.members.len();
            pairing.add_members(&mut self.members);
            let (gain, highest_frequency) = totals.add(cx, baseline, &self.members[first..]);
            if let Some(cost) = cost {
                self.cache[id] = Some(CachedTotals { cost, tries, gain, highest_frequency });
            }
            base.is_address = !totals.has_non_address;
        }
        // If the back end lifts constants out of loops, the webs are already as cold as they can be, so the
        // base executes about as often as its hottest member, or once per call. Otherwise it may be far colder.
        let frequency =
            if cx.model.backend.lifts_out_of_loops() { totals.highest_frequency } else { 0.0 };
        let least_cost = WeightedCost::of_build(base.build, frequency.min(1.0));
        Evaluation { base, totals, least_cost, has_all_members }
    }
}

impl Totals {
    /// Adds the members of one constant, and returns their own gain and highest frequency.
    fn add(&mut self, cx: &Context<'_>, baseline: &Baseline, members: &[Member]) -> (f64, f64) {
        let (mut gain, mut frequency) = (0.0, 0.0);
        for member in members {
            let web = &baseline.webs[member.web];
            (gain, frequency) = (gain + member.gain, web.frequency.max(frequency));
            self.has_non_address |= !web.is_address;
            if member.derivation == Derivation::Same {
                let place = Reverse(cx.flow.preorder(web.at));
                self.own_use =
                    self.own_use.max(baseline.uses_of(web).next_back().map(|it| (place, it)));
            }
        }
        self.gain += gain;
        self.note_frequency(frequency);
        (gain, frequency)
    }

    fn note_frequency(&mut self, frequency: f64) {
        self.highest_frequency = self.highest_frequency.max(frequency);
    }
}
