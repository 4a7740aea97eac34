//! Broken input gets a short message that says where and why.

use consthoist::ir::{MAX_DEPTH, MAX_INT_BITS};
use insta::assert_snapshot;

use crate::{COSTLY, Folder, assert_contains, pipe};

/// The error message for [`COSTLY`] with `old` replaced by `new`.
fn error_after(old: &str, new: &str) -> String {
    assert_contains(COSTLY, old);
    Folder::with(&[("a.ll", &COSTLY.replace(old, new))]).run("a.ll").error(1)
}

#[test]
fn syntax() {
    assert_snapshot!(error_after("xor i64 %x,", "xor i64 %x"), @"
    error: expected `,`, found `2246800662264969608`
      --> a.ll:11:20
       |
    11 |   %ra = xor i64 %x 2246800662264969608
       |                    ^^^^^^^^^^^^^^^^^^^
    ");
}

#[test]
fn undefined_value() {
    assert_snapshot!(error_after("ret i64 %rb", "ret i64 %nothing"), @"
    error: `%nothing` is not defined
      --> a.ll:15:11
       |
    15 |   ret i64 %nothing
       |           ^^^^^^^^
    ");
}

#[test]
fn undefined_label() {
    assert_snapshot!(error_after("label %c", "label %nowhere"), @"
    error: the label `%nowhere` is not defined
     --> a.ll:8:18
      |
    8 |     i32 5, label %nowhere
      |                  ^^^^^^^^
    ");
}

#[test]
fn missing_terminator() {
    assert_snapshot!(error_after("  ret i64 %ra\n", ""), @"
    error: block `%a` does not end with a terminator, such as `br` or `ret`
      --> a.ll:11:3
       |
    11 |   %ra = xor i64 %x, 2246800662264969608
       |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
    ");
}

#[test]
fn phi_that_disagrees_with_its_predecessors() {
    assert_snapshot!(error_after("%rb = and i64 %x, 2246800662264969608", "%rb = phi i64 [ 1, %a ]"), @"
    error: this phi has an entry for `%a`, which is not a predecessor of its block
      --> a.ll:14:3
       |
    14 |   %rb = phi i64 [ 1, %a ]
       |   ^^^^^^^^^^^^^^^^^^^^^^^
    ");
}

#[test]
fn use_that_its_definition_does_not_dominate() {
    assert_snapshot!(error_after("ret i64 %rc", "ret i64 %ra"), @"
    error: the definition of `%ra` does not dominate this use
      --> a.ll:18:11
       |
    18 |   ret i64 %ra
       |           ^^^
    ");
}

#[test]
fn bitcode_gets_the_same_advice_from_every_command() {
    let folder = Folder::with(&[]);
    folder.write("a.bc", b"BC\xc0\xde\x35\x14\0\0");
    for arguments in ["a.bc", "explain a.bc", "cost a.bc", "check a.bc a.bc"] {
        let error = folder.run(arguments).error(1);
        assert_eq!(
            error,
            "error: a.bc: this is LLVM bitcode, not text; convert it with `llvm-dis`\n"
        );
    }
}

#[test]
fn files_that_cannot_be_read() {
    assert_contains(&pipe("missing.ll", "").error(1), "cannot read missing.ll");
    assert_contains(&pipe(".", "").error(1), "cannot read .");
}

#[test]
fn a_file_that_was_cut_short() {
    let body = COSTLY.find("@pick").unwrap()..COSTLY.rfind('}').unwrap();
    for length in body.step_by(7) {
        assert_contains(&pipe("", &COSTLY[..length]).error(1), "--> <stdin>:");
    }
}

#[test]
fn a_fault_in_a_megabyte_line_keeps_its_column() {
    let padding = "i8 1, ".repeat(200_000);
    let error = pipe("", format!("@g = global [1 x i8] [{padding}?{padding}]")).error(1);
    assert_contains(&error, &format!("--> <stdin>:1:{}\n", padding.len() + 23));
    assert!(error.len() < 500, "{error}");
}

#[test]
fn a_megabyte_name_is_cut_short() {
    let long = "x".repeat(1 << 20);
    for (old, new) in [
        ("ret i64 %ra", format!("ret i64 %{long}")),
        ("ret i64 %ra", format!("ret i64 @{long}")),
        ("label %c", format!("label %{long}")),
        ("xor", long.clone()),
        ("aarch64", long.clone()),
        ("ret i64 %ra", format!("ret i64 %ra {long}:")),
        ("ret i64 %ra", format!("ret %{long} %ra")),
    ] {
        let error = error_after(old, &new);
        assert!(error.len() < 700, "{error:.1000}");
    }
}

#[test]
fn messages_pass_on_no_terminal_escape() {
    let escapes = "\x1b[2J\u{9b}2J\u{202e}";
    let errors = [
        error_after("ret i64 %ra", &format!("ret i64 %\"{escapes}\"")),
        error_after("aarch64", escapes),
        pipe(escapes, "").error(1),
        pipe(&format!("explain - --function {escapes}"), COSTLY).error(1),
    ];
    for error in errors {
        assert!(!error.contains(['\x1b', '\u{9b}', '\u{202e}']), "{error:?}");
    }
}

#[test]
fn nesting_has_a_limit() {
    for (start, open, middle, close) in [
        ("%t = type ", "[1 x ", "i8", "]"),
        ("%t = type ", "{ ", "i8", " }"),
        ("!0 = ", "!{", "", "}"),
        ("@g = global i64 ", "add (i64 1, i64 ", "1", ")"),
        ("define void @f() { store i64 ", "add (i64 1, i64 ", "1", ")"),
        ("define void @f() { store ", "void (", "", ")*"),
    ] {
        let end = if start.starts_with("define") { " , ptr null ret void }" } else { "" };
        let nest = |depth| {
            let value = if open == "void (" { " null" } else { "" };
            format!("{start}{}{middle}{}{value}{end}", open.repeat(depth), close.repeat(depth))
        };
        assert_eq!(pipe("--target riscv64", nest(MAX_DEPTH - 2)).text(), nest(MAX_DEPTH - 2));
        assert_contains(&pipe("", nest(100_000)).error(1), "deeper than the limit of 256 levels");
    }
}

#[test]
fn integer_width_has_a_limit() {
    let wide = |bits: u128| COSTLY.replace("i64", &format!("i{bits}"));
    let widest = wide(MAX_INT_BITS.into());
    assert_eq!(pipe("", &widest).text(), widest);
    for bits in [0, u128::from(MAX_INT_BITS) + 1, u128::MAX] {
        assert_contains(&pipe("", wide(bits)).error(1), "the limit of 8388608 bits");
    }
}

#[test]
fn file_size_has_a_limit_that_leaves_a_result_room_to_grow() {
    let folder = Folder::with(&[("small.ll", "")]);
    let resize =
        |bytes| std::fs::File::create(folder.path("a.ll")).unwrap().set_len(bytes).unwrap();
    resize(500_000_001);
    assert_contains(&folder.run("a.ll").error(1), "larger than the limit of 500 MB");
    assert_contains(&folder.run("check small.ll a.ll").error(1), "found a NUL byte");
    resize(1_000_000_001);
    assert_contains(
        &folder.run("check small.ll a.ll").error(1),
        "larger than the limit of 1000 MB",
    );
}
