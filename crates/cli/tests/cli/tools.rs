//! Tests `cc`, `tune` and `consthoist-ld` with shell scripts in place of clang, llc and ld.lld.
//! `just conformance` tests them with the real tools.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use consthoist::ir::Module;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SymbolFlags, SymbolKind, SymbolScope};
use serde_json::json;

use crate::{COSTLY, Folder, PLAIN, Run, assert_contains};

/// A fake clang, whose "source" is IR and whose list of jobs is the file `listing`. The user's
/// command gives `plain.o`, IR with a base compiles to `small.o`, and other IR to `unhoisted.o`.
/// The files `front` and `back` hold extra shell commands for its front end and its back end.
const CLANG: &str = r#"
case "$*" in
    *-###*) cat listing >&2 ;;
    -cc1*-emit-llvm*) while [ "$1" != -o ]; do shift; done; cp "$5" "$2"; . ./front ;;
    -cc1*-disable-llvm-passes*)
        for ir; do case $ir in *.ll)
            case $(cat "$ir") in *%const*) object=small.o ;; *) object=unhoisted.o ;; esac
            . ./back; cp $object "$ir.new"; mv "$ir.new" "${ir%.ll}.o"
        esac; done ;;
    *)  [ -e cached ] || cat listing > "${CC_PRINT_OPTIONS_FILE:-/dev/null}"
        cp plain.o a.o; printf '[%s]' "$@"; printf "$MESSAGE" >&2; exit "${STATUS:-0}" ;;
esac"#;
const COMMAND: &str = "cc ./clang -O2 -c a.c";
/// What the fake clang prints when it runs the user's command.
const ORIGINAL: &str = "[-O2][-c][a.c]";

/// An object file in which each function of [`COSTLY`] is `size` bytes long.
fn object(size: usize) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::Aarch64, Endianness::Little);
    let (module, text) = (Module::parse(COSTLY).unwrap(), object.section_id(StandardSection::Text));
    for (_, function) in module.functions() {
        let symbol = object.add_symbol(Symbol {
            name: module.symbol_name(function.symbol).into(),
            value: 0,
            size: 0,
            kind: SymbolKind::Text,
            scope: SymbolScope::Linkage,
            weak: false,
            section: SymbolSection::Undefined,
            flags: SymbolFlags::None,
        });
        object.add_symbol_data(symbol, text, &vec![0; size], 4);
    }
    object.write().unwrap()
}

impl Folder {
    /// Installs `script` as the program `name`. A separate process writes the file: if we did, a
    /// child of another test could inherit the descriptor, and a file that is open for writing
    /// cannot be executed.
    pub(crate) fn install(&self, name: &str, script: &str) {
        self.write("script", format!("#!/bin/sh\n{script}\n"));
        let mut install = Command::new("install");
        assert!(install.arg(self.path("script")).arg(self.path(name)).status().unwrap().success());
    }

    /// A project whose one job has these `flags`.
    fn with_job(flags: &str) -> Folder {
        let job = format!("./clang -cc1 {flags} -o a.o -x c a.c");
        let job: String = job.split(' ').map(|word| format!(" \"{word}\"")).collect();
        let listing = format!("clang version 22\n{job}\n");
        let folder =
            Folder::with(&[("a.c", COSTLY), ("listing", &listing), ("front", ""), ("back", "")]);
        for (name, size) in [("plain.o", 80), ("unhoisted.o", 80), ("small.o", 60)] {
            folder.write(name, object(size));
        }
        folder.install("clang", CLANG);
        fs::create_dir(folder.path("tmp")).unwrap();
        folder
    }

    pub(crate) fn with_usual_job() -> Folder {
        Folder::with_job("-triple aarch64 -emit-obj -O2")
    }

