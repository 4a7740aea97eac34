//! The language's rules, its errors and its limits.

use consthoist_toy::{Fault, MAX_SOURCE, Run, compile};
use insta::assert_snapshot;

const LIMIT: u64 = 5_000_000;

fn run(source: &str) -> Run {
    let [plain, hoisted] =
        [false, true].map(|hoist| compile(source, hoist).unwrap().program.run(LIMIT));
    assert_eq!((&plain.output, plain.fault), (&hoisted.output, hoisted.fault));
    hoisted
}

fn in_main(body: &str) -> String {
    format!("fn main() {{ {body} }}")
}

fn error(source: &str) -> String {
    compile(source, true).unwrap_err().to_string()
}

#[test]
fn expressions_mean_the_same_folded_or_computed() {
    let cases = [
        ("X + 2 * 3", 13),
        ("X - 2 - 1", 4),
        ("1 << X + 1", 256),
        ("X & 3 == 3", 1),
        ("8 | X ^ 1 & 3", 14),
        ("-X", 7_u64.wrapping_neg()),
        ("~X >> 60", 15),
        ("-X < 1", 0),
        ("!X + !!X", 1),
        ("X / 0", u64::MAX),
        ("X % 0", 7),
        ("X << 65", 14),
        ("X || 0 && 0", 1),
        ("X && 0", 0),
        ("0b1_0000 + 0xF * X", 121),
    ];
    for (expression, value) in cases {
        let source = format!(
            "const X = 7; const FOLDED = {expression}; fn f(X) {{ return {expression}; }}
             fn main() {{ print(FOLDED); print({expression}); print(f(7)); }}"
        );
        assert_eq!(run(&source).output, format!("{value}\n").repeat(3), "{expression}");
    }
}

#[test]
fn logic_stops_early_and_scopes_end() {
    let source =
        "fn main() { let x = 1; if say(0) && say(8) || say(2) || say(9) { let x = 5; x += 1; }
                              print(x + say(3)); return; print(7); }
                  fn say(x) { print(x); return x; }";
    assert_eq!(run(source).output, "0\n2\n3\n4\n");
}

#[test]
fn memory_is_little_endian_and_loads_extend_with_zeros() {
    let body = "store64(0x400ffff8, -2); store16(0x400ffff9, 0x30201); print(load32(0x400ffff8));";
    assert_eq!(run(&in_main(body)).output, format!("{}\n", 0xff02_01fe_u32));
}

#[test]
fn arrays_hold_words_and_strings_hold_bytes() {
    let source = r#"static FAR[1000]; static f = [1, 2, -3]; static NONE[0];
        fn f() { print("once"); return 1; }
        fn main() {
            f[f()] *= 21; FAR[999] = f[1]; store8(FAR + 8 * 998, 7); let static = 998;
            print(FAR[static] + FAR[static + 1] + FAR[0] + f[2]); print(NONE - NONE);
            print("é\t\"\\ // \n"); print(load16("a")); print("");
        }"#;
    assert_eq!(run(source).output, "once\n46\n0\né\t\"\\ // \n\n97\n\n");
    let beyond = run("static A[1]; fn main() { A[1 << 40] = 1; }").fault;
    assert!(matches!(beyond, Some(Fault::BadAddress(_))));
}

#[test]
fn errors_have_positions() {
    let bodies = [
        "let x = 1",
        "let x = ;",
        "let if = 1;",
        "1 + 1;",
        "print(1 < 2 < 3);",
        "x = 1;",
        "if 1 { let x = 1; } print(x);",
        "return; print(y);",
        "break;",
        "f();",
        "main(1);",
        "print();",
        "store8(1);",
        "let x = print(1);",
        "print(0x1_0000_0000_0000_0000);",
        "print(12ab);",
        "print(é);",
        "print(\"one);",
        "print(\"\\q\");",
        "let x = 1; x[0] = 2;",
    ];
    let programs = [
        "",
        "let x = 1;",
        "fn main() {",
        "fn main(x) {}",
        "fn main() {}\nfn main() {}",
        "fn print(x) {}",
        "fn f(a, a) {}",
        "fn f(a, b, c, d, e, f, g, h, i) {}",
        "const A = 1;\r\nfn main() { A = 2; }",
        "const A = 1; // one\rconst A = 2;",
        "const A = load8(0);",
        "static A[1]; const A = 1;",
        "static A[1]; const B = A[0];",
        "static A[1]; fn main() { A = 1; }",
        "static A = [];",
        "static A[100000]; static B[-1];",
    ];
    let sources = bodies.map(in_main).into_iter().chain(programs.map(String::from));
    let report: String =
        sources.map(|source| format!("{source:?}\n    {}\n", error(&source))).collect();
    assert_snapshot!(report);
}

