//! The baseline: what the back end pays for a function's constants when the pass does nothing.
//!
//! It simulates the back end's sharing and loop-invariant code motion, one value at a time, and
//! reserves the registers that those take. Only what a plan takes off this bill is a saving.

use std::ops::Range;

use consthoist_target::{Build, Cost, Derivation, Role};
use rustc_hash::FxHashMap;
use typed_index_collections::{TiVec, ti_vec};

use super::Context;
use super::ids::{MaterializationId, UseId, WebId};
use super::pressure::{Holding, LiveRange, RegisterPressure};
use crate::backend::{Distance, Keeps, Purpose};
use crate::estimate::Estimate;
use crate::literal::{LiteralCost, Need};
use crate::{Constant, Decision, Plan, Point, Reason, fitted, limits};

/// The uses of a constant that one register serves in the baseline. They move together or not at all.
pub(super) struct Web {
    pub(super) constant: Constant,
    /// Where that register is filled.
    pub(super) at: Point,
    pub(super) purpose: Purpose,
    /// What its instructions pay for their literals, each on its own.
    pub(super) own: Estimate,
    /// Its part of [`Baseline::uses`].
    uses: Range<usize>,
    /// Its part of [`Baseline::needs`].
    needs: Range<usize>,
}

/// One sequence that puts a constant in a register, or one entry of a literal pool.
pub(super) struct Materialization {
    pub(super) cost: Estimate,
    /// How many webs still need it. It goes away with the last.
    pub(super) webs: usize,
    pub(super) range: LiveRange,
}

pub(super) struct Baseline {
    /// Sorted by constant.
    pub(super) webs: TiVec<WebId, Web>,
    pub(super) materializations: TiVec<MaterializationId, Materialization>,
    needs: Vec<MaterializationId>,
    uses: Vec<UseId>,
}

/// A use's need of a register.
#[derive(Clone, Copy)]
struct Request {
    need: Need,
    user: UseId,
    at: Point,
    /// Whether the value only has to be moved somewhere, so that it can be materialized right there.
    is_copied: bool,
}

/// Where a request is met once it has left its loops.
#[derive(Clone, Copy)]
struct Lifted {
    at: Point,
    /// What this dominates can share the value. It is the loop's header if the value goes on the edge to it.
    scope: Point,
}

/// What the simulation has found out about one use.
#[derive(Clone, Copy)]
struct Fate {
    own: Estimate,
    /// Where its first register is filled.
    filled_at: Option<Point>,
    /// Why it stays if no base serves it.
    reason: Reason,
}

struct Simulation<'a, 'f> {
    cx: Context<'f>,
    pressure: &'a mut RegisterPressure<'f>,
    materializations: TiVec<MaterializationId, Materialization>,
    needs: Vec<(UseId, MaterializationId)>,
    fates: TiVec<UseId, Fate>,
}

