//! Compares the flash size and build time of linked firmware, through `consthoist cc` and with the
//! plain compiler.
//!
//! Each library is linked as if an application called every second function of it. The images are
//! measured and not run.

use std::fs;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::corpus::Sources;
use super::table::Table;
use super::unfitted::UNFITTED;
use super::vendors::{CPUS, Cpu, VENDORS};
use super::{Args, Measure, is_chosen};
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

const LEVELS: [&str; 2] = ["-Os", "-Oz"];
const FLAGS: &str = "-ffunction-sections -fdata-sections -fshort-enums -DNDEBUG -w -std=gnu11 \
    -isystem /usr/include/newlib";
const LINKER_SCRIPT: &str = "SECTIONS {
  .text 0x8000100 : { *(.text*) *(.rodata* .srodata*) }
  .data 0x20000000 : { *(.data*) __global_pointer$ = . + 0x800; *(.sdata*) }
  .bss : { *(.sbss* .bss* COMMON) }
  /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}";
/// The address given to the symbols that a library leaves undefined. It is in range of a direct
/// call.
const UNDEFINED_ADDRESS: &str = "0x8000800";

/// The memory and build time of one image, or the sum over several.
#[derive(Clone, Copy, Default)]
struct Cost {
    memory: Memory,
    cpu: Duration,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.memory.flash += other.memory.flash;
        self.memory.ram += other.memory.ram;
        self.cpu += other.cpu;
    }
}

pub(super) fn report(args: &Args, measure: Measure) -> Result<()> {
    let defaults = if args.fitted { &VENDORS } else { &UNFITTED };
    let is_named = |name: &str| args.only.iter().any(|it| it == name);
    let chosen: Vec<_> = match args.only.is_empty() {
        true => defaults.iter().collect(),
        false => VENDORS.iter().chain(&UNFITTED).filter(|it| is_named(it.0.name)).collect(),
    };
    let libraries = progress::each("fetching", &chosen, |(library, cpus)| {
        Ok((library.fetch(&workspace::path("target/bench").join(library.name))?, cpus))
    })?;

    let (title, lto, levels) = match measure {
        Measure::Lto => ("Flash of linked firmware, with LTO", "-flto", &LEVELS[..]),
        Measure::Gcc => ("Flash of linked firmware, with GCC", "", &LEVELS[..1]),
        _ => ("Flash of linked firmware", "", &LEVELS[..]),
    };
    let mut table =
        Table::new(title, &["CPU", "Level", "Plain", "consthoist", "Change", "CPU time"]);
    let mut total = [Cost::default(); 2];
    for cpu in CPUS.iter().filter(|cpu| is_chosen(&args.targets, cpu.target)) {
        let suited: Vec<_> = libraries.iter().filter(|it| it.1.contains(&cpu.target)).collect();
        let gcc = cpu.gcc.filter(|_| measure == Measure::Gcc);
        for level in levels
            .iter()
            .filter(|_| !suited.is_empty() && (gcc.is_some() || measure != Measure::Gcc))
        {
            let flags = format!("{} {level} {lto}", cpu.flags);
            let mut sum = [Cost::default(); 2];
            for (sources, _) in &suited {
                let build = |launcher| Image { sources, cpu, gcc, flags: &flags, launcher }.build();
                let [plain, ours] = [build(None)?, build(Some(args))?];
                let name = sources.library.name;
                ensure!(ours.memory.ram <= plain.memory.ram, "{name} takes more RAM with {flags}");
                for costs in [&mut sum, &mut total] {
                    costs[0] += plain;
                    costs[1] += ours;
                }
            }
            table.row(row(cpu.name, level, sum));
        }
    }
    if total[0].memory.flash > 0 {
        table.row(row("All", "", total));
        println!("{table}");
    }
    Ok(())
}

fn row(cpu: &str, level: &str, [plain, ours]: [Cost; 2]) -> Vec<String> {
    let (before, after) = (plain.memory.flash, ours.memory.flash);
    let change = format!("{:+.2}%", 100.0 * (after as f64 / before as f64 - 1.0));
    let time = format!("{:.1}x", ours.cpu.div_duration_f64(plain.cpu));
    vec![cpu.into(), level.into(), before.to_string(), after.to_string(), change, time]
}

struct Image<'a> {
    sources: &'a Sources,
    cpu: &'a Cpu,
    /// The GCC command to use. `None` means clang.
    gcc: Option<&'a str>,
    flags: &'a str,
    /// How to put consthoist before the compiler. `None` for the plain build.
    launcher: Option<&'a Args>,
}

impl Image<'_> {
    fn build(&self) -> Result<Cost> {
        let folder = tempfile::tempdir()?;
        let jobs: Vec<(&PathBuf, PathBuf)> = (self.sources.files.iter().enumerate())
            .map(|(index, source)| (source, folder.path().join(format!("{index}.o"))))
            .collect();
        let compiling = cpu_time(|| {
            progress::each(self.sources.library.name, &jobs, |(source, object)| {
                let driver = self.driver().flags(FLAGS).args(&self.sources.flags);
                self.launched(driver.arg("-c").arg(source).arg("-o").arg(object)).run()
            })
        })?;

        let objects: Vec<&Path> = jobs.iter().map(|(_, object)| &**object).collect();
        let roots: Vec<String> =
            symbols(&objects, " T ")?.iter().step_by(2).map(|it| format!("-Wl,-u,{it}")).collect();
        let [script, image] = ["layout.ld", "image.elf"].map(|name| folder.path().join(name));
        let link = || {
            let driver = self.driver().flags("-nostdlib -Wl,--gc-sections,-z,muldefs,-e,0");
            let driver = driver.args(self.gcc.is_none().then_some("-fuse-ld=lld"));
            let driver = driver.flags(self.cpu.link_flags).arg("-T").arg(&script);
            driver.args(&roots).args(&objects).arg("-o").arg(&image)
        };
        fs::write(&script, LINKER_SCRIPT)?;
        link().arg("-Wl,--unresolved-symbols=ignore-all").run()?;
        let undefined = symbols(&[&image], " U ")?
            .into_iter()
            .map(|name| format!("\n{name} = {UNDEFINED_ADDRESS};"));
        fs::write(
            &script,
            undefined.fold(LINKER_SCRIPT.to_owned(), |script, line| script + &line),
        )?;
        let linking = cpu_time(|| self.launched(link()).run())?;
        Ok(Cost { memory: Memory::of(&image)?, cpu: compiling + linking })
    }

    fn driver(&self) -> Tool {
        match self.gcc {
            Some(gcc) => Tool::new(gcc).args(self.flags.split_whitespace().skip(1)),
            None => Tool::new("clang-22").flags(self.flags),
        }
    }

    fn launched(&self, driver: Tool) -> Tool {
        match self.launcher {
            Some(args) => args.launched(driver),
            None => driver,
        }
    }
}

/// The sorted names of the symbols that llvm-nm lists with this type `mark`, such as `" T "`.
fn symbols(files: &[&Path], mark: &str) -> Result<Vec<String>> {
    let table = Tool::new("llvm-nm-22").args(files).text()?;
    let mut names: Vec<String> =
        table.lines().filter_map(|line| Some(line.split_once(mark)?.1.to_owned())).collect();
    names.sort();
    Ok(names)
}

/// The user and system time of the programs that `work` runs. Nothing else may run meanwhile.
fn cpu_time<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let so_far =
        || getrusage(UsageWho::RUSAGE_CHILDREN).map(|it| it.user_time() + it.system_time());
    let before = so_far()?;
    work()?;
    Ok(Duration::from_micros((so_far()? - before).num_microseconds().try_into()?))
}
