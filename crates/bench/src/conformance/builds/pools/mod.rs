//! Checks hoisting in machine code with real toolchains. Each Cortex-M program must print the same
//! output, get smaller at the first attempt, run no longer, and keep correct debug information.

mod cases;
pub(in crate::conformance) mod csmith;
mod job;
pub(crate) mod judge;
mod setup;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cases::CASES;
use job::{Expect, Job};
use setup::{CPUS, SECTIONS, Setup, TOOLCHAINS};

use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

const RUST_TARGETS: [&str; 3] =
    ["thumbv6m-none-eabi", "thumbv7em-none-eabihf", "thumbv8m.main-none-eabi"];

/// Shell scripts that each compile one program into the current folder.
const PROGRAMS: [&str; 3] = [
    "compile $T/projects/logger/*.c -DPERIPHERALS=DEVICE -ffreestanding -gstrict-dwarf",
    "compile $T/programs/exceptions.cpp $RUNTIME",
    "compile $T/pools/idioms.c $RUNTIME",
];
/// This program depends on the order of its functions, and on their having sections.
const HAZARDS: &str = "compile $T/pools/hazards.c $T/pools/by_hand.s $RUNTIME";

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let summary = job::run_all("pools", &jobs())?;
    let saved = progress::in_turn("pools in Rust", &RUST_TARGETS, |target| {
        compare_rust(target).context(*target)
    })?;
    Ok(format!("{summary}; Rust is smaller by {saved:?} bytes"))
}

fn jobs() -> Vec<Job> {
    let hazards = |toolchain: setup::Toolchain, number: usize| {
        let order = if toolchain.0.contains("gcc") { "-fno-toplevel-reorder" } else { "" };
        let flags = format!("-Os -gdwarf-{} {SECTIONS} {order}", 2 + number % 4);
        Setup { toolchain, cpu: number % CPUS.len(), flags }
    };
    let mut jobs = Vec::new();
    for number in 0..TOOLCHAINS.len() * CPUS.len() {
        let toolchain = TOOLCHAINS[number / CPUS.len()];
        let mut add = |setup, compile: &str| {
            jobs.push(Job {
                setup,
                expect: Expect::Shrinks,
                may_not_end: false,
                compile: compile.into(),
                link: "link *.o",
            })
        };
        add(hazards(toolchain, number), HAZARDS);
        // With two linkers, each compiler gets each processor with and without function sections.
        for (turn, compile) in (number..).zip(PROGRAMS) {
            let flags = format!("-Os -gdwarf-{} {}", 2 + turn % 4, [SECTIONS, ""][turn % 2]);
            add(Setup { toolchain, cpu: number % CPUS.len(), flags }, compile);
        }
    }
    jobs.extend(CASES.iter().zip(0..).map(|(&(toolchain, expect, change, link), number)| Job {
        setup: hazards(toolchain, number),
        expect,
        may_not_end: false,
        compile: format!("{HAZARDS}\n{change}"),
        link,
    }));
    jobs
}

/// Builds a Rust program with Cargo, changing only the linker, and returns the bytes saved. Cargo
/// builds `core` too, so that no target has to be installed.
fn compare_rust(target: &str) -> Result<u64> {
    let (root, built) = (tempfile::tempdir()?, workspace::path("target/cortex-m"));
    let project = root.path().join("beacon");
    Tool::new("cp")
        .arg("-R")
        .arg(workspace::path("testdata/projects/beacon"))
        .arg(&project)
        .run()?;
    let build = |linker: &Path| {
        let cargo = Tool::new("env").flags(
            "RUSTC_BOOTSTRAP=1 RUSTFLAGS= CARGO_PROFILE_RELEASE_DEBUG=true CARGO_PROFILE_RELEASE_OPT_LEVEL=z cargo rustc --release -Zbuild-std=core --target",
        );
        let cargo = cargo.arg(target).arg("--target-dir").arg(&built).args(["--", "-C"]);
        cargo.arg(format!("linker={}", linker.display())).within(&project).run()?;
        let image = root.path().join(linker.file_name().context("no linker")?);
        fs::copy(built.join(target).join("release/beacon"), &image)?;
        Ok::<_, anyhow::Error>((Tool::new("qemu-arm").arg(&image).text()?, image))
    };
    let ((expected, plain), (printed, ours)) =
        (build("rust-lld".as_ref())?, build(&workspace::binary("consthoist-ld"))?);
    ensure!(!expected.is_empty() && printed == expected, "{expected} became {printed}");
    judge::compare(&plain, &ours)?;
    Memory::of(&ours)?.saving(Memory::of(&plain)?)
}
