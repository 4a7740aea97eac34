//! Tests `consthoist explain`. The planner's decisions may change, but the reports must always
//! match them.

use serde_json::{Value, json};

use crate::{COSTLY, Folder, PLAIN, Run, assert_contains, hoisted, pipe};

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

/// A function whose only constant fits its instruction's immediate field.
const MINOR: &str = "define i64 @third(i64 %x) {
  %low = and i64 %x, 65535
  ret i64 %low
}
";

/// As [`COSTLY`] without its triple, and with a fourth use, so that it gains more.
fn costlier() -> String {
    let function = COSTLY.split_once('\n').unwrap().1.replace("@pick", "@costlier");
    let fourth = "d:\n  %rd = or i64 %x, 2246800662264969608\n  ret i64 %rd\nc:";
    function.replace("\nc:", &format!("\n{fourth}")).replace("label %c", "label %c i32 9, label %d")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not next in:\n{text}")).1
    });
}

#[test]
fn text_gives_each_constant_its_uses_cost_and_fate() {
    let parts = [
        "@pick (<stdin>:4, goal size): 3 of 3 uses hoisted into 1 base, which saves ",
        "  + %const = i64 2246800662264969608 (0x1f2e3d4c5b6a7988)\n",
        "    built in %entry before line 6; saves ",
        "    i64 2246800662264969608 (0x1f2e3d4c5b6a7988)  2 uses  32 B, 8 instr  -> %const (lines 11, 14)\n",
        "    i64 2246800662264969616 (0x1f2e3d4c5b6a7990)  1 use   16 B, 4 instr  -> %const + 8 (line 17)\n",
        "@divide (<stdin>:20, goal speed): 1 use, none hoisted\n",
        "    i64 1000003 (0xf4243)  1 use  8 B, 2 instr  must stay literal (line 21)\n",
        "\n<stdin>: 3 of 4 uses hoisted",
    ];
    assert_in_order(&explain("text", format!("{COSTLY}{LITERAL}")), &parts);
}

#[test]
fn text_lists_each_use_on_request() {
    let line = "      line 17 in %c  costs 16 B, 4 instr  -> %const + 8  | %rc = mul i64 %x, 22";
    assert_contains(&pipe("explain --uses", COSTLY).text(), line);
}

