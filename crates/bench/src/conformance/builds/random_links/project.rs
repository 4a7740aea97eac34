//! Generates a random link from a seed: the target, how each file is compiled and passed to the
//! linker, the linker script and the options.

use fastrand::Rng;

use super::sources;

/// The flags for clang, and the command that runs the image. The last entry builds a shared library
/// for the host.
const TARGETS: [(&str, &str); 4] = [
    ("--target=thumbv7m-none-eabi", "qemu-arm out"),
    ("--target=thumbv7em-none-eabi -fno-unwind-tables", "qemu-arm out"),
    ("--target=riscv32-none-elf -march=rv32imac", "qemu-riscv32 out"),
    ("-fPIC", "clang-22 host.c ./out -o host && ./host && rm host"),
];
const OPTIONS: [&str; 8] = [
    "--gc-sections",
    "-Map=out.map",
    "--icf=safe",
    "--build-id",
    "-orphan-handling=place",
    "--dependency-file=deps",
    "--lto-O1",
    "-z now",
];
const SHARED_OPTIONS: [&str; 5] = [
    "--exclude-libs=ALL",
    "--exclude-libs libfirst.a",
    "-Bsymbolic",
    "--version-script=exports",
    "-soname ./out",
];
const ARCHIVES: [&str; 2] = ["libfirst.a", "libs/libsecond.a"];

pub(super) struct Project {
    /// The version of clang and ld.lld.
    pub(super) version: u32,
    pub(super) files: Vec<(String, String)>,
    /// The shell script that compiles the files and builds the archives.
    pub(super) compile: String,
    /// The linker's arguments.
    pub(super) link: String,
    pub(super) run: &'static str,
}

impl Project {
    pub(super) fn new(seed: u64) -> Project {
        let random = &mut Rng::with_seed(seed);
        let ((target, run), version) = (pick(random, TARGETS), pick(random, [14, 22, 22]));
        let (count, is_shared) = (random.usize(3..7), target == "-fPIC");
        let flags = [
            target,
            pick(random, ["-Os", "-Oz"]),
            pick(random, ["", "-g"]),
            pick(random, ["", "-ffunction-sections -fdata-sections"]),
        ];
        // ld.lld 14 does not support RISC-V relaxation.
        let relaxing = if version == 14 && target.contains("riscv") { "-mno-relax" } else { "" };
        let clang = format!("clang-{version} {} {relaxing} -ffreestanding -c", flags.join(" "));

        let mut project = Project {
            version,
            files: Vec::new(),
            compile: "mkdir libs\n".into(),
            link: "-L=. -Llibs".into(),
            run,
        };
        project.add("main.c", sources::main());
        project.compile += &format!("{clang} main.c {}\n", pick(random, ["", "-flto"]));
        project.link += " main.o";
        let mut patterns = Vec::new();
        for index in 0..count {
            project.add(&format!("unit{index}.c"), sources::unit(index, count, random));
            let is_bitcode = index == 1 || random.usize(..3) > 0;
            project.compile +=
                &format!("{clang} unit{index}.c {}\n", if is_bitcode { "-flto" } else { "" });
            let pattern = project.name_input(&format!("unit{index}.o"), random);
            patterns.extend((!is_bitcode).then_some(pattern));
        }
        for archive in ARCHIVES.into_iter().filter(|it| project.compile.contains(it)) {
            project.link += &match random.usize(..3) {
                0 => format!(" --whole-archive {archive} --no-whole-archive"),
                1 => format!(" {archive}"),
                _ => format!(
                    " -l{}",
                    archive.rsplit("lib").next().unwrap_or_default().trim_end_matches(".a")
                ),
            };
        }

        let mut options = OPTIONS.to_vec();
        if is_shared {
            project.add("host.c", sources::HOST.into());
            project.add("exports", "{ global: run; unit*; local: *; };".into());
            project.link += " -shared";
            options.extend(SHARED_OPTIONS);
        } else if random.usize(..4) > 0 {
            project.add("layout.ld", script(&patterns, random));
            project.link += " -T layout.ld";
        }
        options.retain(|_| random.usize(..3) == 0);
        project.link += &format!(" {} -z nostart-stop-gc -o out", options.join(" "));
        project
    }

    fn add(&mut self, name: &str, text: String) {
        self.files.push((name.to_owned(), text));
    }

    /// Passes `object` to the linker in a random way: by path, by `-l:`, through a script, or in an
    /// archive. Returns a linker-script file pattern for it.
    fn name_input(&mut self, object: &str, random: &mut Rng) -> String {
        match random.usize(..6) {
            0 => self.link += &format!(" {object}"),
            1 => self.link += &format!(" -l:{object}"),
            2 => {
                self.add(&format!("{object}.ld"), format!("INPUT({object})"));
                self.link += &format!(" {object}.ld");
            }
            _ => {
                let archive = pick(random, ARCHIVES);
                self.compile += &format!("llvm-ar-22 q {archive} {object} 2>&1; rm {object}\n");
                return format!(
                    "{}{archive}:{}",
                    pick(random, ["", "*"]),
                    pick(random, ["*", object])
                );
            }
        }
        format!("{}{object}", pick(random, ["", "*", "*/"]))
    }
}

/// Generates a linker script with ranges between marker symbols, code whose load address differs
/// from its run address, and special placement for some of the `files`.
fn script(files: &[String], random: &mut Rng) -> String {
    let mut of_files = |sections: &str| -> String {
        files
            .iter()
            .filter(|_| random.bool())
            .map(|file| format!("KEEP({file}({sections})) "))
            .collect()
    };
    let (first_entries, early_code, kept_variables) =
        (of_files("table"), of_files(".text*"), of_files(".bss* .sbss*"));
    let by_name = pick(random, ["", "", "*(.bss.kept* .sbss.kept*)"]);
    format!(
        "PHDRS {{ flash PT_LOAD FLAGS(5); ram PT_LOAD FLAGS(7); }}
SECTIONS {{
    boot 0x10000 : {{ *(boot) }} :flash
    .text : {{ {early_code} mark_early = .; *(.text*) *(.rodata* .srodata*) }} :flash
    table : {{ {first_entries} mark_entries = .; KEEP(*(table)) }}
    .data 0x80000 : AT(0x40000) {{ *(.data* .sdata*) }} :ram
    ramcode : {{ mark_ramcode = .; *(ramcode) }}
    .bss : {{ {kept_variables} {by_name} mark_clear = .; *(.bss* .sbss*) mark_cleared = .; }}
    /DISCARD/ : {{ *(.ARM.exidx* .eh_frame) }}
}}
"
    )
}

fn pick<T: Copy, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    choices[random.usize(..N)]
}
