//! Simulates how the back end shares materializations and lifts them out of loops, one value at a
//! time, and reserves the registers that those take.

use consthoist_target::{Cost, Derivation};
use typed_index_collections::TiVec;

use super::constants::{Constants, PricedUse};
use super::ids::{MaterializationId, UseId};
use super::pressure::{Holding, LiveRange, RegisterPressure};
use super::{Context, Subject};
use crate::backend::{Distance, Keeps};
use crate::estimate::Estimate;
use crate::kind::Need;
use crate::{Point, Reason, limits};

/// One sequence that puts a constant in a register, or one entry of a literal pool.
pub(super) struct Materialization {
    pub(super) cost: Estimate,
    /// How many webs still need it. It goes away with the last.
    pub(super) webs: usize,
    pub(super) range: LiveRange,
}

/// A use's need of a register.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) need: Need,
    pub(super) user: UseId,
    pub(super) at: Point,
    /// Whether the value only has to be moved somewhere, so that it can be materialized right there.
    pub(super) is_copied: bool,
}

/// A request that has left as many loops as it can.
#[derive(Clone, Copy)]
struct Lifted<'r> {
    request: &'r Request,
    at: Point,
    /// What this dominates can share the value. It is the loop's header if the value goes on the edge to it.
    scope: Point,
}

/// A materialization that fills a register.
#[derive(Clone, Copy)]
struct Filling {
    id: MaterializationId,
    at: Point,
    first_user: UseId,
}

/// A request that has been met, so that those which it dominates may share its register.
#[derive(Clone, Copy)]
struct Met<'r> {
    lifted: Lifted<'r>,
    filling: Filling,
}

/// What the back end materializes, and for which uses.
#[derive(Default)]
pub(super) struct Sharing {
    pub(super) materializations: TiVec<MaterializationId, Materialization>,
    /// Sorted, once the simulation is over.
    needs: Vec<(UseId, MaterializationId)>,
    /// Where the needs of each use start, and then their total.
    starts: Vec<usize>,
}

impl Sharing {
    pub(super) fn simulate<'f>(
        cx: Context<'f>,
        pressure: &mut RegisterPressure<'f>,
        Constants { uses, requests, .. }: &mut Constants,
    ) -> Sharing {
        let mut sharing = Sharing::default();
        sharing.materializations.reserve(requests.len());
        sharing.needs.reserve(requests.len());
        let mut simulation = Simulation { cx, pressure, uses, sharing, spans: Vec::new() };
        let stages = simulation.meet_all(requests);
        simulation.meet_all(&stages);

        let mut sharing = simulation.sharing;
        sharing.needs.sort_unstable();
        sharing.starts = vec![0; uses.len() + 1];
        sharing.needs.iter().for_each(|&(user, _)| sharing.starts[usize::from(user) + 1] += 1);
        (0..uses.len()).for_each(|user| sharing.starts[user + 1] += sharing.starts[user]);
        sharing
    }

    pub(super) fn needs_of(&self, user: UseId) -> impl Iterator<Item = MaterializationId> {
        let user = usize::from(user);
        self.needs[self.starts[user]..self.starts[user + 1]].iter().map(|&(_, id)| id)
    }

    fn add(&mut self, cost: Estimate) -> MaterializationId {
        let range = LiveRange::default();
        self.materializations.push_and_get_key(Materialization { cost, webs: 0, range })
    }
}

struct Simulation<'a, 'f> {
    cx: Context<'f>,
    pressure: &'a mut RegisterPressure<'f>,
    uses: &'a mut TiVec<UseId, PricedUse>,
    sharing: Sharing,
    /// The stretches through which the current value is kept.
    spans: Vec<(MaterializationId, (Point, Point))>,
}

impl Simulation<'_, '_> {
    /// Fills the registers that are asked for. A sequence may pass through a stage, which others can
    /// share. Returns the requests for those.
    fn meet_all(&mut self, requests: &[Request]) -> Vec<Request> {
        let graph = self.cx.subject.graph;
        let mut sorted: Vec<_> = requests.iter().map(|it| (it, graph.order(it.at))).collect();
        sorted.sort_by(|a, b| a.0.need.key.cmp(&b.0.need.key).then(a.1.cmp(&b.1)));
        let (mut stages, mut lifted, mut dominating) = (Vec::new(), Vec::new(), Vec::new());
        for equal in sorted.chunk_by(|a, b| a.0.need.key == b.0.need.key) {
            let need = &equal[0].0.need;
            if need.build.pool > 0 {
                let entry = self.sharing.add(Estimate::bytes(need.build.pool.into()));
                self.sharing.needs.extend(equal.iter().map(|(request, _)| (request.user, entry)));
            }
            // One value is met from the top of the dominator tree down.
            lifted.extend(equal.iter().map(|(request, _)| self.lift(request)));
            lifted.sort_by_key(|it| (graph.order(it.scope), graph.order(it.at)));
            lifted.drain(..).for_each(|it| self.meet(it, &mut dominating, &mut stages));
            dominating.clear();
            if need.key.kind().takes_general_register() {
                self.reserve();
            }
            self.spans.clear();
        }
        stages
    }

