//! Counts what the pass did.

use std::ops::AddAssign;

use crate::Plan;

/// How much the pass did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Functions changed.
    pub functions: usize,
    /// Bases built.
    pub bases: usize,
    /// Operands rewritten.
    pub uses: usize,
}

impl Summary {
    pub(crate) fn of(plan: &Plan) -> Summary {
        let uses = plan.decisions.iter().filter_map(|it| it.base()).count();
        Summary { functions: (uses > 0).into(), bases: plan.bases.len(), uses }
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Summary) {
        self.functions += other.functions;
        self.bases += other.bases;
        self.uses += other.uses;
    }
}
