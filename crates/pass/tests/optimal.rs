//! On small random problems, the placement of a constant is the best that brute force finds.
//!
//! The search tries every set of points. It shares no code with the planner, not even dominance.

use consthoist::target::{Build, Cost, Imm, Literal, Registers, Role, Target};
use consthoist::{Block, Constant, Decision, Goal, Point, Problem, Settings, Step, Use, plan};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const REGISTERS: u32 = 8;

/// A machine on which the constant takes so many instructions, and no register survives a call.
struct Machine(u32);

impl Target for Machine {
    fn registers(&self) -> Registers {
        Registers { bits: 64, usable: REGISTERS, saved: 0, save: Cost::FREE }
    }

    fn build(&self, imm: Imm) -> Build {
        (Cost::one(4) * if imm.fits_signed(12) { 1 } else { self.0 }).into()
    }

    fn literal(&self, _: Role, imm: Imm) -> Literal {
        Literal::register(imm)
    }
}

/// Any graph, with any frequencies: irreducible loops and unreachable blocks included.
fn problem() -> impl Strategy<Value = Problem> {
    let step = prop_oneof![
        14 => Just(Step::default()),
        1 => Just(Step { live: REGISTERS, is_call: false }),
        1 => Just(Step { live: 0, is_call: true }),
    ];
    let frequency = select(vec![0.0, 1.0, 2.0, 3.0, 5.0, 8.0, 20.0, 100.0]);
    let odds = prop::bool::weighted;
    let block = (odds(0.75), vec(any::<Index>(), 0..3), vec(step, 1..3), frequency, odds(0.08));
    let user = (any::<[Index; 2]>(), select(vec![Role::Xor, Role::Xor, Role::Assigned]));
    (vec(block, 1..8), vec(user, 1..8)).prop_map(|(shapes, users)| {
        let (count, mut problem) = (shapes.len(), Problem::default());
        for (next, (falls_through, jumps, steps, frequency, sealed)) in (1..).zip(shapes) {
            let jumps = jumps.iter().map(|to| to.index(count));
            let successors = jumps.chain((falls_through && next < count).then_some(next)).collect();
            problem.blocks.push(Block { successors, steps, frequency: Some(frequency), sealed });
        }
        for ([block, step], role) in users {
            let block = block.index(count);
            let at = Point { block, step: step.index(problem.blocks[block].steps.len()) };
            problem.uses.push(Use {
                at,
                constant: Constant::int(0x1234_5678, 64),
                role: Some(role),
            });
        }
        problem
    })
}

fn points(problem: &Problem) -> impl Iterator<Item = Point> {
    let blocks = problem.blocks.iter().enumerate();
    blocks.flat_map(|(block, shape)| (0..shape.steps.len()).map(move |step| Point { block, step }))
}

fn leads_to(problem: &Problem, from: Point, to: Point) -> bool {
    let block = &problem.blocks[from.block];
    if from.step + 1 < block.steps.len() {
        return to == Point { step: from.step + 1, ..from };
    }
    to.step == 0 && block.successors.contains(&to.block)
}

/// The instructions that can run on the way to `end` since `start` was last passed, or ever.
fn on_the_way(problem: &Problem, start: Option<Point>, end: Point) -> Vec<Point> {
    let (mut found, mut work) = (Vec::new(), vec![end]);
    while let Some(to) = work.pop() {
        for from in points(problem).filter(|&from| Some(to) != start && leads_to(problem, from, to))
        {
            if !found.contains(&from) {
                found.push(from);
                work.push(from);
            }
        }
    }
    found
}

/// Whether a base at `base` is always in a register when `user` needs it.
fn can_serve(problem: &Problem, base: Point, user: Point) -> bool {
    const ENTRY: Point = Point { block: 0, step: 0 };
    let is_reachable = |point| point == ENTRY || on_the_way(problem, None, point).contains(&ENTRY);
    let is_open = |point: Point| is_reachable(point) && !problem.blocks[point.block].sealed;
    let is_full = |point: Point| problem.blocks[point.block].steps[point.step] != Step::default();
    let between = on_the_way(problem, Some(base), user);
    let dominates = base == ENTRY || user != ENTRY && !between.contains(&ENTRY);
    let has_room = !between.into_iter().any(|point| is_full(point) && is_reachable(point));
    is_open(base) && is_open(user) && dominates && has_room
}

/// What `goal` minimizes, and then what breaks ties.
fn cost(
    problem: &Problem,
    (length, goal): (u32, Goal),
    bases: impl Iterator<Item = Point>,
    is_served: impl Fn(usize) -> bool,
) -> (u32, u32) {
    let uses = problem.uses.iter().enumerate().map(|(index, user)| {
        let copy = u32::from(user.role == Some(Role::Assigned));
        (user.at, if is_served(index) { copy } else { length })
    });
    let (mut executed, mut written) = (0, 0);
    for (at, instructions) in bases.map(|at| (at, length)).chain(uses) {
        executed += instructions * problem.blocks[at.block].frequency.unwrap() as u32;
        written += instructions;
    }
    if goal == Goal::Speed { (executed, written) } else { (written, 0) }
}

fn least_cost(problem: &Problem, measure: (u32, Goal)) -> (u32, u32) {
    let served_from = |base| {
        let users = problem.uses.iter().enumerate();
        users.map(|(index, user)| u32::from(can_serve(problem, base, user.at)) << index).sum()
    };
    let choices: Vec<(Point, u32)> =
        points(problem).map(|at| (at, served_from(at))).filter(|&(_, users)| users != 0).collect();
    let cost_of = |set: u32| {
        let chosen = (0..choices.len()).filter(|n| set >> n & 1 == 1).map(|n| choices[n]);
        let served = chosen.clone().fold(0, |all, (_, users)| all | users);
        cost(problem, measure, chosen.map(|(at, _)| at), |user| served >> user & 1 == 1)
    };
    (0..1 << choices.len()).map(cost_of).min().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn placement_is_optimal(
        problem in problem(),
        length in 1..5_u32,
        goal in select(vec![Goal::Speed, Goal::Speed, Goal::Size]),
    ) {
        let plan = plan(&problem, &Machine(length), &Settings { goal, ..Settings::default() })?;
        for (user, decision) in problem.uses.iter().zip(&plan.decisions) {
            if let Decision::Hoisted { base, .. } = *decision {
                prop_assert!(can_serve(&problem, plan.bases[base].at, user.at), "{plan:?}");
            }
        }
        let is_served = |user: usize| matches!(plan.decisions[user], Decision::Hoisted { .. });
        let planned = cost(&problem, (length, goal), plan.bases.iter().map(|base| base.at), is_served);
        prop_assert_eq!(planned, least_cost(&problem, (length, goal)), "{:?}", plan);
    }
}
