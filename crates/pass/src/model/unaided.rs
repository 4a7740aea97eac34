//! What the back end pays for a function's constants when the pass does nothing.
//!
//! Only what a plan takes off this bill is a saving.

use std::ops::Range;

use consthoist_target::{Build, Cost, Derivation, Reuse, Role, Target};

use super::quote::Need;
use super::{Crossing, Flow, Price, Quote, Room};
use crate::{Backend, Constant, Point, Reason, Settings};

/// How many loops deep a constant is followed outwards.
const MOST_LIFTS: usize = 8;
/// A value that is needed again within this many steps keeps its register, and another is spilled.
pub(crate) const SOON: usize = 8;

/// The uses of one constant that a single register serves unaided. They are hoisted together or not at all.
pub(crate) struct Demand {
    pub(crate) constant: Constant,
    /// Where that register is filled.
    pub(crate) at: Point,
    /// Whether all its uses are the addresses of loads and stores.
    pub(crate) is_address: bool,
    /// Its part of [`Unaided::uses`].
    uses: Range<usize>,
    /// What its instructions pay for their literals, each on its own.
    pub(crate) own: Price,
    /// Its part of [`Unaided::bills`].
    pub(crate) charges: Range<usize>,
}

/// One sequence that builds a constant, or one entry of a literal pool.
pub(crate) struct Charge {
    pub(crate) price: Price,
    /// How many demands still need it.
    pub(crate) demands: usize,
}

pub(crate) struct Unaided {
    /// Sorted by constant.
    pub(crate) demands: Vec<Demand>,
    pub(crate) charges: Vec<Charge>,
    /// Indices of the charges, by demand. A charge goes away once all demands that list it are met.
    bills: Vec<usize>,
    /// Indices of the problem's uses, by demand.
    uses: Vec<usize>,
    /// Why each use stays if no base serves it.
    pub(crate) reasons: Vec<Reason>,
    pub(crate) costs: Vec<Cost>,
}

/// A use's need of a register.
#[derive(Clone, Copy)]
struct Request {
    need: Need,
    user: usize,
    at: Point,
    /// Whether the value only has to be moved somewhere, so that it can be built right there.
    is_copied: bool,
}

struct Simulation<'a, 'f> {
    target: &'a dyn Target,
    backend: Backend,
    flow: &'f Flow<'f>,
    room: &'a mut Room<'f>,
    charges: Vec<Charge>,
    /// Each use with each charge that it depends on.
    bills: Vec<(usize, usize)>,
    own: Vec<Price>,
    /// For each use, where its first register is filled.
    filled_at: Vec<Option<Point>>,
    reasons: Vec<Reason>,
}

impl Unaided {
    pub(crate) fn new<'f>(
        target: &dyn Target,
        settings: &Settings,
        flow: &'f Flow<'f>,
        room: &mut Room<'f>,
    ) -> Unaided {
        let uses = &flow.problem.uses;
        let mut simulation = Simulation {
            target,
            backend: settings.backend,
            flow,
            room,
            charges: Vec::new(),
            bills: Vec::new(),
            own: vec![Price::default(); uses.len()],
            filled_at: vec![None; uses.len()],
            reasons: vec![Reason::MustStayLiteral; uses.len()],
        };
        let (mut costs, mut movable, mut requests) = (Vec::new(), Vec::new(), Vec::new());
        for (user, item) in uses.iter().enumerate() {
            let quote =
                Quote::new(target, item.role.unwrap_or(Role::Other), item.constant.normalized());
            costs.push(quote.map_or(Cost::FREE, |quote| quote.total()));
            let Some(quote) = quote.filter(|_| flow.is_open(item.at)) else { continue };
            match item.role {
                None => continue,
                Some(Role::Case) => {}
                Some(role) if quote.is_cheap(target, settings, role) => {
                    simulation.reasons[user] = Reason::CheapInPlace;
                    continue;
                }
                Some(_) => {
                    let is_inline = quote.needs().next().is_none();
                    simulation.own[user] = Price::of(quote.extra, flow.frequency(item.at));
                    simulation.reasons[user] =
                        if is_inline { Reason::CheapInPlace } else { Reason::NoGain };
                    movable.push(user);
                }
            }
            requests.extend(quote.needs().map(|need| Request {
                need,
                user,
                at: item.at,
                is_copied: item.role.is_some_and(|role| target.copies(role)),
            }));
        }
        let stages = simulation.meet(requests);
        simulation.meet(stages);
        simulation.into_demands(movable, costs)
    }

    pub(crate) fn uses_of(&self, demand: &Demand) -> &[usize] {
        &self.uses[demand.uses.clone()]
    }

    pub(crate) fn charges_of(&self, demand: &Demand) -> &[usize] {
        &self.bills[demand.charges.clone()]
    }

    /// What a demand costs, with a fair share of what it has in common with others.
    pub(crate) fn share(&self, demand: &Demand) -> Price {
        let charges = self.charges_of(demand).iter().map(|&charge| &self.charges[charge]);
        demand.own + charges.map(|charge| charge.price * (1.0 / charge.demands as f64)).sum()
    }
}

