//! Screens and plans a [`Problem`].

use std::cell::LazyCell;

use consthoist_ir::analysis::{DomTree, Loops, frequencies};
use consthoist_target::Target;

use crate::kind::DataCosts;
use crate::planner::{ControlFlow, CostModel, Outline, Planner};
use crate::step_table::StepTable;
use crate::{Plan, Problem, ProblemError, Settings, backend};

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
    let cfg = &problem.cfg();
    let (dominators, loops) = (&DomTree::new(cfg), &Loops::new(cfg));
    let estimates = LazyCell::new(|| frequencies(cfg, loops, |_| None));
    let steps = &StepTable::of(problem, |block| estimates[block]);
    let flow = &ControlFlow::new(cfg, dominators, loops, steps);
    let backend = backend::model(target, settings, problem.steps(), None);
    let (model, mut planner) = (CostModel::new(target, &*backend), Planner::default());
    let may_move = |term: &_, at| flow.is_open(at) && flow.has_root(term, at);
    planner.price(model, &problem.uses, &DataCosts::default(), may_move);
    Ok(planner.plan(model, &problem.uses, flow, true))
}

/// Makes a quick estimate of what [`plan`] could save. If that is too little, it returns the plan that
/// changes nothing. If the function is worth planning, it returns `None`.
///
/// It does not read [`Step::live`](crate::Step::live), so call it first, and work out liveness only for
/// the functions that pass. A few that it turns down would have saved some bytes.
///
/// ```
/// use consthoist::target::{Role, by_name};
/// use consthoist::{Backend, Block, Constant, Point, Problem, Settings, Step, Use, screen};
///
/// let xor = |step, value: i64| Use {
///     at: Point { block: 0, step },
///     constant: Constant::int(value, 64),
///     role: Some(Role::Xor),
/// };
/// let entry = Block { steps: vec![Step::default(); 3], ..Block::default() };
/// let mut problem = Problem { blocks: vec![entry], uses: vec![xor(0, 0x0123_4567_89ab_cdef)] };
/// let target = by_name("aarch64")?;
/// let settings = Settings { backend: Backend::Plain(Default::default()), ..Settings::default() };
/// assert!(screen(&problem, &*target, &settings)?.is_some());
/// problem.uses.push(xor(1, 0x0123_4567_89ab_cdf7));
/// assert_eq!(screen(&problem, &*target, &settings)?, None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn screen(
    problem: &Problem,
    target: &dyn Target,
    settings: &Settings,
) -> Result<Option<Plan>, ProblemError> {
    problem.validate()?;
    let backend = backend::model(target, settings, problem.steps(), None);
    let (model, mut planner) = (CostModel::new(target, &*backend), Planner::default());
    planner.price(model, &problem.uses, &DataCosts::default(), |_, _| true);
    let estimates = LazyCell::new(|| {
        let cfg = problem.cfg();
        frequencies(&cfg, &Loops::new(&cfg), |_| None)
    });
    let outline = Outline {
        blocks: problem.blocks.len(),
        steps: problem.steps(),
        frequency: &|block| problem.blocks[block].frequency.unwrap_or_else(|| estimates[block]),
    };
    let rejection = planner.screen(model, &problem.uses, outline);
    Ok((rejection.is_some() || !planner.has_constants()).then(|| planner.empty_plan(rejection)))
}
