//! What one base can do for the constants around it, wherever it is built.

use consthoist_target::{Build, Cost, Derivation, Reuse, Role};

use super::Planner;
use crate::model::{Demand, Price, Quote, build, derive, seed};
use crate::{Constant, Seed};

/// How many other bases may try to serve a constant. Their number would otherwise multiply the work.
const MOST_TRIES: u8 = 6;

/// A base, and the demands that would cost less with it.
pub(super) struct Offer {
    pub(super) base: Constant,
    pub(super) build: Build,
    pub(super) registers: u32,
    /// What it must be computed from if it is to stay in one piece.
    pub(super) seed: Option<(Seed, Build)>,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) constant: usize,
    pub(super) demand: usize,
    pub(super) derivation: Derivation,
    pub(super) price: Price,
    pub(super) gain: f64,
}

impl Planner<'_> {
    pub(super) fn offer(&self, base: Constant) -> Option<Offer> {
        let (build, registers) = build(self.target, base)?;
        let mut offer = Offer { base, build, registers, seed: None, members: Vec::new() };
        for constant in self.constants.around(base) {
            let (value, demands) = self.constants.all[constant].clone();
            if value != base && self.tries[constant] >= MOST_TRIES {
                continue;
            }
            let first = offer.members.len();
            for derivation in derive(base, value) {
                for index in demands.clone() {
                    let demand = &self.unaided.demands[index];
                    let Some(price) = self.price(&offer, demand, derivation) else { continue };
                    let now = self.served[index].unwrap_or_else(|| self.unaided.share(demand));
                    let gain = self.scale.weigh(now - price);
                    if gain > 0.0 {
                        offer.members.push(Member {
                            constant,
                            demand: index,
                            derivation,
                            price,
                            gain,
                        });
                    }
                }
            }
            // Each demand's best derivation comes first, and the others are dropped below.
            offer.members[first..]
                .sort_by(|a, b| a.demand.cmp(&b.demand).then(b.gain.total_cmp(&a.gain)));
        }
        offer.members.dedup_by_key(|member| member.demand);
        // llc moves a final addition into the offsets of loads and stores, if nothing else uses it.
        let is_address = |member: &Member| self.unaided.demands[member.demand].is_address;
        if self.is_llc() && build.via.is_some() && offer.members.iter().all(is_address) {
            offer.seed = seed(self.target, base);
        }
        Some(offer)
    }

    /// What a demand costs when it is derived from the offer's base.
    fn price(&self, offer: &Offer, demand: &Demand, derivation: Derivation) -> Option<Price> {
        let bits = match offer.base {
            Constant::Int { bits, .. } if offer.registers == 1 => bits,
            _ => self.target.registers().bits,
        };
        if offer.registers > 1 && derivation != Derivation::Same {
            return None;
        }
        let copy = || match (derivation, offer.build.reuse) {
            (Derivation::Same, Reuse::Repeat) if self.is_llc() => Some(offer.build.cost),
            _ => Some(self.target.derive(Derivation::Same, bits)? * offer.registers),
        };
        let (mut price, mut is_computed) = (Price::default(), derivation == Derivation::Same);
        for &user in self.unaided.uses_of(demand) {
            let item = &self.flow.problem.uses[user];
            let as_or = self.as_or(offer.base, derivation, item.role?);
            let mut cost = self.folded(item.role?, derivation).filter(|_| as_or.is_none());
            if cost.is_none() && !std::mem::replace(&mut is_computed, true) {
                let step = self.target.derive(derivation, bits)?.max(as_or.unwrap_or_default());
                price += Price::of(step, self.flow.frequency(demand.at));
                // It can be computed straight into the register where it is wanted.
                cost = (item.at == demand.at).then_some(Cost::FREE);
            }
            let cost = match cost {
                None if self.target.copies(item.role?) => copy()?,
                cost => cost.unwrap_or_default(),
            };
            price += Price::of(cost, self.flow.frequency(item.at));
        }
        // Nothing in llc looks through an address, so that is not in doubt.
        if !demand.is_address {
            price.bytes += self.doubt;
        }
        Some(price)
    }

    /// What the derivation costs if llc turns it into an `or`.
    fn as_or(&self, base: Constant, derivation: Derivation, role: Role) -> Option<Cost> {
        let (Constant::Int { bits, value }, Derivation::Add(offset)) = (base, derivation) else {
            return None;
        };
        if !self.is_llc() || value & i128::from(offset) != 0 || self.target.restores_add(role) {
            return None;
        }
        let literal = Quote::new(self.target, Role::Or, Constant::int(offset, bits))?.total();
        Some(self.target.derive(Derivation::Add(1), bits)? + literal)
    }

    /// What the user pays if it can do the derivation itself.
    pub(super) fn folded(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        match (role, derivation) {
            (Role::Address(access), Derivation::Add(offset)) => self.target.offset(access, offset),
            // The add becomes a subtraction.
            (Role::Add, Derivation::Negate) if self.is_llc() => Some(Cost::FREE),
            _ => None,
        }
    }

    /// The most that an offer can gain.
    pub(super) fn promise(&self, offer: &Offer) -> f64 {
        let frequency =
            |member: &Member| self.flow.frequency(self.unaided.demands[member.demand].at);
        // Under llc, whatever can leave a loop has left it, so the base runs about as often as any member.
        let frequency = match self.is_llc() {
            true => offer.members.iter().map(frequency).fold(0.0, f64::max).min(1.0),
            false => 0.0,
        };
        let build = offer.seed.map_or(offer.build, |(_, build)| build);
        let gain: f64 = offer.members.iter().map(|member| member.gain).sum();
        gain - self.scale.weigh(Price::of_build(build, frequency))
    }
}
