//! Simulates how the back end materializes constants when the pass does nothing.
//!
//! Input: the priced uses, each of which requests the values that its literal needs in registers.
//! Output: the materializations that the back end emits, the uses that each serves, and the registers
//! that they occupy. Each value is simulated on its own, from the top of the dominator tree down:
//!
//! ```text
//! entry:                    materialization 0, lifted out of the loop
//! loop:   xor 0x12345678    reads materialization 0
//!         and 0x12345678    reads it too, if a register is free in between
//! ```

use consthoist_target::{Build, Cost, Derivation};
use typed_index_collections::TiVec;

use super::constants::{Constants, PricedUse};
use super::context::Context;
use super::control_flow::LoopEntry;
use super::ids::{MaterializationId, UseId};
use super::pressure::{LiveRange, RegisterPressure, Segment, Storage};
use crate::backend::{Distance, Retention};
use crate::kind::RegisterNeed;
use crate::term::Term;
use crate::weighted_cost::WeightedCost;
use crate::{Point, Reason, limits};

/// One instruction sequence that puts a constant in a register, or one entry of a literal pool.
pub(super) struct Materialization {
    pub(super) cost: WeightedCost,
    /// How many webs still need it. Its cost is saved once the last of them is served by a base.
    pub(super) webs: usize,
    /// The steps through which the back end keeps the value for later uses.
    pub(super) live_range: LiveRange,
}

/// The result of the simulation.
#[derive(Default)]
pub(super) struct Materializations {
    pub(super) all: TiVec<MaterializationId, Materialization>,
    /// Which use needs which materialization. Sorted once the simulation is over.
    needs: Vec<(UseId, MaterializationId)>,
    /// For each use, where its part of `needs` starts. The last entry is their total.
    starts: Vec<usize>,
}

impl Materializations {
    pub(super) fn needed_by(&self, user: UseId) -> impl Iterator<Item = MaterializationId> {
        let user = usize::from(user);
        self.needs[self.starts[user]..self.starts[user + 1]].iter().map(|&(_, id)| id)
    }

    fn add(&mut self, cost: WeightedCost) -> MaterializationId {
        self.all.push_and_get_key(Materialization {
            cost,
            webs: 0,
            live_range: LiveRange::default(),
        })
    }

    fn index_needs(&mut self, uses: usize) {
        self.needs.sort_unstable();
        self.starts.clear();
        self.starts.resize(uses + 1, 0);
        self.needs.iter().for_each(|&(user, _)| self.starts[usize::from(user) + 1] += 1);
        (0..uses).for_each(|user| self.starts[user + 1] += self.starts[user]);
    }
}

/// A use's need of one value in a register.
#[derive(Clone, Copy)]
struct Request {
    user: UseId,
    build: Build,
    /// Where the use reads the register.
    needed_at: Point,
    /// Whether the use only copies the value to another register, as an argument or a phi does.
    is_copied: bool,
    /// Where the value is materialized unless it is shared: `needed_at`, or before a loop around that.
    at: Point,
    /// A materialization at `at` can serve the points that this one dominates. The two differ if the
    /// back end splits the edge into a loop for it, and this is then the loop's header.
    scope: Point,
}

/// A value that is in a register, so that the requests which it dominates may share it.
#[derive(Clone, Copy)]
struct Available {
    id: MaterializationId,
    materialized_at: Point,
    first_user: UseId,
    /// The [`Request::at`] and [`Request::scope`] of the latest request that got the value.
    last_used_at: Point,
    scope: Point,
}

/// The buffers of the simulation.
#[derive(Default)]
pub(super) struct Simulator {
    /// The requests of the current round.
    requests: Vec<Request>,
    /// The value and the index of each of those requests.
    by_value: Vec<(Term, usize)>,
    /// The requests of the next round. A sequence may build another constant on its way, as `lui`
    /// does before `addi`, and the back end shares that intermediate value too. It has none of its own.
    intermediates: Vec<(Term, Request)>,
    /// The requests for the current value.
    current: Vec<Request>,
    /// A stack of the places where the current value is available. Each dominates the next.
    available: Vec<Available>,
    /// The segments through which the current value is kept.
    segments: Vec<(MaterializationId, Segment)>,
}

