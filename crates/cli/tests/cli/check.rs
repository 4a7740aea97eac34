//! `consthoist check`.

use crate::{COSTLY, Folder, assert_contains, hoisted};

fn check(after: &str) -> crate::Run {
    Folder::with(&[("before.ll", COSTLY)]).run_with_input("check before.ll -", after)
}

#[test]
fn accepts_the_result_of_the_pass() {
    assert_eq!(check(&hoisted()).text(), "");
}

#[test]
fn shows_a_difference_in_both_files() {
    insta::assert_snapshot!(check(&COSTLY.replace("616", "617")).error(1), @"
    error: <stdin> does not fold back to before.ll
      --> <stdin>:17:21
       |
    17 |   %rc = mul i64 %x, 2246800662264969617
       |                     ^^^^^^^^^^^^^^^^^^^ this differs
       |
      ::: before.ll:17:21
       |
    17 |   %rc = mul i64 %x, 2246800662264969616
       |                     ^^^^^^^^^^^^^^^^^^^ from this
    ");
}

#[test]
fn rejects_a_wrong_base() {
    let wrong = hoisted().replace("bitcast i64 2", "bitcast i64 3");
    assert_contains(&check(&wrong).error(1), "does not fold back");
}

#[test]
fn names_the_file_that_is_not_valid() {
    let folder = Folder::with(&[("good.ll", COSTLY), ("bad.ll", "define")]);
    assert_contains(&folder.run("check good.ll bad.ll").error(1), "--> bad.ll:1:7");
    assert_contains(&folder.run("check bad.ll good.ll").error(1), "--> bad.ll:1:7");
}

const THUMB: &str = r#"target triple = "thumbv7m-none-eabi"
define i32 @first() { ret i32 1 }
define i32 @pooled() optsize { ret i32 2 }
define i32 @last() { ret i32 3 }
"#;

/// [`THUMB`] with one function given these target features.
fn with_features(list: &str) -> String {
    let group = format!("attributes #0 = {{ \"target-features\"=\"{list}\" }}\n");
    THUMB.replace("optsize", "optsize #0") + &group
}

fn check_thumb(options: &str, after: &str) -> crate::Run {
    let folder = Folder::with(&[("before.ll", THUMB)]);
    folder.run_with_input(&format!("check before.ll - {options}"), after)
}

#[test]
fn suggests_the_features_that_are_missing_or_wrong() {
    for (list, option) in
        [("+dsp,-fp64,+no-movt", "--features=+dsp,-fp64"), ("+no-movt", "--features=")]
    {
        let after = with_features(list);
        for given in ["", "--features=+neon"] {
            assert_contains(&check_thumb(given, &after).error(1), &format!("give `{option}`\n"));
        }
        assert_eq!(check_thumb(option, &after).text(), "");
    }
}

#[test]
fn says_if_the_features_are_not_the_only_difference() {
    let after = with_features("+dsp,+no-movt").replace("i32 3", "i32 4");
    assert_contains(
        &check_thumb("", &after).error(1),
        "give `--features=+dsp`; line 4 of the result would still differ",
    );
}

#[test]
fn suggests_no_features_that_would_not_help() {
    let pooled = with_features("+dsp,+no-movt");
    for (options, after) in [
        ("", pooled.replace("i32 1", "i32 4")),
        ("--features=+dsp", pooled.replace("i32 3", "i32 4")),
        ("", with_features("+dsp")),
        ("", with_features("+execute-only,+no-movt")),
        ("", with_features("+a b,+no-movt")),
    ] {
        let error = check_thumb(options, &after).error(1);
        assert!(error.contains("does not fold back") && !error.contains("--features"), "{error}");
    }
}
