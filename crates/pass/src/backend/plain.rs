//! A back end that does what its [`Sharing`] says and holds no surprises.

use consthoist_target::{Build, Reuse};

use super::{BackendModel, BaseValue, Distance, Hiding, Keeps};
use crate::estimate::Estimate;
use crate::{Goal, Sharing};

pub(super) struct Plain {
    pub(super) sharing: Sharing,
    pub(super) goal: Goal,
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
    fn hide(&self, BaseValue { build, .. }: BaseValue, is_spilled: bool) -> Option<Hiding> {
        let is_loaded = build.pool > 0 && build.reuse == Reuse::Spill;
        (!is_spilled || is_loaded).then_some(Hiding { seed: None, build })
    }

    fn weigh(&self, Estimate { bytes, executed }: Estimate) -> f64 {
        /// So large that bytes only break ties.
        const INSTRUCTION_BYTES: f64 = 1e6;
        if self.goal == Goal::Speed { bytes + executed * INSTRUCTION_BYTES } else { bytes }
    }
}
