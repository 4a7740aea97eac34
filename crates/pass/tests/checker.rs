//! The checker accepts a correct result, and rejects each way of corrupting it.

use consthoist::{CheckError, check};

const BEFORE: &str = r#"
@table = global [8 x i32] zeroinitializer
@other = global [8 x i32] zeroinitializer
@own = thread_local global i32 0
declare void @emit(i64)
declare i1 @llvm.is.constant.i64(i64)

define i64 @f(i64 %x, i1 %c, ptr %p) nounwind {
entry:
  %slot = alloca i8, i64 1000
  %a = add nsw i64 %x, 1000
  %b = xor i64 %a, 1008
  %known = call i1 @llvm.is.constant.i64(i64 1000)
  call void asm "", "i"(i64 1000)
  call void @emit(i64 -1001) [ "deopt"(i64 1000) ]
  store volatile i32 1, ptr inttoptr (i64 1016 to ptr), align 4
  store i32 2, ptr getelementptr inbounds (i8, ptr @table, i64 4)
  store i32 3, ptr @own
  %field = getelementptr { i8, i8 }, ptr %p, i64 0, i32 1
  br i1 %c, label %left, label %right
left:
  %l = icmp ult i64 %b, 4000
  switch i64 %x, label %join [ i64 1000, label %join ]
right:
  %wide = zext i32 -7 to i64
  %r = mul i64 %wide, -1000
  br label %join
join:
  %out = phi i64 [ 250, %left ], [ 250, %left ], [ %r, %right ]
  ret i64 %out
}
!0 = !{i64 1000}
"#;

const AFTER: &str = r#"
@table = global [8 x i32] zeroinitializer
@other = global [8 x i32] zeroinitializer
@own = thread_local global i32 0
declare void @emit(i64)
declare i1 @llvm.is.constant.i64(i64)

define i64 @f(i64 %x, i1 %c, ptr %p) nounwind {
entry:
  %slot = alloca i8, i64 1000
  %k = bitcast i64 1000 to i64
  %a = add nsw i64 %x, %k
  %k.8 = add i64 %k, 8
  %b = xor i64 %a, %k.8
  %known = call i1 @llvm.is.constant.i64(i64 1000)
  call void asm "", "i"(i64 1000)
  %k.not = xor i64 %k, -1
  call void @emit(i64 %k.not) [ "deopt"(i64 1000) ]
  %k.16 = add i64 %k, 16
  %port = inttoptr i64 %k.16 to ptr
  store volatile i32 1, ptr %port, align 4
  %symbol = bitcast ptr @table to ptr
  %symbol.4 = getelementptr inbounds i8, ptr %symbol, i64 4
  store i32 2, ptr %symbol.4
  store i32 3, ptr @own
  %field = getelementptr { i8, i8 }, ptr %p, i64 0, i32 1
  br i1 %c, label %left, label %right
left:
  %k.shl = shl i64 %k, 2
  %l = icmp ult i64 %b, %k.shl
  %k.lshr = lshr i64 %k, 2
  switch i64 %x, label %join [ i64 1000, label %join ]
right:
  %narrow = bitcast i32 -7 to i32
  %narrow.cast = zext i32 %narrow to i64
  %k.neg = sub i64 0, %k
  %r = mul i64 %narrow.cast, %k.neg
  br label %join
join:
  %out = phi i64 [ %k.lshr, %left ], [ %k.lshr, %left ], [ %r, %right ]
  ret i64 %out
}
!0 = !{i64 1000}
"#;

fn check_with(right: &str, wrong: &str) -> Result<(), CheckError> {
    assert_eq!(AFTER.matches(right).count(), 1, "`{right}` must occur once");
    check(BEFORE, AFTER.replace(right, wrong))
}

/// Each corruption is valid IR that is not the same program.
#[track_caller]
fn assert_differ(corruptions: &[(&str, &str)]) {
    for (right, wrong) in corruptions {
        let result = check_with(right, wrong);
        assert!(matches!(result, Err(CheckError::Differ { .. })), "`{wrong}` gives {result:?}");
    }
}

#[test]
fn accepts_the_correct_result_whatever_its_spacing_and_names() {
    assert_eq!(check(BEFORE, AFTER), Ok(()));
    assert_eq!(check(BEFORE, BEFORE), Ok(()));
    assert_eq!(check(BEFORE, AFTER.replace("%k.", "%const.").replace('\n', " ; why\r\n")), Ok(()));
    assert_eq!(check_with("add i64 %k, 8", "sub i64 %k, -8"), Ok(()));
}

#[test]
fn rejects_wrong_values() {
    assert_differ(&[
        ("bitcast i64 1000", "bitcast i64 1001"),
        ("add i64 %k, 8", "add i64 %k, 9"),
        ("add i64 %k, 8", "sub i64 %k, 8"),
        ("add i64 %k, 8", "add i64 %x, 8"),
        ("add i64 %k, 8", "add i64 %k, 4294967304"),
        ("add i64 %k, 8", "add i64 %k, undef"),
        ("add i64 %k, 16", "add i64 %k.8, 16"),
        ("xor i64 %k, -1", "sub i64 0, %k"),
        ("sub i64 0, %k", "sub i64 %k, 0"),
        ("shl i64 %k, 2", "shl i64 %k, 66"),
        ("lshr i64 %k, 2", "shl i64 %k, 2"),
        ("zext i32 %narrow", "sext i32 %narrow"),
        ("xor i64 %a, %k.8", "xor i64 %a, %k"),
        ("bitcast ptr @table", "bitcast ptr @other"),
        ("ptr %symbol, i64 4", "ptr %symbol, i64 8"),
        ("inbounds i8, ptr %symbol", "inbounds i32, ptr %symbol"),
    ]);
}