#[test]
fn nesting_works_up_to_its_limit_and_is_refused_beyond() {
    let shapes = [
        ("print(", "(", "x", ")", ");"),
        ("print(", "-", "x", "", ");"),
        ("print(", "0||1&&x<x|x^x&x<<x+x*f(", "x", ")", ");"),
        ("print(", "A[", "0", "]", ");"),
        ("", "if x {", "x += 1;", "}", ""),
        ("", "while x {", "x -= 1;", "}", ""),
    ];
    for (before, open, middle, close, after) in shapes {
        let nest = |depth| {
            let (open, close) = (open.repeat(depth), close.repeat(depth));
            format!(
                "static A[1]; fn f(x) {{}} fn main() {{ let x = f(0) + 1; {before}{open}{middle}{close}{after} }}"
            )
        };
        assert_eq!(run(&nest(62)).fault, None);
        assert!(error(&nest(4000)).ends_with("the limit is 64 levels of nesting"), "{open}");
    }
}

#[test]
fn chains_are_not_nesting() {
    let start = "let x = load8(0x40000000) + 1;";
    assert_eq!(run(&in_main(&format!("{start} print(x{});", "+x".repeat(9999)))).output, "10000\n");
    let arms = "if x == 0 { x = 2; } else ".repeat(1000);
    assert_eq!(run(&in_main(&format!("{start} {arms} {{ print(x); }}"))).output, "1\n");
}

#[test]
fn size_is_limited() {
    let sum = format!("return main(){};", "+1".repeat(25_000));
    assert_snapshot!(error(&" ".repeat(MAX_SOURCE + 1)), @"1:1: the source exceeds the limit of 100000 bytes");
    assert_snapshot!(error(&in_main(&"let x = 0;\n".repeat(129))), @"129:5: the limit is 128 variables in scope");
    assert_snapshot!(error(&in_main(&sum)), @"1:4: the limit is 50000 operands in the IR");
    let calls = "f(K,K,K,K,K,K,K,K);".repeat(4500);
    let source =
        format!("const K = 0x123456789abcdef1; fn f(a,b,c,d,e,f,g,h) {{}} {}", in_main(&calls));
    assert_snapshot!(compile(&source, false).unwrap_err(), @"1:1: the limit is 262144 machine instructions");
}

#[test]
fn programs_that_go_wrong_are_stopped() {
    let fault = |body| run(&in_main(body)).fault;
    assert_eq!(fault("while 1 {}"), Some(Fault::Runaway(LIMIT)));
    assert_eq!(fault("main();"), Some(Fault::StackOverflow));
    assert_eq!(fault("load8(0);"), Some(Fault::BadAddress(0)));
    assert_eq!(fault("store16(0x400fffff, 1);"), Some(Fault::BadAddress(0x400f_ffff)));
    assert_eq!(fault("load64(-1);"), Some(Fault::BadAddress(u64::MAX)));
}

/// The baseline is fair only if it keeps variables in registers and wastes no copy or jump.
#[test]
fn a_plain_loop_takes_only_its_own_instructions() {
    let executed = |trips| {
        let body =
            format!("let n = {trips}; let x = 1; while n {{ x ^= x * 8; n -= 1; }} return x;");
        compile(&in_main(&body), false).unwrap().program.run(LIMIT).executed
    };
    assert_eq!(executed(11) - executed(10), ["slli", "xor", "addi", "bne"].len() as u64);
}

#[test]
fn values_survive_in_a_frame_beyond_the_reach_of_an_offset() {
    let each = |line: fn(u64) -> String| (0..100).map(line).collect::<String>();
    let (sets, sums) =
        (each(|n| format!("let v{n} = one + {n};")), each(|n| format!("sum += v{n};")));
    let rounds = format!("if one {{ {sets} f(); {sums} }}").repeat(4);
    let source = format!(
        "fn f() {{ return 1; }} fn main() {{ let one = f(); let sum = 0; {rounds} print(sum); }}"
    );
    assert!(compile(&source, true).unwrap().program.to_string().contains("add sp, sp, t5"));
    assert_eq!(run(&source).output, format!("{}\n", 4 * 5050));
}
