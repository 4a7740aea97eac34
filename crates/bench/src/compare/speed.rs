//! The CPU time and memory of consthoist and of `opt`, on all of a target's modules linked into one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::build::{Builder, Module};
use super::median;
use super::table::Table;
use crate::progress;
use crate::tool::Tool;

/// `opt` and consthoist alternate this many times, so that other load on the machine affects both.
const ROUNDS: usize = 5;
/// `time` counts in hundredths of a second, so each round runs consthoist this many times.
const REPEATS: usize = 10;

/// The CPU time and peak memory of one run.
struct Usage {
    seconds: f64,
    kilobytes: f64,
}

pub(super) fn report(builder: &Builder<'_>, modules: &[Module<'_>]) -> Result<()> {
    let mut table = Table::new(
        "CPU time and peak memory. Each pair gives `opt -passes=consthoist` and then consthoist",
        &[
            "target",
            "MB of IR",
            "milliseconds",
            "times less CPU",
            "MB of memory",
            "times less memory",
        ],
    );
    for modules in modules.chunk_by(|a, b| a.machine.name == b.machine.name) {
        let (name, linked) = (modules[0].machine.name, link(builder, modules)?);
        let rounds = progress::in_turn(&format!("timing {name}"), &[(); ROUNDS], |()| {
            let opt = Tool::new("opt-22").flags("-passes=consthoist -S -o -");
            Ok([measure(opt, &linked, 1)?, measure(builder.consthoist(), &linked, REPEATS)?])
        })?;
        let medians = |figure: fn(&Usage) -> f64| {
            [0, 1].map(|tool| median(rounds.iter().map(|round| figure(&round[tool])).collect()))
        };
        let mut row =
            vec![name.to_owned(), format!("{:.1}", fs::metadata(&linked)?.len() as f64 / 1e6)];
        for [opt, ours] in
            [medians(|it| it.seconds * 1e3), medians(|it| it.kilobytes * 1024.0 / 1e6)]
        {
            row.extend([format!("{opt:.0} / {ours:.0}"), format!("{:.1}", opt / ours)]);
        }
        table.row(row);
    }
    println!("{table}");
    Ok(())
}

/// Links the `modules` into one. Where two define the same symbol, the later one wins.
fn link(builder: &Builder<'_>, modules: &[Module<'_>]) -> Result<PathBuf> {
    let others = modules[1..].iter().map(|module| format!("--override={}", module.ir.display()));
    builder
        .cache
        .output(Tool::new("llvm-link-22").flags("-S -o -").arg(&modules[0].ir).args(others), "ll")
}

fn measure(tool: Tool, module: &Path, repeats: usize) -> Result<Usage> {
    let paths = format!("{}\0", module.display()).repeat(repeats);
    let repeated = tool.input(paths).under(Tool::new("xargs").flags("--null --max-args=1"));
    let timed = repeated.under(Tool::new("time").arg("--format=%U %S %M"));
    let report = String::from_utf8(timed.output()?.stderr)?;
    let figures = report.lines().last().unwrap_or_default().split(' ').map(str::parse);
    let figures: Vec<f64> = figures.collect::<Result<_, _>>()?;
    let &[user, system, kilobytes] = figures.first_chunk().context("time prints three figures")?;
    Ok(Usage { seconds: (user + system) / repeats as f64, kilobytes })
}
