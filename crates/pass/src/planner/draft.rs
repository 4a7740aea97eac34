//! The plan while it is being made, with the reasons for the uses that stay literals.

use super::constants::Constants;
use super::ids::UseId;
use crate::backend::BackendModel;
use crate::weighted_cost::WeightedCost;
use crate::{Base, Decision, Plan, Reason, Shortfall};

#[derive(Default)]
pub(super) struct DraftPlan {
    plan: Plan,
}

impl DraftPlan {
    /// Starts from the plan that leaves every use a literal. Only one that `explains` keeps shortfalls.
    pub(super) fn reset(&mut self, constants: &Constants, explains: bool) {
        self.plan = Plan {
            bases: Vec::new(),
            decisions: constants.uses.iter().map(|it| Decision::Left(it.reason)).collect(),
            costs: constants.uses.iter().map(|it| it.cost).collect(),
            shortfalls: vec![None; if explains { constants.uses.len() } else { 0 }],
        };
    }

    pub(super) fn explains(&self) -> bool {
        !self.plan.shortfalls.is_empty()
    }

    /// Adds a base, and returns its index.
    pub(super) fn add_base(&mut self, base: Base) -> usize {
        self.plan.bases.push(base);
        self.plan.bases.len() - 1
    }

    pub(super) fn decide(&mut self, user: UseId, decision: Decision) {
        self.plan.decisions[usize::from(user)] = decision;
    }

    /// Notes what stood in the way of a base for these `users`, unless they have a better reason to stay.
    pub(super) fn note_obstacle(&mut self, users: impl Iterator<Item = UseId>, obstacle: Reason) {
        for user in users.map(usize::from) {
            if self.plan.decisions[user] == Decision::Left(Reason::NoGain) {
                self.plan.decisions[user] = Decision::Left(obstacle);
            }
        }
    }

    /// Notes that a base for these `users` was refused, because it would `gain` too little for its
    /// `cost`. Each use keeps the figures of the base that came nearest to paying.
    pub(super) fn note_refusal(
        &mut self,
        users: impl Iterator<Item = UseId>,
        gain: WeightedCost,
        cost: WeightedCost,
    ) {
        if !self.explains() {
            return;
        }
        let instructions_added = cost.executed - gain.executed;
        let new = Shortfall::Base {
            bytes_saved: gain.bytes,
            bytes_added: cost.bytes,
            instructions_added,
        };
        let came_nearer = |old: &Shortfall| {
            matches!(old, Shortfall::Base { bytes_saved, bytes_added, .. }
                if bytes_saved - bytes_added >= gain.bytes - cost.bytes)
        };
        for user in users.map(usize::from) {
            self.plan.shortfalls[user] =
                self.plan.shortfalls[user].filter(came_nearer).or(Some(new));
        }
    }

    /// The plan as [`reset`](Self::reset) made it, with one `shortfall` for all uses that wanted a base.
    pub(super) fn give_up(&mut self, shortfall: Option<Shortfall>) -> Plan {
        self.plan.shortfalls.fill(shortfall);
        self.take()
    }

    /// The final plan. It has no bases unless all of them together clear the back end's margin.
    pub(super) fn finish(&mut self, backend: &dyn BackendModel) -> Plan {
        let plan = &mut self.plan;
        let saving = |base: &Base| WeightedCost {
            bytes: base.bytes_saved,
            executed: base.instructions_saved,
        };
        let bytes_saved = backend.credit(plan.bases.iter().map(saving).sum());
        if let Some(margin) = backend.margin().filter(|&margin| bytes_saved <= margin) {
            plan.drop_all_bases(Shortfall::Plan { bytes_saved, margin });
        }
        // A later base may have taken over all the uses of an earlier one.
        plan.drop_unused_bases();
        self.take()
    }

    /// Gives the plan away. Only the uses that stay for lack of gain keep their shortfalls.
    fn take(&mut self) -> Plan {
        let mut plan = std::mem::take(&mut self.plan);
        for (shortfall, &decision) in plan.shortfalls.iter_mut().zip(&plan.decisions) {
            shortfall.take_if(|_| decision != Decision::Left(Reason::NoGain));
        }
        plan
    }
}
