//! Checks hoisting in machine code on random programs from csmith.

use anyhow::Result;
use fastrand::Rng;

use super::job::{self, Expect, Job};
use super::setup::{CPUS, SECTIONS, Setup, TOOLCHAINS};
use crate::conformance::Args;

const LEVELS: [&str; 5] = ["-Os", "-Oz", "-O2", "-Os", "-Oz"];
/// Without debug information, no variable keeps a register from being rebased.
const DEBUG_FLAGS: [&str; 6] = ["", "", "", "-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -gz"];

pub(in crate::conformance) fn run(args: &Args) -> Result<String> {
    let jobs: Vec<_> = (0..args.pool_programs).map(job).collect();
    job::run_all("pools in csmith", &jobs)
}

/// Any 24 successive seeds cover each toolchain and processor, with and without function sections.
fn job(seed: usize) -> Job {
    let mut random = Rng::with_seed(seed as u64);
    let toolchain = TOOLCHAINS[seed % TOOLCHAINS.len()];
    let debug = DEBUG_FLAGS[random.usize(..DEBUG_FLAGS.len())];
    let flags = [
        ["", SECTIONS][seed / (TOOLCHAINS.len() * CPUS.len()) % 2],
        LEVELS[seed % LEVELS.len()],
        debug,
        // An endless loop must stay one: clang may otherwise drop it, and the program then crashes.
        "-fno-finite-loops",
    ];
    Job {
        setup: Setup { toolchain, cpu: seed % CPUS.len(), flags: flags.join(" ") },
        expect: if debug.is_empty() { Expect::ShrinksUnjudged } else { Expect::Shrinks },
        may_not_end: true,
        // csmith's misaligned pointers into packed structs would trap.
        compile: format!(
            "csmith --no-packed-struct --max-funcs {} --seed {seed} > a.c; compile -I/usr/include/csmith a.c $RUNTIME",
            random.usize(3..=8)
        ),
        link: "link *.o",
    }
}
