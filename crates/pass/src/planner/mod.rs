//! The planner: turns a [`Problem`] into a [`Plan`], for any target and any back end.

mod baseline;
mod candidates;
mod commit;
mod flow;
mod group;
mod ids;
mod place;
mod pressure;
mod sharing;

use std::cell::LazyCell;

use baseline::Baseline;
use candidates::Constants;
use consthoist_ir::analysis::{DomTree, Loops, frequencies};
use consthoist_target::Target;
pub(crate) use flow::Flow;
use ids::{ConstantId, WebId};
use pressure::RegisterPressure;
use typed_index_collections::{TiVec, ti_vec};

use crate::backend::{self, BackendModel};
use crate::collect::DataCosts;
use crate::estimate::Estimate;
use crate::kind::Term;
use crate::shape::Shape;
use crate::{Base, Plan, Problem, ProblemError, Settings};

/// Decides which constants of one function to hoist, and where.
///
/// ```
/// use consthoist::target::{Role, by_name};
/// use consthoist::{Block, Constant, Point, Problem, Settings, Step, Use, plan};
///
/// let block = |successors: &[usize]| Block {
///     successors: successors.to_vec(),
///     steps: vec![Step::default(); 2],
///     ..Block::default()
/// };
/// let in_loop = Use {
///     at: Point { block: 1, step: 0 },
///     constant: Constant::int(0x1234_5678, 64),
///     role: Some(Role::Xor),
/// };
/// let problem = Problem { blocks: vec![block(&[1]), block(&[1, 2]), block(&[])], uses: vec![in_loop] };
/// let plan = plan(&problem, &*by_name("riscv64")?, &Settings::default())?;
/// assert_eq!(plan.bases[0].at, Point { block: 0, step: 1 });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn plan(
    problem: &Problem,
    target: &dyn Target,
    settings: &Settings,
) -> Result<Plan, ProblemError> {
    problem.validate()?;
    let cfg = problem.cfg();
    let (tree, loops) = (DomTree::new(&cfg), Loops::new(&cfg));
    let estimates = LazyCell::new(|| frequencies(&cfg, &loops, |_| None));
    let shape = Shape::of(problem, |block| estimates[block]);
    let flow = &Flow::new(&shape, &problem.uses, &cfg, &tree, &loops);
    let backend = &*backend::model(target, settings, problem.steps(), None);
    Ok(run(Context { target, backend, flow }, &DataCosts::default()))
}

/// What every phase reads.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) target: &'a dyn Target,
    pub(crate) backend: &'a dyn BackendModel,
    pub(crate) flow: &'a Flow<'a>,
}

/// What the phases have decided so far.
struct Planner<'a> {
    cx: Context<'a>,
    pressure: RegisterPressure<'a>,
    baseline: Baseline,
    constants: Constants,
    /// For each constant, how many candidates have tried to serve it.
    tries: TiVec<ConstantId, u8>,
    /// For each constant, the bytes of data that the first base to serve it has yet to pay for.
    data_costs: TiVec<ConstantId, f64>,
    /// What each web costs now, if a base serves it. A later base may still do better.
    served: TiVec<WebId, Option<Estimate>>,
    plan: Plan,
}

/// The phases, for a problem that is known to be valid.
pub(crate) fn run(cx: Context<'_>, data_costs: &DataCosts) -> Plan {
    let mut pressure = RegisterPressure::new(cx);
    let (baseline, plan) = Baseline::simulate(cx, &mut pressure);
    let constants = Constants::new(cx.target, &baseline);
    let candidates = constants.candidates(cx.target);
    let data_cost = |term: Term| {
        f64::from(term.kind().data_bytes(term.offset)) + data_costs.get(&term).unwrap_or(&0.0)
    };
    let data_costs = constants.all.iter().map(|it| data_cost(it.term)).collect();
    let (tries, served) = (ti_vec![0; constants.all.len()], ti_vec![None; baseline.webs.len()]);
    let mut planner =
        Planner { cx, pressure, baseline, constants, tries, data_costs, served, plan };

    let mut queue = planner.rank(candidates);
    while let Some(group) = planner.next_group(&mut queue) {
        planner.commit(&group);
    }

    let mut plan = planner.plan;
    let saved =
        |base: &Base| Estimate { bytes: base.bytes_saved, executed: base.instructions_saved };
    let pays = cx.backend.plan_pays(plan.bases.iter().map(saved).sum());
    plan.retain(|_| pays);
    plan.drop_unused_bases();
    plan
}
