//! `consthoist explain`: shows why each costly constant was hoisted or left, as text, JSON,
//! Graphviz or HTML.
//!
//! Each function is planned, rendered into a [`Spool`] and then dropped. At the end the rendered
//! pieces are copied out in the report's order. So memory holds only the input text and the largest
//! function.

mod amount;
mod dot;
mod function;
mod html;
mod json;
mod lines;
mod report;
mod rows;
mod selection;
mod text;
mod uses;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use indexmap::IndexMap;

use crate::args::PassArgs;
use crate::files::Spool;
use crate::{failure, files};
use function::Function;
use lines::Lines;
use report::{Assumptions, Entry, Report};
use selection::Selection;

const EXAMPLES: &str = "\
Examples:
  consthoist explain in.ll --function crc32 --uses
  consthoist explain in.ll -o why.html
  consthoist explain in.ll --format dot | dot -Tsvg -o why.svg";

/// The colours that bases get in rotation. Each is legible on white, and as a background for white
/// text.
const COLOURS: [&str; 8] =
    ["#0b63c5", "#c2410c", "#15803d", "#9333ea", "#be185d", "#0e7490", "#a16207", "#4f46e5"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ExplainArgs {
    /// The .ll file to read, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Explain only the functions of this name, in full: a symbol, or a Rust or C++ name such as uart::start. May be repeated
    #[arg(short, long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Show every function and constant, including the minor ones that are hidden by default
    #[arg(short, long)]
    all: bool,
    /// In text, list each use under its constant
    #[arg(short, long)]
    uses: bool,
    /// The output format [default: chosen by the extension of --output, else text]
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

/// Renders the report in one output format.
trait View {
    /// Renders the part of the report on one function.
    fn function(&self, function: &Function<'_>, out: &mut dyn Write) -> io::Result<()>;

    /// Writes the whole report, copying each function's rendered part from `spool`.
    fn report(&self, report: &Report, spool: &mut Spool, out: &mut dyn Write) -> io::Result<()>;
}

pub(crate) fn run(args: &ExplainArgs) -> Result<()> {
    files::refuse_to_overwrite_input(&args.file, args.output.as_deref())?;
    let (view, mut spool) = (args.view(), Spool::new());
    let report = survey(args, &*view, &mut spool)?;
    files::write(args.output.as_deref(), |out| view.report(&report, &mut spool, out))
}

impl ExplainArgs {
    fn is_full(&self) -> bool {
        self.all || !self.functions.is_empty()
    }

    fn view(&self) -> Box<dyn View> {
        let (output, is_full) = (self.output.as_deref(), self.is_full());
        let by_extension = || Format::from_str(output?.extension()?.to_str()?, true).ok();
        match self.format.or_else(by_extension).unwrap_or(Format::Text) {
            Format::Text => {
                let is_terminal = output.is_none() && io::stdout().is_terminal();
                let is_colourful = is_terminal && failure::may_colour();
                Box::new(text::Text { is_colourful, is_full, lists_uses: self.uses })
            }
            Format::Json => Box::new(json::Json),
            Format::Dot => Box::new(dot::Dot),
            Format::Html => Box::new(html::Html { is_full }),
        }
    }
}

/// Plans the functions that were named, or else all, and has `view` write each to `spool`.
fn survey(args: &ExplainArgs, view: &dyn View, spool: &mut Spool) -> Result<Report> {
    let (file, options) = (files::name(&args.file), args.pass.options());
    let mut report = Report { file, assumptions: IndexMap::new(), entries: Vec::new() };
    let mut selection = Selection::new(&args.functions);
    let (mut lines, mut seen) = (Lines::default(), 0);
    files::for_each_function(&args.file, |module, id| {
        let (number, name) = (seen, function::name(module, &module[id]));
        seen += 1;
        if !selection.is_empty() && !selection.select(&name) {
            return Ok(());
        }
        let survey = consthoist::survey_function(module, id, &options)
            .map_err(|error| failure::no_target(&report.file, &error))?;
        let assumptions = Assumptions::new(module, &survey, args.pass.target_name());
        let slot = report.assumptions.entry(assumptions.clone());
        let index = slot.index();
        *slot.or_default() += 1;
        if selection.is_empty() && survey.sites.is_empty() {
            return Ok(());
        }
        lines.advance(module.source(), module[id].span);
        let function = Function::new(module, &survey, &assumptions, &lines, number);
        report.entries.push(Entry {
            number,
            name,
            line: function.line(),
            assumptions: index,
            tally: function.tally(),
            bytes_left: function.bytes_left().or(args.is_full().then_some(0)),
            body: spool.add(|out| view.function(&function, out))?,
        });
        Ok(())
    })?;
    match selection.unmatched() {
        Some(name) => bail!("{} defines no function `{name}`", report.file),
        None => Ok(report),
    }
}

fn colour(base: usize) -> &'static str {
    COLOURS[base % COLOURS.len()]
}