    /// Runs `command`, checks that it leaves no temporary file, and returns its exit status,
    /// standard output and standard error.
    pub(crate) fn launch(&self, command: &mut Command) -> (i32, String, String) {
        let output = command.env("TMPDIR", self.path("tmp")).output().unwrap();
        assert_eq!(self.path("tmp").read_dir().unwrap().count(), 0);
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    #[track_caller]
    fn assert_falls_back(&self, reason: &str) {
        let (status, stdout, stderr) = self.launch(&mut self.command(COMMAND));
        assert_eq!((status, &*stdout, stderr.lines().count()), (0, ORIGINAL, 1), "{stderr}");
        assert_contains(&stderr, reason);
        assert!(self.has_output("plain.o"));
    }

    pub(crate) fn has_output(&self, name: &str) -> bool {
        fs::read(self.path("a.o")).unwrap() == fs::read(self.path(name)).unwrap()
    }
}

#[test]
fn cc_replaces_the_object_by_a_smaller_one_and_warns_once() {
    // On a hit, a compiler cache runs no job, so there is no job log.
    for is_cached in [false, true] {
        let folder = Folder::with_usual_job();
        folder.write(if is_cached { "cached" } else { "fresh" }, "");
        folder.write("front", "echo 'warning: unknown option' >&2");
        let result = folder.launch(folder.command(COMMAND).env("MESSAGE", "warning: unused"));
        assert_eq!(result, (0, ORIGINAL.into(), "warning: unused".into()));
        assert!(folder.has_output("small.o"));
    }
}

#[test]
fn cc_reports_each_object_and_stats_counts_the_latest_of_each() {
    let folder = Folder::with_usual_job();
    let (_, _, stderr) = folder.launch(&mut folder.command("cc --verbose --log log ./clang"));
    assert_eq!(stderr, "consthoist: a.o: 80 bytes without consthoist, 60 with it (-25.00%)\n");
    folder.write("log", folder.read("log") + "20\t20\t/b.o\n");
    folder.write("small.o", object(40));
    folder.launch(folder.command(COMMAND).env("CONSTHOIST_LOG", "log"));
    let report = "\
1 of 2 files smaller: 100 bytes without consthoist, 60 with it (-40.00%)

Saved  Of  File  What won
   40  80  a.o   bases in 1 function

Saved  Of  Frame  Function  File  What won
   40  80      0  pick      a.o   0x1f2e3d4c5b6a7988
";
    assert_eq!(folder.run("stats log").text(), report);
    folder.write("log", folder.read("log") + "link\t50\t45\t/image\n");
    let first = "/image: 45 bytes, 5 fewer than the objects below give\n1 of 2 files";
    assert!(folder.run("stats log").text().starts_with(first));

    let json: serde_json::Value =
        serde_json::from_str(&folder.run("stats --json log").text()).unwrap();
    assert_eq!(json["links"]["total"], json!({"plain": 50, "ours": 45}));
    let function = json!({
        "name": "pick", "bytes": {"plain": 80, "ours": 40}, "frame": 0,
        "bases": ["0x1f2e3d4c5b6a7988"], "literal_pools": false,
    });
    assert_eq!(json["files"]["outputs"][0]["functions"], json!([function]));
    folder.write("log", "1\t1\ta.o\nother\n");
    assert_contains(&folder.run("stats log").error(1), "log:2: this is not a line");
}

#[test]
fn stats_says_why_a_file_is_unchanged() {
    let cases = [
        ("-triple aarch64 -emit-obj -O0", COSTLY, "not optimized"),
        ("-triple aarch64 -emit-llvm-bc -flto=full -O2", COSTLY, "left to the link by -flto"),
        ("-triple mips -emit-obj -O2", COSTLY, "the target mips is not supported"),
        ("-triple aarch64 -emit-obj -O2", PLAIN, "no constant is worth hoisting"),
        ("-triple aarch64 -emit-obj -O2", COSTLY, "no variant measured smaller"),
    ];
    for (flags, source, reason) in cases {
        let folder = Folder::with_job(flags);
        folder.write("a.c", source);
        folder.write("small.o", object(80));
        folder.launch(folder.command(COMMAND).env("CONSTHOIST_LOG", "log"));
        let report = folder.run("stats log").text();
        assert!(report.ends_with(&format!("\nUnchanged\n  1 file, {reason}: a.o\n")), "{report}");
    }
}

#[test]
fn stats_sums_what_is_left_in_pools_and_what_would_help() {
    let tally = |what: &str, bytes: u64| json!({"what": what, "bytes": bytes});
    let first = json!({"in_pools": [tally("out of reach", 40), tally("used once", 32)], "advice": [tally("--no-ram-code", 24)]});
    let second = json!({"in_pools": [tally("used once", 100), tally("named section", 0)]});
    let log = format!("link\t900\t900\ta.elf\t{first}\nlink\t500\t500\tb.elf\t{second}\n");
    let folder = Folder::with(&[("log", &log)]);
    let end = "
Bytes  Still in literal pools
  132  used once
   40  out of reach

Up to  More could be saved with
   24  --no-ram-code
";
    assert!(folder.run("stats log").text().ends_with(end));
    let json: serde_json::Value =
        serde_json::from_str(&folder.run("stats --json log").text()).unwrap();
    assert_eq!(json["links"]["outputs"][0]["advice"], first["advice"]);
}

#[test]
fn stats_has_a_headline_in_words_if_nothing_was_measured() {
    for (log, headline) in [
        ("", "The log is empty: no compile or link came through consthoist\n"),
        (
            "link\t-\t-\ta.elf\t{\"unchanged\":\"why\"}\n",
            "Nothing is smaller, for the reasons below\n\nUnchanged\n  1 link, why: a.elf\n",
        ),
    ] {
        assert_eq!(Folder::with(&[("log", log)]).run("stats log").text(), headline);
    }
}

#[test]
fn cc_takes_its_line_from_a_file_and_passes_a_long_one_on_in_another() {
    let folder = Folder::with_usual_job();
    folder.write("line", "cc -q ./clang \"a b.c\" -DX=\\\"y\\\"\n");
    assert_eq!(folder.run("@line @more").text(), "[a b.c][-DX=\"y\"][@more]");
    assert!(folder.has_output("small.o"));
    assert_contains(&folder.run("@missing").error(1), "cannot read arguments from missing");
    folder.write("@line", PLAIN);
    assert_eq!(folder.run("@line").text(), PLAIN);

    folder.install("avr-gcc", "wc -l < \"${1#@}\"; exit $#");
    folder.write("long", format!("cc -q ./avr-gcc {}", "object.o ".repeat(300_000)));
    let (status, stdout, _) = folder.launch(&mut folder.command("@long"));
    assert_eq!((status, stdout.trim()), (1, "300000"));
}

#[test]
fn stats_demangles_names() {
    for (symbol, name) in [
        ("_ZN4uart5start17h8da7fa642d137fc6E", "uart::start"),
        ("_ZN4Uart5startEi", "Uart::start"),
        ("i", "i"),
    ] {
        let function = json!({"name": symbol, "bytes": {"plain": 9, "ours": 1}, "frame": 0, "bases": [], "literal_pools": true});
        let log = format!("9\t1\ta.o\t{}\n", json!({"functions": [function]}));
        let report = Folder::with(&[("log", &log)]).run("stats log").text();
        assert_eq!(report.lines().last().unwrap().split_whitespace().nth(3), Some(name));
    }
}

#[test]
fn stats_shows_names_as_text() {
    let function = r#"{"name":"\u001b[2J","bytes":{"plain":9,"ours":1},"frame":8,"bases":["\u001b"],"literal_pools":true}"#;
    let log = format!(
        "link\t9\t1\t\x1b\t{{\"functions\":[{function}]}}\n-\t-\tb\t{{\"unchanged\":\"\\u001b\"}}\n"
    );
    let report = Folder::with(&[("log", &log)]).run("stats log").text();
    assert!(!report.contains('\x1b'), "{report}");
    assert_contains(&report, "+8  \\1B[2J");
}

#[test]
fn the_kept_ir_can_be_explained_and_checked() {
    let folder = Folder::with_usual_job();
    // The `uselistorder` directives in clang's IR would keep the pass from changing the kept file.
    folder.write("a.c", COSTLY.replace("%rc\n}", "%rc\n  uselistorder i64 %x, { 2, 1, 0 }\n}"));
    let kept = || {
        folder.launch(&mut folder.command("cc --keep ir --log log ./clang"));
        let json: serde_json::Value =
            serde_json::from_str(&folder.run("stats --json log").text()).unwrap();
        serde_json::from_value::<Vec<String>>(json["files"]["outputs"][0]["kept"].clone()).unwrap()
    };
    let [before, after] = &kept()[..] else { panic!("two files are kept") };
    folder.run(&format!("check {before} {after}")).text();
    assert_contains(&folder.read(after), "%const");
    assert_contains(&folder.run(&format!("explain {before}")).text(), "3 of 3 uses hoisted");

    folder.write("small.o", object(80));
    assert_eq!(kept(), [before.as_str()]);
    assert!(!folder.path(after).exists());
}

#[test]
fn cc_passes_other_work_through_in_silence_with_its_arguments_and_status() {
    let others = ["-emit-obj -O0", "-emit-pch -O2", "-emit-obj", "-emit-llvm-bc -flto=full -O2"];
    for (flags, status) in others.into_iter().flat_map(|flags| [(flags, 0), (flags, 7)]) {
        let folder = Folder::with_job(&format!("-triple aarch64 {flags}"));
        let mut command = folder.command("cc ./clang --help --tune");
        command.args(["a b", "", "--", "$(x);*"]).env("STATUS", status.to_string());
        let arguments = "[--help][--tune][a b][][--][$(x);*]";
        assert_eq!(folder.launch(&mut command), (status, arguments.into(), String::new()));
        assert!(folder.has_output("plain.o"));
    }
}

#[test]
fn cc_says_in_one_line_why_it_cannot_help() {
    Folder::with_job("-triple mips -emit-obj -O2").assert_falls_back("mips is not supported");
    for (file, content, reason) in [
        ("listing", &b"gcc version 12\n"[..], "not clang"),
        ("a.c", b"define void @f() {", "a.c: cannot read the IR"),
        ("front", b"echo oops >&2; exit 1", "failed"),
        ("back", b"kill -SEGV $$", "has stopped"),
        ("back", b"echo 'warning: large frame' >&2", "code generator"),
        ("unhoisted.o", &object(76), "other code from IR than from source"),
    ] {
        let folder = Folder::with_usual_job();
        folder.write(file, content);
        folder.assert_falls_back(reason);
        assert_eq!(folder.run("cc --quiet ./clang -O2 -c a.c").text(), ORIGINAL);
    }
}

#[test]
fn cc_leaves_an_error_for_the_compiler_to_report() {
    let folder = Folder::with_usual_job();
    let result = folder.launch(folder.command(COMMAND).env("STATUS", "3").env("MESSAGE", "no"));
    assert_eq!(result, (3, ORIGINAL.into(), "no".into()));
    assert!(folder.has_output("plain.o"));
}

#[test]
fn the_stand_in_finds_the_linker_that_reads_the_bitcode_and_says_what_to_install() {
    let folder = Folder::with(&[("native.o", "")]);
    folder.write("old.o", b"BC\xc0\xde clang version 9.0.1");
    let link = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_consthoist-ld"));
        command
            .args(arguments.split(' '))
            .current_dir(folder.path(""))
            .env("PATH", folder.path(""));
        command
    };
    let run = |command: &mut Command| Run(command.output().unwrap());
    assert_contains(&run(&mut link("native.o")).error(127), "apt install lld");
    for name in ["ld.lld", "ld.lld-9", "ld.lld-21", "mine"] {
        let version = "[ \"$1\" != --version ] || echo LLD 9.0.1";
        folder.install(name, &format!("{version}; echo \"{name} $*\"; : > a.out"));
    }
    let Run(guessed) = run(&mut link("native.o --help"));
    assert_eq!(guessed.stdout, b"ld.lld-21 native.o --help\n");
    assert_contains(&String::from_utf8_lossy(&guessed.stderr), "ld.lld-21, which may not be your");
    assert_eq!(run(link("native.o").env("CONSTHOIST_LINKER", "mine")).text(), "mine native.o\n");
    let Run(output) = run(&mut link("old.o"));
    assert!(output.status.success() && output.stdout == b"ld.lld-9 old.o\n");
    assert_contains(&String::from_utf8_lossy(&output.stderr), "apt install llvm-9");

