//! The checker accepts only the barriers, symbols and attributes that we add, and only where they are safe.

use consthoist::{CheckError, check, check_with_features};

/// Whether the two are proved the same. Both must be valid.
#[track_caller]
fn is_proved(before: &str, after: &str) -> bool {
    let verdict = check(before, after);
    assert!(matches!(verdict, Ok(()) | Err(CheckError::Differ { .. })), "{verdict:?}");
    verdict.is_ok()
}

fn barrier(ty: &str, class: &str, operand: &str) -> String {
    format!(r#"call {ty} asm "", "={class},0"({ty} {operand}) nounwind willreturn readnone"#)
}

/// `text` uses `VALUE`, and has `BASE` where a barrier on `literal` can go.
#[track_caller]
fn may_hide(text: &str, ty: &str, class: &str, literal: &str) -> bool {
    let base = format!("%k = {}", barrier(ty, class, literal));
    is_proved(
        &text.replace("BASE", "").replace("VALUE", literal),
        &text.replace("BASE", &base).replace("VALUE", "%k"),
    )
}

#[test]
fn a_barrier_names_a_general_register_that_holds_its_value() {
    for (triple, ty, class, is_safe) in [
        ("powerpc64le-linux-gnu", "i32", "r", true),
        ("powerpc64le-linux-gnu", "i32", "y", false),
        ("x86_64", "i64", "r", true),
        ("x86_64", "i64", "t", false),
        ("x86_64", "i64", "l", false),
        ("aarch64", "i128", "r", false),
        ("arm64-apple-macos", "i32", "l", false),
        ("thumbv7m", "i32", "l", true),
        ("thumbv7m", "i64", "r", false),
        ("thumbv7m", "i24", "r", false),
        ("riscv32", "i64", "r", false),
        // Only LLVM 20 and later know it, and the module does not say what wrote it.
        ("riscv32", "i32", "^cr", false),
        ("mips", "i64", "r", false),
    ] {
        let text =
            format!(r#"target triple = "{triple}" define {ty} @f() {{ BASE ret {ty} VALUE }}"#);
        assert_eq!(may_hide(&text, ty, class, "100000"), is_safe, "{triple} {ty} {class}");
    }
}

#[test]
fn some_functions_can_have_no_barrier() {
    let with = |attributes: &str| {
        let text = format!("define i32 @f() {attributes} {{ BASE ret i32 VALUE }}");
        may_hide(&text, "i32", "r", "100000")
    };
    assert_eq!(["", "naked", r#"gc "x""#, "strictfp"].map(with), [true, false, false, false]);
    let funclet = r#"declare void @g(i32)
        define void @f() personality ptr @g {
            invoke void @g(i32 0) to label %done unwind label %clean
        clean:
            %pad = cleanuppad within none []
            BASE call void @g(i32 VALUE) [ "funclet"(token %pad) ]
            cleanupret from %pad unwind to caller
        done:
            ret void
        }"#;
    assert!(!may_hide(funclet, "i32", "r", "100000"));
}

#[test]
fn what_has_to_fold_is_not_hidden() {
    for (user, is_safe) in [
        (r#"call void asm "", "r"(i32 %y)"#, true),
        (r#"call void asm "", "i"(i32 %y)"#, false),
        (r#"call void asm "", "rI"(i32 %y)"#, false),
        ("call i1 @llvm.is.constant.i32(i32 %y)", false),
    ] {
        for step in ["add i32 %x, 1", "phi i32 [ %x, %a ]", "call i32 @llvm.ctpop.i32(i32 %x)"] {
            let text = format!(
                "define void @f() {{ a: BASE %x = xor i32 5, VALUE br label %b
                 b: %y = {step} {user} ret void }}"
            );
            assert_eq!(may_hide(&text, "i32", "r", "100000"), is_safe, "{step} {user}");
        }
    }
}

#[test]
fn the_programs_own_barrier_stays() {
    let hidden = format!("define i32 @f() {{ %k = {} ret i32 %k }}", barrier("i32", "r", "7"));
    assert!(!is_proved(&hidden, "define i32 @f() { ret i32 7 }"));
}

#[test]
fn a_flag_holds_of_each_index() {
    let load = |address: &str| {
        format!(
            "define i8 @f(ptr %p) {{ %q = getelementptr {address} %v = load i8, ptr %q ret i8 %v }}"
        )
    };
    for (before, after, is_safe) in [
        ("i8, ptr %p, i32 0", "[1 x i8], ptr %p, i32 1, i32 -1", true),
        ("i8, ptr %p, i32 0", "nuw [1 x i8], ptr %p, i32 1, i32 -1", false),
        ("nuw i8, ptr %p, i32 4", "nuw [1 x i8], ptr %p, i32 5, i32 -1", false),
        ("inbounds i8, ptr %p, i32 4", "inbounds [1 x i8], ptr %p, i32 4000, i32 -3996", false),
        ("nuw [1 x i8], ptr %p, i32 5, i32 -1", "i8, ptr %p, i32 4", true),
    ] {
        assert_eq!(is_proved(&load(before), &load(after)), is_safe, "{after}");
    }
}

#[test]
fn a_new_symbol_holds_only_strings_that_have_moved() {
    let module = |name: &str, text: &str| {
        let length = text.len();
        format!(
            r#"@{name} = private unnamed_addr constant [{length} x i8] c"{text}"
            define ptr @f() {{ ret ptr @{name} }}"#
        )
    };
    let before = module("s", "abc");
    assert!(is_proved(&before, &module("const.strings.f", "abc")));
    assert!(!is_proved(&before, &module("const.strings.f", "abc and more")));
    assert!(!is_proved(&before, &module("memcpy", "abc")));
    let unused = r#"@const.strings.f = private unnamed_addr constant [1 x i8] c"x""#;
    assert!(!is_proved(&before, &format!("{unused} {before}")));
}

fn thumb(triple: &str, groups: &str, definitions: &str) -> String {
    format!(r#"target triple = "{triple}" define void @f() {groups} {{ ret void }} {definitions}"#)
}

fn features(group: u32, list: &str) -> String {
    format!(r#"attributes #{group} = {{ "target-features"="{list}" }}"#)
}

#[test]
fn literal_pools_are_all_that_a_function_may_gain() {
    for (triple, old, groups, new, is_safe) in [
        ("thumbv7m-none-eabi", "+dsp", "#0 #1", "+dsp,+no-movt", true),
        ("thumbv7m-none-eabi", "+dsp", "#1 #0", "+dsp,+no-movt", false),
        ("thumbv7m-none-eabi", "+dsp", "#0 #1", "+no-movt", false),
        ("thumbv7m-none-eabi", "+dsp", "#0 #1", "+dsp,+no-movt,+neon", false),
        ("thumbv7m-none-eabi", "+execute-only", "#0 #1", "+execute-only,+no-movt", false),
        ("thumbv7-pc-windows-msvc", "+dsp", "#0 #1", "+dsp,+no-movt", false),
    ] {
        let before = thumb(triple, "#0", &features(0, old));
        let after = thumb(triple, groups, &(features(0, old) + &features(1, new)));
        assert_eq!(is_proved(&before, &after), is_safe, "{after}");
        assert!(
            !is_proved(&before, &after.replace(r#"no-movt" }"#, r#"no-movt" naked }"#)) || !is_safe
        );
    }
}

#[test]
fn a_function_without_features_keeps_those_of_the_command_line() {
    let before = thumb("thumbv7m", "", "");
    let after = |list| thumb("thumbv7m", "#0", &features(0, list));
    assert!(!is_proved(&before, &after("+no-movt")));
    for (defaults, list, is_safe) in [
        ("", "+no-movt", true),
        ("+strict-align", "+strict-align,+no-movt", true),
        ("+strict-align", "+no-movt", false),
        ("+execute-only", "+execute-only,+no-movt", false),
    ] {
        let verdict = check_with_features(before.clone(), after(list), defaults);
        assert_eq!(verdict.is_ok(), is_safe, "{defaults}: {list}");
    }
}

#[test]
fn the_order_of_uses_does_not_count() {
    let function = |directive: &str, result: &str| {
        format!("define i8 @f(i8 %x) {{ %y = add i8 %x, %x ret i8 {result} {directive} }}")
    };
    let before = function("uselistorder i8 %x, { 1, 0 }", "%y");
    assert!(is_proved(&before, &function("", "%y")));
    assert!(!is_proved(&before, &function("", "%x")));
}
