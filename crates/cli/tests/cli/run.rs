//! Tests `consthoist run` with shell scripts as builds and as their tools. `just conformance run`
//! tests it with the real ones.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::{BINARY, Folder, assert_contains};

const NOTHING_LINKED: &str =
    "consthoist: no link came through: it seems that nothing needed linking";
/// A tool that prints its name, its arguments, and whether we are shrinking its output.
const ECHO: &str = r#"echo "${0##*/} $* ${CONSTHOIST_CLAIMED:+claimed}""#;
/// The start of an executable ELF file for Arm.
const IMAGE: &[u8] = b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x28\0";

impl Folder {
    /// A project whose own folder comes first on the `PATH`.
    fn with_tools(tools: &[(&str, &str)]) -> Folder {
        let folder = Folder::with_usual_job();
        for (name, script) in tools {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            folder.install(name, script);
        }
        folder
    }

    /// The command that runs the shell `script` as a build.
    fn build_command(&self, options: &str, script: &str) -> Command {
        let mut command = self.command(&format!("run {options} sh -ec"));
        let path = format!("{}:/usr/bin:/bin", self.0.path().display());
        command.arg(script).env_clear().env("PATH", path).env("TMPDIR", self.path("tmp"));
        command.env("US", BINARY);
        command
    }

    /// The standard output and error of a build that succeeds.
    #[track_caller]
    fn build(&self, options: &str, script: &str) -> (String, String) {
        let (status, stdout, stderr) = self.launch(&mut self.build_command(options, script));
        assert_eq!(status, 0, "{stderr}");
        (stdout, stderr)
    }

    /// The summary of a build whose links report these `(name, sizes, details)`.
    fn summary(&self, options: &str, links: &[(&str, &str, serde_json::Value)]) -> String {
        let root = self.0.path().canonicalize().unwrap();
        let line = |(name, sizes, details): &(&str, &str, _)| {
            format!("link\t{sizes}\t{}\t{details}\n", root.join(name).display())
        };
        self.write("reports", links.iter().map(line).collect::<String>());
        self.build(options, "cat reports >> $CONSTHOIST_RUN/log").1
    }
}

