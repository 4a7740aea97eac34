//! The baseline: what the back end pays for a function's constants when the pass does nothing. Only
//! what a plan takes off this bill is a saving.
//!
//! It prices each use alone, simulates how the back end shares what they need, and sorts them into webs.

use std::ops::Range;

use consthoist_target::{Cost, Role};
use rustc_hash::FxHashMap;
use typed_index_collections::TiVec;

use super::ids::{MaterializationId, UseId, WebId};
use super::pressure::RegisterPressure;
use super::sharing::{Materialization, Request, Sharing};
use super::{Context, Flow};
use crate::estimate::Estimate;
use crate::kind::Term;
use crate::{Decision, Plan, Point, Reason, Use};

/// The uses of a constant that one register serves in the baseline. They move together or not at all.
pub(super) struct Web {
    pub(super) term: Term,
    /// Where that register is filled.
    pub(super) at: Point,
    /// Whether all are the addresses of loads and stores.
    pub(super) is_address: bool,
    /// What its instructions pay for their literals, each on its own.
    pub(super) own: Estimate,
    /// Its part of [`Baseline::users`] and [`Baseline::uses`].
    uses: Range<usize>,
    /// Its part of [`Baseline::needs`].
    needs: Range<usize>,
}

#[derive(Default)]
pub(super) struct Baseline {
    /// Sorted by term.
    pub(super) webs: TiVec<WebId, Web>,
    pub(super) materializations: TiVec<MaterializationId, Materialization>,
    needs: Vec<MaterializationId>,
    users: Vec<UseId>,
    uses: Vec<Use>,
}

/// What is known of one use.
pub(super) struct PricedUse {
    term: Term,
    /// What its literal costs when nothing is shared.
    cost: Cost,
    /// The part of that which its own instruction pays.
    pub(super) own: Estimate,
    /// Where its first register is filled.
    pub(super) filled_at: Option<Point>,
    /// Why it stays if no base serves it.
    pub(super) reason: Reason,
    is_movable: bool,
}

/// What the uses of one web have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WebKey {
    term: Term,
    at: Point,
}

impl Baseline {
    /// The baseline, and the plan that leaves it as it is.
    pub(super) fn simulate<'f>(
        cx: Context<'f>,
        pressure: &mut RegisterPressure<'f>,
    ) -> (Baseline, Plan) {
        let mut requests = Vec::new();
        let uses = cx.flow.uses().iter_enumerated();
        let mut priced = uses.map(|(user, item)| price(cx, user, item, &mut requests)).collect();
        let sharing = Sharing::simulate(cx, pressure, &mut priced, requests);
        let plan = Plan {
            bases: Vec::new(),
            decisions: priced.iter().map(|it| Decision::Left(it.reason)).collect(),
            costs: priced.iter().map(|it| it.cost).collect(),
        };
        (Baseline::of_webs(cx.flow, &priced, sharing), plan)
    }

    fn of_webs(flow: &Flow<'_>, priced: &TiVec<UseId, PricedUse>, sharing: Sharing) -> Baseline {
        let (mut baseline, mut needs) = (Baseline::default(), Vec::new());
        for members in sorted_by_web(flow, priced).chunk_by(|(a, _), (b, _)| a == b) {
            let (WebKey { term, at }, users) =
                (members[0].0, members.iter().map(|&(_, user)| user));
            needs.extend(users.clone().flat_map(|user| sharing.needs_of(user)));
            needs.sort_unstable();
            needs.dedup();
            let uses = users.clone().map(|user| flow.uses()[user]);
            baseline.webs.push(Web {
                term,
                at,
                is_address: uses.clone().all(|item| matches!(item.role, Some(Role::Address(_)))),
                own: users.clone().map(|user| priced[user].own).sum(),
                uses: append(&mut baseline.uses, uses),
                needs: append(&mut baseline.needs, needs.drain(..)),
            });
            baseline.users.extend(users);
        }
        // A use that cannot move keeps what it needs for good.
        let fixed = priced.keys().filter(|&user| !priced[user].is_movable);
        let kept: Vec<_> = fixed.flat_map(|user| sharing.needs_of(user)).collect();
        baseline.materializations = sharing.materializations;
        kept.iter().chain(&baseline.needs).for_each(|&id| baseline.materializations[id].webs += 1);
        baseline
    }

    pub(super) fn users_of(&self, web: &Web) -> &[UseId] {
        &self.users[web.uses.clone()]
    }

    pub(super) fn uses_of(&self, web: &Web) -> &[Use] {
        &self.uses[web.uses.clone()]
    }

    pub(super) fn needs_of(&self, web: &Web) -> &[MaterializationId] {
        &self.needs[web.needs.clone()]
    }

    /// What a web costs, with a fair share of what it has in common with others.
    pub(super) fn share(&self, web: &Web) -> Estimate {
        let needs = self.needs_of(web).iter().map(|&id| &self.materializations[id]);
        web.own + needs.map(|need| need.cost * (1.0 / need.webs as f64)).sum()
    }
}

