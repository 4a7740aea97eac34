//! Formats a [`Plan`] as readable text.

use std::fmt::Write;

use consthoist_target::{Derivation, Role};

use crate::{Constant, Decision, Plan, Problem};

impl Plan {
    /// Lists each base with the uses that it serves, and then each use that stays a literal, with
    /// the reason.
    ///
    /// The text is meant for people, and its format may change. Blocks, steps and uses are
    /// identified by their indices in `problem`.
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
                Decision::Hoisted { base, .. }
                    if self.bases.get(base).is_some_and(|it| it.constant == Constant::Table) =>
                {
                    writeln!(served[base], "  {subject}: loaded from base")
                }
                Decision::Hoisted { base, derivation, .. } if base < served.len() => {
                    writeln!(served[base], "  {subject} = {}", derivation.formula("base"))
                }
                Decision::Hoisted { base, .. } => {
                    writeln!(left, "  {subject}: there is no base {base}")
                }
                Decision::Left(reason) => match self.shortfalls.get(index) {
                    Some(Some(figures)) => writeln!(left, "  {subject}: {reason}: {figures}"),
                    _ => writeln!(left, "  {subject}: {reason}"),
                },
            };
        }
        let bases = self.bases.iter().zip(served).enumerate().map(|(index, (base, uses))| {
            format!(
                "base {index} at {}: {}, saves {:.0} bytes and {:.1} instructions a call\n{uses}",
                base.at, base.constant, base.bytes_saved, base.instructions_saved
            )
        });
        bases.chain((!left.is_empty()).then(|| format!("left as they are:\n{left}"))).collect()
    }
}
