//! What an embedder can count on: mistakes are errors, and every plan can be applied.

use consthoist::ir::{BlockId, Builder, InstId, Module, Opcode, Predicate, Type, Value};
use consthoist::target::{Access, Order, Role, by_name};
use consthoist::{
    Backend, Block, Constant, Decision, Goal, Options, Plan, PlanError, Point, Problem,
    ProblemError, Settings, Sharing, Step, Use, Variable, check, hoist, plan,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

const I64: Type = Type::I64;
const X: Value = Value::Param(0);
const WIDE: i64 = 0x0123_4567_89ab_cdef;

/// Each is followed by `ret 0`, in a function from `i64` to `i64`.
type Misuse = (&'static str, fn(&mut Builder<'_>));

#[rustfmt::skip]
const MISUSES: &[Misuse] = &[
    ("has its terminator", |b| b.ret(0)),
    ("does not end with a terminator", |b| _ = b.block("empty")),
    ("cannot be branched to", |b| { let next = b.block("next"); b.branch(0.into(), next, BlockId::ENTRY); b.switch_to(next) }),
    ("does not belong", |b| _ = b.binary(Opcode::Add, I64, b.param(1), 1)),
    ("does not belong", |b| _ = b.binary(Opcode::Add, I64, Value::Inst(InstId::new(9)), 1)),
    ("does not belong", |b| b.switch_to(BlockId::new(9))),
    ("does not belong", |b| _ = b.phi(BlockId::new(9), I64)),
    ("type i32, found i64", |b| _ = b.binary(Opcode::Add, Type::I32, X, 1)),
    ("found void", |b| { let nothing = b.call("g", Type::Void, &[]); b.binary(Opcode::Add, I64, nothing, 1); }),
    ("integer operation", |b| _ = b.binary(Opcode::Load, I64, X, X)),
    ("integer predicate", |b| _ = b.compare(Predicate::Oeq, I64, X, X)),
    ("cannot convert", |b| _ = b.cast(Opcode::ZExt, I64, X, Type::I32)),
    ("an integer or `ptr`", |b| _ = b.cast(Opcode::Trunc, I64, X, Type::Int(0))),
    ("an integer or `ptr`", |b| _ = b.alloca(Type::Void)),
    ("an integer or `ptr`", |b| { let block = Value::Block(b.block("b")); b.compare(Predicate::Eq, Type::Label, block, block); }),
    ("needs `inttoptr`", |b| _ = b.load(I64, 4096.into())),
    ("must follow a load or store", |b| b.volatile()),
    ("takes a phi", |b| b.add_incoming(X, 1, BlockId::ENTRY)),
    ("but has 0", |b| { let next = b.block("next"); b.jump(next); b.switch_to(next); b.phi(next, I64); }),
    ("does not dominate", |b| {
        let (side, end) = (b.block("side"), b.block("end"));
        b.branch(0.into(), side, end);
        b.switch_to(side);
        let sum = b.binary(Opcode::Add, I64, X, 1);
        b.jump(end);
        b.switch_to(end);
        b.binary(Opcode::Add, I64, sum, 1);
    }),
    ("same case twice", |b| { let to = b.block("to"); b.switch(Type::Int(8), 0.into(), &[(-1, to), (255, to)], to) }),
    ("takes an integer", |b| { let slot = b.alloca(I64); b.switch(Type::Ptr, slot, &[], BlockId::ENTRY) }),
    ("two signatures", |b| { b.call("g", I64, &[]); b.call("g", I64, &[(I64, X)]); }),
    ("two signatures", |b| _ = b.call("f", I64, &[])),
    ("two signatures", |b| _ = b.call("earlier", I64, &[])),
    ("must not be empty", |b| _ = b.call("", I64, &[])),
    ("must not hold a NUL", |b| _ = b.block("\0")),
];

fn define_nothing(module: &mut Module, name: &str) -> Result<(), consthoist::ir::Error> {
    let mut b = module.build(name, &[], Type::Void);
    b.ret_void();
    b.finish().map(drop)
}