/// Prices a use on its own, and adds the registers that it asks for to `requests`.
fn price(cx: Context<'_>, user: UseId, item: &Use, requests: &mut Vec<Request>) -> PricedUse {
    let (Context { target, backend, flow }, term) = (cx, item.term());
    let literal = term.literal(target, item.role.unwrap_or(Role::Other));
    let mut priced = PricedUse {
        term,
        cost: literal.map_or(Cost::FREE, |literal| literal.total()),
        own: Estimate::ZERO,
        filled_at: None,
        reason: Reason::MustStayLiteral,
        is_movable: false,
    };
    let can_be_served = flow.is_open(item.at) && flow.has_root(term, item.at);
    let (Some(literal), Some(role), true) = (literal, item.role, can_be_served) else {
        return priced;
    };
    if item.movable_role().is_some() {
        let is_cheap = backend.is_cheap(term.root, role, &literal);
        priced.reason =
            if is_cheap || literal.is_inline() { Reason::CheapInPlace } else { Reason::NoGain };
        if is_cheap && !term.kind().moves_as_one() {
            return priced;
        }
        (priced.own, priced.is_movable) =
            (Estimate::of(literal.extra, flow.frequency(item.at)), true);
    }
    let is_copied = target.copies(role);
    requests.extend(literal.needs().map(|&need| Request { need, user, at: item.at, is_copied }));
    priced
}

/// The movable uses, each with its web.
fn sorted_by_web(flow: &Flow<'_>, priced: &TiVec<UseId, PricedUse>) -> Vec<(WebKey, UseId)> {
    let movable = || priced.iter_enumerated().filter(|(_, it)| it.is_movable);
    let place = |user: UseId| flow.uses()[user].at;
    // The uses that move as one go under the highest term that costs anything.
    let mut leaders = FxHashMap::default();
    for (user, it) in movable().filter(|(_, it)| it.term.kind().moves_as_one()) {
        let rank = |it: &&PricedUse| (it.cost != Cost::FREE, it.term);
        let leader = leaders.entry((place(user), it.term.root)).or_insert(it);
        *leader = std::cmp::max_by_key(*leader, it, rank);
    }
    let key = |user: UseId, it: &PricedUse| match leaders.get(&(place(user), it.term.root)) {
        Some(leader) => WebKey { term: leader.term, at: place(user) },
        None => {
            let filled_at = it.filled_at.filter(|&at| flow.has_root(it.term, at));
            WebKey { term: it.term, at: filled_at.unwrap_or(place(user)) }
        }
    };
    let mut sorted: Vec<_> = movable().map(|(user, it)| (key(user, it), user)).collect();
    sorted.sort_unstable();
    sorted
}

/// Adds `items` to a flat table, and returns their part of it.
fn append<T>(table: &mut Vec<T>, items: impl Iterator<Item = T>) -> Range<usize> {
    let start = table.len();
    table.extend(items);
    start..table.len()
}
