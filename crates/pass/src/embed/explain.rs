//! Puts a [`Plan`] into words.

use std::fmt::{self, Write};

use consthoist_target::{Derivation, Role};

use crate::{Constant, Decision, Plan, Point, Problem};

impl Plan {
    /// A few lines for each base, with the uses that it serves, and one for each use that is left.
    ///
    /// The words are for people, and may change. Blocks, steps and uses have their indices in `problem`.
    pub fn explain(&self, problem: &Problem) -> String {
        let mut served = vec![String::new(); self.bases.len()];
        let mut left = String::new();
        for (index, (item, decision)) in problem.uses.iter().zip(&self.decisions).enumerate() {
            let subject = format!("use {index} at {}: {}", item.at, item.constant);
            // Writing to a string cannot fail.
            _ = match *decision {
                Decision::Hoisted { base, derivation, .. }
                    if base < served.len() && item.role == Some(Role::Case) =>
                {
                    let by = if let Derivation::Lshr(by) = derivation { by } else { 0 };
                    writeln!(served[base], "  {subject}: a case of base, rotated right by {by}")
                }
                Decision::Hoisted { base, derivation, .. } if base < served.len() => {
                    writeln!(served[base], "  {subject} = {}", formula("base", derivation))
                }
                Decision::Hoisted { base, .. } => {
                    writeln!(left, "  {subject}: there is no base {base}")
                }
                Decision::Left(reason) => writeln!(left, "  {subject}: {reason}"),
            };
        }
        let bases = self.bases.iter().zip(served).enumerate().map(|(index, (base, uses))| {
            let seed =
                base.seed.map(|seed| format!(" = {}", formula(seed.constant, seed.derivation)));
            format!(
                "base {index} at {}: {}{}, saves {:.0} bytes and {:.1} instructions a call\n{uses}",
                base.at,
                base.constant,
                seed.unwrap_or_default(),
                base.bytes_saved,
                base.instructions_saved
            )
        });
        bases.chain((!left.is_empty()).then(|| format!("left as they are:\n{left}"))).collect()
    }
}

fn sum(from: impl fmt::Display, offset: i64) -> String {
    format!("{from} {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
}

fn formula(from: impl fmt::Display, derivation: Derivation) -> String {
    match derivation {
        Derivation::Same => from.to_string(),
        Derivation::Add(offset) => sum(from, offset),
        Derivation::Not => format!("~{from}"),
        Derivation::Negate => format!("-{from}"),
        Derivation::Shl(by) => format!("{from} << {by}"),
        Derivation::Lshr(by) => format!("{from} >> {by}"),
    }
}

/// Reads `block 1, step 0`.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}, step {}", self.block, self.step)
    }
}

/// Reads `0x12345678` or `symbol 3 + 8`.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.normalized() {
            Constant::Int { value: value @ -4096..=4096, .. } => write!(f, "{value}"),
            Constant::Int { bits, value } => {
                write!(f, "{:#x}", value as u128 & u128::MAX >> (128 - bits.clamp(1, 128)))
            }
            Constant::Symbol { id, offset } => {
                f.write_str(&sum(format_args!("symbol {id}"), offset))
            }
            Constant::Relative { root, offset } => {
                f.write_str(&sum(format_args!("value {}", root.id()), offset))
            }
            Constant::Private { offset } => f.write_str(&sum("private data", offset)),
        }
    }
}