#[test]
fn builder_misuse_is_an_error_that_leaves_the_module_as_it_was() {
    let mut module = Module::new();
    define_nothing(&mut module, "earlier").unwrap();
    let before = module.to_string();
    for (message, misuse) in MISUSES {
        let mut b = module.build("f", &[I64], I64);
        misuse(&mut b);
        b.ret(0);
        let error = b.finish().expect_err(message).to_string();
        assert!(error.contains(message), "wanted `{message}`, got `{error}`");
        assert_eq!(module.to_string(), before, "{message}");
    }
    let error = define_nothing(&mut module, "earlier").unwrap_err();
    assert_eq!(error.to_string(), "`@earlier` is defined twice");
    define_nothing(&mut module, "f").unwrap();
}

#[test]
fn built_code_prints_as_text_that_parses_before_and_after_the_pass() {
    let mut module = Module::new();
    let mut b = module.build("every kind", &[I64], I64);
    let [body, trap, exit] = ["loop body", "trap", "exit"].map(|name| b.block(name));
    let slot = b.alloca(I64);
    b.switch(I64, X, &[(1, body), (2, body)], trap);
    b.switch_to(trap);
    b.unreachable();
    b.switch_to(body);
    let (phi, address) = (b.phi(body, I64), b.offset(slot, 0));
    b.store(I64, WIDE + 1, address);
    b.volatile();
    let loaded = b.load(I64, address);
    let is_less = b.compare(Predicate::Slt, I64, loaded, WIDE);
    let chosen = b.select(is_less, I64, phi, WIDE + 2);
    let next = b.call("step", I64, &[(I64, chosen)]);
    b.branch(is_less, body, exit);
    for (value, from) in
        [(WIDE.into(), BlockId::ENTRY), (WIDE.into(), BlockId::ENTRY), (next, body)]
    {
        b.add_incoming(phi, value, from);
    }
    b.switch_to(exit);
    b.ret(next);
    b.finish().unwrap();
    let (before, target) = (module.to_string(), by_name("aarch64").unwrap());
    let options = Options { target: Some(&*target), ..Options::default() };
    assert_ne!(hoist(&mut module, &options).unwrap().bases, 0);
    check(before, module.to_string()).unwrap();
}

/// Blocks of two steps, each with these successors and this frequency, and uses of one constant.
fn problem(blocks: &[(&[usize], f64)], uses: &[(usize, usize, Role)]) -> Problem {
    let block = |&(successors, frequency): &(&[usize], f64)| Block {
        successors: successors.to_vec(),
        steps: vec![Step::default(); 2],
        frequency: Some(frequency),
        ..Block::default()
    };
    let user = |&(block, step, role): &(usize, usize, Role)| Use {
        at: Point { block, step },
        constant: Constant::int(WIDE, 64),
        role: Some(role),
    };
    Problem { blocks: blocks.iter().map(block).collect(), uses: uses.iter().map(user).collect() }
}

fn plan_simply(problem: &Problem) -> Result<Plan, ProblemError> {
    plan(problem, &*by_name("aarch64").unwrap(), &Settings::default())
}

fn base_blocks(problem: &Problem) -> Vec<usize> {
    plan_simply(problem).unwrap().bases.iter().map(|base| base.at.block).collect()
}

#[test]
fn a_malformed_problem_is_an_error() {
    let error = |spoil: fn(&mut Problem)| {
        let mut problem = problem(&[(&[1], 1.0), (&[], 1.0)], &[(1, 0, Role::Xor)]);
        spoil(&mut problem);
        plan_simply(&problem).unwrap_err()
    };
    assert_eq!(error(|p| p.blocks.clear()), ProblemError::NoBlocks);
    assert_eq!(error(|p| p.blocks[1].steps.clear()), ProblemError::NoSteps(1));
    assert_eq!(error(|p| p.blocks[1].successors.push(2)), ProblemError::UnknownSuccessor(1));
    assert_eq!(error(|p| p.blocks[1].frequency = Some(-1.0)), ProblemError::BadFrequency(1));
    assert_eq!(error(|p| p.blocks[0].frequency = Some(f64::NAN)), ProblemError::BadFrequency(0));
    assert_eq!(error(|p| p.uses[0].at.block = usize::MAX), ProblemError::UnknownPoint(0));
    assert_eq!(error(|p| p.uses[0].at.step = 2), ProblemError::UnknownPoint(0));
    assert_eq!(error(|p| p.uses[0].constant = Constant::int(1, 0)), ProblemError::BadWidth(0));
    assert_eq!(error(|p| p.uses[0].constant = Constant::int(1, 129)), ProblemError::BadWidth(0));
    let mix = |problem: &mut Problem| {
        problem.uses[0].role = Some(Role::Case);
        let root = Variable::new(0, 64, Point { block: 0, step: 0 });
        problem
            .uses
            .push(Use { constant: Constant::Relative { root, offset: 1 }, ..problem.uses[0] });
    };
    assert_eq!(error(mix), ProblemError::MixedSwitch(1));
}

