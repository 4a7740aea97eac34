//! The machines that code is compiled for, and how to run it on them.

use std::path::Path;

use crate::tool::Tool;

/// A target as clang and qemu know it.
pub(crate) struct Machine {
    /// What `consthoist --target` calls it.
    pub(crate) name: &'static str,
    /// The flags that make clang compile for it.
    pub(crate) flags: &'static str,
    emulator: &'static str,
}

/// The machines that have Linux and a C library to link with.
pub(crate) static HOSTED: [Machine; 4] = [
    Machine::new("riscv64", "--target=riscv64-linux-gnu -march=rv64gc", "qemu-riscv64"),
    Machine::new("aarch64", "--target=aarch64-linux-gnu", "qemu-aarch64"),
    Machine::new("x86_64", "--target=x86_64-linux-gnu", "qemu-x86_64"),
    Machine::new("s390x", "--target=s390x-linux-gnu -march=z13", "qemu-s390x"),
];

impl Machine {
    const fn new(name: &'static str, flags: &'static str, emulator: &'static str) -> Machine {
        Machine { name, flags, emulator }
    }

    /// clang 22, compiling for this machine.
    pub(crate) fn clang(&self) -> Tool {
        Tool::new("clang-22").flags(self.flags)
    }

    /// clang 22, linking a static `program` from the files that are added as arguments.
    pub(crate) fn linker(&self, program: &Path) -> Tool {
        self.clang().flags("-static -fuse-ld=lld -o").arg(program)
    }

    /// qemu, running the program that is added as an argument.
    pub(crate) fn qemu(&self) -> Tool {
        Tool::new(self.emulator)
    }
}
