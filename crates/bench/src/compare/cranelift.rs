//! Measures `consthoist-cranelift` against Cranelift alone.
//!
//! Cranelift compiles each function that can be translated to its IR, and llc the rest of the program.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::cache::Cache;
use super::corpus::{Kind, LIBRARIES};
use super::table::Table;
use super::{executed, is_chosen};
use crate::machine::{self, Machine};
use crate::tool::Tool;
use crate::{progress, workspace};

const COMPILER: &str = "crates/cranelift/target/debug/consthoist-cranelift-bench";
const TARGETS: [&str; 3] = ["aarch64", "riscv64", "x86_64"];
/// The name by which `--only` selects the programs in `corpus/loops`.
const LOOPS: &str = "loops";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The targets to compile for [default: all]
    #[arg(long, value_delimiter = ',', value_parser = TARGETS)]
    targets: Vec<String>,
    /// The libraries to compile, or `loops` [default: all]
    #[arg(long, value_name = "LIBRARIES", value_delimiter = ',')]
    only: Vec<String>,
    /// List this many functions whose measured saving is furthest below the predicted one
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    worst: usize,
}

/// A library with its driver, or a microbenchmark: one loop that uses wide constants.
struct Program {
    name: String,
    files: Vec<PathBuf>,
    flags: Vec<String>,
    is_run: bool,
    is_library: bool,
}

/// A function's size in bytes without and with hoisting, and the predicted saving.
struct Function {
    name: String,
    before: f64,
    after: f64,
    predicted: f64,
}

struct Outcome {
    functions: Vec<Function>,
    /// How many instructions the program executes without and with hoisting. `None` if it is not
    /// run.
    executed: Option<[u64; 2]>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (cache, folder) = (Cache::open()?, tempfile::tempdir()?);
    let (programs, plugin) = (programs(args, &cache)?, executed::plugin(folder.path())?);
    ensure!(!programs.is_empty(), "there is no such library");
    let headings = ["target", "functions", "bytes", "saved", "predicted", "smaller", "larger"];
    let mut sizes =
        Table::new("Bytes of the libraries' functions, and what hoisting saves", &headings);
    let headings = ["target", "program", "instructions", "change"];
    let mut counts = Table::new("Instructions executed, and the change with hoisting", &headings);
    let is_wanted = |it: &&Machine| TARGETS.contains(&it.name) && is_chosen(&args.targets, it.name);
    for machine in machine::all().filter(is_wanted) {
        let outcomes = progress::each(machine.name, &programs, |program| {
            measure(program, machine, &cache, &plugin)
                .with_context(|| format!("{} on {}", program.name, machine.name))
        })?;
        let mut functions = Vec::new();
        for (program, outcome) in programs.iter().zip(outcomes) {
            if let Some([before, after]) = outcome.executed {
                let change = format!("{:+.2}%", 100.0 * (after as f64 / before as f64 - 1.0));
                counts.row(vec![
                    machine.name.into(),
                    program.name.clone(),
                    before.to_string(),
                    change,
                ]);
            }
            functions.extend(outcome.functions.into_iter().filter(|_| program.is_library));
        }
        sizes.row(size_row(machine, &functions));
        let shortfall = |it: &Function| it.predicted - (it.before - it.after);
        functions.sort_by(|a, b| shortfall(b).total_cmp(&shortfall(a)));
        for Function { name, before, after, predicted } in functions.iter().take(args.worst) {
            eprintln!(
                "{} {name}: {before} to {after} bytes, {predicted} predicted saved",
                machine.name
            );
        }
    }
    println!("{sizes}\n{counts}");
    Ok(())
}

fn size_row(machine: &Machine, functions: &[Function]) -> Vec<String> {
    let columns: [fn(&Function) -> f64; 6] = [
        |_| 1.0,
        |it| it.before,
        |it| it.before - it.after,
        |it| it.predicted,
        |it| (it.after < it.before).into(),
        |it| (it.after > it.before).into(),
    ];
    let totals =
        columns.map(|column| (functions.iter().map(column).sum::<f64>() as i64).to_string());
    [machine.name.into()].into_iter().chain(totals).collect()
}

