//! The baseline: what the back end pays for a function's constants when the pass does nothing.
//!
//! It simulates the back end's sharing and loop-invariant code motion, one value at a time, and
//! reserves the registers that those take. Only what a plan takes off this bill is a saving.

use std::ops::Range;

use consthoist_target::{Build, Cost, Derivation, Role};
use typed_index_collections::{TiVec, ti_vec};

use super::Context;
use super::ids::{MaterializationId, UseId, WebId};
use super::pressure::{Holding, RegisterPressure};
use crate::backend::{Distance, Keeps};
use crate::estimate::Estimate;
use crate::literal::{LiteralCost, Need};
use crate::{Constant, Decision, Plan, Point, Reason, fitted, limits};

/// The uses of a constant that one register serves in the baseline. They move together or not at all.
pub(super) struct Web {
    pub(super) constant: Constant,
    /// Where that register is filled.
    pub(super) at: Point,
    /// Whether all its uses are the addresses of loads and stores.
    pub(super) is_address: bool,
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
            let (Some(literal), Some(role), true) = (literal, item.role, flow.is_open(item.at))
            else {
                continue;
            };
            if role != Role::Case {
                let is_cheap = backend.is_cheap(role, &literal);
                let stays_inline = is_cheap || literal.is_inline();
                fates[user].reason =
                    if stays_inline { Reason::CheapInPlace } else { Reason::NoGain };
                if is_cheap {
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

        let reason = |(fate, item): (&Fate, &crate::Use)| match item.role {
            Some(Role::Case) => Decision::Left(Reason::MustStayLiteral),
            _ => Decision::Left(fate.reason),
        };
        let decisions = simulation.fates.iter().zip(flow.uses()).map(reason).collect();
        (simulation.into_webs(movable), Plan { bases: Vec::new(), decisions, costs })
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
            for (request, id, at) in self.share(equal, build, stage) {
                self.needs.push((request.user, id));
                self.fates[request.user].filled_at.get_or_insert(at);
                stages.extend(stage.map(|need| Request { need, at, is_copied: false, ..request }));
            }
        }
        stages
    }

    fn add(&mut self, cost: Estimate) -> MaterializationId {
        self.materializations.push_and_get_key(Materialization { cost, webs: 0 })
    }

    /// Pairs each request for one value with the materialization that meets it, and its place.
    /// The `stage` that the sequence passes through is paid for apart.
    fn share(
        &mut self,
        requests: &[Request],
        build: Build,
        stage: Option<Need>,
    ) -> Vec<(Request, MaterializationId, Point)> {
        let Context { target, backend, flow } = self.cx;
        let is_private =
            |request: Request| request.is_copied && backend.rematerializes_copies(build);
        let mut lifted: Vec<(Point, Request)> = Vec::with_capacity(requests.len());
        for &request in requests {
            let stays = is_private(request) || !backend.lifts();
            lifted.push((if stays { request.at } else { self.lift(request.at) }, request));
        }
        lifted.sort_by_key(|&(at, _)| flow.order(at));
        let (mut met, mut spans) = (Vec::<(Request, _, Point)>::new(), Vec::new());
        // The requests that dominate the current one, each with the first that shares its register.
        let mut above: Vec<(Point, usize)> = Vec::new();
        for (at, request) in lifted {
            while above.pop_if(|&mut (last, _)| !flow.dominates(last, at)).is_some() {}
            let reused = above.last().copied().filter(|&(last, first)| {
                !is_private(request) && self.is_kept(build, request, [met[first].2, last, at])
            });
            let first = reused.map_or(met.len(), |(_, first)| first);
            let (id, source) =
                met.get(first).map(|&(_, id, source)| (id, source)).unwrap_or_else(|| {
                    let cost = |cost| Estimate::of(cost, flow.frequency(at));
                    (
                        self.add(
                            cost(build.cost) - cost(stage.map_or(Cost::FREE, |it| it.build.cost)),
                        ),
                        at,
                    )
                });
            met.push((request, id, source));
            spans.extend(reused.map(|(last, _)| (last, at)));
            spans.extend((at != request.at).then_some((at, request.at)));
            if reused.is_some() || at != request.at {
                self.fates[request.user].reason = Reason::AlreadyShared;
                self.fates[met[first].0.user].reason = Reason::AlreadyShared;
                if request.is_copied {
                    let copy = target.derive(Derivation::Same, 32).unwrap_or_default();
                    self.fates[request.user].own += Estimate::of(copy, flow.frequency(request.at));
                }
            }
            above.extend((!is_private(request)).then_some((at, first)));
        }
        self.pressure.reserve(spans, 1);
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

    /// The point outside as many loops as have a register for a value.
    fn lift(&mut self, mut at: Point) -> Point {
        for _ in 0..limits::LIFTS {
            match self.cx.flow.before_loop(at) {
                Some(before) if self.pressure.holding(before, at, 1) != Holding::Spilled => {
                    at = before
                }
                _ => break,
            }
        }
        at
    }

    fn into_webs(self, mut movable: Vec<UseId>) -> Baseline {
        let Simulation { cx, mut materializations, needs: mut all_needs, fates, .. } = self;
        let uses = cx.flow.uses();
        let key = |user: UseId| {
            (uses[user].constant.normalized(), fates[user].filled_at.unwrap_or(uses[user].at))
        };
        movable.sort_by_cached_key(|&user| key(user));
        all_needs.sort_unstable();
        for &(_, id) in all_needs.iter().filter(|&&(user, _)| uses[user].role == Some(Role::Case)) {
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
            let (constant, at) = key(users[0]);
            let first = webs.last().map_or(0, |last: &Web| last.uses.end);
            webs.push(Web {
                constant,
                at,
                is_address: users
                    .iter()
                    .all(|&user| matches!(uses[user].role, Some(Role::Address(_)))),
                own: users.iter().map(|&user| fates[user].own).sum(),
                uses: first..first + users.len(),
                needs: needs.len()..needs.len() + own_needs.len(),
            });
            needs.append(&mut own_needs);
        }
        Baseline { webs, materializations, needs, uses: movable }
    }
}
