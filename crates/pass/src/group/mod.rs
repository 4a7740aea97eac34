//! Phase 2: groups constants around bases.
//!
//! Each [candidate](candidates) base makes an [offer] to the constants around it. The most promising
//! goes first, since it takes registers that later ones cannot have. It is [placed](crate::place),
//! and each placement is [kept](settle) only if it pays.

mod candidates;
mod offer;
mod prospect;
mod settle;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use candidates::Constants;
use consthoist_target::{Derivation, Target};
pub(crate) use prospect::is_promising;

use crate::model::{Flow, Price, Room, Scale, Unaided};
use crate::{Backend, Base, Decision, Plan, Problem, ProblemError, Settings};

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
    Ok(plan_flow(&Flow::new(problem), target, settings))
}

/// [`plan`], for a problem that is known to be valid.
pub(crate) fn plan_flow(flow: &Flow<'_>, target: &dyn Target, settings: &Settings) -> Plan {
    let mut room = Room::new(flow, target.registers(), settings.trust().spare_registers);
    let mut unaided = Unaided::new(target, settings, flow, &mut room);
    let constants = Constants::new(target, &unaided);
    let planner = Planner {
        target,
        settings,
        scale: Scale::new(settings),
        doubt: settings.trust().doubt_at(flow.problem.steps()),
        flow,
        room,
        tries: vec![0; constants.all.len()],
        served: vec![None; unaided.demands.len()],
        plan: Plan {
            bases: Vec::new(),
            decisions: unaided.reasons.iter().map(|&reason| Decision::Left(reason)).collect(),
            costs: std::mem::take(&mut unaided.costs),
        },
        constants,
        unaided,
    };
    planner.run()
}

struct Planner<'a> {
    target: &'a dyn Target,
    settings: &'a Settings,
    scale: Scale,
    doubt: f64,
    flow: &'a Flow<'a>,
    room: Room<'a>,
    unaided: Unaided,
    constants: Constants,
    /// For each constant, how many other bases have tried to serve it.
    tries: Vec<u8>,
    /// What each demand costs now, if a base serves it. A later base may still do better.
    served: Vec<Option<Price>>,
    plan: Plan,
}

impl Planner<'_> {
    fn run(mut self) -> Plan {
        // The bits of a positive float sort as it does. On a tie, a base that is used itself goes first.
        let ranked = |planner: &Self, base| {
            let offer = planner.offer(base)?;
            let promise = planner.promise(&offer);
            let is_used = offer.members.iter().any(|member| member.derivation == Derivation::Same);
            (promise > 0.0).then_some(((promise.to_bits(), is_used, Reverse(base)), offer))
        };
        let bases = self.constants.bases(self.target, &self.unaided).into_iter();
        let mut queue: BinaryHeap<_> =
            bases.filter_map(|base| Some(ranked(&self, base)?.0)).collect();
        while let Some(promised @ (.., Reverse(base))) = queue.pop() {
            match ranked(&self, base) {
                Some((rank, _)) if rank < promised => queue.push(rank),
                Some((_, offer)) => self.settle(&offer),
                None => {}
            }
        }
        self.finish()
    }

    /// Drops the bases that later ones put out of work, or all if the gain is too slight to count on.
    fn finish(mut self) -> Plan {
        let mut is_used = vec![false; self.plan.bases.len()];
        for decision in &self.plan.decisions {
            if let Decision::Hoisted { base, .. } = decision {
                is_used[*base] = true;
            }
        }
        let saved =
            |base: &Base| Price { bytes: base.bytes_saved, executed: base.instructions_saved };
        let saved: Price = self.plan.bases.iter().map(saved).sum();
        // Estimated frequencies are too rough for speed to make up for doubtful bytes.
        let saved = self.scale.weigh(saved).min(saved.bytes);
        let pays =
            !self.is_llc() || saved > self.settings.tuning.least_saving(self.flow.problem.steps());
        self.plan.retain(|base| pays && is_used[base]);
        self.plan
    }

    fn is_llc(&self) -> bool {
        self.settings.backend == Backend::Llc
    }
}