fn programs(args: &Args, cache: &Cache) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for file in workspace::files("crates/bench/corpus/loops", "c")?
        .into_iter()
        .filter(|_| is_chosen(&args.only, LOOPS))
    {
        let name = format!("{LOOPS}/{}", file.file_stem().unwrap_or_default().display());
        programs.push(Program {
            name,
            files: vec![file],
            flags: Vec::new(),
            is_run: true,
            is_library: false,
        });
    }
    for library in
        LIBRARIES.iter().filter(|it| it.kind != Kind::Firmware && is_chosen(&args.only, it.name))
    {
        let (name, is_run) = (library.name.to_owned(), library.kind == Kind::Driven);
        let mut sources = library.fetch(&cache.folder.join(&name))?;
        let driver = workspace::path(&format!("crates/bench/corpus/drivers/{name}.c"));
        sources.files.extend(is_run.then_some(driver));
        programs.push(Program {
            name,
            files: sources.files,
            flags: sources.flags,
            is_run,
            is_library: true,
        });
    }
    Ok(programs)
}

fn measure(program: &Program, machine: &Machine, cache: &Cache, plugin: &Path) -> Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let [ir, plain, hoisted, main] =
        ["all.ll", "plain.o", "hoisted.o", "main"].map(|name| folder.path().join(name));
    let module = whole_module(program, machine, cache)?;
    fs::write(&ir, &module)?;
    let compiler = Tool::new(workspace::path(COMPILER));
    let report = compiler.args([&ir, &plain, &hoisted]).text()?;
    let functions =
        report.lines().map(parse_function).collect::<Option<_>>().context("a bad report")?;
    if !program.is_run {
        return Ok(Outcome { functions, executed: None });
    }
    let rest =
        cache.output(Tool::new("llc-22").flags("-O2 -filetype=obj -o -").input(module), "o")?;
    let run = |objects: &[&PathBuf]| {
        machine.linker(&main).args(objects).arg("-lm").run()?;
        executed::execute(machine, folder.path(), plugin)
    };
    let (expected, before, after) =
        (run(&[&rest])?, run(&[&plain, &rest])?, run(&[&hoisted, &rest])?);
    ensure!(before.1 == expected.1, "it prints something else through Cranelift");
    ensure!(after.1 == expected.1, "it prints something else after hoisting");
    Ok(Outcome { functions, executed: Some([before.0, after.0]) })
}

/// Links the program into one IR module. Functions become weak and lose `fastcc`, and internal
/// variables become external, so that Cranelift's object can override llc's functions one by one.
fn whole_module(program: &Program, machine: &Machine, cache: &Cache) -> Result<String> {
    let compile = |file| {
        let flags = "-w -fno-pic -fno-vectorize -fno-slp-vectorize -DNDEBUG -DXXH_VECTOR=0 -S -emit-llvm -o -";
        cache.output(machine.optimizing_clang().flags(flags).args(&program.flags).arg(file), "ll")
    };
    let files = program.files.iter().map(compile).collect::<Result<Vec<_>>>()?;
    let text =
        fs::read_to_string(cache.output(Tool::new("llvm-link-22").arg("-S").args(files), "ll")?)?;
    let text = Regex::new("(?m)^define (internal )?")?.replace_all(&text, "define weak ");
    let text = Regex::new("(?m)^(@[^ ]+) = (internal|private) ")?.replace_all(&text, "$1 = ");
    Ok(text.replace(" fastcc ", " "))
}

fn parse_function(line: &str) -> Option<Function> {
    let mut words = line.splitn(4, ' ');
    let mut number = || words.next()?.parse().ok();
    let (before, after, predicted) = (number()?, number()?, number()?);
    Some(Function { name: words.next()?.to_owned(), before, after, predicted })
}
