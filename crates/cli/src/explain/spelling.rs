//! Spells constants, names and instructions. Each string that leaves here is [`printable`].

use std::fmt;

use consthoist::ir::{GlobalId, Module};
use consthoist::target::Derivation;
use serde::Serialize;

use crate::printable::{clip, printable};

/// The most characters of a name or an instruction that each use repeats.
const LONGEST: usize = 200;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Constant {
    /// The digits are strings, since many readers of JSON round integers beyond 53 bits.
    Int {
        bits: u32,
        value: String,
        hex: String,
    },
    Symbol {
        symbol: String,
        offset: i64,
    },
}

impl Constant {
    pub(super) fn new(module: &Module, constant: consthoist::Constant) -> Constant {
        match constant {
            consthoist::Constant::Int { bits, value } => {
                let hex = format!("{:#x}", value as u128 & u128::MAX >> (128 - bits));
                Constant::Int { bits, value: value.to_string(), hex }
            }
            consthoist::Constant::Relative { offset, .. }
            | consthoist::Constant::Private { offset } => {
                Constant::Symbol { symbol: "?".into(), offset }
            }
            consthoist::Constant::Symbol { id, offset } => {
                let name = module.text(module[GlobalId::new(id)].name);
                Constant::Symbol { symbol: format!("@{}", shorten(name)), offset }
            }
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Int { bits, value, hex } => write!(f, "i{bits} {value} ({hex})"),
            Constant::Symbol { symbol, offset } => {
                f.write_str(&formula(symbol, Derivation::Add(*offset)))
            }
        }
    }
}

pub(super) fn formula(base: &str, derivation: Derivation) -> String {
    match derivation {
        Derivation::Same | Derivation::Add(0) => base.to_owned(),
        Derivation::Add(offset @ 1..) => format!("{base} + {offset}"),
        Derivation::Add(offset) => format!("{base} - {}", offset.unsigned_abs()),
        Derivation::Not => format!("~{base}"),
        Derivation::Negate => format!("-{base}"),
        Derivation::Shl(by) => format!("{base} << {by}"),
        Derivation::Lshr(by) => format!("{base} >> {by}"),
    }
}

/// The part of `text` that can show in [`LONGEST`] characters.
fn head(text: &[u8]) -> &[u8] {
    &text[..text.len().min(4 * LONGEST + 4)]
}

pub(super) fn shorten(text: &[u8]) -> String {
    clip(&printable(head(text)), LONGEST)
}

pub(super) fn one_line(text: &[u8]) -> String {
    let words = head(text).split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    shorten(&words.collect::<Vec<_>>().join(&b' '))
}
