//! The `toy` command, run as a user would.

use std::fs;
use std::process::Command;

use insta::assert_snapshot;

const SCRAMBLE: &str = "// Scrambles a counter.
fn main() {
    let n = 3;
    while n {
        print(n * 0x12345678);
        n -= 1;
    }
}
";

/// The exit status, standard output and standard error of `toy` on a `main.toy` that holds `source`.
fn toy(args: &str, source: impl AsRef<[u8]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.toy"), source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_toy"));
    let output = command.args(args.split(' ')).current_dir(&folder).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    format!("exit {}\n{out}--\n{err}", output.status.code().unwrap())
}

#[test]
fn run_reports_output_and_count() {
    assert_snapshot!(toy("run --no-hoist main.toy", SCRAMBLE), @r"
    exit 0
    916259688
    610839792
    305419896
    --
    236 instructions executed
    ");
    assert_snapshot!(toy("run --no-hoist --json main.toy", SCRAMBLE), @r#"
    exit 0
    {"output": "916259688\n610839792\n305419896\n", "executed": 236}
    --
    "#);
}

#[test]
fn build_prints_assembly_or_ir() {
    assert_snapshot!(toy("build --no-hoist main.toy", SCRAMBLE));
    let source = SCRAMBLE.replace("0x12345678", "0x123456789abcdef1");
    assert!(toy("build --emit ir main.toy", &source).contains("%const = bitcast i64"));
    assert!(!toy("build --emit ir --no-hoist main.toy", &source).contains("bitcast"));
}

#[test]
fn files_may_be_saved_in_any_usual_way() {
    let windows = format!("\u{feff}{}", SCRAMBLE.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"// caf\xe9\n", SCRAMBLE.as_bytes()].concat();
    for source in [windows.into_bytes(), utf16, latin1] {
        assert_eq!(toy("run main.toy", source), toy("run main.toy", SCRAMBLE));
    }
}

#[test]
fn failures_name_the_file_and_the_cause() {
    assert_snapshot!(toy("build main.toy", "fn main() {\n    print(x);\n}"), @r"
    exit 1
    --
    error: main.toy:2:11: `x` is not defined
    ");
    assert_snapshot!(toy("run --limit 1000 main.toy", "fn main() { print(1); while 1 {} }"), @r"
    exit 1
    1
    --
    error: main.toy: the program was stopped at the limit of 1000 instructions
    ");
    assert_snapshot!(toy("run --json main.toy", "fn main() { load8(16); }"), @r"
    exit 1
    --
    error: main.toy: the program used address 0x10, which is outside its memory, 0x40000000 to 0x400fffff
    ");
    assert_snapshot!(toy("run main.toy", "fn main() { main(); }"), @r"
    exit 1
    --
    error: main.toy: the program overflowed its stack of 4 MiB
    ");
    assert!(toy("run other.toy", "").starts_with("exit 1\n--\nerror: cannot read other.toy: "));
    assert!(toy("run", "").starts_with("exit 2\n--\n"));
}
