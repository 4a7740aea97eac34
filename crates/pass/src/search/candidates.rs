//! The settings whose plans a search starts from.

use crate::{Backend, Barriers, Goal, Options, Tuning};

/// The fields of a [`Tuning`] in which candidates differ.
#[derive(Clone, Copy)]
struct Candidate {
    doubt: f64,
    spare_registers: i32,
    barriers: Barriers,
    short_registers: bool,
    shares_across_blocks: bool,
}

/// As if no register could run out.
const UNLIMITED: i32 = -100;

/// Takes whatever is predicted to save a byte.
const TRUSTING: Candidate = Candidate {
    doubt: 0.0,
    spare_registers: 0,
    barriers: Barriers::Predicted,
    short_registers: true,
    shares_across_blocks: true,
};
/// Expects llc to build a constant anew in each block.
const UNSHARED: Candidate = Candidate { shares_across_blocks: false, ..TRUSTING };
const UNSHARED_CROWDED: Candidate = Candidate { spare_registers: -2, ..UNSHARED };
const UNSHARED_TIMID: Candidate = Candidate { doubt: 1.0, ..UNSHARED };
/// A negative doubt also takes what is predicted to lose a little.
const UNSHARED_EAGER: Candidate = Candidate { doubt: -1.0, ..UNSHARED };
const UNSHARED_CASTS_UNLIMITED: Candidate =
    Candidate { barriers: Barriers::Plain, spare_registers: UNLIMITED, ..UNSHARED };
const ASSEMBLY_EAGER: Candidate =
    Candidate { barriers: Barriers::Assembly, doubt: -1.0, ..TRUSTING };
const ASSEMBLY_UNLIMITED: Candidate =
    Candidate { barriers: Barriers::Assembly, spare_registers: UNLIMITED, ..TRUSTING };
const CASTS_IN_ANY_REGISTER: Candidate =
    Candidate { barriers: Barriers::Plain, short_registers: false, ..TRUSTING };
const RECKLESS: Candidate = Candidate { doubt: -2.0, spare_registers: -2, ..TRUSTING };
const ROOMY: Candidate = Candidate { spare_registers: 2, ..TRUSTING };
const TIMID: Candidate = Candidate { doubt: 1.0, ..TRUSTING };

/// Each is the one that added most to those before it on firmware, since a caller may not get to try
/// them all.
const RANKED: [Candidate; 10] = [
    UNSHARED_CROWDED,
    ASSEMBLY_EAGER,
    UNSHARED_TIMID,
    ASSEMBLY_UNLIMITED,
    CASTS_IN_ANY_REGISTER,
    RECKLESS,
    UNSHARED_EAGER,
    ROOMY,
    UNSHARED_CASTS_UNLIMITED,
    TIMID,
];

/// The options of each candidate in turn. A function that `keeps_speed` takes only the choice of barrier
/// from them, which leaves the planner its say on speed.
pub(super) fn ranked<'a>(given: &Options<'a>, keeps_speed: bool) -> Vec<Options<'a>> {
    let goal = if keeps_speed { given.goal } else { Some(Goal::Size) };
    let mut all: Vec<Options<'a>> = Vec::new();
    for Candidate { doubt, spare_registers, barriers, short_registers, shares_across_blocks } in
        RANKED
    {
        let mut tuning = Tuning { margin: 0.0, barriers, ..given.tuning };
        if !keeps_speed {
            tuning =
                Tuning { doubt, spare_registers, short_registers, shares_across_blocks, ..tuning };
        }
        if all.iter().all(|earlier| earlier.tuning != tuning) {
            all.push(Options { backend: Some(Backend::Llc), goal, tuning, ..*given });
        }
    }
    all
}
