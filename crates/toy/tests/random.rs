//! Random programs print the same with the pass, without it, and in an interpreter of their own.
//!
//! Some have more variables than there are registers, and all have constants that lie near each other.

use std::fmt::Write;

use consthoist_toy::compile;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const VARIABLES: usize = 30;
const MEMORY: u64 = 0x4000_17c0;

type Operator = (&'static str, fn(u64, u64) -> u64);

const OPERATORS: &[Operator] = &[
    ("+", u64::wrapping_add),
    ("-", u64::wrapping_sub),
    ("*", u64::wrapping_mul),
    ("/", |a, b| a.checked_div(b).unwrap_or(u64::MAX)),
    ("%", |a, b| a.checked_rem(b).unwrap_or(a)),
    ("&", |a, b| a & b),
    ("|", |a, b| a | b),
    ("^", |a, b| a ^ b),
    ("<<", |a, b| a.wrapping_shl(b as u32)),
    (">>", |a, b| a.wrapping_shr(b as u32)),
    ("==", |a, b| (a == b).into()),
    ("!=", |a, b| (a != b).into()),
    ("<", |a, b| (a < b).into()),
    ("<=", |a, b| (a <= b).into()),
    (">", |a, b| (a > b).into()),
    (">=", |a, b| (a >= b).into()),
    ("&&", |a, b| (a != 0 && b != 0).into()),
    ("||", |a, b| (a != 0 || b != 0).into()),
    // Repeated, to make them likelier, so that values do not decay to 0 and 1.
    ("+", u64::wrapping_add),
    ("^", |a, b| a ^ b),
];

#[derive(Clone, Debug)]
enum Expr {
    Number(u64),
    Variable(usize),
    /// A load of this many bytes at this offset.
    Load(usize, usize),
    Binary(Operator, Box<[Expr; 2]>),
    Call(Box<[Expr; 2]>),
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(usize, Expr),
    Swap(usize, usize),
    Store(usize, usize, Expr),
    Print(Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Repeat(u64, Vec<Statement>),
    Break,
    Continue,
}

fn number() -> impl Strategy<Value = u64> {
    let bases = vec![0, 1, 2048, 1 << 31, 0xffff_ffff, MEMORY, 0x9e37_79b9_7f4a_7c15, u64::MAX];
    (select(bases), 0..5, 0..64_u32, any::<u64>()).prop_map(|(base, way, by, any)| {
        [base, base.wrapping_add(by.into()), base << by, !base >> by, any][way as usize]
    })
}

fn place() -> impl Strategy<Value = (usize, usize)> {
    (select(vec![1, 2, 4, 8]), 0..120_usize)
}

fn expr(variables: usize) -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![
        4 => number().prop_map(Expr::Number),
        5 => (0..variables).prop_map(Expr::Variable),
        1 => place().prop_map(|(bytes, offset)| Expr::Load(bytes, offset)),
    ];
    leaf.prop_recursive(3, 12, 2, |inner| {
        let pair = [inner.clone(), inner].prop_map(Box::new);
        prop_oneof![
            20 => (select(OPERATORS), pair.clone()).prop_map(|(op, pair)| Expr::Binary(op, pair)),
            1 => pair.prop_map(Expr::Call),
        ]
    })
}

fn statement(variables: usize) -> impl Strategy<Value = Statement> {
    let leaf = prop_oneof![
        20 => (0..variables, expr(variables)).prop_map(|(to, value)| Statement::Assign(to, value)),
        3 => (0..variables, 0..variables).prop_map(|(a, b)| Statement::Swap(a, b)),
        4 => (place(), expr(variables)).prop_map(|((bytes, at), value)| Statement::Store(bytes, at, value)),
        1 => expr(variables).prop_map(Statement::Print),
        1 => Just(Statement::Break),
        1 => Just(Statement::Continue),
    ];
    leaf.prop_recursive(3, 60, 4, move |inner| {
        let block = |most| vec(inner.clone(), 0..most);
        prop_oneof![
            (expr(variables), block(5), block(3))
                .prop_map(|(test, yes, no)| Statement::If(test, yes, no)),
            (0..5_u64, block(8)).prop_map(|(trips, body)| Statement::Repeat(trips, body)),
        ]
    })
}

/// Sets some variables, works on them in a loop, and prints them.
fn program() -> impl Strategy<Value = Vec<Statement>> {
    select(vec![3, 8, 20, VARIABLES]).prop_flat_map(|count| {
        (vec(expr(count), count), vec(statement(count), 1..6)).prop_map(move |(starts, body)| {
            let starts = (0..).zip(starts).map(|(to, start)| Statement::Assign(to, start));
            let prints = (0..count).map(|index| Statement::Print(Expr::Variable(index)));
            starts.chain([Statement::Repeat(5, body)]).chain(prints).collect()
        })
    })
}

fn spell(expr: &Expr) -> String {
    match expr {
        Expr::Number(value) => format!("{value:#x}"),
        Expr::Variable(index) => format!("v{index}"),
        Expr::Load(bytes, offset) => format!("load{}({MEMORY:#x} + {offset})", 8 * bytes),
        Expr::Binary((op, _), pair) => format!("({} {op} {})", spell(&pair[0]), spell(&pair[1])),
        Expr::Call(pair) => format!("f({}, {})", spell(&pair[0]), spell(&pair[1])),
    }
}

fn spell_block(block: &[Statement]) -> String {
    let line = |statement: &Statement| match statement {
        Statement::Assign(to, value) => format!("v{to} = {};\n", spell(value)),
        Statement::Swap(a, b) => format!("if 1 {{ let t = v{a}; v{a} = v{b}; v{b} = t; }}\n"),
        Statement::Store(bytes, offset, value) => {
            format!("store{}({MEMORY:#x} + {offset}, {});\n", 8 * bytes, spell(value))
        }
        Statement::Print(value) => format!("print({});\n", spell(value)),
        Statement::If(test, yes, no) => {
            format!(
                "if {} {{\n{}}} else {{\n{}}}\n",
                spell(test),
                spell_block(yes),
                spell_block(no)
            )
        }
        Statement::Repeat(trips, body) => {
            format!("let i = 0; while i < {trips} {{ i += 1;\n{}}}\n", spell_block(body))
        }
        Statement::Break => "break;\n".to_owned(),
        Statement::Continue => "continue;\n".to_owned(),
    };
    block.iter().map(line).collect()
}

struct Interpreter {
    variables: [u64; VARIABLES],
    memory: [u8; 128],
    output: String,
}

impl Interpreter {
    fn value(&self, expr: &Expr) -> u64 {
        match expr {
            Expr::Number(value) => *value,
            Expr::Variable(index) => self.variables[*index],
            Expr::Load(bytes, offset) => {
                let highest_first = self.memory[*offset..][..*bytes].iter().rev();
                highest_first.fold(0, |word, &byte| word << 8 | u64::from(byte))
            }
            Expr::Binary((_, apply), pair) => apply(self.value(&pair[0]), self.value(&pair[1])),
            Expr::Call(pair) => self.value(&pair[1]).wrapping_sub(self.value(&pair[0])),
        }
    }

    /// Runs a block. An `Err` is the `break` or `continue` that ended it.
    fn run<'b>(&mut self, block: &'b [Statement]) -> Result<(), &'b Statement> {
        for statement in block {
            match statement {
                Statement::Assign(to, value) => self.variables[*to] = self.value(value),
                Statement::Swap(a, b) => self.variables.swap(*a, *b),
                Statement::Store(bytes, offset, value) => {
                    let word = self.value(value).to_le_bytes();
                    self.memory[*offset..][..*bytes].copy_from_slice(&word[..*bytes]);
                }
                Statement::Print(value) => {
                    let value = self.value(value);
                    writeln!(self.output, "{value}").unwrap();
                }
                Statement::If(test, yes, no) => {
                    self.run(if self.value(test) != 0 { yes } else { no })?;
                }
                Statement::Repeat(trips, body) => {
                    _ = (0..*trips).any(|_| matches!(self.run(body), Err(Statement::Break)));
                }
                Statement::Break | Statement::Continue => return Err(statement),
            }
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_programs_agree(block in program()) {
        let mut interpreter =
            Interpreter { variables: [0; VARIABLES], memory: [0; 128], output: String::new() };
        interpreter.run(&block).unwrap();
        let lets: String = (0..VARIABLES).map(|index| format!("let v{index} = 0; ")).collect();
        let body = spell_block(&block);
        let source = format!("fn f(a, b) {{ return b - a; }}\nfn main() {{ {lets}\n{body}}}");
        for hoist in [false, true] {
            let run = compile(&source, hoist).unwrap().program.run(10_000_000);
            prop_assert_eq!((&run.output, run.fault), (&interpreter.output, None), "{}", source);
        }
    }
}
