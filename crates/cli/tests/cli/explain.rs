//! `consthoist explain`. What the planner decides may change; that the reports match it may not.

use serde_json::{Value, json};

use crate::{COSTLY, Folder, PLAIN, assert_contains, hoisted, pipe};

const LITERAL: &str = "define i64 @divide(i64 %x) {
  %q = udiv i64 %x, 1000003
  ret i64 %q
}
";

fn explain(format: &str, input: impl AsRef<[u8]>) -> String {
    pipe(&format!("explain - --format {format}"), input).text()
}

fn functions(arguments: &str, input: &str) -> Vec<Value> {
    let report = pipe(&format!("explain - --json {arguments}"), input).text();
    serde_json::from_str::<Value>(&report).unwrap()["functions"].as_array().unwrap().clone()
}

#[test]
fn text_gives_each_use_its_place_cost_and_fate() {
    let text = explain("text", format!("{COSTLY}{LITERAL}"));
    for part in [
        "@pick (<stdin>:4): 3 of 3 uses hoisted into 1 base, which saves ",
        "  %const = i64 2246800662264969608 (0x1f2e3d4c5b6a7988)\n",
        "    built in %entry before line 6; saves ",
        "    line 14 in %b  costs 16 B, 4 instr  -> %const      | %rb = and i64 %x, 22",
        "    line 17 in %c  costs 16 B, 4 instr  -> %const + 8  | %rc = mul i64 %x, 22",
        "  i64 1000003 (0xf4243) is left: must stay literal\n    line 21 in %0 ",
        "\n2 functions: 3 of 4 uses hoisted",
    ] {
        assert_contains(&text, part);
    }
}

#[test]
fn json_describes_what_the_pass_does() {
    let [pick, divide] = &functions("", &format!("{COSTLY}{LITERAL}"))[..] else { panic!() };
    let base = &pick["bases"][0];
    let (name, value) =
        (base["name"].as_str().unwrap(), base["constant"]["value"].as_str().unwrap());
    assert_contains(
        &hoisted(),
        &format!("entry:\n  {name} = bitcast i64 {value} to i64\n  switch"),
    );
    assert_eq!((&base["block"], &base["line"]), (&json!("%entry"), &json!(6)));
    assert!(base["saves"]["bytes"].as_f64().unwrap() > 0.0);
    let expected = json!({
        "constant": { "bits": 64, "value": "2246800662264969616", "hex": "0x1f2e3d4c5b6a7990" },
        "line": 17,
        "block": "%c",
        "instruction": "%rc = mul i64 %x, 2246800662264969616",
        "cost": { "bytes": 16.0, "instructions": 4.0 },
        "decision": "hoisted",
        "base": 0,
        "derivation": "%const + 8",
    });
    assert_eq!(pick["uses"][2], expected);
    assert_eq!(divide["uses"][0]["decision"], "left");
    assert_eq!(divide["uses"][0]["reason"], "must stay literal");
}

#[test]
fn function_narrows_the_report() {
    let input = format!("{COSTLY}{LITERAL}{PLAIN}");
    let names = |arguments| -> Vec<Value> {
        functions(arguments, &input).iter().map(|function| function["name"].clone()).collect()
    };
    assert_eq!(names(""), ["pick", "divide"]);
    assert_eq!(names("--function next -f @divide"), ["divide", "next"]);
    assert_contains(&pipe("explain - -f pik", &input).error(1), "defines no function `pik`");
}

#[test]
fn the_extension_of_the_output_chooses_the_format() {
    for (arguments, file, format) in [
        ("", "why.HTML", "html"),
        ("", "why.dot", "dot"),
        ("", "why.json", "json"),
        ("", "why.txt", "text"),
        ("--format dot", "why.html", "dot"),
    ] {
        let folder = Folder::with(&[]);
        folder.run_with_input(&format!("explain - {arguments} -o {file}"), COSTLY).text();
        assert_eq!(folder.read(file), explain(format, COSTLY));
    }
}

#[test]
fn dot_has_the_edges_and_marks_bases_and_uses() {
    let graph = explain("dot", COSTLY);
    let edges: Vec<_> = graph.lines().filter(|line| line.contains(" -> ")).map(str::trim).collect();
    assert_eq!(edges, ["f0b0 -> f0b1;", "f0b0 -> f0b2;", "f0b0 -> f0b3;"]);
    let node = |id| graph.lines().find(|line| line.contains(&format!("{id} ["))).unwrap();
    assert_contains(node("f0b0"), "%const = i64 ");
    assert_contains(node("f0b3"), "line 17 uses %const + 8");
}

