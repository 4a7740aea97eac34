//! A back end that does what its [`Sharing`] says, and otherwise compiles instructions as they stand.

use consthoist_target::{Build, Reuse};

use super::{BackendModel, BaseValue, Distance, Keeps};
use crate::estimate::Estimate;
use crate::{Barrier, Goal, Settings, Sharing};

pub(super) struct Plain {
    sharing: Sharing,
    /// The bytes that one instruction for each call of the function is worth.
    instruction_bytes: f64,
    /// What a plan must save, if its figures are in doubt.
    least_saving: Option<f64>,
    spare_registers: i32,
}

impl Plain {
    /// It shares nothing and holds no surprises.
    pub(super) fn simple(goal: Goal) -> Plain {
        /// So large that bytes only break ties.
        const INSTRUCTION_BYTES: f64 = 1e6;
        let instruction_bytes = if goal == Goal::Speed { INSTRUCTION_BYTES } else { 0.0 };
        Plain {
            sharing: Sharing::default(),
            instruction_bytes,
            least_saving: None,
            spare_registers: 0,
        }
    }

    /// It has a real register allocator, whose answer to any change is partly chance.
    pub(super) fn new(
        sharing: Sharing,
        Settings { goal, tuning, .. }: Settings,
        steps: usize,
    ) -> Plain {
        Plain {
            sharing,
            instruction_bytes: if goal == Goal::Speed { tuning.instruction_bytes } else { 0.0 },
            least_saving: Some(tuning.margin * (steps as f64).sqrt()),
            spare_registers: tuning.spare_registers,
        }
    }
}

impl BackendModel for Plain {
    fn lifts(&self) -> bool {
        self.sharing.out_of_loops
    }

    fn keeps(&self, _: Build, _: bool, distance: Distance) -> Keeps {
        let Sharing { within_block, down_dominators, .. } = self.sharing;
        let shares = down_dominators || within_block && distance == Distance::SameBlock;
        if shares { Keeps::WhileFree } else { Keeps::Never }
    }

    /// It is not made to spill, unless the constant comes from memory anyway.
    fn hide(&self, BaseValue { build, .. }: &BaseValue, is_spilled: bool) -> Option<Barrier> {
        let is_loaded = build.pool > 0 && build.reuse == Reuse::Spill;
        (!is_spilled || is_loaded).then_some(Barrier::Plain)
    }

    fn spare_registers(&self) -> i32 {
        self.spare_registers
    }

    fn instruction_bytes(&self) -> f64 {
        self.instruction_bytes
    }

    fn misses_margin(&self, saving: Estimate) -> Option<(f64, f64)> {
        Some((saving.weigh(self.instruction_bytes), self.least_saving?))
            .filter(|(saved, least)| saved <= least)
    }
}
