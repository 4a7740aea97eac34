//! Links, permissions, resource limits, pipes and terminals.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::{BINARY, COSTLY, Folder, PLAIN, Run, assert_contains, hoisted};

/// Runs a script in which `"$0"` is the binary.
fn run_script(folder: &Folder, script: &str) -> Run {
    Run(Command::new("sh").args(["-c", script, BINARY]).current_dir(&folder.0).output().unwrap())
}

/// Runs the binary after a line of shell that sets limits.
fn run_limited(folder: &Folder, limits: &str, arguments: &str) -> Run {
    run_script(folder, &format!("{limits}; exec \"$0\" {arguments}"))
}

/// Runs `command` with the stream that `attach` sets on a pseudo-terminal, and returns what the
/// terminal shows.
fn on_terminal(mut command: Command, attach: fn(&mut Command, Stdio) -> &mut Command) -> String {
    let terminal = nix::pty::openpty(None, None).unwrap();
    attach(&mut command, terminal.slave.try_clone().unwrap().into()).output().unwrap();
    // Children of other tests may hold the terminal open, so a NUL marks the end.
    nix::unistd::write(&terminal.slave, b"\0").unwrap();
    let shown = std::io::BufReader::new(File::from(terminal.master)).bytes().map(Result::unwrap);
    String::from_utf8(shown.take_while(|&byte| byte != 0).collect()).unwrap()
}

#[test]
fn writing_keeps_links_and_permissions() {
    for arguments in ["-i link.ll", "real.ll -o link.ll"] {
        let folder = Folder::with(&[("real.ll", COSTLY)]);
        fs::set_permissions(folder.path("real.ll"), Permissions::from_mode(0o764)).unwrap();
        symlink("real.ll", folder.path("link.ll")).unwrap();
        folder.run(arguments).text();
        assert_eq!(folder.read("real.ll"), hoisted());
        assert!(folder.path("link.ll").is_symlink());
        assert_eq!(folder.path("real.ll").metadata().unwrap().permissions().mode() & 0o777, 0o764);
    }
}

#[test]
fn writing_follows_a_link_to_a_new_file_but_not_in_a_circle() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    symlink("new.ll", folder.path("link.ll")).unwrap();
    symlink("circle.ll", folder.path("circle.ll")).unwrap();
    folder.run("a.ll -o link.ll").text();
    assert_eq!(folder.read("new.ll"), hoisted());
    assert_contains(&folder.run("a.ll -o circle.ll").error(1), "cannot write circle.ll");
}

/// A limit on the size of files stands in for a full disk: a write fails part of the way through.
#[test]
fn a_failed_write_leaves_every_file_whole() {
    let large = format!("{COSTLY};{}", "x".repeat(100_000));
    let folder = Folder::with(&[("large.ll", &large), ("small.ll", COSTLY)]);
    for arguments in ["-i small.ll large.ll", "large.ll -o small.ll", "large.ll -o new.ll"] {
        let error = run_limited(&folder, "trap '' XFSZ; ulimit -f 8", arguments).error(1);
        assert_contains(&error, "cannot write");
        assert_eq!([folder.read("large.ll"), folder.read("small.ll")], [&large, COSTLY]);
        assert_eq!(folder.names(), ["large.ll", "small.ll"]);
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let mut command = Folder::with(&[]).command("completions bash");
    let full = File::options().write(true).open("/dev/full").unwrap();
    let run = Run(command.current_dir("/").stdout(full).output().unwrap());
    assert_contains(&run.error(1), "cannot write to standard output: No space left");
}

#[test]
fn output_may_be_a_pipe() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    assert_eq!(folder.run("a.ll -o /dev/fd/1").text(), hoisted());
}

#[test]
fn output_goes_through_a_descriptor_and_loses_nothing() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    symlink("/dev/stdout", folder.path("link")).unwrap();
    symlink("/dev/fd", folder.path("table")).unwrap();
    for (path, number) in [
        ("/dev/stdout", 1),
        ("/dev/stderr", 2),
        ("/dev/fd/7", 7),
        ("/proc/self/fd/7", 7),
        ("/proc/thread-self/fd/1", 1),
        ("link", 1),
        ("table/7", 7),
    ] {
        for (redirect, kept) in [(">", ""), (">>", "old\n")] {
            folder.write("log", "old\n");
            let steps =
                format!("echo first >&{number}; \"$0\" a.ll -o {path}; echo last >&{number}");
            run_script(&folder, &format!("{{ {steps}; }} {number}{redirect}log")).text();
            assert_eq!(folder.read("log"), format!("{kept}first\n{}last\n", hoisted()), "{path}");
        }
    }
}

#[test]
fn output_is_added_to_the_file_behind_a_descriptor_of_the_shell() {
    let folder = Folder::with(&[("a.ll", COSTLY), ("log", "old\n")]);
    run_script(&folder, r#"exec 7>>log; "$0" a.ll -o /proc/$$/fd/7; echo last >&7"#).text();
    assert_eq!(folder.read("log"), format!("old\n{}last\n", hoisted()));
}

#[test]
fn a_descriptor_must_be_open_for_writing() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    for (redirect, cause) in [("7>&-", "descriptor 7 is not open"), ("7<a.ll", "Bad file")] {
        let script = format!("\"$0\" a.ll -o /dev/fd/7 {redirect}");
        assert_contains(&run_script(&folder, &script).error(1), cause);
    }
    assert_eq!(folder.read("a.ll"), COSTLY);
}

