//! `cc` and `tune` with stand-ins for clang and llc. The real ones are for `just conformance`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{COSTLY, Folder, PLAIN, Run, assert_contains, hoisted};

/// Lists the jobs in the file `listing`. Its "source" is IR, and its "object file" is the IR that
/// reached the back end. The files `front` and `back` hold what else each half does.
const CLANG: &str = r#"
case "$*" in
    *-###*) cat listing >&2 ;;
    -cc1*-emit-llvm*) while [ "$1" != -o ]; do shift; done; cp "$5" "$2"; . ./front ;;
    -cc1*-disable-llvm-passes*-disable-constant-hoisting) cat > a.o; . ./back ;;
    *) printf '[%s]' "$@"; exit "${STATUS:-0}" ;;
esac"#;
const COMMAND: &str = "cc ./clang -O2 -c a.c";
/// What the stand-in prints if it gets the original command.
const ORIGINAL: &str = "[-O2][-c][a.c]";

impl Folder {
    /// Another process writes the program, for ours could pass the open file on to a child of
    /// another test, and a file that is open for writing cannot run.
    fn install(&self, name: &str, script: &str) {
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
        folder.install("clang", CLANG);
        fs::create_dir(folder.path("tmp")).unwrap();
        folder
    }

    fn with_usual_job() -> Folder {
        Folder::with_job("-triple aarch64 -emit-obj -O2")
    }

    /// The exit status, standard output and standard error.
    fn launch(&self, command: &mut Command) -> (i32, String, String) {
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
    }
}

#[test]
fn cc_runs_the_pass_between_the_halves_and_warns_once() {
    let folder = Folder::with_usual_job();
    folder.write("listing", "clang: warning: unused\n".to_owned() + &folder.read("listing"));
    folder.write("front", "echo 'warning: unknown option' >&2");
    folder.write("back", "echo 'warning: unknown option' >&2");
    let warnings = "clang: warning: unused\nwarning: unknown option\n";
    assert_eq!(folder.launch(&mut folder.command(COMMAND)), (0, String::new(), warnings.into()));
    assert_eq!(folder.read("a.o"), hoisted());
}

#[test]
fn cc_passes_other_work_through_in_silence_with_its_arguments_and_status() {
    for flags in ["-triple aarch64 -emit-obj -O0", "-triple aarch64 -emit-pch -O2", "-emit-obj"] {
        let folder = Folder::with_job(flags);
        let mut command = folder.command("cc ./clang --help --tune");
        command.args(["a b", "", "--", "$(x);*"]).env("STATUS", "7");
        let arguments = "[--help][--tune][a b][][--][$(x);*]";
        assert_eq!(folder.launch(&mut command), (7, arguments.into(), String::new()));
    }
}

#[test]
fn cc_says_in_one_line_why_it_cannot_help() {
    Folder::with_job("-triple aarch64 -emit-llvm-bc -flto=thin -O2").assert_falls_back("LTO");
    Folder::with_job("-triple mips -emit-obj -O2").assert_falls_back("mips is not supported");
    for (file, content, reason) in [
        ("listing", "gcc version 12\n", "not clang"),
        ("a.c", "define void @f() {", "cannot read the IR of a.c"),
        ("front", "echo oops >&2; exit 1", "failed"),
        ("back", "kill -SEGV $$", "code generator"),
        ("back", "echo 'warning: large frame' >&2", "code generator"),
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
    folder.write("front", "echo 'error: no' >&2; exit 1");
    let result = folder.launch(folder.command(COMMAND).env("STATUS", "3"));
    assert_eq!(result, (3, ORIGINAL.into(), String::new()));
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
}
