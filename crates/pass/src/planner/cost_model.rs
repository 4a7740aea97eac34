//! The prices that depend on both the target and the back end.

use consthoist_target::{Build, Cost, Derivation, Role, Target};

use crate::Barrier;
use crate::backend::{BackendModel, BaseValue};
use crate::term::Root;
use crate::weighted_cost::WeightedCost;

/// A target, which says what instructions cost, and a back end, which says which of them it emits.
#[derive(Clone, Copy)]
pub(crate) struct CostModel<'a> {
    pub(super) target: &'a dyn Target,
    pub(super) backend: &'a dyn BackendModel,
    /// How many bytes it is worth to execute one instruction fewer per call of the function.
    pub(super) instruction_bytes: f64,
    /// Whether pointers have fewer bits than registers, as on x32.
    has_narrow_pointers: bool,
}

impl<'a> CostModel<'a> {
    pub(crate) fn new(target: &'a dyn Target, backend: &'a dyn BackendModel) -> CostModel<'a> {
        let has_narrow_pointers = target.pointer_bits() < target.registers().bits;
        let instruction_bytes = backend.instruction_bytes();
        CostModel { target, backend, instruction_bytes, has_narrow_pointers }
    }

    /// Bytes and executed instructions as one number, by which costs are compared.
    pub(super) fn score(&self, cost: WeightedCost) -> f64 {
        cost.score(self.instruction_bytes)
    }

    /// What an instruction pays to do a derivation itself, as a load does with its offset field.
    /// `None` if the derivation needs an instruction of its own.
    pub(super) fn folded_cost(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        match (role, derivation) {
            // A narrow pointer is extended after the sum, which no addressing mode does.
            (Role::Address(_), _) if self.has_narrow_pointers => None,
            (Role::Address(access), Derivation::Add(offset)) => self.target.offset(access, offset),
            _ => self.backend.folds_derivation(role, derivation).then_some(Cost::FREE),
        }
    }

    /// What a use in this `role` pays to copy a constant with this `root` into the register where it
    /// is wanted. If the constant is a base itself, give its `build`, since the back end may
    /// rematerialize it instead.
    pub(super) fn copy_cost(
        &self,
        root: &Root,
        build: Option<&Build>,
        role: Role,
        frequency: f64,
    ) -> Option<WeightedCost> {
        let CostModel { target, backend, .. } = *self;
        if !target.copies(role) {
            return Some(WeightedCost::ZERO);
        }
        let cost = match build.filter(|&&build| backend.rematerializes_copies(build)) {
            Some(build) => build.cost,
            None => {
                let bits = root.bits().min(target.registers().bits);
                target.derive(Derivation::Same, bits)? * root.base_registers(target)
            }
        };
        let fraction = if role == Role::Assigned { backend.assignments_copied() } else { 1.0 };
        Some(WeightedCost::of(cost, frequency) * fraction)
    }

    /// The barrier of a base, and the cost of materializing it, with a store if it `is_spilled`.
    /// `None` if the back end cannot be made to keep such a base.
    pub(super) fn materialization(
        &self,
        base: &BaseValue,
        is_spilled: bool,
    ) -> Option<(Barrier, Build)> {
        let barrier = self.backend.barrier(base, is_spilled)?;
        let store = if is_spilled { self.spill_cost(base) } else { Cost::FREE };
        Some((barrier, Build { cost: base.build.cost + store, ..base.build }))
    }

    /// What one store of a base to the stack costs, or one reload.
    pub(super) fn spill_cost(&self, base: &BaseValue) -> Cost {
        self.target.spill() * base.term.root.base_registers(self.target)
    }

    /// What the prologue and the epilogue pay to save and restore callee-saved registers for a base.
    pub(super) fn callee_save_cost(&self, base: &BaseValue) -> WeightedCost {
        let registers = base.term.root.base_registers(self.target);
        WeightedCost::of(self.target.registers().save * registers, 1.0)
    }
}