/// The tables that the simulation changes.
pub(super) struct Tables<'a> {
    pub(super) constants: &'a mut Constants,
    pub(super) pressure: &'a mut RegisterPressure,
    pub(super) materializations: &'a mut Materializations,
}

impl Simulator {
    pub(super) fn run(&mut self, cx: &Context<'_>, tables: &mut Tables<'_>) {
        tables.materializations.all.clear();
        tables.materializations.needs.clear();
        self.intermediates.clear();
        for (user, priced) in tables.constants.uses.iter_enumerated() {
            let (Some(literal), Some(role)) = (priced.literal, cx.uses[user].role) else {
                continue;
            };
            for &RegisterNeed { value, build } in tables.constants.literals[literal].needs() {
                let is_copied = cx.model.target.copies(role);
                self.by_value.push((value, self.requests.len()));
                self.requests.push(Request::new(user, build, cx.uses[user].at, is_copied));
            }
        }
        self.serve_all(cx, tables);
        for (value, request) in self.intermediates.drain(..) {
            self.by_value.push((value, self.requests.len()));
            self.requests.push(request);
        }
        self.serve_all(cx, tables);
        tables.materializations.index_needs(cx.uses.len());
    }

    /// Serves the requests of one round, and empties them.
    fn serve_all(&mut self, cx: &Context<'_>, tables: &mut Tables<'_>) {
        let mut by_value = std::mem::take(&mut self.by_value);
        by_value.sort_unstable();
        for equal in by_value.chunk_by(|a, b| a.0 == b.0) {
            self.current.clear();
            self.current.extend(equal.iter().map(|&(_, index)| self.requests[index]));
            self.serve_value(cx, tables, &equal[0].0);
        }
        by_value.clear();
        self.by_value = by_value;
        self.requests.clear();
    }

    /// Serves the requests for the current `value`, and reserves the registers that it is kept in.
    fn serve_value(&mut self, cx: &Context<'_>, tables: &mut Tables<'_>, value: &Term) {
        if let pool @ 1.. = self.current[0].build.pool {
            let entry = tables.materializations.add(WeightedCost::bytes(pool.into()));
            tables.materializations.needs.extend(self.current.iter().map(|it| (it.user, entry)));
        }
        self.current.iter_mut().for_each(|request| request.lift(cx, tables.pressure, value));
        self.current
            .sort_by_key(|it| [it.scope, it.at, it.needed_at].map(|at| cx.flow.preorder(at)));
        self.available.clear();
        self.segments.clear();
        for index in 0..self.current.len() {
            self.serve(cx, tables, value, self.current[index]);
        }
        if value.root.takes_general_register() {
            self.segments.sort_by_key(|&(id, _)| id);
            for segments in self.segments.chunk_by(|(a, _), (b, _)| a == b) {
                let range = tables.pressure.live_range(cx.flow, segments.iter().map(|it| it.1));
                tables.pressure.add_pressure(&range, 1);
                tables.materializations.all[segments[0].0].live_range = range;
            }
        }
    }

