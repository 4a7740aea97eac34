//! The recipes for the plans that a search starts from.
//!
//! Each runs the planner under other beliefs about llc, and may then edit the plan. Where a measurement
//! decides, a plan that the model thinks bad costs only the time to compile it.

use super::edit::Edit;
use crate::{Backend, Barriers, Goal, Options, Tuning};

/// All but `goal` and `edit` are fields of [`Tuning`].
#[derive(Clone, Copy)]
struct Recipe {
    doubt: f64,
    spare_registers: i32,
    barriers: Barriers,
    short_registers: bool,
    shares_across_blocks: bool,
    predicts_combines: bool,
    goal: Goal,
    edit: Option<Edit>,
}

/// So many registers to spare that none can run out.
const UNLIMITED: i32 = -100;

/// Takes whatever is predicted to save a byte. A negative doubt also takes what is predicted to lose.
const TRUSTING: Recipe = Recipe {
    doubt: 0.0,
    spare_registers: 0,
    barriers: Barriers::Predicted,
    short_registers: true,
    shares_across_blocks: true,
    predicts_combines: true,
    goal: Goal::Size,
    edit: None,
};
/// Expects llc to materialize a constant anew in each block.
const UNSHARED: Recipe = Recipe { shares_across_blocks: false, ..TRUSTING };
const ASSEMBLY: Recipe = Recipe { barriers: Barriers::Assembly, ..TRUSTING };
const UNSHARED_ASSEMBLY: Recipe = Recipe { barriers: Barriers::Assembly, ..UNSHARED };
const UNSHARED_CASTS: Recipe = Recipe { barriers: Barriers::Plain, ..UNSHARED };

/// Each is the one that added most to those before it, since a caller may not get to try them all. An
/// everyday compile tries three, which were chosen on firmware.
const RANKED: [Recipe; 13] = [
    Recipe { spare_registers: -2, ..UNSHARED },
    Recipe { doubt: -1.0, ..ASSEMBLY },
    Recipe { doubt: 1.0, ..UNSHARED },
    Recipe {
        predicts_combines: false,
        doubt: -1.0,
        spare_registers: UNLIMITED,
        ..UNSHARED_ASSEMBLY
    },
    Recipe { doubt: -6.0, ..UNSHARED_CASTS },
    Recipe { doubt: 0.25, spare_registers: -4, ..UNSHARED_ASSEMBLY },
    Recipe { predicts_combines: false, ..UNSHARED },
    Recipe { edit: Some(Edit::MoveToEntry), spare_registers: UNLIMITED, ..UNSHARED_CASTS },
    Recipe { barriers: Barriers::Plain, short_registers: false, ..TRUSTING },
    Recipe { edit: Some(Edit::MoveToEntry), spare_registers: UNLIMITED, ..ASSEMBLY },
    Recipe { edit: Some(Edit::Complement), spare_registers: UNLIMITED, ..UNSHARED_CASTS },
    Recipe { edit: Some(Edit::DropDerived), doubt: -1.0, ..ASSEMBLY },
    Recipe { goal: Goal::Speed, ..UNSHARED },
];

/// How to make one of the plans.
pub(super) struct Candidate<'a> {
    pub(super) options: Options<'a>,
    pub(super) edit: Option<Edit>,
}

/// The candidates, the most promising first. A function that `keeps_speed` takes only the choice of
/// barrier from each recipe, which leaves the planner its say on speed.
pub(super) fn ranked<'a>(given: &Options<'a>, keeps_speed: bool) -> Vec<Candidate<'a>> {
    let mut all: Vec<Candidate<'a>> = Vec::new();
    for recipe in RANKED {
        let Recipe {
            doubt,
            spare_registers,
            short_registers,
            shares_across_blocks,
            predicts_combines,
            ..
        } = recipe;
        let tuning = Tuning { margin: 0.0, barriers: recipe.barriers, ..given.tuning };
        let options = Options { backend: Some(Backend::Llc), tuning, ..*given };
        if !keeps_speed {
            let tuning = Tuning {
                doubt,
                spare_registers,
                short_registers,
                shares_across_blocks,
                predicts_combines,
                ..tuning
            };
            all.push(Candidate {
                options: Options { goal: Some(recipe.goal), tuning, ..options },
                edit: recipe.edit,
            });
        } else if all.iter().all(|earlier| earlier.options.tuning != tuning) {
            all.push(Candidate { options, edit: None });
        }
    }
    all
}
