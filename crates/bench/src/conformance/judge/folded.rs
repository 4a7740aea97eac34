//! Normalizes a module with LLVM's constant folder, and compares two such normal forms.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::{Captures, Regex};

use super::{Llvm, unhide};

/// A module after `instsimplify`.
pub(super) struct Folded {
    /// The module's text, with a placeholder for each address within a private string.
    lines: Vec<String>,
    /// What those addresses point at, in order.
    strings: Vec<StringData>,
}

#[derive(Debug)]
struct StringData {
    /// Each byte as LLVM prints it: a character or an escape.
    bytes: Vec<String>,
    align: u64,
}

impl Folded {
    /// Folds `module`. Fails unless it is valid in its own version of LLVM.
    pub(super) fn of(module: &[u8], llvm: Llvm) -> Result<Folded> {
        let verified = llvm.tool("opt").flags("-passes=verify").input(module).output()?;
        let warnings = String::from_utf8_lossy(&verified.stderr);
        ensure!(!warnings.contains("invalid debug info"), "{warnings}");
        // The round trip through bitcode gives one spelling, with opaque pointers, whatever the
        // version and spacing. Unreachable blocks are removed, since `instsimplify` folds nothing
        // in them.
        let opt = |flags| Llvm::V22.tool("opt").flags(flags);
        let plain =
            opt("-S -strip-debug -passes=unreachableblockelim").input(verified.stdout).text()?;
        Ok(Folded::read(&opt("-S -passes=instsimplify").input(unhide::module(&plain)).text()?))
    }

    /// Parses the output of `instsimplify`. Drops the flags and index type of each offset from a
    /// symbol, since they depend on how LLVM arrived at the constant. `consthoist check` verifies
    /// the flags.
    fn read(text: &str) -> Folded {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            let symbol = r#"(@(?:[-\w$.]+|"[^"]*"))"#;
            Regex::new(&format!(
                r"getelementptr [a-z ]*\(i8, ptr {symbol}, i\d+ (-?\d+)\)|{symbol}"
            ))
            .expect("it is valid")
        });
        let defined: HashMap<&str, StringData> = text.lines().filter_map(string).collect();
        let mut strings = Vec::new();
        let mut describe = |address: &Captures<'_>| {
            let symbol = address.get(1).or(address.get(3)).map_or("", |it| it.as_str());
            let offset = address.get(2).map_or("0", |it| it.as_str());
            let Some(data) =
                defined.get(symbol).zip(offset.parse().ok()).and_then(|(it, at)| it.from(at))
            else {
                return format!("({symbol} + {offset})");
            };
            strings.push(data);
            "a string".to_owned()
        };
        let lines = text.lines().filter(|line| {
            // A string that only debug information names has become an alias.
            let is_remnant = line.contains(" alias ") && line.contains("const.strings.");
            // Each load from a table has become its literal.
            let is_table = line.starts_with('@')
                && line.contains("const.table.")
                && line.contains(" = private constant <{");
            !line.is_empty() && !is_table && !is_remnant && string(line).is_none()
        });
        let spell = |line| ADDRESS.replace_all(&widen_addresses(line), &mut describe).into_owned();
        let lines = lines.map(spell).collect();
        Folded { lines, strings }
    }

    /// Fails unless this module equals `input`. A string may be followed by more bytes, since the
    /// pass concatenates strings, and may be aligned more strictly.
    pub(super) fn compare_with(&self, input: &Folded) -> Result<()> {
        for index in 0..self.lines.len().max(input.lines.len()) {
            let [found, expected] = [self, input].map(|it| it.lines.get(index).map_or("", |it| it));
            ensure!(found == expected, "LLVM folds it to\n{found}\nand the input to\n{expected}");
        }
        for (found, expected) in self.strings.iter().zip(&input.strings) {
            let holds = found.bytes.starts_with(&expected.bytes) && found.align >= expected.align;
            ensure!(holds, "LLVM folds it to\n{found:?}\nand the input to\n{expected:?}");
        }
        Ok(())
    }
}

impl StringData {
    fn from(&self, offset: usize) -> Option<StringData> {
        let align = 1 << (self.align | offset as u64).trailing_zeros();
        Some(StringData { bytes: self.bytes.get(offset..)?.to_vec(), align })
    }
}

/// `inttoptr` extends with zeros, so a 32-bit address is the same as the 64-bit one of its unsigned value.
fn widen_addresses(line: &str) -> Cow<'_, str> {
    static NARROW: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"inttoptr \(i32 (-?\d+) to").expect("it is valid"));
    NARROW.replace_all(line, |parts: &Captures<'_>| {
        let address: i32 = parts[1].parse().expect("LLVM has printed an i32");
        format!("inttoptr (i64 {} to", address.cast_unsigned())
    })
}

/// The name and contents of the string that `line` defines, if it is private and `unnamed_addr`.
fn string(line: &str) -> Option<(&str, StringData)> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| {
        let contents = r#"\[(\d+) x i8\] (?:c"(.*)"|zeroinitializer)"#;
        Regex::new(&format!(
            r"^(@.*) = private unnamed_addr constant {contents}(?:, align (\d+))?$"
        ))
        .expect("it is valid")
    });
    static BYTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|\\..|.").expect("it is valid"));
    let parts = STRING.captures(line)?;
    let bytes = match parts.get(3) {
        Some(text) => BYTE.find_iter(text.as_str()).map(|it| it.as_str().to_owned()).collect(),
        None => vec![r"\00".to_owned(); parts[2].parse().ok()?],
    };
    let align = parts.get(4).map_or(Ok(1), |it| it.as_str().parse()).ok()?;
    Some((parts.get(1)?.as_str(), StringData { bytes, align }))
}
