//! Works out what each web of a constant would gain if it were derived from a given base.

use consthoist_target::{Cost, Derivation, Role};

use super::baseline::{Baseline, Web};
use super::constants::DistinctConstant;
use super::context::Context;
use super::ids::{ConstantId, WebId};
use crate::Use;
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

/// One way to get the constant from the base, for a use in some role.
#[derive(Clone, Copy)]
struct Way {
    derivation: Derivation,
    /// What the use pays to do the derivation in its own instruction, if it can.
    folded: Option<Cost>,
    /// What the derivation costs as instructions of its own, if the target has them.
    computed: Option<Cost>,
}

impl Pairing<'_> {
    /// What each use pays, if all are loads or stores that reach the constant by their offset field.
    /// Most constants are such fields, and what they gain depends on the base only through this cost.
    #[inline]
    pub(super) fn offset_field_cost(&self) -> Option<Cost> {
        let is_pointer = matches!(self.base.term.root, Root::Field(_) | Root::Symbol(_));
        let role =
            self.constant.only_role.filter(|it| is_pointer && matches!(it, Role::Address(_)))?;
        let distance = i64::try_from(self.constant.term.offset - self.base.term.offset).ok()?;
        (distance != 0).then(|| self.cx.model.folded_cost(role, Derivation::Add(distance)))?
    }

    /// Adds each web of the constant that would gain, with its best derivation. It is kept out of line, so
    /// that the caller's loop over cached gains stays short.
    #[inline(never)]
    pub(super) fn add_members(&self, members: &mut Vec<Member>) {
        let first = members.len();
        // Neighbouring webs mostly have one role, and so the same ways. Each switch has its own.
        let (mut ways_role, mut ways) = (None, [None; 4]);
        for (id, web) in self.baseline.webs_of(self.id) {
            if ways_role.replace(web.role) != Some(web.role) || self.base.term.root.moves_as_one() {
                self.find_ways(web, &mut ways);
            }
            let mut best: Option<Member> = None;
            for way in ways.iter().map_while(Option::as_ref) {
                let Some(cost) = self.web_cost(web, way) else { continue };
                let gain = self.cx.model.score(self.baseline.current_cost(web) - cost);
                if gain > best.as_ref().map_or(0.0, |best| best.gain) {
                    best = Some(Member {
                        constant: self.id,
                        web: id,
                        derivation: way.derivation,
                        cost,
                        gain,
                    });
                }
            }
            members.extend(best);
        }
        // The webs divide the cost of the constant's data among them. If together they gain less, none is a member.
        let data_cost = self.constant.data_cost;
        if data_cost != 0.0 {
            let gain: f64 = members[first..].iter().map(|member| member.gain).sum();
            members.truncate(if gain > data_cost { members.len() } else { first });
            members[first..].iter_mut().for_each(|member| member.gain *= 1.0 - data_cost / gain);
        }
    }

    /// Puts the ways that the first use of `web` could take at the start of `ways`.
    #[inline]
    fn find_ways(&self, web: &Web, ways: &mut [Option<Way>; 4]) {
        let (model, Term { root, offset: base }) = (&self.cx.model, &self.base.term);
        let together: Vec<i128> = match root.moves_as_one() {
            true => self.uses_of(web).map(|item| Term::of(item).offset).collect(),
            false => Vec::new(),
        };
        let (kind, wanted, role) = (kind::of(root), self.constant.term.offset, web.role);
        let query = &DerivationQuery { base: *base, wanted, role, together: &together };
        let mut count = 0;
        for &derivation in kind.derivations(query).iter().flatten() {
            let (folded, computed) =
                (self.folded_cost(role, derivation), kind.derive(model.target, query, derivation));
            if folded.or(computed).is_some() {
                ways[count] = Some(Way { derivation, folded, computed });
                count += 1;
            }
        }
        ways.iter_mut().skip(count).take(1).for_each(|end| *end = None);
    }

    /// As [`CostModel::folded_cost`](super::CostModel::folded_cost), for this base.
    #[inline]
    fn folded_cost(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        let model = &self.cx.model;
        model.folded_cost(role, derivation).filter(|_| {
            !matches!(self.base.term.root, Root::Integer(_))
                || self.base.term.root.base_registers(model.target) == 1
                    && model.backend.rewritten_derivation(self.base, derivation, role).is_none()
        })
    }

    /// What a web costs when its constant is derived in this `way`. The derivation is computed once, at
    /// the web's place, unless every use folds it into its own instruction.
    #[inline]
    fn web_cost(
        &self,
        web: &Web,
        &Way { derivation, folded, computed }: &Way,
    ) -> Option<WeightedCost> {
        if let Some(cost) = folded.filter(|_| web.has_one_role) {
            return Some(web.cost_if_folded(cost));
        }
        let (Context { model, flow, .. }, base) = (self.cx, self.base);
        let rewritten =
            |item: &Use| model.backend.rewritten_derivation(base, derivation, item.role?);
        let (mut total, mut is_computed) = (WeightedCost::bytes(web.doubt), false);
        for item in self.uses_of(web) {
            let (role, frequency) = (item.role?, flow.frequency(item.at));
            let folded = if role == web.role { folded } else { self.folded_cost(role, derivation) };
            if let Some(cost) = folded {
                total += WeightedCost::of(cost, frequency);
                continue;
            }
            if !std::mem::replace(&mut is_computed, true) && computed? != Cost::FREE {
                // One use that makes the back end rewrite the derivation spoils it for all.
                let cost = self.uses_of(web).filter_map(rewritten).fold(computed?, Cost::max);
                total += WeightedCost::of(cost, web.frequency);
                // The value is computed straight into the register where this use wants it.
                if item.at == web.at {
                    continue;
                }
            }
            let build = (derivation == Derivation::Same).then_some(&base.build);
            total += model.copy_cost(&base.term.root, build, role, frequency)?;
        }
        Some(total)
    }

    fn uses_of(&self, web: &Web) -> impl Iterator<Item = &Use> {
        self.baseline.uses_of(web).map(|user| &self.cx.uses[user])
    }
}
