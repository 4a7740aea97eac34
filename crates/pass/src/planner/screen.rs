//! The screen: a quick estimate of what a function can save, so that most functions skip planning.
//!
//! Input: the priced constants. Output: whether the estimate is large enough. It knows nothing of
//! dominance or registers: each root's constants are taken in order of value, and cut into runs that
//! get one base each. A constant joins a run if it can be derived from the previous one, which is more
//! than the base may reach. So the estimate is usually too high, but it may turn down a function that would have saved a few bytes.
//!
//! ```text
//! 0x40021000   8 bytes    starts a run:  8 saved − 8 for the base
//! 0x40021004   8 bytes    joins it:      8 saved − 0 for the offset field
//! 0x50000000   8 bytes    out of reach, and no base pays for it alone       estimate: 8 bytes
//! ```

use consthoist_target::{Cost, Derivation, Role};
use typed_index_collections::TiSlice;

use super::constants::{Constants, DistinctConstant};
use super::cost_model::CostModel;
use super::ids::UseId;
use crate::backend::{Distance, Retention};
use crate::kind::{self, DerivationQuery, LiteralCost, RegisterNeed};
use crate::term::Root;
use crate::weighted_cost::WeightedCost;
use crate::{Point, Shortfall, Use, fitted};

/// All that the screen knows of a function's code.
#[derive(Clone, Copy)]
pub(crate) struct Outline<'a> {
    pub(crate) blocks: usize,
    pub(crate) steps: usize,
    /// Gives the frequency of a block. It is called only if the back end trades bytes for speed.
    pub(crate) frequency: &'a dyn Fn(usize) -> f64,
}

/// The figures, if the function is not worth planning.
pub(super) fn screen(
    model: CostModel<'_>,
    uses: &TiSlice<UseId, Use>,
    constants: &Constants,
    outline: Outline<'_>,
) -> Option<Shortfall> {
    let margin = model.backend.margin()?;
    let steps_per_register =
        outline.steps as f64 / f64::from(model.target.registers().usable.max(1));
    let threshold =
        fitted::SCREEN_MARGIN * margin + fitted::SCREEN_BYTES_PER_STEP * steps_per_register;
    let trades_bytes_for_speed = model.backend.trades_bytes_for_speed();
    let (screen, mut estimate) =
        (Screen { model, uses, constants, outline, trades_bytes_for_speed }, 0.0);
    for same_root in constants.distinct.raw.chunk_by(|a, b| a.term.root == b.term.root) {
        estimate += screen.root_saving(same_root);
        if estimate > threshold {
            return None;
        }
    }
    Some(Shortfall::Screen { estimate, threshold })
}

struct Screen<'a> {
    model: CostModel<'a>,
    uses: &'a TiSlice<UseId, Use>,
    constants: &'a Constants,
    outline: Outline<'a>,
    trades_bytes_for_speed: bool,
}

/// What the uses of one constant save.
struct Savings {
    /// If the constant is a base itself, before paying for that base.
    as_base: f64,
    /// If it is derived from the previous constant. `None` if it cannot be.
    derived: Option<f64>,
}

