//! What the pass has found and planned in one function.

use consthoist_ir::{FunctionId, Module, Opcode, Operand, Value};

use crate::origin::Origin;
use crate::rewrite::{SitedPlan, rewrite};
use crate::{Plan, Problem, Settings, Site, Summary};

/// The problem that one function poses, and the plan for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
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

impl Survey {
    /// The operand that names what the constant at `site` is relative to, in the module that was
    /// surveyed: a pointer, a symbol, or what a switch tests. A literal is its own.
    pub fn root(&self, module: &Module, site: Site) -> Operand {
        let function = &module[self.function];
        let operands = function.operands(site.inst);
        match function[site.inst].opcode {
            Opcode::Switch => operands[0],
            _ => Origin::of(module, function, &operands[site.operand]).start,
        }
    }

    /// As [`apply`](Self::apply), but tells which value holds each base. One whose strings have all
    /// gone to other bases has none.
    pub fn build(&self, module: &mut Module) -> Vec<Option<Value>> {
        let Survey { function, problem, sites, plan, .. } = self;
        if plan.bases.is_empty()
            || sites.len() != problem.uses.len()
            || plan.check(problem).is_err()
        {
            return Vec::new();
        }
        rewrite(module, *function, &SitedPlan { uses: &problem.uses, sites, plan })
    }

    /// Carries out the plan on the module that was surveyed, or on a copy of it.
    ///
    /// You may edit the plan first. One that then fails [`Plan::check`] changes nothing. The other
    /// fields describe the function, and are trusted as the ids of an [`Editor`](consthoist_ir::Editor) are.
    pub fn apply(&self, module: &mut Module) -> Summary {
        if self.build(module).is_empty() { Summary::default() } else { Summary::of(&self.plan) }
    }
}