#[test]
fn block_arguments_on_critical_and_repeated_edges_share_a_base() {
    let blocks: [(&[_], _); 3] = [(&[1, 2], 1.0), (&[1, 1, 2], 10.0), (&[], 1.0)];
    let arguments = [0, 1, 1].map(|from| (from, 1, Role::Assigned));
    let plan = plan_simply(&problem(&blocks, &arguments)).unwrap();
    assert_eq!(plan.bases.iter().map(|base| base.at.block).collect::<Vec<_>>(), [0]);
    assert!(plan.decisions.iter().all(|decision| matches!(decision, Decision::Hoisted { .. })));
}

#[test]
fn a_single_use_leaves_a_loop_only_for_a_colder_block() {
    let rarely = |frequency| {
        let blocks: [(&[_], _); 4] =
            [(&[1], 1.0), (&[1, 2, 3], 100.0), (&[1], frequency), (&[], 1.0)];
        problem(&blocks, &[(2, 0, Role::Xor)])
    };
    assert_eq!(base_blocks(&rarely(50.0)), [0]);
    assert_eq!(base_blocks(&rarely(0.5)), []);
    let mut one_instruction = rarely(50.0);
    one_instruction.uses[0].constant = Constant::int(0x1234, 64);
    assert_eq!(base_blocks(&one_instruction), [0]);
}

#[test]
fn the_costliest_constants_get_the_registers_that_are_left() {
    let usable = by_name("aarch64").unwrap().registers().usable;
    let mut problem =
        problem(&[(&[1], 1.0), (&[1, 2], 100.0), (&[], 1.0)], &[(1, 0, Role::Xor); 3]);
    problem.blocks[1].steps[1].live = usable - 1;
    problem.uses[0].constant = Constant::int(0x1234, 64);
    problem.uses[2].constant = Constant::int(0x7654_3219, 64);
    let bases = plan_simply(&problem).unwrap().bases;
    assert_eq!(
        bases.iter().map(|base| base.constant).collect::<Vec<_>>(),
        [Constant::int(WIDE, 64)]
    );
}

fn any_constant() -> impl Strategy<Value = Constant> {
    let bases = vec![
        0,
        -1,
        0x4002_1018,
        WIDE.into(),
        i64::MIN.into(),
        i64::MAX.into(),
        i128::MIN,
        i128::MAX,
    ];
    let value = (select(bases), 0..5_usize, 0..40_u32).prop_map(|(base, way, by)| {
        [base, base.wrapping_add(by.into()), !base, base.wrapping_neg(), base << by][way]
    });
    let bits = prop_oneof![4 => Just(64), 4 => Just(32), 1 => Just(128), 1 => 1..=128_u32];
    let offset = select(vec![0, 4, -8, 5000, i64::MIN, i64::MAX]);
    prop_oneof![
        4 => (bits, value).prop_map(|(bits, value)| Constant::Int { bits, value }),
        1 => offset.clone().prop_map(|offset| Constant::Private { offset }),
        3 => (select(vec![8, 32, 64]), 0..3_usize, offset.clone(), 0..9_i64).prop_map(|(bits, block, far, near)| {
            let root = Variable::new(bits, bits, Point { block, step: 0 });
            Constant::Relative { root, offset: far.wrapping_add(near << 3) }
        }),
        1 => (select(vec![0, usize::MAX]), offset).prop_map(|(id, offset)| Constant::Symbol { id, offset }),
    ]
}

