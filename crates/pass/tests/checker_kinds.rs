//! The checker accepts real results with fields, barriers, switches, strings and tables, and rejects
//! each way of corrupting them.

use consthoist::{CheckError, Options, check, hoist_text};

const FIELDS: &str = include_str!("../../../testdata/rules/structured_fields.ll");
const TYPED_FIELDS: &str = include_str!("../../../testdata/text/typed_fields.ll");
const LITERAL_FIELDS: &str = include_str!("../../../testdata/costs/fields_of_literal.ll");
const WEIGHTED: &str = include_str!("../../../testdata/rules/weighted_switch.ll");
const ROTATED: &str = include_str!("../../../testdata/rules/rotated_switch.ll");
const CONSTANT: &str = include_str!("../../../testdata/rules/switch_on_constant.ll");
const STRINGS: &str = include_str!("../../../testdata/rules/strings_that_stay.ll");
const FLOATS: &str = include_str!("../../../testdata/rules/float_bits.ll");
const GROUPED: &str = include_str!("../../../testdata/rules/tables_that_stay.ll");

fn hoisted(before: &str) -> String {
    let mut options = Options::default();
    options.tuning.no_ram_code = true;
    let after = hoist_text(before.to_owned(), &options).unwrap().0.to_string();
    assert_eq!(check(before, &after), Ok(()));
    after
}

/// Each corruption of the result is valid IR that is not the same program.
#[track_caller]
fn assert_differ(before: &str, corruptions: &[(&str, &str)]) {
    let after = hoisted(before);
    for (right, wrong) in corruptions {
        assert!(after.contains(right), "there is no `{right}` in\n{after}");
        let result = check(before, after.replacen(right, wrong, 1));
        assert!(matches!(result, Err(CheckError::Differ { .. })), "`{wrong}` gives {result:?}");
    }
}

#[test]
fn rejects_a_wrong_field() {
    assert_differ(
        FIELDS,
        &[
            ("%p, i64 604", "%p, i64 601"),
            ("%const, i64 29", "%const, i64 32"),
            ("i8, ptr %const, i64 12", "i16, ptr %const, i64 12"),
            ("ptr %const, i64 12", "ptr %p, i64 12"),
            ("(ptr %const.at)", "(ptr %p)"),
            ("%const, i64 -8", "%const, i64 4294967288"),
        ],
    );
    assert_differ(TYPED_FIELDS, &[("%const, i64 20", "%const, i64 16"), ("to i16*", "to i32*")]);
    assert_differ(LITERAL_FIELDS, &[("%const, -4", "%const, 4")]);
}

#[test]
fn rejects_a_promise_that_the_original_did_not_make() {
    assert_differ(
        FIELDS,
        &[
            ("getelementptr i8, ptr %p", "getelementptr inbounds nuw i8, ptr %p"),
            (
                "getelementptr i8, ptr %const, i64 12",
                "getelementptr inbounds i8, ptr %const, i64 12",
            ),
            ("getelementptr i8, ptr %const, i64 -8", "getelementptr nuw i8, ptr %const, i64 -8"),
        ],
    );
}

