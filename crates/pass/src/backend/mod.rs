//! Back-end models: what a back end does with constants unaided, what it sees through, how a base is
//! hidden from it, and how far all that can be trusted. Nothing else knows which back end it is.

mod llc;
mod plain;

use std::cell::OnceCell;

use consthoist_ir::{Function, Module};
use consthoist_target::{Build, Cost, Derivation, Role, Target};

use crate::estimate::Estimate;
use crate::kind::{LiteralCost, Root, Term};
use crate::{Backend, Barrier, Settings, Site, Use};

/// A function in our own IR.
#[derive(Clone, Copy)]
pub(crate) struct Code<'t> {
    pub(crate) module: &'t Module,
    pub(crate) function: &'t Function,
    pub(crate) memo: &'t ModuleMemo,
}

/// What the models work out once for a whole module.
#[derive(Default)]
pub(crate) struct ModuleMemo {
    own_registers: OnceCell<Option<llc::OwnRegisters>>,
}

/// The model for a function of so many `steps`, and for its `code` if that is in our IR.
pub(crate) fn model<'t>(
    target: &'t dyn Target,
    settings: &Settings,
    steps: usize,
    code: Option<Code<'t>>,
) -> Box<dyn BackendModel + 't> {
    match settings.backend {
        Backend::Simple => Box::new(plain::Plain::simple(settings.goal)),
        Backend::Plain(sharing) => Box::new(plain::Plain::new(sharing, *settings, steps)),
        Backend::Llc => Box::new(llc::Llc::new(target, settings, steps, code)),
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
    pub(crate) term: Term,
    pub(crate) build: Build,
    /// Whether it serves only the addresses of loads and stores.
    pub(crate) is_address: bool,
}

/// How the place of a base compares with the rest of its function.
#[derive(Clone, Copy)]
pub(crate) struct Odds {
    /// Its runs for each trip of its loop, or else for each call.
    pub(crate) chance: f64,
    pub(crate) in_loop: bool,
    /// The instructions that one call of the function is expected to execute, with its callees.
    pub(crate) executed: f64,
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
    fn is_cheap(&self, _: Root, _: Role, literal: &LiteralCost) -> bool {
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

    /// What a derivation costs if a user in this role makes the back end turn it into something else.
    fn rewritten_derivation(&self, _: &BaseValue, _: Derivation, _: Role) -> Option<Cost> {
        None
    }

    /// `None` if the base cannot be hidden, or must not wait on the stack when it `is_spilled`.
    fn hide(&self, base: &BaseValue, is_spilled: bool) -> Option<Barrier>;

    /// Whether a use in the base's own block gets its literal back, if its instruction can hold that.
    fn sees_through(&self, _: Root, _: Barrier, _: Derivation) -> bool {
        false
    }

    /// The bytes to take off the saving wherever a base stands in for a materialization, whose
    /// first use has this role.
    fn doubt(&self, _: Root, _: Role, _own_bytes: f64) -> f64 {
        0.0
    }

    /// The bytes that other code is expected to grow by while a base takes a register for so many
    /// more `steps` than the materializations that it replaces.
    fn crowding(&self, _: Root, _steps: usize) -> f64 {
        0.0
    }

    /// Registers to leave alone.
    fn spare_registers(&self) -> i32 {
        0
    }

    /// The bytes that one instruction for each call of the function is worth.
    fn instruction_bytes(&self) -> f64;

    /// Whether a base that saves this much is worth having.
    fn base_pays(&self, _: Root, gain: Estimate, cost: Estimate, _: Odds) -> bool {
        (gain - cost).weigh(self.instruction_bytes()) > 0.0
    }

    /// What all bases count for together, and the margin, if that is too little to change a function for.
    fn misses_margin(&self, saving: Estimate) -> Option<(f64, f64)>;

    /// No plan pays that saves fewer bytes than this. `None` if time can make up for bytes, or if any
    /// of the model's charges can be negative.
    fn least_bytes(&self) -> Option<f64> {
        None
    }
}
