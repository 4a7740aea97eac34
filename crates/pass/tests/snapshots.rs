//! Runs the pass on every `.ll` file below `testdata`. `docs/testing.md` describes their comments.

mod support;

use std::cell::Cell;
use std::fs;
use std::path::Path;

use consthoist::target::by_name;
use consthoist::{Backend, Goal, Options};
use similar::{ChangeTag, TextDiff};
use support::{run, run_checked, targets};

#[test]
fn outputs_match_their_snapshots() {
    each_case(|path, before| {
        let section = |flags: &str| {
            let after = with_options(flags, |options| run_checked(before, options));
            assert_eq!(marked(before, &after, ChangeTag::Equal, "; moves"), [""; 0], "{flags}");
            assert_eq!(marked(before, &after, ChangeTag::Delete, "; stays"), [""; 0], "{flags}");
            format!("$ {}\n{}", ["consthoist", flags].join(" ").trim(), diff(before, &after))
        };
        let sections: Vec<String> = option_lines(before).into_iter().map(section).collect();
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let name = path.file_stem().unwrap().to_str().unwrap();
        settings.bind(|| insta::assert_snapshot!(name, sections.join("\n")));
    });
}

#[test]
fn rules_hold_under_all_options() {
    each_case(|_, before| {
        for target in targets() {
            for backend in ["llc", "simple"] {
                for goal in ["size", "speed"] {
                    let flags =
                        format!("--target {target} --backend {backend} --for {goal} --no-ram-code");
                    let after = with_options(&flags, |options| run_checked(before, options));
                    let changed = marked(before, &after, ChangeTag::Delete, "; stays");
                    assert_eq!(changed, [""; 0], "{flags}");
                }
            }
        }
    });
}

#[test]
fn line_ends_and_byte_order_marks_are_kept() {
    let savers: [fn(&str) -> String; 3] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
    ];
    each_case(|_, before| {
        with_options(option_lines(before)[0], |options| {
            for save in savers {
                assert_eq!(run_checked(&save(before), options), save(&run(before, options)));
            }
        });
    });
}

#[test]
fn files_that_comments_cite_exist() {
    let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    let cited = Cell::new(0);
    insta::glob!("../src", "**/*.rs", |path| {
        let source = fs::read_to_string(path).unwrap();
        let is_file = |word: &&str| word.len() > 3 && word.ends_with(".ll") && !word.contains(' ');
        for name in source.split('`').filter(is_file) {
            let mut folders = fs::read_dir(&testdata).unwrap();
            assert!(
                folders.any(|it| it.unwrap().path().join(name).exists()),
                "no file is `{name}`"
            );
            cited.set(cited.get() + 1);
        }
    });
    assert_ne!(cited.get(), 0);
}

fn each_case(test: impl Fn(&Path, &str)) {
    insta::glob!("../../../testdata", "**/*.ll", |path| {
        println!("{}", path.display());
        test(path, &fs::read_to_string(path).unwrap());
    });
}

/// The flags on each `; options:` line. A file without one runs once, with none.
fn option_lines(text: &str) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.strip_prefix("; options:"));
    let lines: Vec<&str> = lines.map(str::trim).collect();
    if lines.is_empty() { vec![""] } else { lines }
}

fn with_options<T>(flags: &str, work: impl FnOnce(&Options<'_>) -> T) -> T {
    let (mut options, mut target) = (Options::default(), None);
    let (switches, pairs): (Vec<_>, Vec<_>) =
        flags.split_whitespace().partition(|&it| it == "--no-ram-code");
    options.tuning.no_ram_code = !switches.is_empty();
    for flag in pairs.chunks(2) {
        match flag {
            ["--target", name] => target = Some(by_name(name).unwrap()),
            ["--backend", "llc"] => options.backend = Some(Backend::Llc),
            ["--backend", "simple"] => options.backend = Some(Backend::Simple),
            ["--for", "size"] => options.goal = Some(Goal::Size),
            ["--for", "speed"] => options.goal = Some(Goal::Speed),
            _ => panic!("unknown option {flag:?}"),
        }
    }
    work(&Options { target: target.as_deref(), ..options })
}

/// The lines of `before` that end with `mark` and met this fate.
fn marked<'a>(before: &'a str, after: &'a str, fate: ChangeTag, mark: &str) -> Vec<&'a str> {
    let diff = TextDiff::from_lines(before, after);
    let indices = diff.iter_all_changes().filter(|change| change.tag() == fate);
    let lines: Vec<&str> = before.lines().collect();
    indices
        .map(|change| lines[change.old_index().unwrap()])
        .filter(|line| line.ends_with(mark))
        .collect()
}

/// The blocks that changed, each under the first line of its function.
fn diff(before: &str, after: &str) -> String {
    if before == after {
        return "no change\n".to_owned();
    }
    let diff = TextDiff::from_lines(before, after);
    let lines: Vec<String> =
        diff.iter_all_changes().map(|line| format!("{}{line}", line.tag())).collect();
    let is_changed = |lines: &&[String]| lines.iter().any(|line| !line.starts_with(' '));
    let functions = lines.chunk_by(|_, next| !next[1..].starts_with("define")).filter(is_changed);
    let shown = functions.flat_map(|function| {
        let blocks = function.chunk_by(|_, next| next[1..].starts_with([' ', '\t', '\n']));
        blocks.enumerate().filter(|(index, block)| *index == 0 || is_changed(block))
    });
    let lines = shown.flat_map(|(_, block)| block).filter(|line| !line.trim().is_empty());
    lines.map(String::as_str).collect()
}