    folder.install("rust-lld", "echo \"rust-lld $*\" >&2; exit 4");
    for arguments in ["old.o", "-flavor gnu old.o"] {
        assert_eq!(run(&mut link(arguments)).error(4), "rust-lld -flavor gnu old.o\n");
    }
}

#[test]
fn the_stand_in_gives_a_flavor_only_to_a_linker_that_takes_one() {
    let folder = Folder::with(&[("a.o", "")]);
    for (version, given, expected) in [
        ("lld is a generic driver.", "a.o", "-flavor gnu a.o\n"),
        ("GNU ld 2.40", "-flavor gnu a.o", "a.o\n"),
        ("LLD 22.1.0", "-flavor wasm a.o", "-flavor wasm a.o\n"),
    ] {
        folder.install("wrapper", &format!("[ $1 = --version ] && echo {version} || echo \"$*\""));
        let mut command = Command::new(env!("CARGO_BIN_EXE_consthoist-ld"));
        command.args(given.split(' ')).current_dir(folder.path(""));
        let output = command.env("CONSTHOIST_LINKER", "./wrapper").output().unwrap();
        assert_eq!(Run(output).text(), expected);
    }
}

#[test]
fn a_link_that_cannot_be_rescued_fails_as_it_did() {
    let folder = Folder::with(&[]);
    folder.write("a.o", b"BC\xc0\xde");
    folder.install("arm-ld", "echo \"$MESSAGE\" >&2; exit 3");
    let link = |message| {
        let mut command = folder.command("cc ./arm-ld a.o");
        Run(command.env("MESSAGE", message).output().unwrap()).error(3)
    };
    assert_eq!(link("undefined symbol: f"), "undefined symbol: f\n");
    let overflow = "region `FLASH' overflowed by 8 bytes";
    let note = "a.out: with LTO, the linker has to be ld.lld; the link cannot be rescued";
    assert_eq!(link(overflow), format!("{overflow}\nconsthoist: {note}\n"));
}

