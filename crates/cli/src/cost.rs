//! `consthoist cost FILE`: prints what each instruction is predicted to compile to.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use consthoist::ir::{BlockId, Function, InstId, Module, Name};
use consthoist::target::Cost;
use consthoist::{FunctionCost, InstCost, Options};
use serde::Serialize;

use crate::files::Spool;
use crate::printable::{count, printable};
use crate::{args, failure, files};

/// The column at which a cost comment starts, unless the instruction reaches past it.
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
    let options = Options { target: args.target.get(), ..Options::default() };
    let (mut spool, mut copied) = (Spool::new(), 0);
    let source = files::for_each_function(&args.file, |module, _| {
        let costs = consthoist::cost(module, &options)
            .map_err(|error| failure::no_target(&files::name(&args.file), &error))?;
        let is_first = spool.whole().is_empty();
        let mut write = |report, out: &mut dyn Write| match args.json {
            true => write_json(module, report, is_first, out),
            false => write_annotated(module, report, &mut copied, out),
        };
        spool.add(|out| costs.iter().try_for_each(|report| write(report, out))).map(drop)
    })?;
    let (start, end): (&[u8], &[u8]) =
        if args.json { (b"{\"functions\":[", b"\n]}\n") } else { (b"", &source[copied..]) };
    files::print(|out| {
        out.write_all(start)?;
        spool.copy(&spool.whole(), out)?;
        out.write_all(end)
    })
}

/// Copies the source from offset `copied` through a function's last instruction, adding each cost
/// as a comment so that the text stays valid IR. Advances `copied`.
fn write_annotated(
    module: &Module,
    report: &FunctionCost,
    copied: &mut usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (source, function) = (module.source(), &module[report.function]);
    let mut take_to = |end: u32| &source[std::mem::replace(copied, end as usize)..end as usize];
    out.write_all(take_to(function.span.start))?;
    writeln!(out, "; total: {}", format_cost(report.cost, report.is_estimate))?;
    for &(header, copies) in &report.unroll_limits {
        let header = label(module, function[header].name);
        writeln!(out, "; loop {header}: its stores allow unrolling by at most {copies}")?;
    }
    for inst in &report.instructions {
        let end = function[inst.inst].span.end;
        let text = take_to(end);
        let width =
            text.iter().rev().take(COMMENT_COLUMN).take_while(|&&byte| byte != b'\n').count();
        out.write_all(text)?;
        out.write_all(&[b' '; COMMENT_COLUMN][..(COMMENT_COLUMN - width).max(1)])?;
        write!(out, "; {}", comment(module, function, inst))?;
        // Whatever else is on the line must not become part of the comment.
        let next = source[end as usize..].iter().find(|byte| !matches!(byte, b' ' | b'\t'));
        if !matches!(next, Some(b'\n' | b'\r' | b';')) {
            writeln!(out)?;
        }
    }
    Ok(())
}

fn comment(module: &Module, function: &Function, inst: &InstCost) -> String {
    let text = format_cost(inst.cost, inst.is_estimate);
    match (inst.folded_into.map(|user| inst_label(module, function, user)), &inst.shuffle) {
        (Some(user), _) if inst.cost == Cost::FREE => format!("folded into {user}"),
        (Some(user), _) => format!("{text}, folded into {user}"),
        (None, Some(sequence)) => format!("{text}: {sequence}"),
        (None, None) => text,
    }
}

fn format_cost(cost: Cost, is_estimate: bool) -> String {
    let text = match cost {
        Cost::FREE => "free".to_owned(),
        Cost { bytes, instructions: 0 } => count(bytes, "byte"),
        _ => format!("{}, {}", count(cost.instructions, "instruction"), count(cost.bytes, "byte")),
    };
    if is_estimate { text + " (estimate)" } else { text }
}

/// An instruction's name, or its opcode if it has none.
fn inst_label(module: &Module, function: &Function, inst: InstId) -> String {
    match function[inst].name {
        Name::None => format!("the {}", function[inst].opcode.keyword()),
        name => label(module, name),
    }
}

/// A value's or block's name, escaped so that a quoted name with a line break cannot end the
/// comment.
fn label(module: &Module, name: Name) -> String {
    format!("%{}", printable(module.name(name).as_bytes()))
}

#[derive(Serialize)]
struct FunctionJson<'m> {
    name: String,
    count: u32,
    bytes: u32,
    estimate: bool,
    instructions: Vec<InstJson<'m>>,
    loops: Vec<LoopJson<'m>>,
}

#[derive(Serialize)]
struct InstJson<'m> {
    text: Cow<'m, str>,
    count: u32,
    bytes: u32,
    estimate: bool,
    folded_into: Option<usize>,
    shuffle: Option<&'m str>,
}

#[derive(Serialize)]
struct LoopJson<'m> {
    header: Cow<'m, str>,
    unroll_limit: u32,
}

/// Writes one function's costs as an element of a JSON array, on a line of its own.
fn write_json<'m>(
    module: &'m Module,
    report: &'m FunctionCost,
    is_first: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let function = &module[report.function];
    let instruction = |inst: &'m InstCost| InstJson {
        text: String::from_utf8_lossy(module.text(function[inst.inst].span)),
        count: inst.cost.instructions,
        bytes: inst.cost.bytes,
        estimate: inst.is_estimate,
        // Parsed instructions are numbered in the order of the text.
        folded_into: inst.folded_into.map(InstId::index),
        shuffle: inst.shuffle.as_deref(),
    };
    let limit = |&(header, unroll_limit): &(BlockId, u32)| LoopJson {
        header: module.name(function[header].name),
        unroll_limit,
    };
    let json = FunctionJson {
        name: module.symbol_name(function.symbol),
        count: report.cost.instructions,
        bytes: report.cost.bytes,
        estimate: report.is_estimate,
        instructions: report.instructions.iter().map(instruction).collect(),
        loops: report.unroll_limits.iter().map(limit).collect(),
    };
    writeln!(out, "{}", if is_first { "" } else { "," })?;
    Ok(serde_json::to_writer(out, &json)?)
}
