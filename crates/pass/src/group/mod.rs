//! Phase 2: groups constants around bases.
//!
//! The most promising base goes first, since it takes registers that later ones cannot have. It is
//! [placed](crate::place), and each placement is kept only if it pays.

mod candidates;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use candidates::Constants;
use consthoist_target::{Build, Cost, Derivation, Role, Target};
use indexmap::IndexMap;

use crate::model::{Crossing, Demand, Flow, Price, Room, Scale, Unaided, build, derive, is_copied};
use crate::place::{Client, Placement, Tree};
use crate::{
    Backend, Base, Constant, Decision, Goal, Plan, Point, Problem, ProblemError, Reason, Settings,
};

/// How many other bases may try to serve a constant. Their number would otherwise multiply the work.
const MOST_TRIES: u8 = 6;

/// Decides which constants of one function to hoist, and where.
///
/// ```
/// use consthoist::target::{Role, by_name};
/// use consthoist::{Block, Constant, Point, Problem, Settings, Step, Use, plan};
///
/// let block = |successors: &[usize]| Block {
///     successors: successors.to_vec(),
///     steps: vec![Step::default(); 2],
///     ..Block::default()
/// };
/// let in_loop = Use {
///     at: Point { block: 1, step: 0 },
///     constant: Constant::int(0x1234_5678, 64),
///     role: Some(Role::Xor),
/// };
/// let problem = Problem { blocks: vec![block(&[1]), block(&[1, 2]), block(&[])], uses: vec![in_loop] };
/// let plan = plan(&problem, &*by_name("riscv64")?, &Settings::default())?;
/// assert_eq!(plan.bases[0].at, Point { block: 0, step: 1 });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn plan(
    problem: &Problem,
    target: &dyn Target,
    settings: &Settings,
) -> Result<Plan, ProblemError> {
    problem.validate()?;
    Ok(plan_valid(problem, target, settings))
}

pub(crate) fn plan_valid(problem: &Problem, target: &dyn Target, settings: &Settings) -> Plan {
    if problem.uses.is_empty() {
        return Plan::default();
    }
    let is_llc = settings.backend == Backend::Llc;
    let flow = Flow::new(problem);
    let mut room = Room::new(
        &flow,
        target.registers(),
        if is_llc { settings.tuning.spare_registers } else { 0 },
    );
    let mut unaided = Unaided::new(target, settings.backend, &flow, &mut room);
    let constants = Constants::new(target, &unaided);
    let planner = Planner {
        target,
        settings,
        scale: Scale::new(settings),
        margin: if is_llc { settings.tuning.margin } else { 0.0 },
        flow: &flow,
        room,
        tries: vec![0; constants.all.len()],
        served: vec![None; unaided.demands.len()],
        plan: Plan {
            bases: Vec::new(),
            decisions: unaided.reasons.iter().map(|&reason| Decision::Left(reason)).collect(),
            costs: std::mem::take(&mut unaided.costs),
        },
        constants,
        unaided,
    };
    planner.run()
}

struct Planner<'a> {
    target: &'a dyn Target,
    settings: &'a Settings,
    scale: Scale,
    margin: f64,
    flow: &'a Flow<'a>,
    room: Room<'a>,
    unaided: Unaided,
    constants: Constants,
    /// For each constant, how many other bases have tried to serve it.
    tries: Vec<u8>,
    /// What each demand costs now, if a base serves it. A later base may still do better.
    served: Vec<Option<Price>>,
    plan: Plan,
}

/// A base, and the demands that would cost less with it.
struct Group {
    base: Constant,
    build: Build,
    registers: i32,
    members: Vec<Member>,
}

struct Member {
    constant: usize,
    demand: usize,
    derivation: Derivation,
    price: Price,
    gain: f64,
}

