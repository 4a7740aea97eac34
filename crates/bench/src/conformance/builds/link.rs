//! Checks that an LTO link gives the same files, messages and exit status through `consthoist cc`
//! and `consthoist-ld` as without them, and a program that prints the same output.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::effects::Effects;
use crate::conformance::Args;
use crate::memory::Memory;
use crate::tool::Tool;
use crate::{progress, workspace};

#[derive(Clone, Copy)]
enum Expect {
    /// The image needs less flash, and no more RAM.
    Shrinks,
    /// The link is passed through: the output is unchanged, with no note.
    Passes,
    /// The output is unchanged, and a note that contains these words says why.
    Says(&'static str),
}
use Expect::{Passes, Says, Shrinks};

/// Runs before each case: defines the shell helpers, and compiles the logger project with `-flto`.
/// A case may recompile some files.
const PRELUDE: &str = r#"
    arm() { "$@" --target=thumbv7m-none-eabi -Os -ffunction-sections -ffreestanding; }
    compile() { arm $CLANG -c -flto "$@"; }
    link() { arm cc -flto -nostdlib --ld-path=$LD -o out "$@" && qemu-arm out; }
    ar() { llvm-ar-22 "$@"; }
    compile *.c"#;

/// Shell scripts that link the file `out`. Their standard output is compared too.
#[rustfmt::skip]
const CASES: &[(Expect, &str)] = &[
    (Shrinks, "link *.o -Wl,--gc-sections"),
    (Shrinks, "link *.c -s"),
    (Shrinks, "compile -flto=thin -mno-movt *.c; link *.o -flto=thin -Wl,--gc-sections"),
    (Shrinks, "compile -flto=thin -mno-movt *.c; link *.o -flto=thin -Wl,--thinlto-cache-dir=../cache"),
    (Shrinks, "compile -fno-lto -mno-movt *.c; export CONSTHOIST_LINKER=ld.lld-${CLANG#*-}; link *.o"),
    (Shrinks, "link *.c"),
    (Shrinks, "compile -g *.c; link *.o; llvm-dwarfdump-22 --name=clock_start out | grep -c DW_AT_low_pc"),
    (Shrinks, "mkdir o; mv *.o o; cd o; link ../o/*.o; mv out .."),
    (Shrinks, "mv main.o 'm \"n.o'; echo \"'m \\\"n.o' @more\" > args; ls [!m]*.o > more; link -Wl,@args"),
    // Archives that hold native and bitcode members, and members that nothing needs.
    (Shrinks, "compile -fno-lto serial.c flash.c; cp adc.c x.c; compile -Dadc_start=a -Dadc_read=b x.c; \
        ar rc 'lib a.a' [!bm]*.o; link board.o main.o -L. '-l a' -Wl,-Map=out.map,--dependency-file=deps; \
        grep -o '[^ ]*lib a.a(.*o)' out.map | sort -u; \
        size=$(llvm-size-22 -Ax out | sed -n 's/^.text *0x\\([^ ]*\\).*/\\1/p'); grep -c \" $size .* .text$\" out.map"),
    (Shrinks, "compile -fno-lto serial.c; mkdir l; ar rcT l/thin.a *.o; link l/thin.a -Wl,-m,armelf"),
    (Shrinks, "compile -fno-lto serial.c; ar rc all.a *.o; link -Wl,--whole-archive all.a -Wl,--no-whole-archive"),
    (Shrinks, "compile -fno-lto serial.c; link -Wl,--start-lib *.o -Wl,--end-lib"),
    (Shrinks, "echo 'void __real_serial_hex(int); void __wrap_serial_hex(int x) { __real_serial_hex(~x); }' > wrap.c; \
        compile wrap.c; link *.o -Wl,--wrap=serial_hex"),
    // A weak definition in bitcode prevails over a later native one.
    (Shrinks, "sed 's/^uint32_t board_state/__attribute__((weak)) &/' board.c > b.c; compile b.c -o board.o; \
        echo '__attribute__((weak)) int board_state(void) { return 1; }' > z.c; compile -fno-lto z.c; link *.o"),
    (Shrinks, "compile -fno-lto serial.c; ar rc uart.a serial.o; rm serial.o; \
        echo 'SECTIONS { .fast 0x80000 : { *uart.a:*(.text*) } .text 0x90000 : { *(.text* .rodata*) } }' > script; \
        link *.o uart.a -T script; llvm-nm-22 out | grep -oP '^0008.... T \\K.*'"),
    (Shrinks, "link *.o -Wl,--defsym=x=1,-z,no-such-option"),
    // Nothing refers to this vector table, and no optimizer has run that could drop it.
    (Shrinks, "echo 'void _start(void); __attribute__((section(\".vectors\"))) void *const vectors[] = {_start};' > v.c; \
        arm $CLANG -c -emit-llvm v.c; link *.o -Wl,v.bc,--lto-newpm-passes=verify; llvm-nm-22 out | grep -c vectors"),
    (Shrinks, "sed -i 's/^void serial_/__attribute__((noinline, section(\".boot\"))) &/' serial.c; compile serial.c; \
        link *.o; llvm-nm-22 -nj out | grep ^serial_"),
    (Shrinks, "compile -fPIC *.c; ar rc uart.a serial.o; rm serial.o; \
        arm cc -flto -nostdlib --ld-path=$LD *.o uart.a -Wl,-shared,--exclude-libs=ALL -o out; llvm-nm-22 -Dj out"),
    // The same inline function in bitcode and in a later native object, and two members of one name.
    (Shrinks, "for n in 1 2; do echo \"__attribute__((noinline)) inline int both() { return $n; } \
        int (*const use$n)() __attribute__((used)) = both;\" > x$n.cc; done; compile x1.cc; compile -fno-lto x2.cc; link *.o"),
    (Shrinks, "compile -fno-lto adc.c flash.c; mkdir a b c; mv adc.o a/x.o; mv flash.o b/x.o; echo 'int idle;' > idle.c; \
        compile -fno-lto idle.c -o c/x.o; ar qc x.a c/x.o a/x.o b/x.o; link *.o x.a"),
    (Shrinks, "link *.o -Xlinker -soname -Xlinker '' -Wl,-Ttext=0x80000,-orphan-handling=place; llvm-nm-22 -n out | head -c 5"),
    (Shrinks, "mkdir l; mv adc.o l; ar rc l/librest.a *.o; link -Wl,--sysroot=$PWD,-L=/l,-l:adc.o,-lrest"),
    (Shrinks, "printf '\\357\\273\\277' > args; ls *.o >> args; link -Wl,@args"),
    (Shrinks, "mkdir o; mv *.o o; cd o; echo GROUP\\( *.o \\) > all.ld; cd ..; echo 'INPUT(o/all.ld)' > s.ld; link -Wl,-T,s.ld"),
    (Shrinks, "link *.o -Wl,--gc-sections,--print-gc-sections,-M | grep -c consthoist-; true"),
    (Shrinks, "compile -fno-lto serial.c; arm cc -flto -nostdlib --ld-path=$LD -r *.o -o out; arm $CLANG -nostdlib --ld-path=ld.lld-22 out -o out.elf; qemu-arm out.elf"),
    // Merging of globals must not move a variable into the range that start-up code clears, nor
    // happen under `-mno-global-merge`.
    (Shrinks, "echo 'int warm, cold; int tick(void) { return ++warm + ++cold; }' > v.c; compile -fdata-sections v.c; \
        echo 'SECTIONS { .text 0x80000 : { *(.text* .rodata*) } .bss 0x90000 : { *(.bss.warm) . = ALIGN(256); *(.bss*) } }' > s; \
        export CONSTHOIST_MERGE=1; link *.o -T s -Wl,-u,tick; llvm-nm-22 out | grep '000900.. . \\(warm\\|cold\\)'"),
    (Shrinks, "echo 'int warm, cold; int tick(void) { return ++warm + ++cold; }' > v.c; compile v.c; echo -mno-global-merge > my.cfg; \
        link *.o --config ./my.cfg -Qunused-arguments -Wl,-u,tick,-Map=out.map; grep -c MergedGlobals out.map; true"),
    (Says("overwritten"), "compile -fno-lto serial.c adc.c; ar rc adc.a adc.o; rm adc.o; \
        arm cc -flto -nostdlib --ld-path=$LD -r *.o adc.a -o serial.o"),
    (Passes, "$CLANG --target=thumbv7a-none-eabi -Os -ffreestanding -c *.c; export CONSTHOIST_LINKER=ld.lld-${CLANG#*-}; link *.o"),
    (Passes, "rm serial.o; link *.o"),
    (Says("ThinLTO"), "cc --target=riscv32-none-elf -Os -ffreestanding -nostdlib --ld-path=$LD -flto=thin *.c -o out"),
    (Says("partitions"), "link *.o -Wl,--lto-partitions=2"),
    (Says("llvm-dis"), "export CONSTHOIST_LLVM_BIN=. CONSTHOIST_NO_SHARED_POOLS=1; link *.o"),
];

pub(in crate::conformance) fn run(_: &Args) -> Result<String> {
    // The cases take turns over the two LLVM versions and the two entry points, `consthoist cc` and
    // `consthoist-ld`. The first case runs under all four.
    let ways = [(22, false), (22, true), (14, false), (14, true)];
    let mut jobs: Vec<_> = ways.iter().cycle().zip(CASES).collect();
    jobs.extend(ways[1..].iter().zip([&CASES[0]; 3]));
    progress::each("link", &jobs, |&(&(version, uses_consthoist_ld), &(expect, script))| {
        compare(version, uses_consthoist_ld, expect, script)
            .with_context(|| format!("LLVM {version}: {script}"))
    })?;
    Ok(format!("{} links", jobs.len()))
}

fn compare(version: u32, uses_consthoist_ld: bool, expect: Expect, script: &str) -> Result<()> {
    let root = tempfile::tempdir()?;
    let run = |launcher: &str, linker: &str| {
        let folder = root.path().join("logger");
        Tool::new("cp")
            .arg("-R")
            .arg(workspace::path("testdata/projects/logger"))
            .arg(&folder)
            .run()?;
        Effects::of(&format!("LD={linker}{PRELUDE}\n{script}"), &folder, version, launcher)
    };
    let linker = format!("ld.lld-{version}");
    let direct = run("", &linker)?;
    let mut ours = match uses_consthoist_ld {
        true => run("", "$CONSTHOIST-ld")?,
        false => run("\"$CONSTHOIST\" cc", &linker)?,
    };
    match expect {
        Passes => {}
        Says(words) => ours.take_note(words)?,
        Shrinks => {
            ours.matches(&direct, |name| name.file_stem() != Some("out".as_ref()))?;
            ensure!(direct.status == Some(0), "the case fails without us");
            let memory = |effects: &Effects| {
                let file = root.path().join("image");
                fs::write(&file, effects.file("out").context("there is no image")?)?;
                Memory::of(&file)
            };
            return memory(&ours)?.saving(memory(&direct)?).map(drop);
        }
    }
    ours.matches(&direct, |_| true)
}
