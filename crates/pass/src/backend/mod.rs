//! Back-end models: what a back end does with constants unaided, what it sees through, how a base is
//! hidden from it, and how far all that can be trusted. Nothing else knows which back end it is.

mod llc;
mod plain;

use consthoist_ir::{Function, Module};
use consthoist_target::{Build, Cost, Derivation, Role, Target};

use crate::collect::Mergeable;
use crate::estimate::Estimate;
use crate::literal::LiteralCost;
use crate::{Backend, Barrier, Constant, Seed, Settings, Site, Use};

/// How many steps a function has, and how many one call is expected to execute, with its callees.
#[derive(Clone, Copy)]
pub(crate) struct Length {
    pub(crate) steps: usize,
    pub(crate) executed: f64,
}

/// A function in our own IR.
#[derive(Clone, Copy)]
pub(crate) struct Code<'t> {
    pub(crate) module: &'t Module,
    pub(crate) function: &'t Function,
    pub(crate) mergeable: &'t Mergeable,
}

/// The model for a function of this `length`, and for its `code` if that is in our IR.
pub(crate) fn model<'t>(
    target: &'t dyn Target,
    settings: &Settings,
    length: Length,
    code: Option<Code<'t>>,
) -> Box<dyn BackendModel + 't> {
    match settings.backend {
        Backend::Simple => Box::new(plain::Plain::simple(settings.goal)),
        Backend::Plain(sharing) => Box::new(plain::Plain::new(sharing, *settings, length.steps)),
        Backend::Llc => Box::new(llc::Llc::new(target, settings, length, code)),
    }
}

/// The back end that a module is taken to be for: only LLVM's tools ask for a triple.
pub(crate) fn default_for(module: &Module) -> Backend {
    if module.triple().is_some() { Backend::Llc } else { Backend::Simple }
}

/// Where a use is, seen from a materialization that dominates it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Distance {
    SameBlock,
    NextBlock,
    Further,
}

/// Whether the back end keeps a materialized value for another use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keeps {
    Never,
    /// It rematerializes the value when it runs out of registers.
    WhileFree,
    /// It spills the value when it runs out of registers.
    Always,
}

/// A base, as far as a back end cares.
#[derive(Clone, Copy)]
pub(crate) struct BaseValue {
    pub(crate) constant: Constant,
    pub(crate) build: Build,
    pub(crate) purpose: Purpose,
}

/// What a base, or one of its uses, is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Only the addresses of loads and stores.
    Address,
    /// Only the cases of a switch.
    Switch,
    Value,
}

/// How much of a function a base lives through.
#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    /// The steps in which it takes a register, less those of the materializations that it replaces.
    pub(crate) steps: usize,
    pub(crate) crosses_call: bool,
    /// How often it is fetched from the stack.
    pub(crate) reloads: usize,
}

/// How surely a point runs.
#[derive(Clone, Copy)]
pub(crate) struct Odds {
    /// Its runs for each trip of its loop, or else for each call.
    pub(crate) chance: f64,
    pub(crate) in_loop: bool,
}

/// How a base is materialized so that the back end leaves it alone.
#[derive(Clone, Copy)]
pub(crate) struct Hiding {
    pub(crate) seed: Option<Seed>,
    pub(crate) barrier: Barrier,
    pub(crate) build: Build,
}

/// The defaults describe a back end that compiles each instruction as it stands.
pub(crate) trait BackendModel {
    /// Changes the roles of the literals that the back end combines with neighbouring code.
    fn combine(&self, _: &mut [Use], _: &[Site]) {}

    /// Whether the pass may change how data is laid out.
    fn moves_data(&self) -> bool {
        false
    }

    /// Whether no base could be expected to do better than the literal.
    fn is_cheap(&self, _: Role, literal: &LiteralCost) -> bool {
        literal.total() == Cost::FREE
    }

    /// Whether it lifts materializations out of loops.
    fn lifts(&self) -> bool;

    /// Whether it materializes such a value straight into each register that it would be copied to.
    fn rematerializes_copies(&self, _: Build) -> bool {
        false
    }

    /// The share of the inputs of phis and selects that are copied out of a base's register.
    fn assignments_copied(&self) -> f64 {
        1.0
    }

    /// Whether a use this far from such a materialization gets its value.
    fn keeps(&self, build: Build, is_copied: bool, distance: Distance) -> Keeps;

    /// Whether a user in this role does the derivation itself, at no cost.
    fn folds(&self, _: Role, _: Derivation) -> bool {
        false
    }

    /// What a derivation costs if the back end turns it into something else.
    fn rewritten_derivation(&self, _: BaseValue, _: Derivation, _: Role) -> Option<Cost> {
        None
    }

    /// `None` if the base cannot be hidden, or must not wait on the stack when it `is_spilled`.
    fn hide(&self, base: BaseValue, is_spilled: bool) -> Option<Hiding>;

    /// Whether a use in the base's own block gets its literal back.
    fn sees_through(&self, _: &Hiding, _: Derivation, _is_inline: bool) -> bool {
        false
    }

    /// The bytes to take off the saving wherever a base stands in for a materialization of a constant.
    fn doubt(&self, _: Constant, _: Purpose, _own_bytes: f64) -> f64 {
        0.0
    }

    /// The bytes that other code is expected to grow by while a base takes a register.
    fn crowding(&self, _base: Constant, _: Occupancy) -> f64 {
        0.0
    }

    /// Registers to leave alone.
    fn spare_registers(&self) -> i32 {
        0
    }

    /// An estimate as one number, of which less is better.
    fn weigh(&self, estimate: Estimate) -> f64;

    /// Whether a base that saves this much is worth having.
    fn base_pays(&self, saving: Estimate) -> bool {
        self.weigh(saving) > 0.0
    }

    /// Whether a base that pays on average may cost more time than its bytes are worth.
    fn is_too_slow(&self, _base: Constant, _saving: Estimate, _: Odds) -> bool {
        false
    }

    /// Whether a function is worth changing for all that its bases save.
    fn plan_pays(&self, _saving: Estimate) -> bool {
        true
    }
}
