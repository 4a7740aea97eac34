//! Times the link of a large generated image for Cortex-M4, with and without `consthoist cc`.
//!
//! The code is far denser with constants than real firmware, so nearly every function is edited.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;

use super::table::Table;
use super::{Args, median};
use crate::memory::Memory;
use crate::progress;
use crate::tool::Tool;

const FILES: usize = 200;
const FUNCTIONS_PER_FILE: usize = 100;
const VARIABLES_PER_FILE: usize = 16;
const STATEMENTS_PER_FUNCTION: usize = 5;
/// The two links alternate this many times, so that other load on the machine affects both.
const ROUNDS: usize = 7;

const COMPILER_FLAGS: &str = "-mcpu=cortex-m4 -Os -ffunction-sections -fdata-sections -c";
const LINKER_SCRIPT: &str = "SECTIONS {
  .text 0x8000000 : { *(.text*) *(.rodata*) }
  .bss 0x20000000 : { *(.bss*) }
}";

pub(super) fn report(args: &Args) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("layout.ld"), LINKER_SCRIPT)?;
    let mut table = Table::new(
        "Seconds on the clock for a large link",
        &["Linker", "Debug", "Plain", "consthoist", "Flash", "Change"],
    );
    for debug in ["-g0", "-g"] {
        let files = Vec::from_iter(0..FILES);
        let objects = progress::each("compiling", &files, |&file| {
            let name = format!("{file}.c");
            fs::write(folder.join(&name), source(file)?)?;
            let gcc = Tool::new("arm-none-eabi-gcc").flags(COMPILER_FLAGS).args([debug, &name]);
            args.launched(gcc).within(folder).run()?;
            Ok(format!("{file}.o"))
        })?;
        for linker in ["ld.lld-22", "arm-none-eabi-ld"] {
            let link = |image| {
                Tool::new(linker).flags("-T layout.ld -e 0").args(&objects).args(["-o", image])
            };
            let rounds = progress::in_turn(&format!("timing {linker}"), &[(); ROUNDS], |()| {
                Ok([seconds(link("plain"), folder)?, seconds(args.launched(link("ours")), folder)?])
            })?;
            let time = |side: usize| median(rounds.iter().map(|it| it[side]).collect());
            let plain = Memory::of(&folder.join("plain"))?;
            let saving = Memory::of(&folder.join("ours"))?.saving(plain)?;
            table.row(vec![
                linker.into(),
                debug.into(),
                format!("{:.2}", time(0)),
                format!("{:.2}", time(1)),
                plain.flash.to_string(),
                format!("{:+.1}%", -100.0 * saving as f64 / plain.flash as f64),
            ]);
        }
    }
    println!("{table}");
    Ok(())
}

fn seconds(tool: Tool, folder: &Path) -> Result<f64> {
    let start = Instant::now();
    tool.within(folder).run()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The C source of one `file`: functions that use its variables and the registers of a few
/// peripherals, and that call into other files.
fn source(file: usize) -> Result<String> {
    let mut random = Rng::with_seed(file as u64);
    let mut text = String::new();
    for variable in 0..VARIABLES_PER_FILE {
        writeln!(text, "unsigned v{file}_{variable};")?;
    }
    for function in 0..FUNCTIONS_PER_FILE {
        writeln!(text, "unsigned f{file}_{function}(unsigned x) {{")?;
        for _ in 0..STATEMENTS_PER_FUNCTION {
            let address = 0x4000_0000 + 0x1400 * random.u32(..12) + 4 * random.u32(..24);
            let register = format!("*(volatile unsigned *){address:#x}");
            let variable = format!("v{file}_{}", random.usize(..VARIABLES_PER_FILE));
            let callee =
                format!("f{}_{}", random.usize(..FILES), random.usize(..FUNCTIONS_PER_FILE));
            let mask = 0x0123_4567 * random.u32(1..40);
            match random.u8(..5) {
                0 => writeln!(text, "  {register} |= x & {mask:#x};"),
                1 => writeln!(text, "  while ({register} & x) {variable}++;"),
                2 => writeln!(text, "  x += {register} ^ {variable};"),
                3 => writeln!(text, "  if (x > {variable}) {register} = x;"),
                _ => writeln!(text, "  {{ unsigned {callee}(unsigned); x ^= {callee}(x); }}"),
            }?;
        }
        writeln!(text, "  return x;\n}}")?;
    }
    Ok(text)
}