#[test]
fn the_streams_arguments_and_status_of_the_command_pass_through() {
    let folder = Folder::with_tools(&[]);
    let mut command = folder.build_command("", r#"cat; printf '[%s]' "$@"; echo oops >&2; exit 7"#);
    command
        .args(["sh", "--help", "a b", "", "-q"])
        .stdin(fs::File::open(folder.path("listing")).unwrap());
    let stdout = folder.read("listing") + "[--help][a b][][-q]";
    assert_eq!(folder.launch(&mut command), (7, stdout, "oops\n".into()));

    let (status, _, stderr) = folder.launch(&mut folder.command("run no-such-build"));
    assert_eq!(status, 127);
    assert_contains(&stderr, "cannot run no-such-build");
}

#[test]
fn a_signal_reaches_the_command_whose_end_is_ours() {
    for signal in [Signal::SIGTERM, Signal::SIGUSR1] {
        let traps =
            "trap 'echo caught; exit 3' TERM USR1; echo started; while sleep 0.1; do :; done";
        for (script, rest, code) in
            [("echo started; exec sleep 1000", "", None), (traps, "caught\n", Some(3))]
        {
            let folder = Folder::with_tools(&[]);
            let mut run = folder.build_command("", script).stdout(Stdio::piped()).spawn().unwrap();
            let (mut stdout, mut text) =
                (BufReader::new(run.stdout.take().unwrap()), String::new());
            stdout.read_line(&mut text).unwrap();
            kill(Pid::from_raw(run.id() as i32), signal).unwrap();
            stdout.read_to_string(&mut text).unwrap();
            let status = run.wait().unwrap();
            assert_eq!(text, format!("started\n{rest}"));
            assert_eq!(
                (status.code(), status.signal()),
                (code, code.is_none().then_some(signal as i32))
            );
            assert_eq!(folder.path("tmp").read_dir().unwrap().count(), 0);
        }
    }
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let script = r#"trap '' HUP; "$US" run sh -c 'kill -HUP $$ $PPID; echo alive'"#;
    assert_eq!(Folder::with_tools(&[]).build("", script).0, "alive\n");
}

#[test]
fn clang_is_caught_by_name_wherever_the_build_takes_it() {
    let masquerade = r#"PATH=${PATH#*:}; exec "$(command -v clang)" "$@""#;
    for script in [
        "clang -O2 -c a.c",
        r#"env -i PATH="$PATH" TMPDIR="$TMPDIR" clang -O2 -c a.c"#,
        r#""$US" cc clang -O2 -c a.c"#,
        r#""$US" run "$US" run clang -O2 -c a.c"#,
        r#"PATH=$PWD/wrapper:$PATH; clang -O2 -c a.c"#,
    ] {
        let folder = Folder::with_tools(&[("wrapper/clang", masquerade)]);
        let (stdout, stderr) = folder.build("--log log", script);
        assert!(stdout == "[-O2][-c][a.c]" && folder.has_output("small.o"), "{script}");
        assert_eq!(folder.read("log").lines().count(), 1, "{script}");
        let objects = "consthoist: 1 of 1 object shrank before the link: 80 → 60 bytes (−25.0%)\n";
        assert!(stderr.starts_with(&format!("{objects}{NOTHING_LINKED}")), "{script}: {stderr}");
        assert_eq!(stderr.lines().count(), 2, "{stderr}");
    }
}

#[test]
fn no_tool_seems_present_that_is_not_and_which_finds_the_real_ones() {
    let folder = Folder::with_tools(&[("which", r#"command -v "$1""#), ("clang-98", "")]);
    folder.write("clang-97", "");
    let script =
        "command -v clang-99 || command -v clang-97 || command -v real-ld || which clang-98";
    assert_eq!(folder.build("", script).0.trim_end(), folder.path("clang-98").to_str().unwrap());
}

#[test]
fn a_shim_that_looks_for_the_real_tool_on_the_path_does_not_go_in_circles() {
    let shim = r#"exec "$(PATH=${PATH%%:*} command -v cmake)" "$@""#;
    let folder = Folder::with_tools(&[("cmake", shim), ("real/cmake", ECHO)]);
    let script = "PATH=${PATH%%:*}:$PWD:$PWD/real; cmake --build b -- -j4";
    assert_eq!(folder.build("", script).0, "cmake --build b -- -j4 \n");
}

#[test]
fn a_linker_is_caught_by_name_and_gets_its_arguments_as_they_are() {
    let folder = Folder::with_tools(&[("arm-none-eabi-ld", ECHO)]);
    let printed = folder.build("", "arm-none-eabi-ld -q plain.o -- --help").0;
    assert_eq!(printed, "arm-none-eabi-ld -q plain.o -- --help claimed\n");
}

#[test]
fn a_compiler_probe_is_left_alone() {
    let folder = Folder::with_tools(&[]);
    folder.build("", "clang -O2 -c a.c -o CMakeFiles/CMakeScratch/a.o");
    assert!(folder.has_output("plain.o"));
}

#[test]
fn runs_at_the_same_time_keep_apart_and_later_ones_have_the_same_paths() {
    let folder = Folder::with_tools(&[]);
    let script = r#"echo $COMPILER_PATH; unset CONSTHOIST_RUN; "$US" run sh -c 'echo $COMPILER_PATH'; test -d $COMPILER_PATH"#;
    let (paths, _) = folder.build("", script);
    let [outer, inner] = paths.lines().collect::<Vec<_>>()[..] else { panic!("{paths}") };
    assert!(outer != inner && !inner.contains(':'), "{paths}");
    assert_eq!(folder.build("", script).0, paths);
}

#[test]
fn cmake_and_meson_see_the_users_environment_while_they_configure() {
    let show = "env | grep -v ^CONSTHOIST_ | grep -c consthoist-run || :";
    let folder = Folder::with_tools(&[("cmake", show), ("meson", show), ("ccache", show)]);
    let script = "cmake -B b; meson setup b; ccache gcc -c a.c; cmake --build b; meson compile; ccache gcc a.o";
    let sees_us: Vec<_> = folder.build("", script).0.lines().map(|it| it != "0").collect();
    assert_eq!(sees_us, [false, false, false, true, true, true]);
    assert_eq!(folder.launch(&mut folder.command("run ./cmake -B b")).1, "0\n");
}

#[test]
fn a_stand_in_that_cmake_finds_all_the_same_does_not_stay_in_its_files() {
    let folder = Folder::with_tools(&[("clang++", "")]);
    let script = r#"mkdir -p b/CMakeFiles; cd b; : > CMakeCache.txt
        echo "$(command -v clang++) $(command -v clang) -c" > CMakeFiles/rules.ninja
        "$(command -v clang++)""#;
    folder.build("", script);
    let root = folder.0.path().display();
    assert_eq!(
        folder.read("b/CMakeFiles/rules.ninja"),
        format!("{root}/clang++ {root}/clang -c\n")
    );
}

#[test]
fn ccache_is_told_of_the_options_and_keeps_its_own_extra_files() {
    let folder = Folder::with_tools(&[("ccache", "echo /mine")]);
    let key = |options| {
        folder.build(options, "echo ${CCACHE_EXTRAFILES#*:}; cat ${CCACHE_EXTRAFILES%:*}").0
    };
    let usual = key("");
    assert!(usual.starts_with("/mine\n") && usual == key("-v") && usual != key("--tune"));
    folder.install("clang", "a newer one");
    assert_ne!(key(""), usual);
}

#[test]
fn behind_gcc_the_linker_is_the_one_that_collect2_would_run() {
    let gcc = r#"case $1 in
        -dumpspecs) printf '*cross_compile:\n%s\n' $CROSS ;;
        -dumpmachine) echo m68k-elf ;;
        -v) printf '\nTarget: arm-none-eabi\nConfigured with: configure %s\n' "$WITH" >&2 ;;
    esac"#;
    let collect2 = r#"[ "$WITH" ] || exec "${COMPILER_PATH%%:*}/real-ld" "$@"; "#.to_owned() + ECHO;
    let folder = Folder::with_tools(&[
        ("gcc", gcc),
        ("own/collect2", &collect2),
        ("own/ld", ECHO),
        ("own/ld.gold", ECHO),
        ("ld.mold", ECHO),
        ("m68k-elf-ld.mold", ECHO),
    ]);
    for (variables, linker) in [
        ("", "ld"),
        (r#"COLLECT_GCC_OPTIONS="'-fuse-ld=mold' '-fuse-ld=gold' '-o'""#, "ld.gold"),
        (r#"COLLECT_GCC_OPTIONS="'-fuse-ld=mold'" CROSS=0"#, "ld.mold"),
        (r#"COLLECT_GCC_OPTIONS="'-fuse-ld=mold'" CROSS=1"#, "m68k-elf-ld.mold"),
        ("WITH=--with-ld=/bin/ld", "collect2"),
    ] {
        let script = format!(
            "export COLLECT_GCC=gcc COMPILER_PATH=$COMPILER_PATH:own {variables}; ${{COMPILER_PATH%:*}}/collect2 plain.o"
        );
        assert_eq!(folder.build("", &script).0, format!("{linker} plain.o claimed\n"));
    }
}

/// What Cargo runs for a program, with a fake rustc that only runs its last `-Clinker`.
const RUSTC_LINE: &str = "$RUSTC_WRAPPER ./rustc --crate-name app --crate-type bin --emit=link --target thumbv6m-none-eabi";
const RUSTC: &str = r#"for word; do case $word in -Clinker=*) linker=${word#*=} ;; esac; done
    echo "size=$CONSTHOIST_FOR_SIZE"; $linker -flavor gnu plain.o"#;

#[test]
fn rustc_keeps_its_linker_behind_ours_and_tells_of_its_profile() {
    let folder = Folder::with_tools(&[("rustc", RUSTC), ("rust-lld", ECHO), ("flip-link", ECHO)]);
    for (flags, expected) in [
        ("-C opt-level=z", "size=1\nrust-lld -flavor gnu plain.o claimed\n"),
        (
            "-Clinker=flip-link -C opt-level=s -Copt-level=3",
            "size=\nflip-link -flavor gnu plain.o claimed\n",
        ),
    ] {
        assert_eq!(folder.build("", &format!("{RUSTC_LINE} {flags}")).0, expected);
    }
}

#[test]
fn the_users_wrapper_of_rustc_still_runs() {
    let tools =
        [("cargo", "$RUSTC_WRAPPER echo -V"), ("mine", ECHO), ("app/tools/configured", ECHO)];
    let folder = Folder::with_tools(&tools);
    fs::create_dir_all(folder.path("app/.cargo")).unwrap();
    folder.write("app/.cargo/config.toml", "build.rustc-wrapper = 'tools/configured'");
    for (script, expected) in [
        ("cargo", "-V\n"),
        ("RUSTC_WRAPPER=mine cargo", "mine echo -V \n"),
        (r#"RUSTC_WRAPPER=mine "$US" run "$US" run ./cargo"#, "mine echo -V \n"),
        ("cd app/tools; cargo", "configured echo -V \n"),
        ("cd app; CARGO_BUILD_RUSTC_WRAPPER=mine cargo", "mine echo -V \n"),
        ("cd app; RUSTC_WRAPPER= cargo", "-V\n"),
    ] {
        assert_eq!(folder.build("", script).0, expected, "{script}");
    }
}

#[test]
fn the_summary_has_a_line_for_each_image_but_none_for_probes_and_tools() {
    let folder = Folder::with_tools(&[
        ("release/deps/my_app-0123456789abcdef", ""),
        ("release/my-app", ""),
        ("generator", ""),
        ("odd.elf", ""),
    ]);
    folder.write("same.elf", IMAGE);
    let tally = |what: &str, bytes: u64| json!({"what": what, "bytes": bytes});
    let causes =
        [("used once", 1200), ("address escapes", 600), ("out of reach", 80), ("named section", 4)];
    let links = [
        (
            "firmware.elf",
            "38012\t36880",
            json!({"in_pools": causes.map(|it| tally(it.0, it.1)), "advice": [tally("--no-ram-code", 420)]}),
        ),
        ("release/deps/my_app-0123456789abcdef", "1000000\t999900", json!({})),
        ("same.elf", "512\t512", json!({"unchanged": "no pool could be shared"})),
        ("odd.elf", "-\t-", json!({"unchanged": "an object is damaged"})),
        ("tight.elf", "4100\t4000", json!({"would_not_have_fitted": true})),
        ("generator", "900\t900", json!({})),
        ("deleted", "900\t900", json!({})),
        ("meson-private/sanitycheckc.exe", "900\t800", json!({})),
    ];
    let remarks = "\
consthoist: 1,884 bytes are still in literal pools: used once (1,200), address escapes (600), out of reach (80) and 1 more
consthoist: up to 420 more bytes could be saved with --no-ram-code
";
    let images = "\
firmware.elf: 38,012 → 36,880 bytes of flash (−3.0%)
odd.elf: unchanged: an object is damaged
release/my-app: 1,000,000 → 999,900 bytes of flash (−0.01%)
same.elf: 512 bytes of flash, unchanged: no pool could be shared
tight.elf: 4,100 → 4,000 bytes of flash (−2.4%), without which it would not fit
";
    assert_eq!(folder.summary("", &links), format!("{remarks}{images}"));
    assert_eq!(folder.summary("--quiet", &links), images);
}

#[test]
fn a_give_up_is_told_at_the_end_even_if_the_build_hides_it() {
    let folder = Folder::with_tools(&[]);
    folder.write("front", "exit 1");
    let (_, stderr) = folder.build("", "clang -O2 -c a.c 2> /dev/null");
    assert!(
        stderr.starts_with("consthoist: a.c: ") && stderr.contains("the output is unchanged"),
        "{stderr}"
    );
}

#[test]
fn without_a_link_the_likely_cause_is_given() {
    let folder = Folder::with_tools(&[]);
    folder.write("old.elf", IMAGE);
    let old = fs::File::options().write(true).open(folder.path("old.elf")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(folder.build("", "true").1.starts_with(NOTHING_LINKED));
    let (_, stderr) = folder.build("", "cat old.elf > new.elf");
    assert_contains(&stderr, "no link came through for new.elf: its linker was not caught");
}