impl Planner<'_> {
    fn run(mut self) -> Plan {
        // The bits of a positive float sort as it does.
        let ranked = |planner: &Self, base| {
            let group = planner.group(base)?;
            let promise = planner.promise(&group);
            (promise > 0.0).then_some((promise.to_bits(), group))
        };
        let bases = self.constants.bases(self.target).into_iter();
        let mut queue: BinaryHeap<_> =
            bases.filter_map(|base| Some((ranked(&self, base)?.0, Reverse(base)))).collect();
        while let Some((promised, Reverse(base))) = queue.pop() {
            match ranked(&self, base) {
                Some((promise, _)) if promise < promised => queue.push((promise, Reverse(base))),
                Some((_, group)) => self.try_group(&group),
                None => {}
            }
        }
        let mut is_used = vec![false; self.plan.bases.len()];
        for decision in &self.plan.decisions {
            if let Decision::Hoisted { base, .. } = decision {
                is_used[*base] = true;
            }
        }
        self.plan.retain(|base| is_used[base]);
        self.plan
    }

    fn group(&self, base: Constant) -> Option<Group> {
        let (build, registers) = build(self.target, base)?;
        let mut group = Group { base, build, registers, members: Vec::new() };
        for constant in self.constants.around(base) {
            let (value, demands) = self.constants.all[constant].clone();
            if value != base && self.tries[constant] >= MOST_TRIES {
                continue;
            }
            for index in demands {
                let demand = &self.unaided.demands[index];
                let now = self.served[index].unwrap_or_else(|| self.unaided.share(demand));
                let offers = derive(base, value).filter_map(|derivation| {
                    let price = self.price(&group, demand, derivation)?;
                    Some(Member {
                        constant,
                        demand: index,
                        derivation,
                        price,
                        gain: self.scale.weigh(now - price),
                    })
                });
                let best =
                    offers.reduce(|best, offer| if offer.gain > best.gain { offer } else { best });
                group.members.extend(best.filter(|member| member.gain > 0.0));
            }
        }
        Some(group)
    }

    /// What a demand costs when it is derived from the group's base.
    fn price(&self, group: &Group, demand: &Demand, derivation: Derivation) -> Option<Price> {
        let bits = match group.base {
            Constant::Int { bits, .. } if group.registers == 1 => bits,
            _ => self.target.registers().bits,
        };
        if group.registers > 1 && derivation != Derivation::Same {
            return None;
        }
        let is_llc = self.settings.backend == Backend::Llc;
        let (mut price, mut is_computed) = (Price::default(), derivation == Derivation::Same);
        for &user in self.unaided.uses_of(demand) {
            let item = &self.flow.problem.uses[user];
            let mut cost = self.folded(item.role?, derivation);
            if cost.is_none() && !std::mem::replace(&mut is_computed, true) {
                price += Price::of(
                    self.target.derive(derivation, bits)?,
                    self.flow.frequency(demand.at),
                );
                cost = (item.at == demand.at).then_some(Cost::FREE);
            }
            let cost = match cost {
                None if is_copied(item.role?) => {
                    let is_rebuilt = is_llc
                        && derivation == Derivation::Same
                        && group.build.pool == 0
                        && group.build.cost.instructions == group.registers as u32;
                    if is_rebuilt {
                        group.build.cost
                    } else {
                        self.target.derive(Derivation::Same, bits)? * group.registers as u32
                    }
                }
                cost => cost.unwrap_or_default(),
            };
            price += Price::of(cost, self.flow.frequency(item.at));
        }
        Some(price)
    }

    /// What the user pays if its addressing mode can do the derivation.
    fn folded(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        match (role, derivation) {
            (Role::Address(access), Derivation::Add(offset)) => self.target.offset(access, offset),
            _ => None,
        }
    }

    /// The most that a group can gain, wherever it is placed.
    fn promise(&self, group: &Group) -> f64 {
        let build = f64::from(group.build.cost.bytes + group.build.pool);
        let frequencies = group
            .members
            .iter()
            .map(|member| self.flow.frequency(self.unaided.demands[member.demand].at));
        // Under llc, whatever can leave a loop has left it, so the base runs at least as often as any member.
        let frequency = if self.settings.backend == Backend::Llc {
            frequencies.fold(0.0, f64::max).min(1.0)
        } else {
            0.0
        };
        let executed = f64::from(group.build.cost.instructions) * frequency;
        group.members.iter().map(|member| member.gain).sum::<f64>()
            - self.scale.weigh(Price { bytes: build, executed })
            - self.margin
    }

    fn try_group(&mut self, group: &Group) {
        let client = |member: &Member| Client {
            at: self.unaided.demands[member.demand].at,
            gain: member.gain,
        };
        let clients: Vec<Client> = group.members.iter().map(client).collect();
        let climb = self.settings.goal == Goal::Speed && self.settings.backend == Backend::Simple;
        let tree = Tree::new(self.flow, &mut self.room, &clients, group.registers, climb);
        let build = |at| self.scale.weigh(self.build_price(group, at)) + self.margin;
        let save = Price::of(self.target.registers().save, 1.0) * group.registers.into();
        let (without, with) =
            (tree.solve(build, Crossing::Free), tree.solve(build, Crossing::Saves));
        let placements =
            if with.1 - self.scale.weigh(save) > without.1 { with.0 } else { without.0 };
        for (member, obstacle) in group.members.iter().zip(tree.obstacles()) {
            let Some(has_call) = obstacle else { continue };
            for &user in self.unaided.uses_of(&self.unaided.demands[member.demand]) {
                if self.plan.decisions[user] == Decision::Left(Reason::NoGain) {
                    self.plan.decisions[user] = Decision::Left(if has_call {
                        Reason::CallInTheWay
                    } else {
                        Reason::NoRegister
                    });
                }
            }
        }
        for members in group.members.chunk_by(|a, b| a.constant == b.constant) {
            self.tries[members[0].constant] = self.tries[members[0].constant].saturating_add(1);
        }
        let (mut save, mut spans) = (save, Vec::new());
        for placement in placements {
            let fee = if placement.saves { save } else { Price::default() };
            if self.accept(group, &placement, fee) {
                save = save - fee;
                spans.extend(placement.spans);
            }
        }
        self.room.reserve(spans, group.registers);
    }

    fn build_price(&self, group: &Group, at: Point) -> Price {
        Price::of(group.build.cost, self.flow.frequency(at)) + Price::data(group.build.pool)
    }

    /// Adds a placement to the plan if it pays. Placing counted shares of common charges, but a
    /// charge goes away only with the last demand that needs it.
    fn accept(&mut self, group: &Group, placement: &Placement, fee: Price) -> bool {
        let members = || placement.clients.iter().map(|&client| &group.members[client]);
        let mut released: IndexMap<usize, usize> = IndexMap::new();
        let mut saved = Price::default() - self.build_price(group, placement.at) - fee;
        for member in members() {
            let demand = &self.unaided.demands[member.demand];
            saved += self.served[member.demand].unwrap_or(demand.own) - member.price;
            if self.served[member.demand].is_none() {
                demand.charges.iter().for_each(|&charge| *released.entry(charge).or_default() += 1);
            }
        }
        let charges = &mut self.unaided.charges;
        saved += released
            .iter()
            .filter(|&(&charge, &count)| charges[charge].demands == count)
            .map(|(&charge, _)| charges[charge].price)
            .sum();
        let may_grow = self.settings.backend == Backend::Simple;
        if self.scale.weigh(saved) <= self.margin || !may_grow && saved.bytes <= self.margin {
            return false;
        }
        released.into_iter().for_each(|(charge, count)| charges[charge].demands -= count);
        let base = self.plan.bases.len();
        self.plan.bases.push(Base {
            constant: group.base,
            at: placement.at,
            bytes_saved: saved.bytes,
            instructions_saved: saved.executed,
        });
        for member in members() {
            self.served[member.demand] = Some(member.price);
            let demand = &self.unaided.demands[member.demand];
            for &user in self.unaided.uses_of(demand) {
                let item = &self.flow.problem.uses[user];
                let is_folded =
                    item.role.is_some_and(|role| self.folded(role, member.derivation).is_some());
                let at = if is_folded { item.at } else { demand.at };
                self.plan.decisions[user] =
                    Decision::Hoisted { base, derivation: member.derivation, at };
            }
        }
        true
    }
}
