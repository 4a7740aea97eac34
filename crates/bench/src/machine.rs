//! The machines that code is compiled for, and how to run it on them.

use std::path::Path;
use std::sync::LazyLock;

use consthoist_target::{BUILT_IN, BuiltIn};

use crate::tool::Tool;

const LOONGARCH: &str = "loongarch64";
/// Debian's qemu has none of its vector instructions, and Debian's newlib does not know it.
const LOONGARCH_FLAGS: &str = " -mno-lsx -D__IEEE_LITTLE_ENDIAN -D_JBLEN=48 -nostdlibinc";

/// A built-in target as clang and qemu know it.
pub(crate) struct Machine {
    /// What `consthoist --target` calls it.
    pub(crate) name: &'static str,
    /// The flags that make clang compile for it.
    pub(crate) flags: String,
    system: System,
}

/// How a machine's code becomes a Linux program, which is what qemu runs.
#[derive(Clone, Copy, PartialEq)]
enum System {
    /// It is compiled for Linux.
    Linux,
    /// It is firmware that can be linked with the C library of 32-bit Arm.
    InsideArmLinux,
    /// It is firmware, and makes its own system calls.
    Freestanding,
}

/// Every machine.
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
        // The features in the table are those that clang takes the triple to have.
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

    /// Whether its [linker](Self::linker) supplies a C library.
    pub(crate) fn has_libc(&self) -> bool {
        self.system != System::Freestanding
    }

    /// clang 22, compiling for this machine.
    pub(crate) fn clang(&self) -> Tool {
        Tool::new("clang-22").flags(&self.flags)
    }

    /// As [`Machine::clang`], with the C library's headers and the optimization usual there.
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
            // The empty object tells lld that the machine has Arm mode too, which the C library is in.
            System::InsideArmLinux => {
                Tool::new("clang-22").flags("--target=armv7-linux-gnueabi -x c /dev/null -x none")
            }
            // clang leaves a link for bare LoongArch to GCC.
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
