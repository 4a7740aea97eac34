//! Bad input gets a message that names its fault, and a position.

use consthoist_ir::{ErrorKind, MAX_DEPTH, Module};

/// `marked` must fail with `message`, at the place that has a `‸` in front of it.
#[track_caller]
fn check(marked: &str, message: &str) {
    let (before, rest) = marked.split_once('‸').expect("the place is marked");
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    let error =
        Module::parse(format!("{before}{rest}")).map(drop).expect_err("the text is not valid");
    assert_eq!(error.to_string(), format!("{line}:{column}: {message}"));
}

#[track_caller]
fn check_body(body: &str, message: &str) {
    check(&format!("define i32 @f(i32 %x, i1 %c) {{\nentry:\n{body}\n}}\n"), message);
}

#[test]
fn syntax() {
    check("‸int main() {}", "expected a definition or declaration, found `int`");
    check("define i32 ‸f() {}", "expected a function name such as `@f`, found `f`");
    check("target triple = ‸\"riscv64", "expected a string, found a string that never ends");
    check(
        "define void @f() \"key\"=‸\" { ret void }",
        "expected the value of an attribute, found a string that never ends",
    );
    check_body(
        "ret i32 0 } declare void @g(i8 ‸\")",
        "expected an attribute, found a string that never ends",
    );
    check("define void @f() { ret void‸\n", "expected `}`, found the end of the input");
    check("define void @f() { ret void\n‸define", "expected `}`, found `define`");
    check("define void @f(i8 %x ‸{\n%y = alloca i8", "expected `)`, found `{`");
    check("!0 = !{i32 1‸]", "expected `}`, found `]`");
    check_body("%y = ‸addd i32 %x, 1", "expected an instruction, found `addd`");
    check_body("%y = add i32 %x ‸1", "expected `,`, found `1`");
    check_body("%y = getelementptr i8, ‸i64 6, i64 4", "expected a pointer to index, found `i64`");
    check_body("%y = getelementptr i8 ‸ret i32 0", "expected a pointer to index, found `ret`");
    check_body("%y = add ‸int %x, 1", "expected a type, found `int`");
    check_body("%y = icmp ‸less i32 %x, 1", "expected a predicate, found `less`");
    check_body("br label ‸next", "expected a label such as `%next`, found `next`");
    check_body("‸\u{a0} ret i32 0", "expected an instruction, found a no-break space");
}

#[test]
fn names() {
    check_body("ret i32 ‸%y", "`%y` is not defined");
    check_body("call void ‸@g()\nret i32 0", "`@g` is not defined");
    check_body("%p = alloca ‸%pair\nret i32 0", "`%pair` is not defined");
    check_body("br label ‸%next", "the label `%next` is not defined");
    check_body("%‸x = add i32 1, 2", "`%x` is defined twice");
    check_body("br label %b\nb: br label %b\n‸b: ret i32 0", "`%b` is defined twice");
    check("declare void @f()\ndeclare void ‸@\"f\"()", "`@\"f\"` is defined twice");
    check_body(
        "%1 = add i32 1, 2\n%‸0 = add i32 1, 2",
        "numbers must increase, and the next one is %2",
    );
    check_body("%‸y = fence seq_cst", "this instruction has no result to name");
}

#[test]
fn types() {
    check_body("%y = add i64 ‸%x, 1\nret i32 0", "expected a value of type i64, found i32");
    check_body("‸ret i64 0", "expected a value of type i32, found i64");
    check_body(
        "‸br i32 %x, label %b, label %b\nb: ret i32 0",
        "expected a value of type i1, found i32",
    );
    check_body(
        "switch i32 %x, label %b [ i32 1, label %b  i64 ‸2, label %b ]\nb: ret i32 0",
        "expected a value of type i32, found i64",
    );
    check_body("store i32 0, ptr ‸64", "expected a value of type ptr, found an integer");
    check_body(
        "ret i32 ‸0x40",
        "expected a value of type i32, found a floating-point literal (a hexadecimal integer is spelled `u0x…`)",
    );
}

#[test]
fn blocks() {
    let unended = "block `%entry` does not end with a terminator, such as `br` or `ret`";
    check_body("‸%y = add i32 %x, 1", unended);
    check_body("‸%y = add i32 %x, 1\nnext: ret i32 %y", unended);
    check_body("br label ‸%entry", "the entry block cannot be branched to");
    check_body(
        "br label %b\nb: %y = add i32 %x, 1\n‸%z = phi i32 [ 0, %entry ]\nret i32 0",
        "a phi must come before the other instructions of its block",
    );
    check_body(
        "%y = add i32 %x, 1\n‸%z = landingpad i8 cleanup\nret i32 0",
        "only phis may come before an exception pad",
    );
    check_body(
        "‸%y = musttail call i32 @f(i32 0, i1 %c)\n%z = add i32 %x, 1\nret i32 %y",
        "a `musttail` call must be followed by its `ret`",
    );
}