/// The text of each cell of a column of the page's listing, less the empty ones.
fn column(page: &str, index: usize) -> Vec<String> {
    let rows = page.split("<div class=\"row").skip(2);
    let cells =
        rows.map(|row| row.split("<code").nth(index + 1).unwrap().split("</code>").next().unwrap());
    let without_tags =
        |cell: &str| cell.split('<').map(|part| part.split_once('>').unwrap().1).collect();
    cells.map(without_tags).filter(|cell: &String| !cell.is_empty()).collect()
}

#[test]
fn html_shows_the_body_before_and_after() {
    let input = COSTLY.replace("%ra = xor i64 %x, 2246800662264969608", CAST_AND_LOAD);
    let (page, output) = (explain("html", &input), pipe("", &input).text());
    assert!(!output.contains("%address"), "the cast is gone:\n{output}");
    for (index, module) in [input, output].iter().enumerate() {
        let body = module.split_once("{\n").unwrap().1.trim_end_matches("}\n");
        let shown = column(&page, index).join("\n");
        assert!(shown.split_whitespace().eq(body.split_whitespace()), "{shown}\n\n{body}");
    }
}

const CAST_AND_LOAD: &str =
    "%address = inttoptr i64 2246800662264969608 to ptr\n  %ra = load i64, ptr %address";

#[test]
fn html_needs_nothing_but_itself() {
    let page = explain("html", format!("{COSTLY}{LITERAL}"));
    for outside in ["<script", "<link", "src=", "url(", "@import"] {
        assert!(!page.contains(outside), "{outside}");
    }
    let links: Vec<_> =
        page.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(links.len() > 10);
    for link in links {
        assert_contains(&page, &format!("id=\"{}\"", link.strip_prefix('#').unwrap()));
    }
}

#[test]
fn a_large_dominator_tree_keeps_the_blocks_that_matter() {
    let chain: String = (0..10_000).map(|n| format!("br label %n{n}\nn{n}:\n")).collect();
    let page = explain("html", COSTLY.replace("\nc:\n", &format!("\nc:\n{chain}")));
    let drawing = page.split_once("<svg").unwrap().1.split_once("</svg>").unwrap().0;
    assert_eq!(drawing.matches("<circle").count(), 4);
    assert_eq!(drawing.matches("class=\"skips\"").count(), 1);
    assert_contains(drawing, ">%n9999<");
}

#[test]
fn names_stay_text() {
    let name = "</title><img>&lt;\\N\\22\x1b[2J\u{9b}\u{202e}\n}";
    let input = COSTLY
        .replace("@pick", &format!("@\"{name}\""))
        .replace("label %c", &format!("label %\"{name}\""))
        .replace("\nc:", &format!("\n\"{name}\":"))
        .replace("%x", &format!("%\"x{name}\""));
    for (format, spelled) in [
        ("text", r#"@</title><img>&lt;\N"\1B[2J\C2\9B\E2\80\AE\0A}"#),
        ("json", r#"</title><img>&lt;\\N\"\\1B[2J\\C2\\9B\\E2\\80\\AE\\0A}"#),
        ("dot", r"@&lt;/title&gt;&lt;img&gt;&amp;lt;\\N&quot;\\1B[2J\\C2\\9B\\E2\\80\\AE\\0A}"),
        ("html", r"@&lt;/title&gt;&lt;img&gt;&amp;lt;\N&quot;\1B[2J\C2\9B\E2\80\AE\0A}"),
    ] {
        let report = explain(format, &input);
        assert_contains(&report, spelled);
        assert!(!report.contains(['\x1b', '\u{9b}', '\u{202e}']), "{format}");
        assert_eq!(report.contains("<img"), matches!(format, "text" | "json"), "{format}");
    }
}

#[test]
fn uses_do_not_repeat_a_long_name() {
    let long = "c".repeat(1 << 20);
    let input = COSTLY.replace("%c", &format!("%{long}")).replace("\nc:", &format!("\n{long}:"));
    for format in ["text", "json", "dot"] {
        assert!(explain(format, &input).len() < 5_000, "{format}");
    }
}
