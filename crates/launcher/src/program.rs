//! Tells compilers and linkers apart by their names, which costs no process, and marks the commands
//! whose outputs we shrink, so that no launcher beneath them does so again.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::llvm;

/// Set in the environment of each command whose outputs a launcher will shrink.
const CLAIM: &str = "CONSTHOIST_CLAIMED";
/// The names of GNU ld and its replacements, after any cross prefix.
const LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];
/// How the cross prefixes of GCCs for other processors than 32-bit Arm start.
const OTHER_PROCESSORS: &str = "aarch64 alpha arc avr hppa i386 i486 i586 i686 loongarch m68k \
    microblaze mips msp430 nios2 or1k powerpc ppc riscv rl78 rx s390 sh4 sparc tricore x86_64 xtensa";

/// Says that we will shrink what `command` writes. It may well reach a stand-in of ours, as when
/// GCC finds one for `ld`, and that then has only to run the real program.
pub(crate) fn claim(command: &mut Command) -> &mut Command {
    command.env(CLAIM, "1")
}

/// Whether this process runs beneath a command that another launcher has [claimed](claim).
pub(crate) fn is_claimed() -> bool {
    env::var_os(CLAIM).is_some()
}

/// The file name of a program, without `.exe` and a version such as `-22` or `-13.2.1`.
#[derive(Debug, PartialEq)]
pub struct Name(String);

/// What a GCC compiles for, going by its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gcc {
    MaybeForArm,
    ForAnotherProcessor,
}

impl Name {
    /// The name of `program`, in lower case.
    pub fn of(program: &Path) -> Name {
        let name = program.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let name = name.strip_suffix(".exe").unwrap_or(&name);
        let is_version = |text: &str| text.chars().all(|it| it.is_ascii_digit() || it == '.');
        let unversioned = name.rsplit_once('-').filter(|(_, last)| is_version(last));
        Name(unversioned.map_or(name, |(start, _)| start).to_owned())
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.0 == name
    }

    /// The cross prefix, which may be empty, and the rest.
    pub fn parts(&self) -> (&str, &str) {
        self.0.rsplit_once('-').unwrap_or(("", &self.0))
    }

    /// Whether this is a linker of any kind that rustc or a Makefile would run for ELF.
    pub(crate) fn is_linker(&self) -> bool {
        self.is_ld() || self.is_generic_lld() || self.is("flip-link")
    }

    /// Whether this is a linker with GNU ld's command line, such as `arm-none-eabi-ld` or `ld.lld`.
    pub(crate) fn is_ld(&self) -> bool {
        LINKERS.contains(&self.parts().1)
    }

    /// Whether this is LLD under a name that does not tell it which linker to be.
    pub(crate) fn is_generic_lld(&self) -> bool {
        self.is("lld") || self.is("rust-lld")
    }

    pub(crate) fn is_lld(&self) -> bool {
        self.parts().1 == "ld.lld" || self.is_generic_lld()
    }

    pub(crate) fn is_consthoist_ld(&self) -> bool {
        self.is("consthoist-ld")
    }

    /// Whether this is a GCC whose cross prefix shows that it is for 32-bit Arm.
    pub(crate) fn is_gcc_for_arm(&self) -> bool {
        self.gcc().is_some() && self.0.starts_with("arm")
    }

    fn gcc(&self) -> Option<Gcc> {
        let (prefix, tool) = self.parts();
        // On macOS, a bare `gcc` is clang.
        let is_gcc =
            matches!(tool, "gcc" | "g++") && !(prefix.is_empty() && cfg!(target_os = "macos"));
        let is_other = OTHER_PROCESSORS.split(' ').any(|it| prefix.starts_with(it));
        is_gcc.then_some(if is_other { Gcc::ForAnotherProcessor } else { Gcc::MaybeForArm })
    }
}

impl Gcc {
    /// `None` unless `compiler` is GCC by its name, or by that of the file which it links to.
    pub(crate) fn of(compiler: &Path) -> Option<Gcc> {
        let real = Name::of(&llvm::real_path(compiler));
        let is_clang = real.0.contains("clang") || real.is("llvm");
        real.gcc().or_else(|| Name::of(compiler).gcc().filter(|_| !is_clang))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(program: &str) -> Name {
        Name::of(program.as_ref())
    }

    #[test]
    fn a_linker_is_known_with_any_prefix_version_or_suffix() {
        let linkers = "ld /usr/bin/arm-none-eabi-ld arm-zephyr-eabi-ld.bfd ld.lld-22 LD.LLD.EXE \
            arm-none-eabi-ld-2.40 lld-14 rust-lld.exe flip-link";
        for linker in linkers.split(' ') {
            assert!(name(linker).is_linker(), "{linker}");
        }
        for other in ["clang-22", "build", "ld/gcc", "ldc2", "lld-link", "old.exe", ""] {
            assert!(!name(other).is_linker(), "{other}");
        }
    }

    #[test]
    fn a_cross_prefix_tells_the_processor_of_a_gcc() {
        for arm in ["arm-none-eabi-gcc-13.2.1", "arm-none-eabi-g++.exe", "musl-gcc"] {
            assert_eq!(name(arm).gcc(), Some(Gcc::MaybeForArm), "{arm}");
        }
        for other in ["avr-gcc", "x86_64-linux-gnu-gcc-12", "xtensa-esp32-elf-g++.exe"] {
            assert_eq!(name(other).gcc(), Some(Gcc::ForAnotherProcessor), "{other}");
        }
        assert_eq!(name("clang++").gcc(), None);
        assert_eq!(name("arm-none-eabi-gcc-ar").gcc(), None);
    }
}
