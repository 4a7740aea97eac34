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