#[test]
fn phis() {
    let check_phi = |phi: &str, message| {
        let flow = "br i1 %c, label %a, label %join\na: br i1 %c, label %join, label %join";
        check_body(&format!("{flow}\njoin: {phi}\nret i32 0"), message);
    };
    check_phi(
        "‸%y = phi i32 [ 1, %a ], [ 1, %a ]",
        "this phi needs 1 entry for its predecessor `%entry`, but has 0",
    );
    check_phi(
        "‸%y = phi i32 [ 0, %entry ], [ 1, %a ]",
        "this phi needs 2 entries for its predecessor `%a`, but has 1",
    );
    check_phi(
        "‸%y = phi i32 [ 0, %entry ], [ 1, %a ], [ 1, %a ], [ 2, %join ]",
        "this phi has an entry for `%join`, which is not a predecessor of its block",
    );
    check_phi(
        "%y = phi i32 [ 0, %entry ], [ 1, %a ], [ ‸2, %a ]",
        "this phi has different values for its predecessor `%a`",
    );
}

#[test]
fn dominance() {
    let message = "the definition of `%y` does not dominate this use";
    let arm = "br i1 %c, label %a, label %join\na: %y = add i32 %x, 1\nbr label %join\njoin:";
    check_body("%y = add i32 ‸%y, 1\nret i32 0", message);
    check_body("%z = add i32 ‸%y, 1\n%y = add i32 %x, 1\nret i32 0", message);
    check_body(&format!("{arm} ret i32 ‸%y"), message);
    check_body(&format!("{arm} %z = phi i32 [ %y, %a ], [ ‸%y, %entry ]\nret i32 0"), message);
    let invoke = "%y = invoke i32 @f(i32 0, i1 %c) to label %ok unwind label %pad\nok: ret i32 %y";
    check_body(&format!("{invoke}\npad: %e = landingpad i8 cleanup\nret i32 ‸%y"), message);
    let rejoined = format!("{invoke}\npad: %e = landingpad i8 cleanup\nbr label %ok");
    check_body(&rejoined.replace("ret i32 %y", "ret i32 ‸%y"), message);
    check_body(
        &format!(
            "{invoke}\npad: %z = phi i32 [ ‸%y, %entry ]\n%e = landingpad i8 cleanup\nret i32 0"
        ),
        message,
    );
}

#[test]
fn columns_count_characters_under_any_line_end() {
    check("; é\r\ndefine i8 @\"größe\"() {\tret i8 ‸%y }", "`%y` is not defined");
}

#[test]
fn the_snippet_of_a_long_line_is_short_and_holds_the_place() {
    let padding = " ".repeat(10_000);
    let error =
        Module::parse(format!("define i8 @f() {{{padding}ret i8 %y{padding}}}")).unwrap_err();
    let position = error.position().unwrap();
    assert_eq!(&position.snippet[position.highlight.clone()], "%y");
    assert!(position.snippet.len() < 200);
}

#[test]
fn binary_files_are_named_for_what_they_are() {
    for magic in [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"] {
        assert!(Module::parse(magic).unwrap_err().to_string().contains("llvm-dis"));
    }
    assert!(Module::parse("\0d\0e\0f").unwrap_err().to_string().contains("UTF-16"));
}

#[test]
fn limits_are_refused_without_overflowing_the_stack() {
    let kind = |text: String| Module::parse(text).map(drop).map_err(|error| error.kind().clone());
    let array = |depth| format!("%t = type {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
    assert_eq!(kind(array(MAX_DEPTH)), Ok(()));
    assert_eq!(kind(array(MAX_DEPTH + 1)), Err(ErrorKind::TooDeep));
    for (start, opener) in
        [("!0 = ", "!{"), ("@g = global i8 ", "trunc (i64 "), ("%t = type ", "{")]
    {
        assert_eq!(kind(start.to_owned() + &opener.repeat(100_000)), Err(ErrorKind::TooDeep));
    }
    for ty in ["i0", "i8388609", "i99999999999999999999"] {
        assert_eq!(kind(format!("declare {ty} @f()")), Err(ErrorKind::IntWidth));
    }
}

#[test]
fn the_first_comment_that_never_ends_is_the_fault() {
    check_body(&format!("‸{}", "/* ".repeat(300_000)), "expected an instruction, found `/`");
}

#[test]
fn operand_types() {
    let with_return = |inst: &str, message| check_body(&format!("{inst}\nret i32 0"), message);
    with_return("‸%y = zext i32 %x to i8", "`zext` cannot convert i32 to i8");
    with_return("‸%y = trunc i32 %x to i32", "`trunc` cannot convert i32 to i32");
    with_return("‸%y = bitcast i32 %x to ptr", "`bitcast` cannot convert i32 to ptr");
    with_return("‸%y = sext i32 %x to <1 x i64>", "`sext` cannot convert i32 to <1 x i64>");
    with_return("%y = load i8, i32 ‸%x", "expected a value of type ptr, found i32");
    with_return("store i8 0, i32 ‸%x", "expected a value of type ptr, found i32");
    with_return("%y = add ptr ‸null, null", "expected a value of type integer, found ptr");
    with_return("%y = fadd i32 ‸%x, 1", "expected a value of type floating point, found i32");
    with_return("%y = select i32 ‸%x, i8 1, i8 2", "expected a value of type i1, found i32");
}

#[test]
fn switch_cases() {
    let switch = |cases: &str, message| {
        check_body(&format!("switch i32 %x, label %b [ {cases} ]\nb: ret i32 0"), message)
    };
    switch("i32 ‸%x, label %b", "a case must be a literal");
    switch("i32 ‸poison, label %b", "a case must be a literal");
    switch("i32 -1, label %b i32 ‸4294967295, label %b", "this switch has the same case twice");
}
