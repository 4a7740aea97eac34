//! Gives the uses and bases of several plans for one function common numbers, so that they can mix.

use consthoist_target::Cost;
use indexmap::IndexMap;

use crate::{Barrier, Base, Constant, Decision, Plan, Point, Problem, Site, Survey, Use};

/// New decisions for some uses.
pub(super) type Move = Vec<(usize, Decision)>;

/// A base's value, place and barrier.
type BaseKey = (Constant, Point, Barrier);

/// One base of one plan, as the move that adopts it.
pub(super) struct Adoption {
    pub(super) uses: Move,
    pub(super) bytes_saved: f64,
}

/// Every use that any plan hoists, and every base. Settings differ even in which uses they see.
#[derive(Default)]
pub(super) struct Union {
    uses: IndexMap<Site, (Use, Cost)>,
    bases: IndexMap<BaseKey, Base>,
}

impl Union {
    /// Takes in a plan, and returns its bases.
    pub(super) fn add(&mut self, Survey { plan, sites, problem, .. }: &Survey) -> Vec<Adoption> {
        let adoption = |base: &Base| Adoption { uses: Move::new(), bytes_saved: base.bytes_saved };
        let mut adoptions: Vec<Adoption> = plan.bases.iter().map(adoption).collect();
        for (old, &decision) in plan.decisions.iter().enumerate() {
            // A string that moves takes all its uses along.
            if let Constant::Private { .. } = problem.uses[old].constant {
                self.uses.insert(sites[old], (problem.uses[old], plan.costs[old]));
            }
            if let Decision::Hoisted { base: index, derivation, at } = decision {
                let new = plan.bases[index];
                let (base, _) = self.bases.insert_full((new.constant, new.at, new.barrier), new);
                let (user, _) =
                    self.uses.insert_full(sites[old], (problem.uses[old], plan.costs[old]));
                adoptions[index].uses.push((user, Decision::Hoisted { base, derivation, at }));
            }
        }
        // Bases of lone uses are many, and hardly one in a hundred helps on its own.
        adoptions.retain(|adoption| adoption.uses.len() > 1);
        adoptions
    }

    pub(super) fn use_count(&self) -> usize {
        self.uses.len()
    }

    pub(super) fn use_at(&self, index: usize) -> Use {
        self.uses[index].0
    }

    /// The survey that makes these `decisions`, one for each use. `any` gives the function's shape.
    pub(super) fn survey(&self, any: &Survey, decisions: &[Decision]) -> Survey {
        let (uses, costs) = self.uses.values().copied().unzip();
        let bases = self.bases.values().copied().collect();
        let shortfalls = vec![None; decisions.len()];
        let mut plan = Plan { bases, decisions: decisions.to_vec(), costs, shortfalls };
        plan.drop_unused_bases();
        Survey {
            problem: Problem { blocks: any.problem.blocks.clone(), uses },
            sites: self.uses.keys().copied().collect(),
            plan,
            ..*any
        }
    }
}
