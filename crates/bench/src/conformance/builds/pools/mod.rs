//! Checks literal-pool sharing with real toolchains. Each Cortex-M program must print the same
//! output, get smaller, and keep correct debug information.

mod cases;
mod judge;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cases::{CASES, Expect};

use super::compiled::Compiled;
use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

const CPUS: [&str; 3] = [
    "-mcpu=cortex-m0plus",
    "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    "-mcpu=cortex-m33 -mfloat-abi=soft",
];
/// Each compiler with each linker: the compiler's command, and the flags that select the linker.
const TOOLCHAINS: [(&str, &str); 4] = [
    ("arm-none-eabi-gcc -fno-toplevel-reorder", ""),
    (
        "arm-none-eabi-gcc -fno-toplevel-reorder",
        "-fuse-ld=lld -B/usr/lib/llvm-22/bin -Wl,--target2=rel",
    ),
    (CLANG, "--ld-path=ld.lld-22"),
    (CLANG, "--ld-path=arm-none-eabi-ld"),
];
const CLANG: &str =
    "clang-22 --target=arm-none-eabi -isystem /usr/include/newlib -fshort-enums -mno-movt";
const RUST_TARGETS: [&str; 3] =
    ["thumbv6m-none-eabi", "thumbv7em-none-eabihf", "thumbv8m.main-none-eabi"];

/// Shell scripts that each compile one program into the current folder.
const PROGRAMS: [&str; 4] = [
    "compile $T/projects/logger/*.c -ffreestanding -gstrict-dwarf",
    "compile $T/programs/exceptions.cpp $RUNTIME",
    "compile $T/pools/hazards.c $T/pools/by_hand.s $RUNTIME",
    // csmith's misaligned pointers into packed structs would trap.
    "csmith --no-packed-struct --seed $SEED > a.c; compile -I/usr/include/csmith a.c $RUNTIME",
];

const PRELUDE: &str = r#"
    IFS=' '; RUNTIME=$T/programs/runtime/newlib.c
    compile() { $CC -mthumb -Os -gdwarf-$DWARF -ffunction-sections -fdata-sections -w -c "$@"; }
    folder_of() { dirname $(arm-none-eabi-gcc $CPU -mthumb "$@"); }
    link() {
        launcher $CC $LINKER -mthumb -nostdlib -Os -w -T layout.ld -Wl,--gc-sections,-z,noexecstack,-z,norelro -o out "$@" \
            -L$(folder_of -print-file-name=libc.a) -L$(folder_of -print-libgcc-file-name) \
            -Wl,--start-group -lstdc++ -lm -lc -lnosys -lgcc -Wl,--end-group && timeout 20 qemu-arm out
    }
    cp $T/pools/layout.ld ."#;

struct Job {
    /// An index into `TOOLCHAINS`.
    toolchain: usize,
    /// Selects the processor, the DWARF version and the csmith seed.
    number: usize,
    expect: Expect,
    compile: String,
    link: &'static str,
}

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let mut jobs = Vec::new();
    for compile in PROGRAMS {
        for (toolchain, cpu) in
            (0..TOOLCHAINS.len()).flat_map(|it| (0..CPUS.len()).map(move |cpu| (it, cpu)))
        {
            let number = toolchain * CPUS.len() + cpu;
            jobs.push(Job {
                toolchain,
                number,
                expect: Expect::Shrinks,
                compile: compile.into(),
                link: "link *.o",
            });
        }
    }
    for (number, &(toolchain, expect, change, link)) in CASES.iter().enumerate() {
        jobs.push(Job {
            toolchain,
            number,
            expect,
            compile: format!("{}\n{change}", PROGRAMS[2]),
            link,
        });
    }
    let mut saved = progress::each("pools", &jobs, |job| {
        compare(job).with_context(|| format!("{}\n{}; {}", job.settings(), job.compile, job.link))
    })?;
    saved.extend(progress::in_turn("pools in Rust", &RUST_TARGETS, |target| {
        compare_rust(target).context(*target)
    })?);
    Ok(format!("{} links, smaller by {} bytes", saved.len(), saved.iter().sum::<u64>()))
}

impl Job {
    fn settings(&self) -> String {
        let ((compiler, linker), cpu) =
            (TOOLCHAINS[self.toolchain], CPUS[self.number % CPUS.len()]);
        let (dwarf, seed) = (2 + self.number % 4, 1 + self.number);
        format!("CPU='{cpu}'; CC='{compiler} {cpu}'; LINKER='{linker}'; DWARF={dwarf}; SEED={seed}")
    }
}

/// Returns the bytes saved.
fn compare(job: &Job) -> Result<u64> {
    let prelude =
        format!("T='{}'; {}{PRELUDE}", workspace::path("testdata").display(), job.settings());
    let compiled = Compiled::new(&[], &format!("{prelude}\n{}", job.compile), 22)?;
    let script = format!("{prelude}\n{}", job.link);
    let (direct, plain) = compiled.link(&script, "", "plain")?;
    let (launched, ours) = compiled.link(&script, "\"$CONSTHOIST\" cc", "ours")?;
    ensure!(direct.status == Some(0), "the program fails without us: {:#?}", direct.messages);
    launched.matches(&direct, |name| name.file_stem() != Some("out".as_ref()))?;
    if job.expect == Expect::Shrinks {
        judge::compare(&plain, &ours)?;
    }
    Memory::of(&ours)?.saving(Memory::of(&plain)?)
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