#[test]
fn rejects_assembly_that_is_no_barrier() {
    assert_differ(
        FIELDS,
        &[
            (r#"asm "","#, r#"asm "inc $0","#),
            (r#"asm "","#, r#"asm sideeffect "","#),
            ("=r,0", "=r,r"),
            ("=r,0", "=m,0"),
            ("=r,0", "={rsp},0"),
            ("=r,0", "=r,0,~{memory}"),
            ("call ptr asm", "call nonnull ptr asm"),
            ("(ptr %const.at)", "(ptr noundef %const.at)"),
            ("willreturn", "noreturn"),
            ("willreturn readnone", "willreturn readnone, !nonnull !{}"),
        ],
    );
}

#[test]
fn rejects_a_wrong_switch() {
    assert_differ(
        WEIGHTED,
        &[
            ("%k, -2147199999", "%k, -2147199998"),
            ("sub i32 %k", "add i32 %k"),
            ("sub i32 %k", "sub nuw i32 %k"),
            ("switch i32 %const", "switch i32 %k"),
            ("i32 84,", "i32 85,"),
            ("i32 84, label %c4", ""),
            ("i32 84, label %c4", "i32 84, label %c4  i32 85, label %c4"),
            ("i32 84, label %c4", "i32 84, label %c3"),
            ("i32 143, label %c0\n    i32 0, label %c1", "i32 0, label %c1  i32 143, label %c0"),
        ],
    );
}

#[test]
fn rejects_a_wrong_rotation() {
    assert_differ(
        ROTATED,
        &[
            ("%const, 22", "%const, 23"),
            ("%const, 10", "%const, 9"),
            ("lshr i32", "ashr i32"),
            ("lshr i32", "lshr exact i32"),
            ("shl i32 %const", "shl i32 %k"),
            ("= or i32", "= and i32"),
            ("switch i32 %const.rotated", "switch i32 %const.lshr10"),
            ("switch i32 %const.rotated", "switch i32 %const"),
            ("i32 33,", "i32 34,"),
        ],
    );
}

#[test]
fn rejects_a_switch_on_a_constant_that_takes_another_case() {
    assert_differ(
        CONSTANT,
        &[("i32 33,", "i32 34,"), ("%const, 10", "%const, 9"), (", 272", ", 273")],
    );
}

#[test]
fn rejects_a_wrong_string() {
    assert_differ(
        STRINGS,
        &[
            ("%const, i64 6", "%const, i64 7"),
            ("%const, i64 3", "%const, i64 0"),
            ("i8, ptr %const, i64 3", "inbounds i8, ptr %const, i64 3"),
            ("onetwo", "onetoo"),
            (r#"c"shared""#, r#"c"shaped""#),
            ("align 4", "align 2"),
            (r"\00fourth", r"fourth\00"),
            ("report = private unnamed_addr constant", "report = private unnamed_addr global"),
            ("align 4", r#"section ".names", align 4"#),
        ],
    );
}

#[test]
fn rejects_a_string_that_is_moved_out_of_alignment() {
    let after = hoisted(STRINGS).replace(r"\00fourth", r"fourth\00");
    let result = check(STRINGS, after.replace("%const, i64 12", "%const, i64 11"));
    assert!(matches!(result, Err(CheckError::Differ { .. })), "{result:?}");
}

#[test]
fn rejects_moving_a_string_that_something_else_still_names() {
    let after = hoisted(STRINGS);
    for other in ["define ptr @other() { ret ptr @two }", "@other = constant ptr @two"] {
        let before = format!("{STRINGS}{other}");
        assert!(check(&before, format!("{after}{other}")).is_err(), "{other}");
        // With a copy left behind, two pointers that were equal would differ.
        let copy = STRINGS.lines().find(|line| line.starts_with("@two")).unwrap();
        let after = after.replace("declare void @say", &format!("{copy}\ndeclare void @say"));
        assert!(check(&before, format!("{after}{other}")).is_err(), "{other}");
    }
}

#[test]
fn a_load_gives_the_very_literal() {
    assert_differ(
        FLOATS,
        &[
            ("float 0x7FF4DEAD20000000", "float 0x7FFCDEAD20000000"),
            ("float -0.000000e+00", "float 0.000000e+00"),
            ("%const, i64 12", "%const, i64 16"),
            ("%const, i64 12", "%const, i64 14"),
            ("%const, i64 12", "%const, i64 400"),
            (
                "getelementptr i8, ptr %const, i64 12",
                "getelementptr inbounds i8, ptr %const, i64 12",
            ),
        ],
    );
}

#[test]
fn a_table_is_private_constant_and_aligned_and_its_loads_are_plain() {
    assert_differ(
        FLOATS,
        &[
            ("private constant", "private global"),
            ("private constant", "weak constant"),
            ("private constant", "private thread_local constant"),
            ("}>, align 8", "}>, align 4"),
            ("}>, align 8", "}>, section \"ram\", align 8"),
            ("load float", "load volatile float"),
            ("%const.12, align 4", "%const.12, align 8"),
            ("%const.12, align 4", "%const.12, align 4, !nofpclass !{i32 3}"),
        ],
    );
    let renamed = hoisted(FLOATS).replace("@const.table.f", "@memcpy");
    assert!(matches!(check(FLOATS, renamed), Err(CheckError::Differ { .. })));
}

#[test]
fn a_table_is_in_the_comdat_of_its_function() {
    assert_differ(GROUPED, &[("comdat($inline), align", "comdat($group), align")]);
}