#[test]
fn a_report_never_replaces_its_input() {
    let folder = Folder::with(&[("a.ll", COSTLY), ("b.ll", COSTLY)]);
    symlink("a.ll", folder.path("soft.ll")).unwrap();
    fs::hard_link(folder.path("a.ll"), folder.path("hard.ll")).unwrap();
    for command in ["--diff a.ll", "--diff b.ll soft.ll", "explain a.ll", "explain <a.ll"] {
        for output in ["a.ll", "./a.ll", "soft.ll", "hard.ll", "/dev/fd/7 7>>a.ll"] {
            let error = run_script(&folder, &format!("\"$0\" {command} -o {output}")).error(1);
            assert_contains(&error, "is the input");
        }
    }
    assert_eq!([folder.read("a.ll"), folder.read("hard.ll")], [COSTLY; 2]);
    run_script(&folder, r#""$0" explain -o /dev/null </dev/null"#).text();
}

#[test]
fn a_name_may_be_as_long_as_the_system_allows() {
    let (old, new) = ("a".repeat(255), "b".repeat(255));
    let folder = Folder::with(&[(&old, COSTLY)]);
    folder.run(&format!("{old} -o {new}")).text();
    folder.run(&format!("-i {old}")).text();
    assert_eq!([folder.read(&old), folder.read(&new)], [hoisted(), hoisted()]);
}

#[test]
fn a_new_file_gets_the_permissions_that_the_umask_leaves() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    run_limited(&folder, "umask 027", "a.ll -o b.ll").text();
    assert_eq!(folder.path("b.ll").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn in_place_takes_more_files_than_may_be_open() {
    let folder = Folder::with(&[]);
    (0..300).for_each(|index| folder.write(&format!("{index}.ll"), COSTLY));
    run_limited(&folder, "ulimit -n 256", "-i *.ll").text();
    let expected = hoisted();
    assert!(folder.names().iter().all(|name| folder.read(name) == expected));
}

#[test]
fn endless_input_is_refused_within_two_gigabytes() {
    let error = run_limited(&Folder::with(&[]), "ulimit -v 2000000", "< /dev/zero").error(1);
    assert_contains(&error, "larger than the limit of 500 MB");
}

/// Each command that reads a module.
const READERS: [&str; 9] = [
    "a.ll",
    "--diff a.ll",
    "cost a.ll",
    "cost a.ll --json",
    "explain a.ll",
    "explain a.ll --json",
    "explain a.ll --format dot",
    "explain a.ll --format html",
    "check a.ll a.ll",
];

/// A function of short lines, each of which takes twenty times its length in memory once parsed.
fn dense_function(name: usize, lines: usize) -> String {
    format!("define void @f{name}(i8 %x) {{\n{}ret void\n}}\n", "or i8 %x,%x\n".repeat(lines))
}

#[test]
fn memory_holds_one_function_at_a_time() {
    let functions: String = (0..100).map(|name| dense_function(name, 1500)).collect();
    let folder = Folder::with(&[("a.ll", &format!("{COSTLY}{functions}"))]);
    for arguments in READERS {
        run_limited(&folder, "ulimit -d 22000", arguments).text();
    }
}

#[test]
fn a_function_too_large_for_memory_is_refused() {
    let folder = Folder::with(&[("a.ll", &format!("{COSTLY}{}", dense_function(0, 400_000)))]);
    for arguments in READERS {
        let error = run_limited(&folder, "ulimit -d 40000", arguments).error(1);
        assert_contains(&error, "MB of memory, which is more than can be had");
        assert_contains(&error, "a.ll:20:1");
    }
}

#[test]
fn running_out_of_memory_elsewhere_is_a_failure_and_not_an_abort() {
    let symbols: String = (0..300_000).map(|name| format!("@g{name}=global i8 0\n")).collect();
    let error =
        run_limited(&Folder::with(&[("a.ll", &symbols)]), "ulimit -d 12000", "a.ll").error(1);
    assert_contains(&error, "memory allocation of");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    // The large file fills the output buffer, so that the write fails in the middle of a report.
    let large: String = (0..300).map(|n| COSTLY.replace("@pick", &format!("@pick{n}"))).collect();
    let folder = Folder::with(&[("small.ll", COSTLY), ("large.ll", &large)]);
    for command in
        ["", "--diff", "cost --json", "explain", "explain --json", "explain --format html"]
    {
        for file in ["small.ll", "large.ll"] {
            let (_, writer) = std::io::pipe().unwrap();
            Run(folder.command(&format!("{command} {file}")).stdout(writer).output().unwrap())
                .text();
        }
    }
}

#[test]
fn a_terminal_is_told_what_happened() {
    let folder = Folder::with(&[("a.ll", COSTLY), ("b.ll", PLAIN)]);
    let told = |arguments| on_terminal(folder.command(arguments), Command::stderr);
    assert_eq!(told("a.ll"), "consthoist: hoisted 3 uses into 1 base in 1 function\r\n");
    assert_eq!(told("b.ll"), "consthoist: nothing to hoist\r\n");
    assert_eq!(told("check a.ll a.ll"), "a.ll folds back to a.ll\r\n");
}

#[test]
fn a_terminal_gets_colour_unless_it_declines() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    let mut declining = folder.command("explain a.ll");
    declining.env("NO_COLOR", "1");
    assert_contains(&on_terminal(folder.command("explain a.ll"), Command::stdout), "\x1b[1m@pick");
    assert!(!on_terminal(declining, Command::stdout).contains('\x1b'));
}

#[test]
fn without_arguments_it_does_not_wait_for_a_terminal() {
    let (folder, terminal) = (Folder::with(&[]), nix::pty::openpty(None, None).unwrap());
    let run = Run(folder.command("").stdin(terminal.slave).output().unwrap());
    assert_contains(&run.error(2), "give a file, or pipe one in");
}
