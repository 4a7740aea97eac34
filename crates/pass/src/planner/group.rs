//! Grouping: finds the webs that a candidate base would make cheaper, wherever it is placed.
//!
//! It is greedy. The candidate that could gain most goes first, since it takes registers that later
//! ones cannot have, and its gain is worked out again when its turn comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use consthoist_target::{Cost, Derivation, Role};

use super::baseline::Web;
use super::ids::{ConstantId, UseId, WebId};
use super::{Context, Planner};
use crate::backend::BaseValue;
use crate::estimate::Estimate;
use crate::kind::{Demand, Term};
use crate::{Use, limits};

/// A candidate base, and the webs that would cost less with it.
pub(super) struct Group {
    pub(super) base: BaseValue,
    pub(super) registers: u32,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) constant: ConstantId,
    pub(super) web: WebId,
    pub(super) derivation: Derivation,
    /// What the web costs when it is derived.
    pub(super) cost: Estimate,
    pub(super) gain: f64,
}

/// A candidate's place in the queue. On a tie, the one that is used itself soonest goes first, since it
/// can be materialized where it is wanted. In a select, that is the later arm.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The bits of a positive float, which sort as it does.
    gain: u64,
    first_use: Option<(Reverse<u64>, UseId)>,
    base: Reverse<Term>,
}

impl Planner<'_> {
    pub(super) fn rank(&self, candidates: Vec<Term>) -> BinaryHeap<Rank> {
        candidates.into_iter().filter_map(|base| self.rank_of(&self.group(base)?)).collect()
    }

    /// The group that could gain most, now that earlier ones have taken some of its webs.
    pub(super) fn next_group(&self, queue: &mut BinaryHeap<Rank>) -> Option<Group> {
        loop {
            let last_rank = queue.pop()?;
            let Some(group) = self.group(last_rank.base.0) else { continue };
            match self.rank_of(&group) {
                Some(rank) if rank < last_rank => queue.push(rank),
                Some(_) => return Some(group),
                None => {}
            }
        }
    }

    /// `None` if the group cannot gain, even where its base is cheapest.
    fn rank_of(&self, group: &Group) -> Option<Rank> {
        let Context { backend, flow, .. } = self.cx;
        let frequency = |member: &Member| flow.frequency(self.baseline.webs[member.web].at);
        // If whatever can leave a loop has left it, the base runs about as often as any member.
        let frequency = match backend.lifts() {
            true => group.members.iter().map(frequency).fold(0.0, f64::max).min(1.0),
            false => 0.0,
        };
        backend.hide(group.base, false)?;
        let gain = group.members.iter().map(|member| member.gain).sum::<f64>()
            - backend.weigh(Estimate::of_build(group.base.build, frequency));
        let own_use = |member: &Member| {
            let web = Some(&self.baseline.webs[member.web])
                .filter(|_| member.derivation == Derivation::Same)?;
            Some((Reverse(flow.order(web.at)), *self.baseline.users_of(web).last()?))
        };
        let first_use = (gain > 0.0).then(|| group.members.iter().filter_map(own_use).max())?;
        Some(Rank { gain: gain.to_bits(), first_use, base: Reverse(group.base.term) })
    }

    fn group(&self, term: Term) -> Option<Group> {
        let (target, kind) = (self.cx.target, term.kind());
        let base = BaseValue { term, build: kind.build(target, term.offset)?, is_address: true };
        let around = self.constants.around(target, term);
        let members = Vec::with_capacity(around.len());
        let mut group = Group { base, registers: kind.registers(target), members };
        for id in around {
            let (wanted, first) = (&self.constants.all[id], group.members.len());
            if wanted.term == term || self.tries[id] < limits::TRIES {
                for web in wanted.webs() {
                    group.members.extend(self.member(&group, id, web));
                }
                pay_for_data(&mut group.members, first, self.data_costs[id]);
                let is_address = |member: &Member| self.baseline.webs[member.web].is_address;
                group.base.is_address &= group.members[first..].iter().all(is_address);
            }
        }
        Some(group)
    }

    /// The web as a member of the group, by the best derivation. `None` if it would gain nothing.
    fn member(&self, group: &Group, constant: ConstantId, id: WebId) -> Option<Member> {
        let (web, base) = (&self.baseline.webs[id], group.base.term);
        let uses = self.baseline.uses_of(web);
        let demand = Demand { base: base.offset, wanted: web.term.offset, uses };
        let mut best: Option<Member> = None;
        for derivation in base.kind().derivations(&demand).into_iter().flatten() {
            let step = base.kind().derive(self.cx.target, &demand, derivation);
            let Some(cost) = self.derived_cost(group, web, derivation, step) else { continue };
            let now = self.served[id].unwrap_or_else(|| self.baseline.share(web));
            let gain = self.cx.backend.weigh(now - cost);
            if gain > best.as_ref().map_or(0.0, |best| best.gain) {
                best = Some(Member { constant, web: id, derivation, cost, gain });
            }
        }
        best
    }

    /// What a web costs when it is derived from the group's base, in a `step` unless its users can do that.
    fn derived_cost(
        &self,
        group: &Group,
        web: &Web,
        way: Derivation,
        step: Option<Cost>,
    ) -> Option<Estimate> {
        let (Context { target, backend, flow }, root) = (self.cx, group.base.term.root);
        let uses = self.baseline.uses_of(web);
        let rewritten = |item: &Use| backend.rewritten_derivation(group.base, way, item.role?);
        let mut total = Estimate::bytes(backend.doubt(root, uses[0].role?, web.own.bytes));
        let mut is_computed = step == Some(Cost::FREE);
        for item in uses {
            let (role, frequency) = (item.role?, flow.frequency(item.at));
            let folded = self.cx.folded(role, way).filter(|_| group.registers == 1);
            if let Some(cost) = folded.filter(|_| rewritten(item).is_none()) {
                total += Estimate::of(cost, frequency);
                continue;
            }
            if !std::mem::replace(&mut is_computed, true) {
                // One user that makes the back end rewrite the derivation spoils it for all.
                let step = uses.iter().filter_map(rewritten).fold(step?, Cost::max);
                total += Estimate::of(step, flow.frequency(web.at));
                total.bytes += backend.step_error(root, step, role, item.at.block != web.at.block);
                // It can be computed straight into the register where it is wanted.
                if item.at == web.at {
                    continue;
                }
            }
            if target.copies(role) {
                let share = if role == Role::Assigned { backend.assignments_copied() } else { 1.0 };
                total += Estimate::of(self.cx.copy(group, way)?, frequency) * share;
            }
        }
        Some(total)
    }
}

