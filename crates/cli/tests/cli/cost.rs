//! `consthoist cost`.

use serde_json::Value;

use crate::{COSTLY, PLAIN, assert_contains, pipe};

/// The lines of `body` as `consthoist cost` annotates them, in a function with these `params`.
fn annotated(target: &str, params: &str, body: &str) -> String {
    let function =
        format!("define void @f({params}) {{\n{}\n  ret void\n}}", body.trim_matches('\n'));
    let report = pipe(&format!("cost --target {target}"), function).text();
    let lines: Vec<_> = report.lines().collect();
    lines[2..lines.len() - 2].join("\n")
}

fn json(arguments: &str, input: &str) -> Value {
    serde_json::from_str(&pipe(&format!("cost --json {arguments}"), input).text()).unwrap()
}

#[test]
fn annotates_each_instruction_and_function() {
    insta::assert_snapshot!(pipe("cost", COSTLY).text(), @r#"
    target triple = "aarch64-unknown-linux-gnu"

    ; A comment.
    ; total: 22 instructions, 88 bytes (estimate)
    define i64 @pick(i32 %k, i64 %x) minsize optsize {
    entry:
      switch i32 %k, label %a [
        i32 1, label %b
        i32 5, label %c
      ]                                                         ; 4 instructions, 16 bytes (estimate)
    a:
      %ra = xor i64 %x, 2246800662264969608                     ; 5 instructions, 20 bytes
      ret i64 %ra                                               ; 1 instruction, 4 bytes
    b:
      %rb = and i64 %x, 2246800662264969608                     ; 5 instructions, 20 bytes
      ret i64 %rb                                               ; 1 instruction, 4 bytes
    c:
      %rc = mul i64 %x, 2246800662264969616                     ; 5 instructions, 20 bytes
      ret i64 %rc                                               ; 1 instruction, 4 bytes
    }
    "#);
}

#[test]
fn the_annotated_text_is_the_same_module() {
    let on_one_line = "define i8 @f(i8 %x) { %y = add i8 %x, 1 ret i8 %y } ; the end";
    for input in [COSTLY, on_one_line] {
        let report = pipe("cost --target aarch64", input).text();
        assert_eq!(json("--target aarch64", &report), json("--target aarch64", input));
    }
}

#[test]
fn prints_json() {
    insta::assert_snapshot!(format!("{:#}", json("", PLAIN)), @r#"
    {
      "functions": [
        {
          "bytes": 8,
          "count": 2,
          "estimate": false,
          "instructions": [
            {
              "bytes": 4,
              "count": 1,
              "estimate": false,
              "folded_into": null,
              "shuffle": null,
              "text": "%y = add i64 %x, 1"
            },
            {
              "bytes": 4,
              "count": 1,
              "estimate": false,
              "folded_into": null,
              "shuffle": null,
              "text": "ret i64 %y"
            }
          ],
          "loops": [],
          "name": "next"
        }
      ]
    }
    "#);
    assert_eq!(json("--target s390x", ""), serde_json::json!({ "functions": [] }));
}

#[test]
fn the_target_option_overrides_the_triple() {
    let count = |arguments| json(arguments, PLAIN)["functions"][0]["count"].as_u64();
    assert!(count("--target riscv32") > count(""));
    assert_contains(&pipe("cost", "define void @f() { ret void }").error(1), "--target");
}

#[test]
fn a_block_pays_for_a_constant_once() {
    let body = "
  %a = xor i32 %x, 305419896
  %b = or i32 %a, 305419896";
    insta::assert_snapshot!(annotated("riscv32im", "i32 %x", body), @"
    %a = xor i32 %x, 305419896                                ; 3 instructions, 12 bytes
    %b = or i32 %a, 305419896                                 ; 1 instruction, 4 bytes
    ");
}

#[test]
fn a_load_folds_into_its_user_but_not_past_a_store() {
    let body = "
  %at = getelementptr i32, ptr %p, i64 3
  %a = load i32, ptr %at
  %b = add i32 %x, %a
  %c = load i32, ptr %p
  store i32 %b, ptr %p
  %d = add i32 %x, %c
  %e = call i32 @llvm.bswap.i32(i32 %d)
  store i32 %e, ptr %p";
    insta::assert_snapshot!(annotated("s390x", "ptr %p, i32 %x", body), @"
    %at = getelementptr i32, ptr %p, i64 3                    ; folded into %a
    %a = load i32, ptr %at                                    ; folded into %b
    %b = add i32 %x, %a                                       ; 1 instruction, 4 bytes
    %c = load i32, ptr %p                                     ; 1 instruction, 4 bytes
    store i32 %b, ptr %p                                      ; 1 instruction, 4 bytes
    %d = add i32 %x, %c                                       ; 1 instruction, 2 bytes
    %e = call i32 @llvm.bswap.i32(i32 %d)                     ; folded into the store
    store i32 %e, ptr %p                                      ; 1 instruction, 6 bytes
    ");
}

#[test]
fn shows_the_sequence_of_a_shuffle() {
    let body = "
  %r = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %s = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 4, i32 poison, i32 5>";
    insta::assert_snapshot!(annotated("aarch64", "<4 x i32> %a, <4 x i32> %b", body), @"
    %r = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 3, i32 2, i32 1, i32 0> ; 2 instructions, 8 bytes: t1 = rev64 a; t2 = ext[2] t1, t1
    %s = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 4, i32 poison, i32 5> ; 1 instruction, 4 bytes: t1 = zip1 a, b
    ");
}

#[test]
fn recognizes_splats_and_interleaved_access() {
    let body = "
  %both = load <4 x i64>, ptr %p
  %even = shufflevector <4 x i64> %both, <4 x i64> poison, <2 x i32> <i32 0, i32 2>
  %odd = shufflevector <4 x i64> %both, <4 x i64> poison, <2 x i32> <i32 1, i32 3>
  %one = insertelement <2 x i64> poison, i64 %n, i32 0
  %all = shufflevector <2 x i64> %one, <2 x i64> poison, <2 x i32> zeroinitializer
  %up = shl <2 x i64> %even, %all
  %zip = shufflevector <2 x i64> %up, <2 x i64> %odd, <4 x i32> <i32 0, i32 2, i32 1, i32 3>
  store <4 x i64> %zip, ptr %p";
    insta::assert_snapshot!(annotated("s390x", "ptr %p, i64 %n", body), @"
    %both = load <4 x i64>, ptr %p                            ; 4 instructions, 24 bytes
    %even = shufflevector <4 x i64> %both, <4 x i64> poison, <2 x i32> <i32 0, i32 2> ; folded into %both
    %odd = shufflevector <4 x i64> %both, <4 x i64> poison, <2 x i32> <i32 1, i32 3> ; folded into %both
    %one = insertelement <2 x i64> poison, i64 %n, i32 0      ; folded into %up
    %all = shufflevector <2 x i64> %one, <2 x i64> poison, <2 x i32> zeroinitializer ; free
    %up = shl <2 x i64> %even, %all                           ; 1 instruction, 6 bytes
    %zip = shufflevector <2 x i64> %up, <2 x i64> %odd, <4 x i32> <i32 0, i32 2, i32 1, i32 3> ; folded into the store
    store <4 x i64> %zip, ptr %p                              ; 4 instructions, 24 bytes
    ");
}

#[test]
fn marks_estimates() {
    let body = "
  %a = atomicrmw add ptr %p, i32 1 seq_cst
  %b = add <vscale x 4 x i32> %v, %v
  %c = mul i8388608 %w, %w
  %d = call <2 x double> @llvm.sin.v2f64(<2 x double> zeroinitializer)";
    let report = annotated("aarch64", "ptr %p, <vscale x 4 x i32> %v, i8388608 %w", body);
    assert!(report.lines().all(|line| line.ends_with("(estimate)")), "{report}");
}

#[test]
fn reports_how_far_stores_let_a_loop_be_unrolled() {
    let function = "define void @f(ptr %p, i1 %again) {
        entry:
          br label %loop
        loop:
          store i64 0, ptr %p
          store <8 x i32> zeroinitializer, ptr %p
          br i1 %again, label %loop, label %done
        done:
          ret void
        }";
    let loops = |target| json(target, function)["functions"][0]["loops"].to_string();
    assert_eq!(loops("--target s390x"), r#"[{"header":"loop","unroll_limit":4}]"#);
    assert_eq!(loops("--target aarch64"), "[]");
    let report = pipe("cost --target s390x", function).text();
    assert_contains(&report, "; loop %loop: its stores allow unrolling by at most 4\n");
}
