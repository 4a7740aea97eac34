//! Works out what each web of a constant would gain if it were derived from a given base.

use consthoist_target::{Cost, Derivation, Role};

use super::baseline::{Baseline, Web};
use super::constants::DistinctConstant;
use super::context::Context;
use super::ids::{ConstantId, WebId};
use crate::backend::BaseValue;
use crate::kind::{self, DerivationQuery};
use crate::term::{Root, Term};
use crate::weighted_cost::WeightedCost;

/// A web that costs less when it is derived from some base.
pub(super) struct Member {
    pub(super) constant: ConstantId,
    pub(super) web: WebId,
    /// How the web's constant is computed from the base.
    pub(super) derivation: Derivation,
    /// What the web then costs.
    pub(super) cost: WeightedCost,
    /// By how much that lowers its score. The cost of the base itself is not deducted.
    pub(super) gain: f64,
}

/// A base, and one constant that might be derived from it.
pub(super) struct Pairing<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) baseline: &'a Baseline,
    pub(super) base: &'a BaseValue,
    pub(super) id: ConstantId,
    pub(super) constant: &'a DistinctConstant,
}

impl Pairing<'_> {
    /// What each use pays, if all are loads or stores that reach the constant by their offset field.
    /// Most constants are such fields, and this one answer then settles all their webs.
    #[inline]
    pub(super) fn offset_field_cost(&self) -> Option<Cost> {
        let is_pointer = matches!(self.base.term.root, Root::Field(_) | Root::Symbol(_));
        let role =
            self.constant.only_role.filter(|it| is_pointer && matches!(it, Role::Address(_)))?;
        self.cx.model.folded_cost(role, self.offset()?)
    }

    /// The add that gives the constant, unless that is the base itself.
    fn offset(&self) -> Option<Derivation> {
        let distance = i64::try_from(self.constant.term.offset - self.base.term.offset).ok()?;
        (distance != 0).then_some(Derivation::Add(distance))
    }

    /// Adds each web of the constant that would gain, with its best derivation.
    pub(super) fn add_members(&self, members: &mut Vec<Member>) {
        let (first, webs) = (members.len(), self.baseline.webs_of(self.id));
        match self.offset_field_cost().zip(self.offset()) {
            Some((cost, add)) => members.extend(
                webs.filter_map(|(id, web)| self.member(id, add, web.cost_if_folded(cost))),
            ),
            None => members.extend(webs.filter_map(|(id, web)| self.best_member(id, web))),
        }
        // The webs divide the cost of the constant's data among them, and leave if they gain less.
        let data_cost = self.constant.data_cost;
        if data_cost != 0.0 {
            let gain: f64 = members[first..].iter().map(|member| member.gain).sum();
            members.truncate(if gain > data_cost { members.len() } else { first });
            members[first..].iter_mut().for_each(|member| member.gain *= 1.0 - data_cost / gain);
        }
    }

    /// The web as a member, if it gains by a derivation that makes it `cost` this much.
    #[inline]
    fn member(&self, web: WebId, derivation: Derivation, cost: WeightedCost) -> Option<Member> {
        let gain = self.cx.model.score(self.baseline.current_cost(&self.baseline.webs[web]) - cost);
        (gain > 0.0).then_some(Member { constant: self.id, web, derivation, cost, gain })
    }

    fn best_member(&self, id: WebId, web: &Web) -> Option<Member> {
        let Term { root, offset: base } = self.base.term;
        let uses = self.baseline.uses_of(web).map(|user| &self.cx.uses[user]);
        let together: Vec<i128> = match root.moves_as_one() {
            true => uses.clone().map(|item| Term::of(item).offset).collect(),
            false => Vec::new(),
        };
        let (wanted, role) = (self.constant.term.offset, uses.clone().next()?.role?);
        let query = &DerivationQuery { base, wanted, role, together: &together };
        let derivations = kind::of(&root).derivations(query).into_iter().flatten();
        let members =
            derivations.filter_map(|how| self.member(id, how, self.web_cost(web, query, how)?));
        members.reduce(|best, next| if next.gain > best.gain { next } else { best })
    }

    /// What a web costs under one derivation. That is computed once, at the web's place, unless every
    /// use folds it into its own instruction.
    fn web_cost(
        &self,
        web: &Web,
        query: &DerivationQuery<'_>,
        how: Derivation,
    ) -> Option<WeightedCost> {
        let (Context { model, flow, .. }, base) = (self.cx, self.base);
        let (root, uses) =
            (base.term.root, self.baseline.uses_of(web).map(|user| &self.cx.uses[user]));
        let rewritten = |role| model.backend.rewritten_derivation(base, how, role);
        let (mut total, mut is_computed) = (WeightedCost::bytes(web.doubt), false);
        for item in uses.clone() {
            let (role, frequency) = (item.role?, flow.frequency(item.at));
            if let Some(cost) = model.folded_cost(role, how)
                && root.base_registers(model.target) == 1
                && rewritten(role).is_none()
            {
                total += WeightedCost::of(cost, frequency);
                continue;
            }
            if !std::mem::replace(&mut is_computed, true)
                && let cost = kind::of(&root).derive(model.target, query, how)?
                && cost != Cost::FREE
            {
                // One use that makes the back end rewrite the derivation spoils it for all.
                let cost = uses.clone().filter_map(|it| rewritten(it.role?)).fold(cost, Cost::max);
                total += WeightedCost::of(cost, web.frequency);
                // The value is computed straight into the register where this use wants it.
                if item.at == web.at {
                    continue;
                }
            }
            let build = (how == Derivation::Same).then_some(base.build);
            total += model.copy_cost(root, build, role, frequency)?;
        }
        Some(total)
    }
}