    /// Serves a request from the nearest available register, or else from a new materialization.
    fn serve(&mut self, cx: &Context<'_>, tables: &mut Tables<'_>, value: &Term, request: Request) {
        let Request { user, build, needed_at, at, scope, .. } = request;
        let intermediate = build.via.map(|via| RegisterNeed::integer(cx.model.target, via));
        while self.available.pop_if(|it| !cx.flow.dominates(it.scope, scope)).is_some() {}
        let shared = (self.available.last().copied())
            .filter(|last| request.can_share(cx, tables.pressure, value, last));
        let source = shared.unwrap_or_else(|| {
            let cost = |cost| WeightedCost::of(cost, cx.flow.frequency(at));
            let intermediate_cost = intermediate.map_or(Cost::FREE, |it| it.build.cost);
            let id = tables.materializations.add(cost(build.cost) - cost(intermediate_cost));
            Available { id, materialized_at: at, first_user: user, last_used_at: at, scope }
        });

        tables.materializations.needs.push((user, source.id));
        tables.constants.uses[user].materialized_at.get_or_insert(source.materialized_at);
        if let Some(RegisterNeed { value, build }) = intermediate {
            self.intermediates
                .push((value, Request::new(user, build, source.materialized_at, false)));
        }
        let since_last_use = shared.map(|last| Segment { from: last.last_used_at, to: at });
        let through_loop = (at != needed_at).then_some(Segment { from: at, to: needed_at });
        self.segments
            .extend(since_last_use.into_iter().chain(through_loop).map(|it| (source.id, it)));
        if since_last_use.or(through_loop).is_some() {
            request.note_shared(cx, &mut tables.constants.uses, source.first_user);
        }
        if !request.is_rematerialized(cx) {
            self.available.push(Available { last_used_at: at, scope, ..source });
        }
    }
}

impl Request {
    fn new(user: UseId, build: Build, needed_at: Point, is_copied: bool) -> Request {
        Request { user, build, needed_at, is_copied, at: needed_at, scope: needed_at }
    }

    /// Whether the value is materialized straight into the register where it is wanted. It then
    /// neither leaves a loop nor serves another use.
    fn is_rematerialized(&self, cx: &Context<'_>) -> bool {
        self.is_copied && cx.model.backend.rematerializes_copies(self.build)
    }

    /// Moves the request out of as many loops as have a register for its `value`.
    fn lift(&mut self, cx: &Context<'_>, pressure: &mut RegisterPressure, value: &Term) {
        let flow = cx.flow;
        let may_leave = cx.model.backend.lifts_out_of_loops() && !self.is_rematerialized(cx);
        for _ in (0..limits::LIFTS).take_while(|_| may_leave) {
            let Some(LoopEntry { before, header }) = flow.loop_entry(self.at) else { break };
            let segment = Segment { from: before, to: self.at };
            if !flow.has_root(value, before) || !has_register(cx, pressure, value, segment) {
                break;
            }
            let is_on_edge =
                flow.has_several_successors(before.block) && flow.dominates(header, self.at);
            (self.at, self.scope) = (before, if is_on_edge { header } else { before });
        }
    }

    /// Whether the back end keeps the `value` that is available at `last` until this request.
    fn can_share(
        &self,
        cx: &Context<'_>,
        pressure: &mut RegisterPressure,
        value: &Term,
        last: &Available,
    ) -> bool {
        let segment = Segment { from: last.last_used_at, to: self.at };
        if self.is_rematerialized(cx) || !cx.flow.dominates(segment.from, segment.to) {
            return false;
        }
        let mut predecessors = cx.flow.predecessors(self.at.block).take(limits::PREDECESSORS);
        let distance = match last.materialized_at.block {
            block if block == self.at.block => Distance::SameBlock,
            block if predecessors.any(|from| from == block) => Distance::NextBlock,
            _ => Distance::Further,
        };
        match cx.model.backend.retention(self.build, self.is_copied, distance) {
            Retention::Never => false,
            Retention::Always => true,
            Retention::WhileRegisterIsFree => has_register(cx, pressure, value, segment),
        }
    }

    /// Notes that the request reads a register which was filled elsewhere, for the sake of `first_user`.
    fn note_shared(&self, cx: &Context<'_>, uses: &mut TiVec<UseId, PricedUse>, first_user: UseId) {
        for user in [self.user, first_user] {
            if uses[user].reason != Reason::MustStayLiteral {
                uses[user].reason = Reason::AlreadyShared;
            }
        }
        if self.is_copied {
            let copy = cx.model.target.derive(Derivation::Same, 32);
            uses[self.user].instruction_cost += copy.unwrap_or_default();
        }
    }
}

fn has_register(
    cx: &Context<'_>,
    pressure: &mut RegisterPressure,
    value: &Term,
    segment: Segment,
) -> bool {
    !value.root.takes_general_register() || pressure.storage(cx.flow, segment, 1) != Storage::Stack
}