impl Screen<'_> {
    /// The most that one root's constants save, over all ways to cut them into runs.
    fn root_saving(&self, constants: &[DistinctConstant]) -> f64 {
        let root = constants[0].term.root;
        // The best saving so far, and the best of those in which the last constant is in a run.
        let (mut best, mut best_in_run, mut previous) = (0.0, f64::NEG_INFINITY, None);
        for constant in constants {
            let offset = constant.term.offset;
            let Savings { as_base, derived } = self.savings(constant, previous.replace(offset));
            let build = kind::of(&root).build(self.model.target, offset);
            let build =
                build.map_or(f64::INFINITY, |it| self.score(WeightedCost::of_build(it, 1.0)));
            let joined = derived.map(|saving| best_in_run + (saving - constant.data_cost).max(0.0));
            best_in_run = best + as_base - constant.data_cost - build;
            best_in_run = joined.map_or(best_in_run, |joined| joined.max(best_in_run));
            best = f64::max(best, best_in_run);
        }
        if best > 0.0 { (best - self.crowding_cost(root, constants)).max(0.0) } else { 0.0 }
    }

    fn savings(&self, constant: &DistinctConstant, previous: Option<i128>) -> Savings {
        let (CostModel { backend, .. }, root) = (self.model, constant.term.root);
        let (mut savings, mut last_use) = (Savings { as_base: 0.0, derived: None }, None);
        for id in self.constants.uses_of(constant) {
            let Use { at, role: Some(role), .. } = self.uses[id] else { continue };
            let Some(literal) = self.constants.uses[id].literal else { continue };
            let literal = &self.constants.literals[literal];
            let frequency =
                if self.trades_bytes_for_speed { (self.outline.frequency)(at.block) } else { 1.0 };
            let score = |cost| self.score(WeightedCost::of(cost, frequency));

            // The cases of a switch are filed under one constant, but each has a value of its own.
            let last_use = last_use.replace(at).filter(|_| !root.moves_as_one());
            let is_shared = last_use.is_some_and(|last| self.shares(literal, role, last, at));
            let mut saved = score(literal.extra);
            if !is_shared {
                for RegisterNeed { build, .. } in literal.needs() {
                    // A pool holds the constant once, for the first use.
                    saved += score(build.cost)
                        + if last_use.is_none() { build.pool.into() } else { 0.0 };
                }
                saved -= backend.doubt(root, role, literal.extra.bytes.into());
            }
            let saved_from = |base| {
                let cost = self.derivation_cost(constant, base, role, is_shared)?;
                Some((saved - score(cost)).max(0.0))
            };
            let copy = self.model.copy_cost(&root, None, role, frequency).filter(|_| !is_shared);
            let as_base = saved_from(constant.term.offset).unwrap_or_default();
            savings.as_base += (as_base - copy.map_or(0.0, |copy| self.score(copy))).max(0.0);
            if let Some(saved) = previous.and_then(saved_from) {
                *savings.derived.get_or_insert_default() += saved;
            }
        }
        savings
    }

    /// Whether the back end is likely to use the register of the use at `last` again at `next`.
    fn shares(&self, literal: &LiteralCost, role: Role, last: Point, next: Point) -> bool {
        let CostModel { target, backend, .. } = self.model;
        let is_kept = |need: &RegisterNeed| {
            let is_copied = target.copies(role);
            !(is_copied && backend.rematerializes_copies(need.build))
                && backend.retention(need.build, is_copied, Distance::SameBlock) != Retention::Never
        };
        last.block == next.block
            && last.step.abs_diff(next.step) < fitted::SCREEN_SHARING_STEPS
            && literal.needs().last().is_some_and(is_kept)
    }

    /// What one use pays to get its constant from `base`. A use that `is_shared` reads the value that
    /// was derived for an earlier one.
    fn derivation_cost(
        &self,
        constant: &DistinctConstant,
        base: i128,
        role: Role,
        is_shared: bool,
    ) -> Option<Cost> {
        let (kind, wanted) = (kind::of(&constant.term.root), constant.term.offset);
        let query = &DerivationQuery { base, wanted, role, together: &[] };
        let cost = |how: Derivation| {
            let computed = || kind.derive(self.model.target, query, how);
            (self.model.folded_cost(role, how))
                .or_else(|| computed().map(|cost| if is_shared { Cost::FREE } else { cost }))
        };
        kind.derivations(query).into_iter().flatten().find_map(cost)
    }

    /// The back end's charge for one base that lives from the first use of the `constants` to the last.
    fn crowding_cost(&self, root: Root, constants: &[DistinctConstant]) -> f64 {
        let Outline { blocks, steps, .. } = self.outline;
        let ids = constants.iter().flat_map(|constant| self.constants.uses_of(constant));
        // All blocks are taken to be of average length.
        let positions =
            ids.map(|id| self.uses[id].at).map(|at| at.block * steps / blocks + at.step);
        let (first, last) =
            positions.fold((usize::MAX, 0), |(first, last), at| (first.min(at), last.max(at)));
        self.model.backend.crowding_cost(root, last.saturating_sub(first))
    }

    fn score(&self, cost: WeightedCost) -> f64 {
        if self.trades_bytes_for_speed { self.model.score(cost) } else { cost.bytes }
    }
}
