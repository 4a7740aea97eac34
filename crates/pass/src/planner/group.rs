//! Grouping: finds the webs that a candidate base would make cheaper, wherever it is placed.
//!
//! It is greedy. The candidate that promises most goes first, since it takes registers that later
//! ones cannot have, and a promise is worked out again when its turn comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use consthoist_target::{Cost, Derivation, Imm, Opcode, Operand, Operation, Role, Type, price};

use super::baseline::Web;
use super::ids::{ConstantId, UseId, WebId};
use super::{Context, Planner};
use crate::backend::{BaseValue, Purpose};
use crate::constant::rebased_case;
use crate::estimate::Estimate;
use crate::literal::{LiteralCost, materialize};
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

/// A candidate's place in the queue. On a tie, the one that is used itself soonest goes first, since it
/// can be materialized where it is wanted. In a select, that is the later arm.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The bits of a positive float, which sort as it does.
    promise: u64,
    first_use: Option<(Reverse<u64>, UseId)>,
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
            first_use: group
                .members
                .iter()
                .filter(|it| it.derivation == Derivation::Same)
                .filter_map(|member| {
                    let web = &self.baseline.webs[member.web];
                    Some((Reverse(flow.order(web.at)), *self.baseline.uses_of(web).last()?))
                })
                .max(),
            base: Reverse(group.base.constant),
        })
    }

    fn group(&self, constant: Constant) -> Option<Group> {
        let (build, registers) = materialize(self.cx.target, constant)?;
        let base = BaseValue { constant, build, purpose: Purpose::Address };
        let around = self.constants.around(self.cx.target, constant);
        let mut group = Group { base, registers, members: Vec::with_capacity(around.len()) };
        for id in around {
            let (wanted, ref webs) = self.constants.all[id];
            if wanted != constant && self.tries[id] >= limits::TRIES {
                continue;
            }
            let ways = constant.derivations(wanted);
            for web in (usize::from(webs.start)..webs.end.into()).map(WebId::from) {
                let Some(member) = self.member(&group, id, web, &ways) else { continue };
                let purpose = self.baseline.webs[web].purpose;
                let is_alike = group.members.is_empty() || group.base.purpose == purpose;
                group.base.purpose = if is_alike { purpose } else { Purpose::Value };
                group.members.push(member);
            }
        }
        Some(group)
    }

    /// The web as a member of the group, by the best of `ways`. `None` if it would gain nothing.
    fn member(
        &self,
        group: &Group,
        constant: ConstantId,
        id: WebId,
        ways: &[Option<Derivation>; 4],
    ) -> Option<Member> {
        let web = &self.baseline.webs[id];
        let is_switch = web.purpose == Purpose::Switch;
        let ways = if is_switch { &self.rotations(group.base.constant, web) } else { ways };
        let mut best: Option<Member> = None;
        for &derivation in ways.iter().flatten() {
            let cost = match is_switch {
                true => self.switch_cost(group.base, web, derivation),
                false => self.derived_cost(group, web, derivation),
            };
            let Some(cost) = cost else { continue };
            let now = self.served[id].unwrap_or_else(|| self.baseline.share(web));
            let gain = self.cx.backend.weigh(now - cost);
            if gain > best.as_ref().map_or(0.0, |best| best.gain) {
                best = Some(Member { constant, web: id, derivation, cost, gain });
            }
        }
        best
    }

    /// The cases of a switch, once the operand is replaced by `base` and rotated.
    fn cases(&self, base: Constant, web: &Web, rotation: u32) -> impl Iterator<Item = Imm> {
        let uses =
            self.baseline.uses_of(web).iter().map(|&user| self.cx.flow.uses()[user].constant);
        uses.filter_map(move |case| match (base, case) {
            (Constant::Relative { root, offset }, Constant::Relative { offset: case, .. }) => {
                Some(rebased_case(case.wrapping_neg(), offset, rotation, root.bits()))
            }
            _ => None,
        })
    }

    /// A switch may test the base as it is, or without the low zeros that all cases then have.
    fn rotations(&self, base: Constant, web: &Web) -> [Option<Derivation>; 4] {
        let zeros =
            self.cases(base, web, 0).fold(0, |all, case| all | case.unsigned()).trailing_zeros();
        [
            Some(Derivation::Same),
            (1..64).contains(&zeros).then_some(Derivation::Lshr(zeros)),
            None,
            None,
        ]
    }

    fn switch_cost(&self, base: BaseValue, web: &Web, derivation: Derivation) -> Option<Estimate> {
        let Context { target, backend, flow } = self.cx;
        let rotation = if let Derivation::Lshr(by) = derivation { by } else { 0 };
        let (mut cost, mut bits) = (Cost::FREE, 0);
        for case in self.cases(base.constant, web, rotation) {
            bits = case.bits();
            cost +=
                LiteralCost::new(target, Role::Case, Constant::int(case.signed(), bits))?.total();
        }
        if rotation > 0 {
            let rotate = Operation::new(Opcode::Rotate, Type::integer(bits));
            cost += price(target, rotate.with(Operand::Constant(rotation.into()))).cost();
        }
        let doubt =
            Estimate { bytes: backend.doubt(web.constant, web.purpose, 0.0), executed: 0.0 };
        Some(Estimate::of(cost, flow.frequency(web.at)) + doubt)
    }

    /// What a web costs when it is derived from the group's base.
    fn derived_cost(&self, group: &Group, web: &Web, derivation: Derivation) -> Option<Estimate> {
        let (Context { target, backend, flow }, base) = (self.cx, group.base);
        let bits = match base.constant {
            Constant::Int { bits, .. } if group.registers == 1 => bits,
            _ => target.registers().bits,
        };
        let step = || match (group.registers, derivation) {
            (1, _) => target.derive(derivation, bits),
            // The carry takes two more instructions.
            (_, Derivation::Add(_)) => Some(
                target.derive(derivation, bits)?
                    + target.derive(Derivation::Not, bits)?
                    + target.derive(Derivation::Same, bits)?,
            ),
            _ => None,
        };
        let copy = || match derivation {
            Derivation::Same if backend.rematerializes_copies(base.build) => Some(base.build.cost),
            _ => Some(target.derive(Derivation::Same, bits)? * group.registers),
        };
        let mut total = Estimate {
            bytes: backend.doubt(web.constant, web.purpose, web.own.bytes),
            executed: 0.0,
        };
        let mut is_computed = derivation == Derivation::Same;
        let uses = || self.baseline.uses_of(web).iter().map(|&user| &flow.uses()[user]);
        for item in uses() {
            let role = item.role?;
            let is_rewritten = || backend.rewritten_derivation(base, derivation, role).is_some();
            let mut cost = self
                .cx
                .folded(role, derivation)
                .filter(|_| group.registers == 1 && !is_rewritten());
            if cost.is_none() && !std::mem::replace(&mut is_computed, true) {
                // One user that makes the back end rewrite the derivation spoils it for all.
                let roles = uses().filter_map(|item| item.role);
                let rewrites =
                    roles.filter_map(|it| backend.rewritten_derivation(base, derivation, it));
                let step = rewrites.fold(step()?, Cost::max);
                total += Estimate::of(step, flow.frequency(web.at));
                // It can be computed straight into the register where it is wanted.
                cost = (item.at == web.at).then_some(Cost::FREE);
            }
            let (cost, share) = match cost {
                None if role == Role::Assigned && target.copies(role) => {
                    (copy()?, backend.assignments_copied())
                }
                None if target.copies(role) => (copy()?, 1.0),
                cost => (cost.unwrap_or_default(), 1.0),
            };
            total += Estimate::of(cost, flow.frequency(item.at)) * share;
        }
        Some(total)
    }
}

impl Context<'_> {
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
