//! The planner: turns a [`Problem`] into a [`Plan`], for any target and any back end.

mod baseline;
mod candidates;
mod commit;
mod constants;
mod flow;
mod graph;
mod group;
mod ids;
mod place;
mod pressure;
mod sharing;
mod shortfall;

use std::cell::LazyCell;
use std::collections::BinaryHeap;

use baseline::Baseline;
use candidates::Candidates;
use constants::{Constants, Distinct};
use consthoist_ir::analysis::{DomTree, frequencies};
use consthoist_target::Target;
use flow::Flow;
pub(crate) use graph::Graph;
use group::Room;
use ids::{ConstantId, UseId};
use place::Tree;
use pressure::RegisterPressure;
use typed_index_collections::{TiSlice, TiVec};

use crate::backend::{self, BackendModel};
use crate::collect::DataCosts;
use crate::estimate::Estimate;
use crate::shape::Shape;
use crate::{Decision, Plan, Problem, ProblemError, Settings, Use};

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
    let tree = DomTree::new(&cfg);
    let graph = &Graph::new(&cfg, &tree, problem.blocks.iter().map(|it| it.sealed).collect());
    let estimates = LazyCell::new(|| frequencies(&cfg, &graph.loops, |_| None));
    let shape = Shape::of(problem, |block| estimates[block]);
    let backend = &*backend::model(target, settings, problem.steps(), None);
    let data_costs = &DataCosts::default();
    Ok(Prospect::new(target, backend, graph, &problem.uses, data_costs).plan(&shape, true))
}

/// What is known of a function before its liveness and frequencies.
#[derive(Clone, Copy)]
struct Subject<'a> {
    target: &'a dyn Target,
    backend: &'a dyn BackendModel,
    graph: &'a Graph<'a>,
    uses: &'a TiSlice<UseId, Use>,
    data_costs: &'a DataCosts,
}

/// The first phases, which read only a function's constants and its edges.
pub(crate) struct Prospect<'a> {
    subject: Subject<'a>,
    constants: Constants,
    candidates: Candidates,
}

/// What every later phase reads.
#[derive(Clone, Copy)]
struct Context<'a> {
    subject: Subject<'a>,
    flow: &'a Flow<'a>,
    instruction_bytes: f64,
    has_narrow_pointers: bool,
}

/// What those phases have decided so far.
struct Planner<'a> {
    cx: Context<'a>,
    constants: TiVec<ConstantId, Distinct>,
    candidates: Candidates,
    pressure: RegisterPressure<'a>,
    baseline: Baseline,
    tree: Tree,
    plan: Plan,
}

impl<'a> Prospect<'a> {
    /// Prices the `uses` of a function that is known to be valid, and proposes bases for them.
    pub(crate) fn new(
        target: &'a dyn Target,
        backend: &'a dyn BackendModel,
        graph: &'a Graph<'a>,
        uses: &'a [Use],
        data_costs: &'a DataCosts,
    ) -> Prospect<'a> {
        let subject = Subject { target, backend, graph, uses: TiSlice::from_ref(uses), data_costs };
        let constants = Constants::new(&subject);
        let candidates = Candidates::new(target, &constants.distinct);
        Prospect { subject, constants, candidates }
    }

    /// Whether no plan could pay, whatever the liveness and the frequencies.
    pub(crate) fn is_hopeless(&self) -> bool {
        self.candidates.all.is_empty()
            || self.subject.backend.least_bytes().is_some_and(|it| self.candidates.most_saved < it)
    }

    /// The later phases. If the plan `explains`, it has its shortfalls.
    pub(crate) fn plan(self, shape: &Shape, explains: bool) -> Plan {
        let flow = Flow::new(shape, self.subject.graph);
        let (mut planner, room) = (Planner::new(self, &flow, explains), &mut Room::default());

        let mut queue = BinaryHeap::with_capacity(planner.candidates.all.len());
        for candidate in planner.candidates.all.keys() {
            let group = planner.group(candidate, room);
            queue.extend(planner.rank(&group));
        }
        while let Some(last_rank) = queue.pop() {
            let group = planner.group(last_rank.candidate.0, room);
            match planner.rank(&group) {
                Some(rank) if rank < last_rank => queue.push(rank),
                Some(_) => planner.commit(&group),
                None => {}
            }
        }
        planner.settle();
        planner.plan
    }
}

impl<'a> Planner<'a> {
    /// Simulates the baseline, and starts from the plan that leaves it as it is.
    fn new(prospect: Prospect<'a>, flow: &'a Flow<'a>, explains: bool) -> Planner<'a> {
        let Prospect { subject, mut constants, candidates } = prospect;
        let Subject { target, backend, uses, .. } = subject;
        let instruction_bytes = backend.instruction_bytes();
        let has_narrow_pointers = target.pointer_bits() < target.registers().bits;
        let cx = Context { subject, flow, instruction_bytes, has_narrow_pointers };
        let mut pressure = RegisterPressure::new(cx);
        let baseline = Baseline::simulate(cx, &mut pressure, &mut constants);
        Planner {
            plan: Plan {
                bases: Vec::new(),
                decisions: constants.uses.iter().map(|it| Decision::Left(it.reason)).collect(),
                costs: constants.uses.iter().map(|it| it.cost).collect(),
                shortfalls: vec![None; if explains { uses.len() } else { 0 }],
            },
            constants: constants.distinct,
            tree: Tree::default(),
            cx,
            candidates,
            pressure,
            baseline,
        }
    }
}

impl Context<'_> {
    fn weigh(&self, estimate: Estimate) -> f64 {
        estimate.weigh(self.instruction_bytes)
    }
}