impl Simulation<'_, '_> {
    /// Fills the registers that are asked for. Returns the requests that those sequences make in turn.
    fn meet(&mut self, mut requests: Vec<Request>) -> Vec<Request> {
        requests.sort_by_key(|request| (request.need.key, self.flow.order(request.at)));
        let mut stages = Vec::new();
        for equal in requests.chunk_by_mut(|a, b| a.need.key == b.need.key) {
            let build = equal[0].need.build;
            if build.pool > 0 {
                let pool = self.charge(Price::data(build.pool));
                self.bills.extend(equal.iter().map(|request| (request.user, pool)));
            }
            let stage = build.via.map(|via| Need::integer(self.target, via));
            let rest = Price::of(build.cost, 1.0)
                - Price::of(stage.map_or(Cost::FREE, |stage| stage.build.cost), 1.0);
            let mut charge = 0;
            for (request, source, is_first) in self.share(equal, build) {
                if is_first {
                    charge = self.charge(Price {
                        executed: rest.executed * self.flow.frequency(source),
                        ..rest
                    });
                }
                self.bills.push((request.user, charge));
                self.filled_at[request.user].get_or_insert(source);
                stages.extend(stage.map(|need| Request {
                    need,
                    at: source,
                    is_copied: false,
                    ..request
                }));
            }
        }
        stages
    }

    fn charge(&mut self, price: Price) -> usize {
        self.charges.push(Charge { price, demands: 0 });
        self.charges.len() - 1
    }

