//! Counts, with a qemu plugin, the instructions that each library executes under its driver
//! program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::build::{Build, Module};
use super::table::Table;
use crate::machine::Machine;
use crate::tool::Tool;
use crate::{progress, workspace};

pub(super) fn report(builds: &[Build<'_>]) -> Result<()> {
    let key = |build: &Build<'_>| (build.module.machine.name, build.module.sources.library.name);
    let programs = builds.chunk_by(|a, b| key(a) == key(b)).filter(|it| it[0].module.is_run());
    let programs: Vec<&[Build<'_>]> = programs.collect();
    if programs.is_empty() {
        eprintln!(
            "None of these libraries is run on these targets, so no instructions are counted."
        );
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let plugin = plugin(folder.path())?;
    let counts = progress::each("qemu", &programs, |builds| {
        let (machine, library) = key(&builds[0]);
        count(builds, &plugin).with_context(|| format!("{library} on {machine}"))
    })?;
    let mut table = Table::new(
        "Instructions executed with no hoisting, and the change with each pass",
        &["target", "program", "instructions", "LLVM", "consthoist"],
    );
    let results: Vec<_> = programs.iter().map(|builds| key(&builds[0])).zip(counts).collect();
    for results in results.chunk_by(|a, b| a.0.0 == b.0.0) {
        for &((machine, library), counts) in results {
            table.row(row([machine, library, &counts[0].to_string()], &[counts]));
        }
        let counts: Vec<[u64; 3]> = results.iter().map(|&(_, counts)| counts).collect();
        table.row(row([results[0].0.0, "geometric mean", ""], &counts));
    }
    println!("{table}");
    Ok(())
}

fn row(labels: [&str; 3], counts: &[[u64; 3]]) -> Vec<String> {
    let change = |variant: usize| {
        let logarithms =
            counts.iter().map(|counts| (counts[variant] as f64 / counts[0] as f64).ln());
        format!("{:+.2}%", 100.0 * (logarithms.sum::<f64>() / counts.len() as f64).exp_m1())
    };
    labels.map(String::from).into_iter().chain([change(1), change(2)]).collect()
}

/// Counts the instructions of a library's driver with no hoisting, with LLVM's pass and with
/// consthoist. Fails unless all three print the same output.
fn count(builds: &[Build<'_>], plugin: &Path) -> Result<[u64; 3]> {
    let Module { machine, sources, .. } = builds[0].module;
    let folder = tempfile::tempdir()?;
    let [driver, program] = ["driver.o", "main"].map(|name| folder.path().join(name));
    let source =
        workspace::path(&format!("crates/bench/corpus/drivers/{}.c", sources.library.name));
    machine
        .optimizing_clang()
        .args(&sources.flags)
        .arg(source)
        .flags("-c -o")
        .arg(&driver)
        .run()?;
    let (mut counts, mut outputs) = ([0; 3], Vec::new());
    for (variant, count) in counts.iter_mut().enumerate() {
        let objects = builds.iter().map(|build| &build.objects[variant]);
        machine.linker(&program).arg(&driver).args(objects).arg("-lm").run()?;
        let output;
        (*count, output) = execute(machine, folder.path(), plugin)?;
        outputs.push(output);
    }
    ensure!(outputs[1] == outputs[0], "it prints something else after LLVM's pass");
    ensure!(outputs[2] == outputs[0], "it prints something else after consthoist");
    Ok(counts)
}

/// Builds the instruction-counting qemu plugin in `folder`.
pub(crate) fn plugin(folder: &Path) -> Result<PathBuf> {
    let (plugin, source) =
        (folder.join("count.so"), workspace::path("crates/bench/corpus/count.c"));
    Tool::new("clang-22").flags("-O2 -shared -fPIC -o").arg(&plugin).arg(source).run()?;
    Ok(plugin)
}

/// How many instructions the program `main` in `folder` executes, and what it prints.
pub(super) fn execute(machine: &Machine, folder: &Path, plugin: &Path) -> Result<(u64, Vec<u8>)> {
    // The environment and the program's path are on the initial stack, and affect the count. So
    // clear the one and fix the other.
    let qemu = machine.qemu().arg("-plugin").arg(plugin).arg("./main");
    let output = qemu.under(Tool::new("env").arg("-i")).within(folder).output()?;
    Ok((String::from_utf8(output.stderr)?.trim().parse()?, output.stdout))
}
