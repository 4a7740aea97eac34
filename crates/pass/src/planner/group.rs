//! Grouping: finds the webs that a candidate base would make cheaper, wherever it is placed.
//!
//! It is greedy. The candidate that promises most goes first, since it takes registers that later
//! ones cannot have, and a promise is worked out again when its turn comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use consthoist_target::{Cost, Derivation, Role};

use super::baseline::Web;
use super::ids::{ConstantId, WebId};
use super::{Context, Planner};
use crate::backend::BaseValue;
use crate::estimate::Estimate;
use crate::literal::materialize;
use crate::{Constant, limits};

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

/// A candidate's place in the queue. On a tie, one that is used itself goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The bits of a positive float, which sort as it does.
    promise: u64,
    is_used: bool,
    base: Reverse<Constant>,
}

impl Planner<'_> {
    pub(super) fn rank(&self, candidates: Vec<Constant>) -> BinaryHeap<Rank> {
        candidates.into_iter().filter_map(|base| self.rank_of(&self.group(base)?)).collect()
    }

    /// The group that promises most, now that earlier ones have taken some of its webs.
    pub(super) fn next_group(&self, queue: &mut BinaryHeap<Rank>) -> Option<Group> {
        loop {
            let promised = queue.pop()?;
            let Some(group) = self.group(promised.base.0) else { continue };
            match self.rank_of(&group) {
                Some(rank) if rank < promised => queue.push(rank),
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
        let build = backend.hide(group.base, false)?.build;
        let gain: f64 = group.members.iter().map(|member| member.gain).sum();
        let promise = gain - backend.weigh(Estimate::of_build(build, frequency));
        (promise > 0.0).then(|| Rank {
            promise: promise.to_bits(),
            is_used: group.members.iter().any(|member| member.derivation == Derivation::Same),
            base: Reverse(group.base.constant),
        })
    }

    fn group(&self, constant: Constant) -> Option<Group> {
        let (build, registers) = materialize(self.cx.target, constant)?;
        let base = BaseValue { constant, build, serves_only_addresses: true };
        let mut group = Group { base, registers, members: Vec::new() };
        for id in self.constants.around(constant) {
            let (wanted, ref webs) = self.constants.all[id];
            if wanted != constant && self.tries[id] >= limits::TRIES {
                continue;
            }
            for web_id in (usize::from(webs.start)..webs.end.into()).map(WebId::from) {
                let web = &self.baseline.webs[web_id];
                let now = self.served[web_id].unwrap_or_else(|| self.baseline.share(web));
                let members = constant.derivations(wanted).filter_map(|derivation| {
                    let cost = self.derived_cost(&group, web, derivation)?;
                    let gain = self.cx.backend.weigh(now - cost);
                    (gain > 0.0).then_some(Member {
                        constant: id,
                        web: web_id,
                        derivation,
                        cost,
                        gain,
                    })
                });
                let best =
                    members.reduce(|best, next| if next.gain > best.gain { next } else { best });
                group.base.serves_only_addresses &= best.is_none() || web.is_address;
                group.members.extend(best);
            }
        }
        Some(group)
    }

    /// What a web costs when it is derived from the group's base.
    fn derived_cost(&self, group: &Group, web: &Web, derivation: Derivation) -> Option<Estimate> {
        let (Context { target, backend, flow }, base) = (self.cx, group.base);
        let bits = match base.constant {
            Constant::Int { bits, .. } if group.registers == 1 => bits,
            _ => target.registers().bits,
        };
        if group.registers > 1 && derivation != Derivation::Same {
            return None;
        }
        let copy = || match derivation {
            Derivation::Same if backend.rematerializes_copies(base.build) => Some(base.build.cost),
            _ => Some(target.derive(Derivation::Same, bits)? * group.registers),
        };
        let mut total = Estimate { bytes: backend.doubt(web.is_address), executed: 0.0 };
        let mut is_computed = derivation == Derivation::Same;
        for item in self.baseline.uses_of(web).iter().map(|&user| &flow.uses()[user]) {
            let role = item.role?;
            let rewritten = backend.rewritten_derivation(base.constant, derivation, role);
            let mut cost = self.cx.folded(role, derivation).filter(|_| rewritten.is_none());
            if cost.is_none() && !std::mem::replace(&mut is_computed, true) {
                let step = target.derive(derivation, bits)?.max(rewritten.unwrap_or_default());
                total += Estimate::of(step, flow.frequency(web.at));
                // It can be computed straight into the register where it is wanted.
                cost = (item.at == web.at).then_some(Cost::FREE);
            }
            let cost = match cost {
                None if target.copies(role) => copy()?,
                cost => cost.unwrap_or_default(),
            };
            total += Estimate::of(cost, flow.frequency(item.at));
        }
        Some(total)
    }
}

impl Context<'_> {
    /// What a user pays if it can do the derivation itself.
    pub(super) fn folded(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        match (role, derivation) {
            (Role::Address(access), Derivation::Add(offset)) => self.target.offset(access, offset),
            _ => self.backend.folds(role, derivation).then_some(Cost::FREE),
        }
    }
}
