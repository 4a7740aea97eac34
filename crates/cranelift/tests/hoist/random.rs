//! Random functions give the same result before and after.

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Function;
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};
use cranelift_interpreter::step::ControlFlow;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::{TRIPLES, hoisted, isa_for, optimized, parse};

const CALLEE: &str = "function %callee(i64, i64) -> i64 {
block0(v0: i64, v1: i64):
    v2 = rotl v0, v1
    v3 = iadd v2, v1
    return v3
}";

/// Each computes `$y` from `$x` and the constant `$c`, or its low word `$w`.
const STEPS: &[&str] = &[
    "$y = iadd $x, $c",
    "$y = isub $c, $x",
    "$y = isub $x, $c",
    "$y = bxor $c, $x",
    "$a = imul $x, $c \n $y = iadd $a, $c",
    "$a = band $x, $c \n $y = rotl $x, $a",
    "$a = urem $x, $c \n $b = udiv $c, $c \n $y = iadd $a, $b",
    "$a = icmp ult $x, $c \n $y = select $a, $c, $x",
    "$a = ireduce.i32 $x \n $b = imul $a, $w \n $y = sextend.i64 $b",
    "$a = stack_addr.i64 ss0 \n store $c, $a \n $b = load.i64 $a \n $y = bxor $x, $b",
    "$y = call fn0($x, $c)",
];

/// Its steps, the block that it may branch to, and the constant that it passes there.
type Block = (Vec<(&'static str, i64)>, usize, i64);

fn constant() -> impl Strategy<Value = i64> {
    let seeds = vec![0x4002_1018, 0x0123_4567_89ab_cdef, -0x7654_3211];
    (select(seeds), 0..7_usize, 0..20_i64).prop_map(|(seed, way, by): (i64, _, _)| {
        [seed, seed, seed + by, !seed, -seed, seed << by, (seed as u64 >> by) as i64][way]
    })
}

/// Each block goes on to the next, or branches anywhere while a counter has bits left.
fn text(blocks: &[Block]) -> String {
    let mut text =
        "function %f(i64, i64) -> i64 {\n ss0 = explicit_slot 8\n fn0 = %callee(i64, i64) -> i64\n"
            .to_owned();
    text += "block0(v0: i64, v1: i64):\n jump block1(v0, v1)\n";
    let mut names = (2..).map(|number| format!("v{number}"));
    let mut fresh = || names.next().unwrap();
    for (index, (steps, to, argument)) in (1..).zip(blocks) {
        let (mut x, counter) = (fresh(), fresh());
        text += &format!("block{index}({x}: i64, {counter}: i64):\n");
        for &(step, constant) in steps {
            let [a, b, c, w, y] = [(); 5].map(|()| fresh());
            text += &format!("{c} = iconst.i64 {constant}\n{w} = iconst.i32 {}\n", constant as u32);
            let names = [("$a", &a), ("$b", &b), ("$c", &c), ("$w", &w), ("$x", &x), ("$y", &y)];
            text +=
                &names.iter().fold(format!("{step}\n"), |step, (from, to)| step.replace(from, to));
            x = y;
        }
        let ([one, less, c, sum], to) = ([(); 4].map(|()| fresh()), to % blocks.len() + 1);
        text += &format!("{one} = iconst.i64 1\n{less} = ushr {counter}, {one}\n");
        text += &format!("{c} = iconst.i64 {argument}\n{sum} = iadd {x}, {c}\n");
        let passed = if argument % 2 == 0 { sum } else { c };
        text += &format!(
            "brif {counter}, block{to}({passed}, {less}), block{}({x}, {less})\n",
            index + 1
        );
    }
    let (x, counter) = (fresh(), fresh());
    text + &format!("block{}({x}: i64, {counter}: i64):\n return {x}\n}}", blocks.len() + 1)
}

fn results(function: &Function) -> [DataValue; 4] {
    let callee = parse(CALLEE);
    [(1, 0), (-7, 1), (0x0123_4567_89ab_cdef, 5), (i64::MIN, 100)].map(|(x, counter)| {
        let mut functions = FunctionStore::default();
        functions.add("%f".into(), function);
        functions.add("%callee".into(), &callee);
        let mut interpreter =
            Interpreter::new(InterpreterState::default().with_function_store(functions));
        match interpreter.call_by_name("%f", &[DataValue::I64(x), DataValue::I64(counter)]) {
            Ok(ControlFlow::Return(values)) => values[0].clone(),
            other => panic!("{other:?}\n{function}"),
        }
    })
}

#[test]
fn hoisting_changes_no_result() {
    const CASES: usize = 150;
    let block = (vec((select(STEPS), constant()), 0..6), 0..8_usize, constant());
    let (programs, mut runner) = (vec(block, 1..7), TestRunner::deterministic());
    for isa in TRIPLES.map(isa_for) {
        let mut changed = 0;
        for case in 0..CASES {
            let source = parse(&text(&programs.new_tree(&mut runner).unwrap().current()));
            let expected = results(&source);
            // A front end may also skip the optimizer.
            let before = if case % 3 == 0 { source } else { optimized(source, &isa) };
            let (after, report) = hoisted(before, &isa);
            assert_eq!(results(&after), expected, "{after}\n{report}");
            changed += usize::from(!report.plan.bases.is_empty());
        }
        assert!(changed * 4 > CASES, "only {changed} changed on {}", isa.name());
    }
}
