//! Catches the link of a compiler that is named by its path, and GCC's assembler.
//!
//! GCC and clang look in `COMPILER_PATH` for the programs that they run. A stand-in there has to
//! work out which program it has displaced.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Stdio;
use std::{env, io};

use bstr::ByteSlice;
use consthoist_launcher::{assembler, gcc};

use super::environment::Environment;
use super::role::{Role, tool_name};
use crate::ancestors;

/// The stand-in that GCC's collect2 runs in the place of any linker. A stand-in for collect2 itself
/// would not do: a GCC that was unpacked from an archive looks in its own folders first.
pub(super) const GCC_LINKER: &str = gcc::FIRST_LINKER_NAME;
/// Needs a stand-in only for a GCC that was configured `--with-ld`, and so looks for no linker.
pub(super) const COLLECT2: &str = "collect2";
/// clang does not tell its linker who runs it, so this takes a system that does.
pub(super) const CAN_ASK_CLANG: bool = ancestors::ARE_KNOWN;

/// The stand-ins for the `COMPILER_PATH`, besides those for linkers on the `PATH`.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    [GCC_LINKER, COLLECT2].into_iter().chain(CAN_ASK_CLANG.then_some("ld.lld"))
}

/// Leads each GCC for Arm on the `PATH` to the stand-in for its assembler, or away from it unless
/// that `is_wanted`. These stand-ins outlive the run, so no step of the build has to hide them.
pub(super) fn catch_assemblers(environment: &mut Environment, is_wanted: bool) -> io::Result<()> {
    let old = environment.get("COMPILER_PATH");
    let new = match is_wanted {
        true => {
            let mut programs: Vec<_> = environment.programs().collect();
            // ccache hashes the variable, so its order must not be that of a folder's listing.
            programs.sort();
            assembler::with_stand_ins(old.as_deref(), programs, &env::current_exe()?)
        }
        false => assembler::without_stand_ins(old.as_deref()),
    };
    environment.replace("COMPILER_PATH", new);
    Ok(())
}

/// The linker that collect2 would have run in `environment`.
pub(super) fn linker_of_gcc(environment: &Environment) -> Option<PathBuf> {
    gcc::linker(|list, name| environment.find(list, name))
}

/// The clang that has started this process.
pub(super) struct ParentClang {
    program: PathBuf,
    /// Its command line, from the name that it was called by.
    line: Vec<OsString>,
}

impl ParentClang {
    pub(super) fn find() -> Option<ParentClang> {
        let parent = ancestors::all().next()?;
        let (program, line) = (parent.program()?, parent.arguments()?);
        // A multi-call `llvm` is the tool by whose name it was called.
        let called = if tool_name(&program)? == "llvm" { line[0].as_ref() } else { &*program };
        (Role::on_path(called) == Some(Role::Clang)).then_some(ParentClang { program, line })
    }

    /// The linker called `name` that it would have run in `environment`.
    pub(super) fn linker(&self, name: &OsStr, environment: &Environment) -> Option<PathBuf> {
        let mut clang = environment.command(&self.program);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut clang, &self.line[0]);
        // The link's own flags, such as `-B` and `--target`, tell where clang looks.
        clang.arg(format!("-print-prog-name={}", name.to_str()?)).args(&self.line[1..]);
        let answer = clang.stdin(Stdio::null()).output().ok()?.stdout;
        let path = answer.lines().next_back()?.to_path().ok()?;
        (path.components().count() > 1).then(|| path.to_owned())
    }

    pub(super) fn uses_lto(&self) -> bool {
        self.line.iter().any(|it| it.as_encoded_bytes().starts_with(b"-flto"))
    }
}
