//! Checks that `consthoist cost` predicts what llc emits for small functions, at least as well as
//! LLVM's own cost model.
//!
//! Each suite generates a module of functions that do one operation each. The output is a table of
//! how often the predicted instruction count matches llc's, by target and suite.

mod assembly;
mod suites;

use anyhow::{Context, Result, ensure};
use consthoist_target::{BUILT_IN, BuiltIn, Opcode, Operation, Type, for_triple};
use serde_json::Value;

use super::Args;
use crate::progress;
use crate::tool::Tool;
use assembly::Size;
use suites::Suite::{self, Immediate, Scalar, Shuffle, Vector};

/// A built-in target, and the suites that apply to it.
struct Cpu {
    target: BuiltIn,
    /// The width in bits of the widest integer that the target passes in registers.
    widest: u32,
    suites: Vec<Suite>,
}

/// The targets to score. Every target materializes constants, so all get the `Immediate` suite. The
/// other suites apply only where the cost model has rules for them.
fn cpus() -> Result<Vec<Cpu>> {
    let v3 = BUILT_IN.iter().filter(|target| target.name == "x86_64").map(|&(mut target)| {
        (target.name, target.cpu) = ("x86-64-v3", "x86-64-v3");
        target
    });
    let describe = |target: BuiltIn| {
        let model = for_triple(target.triple, target.cpu, target.features)?;
        let suites = [
            (Scalar, model.rule(Operation::new(Opcode::Add, Type::integer(32))).is_some()),
            (Vector, model.legal_types().vector_bits > 0),
            (Immediate, true),
            (Shuffle, model.shuffles().is_some()),
        ];
        let suites = suites.into_iter().filter_map(|(suite, applies)| applies.then_some(suite));
        // SystemZ passes a double-width integer in memory, and not in a register pair.
        let widest = model.registers().bits * if target.name == "s390x" { 1 } else { 2 };
        Ok(Cpu { target, widest, suites: suites.collect() })
    };
    BUILT_IN.iter().copied().chain(v3).map(describe).collect()
}

/// The accuracy of the predictions on one suite. `exact`, `within_one` and `llvm_exact` are
/// percentages of the functions, by instruction count.
struct Score {
    functions: usize,
    exact: f64,
    within_one: f64,
    llvm_exact: f64,
    /// The total error in bytes, as a percentage of the bytes emitted, over the functions without a
    /// constant pool.
    byte_error: f64,
}

pub(super) fn run(_: &Args) -> Result<String> {
    let cpus = cpus()?;
    let jobs: Vec<_> =
        cpus.iter().flat_map(|cpu| cpu.suites.iter().map(move |&suite| (cpu, suite))).collect();
    let scores = progress::each("costs", &jobs, |&(cpu, suite)| score(cpu, suite))?;
    println!("| Target | Suite | Functions | Exact | Within one | LLVM, exact | Error in bytes |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    for (&(cpu, suite), score) in jobs.iter().zip(&scores) {
        let Score { functions, exact, within_one, byte_error, llvm_exact } = score;
        // LLVM's cost model does not price the materialization of a constant operand.
        let llvm = if suite == Immediate { String::new() } else { format!("{llvm_exact:.1}%") };
        println!(
            "| {} | {suite:?} | {functions} | {exact:.1}% | {within_one:.1}% | {llvm} | {byte_error:.0}% |",
            cpu.target.name
        );
    }
    for (&(cpu, suite), score) in jobs.iter().zip(&scores) {
        let floor = suite.floor().max(score.llvm_exact);
        ensure!(score.exact >= floor, "{suite:?} on {} is below {floor:.1}%", cpu.target.name);
    }
    Ok(format!("{} functions", scores.iter().map(|score| score.functions).sum::<usize>()))
}

fn score(cpu: &Cpu, suite: Suite) -> Result<Score> {
    // The first function only returns. Its predicted cost is subtracted from every other
    // prediction.
    let mut module = format!("target triple = \"{}\"\n", cpu.target.triple);
    let functions = suite.functions(cpu.widest);
    for (index, function) in [suites::Function::empty()].iter().chain(&functions).enumerate() {
        module += &function.definition(index);
    }
    let BuiltIn { cpu: processor, features, .. } = cpu.target;
    let attributes = format!(r#""target-cpu"="{processor}" "target-features"="{features}""#);
    module += &format!("attributes #0 = {{ nounwind {attributes} }}\n");

    let (emitted, ours, llvm_counts) =
        (assembly::compile(&module)?, our_predictions(&module)?, llvm_predictions(&module)?);
    let lengths = [emitted.len(), ours.len(), llvm_counts.len()];
    ensure!(lengths == [functions.len() + 1; 3], "a tool left functions out: {lengths:?}");
    let (mut errors, mut llvm_is_right) = (Vec::new(), Vec::new());
    let (mut bytes, mut bytes_missed) = (0, 0);
    for ((code, predicted), llvm) in emitted.iter().zip(&ours).zip(llvm_counts).skip(1) {
        let Some(code) = code else { continue };
        errors.push(predicted.count.abs_diff(code.size.count + ours[0].count));
        llvm_is_right.push(llvm == code.size.count);
        if !code.has_pool {
            bytes += code.size.bytes;
            bytes_missed += predicted.bytes.abs_diff(code.size.bytes + ours[0].bytes);
        }
    }
    ensure!(errors.len() * 3 > functions.len(), "too few functions count on {}", cpu.target.name);
    Ok(Score {
        functions: errors.len(),
        exact: percent(errors.iter().map(|&error| error == 0)),
        within_one: percent(errors.iter().map(|&error| error <= 1)),
        byte_error: 100.0 * bytes_missed as f64 / bytes as f64,
        llvm_exact: percent(llvm_is_right.into_iter()),
    })
}

fn percent(outcomes: impl ExactSizeIterator<Item = bool>) -> f64 {
    let all = outcomes.len() as f64;
    100.0 * outcomes.filter(|&outcome| outcome).count() as f64 / all
}

/// Our prediction for each function.
fn our_predictions(module: &str) -> Result<Vec<Size>> {
    let report = Tool::consthoist().flags("cost --json").input(module).bytes()?;
    let report: Value = serde_json::from_slice(&report)?;
    let size = |function: &Value| {
        Some(Size { count: function["count"].as_u64()?, bytes: function["bytes"].as_u64()? })
    };
    let sizes = report["functions"].as_array().and_then(|all| all.iter().map(size).collect());
    sizes.context("the report has the wrong shape")
}

/// LLVM's prediction for each function, without its return.
fn llvm_predictions(module: &str) -> Result<Vec<u64>> {
    let flags = "-passes=print<cost-model> -cost-kind=code-size -disable-output";
    let report =
        String::from_utf8(Tool::new("opt-22").flags(flags).input(module).attempt()?.stderr)?;
    let cost = |line: &str| -> Option<u64> {
        let (_, rest) = line.split_once("cost of ").filter(|_| !line.contains(" ret "))?;
        rest.split(' ').next()?.parse().ok()
    };
    let functions = report.split("Printing analysis").skip(1);
    Ok(functions.map(|function| function.lines().filter_map(cost).sum()).collect())
}
