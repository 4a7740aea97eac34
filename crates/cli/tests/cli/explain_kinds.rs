//! Tests `consthoist explain` on field offsets, `switch` cases, strings and floats.

use serde_json::{Value, json};

use crate::{Folder, Run, assert_contains, pipe};

fn lines(count: i64, line: impl Fn(i64) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// Checks that the text, Graphviz and HTML reports each contain all `words`. Returns the JSON
/// report on the first function.
#[track_caller]
fn explained(input: &str, words: &[&str]) -> Value {
    for format in ["text", "dot", "html"] {
        let report = pipe(&format!("explain --no-ram-code --format {format}"), input).text();
        words.iter().for_each(|words| assert_contains(&report.replace("&quot;", "\""), words));
    }
    let report: Value =
        serde_json::from_str(&pipe("explain --no-ram-code --json", input).text()).unwrap();
    report["functions"][0].clone()
}

#[test]
fn a_field_is_an_offset_from_its_pointer() {
    let stores = lines(8, |n| {
        let step = format!("%f{n} = getelementptr i8, ptr %inner, i64 {}", 8 * n);
        format!("{step}\nstore volatile i32 %x, ptr %f{n}")
    });
    let input = format!(
        "target triple = \"x86_64\"\ndefine void @f(ptr %state, i32 %x) optsize {{
         %inner = getelementptr i8, ptr %state, i64 4000\n{stores}ret void }}"
    );
    let function = explained(&input, &["%state + 4000", "%state + 4056"]);
    let (base, last) = (&function["bases"][0], &function["uses"][7]);
    assert_eq!(last["constant"], json!({ "pointer": "%state", "offset": 4056 }));
    assert_eq!(
        (&base["constant"]["pointer"], &base["barrier"]),
        (&json!("%state"), &json!("assembly"))
    );
    let start = base["constant"]["offset"].as_i64().unwrap();
    let output = pipe("", &input).text();
    assert_contains(&output, &format!("getelementptr i8, ptr %state, i64 {start}\n"));
    assert_contains(&output, &format!("{} = call ptr asm", base["name"].as_str().unwrap()));
    let distance = last["derivation"].as_str().unwrap().replace(' ', "");
    assert_eq!(distance.strip_prefix("%const").unwrap().parse().unwrap_or(0), 4056 - start);
    assert_contains(&pipe("explain", &input).text(), ", behind an empty asm; saves ");
}

fn switch(attributes: &str) -> String {
    let cases = lines(6, |n| format!("i32 {}, label %c{n}", 0x4001_0000 + n * n * 1024));
    let arms = lines(6, |n| format!("c{n}: call void @g(i32 {n}) br label %end"));
    format!(
        "target triple = \"thumbv6m-none-eabi\"\ndeclare void @g(i32)
         define void @f(i32 %port) {attributes} {{
         switch i32 %port, label %end [\n{cases}]\n{arms}end: ret void }}"
    )
}

#[test]
fn a_case_is_shown_with_what_it_becomes() {
    let input = switch("optsize");
    let becomes = "case 4 of %const rotated right by 10";
    let words = ["%port - 0x40010000", "case 1073811456 (0x40011000) of %port", becomes];
    let function = explained(&input, &words);
    let base = json!({ "bits": 32, "value": "1073807360", "hex": "0x40010000", "subtracted_from": "%port" });
    let case =
        json!({ "bits": 32, "value": "1073811456", "hex": "0x40011000", "case_of": "%port" });
    assert_eq!(function["bases"][0]["constant"], base);
    assert_eq!(function["uses"][2]["constant"], case);
    assert_eq!(function["uses"][2]["derivation"], becomes);
    assert_contains(&pipe("", &input).text(), "i32 4, label %c2");
}

#[test]
fn a_case_that_is_left_has_its_reason() {
    let input = switch("noinline optnone");
    let function = explained(&input, &["1073811456 (0x40011000)", "must stay literal"]);
    assert_eq!(function["uses"][2]["constant"]["value"], "1073811456");
}

#[test]
fn a_string_is_shown_with_its_text_and_its_place_behind_the_anchor() {
    let strings =
        lines(6, |n| format!(r#"@s{n} = private unnamed_addr constant [7 x i8] c"<b>{n}!\1B\0A""#));
    let calls = lines(6, |n| format!("call void @say(ptr @s{n})"));
    let input = format!(
        "target triple = \"aarch64\"\n{strings}declare void @say(ptr)
         define void @f() optsize {{\n{calls}ret void }}"
    );
    let function = explained(&input, &[" = @const.strings.f", "@s3 \"", "%const + 21"]);
    let anchor = json!({ "symbol": "@const.strings.f", "offset": 0 });
    let string = json!({ "symbol": "@s3", "offset": 0, "text": r"<b>3!\1B\0A" });
    assert_eq!(function["bases"][0]["constant"], anchor);
    assert_eq!(function["uses"][3]["constant"], string);
    assert_contains(&pipe("", &input).text(), "getelementptr i8, ptr %const, i64 21");
    assert_contains(&pipe("explain --format html", &input).text(), r"&lt;b&gt;3!\1B\0A");
}

/// A function that reads no constant data, and is smaller with a table.
fn floats() -> String {
    let calls = lines(6, |n| format!("call void @g(float {}.0)", 16_000_001 + 2 * n));
    format!(
        "target triple = \"riscv32\"\ndeclare void @g(float)
         define void @f() optsize \"target-features\"=\"+f,+c\" {{\n{calls}ret void }}"
    )
}

#[test]
fn a_function_that_reads_no_constant_data_gets_a_table_only_on_the_users_word() {
    let folder = Folder::with(&[("a.ll", &floats())]);
    for command in ["a.ll", "explain a.ll"] {
        for (flag, variable, has_table) in
            [("", "0", false), ("", "1", true), ("--no-ram-code", "", true)]
        {
            let mut run = folder.command(&format!("{command} {flag}"));
            let text = Run(run.env("CONSTHOIST_NO_RAM_CODE", variable).output().unwrap()).text();
            assert_eq!(text.contains("@const.table.f"), has_table, "{command} {flag} {variable}");
        }
    }
}

#[test]
fn a_float_is_loaded_from_its_table() {
    let function = explained(&floats(), &["float 16000003.0 (0x4b742403)", "@const.table.f"]);
    let second = &function["uses"][1];
    assert_eq!(
        second["constant"],
        json!({ "bits": 32, "float": "16000003.0", "hex": "0x4b742403" })
    );
    assert_eq!(second["derivation"], "loaded from %const + 4");
    assert_eq!(
        function["bases"][0]["constant"],
        json!({ "symbol": "@const.table.f", "offset": 0 })
    );
}
