//! Changes to a whole plan that the cost model would never ask for, because what they affect is llc's
//! register allocation. Only a measurement can tell whether one helps.

use consthoist_target::Derivation;

use crate::{Barrier, Constant, Decision, Plan, Point, Reason, Survey};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edit {
    /// Computes an integer base from its complement, if all uses want its very value. llc then cannot
    /// rematerialize the value, as with assembly, but it may still move and merge the code.
    Complement,
    /// Materializes each base in the entry block, unless it is computed from an SSA value.
    MoveToEntry,
    /// Leaves an integer a literal unless it is the very value of its base.
    DropDerived,
}

impl Edit {
    pub(super) fn apply(self, Survey { problem, plan, .. }: &mut Survey) {
        match self {
            Edit::Complement => complement(plan),
            Edit::MoveToEntry => {
                let entry = Point { block: 0, step: problem.blocks[0].steps.len() - 1 };
                for base in plan
                    .bases
                    .iter_mut()
                    .filter(|it| !matches!(it.constant, Constant::Relative { .. }))
                {
                    base.at = base.at.min(entry);
                }
            }
            Edit::DropDerived => {
                for decision in &mut plan.decisions {
                    if derived_from(*decision).is_some_and(|base| {
                        matches!(plan.bases[base].constant, Constant::Int { .. })
                    }) {
                        *decision = Decision::Left(Reason::NoGain);
                    }
                }
                plan.drop_unused_bases();
            }
        }
    }
}

/// The base of a use, if the use wants another value than that.
fn derived_from(decision: Decision) -> Option<usize> {
    match decision {
        Decision::Hoisted { base, derivation, .. } if derivation != Derivation::Same => Some(base),
        _ => None,
    }
}

fn complement(Plan { bases, decisions, .. }: &mut Plan) {
    let mut is_changed = vec![true; bases.len()];
    decisions.iter().filter_map(|&it| derived_from(it)).for_each(|base| is_changed[base] = false);
    for (base, is_changed) in bases.iter_mut().zip(&mut is_changed) {
        match base.constant {
            Constant::Int { bits: bits @ ..=64, value } if *is_changed => {
                (base.constant, base.barrier) = (Constant::int(!value, bits), Barrier::Plain);
            }
            _ => *is_changed = false,
        }
    }
    for decision in decisions {
        if let Some(base) = decision.base().filter(|&base| is_changed[base]) {
            *decision = Decision::Hoisted { base, derivation: Derivation::Not, at: bases[base].at };
        }
    }
}