#[test]
fn every_format_gives_its_baseline_and_the_lines_of_the_source() {
    let input = COSTLY.replace("2246800662264969616", "2246800662264969616, !dbg !0")
        + "!0 = !DILocation(line: 41, column: 3, scope: !1)\n\
           !1 = distinct !DILexicalBlock(scope: !3, file: !2, line: 40)\n\
           !2 = !DIFile(filename: \"src/uart.c\", directory: \"\")\n";
    for format in ["text", "dot", "html"] {
        assert_in_order(&explain(format, &input), &["against no hoisting", "uart.c:41"]);
    }
    assert_contains(&explain("json", &input), r#""baseline": "no hoisting""#);
    let uses = &functions("", &input)[0]["uses"];
    assert_eq!(uses[2]["source"], serde_json::json!({"file": "src/uart.c", "line": 41}));
    assert!(uses[0].get("source").is_none());
}

#[test]
fn a_base_that_would_not_pay_has_its_figures() {
    let lone = PLAIN.replace("%x, 1", "%x, 2246800662264969608").replace("%x) {", "%x) optsize {");
    assert_contains(
        &explain("text", &lone),
        "a base would not pay: saves 16 B, costs 16 B (line 3)",
    );
    assert_eq!(functions("", &lone)[0]["uses"][0]["shortfall"]["bytes_added"], 16.0);

    let long = COSTLY.replace("entry:\n", &format!("entry:\n{}", "fence acquire\n".repeat(10_000)));
    assert_contains(&explain("text", &long), "the function gains 25.8 B, its margin is 55 B");
}

#[test]
fn a_function_that_the_screen_skips_says_so() {
    // One constant is the other shifted, and the screen compares only neighbours in value.
    let shifted = r#"target triple = "aarch64"
        define i64 @f(i64 %x) optsize {
          %a = xor i64 %x, 81985529216486895
          %b = mul i64 %a, 90000000000000001
          %c = mul i64 %b, 163971058432973790
          ret i64 %c
        }"#;
    assert_contains(&explain("text", shifted), "the screen expects 0 B of the function, and wants");
    assert_eq!(functions("", shifted)[0]["uses"][0]["shortfall"]["estimate"], 0.0);
}

#[test]
fn a_constant_with_two_fates_has_one_row() {
    let input = COSTLY.replace("ret i64 %rb", "%q = udiv i64 %rb, 2246800662264969608 ret i64 %q");
    let text = explain("text", &input);
    let rows: Vec<_> = text.lines().filter(|line| line.starts_with("    i64 ")).collect();
    assert_eq!(rows.len(), 2, "{text}");
    assert_in_order(rows[0], &["3 uses", "-> %const (lines 11, 14); must stay literal (line 15)"]);
    assert_eq!(explain("html", &input).matches("class=\"constant\"").count(), 2);
}

#[test]
fn every_format_says_what_was_assumed() {
    let input = COSTLY.replace("optsize", r#"optsize "target-cpu"="cortex-a53""#);
    for (options, target, cpu, backend, goal) in [
        ("", "aarch64-unknown-linux-gnu", Some("cortex-a53"), "llc", "size"),
        ("--target riscv64 --backend simple --for speed", "riscv64", None, "simple", "speed"),
    ] {
        let function = &functions(options, &input)[0];
        let stated = ["target", "cpu", "backend", "goal"].map(|key| function[key].as_str());
        assert_eq!(stated, [Some(target), cpu, Some(backend), Some(goal)]);
        let cpu = cpu.map(|cpu| format!(" CPU {cpu},")).unwrap_or_default();
        let words = format!("planned for target {target},{cpu} back end {backend}, goal {goal}");
        for format in ["text", "dot", "html"] {
            let report = pipe(&format!("explain {options} --format {format}"), &input).text();
            assert_contains(&report, &words);
        }
    }
}

#[test]
fn the_functions_that_gain_most_come_first() {
    let input = format!("{LITERAL}{COSTLY}{}", costlier());
    for format in ["text", "dot", "html"] {
        let report = explain(format, &input);
        let [first, second, third] =
            ["@costlier", "@pick", "@divide"].map(|name| report.find(name).unwrap());
        assert!(first < second && second < third, "{report}");
    }
}

#[test]
fn functions_with_nothing_to_say_are_folded_away() {
    let many: String = (0..7).map(|n| LITERAL.replace("@divide", &format!("@divide{n}"))).collect();
    let input = format!("{COSTLY}{MINOR}{many}");
    let text = explain("text", &input);
    assert!(!text.contains("@third") && !text.contains("@divide5"), "{text}");
    assert_in_order(&text, &["@divide4", "3 unchanged functions not shown"]);
    assert!(!explain("dot", &input).contains("@third"));
    assert_in_order(&explain("html", &input), &["1 function with only small", "@third"]);
    for options in ["--all", "-f third"] {
        assert_in_order(&pipe(&format!("explain {options}"), &input).text(), &["@third", "cheap"]);
    }
    assert_eq!(functions("", &input).len(), 9);
}

#[test]
fn a_late_fault_leaves_no_part_of_a_report() {
    let input = format!("{COSTLY}define void @late() {{ ret i8 1 }}");
    for command in ["explain", "explain -f pick", "explain --json", "cost", "cost --json", "--diff"]
    {
        assert_contains(&pipe(command, &input).error(1), "<stdin>:20:");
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

/// A module that defines these symbols.
fn defining(symbols: &[&str]) -> String {
    let define = |symbol| format!("define void @\"{symbol}\"() {{ ret void }}\n");
    PLAIN.to_owned() + &symbols.iter().map(define).collect::<String>()
}

/// The symbols that `--function name` explains in the folder's `a.ll`.
#[track_caller]
fn selected(folder: &Folder, name: &str) -> Vec<String> {
    let run = Run(folder.command("explain a.ll --json --function").arg(name).output().unwrap());
    let report: Value = serde_json::from_str(&run.text()).unwrap();
    let functions = report["functions"].as_array().unwrap().iter();
    functions.map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn function_takes_demangled_names_and_explains_every_match() {
    let symbols = [
        "_ZN4uart5start17h8da7fa642d137fc6E",
        "_ZN4uart5start17h0123456789abcdefE.llvm.123",
        "_ZN4Uart5startEi",
        "_ZN4Uart5startEPKcj",
        "_ZN4RingIiE4pushEi",
        "_ZN4RingISt4pairIicEE4pushEv",
        "_ZN12_GLOBAL__N_14nameB5cxx11Ev",
        "_ZN3loglsIiEEvNS_4SinkET_",
        "_ZNK3PtrIiEptEv",
        "_ZN47_$LT$uart..Port$u20$as$u20$core..fmt..Write$GT$9write_str17h8da7fa642d137fc6E",
        "_RNvMCs1234_4uartNtB2_4Port4open",
        "_RINvCs1234_4uart4sendFEmEB2_",
        "i",
    ];
    let folder = Folder::with(&[("a.ll", &defining(&symbols))]);
    for (name, expected) in [
        ("uart::start", 0..2),
        ("uart::start::h8da7fa642d137fc6", 0..1),
        ("Uart::start", 2..4),
        ("@_ZN4Uart5startEi", 2..3),
        ("Uart::start(char const *,unsigned int)", 3..4),
        ("Ring::push", 4..6),
        ("Ring<int>::push", 4..5),
        ("Ring<std::pair<int, char>>::push", 5..6),
        ("Ring<std::pa…", 5..6),
        ("name", 6..7),
        ("log::operator<<", 7..8),
        ("Ptr::operator->", 8..9),
        ("<uart::Port as core::fmt::Write>::write_str", 9..10),
        ("uart::Port::write_str", 9..10),
        ("uart::Port::open", 10..11),
        ("uart::send", 11..12),
    ] {
        assert_eq!(selected(&folder, name), symbols[expected], "{name}");
    }
    for name in ["start", "Uart::star", "Uart::start(long)", "log::operator<", "int", "…"] {
        let error = folder.run(&format!("explain a.ll -f Uart::start -f {name}")).error(1);
        assert_contains(&error, &format!("a.ll defines no function `{name}`"));
    }
}

#[test]
fn function_takes_the_names_that_stats_prints() {
    let long = format!("_ZN4Uart80{}Ev", "x".repeat(80));
    for symbol in ["_RNvMCs1234_4uartNtB2_4Port4open", "_Z3maxIiET_S0_S0_", &long] {
        let function = json!({"name": symbol, "bytes": {"plain": 9, "ours": 1}, "frame": 0, "bases": [], "literal_pools": true});
        let log = format!("9\t1\ta.o\t{}\n", json!({"functions": [function]}));
        let folder = Folder::with(&[("log", &log), ("a.ll", &defining(&[symbol]))]);
        let report = folder.run("stats log").text();
        let name = report.lines().last().unwrap().split_whitespace().nth(3).unwrap();
        assert_eq!(selected(&folder, name), [symbol]);
    }
}

#[test]
fn a_symbol_that_demangles_to_terabytes_is_still_found() {
    // Each parameter is a pair of the one before.
    let pairs = ('1'..='9').chain('A'..='Z').map(|last| format!("S0_IS{last}_S{last}_E"));
    let symbol = format!("_Z1f1A1PIS_S_E{}", pairs.collect::<String>());
    let folder = Folder::with(&[("a.ll", &defining(&[&symbol]))]);
    assert_eq!(selected(&folder, "f"), [symbol]);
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
    assert_contains(
        node("f0b3"),
        "line 17: i64 2246800662264969616 (0x1f2e3d4c5b6a7990) → %const + 8",
    );
}

/// The text of each non-empty cell in column `index` of the HTML listing: 0 is before, 1 is after.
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
    assert!(links.len() > 5);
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
