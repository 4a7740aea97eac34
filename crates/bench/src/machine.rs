//! The built-in targets, with the commands that compile, link and run code for each.

use std::path::Path;
use std::sync::LazyLock;

use consthoist_target::{BUILT_IN, BuiltIn};

use crate::tool::Tool;

const LOONGARCH: &str = "loongarch64";
/// Debian's qemu lacks LoongArch's vector instructions, and Debian's newlib headers need
/// definitions for this architecture.
const LOONGARCH_FLAGS: &str = " -mno-lsx -D__IEEE_LITTLE_ENDIAN -D_JBLEN=48 -nostdlibinc";

/// A built-in target as clang and qemu know it.
pub(crate) struct Machine {
    /// The target's name for `consthoist --target`.
    pub(crate) name: &'static str,
    /// The flags that make clang compile for this target.
    pub(crate) flags: String,
    system: System,
}

/// How a machine's code becomes a Linux program, which is what qemu runs.
#[derive(Clone, Copy, PartialEq)]
enum System {
    /// The code is compiled for Linux.
    Linux,
    /// Bare-metal code that can be linked with the C library of 32-bit Arm Linux.
    InsideArmLinux,
    /// Bare-metal code without a C library, which makes its own system calls.
    Freestanding,
}

/// One machine for each built-in target.
pub(crate) fn all() -> impl Iterator<Item = &'static Machine> + Clone {
    static ALL: LazyLock<Vec<Machine>> =
        LazyLock::new(|| BUILT_IN.iter().map(Machine::new).collect());
    ALL.iter()
}

impl Machine {
    fn new(&BuiltIn { name, triple, cpu, .. }: &BuiltIn) -> Machine {
        let system = match triple {
            _ if triple.contains("-linux") => System::Linux,
            _ if triple.ends_with("-eabi") => System::InsideArmLinux,
            _ => System::Freestanding,
        };
        // The features in `BUILT_IN` are clang's defaults for the triple, so they need no flags.
        let cpu = if cpu.is_empty() { String::new() } else { format!(" -march={cpu}") };
        let quirks = if name == LOONGARCH { LOONGARCH_FLAGS } else { "" };
        Machine { name, flags: format!("--target={triple}{cpu}{quirks}"), system }
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.system == System::Linux
    }

    pub(crate) fn is_in_llvm_14(&self) -> bool {
        self.name != LOONGARCH
    }

    /// Whether [`Machine::linker`] supplies a C library.
    pub(crate) fn has_libc(&self) -> bool {
        self.system != System::Freestanding
    }

    /// clang 22, compiling for this machine.
    pub(crate) fn clang(&self) -> Tool {
        Tool::new("clang-22").flags(&self.flags)
    }

    /// [`Machine::clang`] with the C library's headers and the usual optimization level: `-O2` for
    /// Linux, and `-Os` for firmware.
    pub(crate) fn optimizing_clang(&self) -> Tool {
        self.clang().flags(if self.is_hosted() {
            "-O2"
        } else {
            "-Os -isystem /usr/include/newlib"
        })
    }

    /// clang 22, linking a static `program` from the files that are added as arguments.
    pub(crate) fn linker(&self, program: &Path) -> Tool {
        let clang = match self.system {
            System::Linux => self.clang(),
            // The C library is Arm-mode code. The empty ARMv7 object tells lld that the machine has
            // that mode as well as Thumb.
            System::InsideArmLinux => {
                Tool::new("clang-22").flags("--target=armv7-linux-gnueabi -x c /dev/null -x none")
            }
            // clang delegates a bare-metal LoongArch link to GCC, so link as for Linux.
            System::Freestanding if self.name == LOONGARCH => {
                self.clang().flags("--target=loongarch64-linux-gnu -ffreestanding -nostdlib")
            }
            System::Freestanding => self.clang().flags("-ffreestanding -nostdlib"),
        };
        clang.flags("-static -fuse-ld=lld -o").arg(program)
    }

    /// qemu, running the program that is added as an argument.
    pub(crate) fn qemu(&self) -> Tool {
        let name = if self.system == System::InsideArmLinux { "arm" } else { self.name };
        Tool::new(format!("qemu-{name}"))
    }
}
