//! Keeps the figures of the bases that were turned down, for whoever asks why.

use super::Planner;
use super::group::Member;
use crate::estimate::Estimate;
use crate::{Decision, Reason, Shortfall};

impl Planner<'_> {
    /// Notes that a base of this `cost` was not worth placing for these `members`.
    pub(super) fn note_shortfall<'m>(
        &mut self,
        members: impl Iterator<Item = &'m Member> + Clone,
        cost: Estimate,
    ) {
        if !self.plan.shortfalls.is_empty() {
            let gain = |it: &Member| self.baseline.cost_now(&self.baseline.webs[it.web]) - it.cost;
            let gain = members.clone().map(gain).sum();
            self.note_refusal(members, gain, cost);
        }
    }

    /// Each use keeps the base that came nearest to paying.
    pub(super) fn note_refusal<'m>(
        &mut self,
        members: impl Iterator<Item = &'m Member>,
        gain: Estimate,
        cost: Estimate,
    ) {
        if self.plan.shortfalls.is_empty() {
            return;
        }
        let instructions_added = cost.executed - gain.executed;
        let new = Shortfall::Base {
            bytes_saved: gain.bytes,
            bytes_added: cost.bytes,
            instructions_added,
        };
        let is_nearer = |old| match old {
            Shortfall::Base { bytes_saved, bytes_added, .. } => {
                gain.bytes - cost.bytes > bytes_saved - bytes_added
            }
            Shortfall::Plan { .. } => false,
        };
        for member in members {
            for &user in self.baseline.users_of(&self.baseline.webs[member.web]) {
                let old = &mut self.plan.shortfalls[usize::from(user)];
                *old = old.filter(|&old| !is_nearer(old)).or(Some(new));
            }
        }
    }

    /// Drops all bases unless they pay together, and the figures of the uses that are not in want of one.
    pub(super) fn settle(&mut self) {
        let (backend, plan) = (self.cx.subject.backend, &mut self.plan);
        let saved: Estimate = (plan.bases.iter())
            .map(|base| Estimate { bytes: base.bytes_saved, executed: base.instructions_saved })
            .sum();
        if let Some((bytes_saved, margin)) = backend.misses_margin(saved) {
            let uses = plan.shortfalls.iter_mut().zip(&plan.decisions);
            for (shortfall, _) in uses.filter(|(_, decision)| decision.base().is_some()) {
                *shortfall = Some(Shortfall::Plan { bytes_saved, margin });
            }
            plan.retain(|_| false);
        }
        plan.drop_unused_bases();
        for (shortfall, &decision) in plan.shortfalls.iter_mut().zip(&plan.decisions) {
            shortfall.take_if(|_| decision != Decision::Left(Reason::NoGain));
        }
    }
}
