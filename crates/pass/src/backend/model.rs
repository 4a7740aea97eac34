//! The questions that the phases ask about a back end.

use consthoist_target::{Build, Cost, Derivation, Role};

use crate::kind::LiteralCost;
use crate::term::{Root, Term};
use crate::weighted_cost::WeightedCost;
use crate::{Barrier, Site, Use};

/// How far a use is from a materialization that dominates it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Distance {
    SameBlock,
    /// The use is in a successor of the materialization's block.
    NextBlock,
    Further,
}

/// Whether the back end keeps a materialized value for a later use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retention {
    /// The later use gets a materialization of its own.
    Never,
    /// The value is kept if a register is free for it, and is rematerialized otherwise.
    WhileRegisterIsFree,
    /// The value is kept even if it has to be spilled.
    Always,
}

/// What a back end needs to know of a base.
#[derive(Clone, Copy)]
pub(crate) struct BaseValue {
    pub(crate) term: Term,
    /// What it costs to materialize the base.
    pub(crate) build: Build,
    /// Whether the base serves only the addresses of loads and stores.
    pub(crate) is_address: bool,
}

/// How hot the block of a base is, compared with the rest of its function.
#[derive(Clone, Copy)]
pub(crate) struct Hotness {
    /// How often the block executes: per iteration of its innermost loop, or per call if it is in no loop.
    pub(crate) probability: f64,
    pub(crate) is_in_loop: bool,
    /// The instructions that one call of the function is expected to execute, its callees included.
    pub(crate) function_instructions: f64,
}

/// The default methods describe a back end that compiles each instruction as it stands.
pub(crate) trait BackendModel {
    // What the back end does with literals unaided.

    /// Changes the role of each literal that the back end combines with neighbouring instructions.
    fn mark_combined(&self, _: &mut [Use], _: &[Site]) {}

    /// Whether the literal costs so little that no base could be expected to do better.
    fn is_cheap(&self, _: Root, _: Role, literal: &LiteralCost) -> bool {
        literal.total() == Cost::FREE
    }

    /// Whether the back end moves materializations out of loops.
    fn lifts_out_of_loops(&self) -> bool;

    /// Whether a use at this `distance` from a materialization reuses its value. `is_copied` says
    /// that the use only moves the value to another register, as an argument or a phi does.
    fn retention(&self, build: Build, is_copied: bool, distance: Distance) -> Retention;

    /// Whether the back end rematerializes such a value wherever it would otherwise copy it.
    fn rematerializes_copies(&self, _: Build) -> bool {
        false
    }

    // What the back end does with a base.

    /// Whether the pass may add tables and concatenate strings.
    fn allows_moving_data(&self) -> bool {
        false
    }

    /// The barrier that keeps the back end from folding the base into its uses again. `None` if
    /// there is none, or if the base `is_spilled` and must not be.
    fn barrier(&self, base: &BaseValue, is_spilled: bool) -> Option<Barrier>;

    /// Whether a use in the base's own block gets its immediate back in spite of the barrier.
    fn sees_through(&self, _: Root, _: Barrier, _: Derivation) -> bool {
        false
    }

    /// Whether an instruction that reads a constant in this role does the derivation itself, for free.
    fn folds_derivation(&self, _: Role, _: Derivation) -> bool {
        false
    }

    /// The real cost of a derivation that the back end rewrites into something worse when a use in
    /// this role reads it. `None` if the back end leaves it as it is.
    fn rewritten_derivation(&self, _: &BaseValue, _: Derivation, _: Role) -> Option<Cost> {
        None
    }

    /// The fraction of the inputs of phis and selects that need a copy out of a base's register.
    fn assignments_copied(&self) -> f64 {
        1.0
    }

    /// The bytes that other code is expected to grow by, because a base occupies a register for so
    /// many more `steps` than the materializations that it replaces.
    fn crowding_cost(&self, _: Root, _steps: usize) -> f64 {
        0.0
    }

    /// How many registers the planner must leave free.
    fn spare_registers(&self) -> i32 {
        0
    }

    // How far to trust a prediction, and what is worth having.

    /// The bytes to deduct from the saving of one web, in case the back end would have avoided the
    /// materialization anyway. The role is that of the web's first use, and `immediate_bytes` is what
    /// the web's literals add to their own instructions.
    fn doubt(&self, _: Root, _: Role, _immediate_bytes: f64) -> f64 {
        0.0
    }

    /// How many bytes it is worth to execute one instruction fewer per call of the function.
    fn instruction_bytes(&self) -> f64;

    /// Whether executing fewer instructions can justify a plan that saves no bytes.
    fn trades_bytes_for_speed(&self) -> bool {
        self.instruction_bytes() > 0.0
    }

    /// What a saving counts for, in bytes.
    fn credit(&self, saving: WeightedCost) -> f64 {
        let score = saving.score(self.instruction_bytes());
        if self.trades_bytes_for_speed() { score } else { score.min(saving.bytes) }
    }

    /// Whether a base is worth having, given what its uses `gain` and what the base itself would `cost`.
    fn base_pays(&self, _: Root, gain: WeightedCost, cost: WeightedCost, _: Hotness) -> bool {
        self.credit(gain - cost) > 0.0
    }

    /// The credit that all bases together must exceed before the function is changed at all. `None`
    /// if predictions are exact, so that any saving will do.
    fn margin(&self) -> Option<f64>;
}
