//! The main command and its options.

use crate::{COSTLY, Folder, PLAIN, assert_contains, hoisted, pipe};

/// One block uses the same constant twice. llc materializes it once without our help.
const REPEATED: &str = r#"target triple = "aarch64"
define i64 @f(i64 %x, i64 %y) {
  %a = xor i64 %x, 2246800662264969608
  %b = and i64 %y, 2246800662264969608
  %c = mul i64 %a, %b
  ret i64 %c
}
"#;

#[test]
fn reads_a_file_or_standard_input() {
    assert_eq!(Folder::with(&[("a.ll", COSTLY)]).run("a.ll").text(), hoisted());
    assert_eq!(pipe("-", COSTLY).text(), hoisted());
    assert_eq!(pipe("-o -", COSTLY).text(), hoisted());
}

#[test]
fn copies_what_it_cannot_improve() {
    assert_eq!(pipe("", PLAIN).text(), PLAIN);
    assert_eq!(pipe("", hoisted()).text(), hoisted());
}

#[test]
fn output_may_be_a_new_file_or_the_input() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    assert_eq!(folder.run("a.ll -o b.ll").text(), "");
    assert_eq!([folder.read("a.ll"), folder.read("b.ll")], [COSTLY, &hoisted()]);
    folder.run("a.ll -o a.ll").text();
    assert_eq!(folder.read("a.ll"), hoisted());
    assert_eq!(folder.names(), ["a.ll", "b.ll"]);
}

#[test]
fn output_needs_a_folder_that_exists() {
    assert_contains(&pipe("-o missing/a.ll", COSTLY).error(1), "cannot write missing/a.ll");
}

