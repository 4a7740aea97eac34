//! `consthoist cost FILE`: prints what each instruction is predicted to compile to.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use consthoist::ir::{BlockId, Function, InstId, Module, Name};
use consthoist::target::Cost;
use consthoist::{FunctionCost, InstCost, Options};
use serde_json::{Value, json};

use crate::printable::{count, printable};
use crate::{args, failure, files};

/// Where the comments start, on lines that are short enough.
const COMMENT_COLUMN: usize = 60;

#[derive(clap::Args)]
pub(crate) struct CostArgs {
    /// The .ll file to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Print JSON instead of annotated IR
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: args::TargetArg,
}

pub(crate) fn run(args: &CostArgs) -> Result<()> {
    let module = files::load(&args.file)?;
    let options = Options { target: args.target.get(), ..Options::default() };
    let costs = consthoist::cost(&module, &options)
        .map_err(|error| failure::untargeted(&files::name(&args.file), &error))?;
    let write = if args.json { write_json } else { write_annotated };
    files::print(|out| write(&module, &costs, out))
}

/// The source with comments added, which is still valid IR.
fn write_annotated(module: &Module, costs: &[FunctionCost], out: &mut dyn Write) -> io::Result<()> {
    let source = module.source();
    let mut copied = 0;
    for report in costs {
        let function = &module[report.function];
        out.write_all(&source[copied..function.span.start as usize])?;
        copied = function.span.start as usize;
        writeln!(out, "; total: {}", figures(report.cost, report.is_estimate))?;
        for &(header, copies) in &report.unroll_limits {
            let header = label(module, function[header].name);
            writeln!(out, "; loop {header}: its stores allow unrolling by at most {copies}")?;
        }
        for inst in &report.instructions {
            let end = function[inst.inst].span.end as usize;
            let text = &source[copied..end];
            let width = text.iter().rev().take_while(|&&byte| byte != b'\n').count();
            let padding = COMMENT_COLUMN.saturating_sub(width).max(1);
            out.write_all(text)?;
            write!(out, "{:padding$}; {}", "", comment(module, function, inst))?;
            // Whatever else is on the line must not become part of the comment.
            let next = source[end..].iter().find(|byte| !matches!(byte, b' ' | b'\t'));
            if !matches!(next, Some(b'\n' | b'\r' | b';')) {
                writeln!(out)?;
            }
            copied = end;
        }
    }
    out.write_all(&source[copied..])
}

fn comment(module: &Module, function: &Function, inst: &InstCost) -> String {
    let figures = figures(inst.cost, inst.is_estimate);
    match (inst.folded_into.map(|user| mention(module, function, user)), &inst.shuffle) {
        (Some(user), _) if inst.cost == Cost::FREE => format!("folded into {user}"),
        (Some(user), _) => format!("{figures}, folded into {user}"),
        (None, Some(sequence)) => format!("{figures}: {sequence}"),
        (None, None) => figures,
    }
}

fn figures(cost: Cost, is_estimate: bool) -> String {
    let figures = match cost {
        Cost::FREE => "free".to_owned(),
        Cost { bytes, instructions: 0 } => count(bytes, "byte"),
        _ => format!("{}, {}", count(cost.instructions, "instruction"), count(cost.bytes, "byte")),
    };
    if is_estimate { figures + " (estimate)" } else { figures }
}

/// An instruction's name, or its opcode if it has none.
fn mention(module: &Module, function: &Function, inst: InstId) -> String {
    match function[inst].name {
        Name::None => format!("the {}", function[inst].opcode.keyword()),
        name => label(module, name),
    }
}

/// A name that stays within a comment, even if it is quoted and spans lines.
fn label(module: &Module, name: Name) -> String {
    format!("%{}", printable(module.name(name).as_bytes()))
}

/// One function to a line, so that the whole report is never in memory at once.
fn write_json(module: &Module, costs: &[FunctionCost], out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\"functions\":[")?;
    for (index, report) in costs.iter().enumerate() {
        writeln!(out, "{}", if index == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, &function_json(module, report))?;
    }
    writeln!(out, "\n]}}")
}

fn function_json(module: &Module, report: &FunctionCost) -> Value {
    let function = &module[report.function];
    let instruction = |inst: &InstCost| {
        json!({
            "text": String::from_utf8_lossy(module.text(function[inst.inst].span)),
            "count": inst.cost.instructions,
            "bytes": inst.cost.bytes,
            "estimate": inst.is_estimate,
            // Parsed instructions are numbered in the order of the text.
            "folded_into": inst.folded_into.map(InstId::index),
            "shuffle": inst.shuffle,
        })
    };
    let limit = |&(header, copies): &(BlockId, u32)| {
        let header = module.name(function[header].name);
        json!({ "header": header, "unroll_limit": copies })
    };
    json!({
        "name": module.symbol_name(function.symbol),
        "count": report.cost.instructions,
        "bytes": report.cost.bytes,
        "estimate": report.is_estimate,
        "instructions": report.instructions.iter().map(instruction).collect::<Vec<_>>(),
        "loops": report.unroll_limits.iter().map(limit).collect::<Vec<_>>(),
    })
}
