//! Checks that an object file from the launcher is either identical to plain clang's, or smaller
//! and with no more RAM.
//!
//! The first line of each source in `testdata/builds` is its command. Other comments in the source
//! add to the check:
//!
//! - `// has: TEXT` and `// lacks: TEXT`: what the object's disassembly must and must not contain.
//! - `// shrinks`: the object must get smaller.
//! - `// link: FLAGS`: the image must not grow when ld.lld links the object with these flags. The
//!   other input is plain clang's object of the same source, with `TWIN` defined.
//! - `// options: OPTIONS`: the options of the launcher.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::with_versions;
use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

/// Compiler flags, under each of which the launcher must find a saving.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "--target=thumbv7m-none-eabi -Os -g -ffunction-sections",
    "--target=thumbv7em-none-eabihf -Oz -mcpu=cortex-m7 -mexecute-only",
    "--target=thumbv6m-none-eabi -Os -fshort-enums -fomit-frame-pointer",
    "--target=riscv32-none-elf -Oz -march=rv32imc -msave-restore",
    "--target=riscv32-none-elf -Os -march=rv32im -mcmodel=medany -mno-relax",
    "--target=riscv64-linux-gnu -Os -fPIC -fstack-protector-strong",
    "--target=aarch64-linux-gnu -Os -g -mbranch-protection=standard",
    "--target=x86_64-linux-gnu -Os -march=x86-64-v3 -fcf-protection",
    "--target=s390x-linux-gnu -Os -march=z13 -fvisibility=hidden",
    "--target=x86_64-pc-windows-msvc -Os -mno-incremental-linker-compatible",
    "--target=arm64-apple-macos -Os",
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let folder = workspace::path("testdata/builds");
    // `bait.h` adds a function that gains from hoisting, so that the launcher prefers its own object.
    let bait = folder.join("bait.h");
    let with_bait = |tool: Tool| tool.arg("-include").arg(&bait);

    let mut sources = workspace::files("testdata/builds", "c")?;
    sources.extend(workspace::files("testdata/builds", "cpp")?);
    sources.extend(workspace::files("testdata/builds", "ll")?);
    progress::each("objects", &sources, |source| {
        let text = format!("\n{}", fs::read_to_string(source)?).replace("\n; ", "\n// ");
        let command = text.lines().nth(1).and_then(|line| line.strip_prefix("// "));
        let (clang, flags) = command.and_then(|it| it.split_once(' ')).context("no command")?;
        let options = text.lines().find_map(|line| line.strip_prefix("// options: "));
        let cc = &*format!("cc {}", options.unwrap_or_default());
        for (launcher, is_baited) in [(cc, false), (cc, true), (&format!("{cc} --tune"), false)] {
            let clang = || Tool::new(clang).flags(flags).arg(source);
            let compiler = || if is_baited { with_bait(clang()) } else { clang() };
            let outcome = compare(launcher, compiler).and_then(|it| it.meets(&text, compiler));
            outcome.with_context(|| format!("{launcher}, {}", source.display()))?;
        }
        let code = |debug: &str| -> Result<Vec<String>> {
            let compiler = || with_bait(Tool::new(clang).flags(flags)).arg(debug).arg(source);
            let outcome = compare(cc, compiler)?;
            let sizes = Tool::new("llvm-size-22").arg("-A").arg(outcome.object("ours")).text()?;
            let rows = sizes.lines().filter(|line| line.starts_with(".text"));
            Ok(rows.flat_map(str::split_whitespace).map(str::to_owned).collect())
        };
        ensure!(code("-g0")? == code("-gdwarf")?, "{}: -g changes the code", source.display());
        Ok(())
    })?;

    let (jobs, source) =
        (with_versions(FLAGS), workspace::path("testdata/projects/logger/power.c"));
    progress::each("flags", &jobs, |&(version, flags)| {
        let clang = || Tool::new(format!("clang-{version}")).flags(flags).arg("-ffreestanding");
        let context = || format!("clang-{version} {flags}");
        let outcome = compare("cc", || with_bait(clang()).arg(&source)).with_context(context)?;
        ensure!(outcome.is_smaller, "{}: nothing is saved. {}", context(), outcome.messages);
        Ok(())
    })?;
    Ok(format!("{} sources and {} sets of flags", sources.len(), jobs.len()))
}

struct Outcome {
    folder: TempDir,
    is_smaller: bool,
    messages: String,
    /// The disassembly, with symbols and relocations.
    listing: String,
}

fn compare(launcher: &str, compiler: impl Fn() -> Tool) -> Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let [plain, ours] = ["plain.o", "ours.o"].map(|name| folder.path().join(name));
    compiler().flags("-c -o").arg(&plain).run()?;
    let launched = compiler().flags("-c -o").arg(&ours).under(Tool::consthoist().flags(launcher));
    let messages = String::from_utf8(launched.output()?.stderr)?;
    let is_smaller = fs::read(&plain)? != fs::read(&ours)?;
    if is_smaller {
        Memory::of(&ours)?.saving(Memory::of(&plain)?)?;
        ensure!(abi_tags(&ours)? == abi_tags(&plain)?, "the ABI tags differ");
    }
    let listing = Tool::new("llvm-objdump-22").arg("-drt").arg(&ours).text()?;
    Ok(Outcome { folder, is_smaller, messages, listing })
}

fn abi_tags(object: &Path) -> Result<Vec<u8>> {
    Tool::new("llvm-readobj-22").flags("--arch-specific -").input(fs::read(object)?).bytes()
}

impl Outcome {
    fn object(&self, name: &str) -> PathBuf {
        self.folder.path().join(name).with_extension("o")
    }

    fn flash_of_image(&self, name: &str, flags: &str) -> Result<u64> {
        let image = self.folder.path().join("image");
        let linker =
            Tool::new("ld.lld-22").flags(flags).arg("-L").arg(workspace::path("testdata/builds"));
        linker.arg(self.object(name)).arg(self.object("twin")).arg("-o").arg(&image).run()?;
        Ok(Memory::of(&image)?.flash)
    }

    fn meets(&self, source: &str, compiler: impl Fn() -> Tool) -> Result<()> {
        ensure!(self.is_smaller || !source.contains("\n// shrinks\n"), "nothing is saved");
        for line in source.lines() {
            if let Some(text) = line.strip_prefix("// has: ") {
                ensure!(self.listing.contains(text), "there is no {text}");
            } else if let Some(text) = line.strip_prefix("// lacks: ") {
                ensure!(!self.listing.contains(text), "there is a {text}");
            } else if let Some(flags) = line.strip_prefix("// link: ") {
                compiler().flags("-DTWIN -Dbait=twin_bait -c -o").arg(self.object("twin")).run()?;
                let (plain, ours) =
                    (self.flash_of_image("plain", flags)?, self.flash_of_image("ours", flags)?);
                ensure!(ours <= plain, "the image grows from {plain} bytes to {ours}");
            }
        }
        Ok(())
    }
}
