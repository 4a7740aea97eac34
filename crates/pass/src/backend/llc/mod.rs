//! LLVM's code generator. Each rule names the pass that causes it, and the file in `testdata/costs`
//! that shows it.

mod combines;
mod seed;

use consthoist_ir::{Function, Module};
use consthoist_target::{Build, Cost, Derivation, Reuse, Role, Target};

use super::{BackendModel, BaseValue, Distance, Hiding, Keeps};
use crate::estimate::Estimate;
use crate::literal::LiteralCost;
use crate::{Constant, Goal, Settings, Site, Tuning, Use, fitted};

pub(super) struct Llc<'t> {
    target: &'t dyn Target,
    goal: Goal,
    tuning: Tuning,
    /// The length of the function.
    steps: f64,
}

impl<'t> Llc<'t> {
    pub(super) fn new(target: &'t dyn Target, settings: &Settings, steps: usize) -> Llc<'t> {
        Llc { target, goal: settings.goal, tuning: settings.tuning, steps: steps as f64 }
    }
}

impl BackendModel for Llc<'_> {
    fn combine(&self, module: &Module, function: &Function, uses: &mut [Use], sites: &[Site]) {
        combines::mark(module, function, self.target, uses, sites);
    }

    fn is_cheap(&self, role: Role, literal: &LiteralCost) -> bool {
        let Cost { bytes, instructions } = literal.total();
        match (instructions, role) {
            _ if f64::from(bytes) <= fitted::CHEAP_DOUBTS * self.tuning.doubt.max(0.0) => true,
            // A longer encoding takes no time, and a register held for it might.
            (0, _) if self.goal == Goal::Speed => true,
            // DAGCombiner's shifts and adds beat a multiplication: `mul_power_of_two.ll`.
            (_, Role::Mul) if literal.is_inline() => true,
            (1, _) => {
                self.target.copies(role)
                    && literal.needs().all(|need| self.rematerializes_copies(need.build))
            }
            _ => false,
        }
    }

    /// MachineLICM: `opaque_select_loop.ll`.
    fn lifts(&self) -> bool {
        true
    }

    /// RegisterCoalescer, for what is as cheap as a move: `call_arguments.ll`.
    fn rematerializes_copies(&self, build: Build) -> bool {
        build.reuse == Reuse::Repeat
    }

    /// SelectionDAG shares within a block, and MachineCSE further down unless the value is cheap or
    /// only copied: `sibling_blocks.ll`, `compare_chain.ll`.
    fn keeps(&self, build: Build, is_copied: bool, distance: Distance) -> Keeps {
        match (build.reuse, distance) {
            (Reuse::Rebuild, Distance::SameBlock) => Keeps::WhileFree,
            (Reuse::Rebuild, _) if !is_copied => Keeps::WhileFree,
            (Reuse::Rebuild, _) | (_, Distance::Further) => Keeps::Never,
            (Reuse::Repeat, _) => Keeps::WhileFree,
            (Reuse::Spill, _) => Keeps::Always,
        }
    }

    /// DAGCombiner turns the add into a subtraction: `negated_pair.ll`.
    fn folds(&self, role: Role, derivation: Derivation) -> bool {
        (role, derivation) == (Role::Add, Derivation::Negate)
    }

    /// DAGCombiner turns an add in which no bit carries into an `or`: `or_without_carries.ll`.
    fn rewritten_derivation(&self, base: Constant, way: Derivation, role: Role) -> Option<Cost> {
        let (Constant::Int { bits, value }, Derivation::Add(offset)) = (base, way) else {
            return None;
        };
        if value & i128::from(offset) != 0 || self.target.restores_add(role) {
            return None;
        }
        let literal = LiteralCost::new(self.target, Role::Or, Constant::int(offset, bits))?;
        Some(self.target.derive(Derivation::Add(1), bits)? + literal.total())
    }

    fn hide(&self, base: BaseValue, is_spilled: bool) -> Option<Hiding> {
        let seeded = || seed::cheapest(self.target, base.constant);
        let direct = Hiding { seed: None, build: base.build };
        // RegAllocGreedy rematerializes a constant where it would spill a value: `kept_on_the_stack.ll`.
        if is_spilled && base.build.reuse != Reuse::Spill {
            return seeded();
        }
        // RISCVISelDAGToDAG moves a final `addi` into the users' offsets: `short_offsets.ll`.
        let is_taken_apart = base.build.via.is_some() && base.serves_only_addresses;
        Some(is_taken_apart.then(seeded).flatten().unwrap_or(direct))
    }

    /// SelectionDAG puts a literal back into an instruction that can hold it, and folds what is two
    /// steps from one: `repeated_imm32.ll`.
    fn sees_through(&self, hiding: &Hiding, derivation: Derivation, is_inline: bool) -> bool {
        match derivation {
            Derivation::Same => hiding.seed.is_none() && is_inline,
            _ => hiding.seed.is_some(),
        }
    }

    /// DAGCombiner may have found a way to do without a value, but nothing looks through an address.
    fn doubt(&self, is_address: bool) -> f64 {
        let share = if is_address { 0.0 } else { (self.steps / fitted::SHORT_FUNCTION).min(1.0) };
        self.tuning.doubt * share
    }

    fn spare_registers(&self) -> i32 {
        self.tuning.spare_registers
    }

    fn weigh(&self, Estimate { bytes, executed }: Estimate) -> f64 {
        if self.goal == Goal::Speed {
            bytes + executed * self.tuning.instruction_bytes
        } else {
            bytes
        }
    }

    /// There is too little speed to gain to pay for it in bytes, or to risk for a few.
    fn base_pays(&self, saving: Estimate) -> bool {
        let doubts = if self.goal == Goal::Speed { fitted::SPEED_DOUBTS } else { 0.0 };
        saving.bytes > 0.0 && self.weigh(saving) > doubts * self.doubt(false)
    }

    /// Any change makes RegAllocGreedy decide anew, which moves the size by chance. Estimated
    /// frequencies are too rough for speed to make up for doubtful bytes.
    fn plan_pays(&self, saving: Estimate) -> bool {
        let least = self.tuning.margin * self.steps.sqrt() - fitted::MARGIN_WAIVED;
        self.weigh(saving).min(saving.bytes) > least
    }
}