#[test]
fn cc_runs_a_gcc_just_once_unless_it_may_link_for_arm() {
    let script = r#"echo "$*" >> calls; case $1 in -print*) echo /bin/sh;; -dump*) echo 1;; esac"#;
    for (gcc, arguments) in [("avr-gcc", "-Os a.c"), ("arm-none-eabi-gcc", "-Os -c a.c")] {
        let (folder, command) = (Folder::with(&[]), format!("cc ./{gcc} {arguments}"));
        folder.install(gcc, script);
        // On first use, a GCC for Arm is asked about its assembler.
        assert_eq!(folder.run(&command).text(), "");
        folder.write("calls", "");
        assert_eq!(folder.run(&command).text(), "");
        assert_eq!(folder.read("calls"), format!("{arguments}\n"));
    }
}

#[test]
fn cc_is_silent_on_a_gcc_for_another_processor_under_any_name() {
    let folder = Folder::with_usual_job();
    folder.write("listing", "COLLECT_GCC=cc\nTarget: avr\n");
    assert_eq!(folder.run(COMMAND).text(), ORIGINAL);
}

#[test]
fn cc_beneath_cc_leaves_the_work_to_the_outer_one() {
    let folder = Folder::with_usual_job();
    folder.install(
        "wrapper",
        &format!("exec '{}' cc -v ./clang \"$@\"", env!("CARGO_BIN_EXE_consthoist")),
    );
    assert_eq!(folder.run("cc ./wrapper -O2 -c a.c").text(), ORIGINAL);
    assert!(folder.has_output("small.o"));
}