/// Shares the `cost` of one constant's data among its webs, which are the members from `first` on.
/// They leave the group if they gain less than that.
fn pay_for_data(members: &mut Vec<Member>, first: usize, cost: f64) {
    let gain: f64 = members[first..].iter().map(|member| member.gain).sum();
    match gain > cost {
        true => members[first..].iter_mut().for_each(|member| member.gain *= 1.0 - cost / gain),
        false => members.truncate(first),
    }
}

impl Context<'_> {
    /// Moving a value that is derived from the group's base into the register where it is wanted.
    fn copy(&self, Group { base, registers, .. }: &Group, derivation: Derivation) -> Option<Cost> {
        if derivation == Derivation::Same && self.backend.rematerializes_copies(base.build) {
            return Some(base.build.cost);
        }
        let bits = base.term.kind().bits().min(self.target.registers().bits);
        Some(self.target.derive(Derivation::Same, bits)? * *registers)
    }

    /// What a user pays if it can do the derivation itself.
    pub(super) fn folded(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        match (role, derivation) {
            // A narrow pointer is extended after the sum, which no addressing mode does.
            (Role::Address(_), _) if self.target.pointer_bits() < self.target.registers().bits => {
                None
            }
            (Role::Address(access), Derivation::Add(offset)) => self.target.offset(access, offset),
            _ => self.backend.folds(role, derivation).then_some(Cost::FREE),
        }
    }
}
