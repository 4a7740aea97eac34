//! Checks `consthoist run` with each build system. The image must be smaller and print the same,
//! the summary must give its true size, and the folder must then rebuild without us.

use std::fs;
use std::path::Path;
use std::process::Output;

use anyhow::{Context, Result, ensure};

use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

/// A build, as shell commands in a copy of a project from `testdata/projects`.
struct Case {
    project: &'static str,
    /// Runs once, without consthoist.
    prepare: &'static str,
    build: &'static str,
    /// Makes the next build link again, from plain objects.
    clean: &'static str,
    image: &'static str,
}

const MAKE: Case =
    Case { project: "logger", prepare: "", build: "", clean: "make clean", image: "logger.elf" };
const NINJA: Case = Case { clean: "ninja -C out clean", image: "out/logger.elf", ..MAKE };
const SCONS: Case = Case { clean: "rm *.o logger.elf", ..MAKE };

#[rustfmt::skip]
const CASES: &[Case] = &[
    Case { build: "make -j4 CC=clang-22 LINKER=ld.lld-22", ..MAKE },
    Case { build: "make -j4 CC=\"$(which arm-none-eabi-gcc)\" MACHINE=\"$M3\" LDFLAGS=\"$M3 -nostdlib\"", ..MAKE },
    Case { build: "make -j4 CC='ccache clang-22' LINKER=ld.lld-22", ..MAKE },
    Case { build: "make -j4 CC=\"$(which clang-22) -flto\"", ..MAKE },
    Case { build: "arm-none-eabi-gcc $M3 -Os -ffreestanding -ffunction-sections -c *.c; arm-none-eabi-ld *.o -o logger.elf", ..MAKE },
    // A GCC that is not where it was configured to be looks in its own folders before `COMPILER_PATH`.
    Case {
        prepare: "mkdir -p moved/bin; cp \"$(which arm-none-eabi-gcc)\" moved/bin; ln -s /usr/lib moved/lib",
        build: "moved/bin/arm-none-eabi-gcc $M3 -Os -ffreestanding -ffunction-sections -nostdlib *.c -o logger.elf",
        ..MAKE
    },
    Case { build: "cmake -B out -G Ninja; cmake --build out", ..NINJA },
    Case { prepare: "cmake -B out -G Ninja", build: "ninja -C out", ..NINJA },
    // This CMake passes its stand-in by, and so finds that of clang.
    Case {
        build: "\"$(which cmake)\" -B out -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld; ninja -C out",
        ..NINJA
    },
    Case { build: "test -d out || meson setup out --cross-file cortex-m3.ini; meson compile -C out", ..NINJA },
    Case { build: "\"$(which scons)\" -j4", ..SCONS },
    // These two build only if the project's site folder is still loaded.
    Case {
        prepare: "mkdir mine; echo 'ARGUMENTS.update(CC=\"clang-22\")' > mine/site_init.py",
        build: "scons --site-dir mine FLAGS='--target=thumb-none-eabi -fuse-ld=lld'",
        ..SCONS
    },
    Case {
        prepare: "mkdir site_scons; echo 'ARGUMENTS.update(CC=\"clang-22\")' > site_scons/site_init.py",
        build: "scons FLAGS='--target=thumb-none-eabi -fuse-ld=lld'",
        ..SCONS
    },
    Case {
        project: "beacon",
        prepare: "rm -r .cargo; sed -i 's/opt-level = \"s\"/opt-level = \"z\"/' Cargo.toml",
        build: "RUSTC_BOOTSTRAP=1 cargo build --release -Zbuild-std=core --target thumbv7em-none-eabi --target-dir target",
        clean: "touch src/main.rs",
        image: "target/thumbv7em-none-eabi/release/beacon",
    },
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let saved = progress::each("run", CASES, |case| compare(case).context(case.build))?;
    Ok(format!("{} builds, smaller by {saved:?} bytes", CASES.len()))
}

/// Returns the bytes saved.
fn compare(case: &Case) -> Result<u64> {
    let root = tempfile::tempdir()?;
    let [project, temporary] = ["project", "tmp"].map(|name| root.path().join(name));
    Tool::new("cp")
        .arg("-R")
        .arg(workspace::path("testdata/projects").join(case.project))
        .arg(&project)
        .run()?;
    fs::create_dir(&temporary)?;
    let shell = |script: &str| Tool::new("sh").arg("-ec").arg(script);
    let execute = |tool: Tool| -> Result<Output> {
        let paths = [("TMPDIR", &temporary), ("CCACHE_DIR", &root.path().join("cache"))];
        let paths = paths.map(|(name, path)| format!("{name}={}", path.display()));
        let env = Tool::new("env").args(paths).arg("M3=-mcpu=cortex-m3 -mthumb");
        tool.under(env).within(&project).output()
    };
    let image = project.join(case.image);
    let result = || anyhow::Ok((Memory::of(&image)?, Tool::new("qemu-arm").arg(&image).text()?));

    execute(shell(case.prepare))?;
    let messages = execute(shell(case.build).under(Tool::consthoist().arg("run")))?.stderr;
    let (ours, printed) = result()?;
    ensure!(
        temporary.read_dir()?.all(|it| it.is_ok_and(|it| !is_ours(&it.path()))),
        "a temporary folder is left"
    );
    // CMake's logs record what it saw, and nothing reads them.
    let mut search = Tool::new("grep")
        .flags("-rl --exclude=*.log --exclude=*Log.yaml consthoist-run")
        .arg(&project);
    let traces = String::from_utf8(search.attempt()?.stdout)?;
    ensure!(traces.is_empty(), "our temporary folder is named in {traces}");

    execute(shell(case.clean))?;
    let again = String::from_utf8(execute(shell(case.build))?.stderr)?;
    ensure!(!again.contains("Compiling core"), "Cargo built a dependency again");
    let (plain, expected) = result()?;
    ensure!(!expected.is_empty() && printed == expected, "{expected} became {printed}");
    check_summary(&String::from_utf8(messages)?, case.image, plain, ours)?;
    ours.saving(plain)
}

fn is_ours(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"consthoist"))
}

/// The `messages` must end with the line for `image`, and have no other, such as one for a probe.
fn check_summary(messages: &str, image: &str, plain: Memory, ours: Memory) -> Result<()> {
    // If the objects shrank, the link never saw the plain ones.
    let start = match messages.contains("shrank before the link") {
        true => format!("{image}: "),
        false => format!("{image}: {} ", plain.flash),
    };
    let line = messages.lines().last().unwrap_or_default().replace(',', "");
    let is_right =
        line.starts_with(&start) && line.contains(&format!("→ {} bytes of flash (−", ours.flash));
    ensure!(
        is_right && messages.matches(" of flash").count() == 1,
        "{plain:?} became {ours:?}, but the run says: {messages}"
    );
    Ok(())
}