fn any_role() -> impl Strategy<Value = Option<Role>> {
    use Role::*;
    let mut roles = vec![
        Add,
        Minuend,
        Mul,
        And,
        Or,
        Xor,
        ShiftAmount,
        Stored,
        Argument,
        Assigned,
        Other,
        Case,
        Case,
    ];
    roles.extend([Order::Equality, Order::Signed, Order::Unsigned].map(Compare));
    roles.extend([0, 1, 3, 4, 8, u32::MAX].map(|bytes| Address(Access { bytes })));
    prop::option::weighted(0.95, select(roles))
}

/// Well formed, but with the extremes of every field.
fn any_problem() -> impl Strategy<Value = Problem> {
    let step = (select(vec![0, 0, 0, 1, 2, 3, 11, u32::MAX]), prop::bool::weighted(0.1))
        .prop_map(|(live, is_call)| Step { live, is_call });
    let frequency = prop::option::of(select(vec![0.0, -0.0, 5e-324, 0.5, 1.0, 1e3, f64::MAX]));
    let block = (vec(any::<Index>(), 0..4), vec(step, 1..4), frequency, prop::bool::weighted(0.1));
    let user = (any::<[Index; 2]>(), any_constant(), any_role());
    (vec(block, 1..8), vec(user, 0..30)).prop_map(|(shapes, users)| {
        let (count, mut problem) = (shapes.len(), Problem::default());
        for (successors, steps, frequency, sealed) in shapes {
            let successors = successors.iter().map(|to| to.index(count)).collect();
            problem.blocks.push(Block { successors, steps, frequency, sealed });
        }
        for ([block, step], constant, role) in users {
            let block = block.index(count);
            let at = Point { block, step: step.index(problem.blocks[block].steps.len()) };
            problem.uses.push(Use { at, constant, role });
            // An empty plan is refused only if the problem is malformed, or for its length.
            if matches!(Plan::default().check(&problem), Err(PlanError::InvalidProblem(_))) {
                problem.uses.pop();
            }
        }
        problem
    })
}

fn any_plain_backend() -> impl Strategy<Value = Backend> {
    any::<[bool; 3]>().prop_map(|[within_block, down_dominators, out_of_loops]| {
        Backend::Plain(Sharing { within_block, down_dominators, out_of_loops })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_problem_gets_a_plan_that_can_be_applied(
        problem in any_problem(),
        target in select(consthoist::target::BUILT_IN).prop_map(|target| target.name),
        backend in prop_oneof![select(vec![Backend::Simple, Backend::Llc]), any_plain_backend()],
        goal in select(vec![Goal::Speed, Goal::Size]),
    ) {
        let settings = Settings { backend, goal, ..Settings::default() };
        plan(&problem, &*by_name(target)?, &settings)?.check(&problem)?;
    }
}

#[test]
fn each_kind_gets_a_base_in_some_random_problems() {
    let (mut runner, target) = (TestRunner::deterministic(), by_name("thumbv7m").unwrap());
    let (mut fields, mut cases, mut private) = (0, 0, 0);
    for _ in 0..1000 {
        let problem = any_problem().new_tree(&mut runner).unwrap().current();
        let settings = Settings { goal: Goal::Size, ..Settings::default() };
        let plan = plan(&problem, &*target, &settings).unwrap();
        plan.check(&problem).unwrap();
        let decided = problem.uses.iter().zip(&plan.decisions);
        for (item, _) in decided.filter(|(_, it)| matches!(it, Decision::Hoisted { .. })) {
            match (item.constant, item.role) {
                (Constant::Relative { .. }, Some(Role::Case)) => cases += 1,
                (Constant::Relative { .. }, _) => fields += 1,
                (Constant::Private { .. }, _) => private += 1,
                _ => {}
            }
        }
    }
    assert!(fields > 0 && cases > 0 && private > 0, "{fields}, {cases}, {private}");
}
