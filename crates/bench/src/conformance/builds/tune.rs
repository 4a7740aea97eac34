//! Checks that the output of `consthoist tune` is equivalent to its input, makes no function
//! larger, and has the size that the command reports.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::conformance::Args;
use crate::tool::Tool;
use crate::{progress, workspace};

/// The version of LLVM, the flags and the source. `-Oz` turns on the outliner, and riscv64 has
/// constant pools outside its functions.
#[rustfmt::skip]
const CASES: &[(u32, &str, &str)] = &[
    (22, "--target=thumbv7m-none-eabi -ffreestanding -Oz -g", "logger/power.c"),
    (22, "--target=thumbv6m-none-eabi -ffreestanding -Os", "logger/power.c"),
    (14, "--target=riscv32-none-elf -ffreestanding -Os", "logger/flash.c"),
    (22, "--target=riscv64-linux-gnu -O2", "ledger/seal.c"),
    (22, "--target=aarch64-linux-gnu -O2", "ledger/ledger.cpp"),
    (22, "--target=x86_64-linux-gnu -O2", "ledger/seal.c"),
    (22, "--target=x86_64-pc-windows-msvc -ffreestanding -Os", "ledger/seal.c"),
    (22, "--target=arm64-apple-macos -ffreestanding -Os", "ledger/seal.c"),
    (22, "--target=s390x-linux-gnu -O2", "logger/adc.c"),
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let saved = progress::each("tune", CASES, |&(version, flags, file)| {
        check(version, flags, file).with_context(|| format!("LLVM {version} {flags} {file}"))
    })?;
    counts_pools_among_other_data()?;
    Ok(format!("{} modules, smaller by {saved:?} bytes", CASES.len()))
}

/// Returns the bytes saved.
fn check(version: u32, flags: &str, file: &str) -> Result<u64> {
    let folder = tempfile::tempdir()?;
    let [input, output, object] = ["in.ll", "out.ll", "a.o"].map(|name| folder.path().join(name));
    let clang = Tool::new(format!("clang-{version}")).flags(flags).flags("-S -emit-llvm -o");
    clang.arg(&input).arg(workspace::path("testdata/projects").join(file)).run()?;

    let llc = format!("llc-{version}");
    let tune = |threads: u32| {
        let tool = Tool::new("env").arg(format!("RAYON_NUM_THREADS={threads}"));
        tool.arg(workspace::binary("consthoist"))
            .args(["tune", "--llc", &llc])
            .arg(&input)
            .attempt()
    };
    let tuned = tune(1)?;
    let report = String::from_utf8_lossy(&tuned.stderr);
    ensure!(tuned.status.success(), "{report}");
    ensure!(tuned == tune(3)?, "the result depends on the number of threads");
    fs::write(&output, &tuned.stdout)?;
    Tool::consthoist().arg("check").args([&input, &output]).run()?;

    let sizes = |module| -> Result<BTreeMap<String, u64>> {
        let flags = "-O2 -function-sections -disable-constant-hoisting -filetype=obj -o";
        Tool::new(&llc).flags(flags).args([&object, module]).run()?;
        code_sections(&object)
    };
    let (before, after) = (sizes(&input)?, sizes(&output)?);
    let is_function = |name: &str| name.starts_with(".text") && !name.contains("OUTLINED");
    for (name, size) in after.iter().filter(|(name, _)| is_function(name)) {
        ensure!(Some(size) <= before.get(name), "{name} grew");
    }
    let [before, after] = [before, after].map(|sizes| sizes.values().sum::<u64>());
    ensure!(after < before, "{before} bytes became {after}");
    ensure!(report.contains(&format!(" {before} bytes before, {after} after")), "wrong: {report}");
    Ok(before - after)
}

/// LLVM 14 keeps RISC-V's constant pools in `.sdata`.
fn counts_pools_among_other_data() -> Result<()> {
    let tune = Tool::consthoist().arg("tune").input(
        r#"target triple = "riscv64"
           define i64 @f(i64 %x) {
             %a = xor i64 %x, 2246800662264969608
             %b = mul i64 %a, -7046029254386353131
             ret i64 %b
           }"#,
    );
    let report = String::from_utf8(tune.flags("--llc llc-14 -- -mattr=+m").output()?.stderr)?;
    ensure!(report.contains(" 44 bytes before"), "wrong: {report}");
    Ok(())
}

/// The size of each section of `file` that holds code or a constant pool, by name.
fn code_sections(file: &Path) -> Result<BTreeMap<String, u64>> {
    let table = Tool::new("llvm-size-22").arg("-A").arg(file).text()?;
    let is_code =
        |name: &str| name.starts_with(".text") || name == "__text" || name.contains(".cst");
    let section = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next().filter(|name| is_code(name))?;
        Some((name.to_owned(), words.next()?.parse::<u64>().ok()?))
    };
    let mut sizes = BTreeMap::new();
    for (name, size) in table.lines().filter_map(section) {
        *sizes.entry(name).or_default() += size;
    }
    Ok(sizes)
}