#[test]
fn in_place_replaces_only_the_files_that_change() {
    let folder = Folder::with(&[("a.ll", COSTLY), ("b.ll", PLAIN), ("c.ll", COSTLY)]);
    let plain = || std::fs::File::options().write(true).open(folder.path("b.ll")).unwrap();
    plain().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(folder.run("-i a.ll b.ll c.ll a.ll").text(), "");
    assert_eq!([folder.read("a.ll"), folder.read("c.ll")], [hoisted(), hoisted()]);
    assert_eq!(plain().metadata().unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
    assert_eq!(folder.names(), ["a.ll", "b.ll", "c.ll"]);
}

#[test]
fn bad_input_touches_no_file() {
    let folder = Folder::with(&[("a.ll", COSTLY), ("bad.ll", "define"), ("old.ll", "old")]);
    let error = folder.run("-i a.ll bad.ll missing.ll").error(1);
    for part in ["bad.ll:1:7", "cannot read missing.ll", "2 of 3 files failed"] {
        assert_contains(&error, part);
    }
    folder.run("bad.ll -o old.ll").error(1);
    folder.run("bad.ll -o new.ll").error(1);
    assert_eq!([folder.read("a.ll"), folder.read("old.ll")], [COSTLY, "old"]);
    assert_eq!(folder.names(), ["a.ll", "bad.ll", "old.ll"]);
}

#[test]
fn diff_shows_both_versions_of_each_file_that_changes() {
    let folder = Folder::with(&[("a.ll", COSTLY), ("b.ll", PLAIN)]);
    let diff = folder.run("--diff a.ll b.ll").text();
    let body = diff.strip_prefix("--- a.ll\n+++ a.ll\n@@ ").unwrap().split_once('\n').unwrap().1;
    let without = |sign| -> String {
        body.split_inclusive('\n')
            .filter(|line| !line.starts_with(sign))
            .map(|line| &line[1..])
            .collect()
    };
    assert_contains(COSTLY, &without('+'));
    assert_contains(&hoisted(), &without('-'));
    assert_contains(body, "+  %const = bitcast");
    assert_eq!(folder.read("a.ll"), COSTLY);
}

/// Applies `diff` to `old` as `patch` would, and checks the numbers in each hunk header.
fn patched(old: &str, diff: &str) -> String {
    let diff = diff.replace("\n\\ No newline at end of file\n", "");
    let (old, mut new, mut done): (Vec<_>, Vec<&str>, _) =
        (old.split_inclusive('\n').collect(), Vec::new(), 0);
    for hunk in diff.split("@@ -").skip(1) {
        let (header, body) = hunk.split_once(" @@\n").unwrap();
        let side = |other: char| -> Vec<&str> {
            let lines = body.split_inclusive('\n').filter(|line| !line.starts_with(other));
            lines.map(|line| &line[1..]).collect()
        };
        let (before, after) = (side('+'), side('-'));
        let start = header.split(',').next().unwrap().parse::<usize>().unwrap() - 1;
        assert!(done == 0 || start > done, "hunks that touch are one");
        new.extend(&old[done..start]);
        let expected = format!("{},{} +{},{}", start + 1, before.len(), new.len() + 1, after.len());
        assert_eq!(header, expected);
        done = start + before.len();
        assert_eq!(before, old[start..done]);
        new.extend(after);
    }
    new.concat() + &old[done..].concat()
}

#[test]
fn diff_turns_the_input_into_the_result() {
    let (triple, function) = COSTLY.split_once('\n').unwrap();
    let function = function.replace("; A comment.", "").trim().to_owned();
    for gap in [" ", "\n", "\n\n", "\n\n\n\n", "\n\n\n\n\n\n\n\n\n"] {
        for (line_end, last) in [("\n", "\n"), ("\r\n", ""), (" ", "\n; the end\n")] {
            let copy = |n| function.replace("@pick", &format!("@f{n}")).replace('\n', line_end);
            let input = format!("{triple}\n{}{last}", [0, 1, 2].map(copy).join(gap));
            assert_eq!(patched(&input, &pipe("--diff", &input).text()), pipe("", &input).text());
        }
    }
    assert_eq!(pipe("--diff", PLAIN).text(), "");
}

#[test]
fn target_overrides_the_triple() {
    let unsupported = COSTLY.replace("aarch64", "mips");
    let error = pipe("", &unsupported).error(1);
    for part in ["unsupported target `mips-unknown-linux-gnu`", "riscv64", "s390x", "--target"] {
        assert_contains(&error, part);
    }
    assert_eq!(pipe("--target aarch64", &unsupported).text(), hoisted().replace("aarch64", "mips"));
}

#[test]
fn a_file_without_a_triple_needs_a_target_and_gets_the_simple_back_end() {
    let bare = REPEATED.split_once('\n').unwrap().1;
    assert_contains(&pipe("", bare).error(1), "the supported targets are riscv64");
    assert_contains(&pipe("--target aarch64", bare).text(), "%const");
    assert_eq!(pipe("--target aarch64 --backend llc", bare).text(), bare);
}

#[test]
fn a_file_with_a_triple_gets_llc() {
    assert_eq!(pipe("", REPEATED).text(), REPEATED);
    assert_contains(&pipe("--backend simple", REPEATED).text(), "%const");
}

#[test]
fn only_speed_lifts_a_single_use_out_of_a_loop() {
    let looping = "define i64 @f(i64 %x) optsize {
        entry: br label %loop
        loop:
          %i = phi i64 [ %x, %entry ], [ %next, %loop ]
          %next = mul i64 %i, 2246800662264969609
          %done = icmp eq i64 %next, %x
          br i1 %done, label %exit, label %loop
        exit: ret i64 %i
    }";
    let is_lifted = |goal: &str, input: &str| {
        pipe(&format!("--target aarch64 {goal}"), input).text().contains("%const")
    };
    let unmarked = looping.replace("optsize", "");
    assert!(is_lifted("", &unmarked) && is_lifted("--for speed", looping));
    assert!(!is_lifted("", looping) && !is_lifted("--for size", &unmarked));
}

#[test]
fn bad_usage_exits_with_two() {
    let folder = Folder::with(&[("a.ll", COSTLY)]);
    for (arguments, cause) in [
        ("--bogus", "unexpected argument"),
        ("-i", "cannot replace standard input"),
        ("a.ll a.ll", "needs -i or --diff"),
        ("--for size explain a.ll", "a command goes before its options"),
        ("-i a.ll -o b.ll", "cannot be used with"),
        ("-i a.ll --diff", "cannot be used with"),
        ("a.ll --target z80", "the supported targets are"),
        ("a.ll --backend gcc", "llc, simple"),
        ("a.ll --for fun", "size, speed"),
        ("check a.ll", "<AFTER>"),
        ("explain a.ll --format pdf", "text, json, dot, html"),
    ] {
        assert_contains(&folder.run(arguments).error(2), cause);
    }
    assert_eq!(folder.read("a.ll"), COSTLY);
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let help = pipe("--help", "").text();
    let listed =
        help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"explain"), "{commands:?}");
    assert_contains(&help, "Examples:");
    let scripts = ["bash", "zsh", "fish", "powershell"]
        .map(|shell| pipe(&format!("completions {shell}"), "").text());
    for command in commands.into_iter().filter(|&command| command != "help") {
        assert_contains(&pipe(&format!("help {command}"), "").text(), "Example");
        scripts.iter().for_each(|script| assert_contains(script, command));
    }
}
