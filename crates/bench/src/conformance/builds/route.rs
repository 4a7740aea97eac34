//! Going through IR text changes no machine code by itself, and the launcher is that route with the
//! pass in the middle.
//!
//! Text does lose the order in which LLVM lists each value's uses, and now and then that breaks a
//! tie in the back end. A difference is excused only if it goes away when the order is written down.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::with_versions;
use crate::conformance::Args;
use crate::tool::Tool;
use crate::{progress, workspace};

const FIRMWARE: &[&str] = &["logger/power.c", "logger/adc.c", "logger/record.c"];
const HOSTED: &[&str] = &["ledger/ledger.cpp", "logger/main.c"];

#[rustfmt::skip]
const CASES: &[(&str, &[&str])] = &[
    ("--target=thumbv7m-none-eabi -ffreestanding -Os -g -ffunction-sections", FIRMWARE),
    ("--target=thumbv7em-none-eabihf -ffreestanding -Oz -mcpu=cortex-m7 -mexecute-only", FIRMWARE),
    ("--target=thumbv6m-none-eabi -ffreestanding -O2 -fshort-enums -fomit-frame-pointer", FIRMWARE),
    ("--target=riscv32-none-elf -ffreestanding -Oz -march=rv32imc -msave-restore", FIRMWARE),
    ("--target=riscv32-none-elf -ffreestanding -O1 -march=rv32im -mcmodel=medany -mno-relax", FIRMWARE),
    ("--target=riscv64-linux-gnu -O2 -fPIC -fstack-protector-strong", HOSTED),
    ("--target=aarch64-linux-gnu -O3 -g -mbranch-protection=standard", HOSTED),
    ("--target=aarch64-linux-gnu -Os -fno-pic -fsanitize=undefined", HOSTED),
    ("--target=x86_64-linux-gnu -O3 -march=x86-64-v3 -ffast-math -fcf-protection", HOSTED),
    ("--target=x86_64-linux-gnu -Og -fno-omit-frame-pointer -pg", HOSTED),
    ("--target=s390x-linux-gnu -O2 -march=z13 -fvisibility=hidden", HOSTED),
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let cases =
        CASES.iter().flat_map(|&(flags, files)| files.iter().map(move |file| (flags, file)));
    let cases: Vec<_> = cases.collect();
    let jobs = with_versions(&cases);
    let results = progress::each("route", &jobs, |&(version, &(flags, file))| {
        compare(
            &format!("clang-{version}"),
            flags,
            &workspace::path("testdata/projects").join(file),
        )
        .with_context(|| format!("clang-{version} {flags} {file}"))
    })?;
    let same = results.iter().filter(|&&is_same| is_same).count();
    ensure!(same * 10 >= jobs.len() * 9, "only {same} of {} compiles are the same", jobs.len());
    Ok(format!(
        "{same} of {} compiles the same, and the rest with the order of uses kept",
        jobs.len()
    ))
}

/// Returns whether the code is the same even though the order of uses is lost.
fn compare(clang: &str, flags: &str, source: &Path) -> Result<bool> {
    let compile = |tool: Tool| tool.flags(flags).flags("-c -o -");
    let from_ir = |ir: &[u8], more| {
        let back_end = compile(Tool::new(clang)).flags("-Xclang -disable-llvm-passes -x ir -");
        code(back_end.flags(more).input(ir))
    };
    let ir = compile(Tool::new(clang)).flags("-S -emit-llvm").arg(source).bytes()?;
    let direct = code(compile(Tool::new(clang)).arg(source))?;
    let is_same = from_ir(&ir, "")? == direct;
    if !is_same {
        let ordered = compile(Tool::new(clang)).flags("-S -emit-llvm -Xclang -emit-llvm-uselists");
        let ordered = ordered.arg(source).bytes()?;
        ensure!(from_ir(&ordered, "")? == direct, "two steps give other code than one");
    }

    let hoisted = Tool::consthoist().input(&ir).bytes()?;
    let launched = code(compile(Tool::consthoist().arg("cc").arg(clang)).arg(source))?;
    let piped = from_ir(&hoisted, "-mllvm -disable-constant-hoisting")?;
    ensure!(launched == piped, "the launcher gives other code than the pass in a pipe");
    Ok(is_same)
}

/// The disassembly of the object file that `compiler` prints, with its relocations.
fn code(compiler: Tool) -> Result<String> {
    Tool::new("llvm-objdump-22").flags("-dr -").input(compiler.bytes()?).text()
}
