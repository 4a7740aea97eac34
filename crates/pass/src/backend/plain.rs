//! A back end that shares what its [`Sharing`] says, and otherwise compiles instructions as they stand.

use consthoist_target::{Build, Reuse};

use super::model::{BackendModel, BaseValue, Distance, Retention};
use crate::{Barrier, Goal, Settings, Sharing};

/// Each field is the answer of the [`BackendModel`] method of the same name.
pub(super) struct Plain {
    sharing: Sharing,
    instruction_bytes: f64,
    margin: Option<f64>,
    spare_registers: i32,
}

impl Plain {
    /// The back end that shares nothing, and whose code can be predicted exactly.
    pub(super) fn simple(goal: Goal) -> Plain {
        /// So large that bytes only break ties.
        const INSTRUCTION_BYTES: f64 = 1e6;
        let instruction_bytes = if goal == Goal::Speed { INSTRUCTION_BYTES } else { 0.0 };
        Plain { sharing: Sharing::default(), instruction_bytes, margin: None, spare_registers: 0 }
    }

    /// A back end with a real register allocator, whose answer to any change is partly chance.
    pub(super) fn new(
        sharing: Sharing,
        Settings { goal, tuning, .. }: Settings,
        steps: usize,
    ) -> Plain {
        Plain {
            sharing,
            instruction_bytes: if goal == Goal::Speed { tuning.instruction_bytes } else { 0.0 },
            margin: Some(tuning.margin * (steps as f64).sqrt()),
            spare_registers: tuning.spare_registers,
        }
    }
}

impl BackendModel for Plain {
    fn lifts_out_of_loops(&self) -> bool {
        self.sharing.out_of_loops
    }

    fn retention(&self, _: Build, _: bool, distance: Distance) -> Retention {
        let Sharing { within_block, down_dominators, .. } = self.sharing;
        let shares = down_dominators || within_block && distance == Distance::SameBlock;
        if shares { Retention::WhileRegisterIsFree } else { Retention::Never }
    }

    /// A base may be spilled only if the constant would be loaded from memory anyway.
    fn barrier(&self, BaseValue { build, .. }: &BaseValue, is_spilled: bool) -> Option<Barrier> {
        let is_loaded = build.pool > 0 && build.reuse == Reuse::Spill;
        (!is_spilled || is_loaded).then_some(Barrier::Plain)
    }

    fn spare_registers(&self) -> i32 {
        self.spare_registers
    }

    fn instruction_bytes(&self) -> f64 {
        self.instruction_bytes
    }

    fn margin(&self) -> Option<f64> {
        self.margin
    }
}
