//! What a compiler with its own back end is given: sharing, liveness, a check and an explanation.

use consthoist::target::{Access, Derivation, Role, by_name};
use consthoist::{
    Backend, Block, Constant, Decision, Goal, Liveness, Plan, PlanError, Point, Problem,
    ProblemError, Reason, Settings, Sharing, Step, Use, Variable, plan,
};

const WIDE: i64 = 0x0123_4567_89ab_cdef;

fn at(block: usize, step: usize) -> Point {
    Point { block, step }
}

/// An entry, a loop and an exit of three steps each, with a use of `WIDE` plus an offset at each point.
fn problem(uses: &[(Point, i64)]) -> Problem {
    let block = |successors: &[usize]| Block {
        successors: successors.to_vec(),
        steps: vec![Step::default(); 3],
        ..Block::default()
    };
    let item = |&(at, offset): &(Point, i64)| Use {
        at,
        constant: Constant::int(WIDE + offset, 64),
        role: Some(Role::Xor),
    };
    Problem {
        blocks: vec![block(&[1]), block(&[1, 2]), block(&[])],
        uses: uses.iter().map(item).collect(),
    }
}

fn plan_for(problem: &Problem, backend: Backend, goal: Goal) -> Plan {
    let settings = Settings { backend, goal, ..Settings::default() };
    plan(problem, &*by_name("aarch64").unwrap(), &settings).unwrap()
}

#[test]
fn what_the_back_end_does_unaided_is_not_hoisted() {
    let nothing = Sharing::default();
    let cases: [(&[_], _); 3] = [
        (&[(at(0, 0), 0), (at(0, 1), 0)], Sharing { within_block: true, ..nothing }),
        (&[(at(0, 0), 0), (at(2, 1), 0)], Sharing { down_dominators: true, ..nothing }),
        (&[(at(1, 0), 0)], Sharing { out_of_loops: true, ..nothing }),
    ];
    for (uses, sharing) in cases {
        let decision =
            |sharing| plan_for(&problem(uses), Backend::Plain(sharing), Goal::Speed).decisions[0];
        assert_eq!(decision(sharing), Decision::Left(Reason::AlreadyShared), "{sharing:?}");
        assert!(matches!(decision(nothing), Decision::Hoisted { .. }), "{sharing:?}");
    }
    let further = plan_for(&problem(cases[1].0), Backend::Plain(cases[0].1), Goal::Size);
    assert_eq!(further.bases[0].bytes_saved, 16.0);
}

#[test]
fn a_slight_gain_is_not_worth_changing_a_long_function_unless_the_back_end_is_simple() {
    let mut problem = problem(&[(at(0, 0), 0), (at(0, 1), 8)]);
    problem.blocks[2].steps.resize(1000, Step::default());
    let bases = |backend| plan_for(&problem, backend, Goal::Size).bases.len();
    assert_eq!([Backend::Simple, Backend::Plain(Sharing::default())].map(bases), [1, 0]);
}

/// Three neighbours, the last of which must stay a literal.
fn planned() -> (Problem, Plan) {
    let mut problem = problem(&[(at(1, 1), 0), (at(1, 2), 8), (at(2, 0), 16)]);
    problem.uses[2].role = None;
    let plan = plan_for(&problem, Backend::Plain(Sharing::default()), Goal::Speed);
    (problem, plan)
}

#[test]
fn a_corrupted_plan_is_rejected() {
    use Derivation::{Add, Same};
    use PlanError::*;
    let error = |spoil: fn(&mut Problem, &mut Plan)| {
        let (mut problem, mut plan) = planned();
        assert_eq!(plan.check(&problem), Ok(()));
        spoil(&mut problem, &mut plan);
        plan.check(&problem).unwrap_err()
    };
    fn hoisted(base: usize, derivation: Derivation, at: Point) -> Decision {
        Decision::Hoisted { base, derivation, at }
    }
    assert_eq!(error(|problem, _| problem.blocks.clear()), InvalidProblem(ProblemError::NoBlocks));
    assert_eq!(error(|_, plan| plan.decisions.truncate(2)), WrongLength);
    assert_eq!(error(|_, plan| plan.bases[0].at = at(0, 3)), MisplacedBase(0));
    assert_eq!(error(|problem, _| problem.blocks[0].sealed = true), MisplacedBase(0));
    assert_eq!(error(|_, plan| plan.bases.push(plan.bases[0])), UnusedBase(1));
    assert_eq!(error(|_, plan| plan.bases[0].at = at(2, 0)), NotDominated(0));
    assert_eq!(error(|_, plan| plan.bases[0].constant = Constant::int(WIDE, 60)), WrongValue(0));
    assert_eq!(error(|_, plan| plan.decisions[0] = hoisted(1, Same, at(1, 1))), UnknownBase(0));
    assert_eq!(error(|_, plan| plan.decisions[0] = hoisted(0, Same, at(9, 0))), MisplacedUse(0));
    assert_eq!(error(|_, plan| plan.decisions[0] = hoisted(0, Same, at(1, 2))), NotDominated(0));
    assert_eq!(error(|_, plan| plan.decisions[1] = hoisted(0, Add(9), at(1, 2))), WrongValue(1));
    assert_eq!(
        error(|_, plan| plan.decisions[2] = hoisted(0, Add(16), at(2, 0))),
        MustStayLiteral(2)
    );
}

