//! Formats constants, names and instructions for reports. Every string that it returns is
//! [`printable`].

use std::collections::HashMap;
use std::fmt;

use consthoist::ir::{GlobalId, Module, Value};
use consthoist::target::Derivation;
use consthoist::{Survey, Variable};
use cpp_demangle::DemangleOptions;
use serde::Serialize;

use crate::printable::{clip, printable};

/// The most characters shown of a name or an instruction, which a report may repeat for every use.
const LONGEST: usize = 200;
const LONGEST_STRING: usize = 24;
const LONGEST_DEMANGLED: usize = 1 << 16;

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(crate) enum Constant {
    Int(Integer),
    Symbol {
        symbol: String,
        offset: i64,
    },
    /// A string that only this function uses. `text` is the start of its content.
    String {
        symbol: String,
        offset: i64,
        text: String,
    },
    Field {
        pointer: String,
        offset: i64,
    },
    Case {
        #[serde(flatten)]
        value: Integer,
        case_of: String,
    },
    Float {
        bits: u32,
        float: String,
        hex: String,
    },
    /// The base of a rebased switch: the switch's operand minus `value`.
    Difference {
        #[serde(flatten)]
        value: Integer,
        subtracted_from: String,
    },
}

/// The digits are strings, since many readers of JSON round integers beyond 53 bits.
#[derive(Clone, Serialize)]
pub(crate) struct Integer {
    bits: u32,
    value: String,
    hex: String,
}

impl Integer {
    fn new(value: i128, bits: u32) -> Integer {
        let unused = 128 - bits;
        let hex = format!("{:#x}", value as u128 & u128::MAX >> unused);
        Integer { bits, value: (value << unused >> unused).to_string(), hex }
    }
}

/// Formats one function's constants. It holds the names of their roots, which the planner knows
/// only by number.
#[derive(Default)]
pub(crate) struct Speller {
    /// Each variable's name, and whether it is a pointer.
    variables: HashMap<Variable, (String, bool)>,
    strings: HashMap<i64, Constant>,
}

impl Speller {
    /// `module` must be unchanged since the `survey`, with the plan not yet applied.
    pub(crate) fn new(module: &Module, survey: &Survey) -> Speller {
        let mut speller = Speller::default();
        for (item, &site) in survey.problem.uses.iter().zip(&survey.sites) {
            let root = || survey.root(module, site);
            match item.constant {
                consthoist::Constant::Relative { root: variable, .. } => {
                    speller.variables.entry(variable).or_insert_with(|| {
                        (shorten(module.text(root().span)), root().ty.is_pointer())
                    });
                }
                consthoist::Constant::Private { offset } => {
                    let Value::Global(id) = root().value else { continue };
                    speller.strings.entry(offset).or_insert_with(|| string(module, id));
                }
                _ => {}
            }
        }
        speller
    }

    /// The constant of a use.
    pub(crate) fn spell(&self, module: &Module, constant: consthoist::Constant) -> Constant {
        match constant {
            consthoist::Constant::Int { bits, value } => Constant::Int(Integer::new(value, bits)),
            consthoist::Constant::Symbol { id, offset } => {
                Constant::Symbol { symbol: symbol(module, GlobalId::new(id)), offset }
            }
            consthoist::Constant::Float { bits, value } => {
                Constant::Float { bits, float: constant.to_string(), hex: format!("{value:#x}") }
            }
            consthoist::Constant::Table => {
                Constant::Symbol { symbol: constant.to_string(), offset: 0 }
            }
            consthoist::Constant::Private { offset } => self.strings[&offset].clone(),
            consthoist::Constant::Relative { root, offset } => {
                match self.variables[&root].clone() {
                    (pointer, true) => Constant::Field { pointer, offset },
                    (case_of, false) => Constant::Case {
                        value: Integer::new(-i128::from(offset), root.bits()),
                        case_of,
                    },
                }
            }
        }
    }

    /// The constant of a base. It must not be the address of laid-out strings or of a table, which
    /// the plan has yet to create.
    pub(crate) fn spell_base(&self, module: &Module, constant: consthoist::Constant) -> Constant {
        match self.spell(module, constant) {
            Constant::Case { value, case_of } => {
                Constant::Difference { value, subtracted_from: case_of }
            }
            other => other,
        }
    }
}

pub(crate) fn symbol(module: &Module, id: GlobalId) -> String {
    format!("@{}", shorten(module.text(module[id].name)))
}

/// The demangled form of a Rust or C++ symbol, without hashes and parameters. Any other symbol
/// stays as it is.
pub(crate) fn demangled(symbol: &str) -> String {
    demangle(symbol, false).unwrap_or_else(|| printable(symbol.as_bytes()))
}

/// The demangled form of a Rust or C++ symbol, with its hashes or parameters if `is_full`. It has
/// no return type.
pub(crate) fn demangle(symbol: &str, is_full: bool) -> Option<String> {
    let name = match rustc_demangle::try_demangle(symbol) {
        Ok(name) if is_full => name.to_string(),
        Ok(name) => format!("{name:#}"),
        // The C++ demangler would also read a name such as `i` as a type.
        Err(_) if symbol.starts_with("_Z") => {
            let options = DemangleOptions::new().no_return_type();
            let options = if is_full { options } else { options.no_params() };
            let mut name = BoundedName(String::new());
            cpp_demangle::Symbol::new(symbol)
                .ok()?
                .structured_demangle(&mut name, &options)
                .ok()?;
            name.0
        }
        Err(_) => return None,
    };
    Some(printable(name.as_bytes()))
}

/// Refuses to grow past [`LONGEST_DEMANGLED`]. A C++ symbol refers back to its own parts, so its
/// demangled form can be exponentially longer.
struct BoundedName(String);

impl fmt::Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = self.0.len() + text.len() <= LONGEST_DEMANGLED;
        fits.then(|| self.0.push_str(text)).ok_or(fmt::Error)
    }
}

fn string(module: &Module, id: GlobalId) -> Constant {
    let bytes = module.string(id).map(|string| string.bytes).unwrap_or_default();
    let text = clip(&shorten(bytes.strip_suffix(b"\0").unwrap_or(&bytes)), LONGEST_STRING);
    Constant::String { symbol: symbol(module, id), offset: 0, text }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.value, self.hex)
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Int(integer) => write!(f, "i{} {integer}", integer.bits),
            Constant::Symbol { symbol: root, offset }
            | Constant::Field { pointer: root, offset } => {
                f.write_str(&Derivation::Add(*offset).formula(root))
            }
            Constant::String { symbol, text, .. } => write!(f, "{symbol} \"{text}\""),
            Constant::Float { bits, float, hex } => {
                write!(f, "{} {float} ({hex})", if *bits == 32 { "float" } else { "double" })
            }
            Constant::Case { value, case_of } => write!(f, "case {value} of {case_of}"),
            Constant::Difference { value, subtracted_from } => {
                write!(f, "{subtracted_from} - {}", value.hex)
            }
        }
    }
}

/// A prefix of `text` that is long enough for more than [`LONGEST`] characters of UTF-8, so that
/// the rest need not be escaped.
fn head(text: &[u8]) -> &[u8] {
    &text[..text.len().min(4 * LONGEST + 4)]
}

pub(crate) fn shorten(text: &[u8]) -> String {
    clip(&printable(head(text)), LONGEST)
}

pub(crate) fn one_line(text: &[u8]) -> String {
    let words = head(text).split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    shorten(&words.collect::<Vec<_>>().join(&b' '))
}
