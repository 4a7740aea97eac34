//! The tables that change whenever a base joins the plan.

use super::baseline::Baseline;
use super::constants::Constants;
use super::draft::DraftPlan;
use super::member::Member;
use super::pressure::RegisterPressure;
use crate::weighted_cost::WeightedCost;

/// The function's constants, costs and free registers, given the bases that are committed so far.
#[derive(Default)]
pub(super) struct State {
    pub(super) constants: Constants,
    pub(super) baseline: Baseline,
    pub(super) pressure: RegisterPressure,
    pub(super) draft: DraftPlan,
}

impl State {
    /// Notes for each use of the `members` that a base of this `cost` would not pay for them.
    pub(super) fn note_refusal(&mut self, members: &[Member], cost: WeightedCost) {
        let State { baseline, draft, .. } = self;
        let webs = members.iter().map(|member| (&baseline.webs[member.web], member.cost));
        let gain = webs.clone().map(|(web, cost)| baseline.current_cost(web) - cost).sum();
        draft.note_refusal(webs.flat_map(|(web, _)| baseline.uses_of(web)), gain, cost);
    }
}
