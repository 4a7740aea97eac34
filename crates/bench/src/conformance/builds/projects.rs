//! Checks that the projects in `testdata/projects` build through the launcher, print the same
//! output and get smaller, and that a changed header recompiles just the file that includes it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::with_versions;
use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

#[derive(Clone, Copy, Debug)]
enum Project {
    /// A C project built by make, with the value of its `CPU` variable and an extra compiler flag.
    Logger(&'static str, &'static str),
    /// A C++ project with exceptions, built by CMake for AArch64.
    Ledger,
}

const CASES: &[(Project, &[&str])] = &[
    (Project::Logger("cortex-m3", ""), &["cc"]),
    (Project::Logger("cortex-m3", "-flto"), &["cc"]),
    (Project::Logger("rv32", "-flto"), &["cc"]),
    (Project::Logger("rv32", ""), &["cc", "--tune"]),
    (Project::Ledger, &["cc"]),
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    let jobs = with_versions(CASES);
    let saved = progress::each("projects", &jobs, |&(version, &(project, launcher))| {
        compare(project, version, launcher).with_context(|| format!("{project:?}, clang {version}"))
    })?;
    Ok(format!("{} builds, smaller by {saved:?} bytes", jobs.len()))
}

/// Returns the bytes saved.
fn compare(project: Project, version: u32, arguments: &[&str]) -> Result<u64> {
    let binary = workspace::binary("consthoist").display().to_string();
    let launcher = [&[&*binary], arguments].concat();
    let root = tempfile::tempdir()?;
    let [plain, launched] = ["plain build", "launched build"].map(|name| root.path().join(name));
    for (folder, launcher) in [(&plain, &[][..]), (&launched, &launcher)] {
        project.set_up(folder, version, launcher)?;
        project.build(folder, version, launcher)?;
    }
    let memory = |folder: &Path| Memory::of(&folder.join(project.program()));
    let saved = memory(&launched)?.saving(memory(&plain)?)?;
    let first = project.output(&launched)?;
    ensure!(first == project.output(&plain)?, "the output differs");

    ensure!(project.build(&launched, version, &launcher)? == 0, "a second build compiles again");
    for (folder, launcher) in [(&plain, &[][..]), (&launched, &launcher)] {
        fs::write(folder.join("config.h"), "#define ROUNDS 20\n")?;
        let compiled = project.build(folder, version, launcher)?;
        ensure!(
            compiled == 1,
            "one file includes the changed header, but {compiled} were compiled"
        );
    }
    let second = project.output(&launched)?;
    ensure!(second != first && second == project.output(&plain)?, "the rebuilt program is wrong");
    Ok(saved)
}

impl Project {
    fn set_up(self, folder: &Path, version: u32, launcher: &[&str]) -> Result<()> {
        let name = if let Project::Ledger = self { "ledger" } else { "logger" };
        let original = workspace::path("testdata/projects").join(name);
        Tool::new("cp").arg("-R").arg(original).arg(folder).run()?;
        let Project::Ledger = self else { return Ok(()) };
        let mut cmake = Tool::new("cmake").arg("-S").arg(folder).arg("-B").arg(folder);
        for (language, compiler) in [("C", "clang"), ("CXX", "clang++")] {
            cmake = cmake.args([
                format!("-DCMAKE_{language}_COMPILER={compiler}-{version}"),
                format!("-DCMAKE_{language}_COMPILER_TARGET=aarch64-linux-gnu"),
                format!("-DCMAKE_{language}_COMPILER_LAUNCHER={}", launcher.join(";")),
            ]);
        }
        let cmake = cmake.flags("-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_BUILD_TYPE=MinSizeRel");
        cmake.arg("-DCMAKE_EXE_LINKER_FLAGS=-static --ld-path=ld.lld-22").run()
    }

    /// Builds the project, and returns how many files were compiled. Any message, such as a note
    /// from the launcher, is an error.
    fn build(self, folder: &Path, version: u32, launcher: &[&str]) -> Result<usize> {
        let make = Tool::new("make").flags("-j4 VERBOSE=1 -C").arg(folder);
        let mut make = match self {
            Project::Logger(cpu, flag) => {
                let words: String = launcher.iter().map(|word| format!("'{word}' ")).collect();
                let make = make.arg(format!("CC={words}clang-{version} {flag}"));
                make.flags(&format!("CPU={cpu} LINKER=ld.lld-22"))
            }
            Project::Ledger => make,
        };
        let output = make.attempt()?;
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success() && messages.is_empty(), "make says: {messages}");
        Ok(String::from_utf8(output.stdout)?.matches(" -c ").count())
    }

    fn program(self) -> &'static str {
        if let Project::Ledger = self { "ledger" } else { "logger.elf" }
    }

    fn output(self, folder: &Path) -> Result<String> {
        let qemu = match self {
            Project::Logger("rv32", _) => "qemu-riscv32",
            Project::Logger(..) => "qemu-arm",
            Project::Ledger => "qemu-aarch64",
        };
        Tool::new(qemu).arg(folder.join(self.program())).text()
    }
}
