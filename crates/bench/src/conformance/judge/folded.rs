//! What LLVM makes of a module when it folds the constants, and how two such results compare.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::{Captures, Regex};

use super::{Llvm, unhide};

/// A module after `instsimplify`.
pub(super) struct Folded {
    /// Its text, with a placeholder for each address within a private string.
    lines: Vec<String>,
    /// What those addresses point at, in order.
    strings: Vec<Data>,
}

#[derive(Debug)]
struct Data {
    /// As LLVM spells them, one for each byte.
    bytes: Vec<String>,
    align: u64,
}

impl Folded {
    /// Fails unless the module is valid in its own version of LLVM.
    pub(super) fn of(module: &[u8], llvm: Llvm) -> Result<Folded> {
        let verified = llvm.tool("opt").flags("-passes=verify").input(module).output()?;
        let warnings = String::from_utf8_lossy(&verified.stderr);
        ensure!(!warnings.contains("invalid debug info"), "{warnings}");
        // By way of bitcode, every version and spacing comes to one spelling, with opaque pointers.
        // `instsimplify` would fold nothing in a block that is never reached.
        let opt = |flags| Llvm::V22.tool("opt").flags(flags);
        let plain =
            opt("-S -strip-debug -passes=unreachableblockelim").input(verified.stdout).text()?;
        Ok(Folded::read(&opt("-S -passes=instsimplify").input(unhide::module(&plain)).text()?))
    }

    /// Leaves out the flags and index type that LLVM gives a symbol's offset, which depend on how it came
    /// by the constant. Our checker sees to the flags.
    fn read(text: &str) -> Folded {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            let symbol = r#"(@(?:[-\w$.]+|"[^"]*"))"#;
            Regex::new(&format!(
                r"getelementptr [a-z ]*\(i8, ptr {symbol}, i\d+ (-?\d+)\)|{symbol}"
            ))
            .expect("it is valid")
        });
        let defined: HashMap<&str, Data> = text.lines().filter_map(string).collect();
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

    /// Fails unless this is the same as `input`, but for what follows each string.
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

impl Data {
    fn from(&self, offset: usize) -> Option<Data> {
        let align = 1 << (self.align | offset as u64).trailing_zeros();
        Some(Data { bytes: self.bytes.get(offset..)?.to_vec(), align })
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

/// The name and contents of the string that `line` defines, if its address means nothing.
fn string(line: &str) -> Option<(&str, Data)> {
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
    Some((parts.get(1)?.as_str(), Data { bytes, align }))
}
