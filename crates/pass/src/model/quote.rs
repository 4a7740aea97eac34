//! Puts the target's answers about registers together for whole constants: symbols, and integers
//! of any width by their register-sized parts.

use consthoist_target::{Build, Cost, Imm, Literal, Order, Reuse, Role, Target};

use crate::{Backend, Constant, Goal, Settings};

/// What a use takes as a literal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quote {
    /// In its own instruction.
    pub(crate) extra: Cost,
    /// In registers. A constant wider than two registers is never quoted.
    needs: [Option<Need>; 2],
}

/// Something that the back end has to build in a register.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    /// Equal for needs that one register can meet.
    pub(crate) key: Constant,
    pub(crate) build: Build,
}

impl Need {
    pub(crate) fn integer(target: &dyn Target, imm: Imm) -> Need {
        Need { key: Constant::int(imm.signed(), 64), build: target.build(imm) }
    }
}

impl Quote {
    /// `None` if the target gives no figures for such a constant.
    pub(crate) fn new(target: &dyn Target, role: Role, constant: Constant) -> Option<Quote> {
        let mut quote = Quote::default();
        match constant {
            _ if role == Role::Absorbed => {}
            Constant::Symbol { id, offset } => {
                let symbol = target.symbol(role, offset)?;
                let need = Need {
                    key: Constant::Symbol { id, offset: symbol.folded },
                    build: symbol.build,
                };
                (quote.extra, quote.needs[0]) =
                    (symbol.extra, (need.build.cost != Cost::FREE).then_some(need));
            }
            Constant::Int { bits, value } => {
                let (low, high) = halves(target, bits, value)?;
                let literals = [Some(low), high]
                    .map(|half| Some(half_literal(target, role, half?, high.is_some())));
                quote.extra = literals.iter().flatten().map(|literal| literal.extra).sum();
                quote.needs = literals.map(|literal| Some(Need::integer(target, literal?.needs?)));
            }
        }
        Some(quote)
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = Need> {
        self.needs.into_iter().flatten()
    }

    /// Whether no base could be expected to do better.
    pub(crate) fn is_cheap(&self, target: &dyn Target, settings: &Settings, role: Role) -> bool {
        let Cost { bytes, instructions } = self.total();
        if settings.backend == Backend::Simple {
            return bytes == 0 && instructions == 0;
        }
        match (instructions, role) {
            _ if f64::from(bytes) <= 2.0 * settings.tuning.doubt.max(0.0) => true,
            // A longer encoding takes no time, and a register held for it might.
            (0, _) if settings.goal == Goal::Speed => true,
            // The register form is slower, or overwrites an operand.
            (_, Role::Mul) if self.needs().next().is_none() => true,
            // A copy would be no shorter.
            (1, _) => {
                target.copies(role) && self.needs().all(|need| need.build.reuse == Reuse::Repeat)
            }
            _ => false,
        }
    }

    /// The whole cost, if nothing is shared.
    pub(crate) fn total(&self) -> Cost {
        self.extra + self.needs().map(|need| need.build.cost + Cost::longer(need.build.pool)).sum()
    }
}

/// An integer as the one or two registers that hold it.
fn halves(target: &dyn Target, bits: u32, value: i128) -> Option<(Imm, Option<Imm>)> {
    let width = target.registers().bits.clamp(1, 64);
    let high = (bits > width).then(|| Imm::new((value >> width) as i64, bits - width));
    (bits <= 2 * width).then_some((Imm::new(value as i64, bits.min(width)), high))
}

fn half_literal(target: &dyn Target, role: Role, half: Imm, is_split: bool) -> Literal {
    match role {
        // Shifts and adds stand in for a multiplication only within one register.
        Role::Mul if is_split && half.unsigned().count_ones() > 1 => Literal::register(half),
        Role::Case => target.literal(Role::Compare(Order::Equality), half),
        _ => target.literal(role, half),
    }
}

/// Building a base, and the number of registers that it takes.
pub(crate) fn build(target: &dyn Target, base: Constant) -> Option<(Build, u32)> {
    match base {
        Constant::Symbol { offset, .. } => Some((target.symbol(Role::Other, offset)?.build, 1)),
        Constant::Int { bits, value } => Some(match halves(target, bits, value)? {
            (only, None) => (target.build(only), 1),
            (low, Some(high)) => {
                let (low, high) = (target.build(low), target.build(high));
                let (cost, pool) = (low.cost + high.cost, low.pool + high.pool);
                (Build { cost, pool, via: None, reuse: low.reuse.max(high.reuse) }, 2)
            }
        }),
    }
}
