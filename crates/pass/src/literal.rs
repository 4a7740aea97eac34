//! Puts the target's answers about single registers together for whole constants.

use consthoist_target::{
    Access, Address, Build, Cost, Derivation, Imm, Literal, Order, Reuse, Role, Target,
};

use crate::{Constant, Variable};

/// What a use takes while it is a literal.
#[derive(Clone, Copy, Default)]
pub(crate) struct LiteralCost {
    /// In its own instruction.
    pub(crate) extra: Cost,
    /// Whether it is an offset from a variable.
    pub(crate) is_field: bool,
    /// In registers. A constant wider than two registers has no figures.
    needs: [Option<Need>; 2],
}

/// Something that the back end has to materialize in a register.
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

impl LiteralCost {
    /// `None` if the target gives no figures for such a constant.
    pub(crate) fn new(target: &dyn Target, role: Role, constant: Constant) -> Option<LiteralCost> {
        let mut cost = LiteralCost::default();
        match constant {
            _ if role == Role::Absorbed => {}
            Constant::Symbol { id, offset } => {
                let symbol = target.symbol(role, offset)?;
                let key = Constant::Symbol { id, offset: symbol.folded };
                cost.extra = symbol.extra;
                cost.needs[0] =
                    (symbol.build.cost != Cost::FREE).then_some(Need { key, build: symbol.build });
            }
            Constant::Private { .. } => {
                cost = LiteralCost::new(target, role, Constant::Symbol { id: 0, offset: 0 })?;
                cost.needs.iter_mut().flatten().for_each(|need| need.key = constant);
            }
            Constant::Relative { root, offset } => match role {
                Role::Case => {
                    return LiteralCost::new(
                        target,
                        role,
                        Constant::int(offset.wrapping_neg(), root.bits()),
                    );
                }
                Role::Address(access) => return Some(field(target, access, root, offset)),
                _ if offset == 0 => {}
                _ => {
                    cost.needs[0] =
                        Some(Need { key: constant, build: materialize(target, constant)?.0 })
                }
            },
            Constant::Int { bits, value } => {
                let (low, high) = halves(target, bits, value)?;
                for (need, half) in cost.needs.iter_mut().zip([low].into_iter().chain(high)) {
                    let literal = half_literal(target, role, half, high.is_some());
                    cost.extra += literal.extra;
                    *need = literal.needs.map(|imm| Need::integer(target, imm));
                }
            }
        }
        Some(cost)
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = Need> {
        self.needs.into_iter().flatten()
    }

    /// Whether its instruction holds it, with no register.
    pub(crate) fn is_inline(&self) -> bool {
        self.needs().next().is_none()
    }

    /// The whole cost, if nothing is shared.
    pub(crate) fn total(&self) -> Cost {
        self.extra + self.needs().map(|need| need.build.cost + Cost::longer(need.build.pool)).sum()
    }
}

/// A load or store at an offset from a pointer.
fn field(target: &dyn Target, access: Access, root: Variable, offset: i64) -> LiteralCost {
    let imm = Imm::new(offset, root.bits());
    let (extra, need) = match (
        target.offset(access, offset),
        target.indexed(access, Address { scale: 1, offset: 0 }),
    ) {
        (Some(extra), _) => (extra, None),
        (None, Some(extra)) => (extra, Some(Need::integer(target, imm))),
        // The pointer is moved by as much as an absolute address would need in a register.
        (None, None) => {
            let Literal { extra, needs } = target.literal(Role::Address(access), imm);
            let offset = needs.unwrap_or(imm).signed();
            (
                extra,
                Some(Need {
                    key: Constant::Relative { root, offset },
                    build: sum(target, root, offset),
                }),
            )
        }
    };
    LiteralCost { extra, is_field: true, needs: [need, None] }
}

/// Adding `offset` to a variable, into another register.
fn sum(target: &dyn Target, root: Variable, offset: i64) -> Build {
    let derive = |derivation| target.derive(derivation, root.bits());
    let whole = match derive(Derivation::Add(offset)) {
        Some(cost) => cost.into(),
        None => {
            let literal = target.literal(Role::Add, Imm::new(offset, root.bits()));
            let addend = literal.needs.map_or(Cost::FREE.into(), |imm| target.build(imm));
            Build {
                cost: addend.cost + literal.extra + derive(Derivation::Same).unwrap_or_default(),
                ..addend
            }
        }
    };
    Build { via: None, reuse: Reuse::Spill, ..whole }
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

/// Materializing the whole of `constant`, and the number of registers that it takes.
pub(crate) fn materialize(target: &dyn Target, constant: Constant) -> Option<(Build, u32)> {
    Some(match constant {
        Constant::Relative { root, offset } => (sum(target, root, offset), 1),
        Constant::Private { .. } => (target.symbol(Role::Other, 0)?.build, 1),
        Constant::Symbol { offset, .. } => {
            let symbol = target.symbol(Role::Other, offset)?;
            (Build { cost: symbol.build.cost + symbol.extra, ..symbol.build }, 1)
        }
        Constant::Int { bits, value } => match halves(target, bits, value)? {
            (only, None) => (target.build(only), 1),
            (low, Some(high)) => {
                let (low, high) = (target.build(low), target.build(high));
                let (cost, pool) = (low.cost + high.cost, low.pool + high.pool);
                (Build { cost, pool, via: None, reuse: low.reuse.max(high.reuse) }, 2)
            }
        },
    })
}
