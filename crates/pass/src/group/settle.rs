//! Places the base of an offer, and adds the placements that pay to the plan.

use consthoist_target::{Build, Cost, Derivation, Reuse};

use super::Planner;
use super::offer::{Member, Offer};
use crate::model::{Crossing, Demand, Price, seed};
use crate::place::{Client, Placement, Tree};
use crate::{Base, Decision, Goal, Point, Reason, Seed};

/// In a function that is meant to be fast, a base must save this many times the doubt.
const SPEED_DOUBT: f64 = 3.0;

impl Planner<'_> {
    pub(super) fn settle(&mut self, offer: &Offer) {
        let client = |member: &Member| Client {
            at: self.unaided.demands[member.demand].at,
            gain: member.gain,
        };
        let clients: Vec<Client> = offer.members.iter().map(client).collect();
        // llc lifts constants out of loops by itself.
        let climb = self.settings.goal == Goal::Speed && !self.is_llc();
        let tree = Tree::new(self.flow, &mut self.room, &clients, offer.registers, climb);
        self.note_obstacles(offer, &tree);
        for members in offer.members.chunk_by(|a, b| a.constant == b.constant) {
            self.tries[members[0].constant] = self.tries[members[0].constant].saturating_add(1);
        }
        // One saved register serves all placements.
        let mut save = Price::of(self.target.registers().save * offer.registers, 1.0);
        let mut spans = Vec::new();
        for placement in self.place(offer, &tree, save) {
            let fee = if placement.saves { save } else { Price::default() };
            if self.accept(offer, &placement, fee) {
                save = save - fee;
                spans.extend(placement.spans);
            }
        }
        self.room.reserve(spans, offer.registers);
    }

    /// The best of keeping the base in free registers, in a saved one, and on the stack.
    fn place(&self, offer: &Offer, tree: &Tree, save: Price) -> Vec<Placement> {
        let solve = |worst| {
            let (_, build) = self.recipe(offer, worst == Crossing::Full)?;
            let weigh = |price| self.scale.weigh(price);
            let (placements, gain) = tree.solve(
                |at| weigh(Price::of_build(build, self.flow.frequency(at))),
                |at| weigh(self.reload(offer, at)),
                worst,
            );
            Some((placements, if worst == Crossing::Free { gain } else { gain - weigh(save) }))
        };
        let is_worth_trying = |&worst: &Crossing| match worst {
            Crossing::Free => true,
            Crossing::Saves => tree.has(worst),
            // A simple back end is not made to spill, unless the constant comes from memory anyway.
            Crossing::Full => {
                tree.has(worst)
                    && (self.is_llc() || offer.build.pool > 0 && offer.build.reuse == Reuse::Spill)
            }
        };
        let ways = [Crossing::Free, Crossing::Saves, Crossing::Full].into_iter();
        let best = ways.filter(is_worth_trying).filter_map(solve);
        best.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap_or_default().0
    }

    /// What the base is computed from, and all that it takes to build it and perhaps to store it.
    fn recipe(&self, offer: &Offer, is_spilled: bool) -> Option<(Option<Seed>, Build)> {
        let seeded = match offer.build.reuse {
            Reuse::Repeat | Reuse::Rebuild if is_spilled => Some(seed(self.target, offer.base)?),
            _ => offer.seed,
        };
        let mut build = seeded.map_or(offer.build, |(_, build)| build);
        build.cost += if is_spilled { self.target.spill() * offer.registers } else { Cost::FREE };
        Some((seeded.map(|(seed, _)| seed), build))
    }

    fn reload(&self, offer: &Offer, at: Point) -> Price {
        Price::of(self.target.spill() * offer.registers, self.flow.frequency(at))
    }

    /// Records what stands in the way of each member, in case it stays a literal.
    fn note_obstacles(&mut self, offer: &Offer, tree: &Tree) {
        for (member, obstacle) in offer.members.iter().zip(tree.obstacles()) {
            let Some(reason) = obstacle else { continue };
            for &user in self.unaided.uses_of(&self.unaided.demands[member.demand]) {
                if self.plan.decisions[user] == Decision::Left(Reason::NoGain) {
                    self.plan.decisions[user] = Decision::Left(reason);
                }
            }
        }
    }

    /// Adds a placement to the plan if it pays. Placing counted shares of common charges, but a
    /// charge goes away only with the last demand that needs it.
    fn accept(&mut self, offer: &Offer, placement: &Placement, fee: Price) -> bool {
        let Some((seed, build)) = self.recipe(offer, !placement.reloads.is_empty()) else {
            return false;
        };
        // Only the end of a block hides a computed value. llc sinks it back later.
        let at = seed.and_then(|_| self.flow.before_block(placement.at)).unwrap_or(placement.at);
        let members = || placement.clients.iter().map(|&client| &offer.members[client]);
        let reloads = placement.reloads.iter().map(|&at| self.reload(offer, at)).sum();
        let cost = Price::of_build(build, self.flow.frequency(placement.at)) + fee + reloads;
        let (mut saved, mut released) = (Price::default() - cost, Vec::new());
        for member in members() {
            let demand = &self.unaided.demands[member.demand];
            if self.is_llc() && demand.at.block == at.block && is_seen_through(member, demand, seed)
            {
                continue;
            }
            saved += self.served[member.demand].unwrap_or(demand.own) - member.price;
            if self.served[member.demand].is_none() {
                released.extend_from_slice(self.unaided.charges_of(demand));
            }
        }
        released.sort_unstable();
        for equal in released.chunk_by(PartialEq::eq) {
            let charge = &self.unaided.charges[equal[0]];
            saved += if charge.demands == equal.len() { charge.price } else { Price::default() };
        }
        // Under llc there is too little speed to gain to pay for it in bytes, or to risk for a few.
        let least = if self.settings.goal == Goal::Speed { SPEED_DOUBT * self.doubt } else { 0.0 };
        if self.scale.weigh(saved) <= least || self.is_llc() && saved.bytes <= 0.0 {
            return false;
        }
        released.into_iter().for_each(|charge| self.unaided.charges[charge].demands -= 1);
        members().for_each(|member| self.serve(member, self.plan.bases.len()));
        self.plan.bases.push(Base {
            constant: offer.base,
            at,
            seed,
            bytes_saved: saved.bytes,
            instructions_saved: saved.executed,
        });
        true
    }

    fn serve(&mut self, member: &Member, base: usize) {
        self.served[member.demand] = Some(member.price);
        let (demand, derivation) = (&self.unaided.demands[member.demand], member.derivation);
        let mut last: Option<Point> = None;
        for &user in self.unaided.uses_of(demand) {
            let item = &self.flow.problem.uses[user];
            // A derivation folds only into users in its own block.
            let at = match item.role.and_then(|role| self.folded(role, derivation)) {
                Some(_) => {
                    let is_above = |last: &Point| last.block == item.at.block && *last <= item.at;
                    *last.insert(last.filter(is_above).unwrap_or(item.at))
                }
                None => demand.at,
            };
            self.plan.decisions[user] = Decision::Hoisted { base, derivation, at };
        }
    }
}

/// Within the base's own block, llc puts a literal back into an instruction that can hold it, and works
/// out what is two steps from a literal.
fn is_seen_through(member: &Member, demand: &Demand, seed: Option<Seed>) -> bool {
    match (seed, member.derivation) {
        (None, Derivation::Same) => demand.charges.is_empty(),
        (None, _) | (Some(_), Derivation::Same) => false,
        (Some(_), _) => true,
    }
}