    /// Pairs each request for one constant with the point where its register is filled, and with
    /// whether it is the first to use that register. Those that share one come together.
    fn share(&mut self, requests: &mut [Request], build: Build) -> Vec<(Request, Point, bool)> {
        if self.backend == Backend::Simple {
            return requests.iter().map(|&request| (request, request.at, true)).collect();
        }
        let is_cheap = build.reuse == Reuse::Repeat;
        let mut lifted: Vec<(Point, Request)> =
            requests.iter().map(|&request| (self.lift(request, is_cheap), request)).collect();
        lifted.sort_by_key(|&(at, _)| self.flow.order(at));
        let mut shared: Vec<(usize, Request, Point)> = Vec::new();
        let mut spans = Vec::new();
        // The requests that dominate the current one, each with its register's number and source.
        let mut above: Vec<(Point, usize, Point)> = Vec::new();
        for (at, request) in lifted {
            while above.last().is_some_and(|&(last, ..)| !self.flow.dominates(last, at)) {
                above.pop();
            }
            let reused = above.last().copied().filter(|&(last, _, source)| {
                let is_near = source.block == at.block
                    || self.flow.predecessors(at.block).take(8).any(|from| from == source.block);
                let is_wanted = match (build.reuse, request.is_copied) {
                    (Reuse::Repeat, true) => false,
                    (Reuse::Repeat, false) => is_near,
                    (Reuse::Rebuild, true) => source.block == at.block,
                    (Reuse::Rebuild, false) => true,
                    // Its first instruction is a cheap one, and the rest can be shared only if that is.
                    (Reuse::Spill, _) => return is_near,
                };
                let is_soon = last.block == at.block && at.step - last.step <= SOON;
                is_wanted && (is_soon || self.room.crossing(last, at, 1) != Crossing::Full)
            });
            let (register, source) =
                reused.map_or((shared.len(), at), |(_, register, source)| (register, source));
            spans.extend(reused.map(|(last, ..)| (last, at)));
            spans.extend((at != request.at).then_some((at, request.at)));
            if reused.is_some() || at != request.at {
                self.reasons[request.user] = Reason::AlreadyShared;
                self.reasons[shared.get(register).map_or(request.user, |first| first.1.user)] =
                    Reason::AlreadyShared;
                if request.is_copied {
                    let copy = self.target.derive(Derivation::Same, 32).unwrap_or_default();
                    self.own[request.user] += Price::of(copy, self.flow.frequency(request.at));
                }
            }
            shared.push((register, request, source));
            if !(is_cheap && request.is_copied) {
                above.push((at, register, source));
            }
        }
        self.room.reserve(spans, 1);
        let mut shared: Vec<_> = shared.into_iter().enumerate().collect();
        shared.sort_by_key(|&(_, (register, ..))| register);
        shared
            .into_iter()
            .map(|(index, (register, request, source))| (request, source, index == register))
            .collect()
    }

    /// The point outside as many loops as have a register for the constant.
    fn lift(&mut self, request: Request, is_cheap: bool) -> Point {
        if is_cheap && request.is_copied {
            return request.at;
        }
        let mut at = request.at;
        for _ in 0..MOST_LIFTS {
            match self.flow.before_loop(at) {
                Some(before) if self.room.crossing(before, at, 1) != Crossing::Full => at = before,
                _ => break,
            }
        }
        at
    }

    fn into_demands(mut self, mut movable: Vec<usize>, costs: Vec<Cost>) -> Unaided {
        let uses = &self.flow.problem.uses;
        let key = |user: usize| {
            (uses[user].constant.normalized(), self.filled_at[user].unwrap_or(uses[user].at))
        };
        movable.sort_by_cached_key(|&user| key(user));
        self.bills.sort_unstable();
        for &(user, charge) in
            self.bills.iter().filter(|&&(user, _)| uses[user].role == Some(Role::Case))
        {
            self.charges[charge].demands += 1;
            self.reasons[user] = Reason::MustStayLiteral;
        }
        let (mut demands, mut all_bills, mut charges, mut start) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for users in movable.chunk_by(|&a, &b| key(a) == key(b)) {
            let bills = |&user: &usize| {
                let first = self.bills.partition_point(|&(payer, _)| payer < user);
                self.bills[first..]
                    .iter()
                    .take_while(move |&&(payer, _)| payer == user)
                    .map(|&(_, charge)| charge)
            };
            charges.extend(users.iter().flat_map(bills));
            charges.sort_unstable();
            charges.dedup();
            charges.iter().for_each(|&charge| self.charges[charge].demands += 1);
            let (constant, at) = key(users[0]);
            let own = users.iter().map(|&user| self.own[user]).sum();
            let is_address =
                users.iter().all(|&user| matches!(uses[user].role, Some(Role::Address(_))));
            let first = all_bills.len();
            all_bills.append(&mut charges);
            let (uses, charges) = (start..start + users.len(), first..all_bills.len());
            demands.push(Demand { constant, at, is_address, uses, own, charges });
            start += users.len();
        }
        Unaided {
            demands,
            charges: self.charges,
            bills: all_bills,
            uses: movable,
            reasons: self.reasons,
            costs,
        }
    }
}
