//! `consthoist explain`: one [`Report`] of the pass's decisions, and four views of it.

mod dot;
mod html;
mod report;
mod rewritten;
mod text;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use consthoist::Survey;
use consthoist::ir::Module;

use crate::args::PassArgs;
use crate::printable::printable;
use crate::{failure, files};
use report::Report;
use rewritten::Rewritten;

const EXAMPLES: &str = "\
Examples:
  consthoist explain in.ll --function crc32
  consthoist explain in.ll -o why.html
  consthoist explain in.ll --format dot | dot -Tsvg -o why.svg";

/// A colour for each base in turn. All can be read on white, and under white text.
const COLOURS: [&str; 8] =
    ["#0b63c5", "#c2410c", "#15803d", "#9333ea", "#be185d", "#0e7490", "#a16207", "#4f46e5"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ExplainArgs {
    /// The .ll file to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Explain only this function. May be repeated
    #[arg(short, long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// How to show it [default: what the extension of --output says, else text]
    #[arg(long, default_value_if("json", "true", "json"))]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pass: PassArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For a terminal
    Text,
    /// For a program
    Json,
    /// The control-flow graph, for Graphviz
    Dot,
    /// One page with the code before and after, and the dominator tree
    Html,
}

pub(crate) fn run(args: &ExplainArgs) -> Result<()> {
    files::spare_input(&args.file, args.output.as_deref())?;
    let (name, module) = (files::name(&args.file), files::load(&args.file)?);
    let surveys = consthoist::survey(&module, &args.pass.options())
        .map_err(|error| failure::untargeted(&name, &error))?;
    let surveys = select(&module, surveys, args)?;
    let rewritten = Rewritten::new(&module, &surveys)?;
    let report = Report::new(name, &rewritten, &surveys);
    let output = args.output.as_deref();
    let by_extension = || Format::from_str(output?.extension()?.to_str()?, true).ok();
    files::write(output, |out| match args.format.or_else(by_extension).unwrap_or(Format::Text) {
        Format::Text => {
            let is_terminal = output.is_none() && io::stdout().is_terminal();
            text::write(&report, is_terminal && failure::may_colour(), out)
        }
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, &report)?;
            writeln!(out)
        }
        Format::Dot => dot::write(&report, out),
        Format::Html => out.write_all(html::page(&report, &rewritten).0.as_bytes()),
    })
}

/// The functions that were named, or else all that have a costly constant.
fn select(module: &Module, mut surveys: Vec<Survey>, args: &ExplainArgs) -> Result<Vec<Survey>> {
    if args.functions.is_empty() {
        surveys.retain(|survey| !survey.problem().uses.is_empty());
        return Ok(surveys);
    }
    let name_of = |survey: &Survey| report::function_name(module, survey.function());
    let defined: HashSet<String> = surveys.iter().map(name_of).collect();
    let mut wanted = HashSet::new();
    for name in args.functions.iter().map(|name| printable(name.as_bytes())) {
        let bare = name.trim_start_matches('@').trim_matches('"');
        match defined.get(&name).or_else(|| defined.get(bare)) {
            Some(name) => wanted.insert(name),
            None => bail!("{} defines no function `{name}`", files::name(&args.file)),
        };
    }
    surveys.retain(|survey| wanted.contains(&name_of(survey)));
    Ok(surveys)
}

fn colour(base: usize) -> &'static str {
    COLOURS[base % COLOURS.len()]
}