    /// Meets a request from the last of those `dominating` it, or else with a new materialization.
    fn meet<'r>(
        &mut self,
        lifted: Lifted<'r>,
        dominating: &mut Vec<Met<'r>>,
        stages: &mut Vec<Request>,
    ) {
        let Context { subject: Subject { target, graph, .. }, flow, .. } = self.cx;
        let Lifted { request, at, scope } = lifted;
        let build = request.need.build;
        let stage = build.via.map(|via| Need::integer(target, via));
        while dominating.pop_if(|it| !graph.dominates(it.lifted.scope, scope)).is_some() {}
        let shared = dominating.last().copied().filter(|last| self.shares(last, &lifted));
        let filling = shared.map(|last| last.filling).unwrap_or_else(|| {
            let cost = |cost| Estimate::of(cost, flow.frequency(at));
            let before = stage.map_or(Cost::FREE, |it| it.build.cost);
            let id = self.sharing.add(cost(build.cost) - cost(before));
            Filling { id, at, first_user: request.user }
        });
        self.sharing.needs.push((request.user, filling.id));
        self.uses[request.user].filled_at.get_or_insert(filling.at);
        if let Some(need) = stage {
            stages.push(Request { need, at: filling.at, is_copied: false, ..*request });
        }
        self.spans.extend(shared.map(|last| (filling.id, (last.lifted.at, at))));
        self.spans.extend((at != request.at).then_some((filling.id, (at, request.at))));
        if shared.is_some() || at != request.at {
            self.note_shared(request, filling);
        }
        if !self.is_built_in_place(request) {
            dominating.push(Met { lifted, filling });
        }
    }

    /// Whether the value is built straight into the register where it is wanted, and shared with nothing.
    fn is_built_in_place(&self, request: &Request) -> bool {
        request.is_copied && self.cx.subject.backend.rematerializes_copies(request.need.build)
    }

    /// Moves a request out of as many loops as have a register for it.
    fn lift<'r>(&mut self, request: &'r Request) -> Lifted<'r> {
        let (graph, flow) = (self.cx.subject.graph, self.cx.flow);
        let mut lifted = Lifted { request, at: request.at, scope: request.at };
        let may_leave = self.cx.subject.backend.lifts() && !self.is_built_in_place(request);
        for _ in (0..limits::LIFTS).take_while(|_| may_leave) {
            let Some((at, header)) = flow.before_loop(lifted.at) else { break };
            if !graph.has_root(&request.need.key, at) || !self.has_register(request, at, lifted.at)
            {
                break;
            }
            let is_on_edge = graph.branches(at.block) && graph.dominates(header, lifted.at);
            lifted = Lifted { request, at, scope: if is_on_edge { header } else { at } };
        }
        lifted
    }

    /// Whether the value that the `last` request got is still there for the `next`.
    fn shares(&mut self, last: &Met<'_>, next: &Lifted<'_>) -> bool {
        let (Subject { backend, graph, .. }, used_at) = (self.cx.subject, last.lifted.at);
        let Lifted { request, at, .. } = *next;
        if self.is_built_in_place(request) || !graph.dominates(used_at, at) {
            return false;
        }
        let mut predecessors = graph.predecessors(at.block).take(limits::PREDECESSORS);
        let distance = match last.filling.at.block {
            block if block == at.block => Distance::SameBlock,
            block if predecessors.any(|from| from == block) => Distance::NextBlock,
            _ => Distance::Further,
        };
        match backend.keeps(request.need.build, request.is_copied, distance) {
            Keeps::Never => false,
            Keeps::Always => true,
            Keeps::WhileFree => self.has_register(request, used_at, at),
        }
    }

    fn has_register(&mut self, request: &Request, from: Point, to: Point) -> bool {
        !request.need.key.kind().takes_general_register()
            || self.pressure.holding(from, to, 1) != Holding::Spilled
    }

    /// Notes that a request is met by a register that was filled elsewhere.
    fn note_shared(&mut self, request: &Request, filling: Filling) {
        for user in [request.user, filling.first_user] {
            if self.uses[user].reason != Reason::MustStayLiteral {
                self.uses[user].reason = Reason::AlreadyShared;
            }
        }
        if request.is_copied {
            self.uses[request.user].own +=
                self.cx.subject.target.derive(Derivation::Same, 32).unwrap_or_default();
        }
    }

    /// Takes a register for each materialization, over the stretches that its value is kept through.
    fn reserve(&mut self) {
        self.spans.sort_by_key(|&(id, _)| id);
        for spans in self.spans.chunk_by(|(a, _), (b, _)| a == b) {
            let range = self.pressure.live_range(spans.iter().map(|&(_, span)| span));
            self.pressure.reserve(&range, 1);
            self.sharing.materializations[spans[0].0].range = range;
        }
    }
}