/// Eight far fields of a pointer that the loop defines, and a switch on that with eight wide cases.
fn fields_and_cases() -> (Problem, Plan) {
    let mut problem = problem(&[]);
    let root = Variable::new(7, 64, at(1, 1));
    let item = |at, role, offset| Use {
        at,
        constant: Constant::Relative { root, offset },
        role: Some(role),
    };
    let load = Role::Address(Access { bytes: 4 });
    problem.uses.extend((0..8).map(|n| item(at(2, 0), load, 0x12_3450 + 4 * n)));
    problem.uses.extend((0..8).map(|n| item(at(2, 2), Role::Case, -0x4001_0400 - 0x400 * n)));
    let plan = plan_for(&problem, Backend::Simple, Goal::Size);
    (problem, plan)
}

#[test]
fn a_corrupted_field_or_switch_is_rejected() {
    let error = |spoil: fn(&mut Plan)| {
        let (problem, mut plan) = fields_and_cases();
        assert_eq!(
            (plan.check(&problem), plan.bases.len()),
            (Ok(()), 2),
            "{}",
            plan.explain(&problem)
        );
        spoil(&mut plan);
        plan.check(&problem).unwrap_err()
    };
    fn derive(decision: &mut Decision, way: Derivation) {
        let Decision::Hoisted { derivation, .. } = decision else { panic!("{decision:?}") };
        *derivation = way;
    }
    assert_eq!(error(|plan| plan.bases[1].at = at(1, 0)), PlanError::EarlyBase(1));
    assert_eq!(
        error(|plan| derive(&mut plan.decisions[3], Derivation::Add(1))),
        PlanError::WrongValue(3)
    );
    assert_eq!(
        error(|plan| derive(&mut plan.decisions[8], Derivation::Shl(1))),
        PlanError::WrongValue(8)
    );
    assert_eq!(
        error(|plan| derive(&mut plan.decisions[9], Derivation::Lshr(1))),
        PlanError::SplitSwitch(9)
    );
    assert_eq!(
        error(|plan| plan.decisions[9] = Decision::Left(Reason::NoGain)),
        PlanError::SplitSwitch(9)
    );
}

#[test]
fn a_plan_reads_as_its_bases_and_what_was_left() {
    let (problem, plan) = planned();
    insta::assert_snapshot!(plan.explain(&problem), @"
    base 0 at block 0, step 2: 0x123456789abcdef, saves 12 bytes and 52.0 instructions a call
      use 0 at block 1, step 1: 0x123456789abcdef = base
      use 1 at block 1, step 2: 0x123456789abcdf7 = base + 8
    left as they are:
      use 2 at block 2, step 0: 0x123456789abcdff: must stay literal
    ");
}

#[test]
fn pressure_follows_values_round_a_loop_and_across_a_call() {
    let mut problem = problem(&[]);
    problem.blocks[1].steps[1].is_call = true;
    let [kept, first, unused, counter, pair, next, undefined] = [70, 60, 50, 40, 30, 20, 10];
    let mut liveness = Liveness::default();
    let reads = [
        (next, at(2, 2)),
        (next, at(1, 2)),
        (pair, at(1, 1)),
        (counter, at(1, 0)),
        (kept, at(1, 0)),
        (undefined, at(1, 0)),
        (first, at(0, 2)),
    ];
    reads.into_iter().for_each(|(value, at)| liveness.read(value, at));
    [kept, first, unused].into_iter().for_each(|value| liveness.parameter(value, 0, 1));
    liveness.parameter(counter, 1, 1);
    liveness.define(pair, at(1, 0), 2);
    liveness.define(next, at(1, 1), 1);
    liveness.fill(&mut problem).unwrap();
    let live = |block: &Block| block.steps.iter().map(|step| step.live).collect::<Vec<_>>();
    assert_eq!(
        problem.blocks.iter().map(live).collect::<Vec<_>>(),
        [[2, 2, 2], [2, 1, 2], [1, 1, 1]]
    );
}

#[test]
fn a_value_out_of_place_or_defined_twice_is_an_error() {
    let error = |describe: fn(&mut Liveness)| {
        let mut liveness = Liveness::default();
        liveness.define(7, at(0, 0), 1);
        describe(&mut liveness);
        liveness.fill(&mut problem(&[])).unwrap_err()
    };
    assert_eq!(error(|it| it.read(7, at(0, 3))), ProblemError::MisplacedValue(7));
    assert_eq!(error(|it| it.parameter(8, 3, 1)), ProblemError::MisplacedValue(8));
    assert_eq!(error(|it| it.define(7, at(1, 0), 1)), ProblemError::RedefinedValue(7));
}

#[test]
fn floats_are_served_by_the_table_and_by_nothing_else() {
    let mut problem = problem(&[0, 1, 2].map(|step| (at(1, step), 0)));
    for (item, value) in problem.uses.iter_mut().zip([1.1_f32, 2.3, 4.7]) {
        (item.constant, item.role) =
            (Constant::Float { bits: 32, value: value.to_bits().into() }, Some(Role::Other));
    }
    let settings = Settings { goal: Goal::Size, ..Settings::default() };
    let mut plan = plan(&problem, &*by_name("riscv32imafc").unwrap(), &settings).unwrap();
    assert_eq!(plan.check(&problem), Ok(()));
    assert_eq!(
        plan.explain(&problem),
        "\
base 0 at block 1, step 0: the table, saves 10 bytes and 32.0 instructions a call
  use 0 at block 1, step 0: 1.1: loaded from base
  use 1 at block 1, step 1: 2.3: loaded from base
  use 2 at block 1, step 2: 4.7: loaded from base
"
    );
    plan.bases[0].constant = problem.uses[0].constant;
    assert_eq!(plan.check(&problem), Err(PlanError::WrongValue(0)));
    problem.uses[1].constant = Constant::Float { bits: 16, value: 1 };
    assert_eq!(plan.check(&problem), Err(ProblemError::BadWidth(1).into()));
}