impl Baseline {
    /// The baseline, and the plan that leaves it as it is.
    pub(super) fn simulate<'f>(
        cx: Context<'f>,
        pressure: &mut RegisterPressure<'f>,
    ) -> (Baseline, Plan) {
        let Context { target, backend, flow } = cx;
        let fate = Fate { own: Estimate::ZERO, filled_at: None, reason: Reason::MustStayLiteral };
        let mut fates: TiVec<UseId, _> = ti_vec![fate; flow.uses().len()];
        let (mut costs, mut movable, mut requests) = (Vec::new(), Vec::new(), Vec::new());
        for (user, item) in flow.uses().iter_enumerated() {
            let literal = LiteralCost::new(
                target,
                item.role.unwrap_or(Role::Other),
                item.constant.normalized(),
            );
            costs.push(literal.map_or(Cost::FREE, |literal| literal.total()));
            let (Some(literal), Some(role), true) = (
                literal,
                item.role,
                flow.is_open(item.at) && flow.has_root(item.constant, item.at),
            ) else {
                continue;
            };
            if item.movable_role().is_some() {
                let is_cheap = backend.is_cheap(role, &literal);
                let stays_inline = is_cheap || literal.is_inline();
                fates[user].reason =
                    if stays_inline { Reason::CheapInPlace } else { Reason::NoGain };
                // The cheap cases of a switch move with the others.
                if is_cheap && role != Role::Case {
                    continue;
                }
                fates[user].own = Estimate::of(literal.extra, flow.frequency(item.at));
                movable.push(user);
            }
            let is_copied = target.copies(role);
            requests.extend(literal.needs().map(|need| Request {
                need,
                user,
                at: item.at,
                is_copied,
            }));
        }
        let (materializations, needs) = (TiVec::new(), Vec::new());
        let mut simulation = Simulation { cx, pressure, materializations, needs, fates };
        let stages = simulation.meet(requests);
        simulation.meet(stages);

        let reason = |(fate, item): (&Fate, &crate::Use)| {
            Decision::Left(item.movable_role().map_or(Reason::MustStayLiteral, |_| fate.reason))
        };
        let decisions = simulation.fates.iter().zip(flow.uses()).map(reason).collect();
        (simulation.into_webs(movable, &costs), Plan { bases: Vec::new(), decisions, costs })
    }

    pub(super) fn uses_of(&self, web: &Web) -> &[UseId] {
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

impl Simulation<'_, '_> {
    /// Fills the registers that are asked for. Returns the requests that those sequences make in turn.
    fn meet(&mut self, mut requests: Vec<Request>) -> Vec<Request> {
        let Context { target, flow, .. } = self.cx;
        requests.sort_by_key(|request| (request.need.key, flow.order(request.at)));
        let mut stages = Vec::new();
        for equal in requests.chunk_by(|a, b| a.need.key == b.need.key) {
            let build = equal[0].need.build;
            if build.pool > 0 {
                let pool = self.add(Estimate::of(Cost::longer(build.pool), 0.0));
                self.needs.extend(equal.iter().map(|request| (request.user, pool)));
            }
            let stage = build.via.map(|via| Need::integer(target, via));
            for (request, id, at) in
                self.share(equal, build, stage.map_or(Cost::FREE, |it| it.build.cost))
            {
                self.needs.push((request.user, id));
                self.fates[request.user].filled_at.get_or_insert(at);
                stages.extend(stage.map(|need| Request { need, at, is_copied: false, ..request }));
            }
        }
        stages
    }

    fn add(&mut self, cost: Estimate) -> MaterializationId {
        self.materializations.push_and_get_key(Materialization {
            cost,
            webs: 0,
            range: LiveRange::default(),
        })
    }

    /// Pairs each request for one value with the materialization that meets it, and its place.
    /// The stage that the sequence passes through is paid for `apart`.
    fn share(
        &mut self,
        requests: &[Request],
        build: Build,
        apart: Cost,
    ) -> Vec<(Request, MaterializationId, Point)> {
        let Context { target, backend, flow } = self.cx;
        let is_private =
            |request: Request| request.is_copied && backend.rematerializes_copies(build);
        let mut lifted: Vec<(Lifted, Request)> = Vec::with_capacity(requests.len());
        for &request in requests {
            let lifts = if is_private(request) || !backend.lifts() { 0 } else { limits::LIFTS };
            lifted.push((self.lift(request, lifts), request));
        }
        lifted.sort_by_key(|(lifted, _)| (flow.order(lifted.scope), flow.order(lifted.at)));
        let (mut met, mut spans) = (Vec::<(Request, _, Point)>::new(), Vec::new());
        // The requests that dominate the current one, each with the first that shares its register.
        let mut above: Vec<(Lifted, usize)> = Vec::new();
        for (lifted @ Lifted { at, scope }, request) in lifted {
            while above.pop_if(|(last, _)| !flow.dominates(last.scope, scope)).is_some() {}
            let reused =
                above.last().map(|&(last, first)| (last.at, first)).filter(|&(last, first)| {
                    !is_private(request)
                        && flow.dominates(last, at)
                        && self.is_kept(build, request, [met[first].2, last, at])
                });
            let first = reused.map_or(met.len(), |(_, first)| first);
            let (id, source) = match met.get(first) {
                Some(&(_, id, source)) => (id, source),
                None => (
                    self.add(
                        Estimate::of(build.cost, flow.frequency(at))
                            - Estimate::of(apart, flow.frequency(at)),
                    ),
                    at,
                ),
            };
            met.push((request, id, source));
            spans.extend(reused.map(|(last, _)| (id, (last, at))));
            spans.extend((at != request.at).then_some((id, (at, request.at))));
            if reused.is_some() || at != request.at {
                self.fates[request.user].reason = Reason::AlreadyShared;
                self.fates[met[first].0.user].reason = Reason::AlreadyShared;
                if request.is_copied {
                    let copy = target.derive(Derivation::Same, 32).unwrap_or_default();
                    self.fates[request.user].own += Estimate::of(copy, flow.frequency(request.at));
                }
            }
            above.extend((!is_private(request)).then_some((lifted, first)));
        }
        spans.sort_by_key(|&(id, _)| id);
        for spans in spans.chunk_by(|a, b| a.0 == b.0) {
            let range = self.pressure.live_range(spans.iter().map(|&(_, span)| span));
            self.pressure.reserve(&range, 1);
            self.materializations[spans[0].0].range = range;
        }
        met
    }

    /// Whether a value that is materialized at `source` and used at `last` is still there `at` a request.
    fn is_kept(&mut self, build: Build, request: Request, [source, last, at]: [Point; 3]) -> bool {
        let mut predecessors = self.cx.flow.predecessors(at.block).take(limits::PREDECESSORS);
        let distance = match source.block {
            block if block == at.block => Distance::SameBlock,
            block if predecessors.any(|from| from == block) => Distance::NextBlock,
            _ => Distance::Further,
        };
        match self.cx.backend.keeps(build, request.is_copied, distance) {
            Keeps::Never => false,
            Keeps::Always => true,
            Keeps::WhileFree if last.block == at.block && at.step - last.step <= fitted::SOON => {
                true
            }
            Keeps::WhileFree => self.pressure.holding(last, at, 1) != Holding::Spilled,
        }
    }

    /// Moves a request out of as many loops as have a register for it, and at most out of `most`.
    fn lift(&mut self, Request { need, at, .. }: Request, most: usize) -> Lifted {
        let (flow, mut lifted) = (self.cx.flow, Lifted { at, scope: at });
        for _ in 0..most {
            let Some((at, header)) = flow.before_loop(lifted.at) else { break };
            if !flow.has_root(need.key, at)
                || self.pressure.holding(at, lifted.at, 1) == Holding::Spilled
            {
                break;
            }
            let branches = flow.branches(at.block);
            lifted = Lifted {
                at,
                scope: if branches && flow.dominates(header, lifted.at) { header } else { at },
            };
        }
        lifted
    }

    fn into_webs(self, mut movable: Vec<UseId>, costs: &[Cost]) -> Baseline {
        let Simulation { cx, mut materializations, needs: mut all_needs, fates, .. } = self;
        let uses = cx.flow.uses();
        // All cases of a switch are one web, under the lowest that costs anything.
        let is_case = |user: UseId| uses[user].role == Some(Role::Case);
        let switch = |user: UseId| (uses[user].at, uses[user].constant.parts().0.plus(0));
        let mut lowest = FxHashMap::default();
        for &user in movable.iter().filter(|&&user| is_case(user)) {
            let case = (costs[usize::from(user)] != Cost::FREE, uses[user].constant.normalized());
            lowest.entry(switch(user)).and_modify(|it| *it = case.max(*it)).or_insert(case);
        }
        let key = |user: UseId| match is_case(user) {
            true => (lowest[&switch(user)].1, uses[user].at, true),
            false => (
                uses[user].constant.normalized(),
                fates[user]
                    .filled_at
                    .filter(|&at| cx.flow.has_root(uses[user].constant, at))
                    .unwrap_or(uses[user].at),
                false,
            ),
        };
        movable.sort_by_cached_key(|&user| key(user));
        all_needs.sort_unstable();
        for &(_, id) in all_needs.iter().filter(|&&(user, _)| uses[user].movable_role().is_none()) {
            materializations[id].webs += 1;
        }
        let needs_of = |&user: &UseId| {
            let rest = &all_needs[all_needs.partition_point(|&(other, _)| other < user)..];
            rest.iter().take_while(move |&&(other, _)| other == user).map(|&(_, id)| id)
        };
        let (mut webs, mut needs, mut own_needs) = (TiVec::new(), Vec::new(), Vec::new());
        for users in movable.chunk_by(|&a, &b| key(a) == key(b)) {
            own_needs.extend(users.iter().flat_map(needs_of));
            own_needs.sort_unstable();
            own_needs.dedup();
            own_needs.iter().for_each(|&id| materializations[id].webs += 1);
            let (constant, at, is_switch) = key(users[0]);
            let first = webs.last().map_or(0, |last: &Web| last.uses.end);
            webs.push(Web {
                constant,
                at,
                purpose: match users
                    .iter()
                    .all(|&user| matches!(uses[user].role, Some(Role::Address(_))))
                {
                    true => Purpose::Address,
                    false if is_switch => Purpose::Switch,
                    false => Purpose::Value,
                },
                own: users.iter().map(|&user| fates[user].own).sum(),
                uses: first..first + users.len(),
                needs: needs.len()..needs.len() + own_needs.len(),
            });
            needs.append(&mut own_needs);
        }
        Baseline { webs, materializations, needs, uses: movable }
    }
}
