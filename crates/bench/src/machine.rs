//! The machines that code is compiled for, and how to run it on them.

use std::path::Path;

use crate::tool::Tool;

/// A target as clang and qemu know it.
pub(crate) struct Machine {
    /// What `consthoist --target` calls it.
    pub(crate) name: &'static str,
    /// The flags that make clang compile for it.
    pub(crate) flags: &'static str,
    /// The flags that make clang build a Linux program that can hold its code.
    linux: &'static str,
    emulator: &'static str,
}

/// The machines that have Linux and a C library to link with.
pub(crate) static HOSTED: [Machine; 4] = [
    Machine::hosted("riscv64", "--target=riscv64-linux-gnu -march=rv64gc", "qemu-riscv64"),
    Machine::hosted("aarch64", "--target=aarch64-linux-gnu", "qemu-aarch64"),
    Machine::hosted("x86_64", "--target=x86_64-linux-gnu", "qemu-x86_64"),
    Machine::hosted("s390x", "--target=s390x-linux-gnu -march=z13", "qemu-s390x"),
];

/// The microcontrollers. Their code runs under qemu inside a Linux program.
static BARE: [Machine; 3] = [
    Machine {
        name: "riscv32",
        flags: "--target=riscv32-none-elf -march=rv32imac",
        linux: "--target=riscv32-none-elf -march=rv32imac -ffreestanding -nostdlib",
        emulator: "qemu-riscv32",
    },
    Machine::thumb("thumbv7m", "--target=thumbv7m-none-eabi"),
    Machine::thumb("thumbv6m", "--target=thumbv6m-none-eabi"),
];

/// Every machine.
pub(crate) fn all() -> impl Iterator<Item = &'static Machine> + Clone {
    HOSTED.iter().chain(&BARE)
}

impl Machine {
    const fn hosted(name: &'static str, flags: &'static str, emulator: &'static str) -> Machine {
        Machine { name, flags, linux: flags, emulator }
    }

    const fn thumb(name: &'static str, flags: &'static str) -> Machine {
        // The empty object tells lld that the machine has Arm mode too, which the C library is in.
        let linux = "--target=armv7-linux-gnueabi -x c /dev/null -x none";
        Machine { name, flags, linux, emulator: "qemu-arm" }
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.flags == self.linux
    }

    /// Whether its [linker](Self::linker) supplies a C library.
    pub(crate) fn has_libc(&self) -> bool {
        !self.linux.contains("-nostdlib")
    }

    /// clang 22, compiling for this machine.
    pub(crate) fn clang(&self) -> Tool {
        Tool::new("clang-22").flags(self.flags)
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
        Tool::new("clang-22").flags(self.linux).flags("-static -fuse-ld=lld -o").arg(program)
    }

    /// qemu, running the program that is added as an argument.
    pub(crate) fn qemu(&self) -> Tool {
        Tool::new(self.emulator)
    }
}