#[test]
fn cc_names_a_compiler_that_is_missing() {
    assert_contains(&Folder::with(&[]).run(COMMAND).error(127), "cannot run ./clang");
}

#[test]
fn a_signal_stops_cc_and_its_job_and_leaves_nothing() {
    let folder = Folder::with_usual_job();
    // The job holds a pipe open for as long as it lives.
    folder.write("front", "exec 3> alive; echo started >&3; exec sleep 1000");
    assert!(Command::new("mkfifo").arg(folder.path("alive")).status().unwrap().success());
    let mut command = folder.command(COMMAND);
    let launcher =
        command.env("TMPDIR", folder.path("tmp")).stdout(Stdio::piped()).spawn().unwrap();
    let mut alive = BufReader::new(fs::File::open(folder.path("alive")).unwrap()).lines();
    assert_eq!(alive.next().unwrap().unwrap(), "started");
    kill(Pid::from_raw(launcher.id() as i32), Signal::SIGTERM).unwrap();
    assert!(alive.next().is_none());
    let output = launcher.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), output.stdout), (Some(Signal::SIGTERM as i32), vec![]));
    assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn tune_says_what_to_install_and_prefers_the_matching_or_newest_llc() {
    let folder = Folder::with(&[("in.ll", PLAIN)]);
    let tune =
        |arguments| Run(folder.command(arguments).env("PATH", folder.path("")).output().unwrap());
    assert_contains(&tune("tune in.ll").error(1), "apt install llvm");
    for name in ["llc", "llc-9", "llc-21"] {
        folder.install(name, &format!("echo \"I am {name} $*\" >&2; exit 1"));
    }
    assert_contains(&tune("tune in.ll").error(1), "I am llc-21 -O2");
    folder.write("old.ll", format!("{PLAIN}!0 = !{{!\"clang version 9.0.1\"}}\n"));
    assert_contains(&tune("tune old.ll").error(1), "I am llc-9 -O2");
    let chosen = tune("tune in.ll --llc llc-9 -o out.ll -- -mattr=+sve").error(1);
    assert!(chosen.contains("I am llc-9") && chosen.contains("-mattr=+sve"), "{chosen}");
    assert!(!folder.path("out.ll").exists());
    assert_contains(&tune("tune in.ll --target riscv32im").error(1), "-mtriple=riscv32 -mattr=+");
}
