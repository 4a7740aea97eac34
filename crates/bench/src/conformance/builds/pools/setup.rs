//! The processors and toolchains, and the shell functions that build and run a program for them.

use std::path::Path;

use crate::workspace;

/// The flags for each processor, and the variables that `PRELUDE` needs for qemu's board with it.
/// qemu has no Cortex-M0+, but the Cortex-M0 has the same instructions.
pub(super) const CPUS: [(&str, &str); 3] = [
    (
        "-mcpu=cortex-m0plus",
        "BOARD='microbit -global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x400000'; VECTORS=0; RAM=0x20000000",
    ),
    (
        "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
        "BOARD=mps2-an386; VECTORS=0; RAM=0x20000000",
    ),
    ("-mcpu=cortex-m33 -mfloat-abi=soft", "BOARD=mps2-an505; VECTORS=0x10000000; RAM=0x28000000"),
];

/// A compiler's command, and the flags that select a linker.
pub(super) type Toolchain = (&'static str, &'static str);

pub(super) const GCC: Toolchain = ("arm-none-eabi-gcc", "");
pub(super) const GCC_LLD: Toolchain =
    (GCC.0, "-fuse-ld=lld -B/usr/lib/llvm-22/bin -Wl,--target2=rel");
pub(super) const CLANG: Toolchain = (
    "clang-22 --target=arm-none-eabi -isystem /usr/include/newlib -fshort-enums",
    "--ld-path=ld.lld-22",
);
pub(super) const CLANG_GNU: Toolchain = (CLANG.0, "--ld-path=arm-none-eabi-ld");
pub(super) const TOOLCHAINS: [Toolchain; 4] = [GCC, GCC_LLD, CLANG, CLANG_GNU];

pub(super) const SECTIONS: &str = "-ffunction-sections -fdata-sections";

/// `link` also runs the program. It leaves consthoist's log in `out.log`, and qemu's messages in
/// `out.qemu`, which end with the number of instructions executed.
const PRELUDE: &str = r#"
    IFS=' '; RUNTIME=$T/programs/runtime/newlib.c; RAM_END=$((RAM + 0x3ffff8))
    CC="$CC -DDEVICE=$(printf %#x $((RAM + 0x220000)))"
    compile() { $CC $FLAGS -w -c "$@"; }
    folder_of() { dirname $(arm-none-eabi-gcc $CPU -mthumb "$@"); }
    run() {
        timeout $TIME_LIMIT qemu-system-arm -M $BOARD -nodefaults -display none -plugin "$PLUGIN" \
            -chardev stdio,id=out -semihosting-config enable=on,chardev=out -kernel board -device loader,file=out \
            -device loader,addr=$RAM_END,data-len=4,data=$(($(od -An -j24 -N4 -tu4 out))) 2> out.qemu
    }
    link() {
        export CONSTHOIST_LOG=out.log; : > out.log
        launcher $CC $LINKER -nostdlib -Os -w -T layout.ld -Wl,--gc-sections,-z,noexecstack,-z,norelro -o out "$@" \
            -L$(folder_of -print-file-name=libc.a) -L$(folder_of -print-libgcc-file-name) \
            -Wl,--start-group -lstdc++ -lm -lc -lnosys -lgcc -Wl,--end-group && run
    }
    [ -e board ] || arm-none-eabi-gcc -nostdlib $T/pools/board.s -Wl,-Ttext=$VECTORS,--defsym=RAM_END=$RAM_END -o board
    sed "s/0x20000000/$RAM/" $T/pools/layout.ld > layout.ld"#;

/// How one program is built.
pub(super) struct Setup {
    pub(super) toolchain: Toolchain,
    /// An index into `CPUS`.
    pub(super) cpu: usize,
    /// For the compiler.
    pub(super) flags: String,
}

impl Setup {
    /// The shell variables that tell this setup from others.
    pub(super) fn variables(&self) -> String {
        let Setup { toolchain: (compiler, linker), flags, .. } = self;
        let cpu = CPUS[self.cpu].0;
        format!("CPU='{cpu}'; CC='{compiler} -mthumb {cpu}'; LINKER='{linker}'; FLAGS='{flags}'")
    }

    /// The start of a script in which qemu uses this `plugin`, and stops after these `seconds`.
    pub(super) fn prelude(&self, plugin: &Path, seconds: u32) -> String {
        format!(
            "T='{}'; PLUGIN='{}'; TIME_LIMIT={seconds}; {}; {}{PRELUDE}",
            workspace::path("testdata").display(),
            plugin.display(),
            self.variables(),
            CPUS[self.cpu].1
        )
    }
}