#[test]
fn rejects_flags_that_could_make_poison() {
    assert_differ(&[
        ("add i64 %k, 8", "add nsw i64 %k, 8"),
        ("sub i64 0, %k", "sub nuw i64 0, %k"),
        ("lshr i64 %k, 2", "lshr exact i64 %k, 2"),
        ("zext i32 %narrow", "zext nneg i32 %narrow"),
        ("inbounds i8, ptr %symbol", "inbounds nuw i8, ptr %symbol"),
    ]);
}

#[test]
fn rejects_variables_where_a_literal_is_required() {
    assert_differ(&[
        ("is.constant.i64(i64 1000)", "is.constant.i64(i64 %k)"),
        ("\"i\"(i64 1000)", "\"i\"(i64 %k)"),
        ("\"deopt\"(i64 1000)", "\"deopt\"(i64 %k)"),
        ("%slot = alloca i8, i64 1000", "%n = bitcast i64 1000 to i64  %slot = alloca i8, i64 %n"),
        ("store i32 3, ptr @own", "%t = bitcast ptr @own to ptr  store i32 3, ptr %t"),
        ("call void @emit(", "%callee = bitcast ptr @emit to ptr  call void %callee("),
        (
            "%field = getelementptr { i8, i8 }, ptr %p, i64 0, i32 1",
            "%n = bitcast i32 1 to i32  %field = getelementptr { i8, i8 }, ptr %p, i64 0, i32 %n",
        ),
    ]);
}

#[test]
fn rejects_any_other_change() {
    assert_differ(&[
        ("add nsw i64 %x", "add i64 %x"),
        ("%r = mul", "%r = and"),
        ("icmp ult", "icmp slt"),
        ("icmp ult i64 %b, %k.shl", "icmp ult i64 %k.shl, %b"),
        ("label %left, label %right", "label %right, label %left"),
        ("store volatile", "store"),
        ("align 4", "align 8"),
        ("nounwind", "noreturn"),
        ("  store i32 3, ptr @own\n", ""),
        ("store i32 3, ptr @own", "store i32 3, ptr @own  store i32 3, ptr @own"),
        ("store i32 3, ptr @own", "store i32 3, ptr @own  %trap = udiv i64 %k, 0"),
        ("2, ptr %symbol.4\n  store i32 3, ptr @own", "3, ptr @own\n  store i32 2, ptr %symbol.4"),
        ("@other = global", "@other = constant"),
        ("!0 = !{i64 1000}", "!0 = !{i64 1001}"),
        ("!0 = !{i64 1000}", ""),
        ("!0 = !{i64 1000}", "!0 = !{i64 1000} define void @more() { ret void }"),
    ]);
}

#[test]
fn rejects_results_that_are_not_valid() {
    let corruptions = [
        ("  %k.8 = add i64 %k, 8\n", ""),
        ("add nsw i64 %x, %k", "add nsw i64 %x, %k.8"),
        ("%k.neg = sub i64 0, %k", "%k.neg = sub i64 3000, %k.shl"),
        ("join:", "join: %early = add i64 %k, 1"),
        ("[ %k.lshr, %left ], [ %r", "[ 250, %left ], [ %r"),
        ("bitcast i32 -7 to i32", "bitcast i64 -7 to i64"),
        ("%k.16 = add i64 %k, 16", "%k.16 = add i64 %k, 16  %k.16 = add i64 %k, 16"),
        ("ret i64 %out", "ret i64 %out  %late = add i64 %k, 1"),
    ];
    for (right, wrong) in corruptions {
        let result = check_with(right, wrong);
        assert!(matches!(result, Err(CheckError::After(_))), "`{wrong}` gives {result:?}");
    }
    assert!(matches!(check("define", AFTER), Err(CheckError::Before(_))));
}

#[test]
fn rejects_a_value_that_takes_the_number_of_another() {
    let before = "define i8 @f(i8 %x) { start: add i8 %x, 1  add i8 %x, 2  ret i8 %1 }";
    let after = before.replace("start:", "start: bitcast i8 1 to i8");
    assert!(matches!(check(before, after), Err(CheckError::Differ { .. })));
}

#[test]
fn rejects_a_change_to_what_a_debug_record_describes() {
    let before = "define void @f() { %k = add i8 1, 2  #dbg_value(i8 %k, !0, !1, !2)  ret void }";
    assert!(check(before, before.replace("1, 2", "1, 3")).is_err());
    assert!(check(before, before.replace("%k = add i8 1, 2", "")).is_err());
}

#[test]
fn rejects_a_cast_to_another_type_of_pointer() {
    let before = "define i8* @f() { ret i8* inttoptr (i64 64 to i8*) }";
    let after = "define i8* @f() { %p = inttoptr i64 64 to i8*  ret i8* %p }";
    assert_eq!(check(before, after), Ok(()));
    assert!(check(before, after.replace("to i8*", "to i32*")).is_err());
}

#[test]
fn names_the_lines_that_differ() {
    let error = check_with("add i64 %k, 8", "add i64 %k, 9").unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 14 of the result does not fold back to line 12 of the original"
    );
}
