//! What the pass has found and planned in one function.

use std::ops::Deref;

use consthoist_ir::{FunctionId, InstId, Module, Opcode, Operand, Value};

use crate::source::without_offsets;
use crate::{Decision, Plan, Problem, Settings, Summary, rewrite};

/// The problem that one function poses, and the plan for it. Its [`Findings`] can be read and not
/// changed, so it is always fit to be applied.
#[derive(Clone, Debug)]
pub struct Survey(pub(crate) Findings);

/// The contents of a [`Survey`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// The function.
    pub function: FunctionId,
    /// The back end and goal that it was planned for.
    pub settings: Settings,
    /// Its constants. Blocks and steps have the indices of its blocks and their instructions.
    pub problem: Problem,
    /// The operand that each use stands for.
    pub sites: Vec<Site>,
    /// What to do.
    pub plan: Plan,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The instruction.
    pub inst: InstId,
    /// The index of the operand.
    pub operand: usize,
}

impl Deref for Survey {
    type Target = Findings;

    fn deref(&self) -> &Findings {
        &self.0
    }
}

impl Survey {
    /// The operand that names what the constant at `site` is relative to, in the module that was
    /// surveyed: a pointer, a symbol, or what a switch tests. An integer is its own.
    pub fn root(&self, module: &Module, site: Site) -> Operand {
        let function = &module[self.function];
        let operands = function.operands(site.inst);
        match function[site.inst].opcode {
            Opcode::Switch => operands[0],
            _ => *without_offsets(module, function, &operands[site.operand]).0,
        }
    }

    /// As [`apply`](Self::apply), but tells which value holds each base. One whose strings have all
    /// gone to other bases has none.
    pub fn build(&self, module: &mut Module) -> Vec<Option<Value>> {
        if self.plan.bases.is_empty() { Vec::new() } else { rewrite::rewrite(module, self) }
    }

    /// Carries out the plan on the module that was surveyed, or on a copy of it.
    pub fn apply(&self, module: &mut Module) -> Summary {
        if self.plan.bases.is_empty() {
            return Summary::default();
        }
        rewrite::rewrite(module, self);
        let hoisted = self
            .plan
            .decisions
            .iter()
            .filter(|decision| matches!(decision, Decision::Hoisted { .. }));
        Summary { functions: 1, bases: self.plan.bases.len(), uses: hoisted.count() }
    }
}
