//! The programs that have a stand-in, told by their names.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::Path;

use consthoist_launcher::ProgramName;

use super::environment::Environment;
use super::folder::RunFolder;
use super::{cargo, ccache, scons};

/// What a program on the `PATH` is to us.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Clang,
    /// ld.lld, or GNU ld for Arm.
    Linker,
    CMake,
    Meson,
    SCons,
    Cargo,
    Ccache,
    /// `which`, whose answer a build may keep, or look beside for the rest of a toolchain.
    Which,
}

/// The first arguments with which CMake and Meson do not configure.
const CMAKE_BUILDS: [&str; 4] = ["--build", "--install", "-E", "-P"];
const MESON_BUILDS: [&str; 4] = ["compile", "install", "test", "devenv"];

impl Role {
    /// `None` if `program` needs no stand-in on the `PATH`.
    pub(super) fn on_path(program: &Path) -> Option<Role> {
        match ProgramName::of(program).parts() {
            ("", "clang" | "clang++") => Some(Role::Clang),
            // Only a target has two words or more. `afl-clang` and `intercept-clang` are other tools.
            (target, "clang" | "clang++") if target.contains('-') => Some(Role::Clang),
            (_, "ld.lld") | ("", "lld") => Some(Role::Linker),
            (target, "ld" | "ld.bfd") if target.starts_with("arm") => Some(Role::Linker),
            ("", "cmake") => Some(Role::CMake),
            ("", "meson") => Some(Role::Meson),
            ("", "scons") => Some(Role::SCons),
            ("", "cargo") => Some(Role::Cargo),
            ("", "ccache") => Some(Role::Ccache),
            ("", "which") => Some(Role::Which),
            _ => None,
        }
    }

    /// Adapts the arguments and environment of a program that finds or runs compilers.
    pub(super) fn prepare_build_tool(
        self,
        folder: &RunFolder,
        arguments: &mut Vec<OsString>,
        environment: &mut Environment,
    ) {
        let starts_with = |words: &[&str]| {
            arguments.first().is_some_and(|it| words.iter().any(|word| it == word))
        };
        match self {
            // While they configure, these two write down the paths of the tools that they find.
            Role::CMake if starts_with(&["--workflow"]) => environment.hide_from_path(),
            Role::CMake if !starts_with(&CMAKE_BUILDS) => environment.hide_stand_ins(),
            Role::Meson if !starts_with(&MESON_BUILDS) => environment.hide_stand_ins(),
            Role::Which => environment.hide_from_path(),
            Role::SCons => scons::add_argument(folder, arguments),
            Role::Cargo => cargo::wrap_rustc(folder, environment),
            Role::Ccache if ccache::only_compiles_by_gcc(arguments) => environment.hide_stand_ins(),
            _ => {}
        }
    }
}

/// The file name of `program`, without `.exe` on Windows.
pub(super) fn tool_name(program: &Path) -> Option<&str> {
    let name = program.file_name()?.to_str()?;
    Some(name.strip_suffix(EXE_SUFFIX).unwrap_or(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tools_are_told_with_any_target_and_version() {
        for (names, role) in [
            ("clang clang++-22 clang-3.9 armv7m-none-eabi-clang++", Some(Role::Clang)),
            ("ld.lld lld-22 ld.lld-14 arm-none-eabi-ld arm-zephyr-eabi-ld.bfd", Some(Role::Linker)),
            (
                "clang-format-22 clang-cl afl-clang ld ld64.lld avr-ld arm-none-eabi-gcc ccmake",
                None,
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(Role::on_path(name.as_ref()), role, "{name}");
            }
        }
    }
}
