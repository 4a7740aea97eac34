//! Gives the uses and bases of several plans for one function common numbers, so that they can mix.

use consthoist::target::Derivation;
use consthoist::{Base, Constant, Decision, Point, Site, Survey, Use};
use indexmap::IndexMap;

/// New decisions for some uses.
pub(super) type Move = Vec<(usize, Decision)>;

/// A base's value, place and seed.
type BaseKey = (Constant, Point, Option<(Constant, Derivation)>);

/// One base of one plan.
pub(super) struct Offer {
    /// The move that adopts it.
    pub(super) uses: Move,
    pub(super) bytes_saved: f64,
}

/// Every use that any plan hoists, and every base. Settings differ even in which uses they see.
#[derive(Default)]
pub(super) struct Union {
    uses: IndexMap<(usize, usize), (Site, Use)>,
    bases: IndexMap<BaseKey, Base>,
}

impl Union {
    /// Takes in a plan, and returns what its bases offer.
    pub(super) fn add(&mut self, Survey { plan, sites, problem, .. }: &Survey) -> Vec<Offer> {
        let offer = |base: &Base| Offer { uses: Move::new(), bytes_saved: base.bytes_saved };
        let mut offers: Vec<Offer> = plan.bases.iter().map(offer).collect();
        for ((&decision, &site), &item) in plan.decisions.iter().zip(sites).zip(&problem.uses) {
            if let Decision::Hoisted { base: index, derivation, at } = decision {
                let new = plan.bases[index];
                let seed = new.seed.map(|seed| (seed.constant, seed.derivation));
                let (base, _) = self.bases.insert_full((new.constant, new.at, seed), new);
                let (user, _) =
                    self.uses.insert_full((site.inst.index(), site.operand), (site, item));
                offers[index].uses.push((user, Decision::Hoisted { base, derivation, at }));
            }
        }
        // Eager settings hoist lone uses too. Those are many, and hardly one in a hundred helps.
        offers.retain(|offer| offer.uses.len() > 1 || offer.bytes_saved > 0.0);
        offers
    }

    /// `any` of the function's surveys, with these uses and bases. It still needs its decisions.
    pub(super) fn into_survey(self, any: &Survey) -> Survey {
        let mut survey = any.clone();
        (survey.sites, survey.problem.uses) = self.uses.into_values().unzip();
        survey.plan.bases = self.bases.into_values().collect();
        survey
    }
}
