//! The pass's analysis and plan for one function, which can be inspected before they are applied.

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
    /// The back end and goal that the function was planned for.
    pub settings: Settings,
    /// The planner's input. Its blocks and steps have the same indices as the function's blocks and
    /// the instructions in each.
    pub problem: Problem,
    /// For each of the problem's uses, the operand of the function that it stands for.
    pub sites: Vec<Site>,
    /// The planner's output.
    pub plan: Plan,
}

impl Survey {
    /// The root of the constant at `site`, as an operand in the surveyed module: the pointer or
    /// symbol that it is an offset from, or the value that a switch tests. A literal is its own
    /// root.
    pub fn root(&self, module: &Module, site: Site) -> Operand {
        let function = &module[self.function];
        let operands = function.operands(site.inst);
        match function[site.inst].opcode {
            Opcode::Switch => operands[0],
            _ => Origin::of(module, function, &operands[site.operand]).start,
        }
    }

    /// Like [`apply`](Self::apply), but returns the value that holds each base. A base has no value
    /// if all of its strings have gone to other bases.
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
    /// You may edit the plan first. A plan that then fails [`Plan::check`] changes nothing. The
    /// other fields describe the function and are not checked, just as the ids given to an
    /// [`Editor`](consthoist_ir::Editor) are not.
    pub fn apply(&self, module: &mut Module) -> Summary {
        if self.build(module).is_empty() { Summary::default() } else { Summary::of(&self.plan) }
    }
}
