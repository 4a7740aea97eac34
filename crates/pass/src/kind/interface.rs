//! What the planner and the rewriter ask of a kind of constant.

use consthoist_ir::Value;
use consthoist_target::{Build, Cost, Derivation, Imm, Role, Target};

use super::emit::{BaseToEmit, Emitter, NamedValue, UseToEmit};
use super::proposals::{Proposals, WantedConstant};
use crate::term::{Integer, Root, Term};

/// Implemented by the root of each kind. Every `offset` and `base` below is an offset from that root.
///
/// A new kind needs the first four methods. The defaults of the others say that each constant may be
/// the base of its neighbours, which are derived from it by an add.
pub(crate) trait Kind {
    /// What the constant costs as a literal operand in this `role`. `None` if that is not known.
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost>;

    /// What it costs to materialize `base` in registers. `None` if it cannot be a base.
    fn build(&self, target: &dyn Target, base: i128) -> Option<Build>;

    /// Inserts the code that materializes a base and hides it. `None` if the base serves nothing.
    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue>;

    /// Inserts the code that derives one use's constant from its base. Returns the value that is to
    /// replace the operand, or `None` if the operand needs no further change.
    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value>;

    /// Proposes bases for a function's `constants` with this root, which are sorted by offset.
    fn propose(&self, _: &dyn Target, constants: &[WantedConstant], proposals: &mut Proposals) {
        proposals.add_for_neighbours(constants, |constant, bases| bases.push(constant.offset));
    }

    /// The ways to compute a constant from a base, whether or not a target has instructions for them.
    fn derivations(&self, query: &DerivationQuery<'_>) -> Derivations {
        [by_adding(query.wanted - query.base), None, None, None]
    }

    /// What one of those derivations costs. `None` if the target cannot do it.
    fn derive(
        &self,
        target: &dyn Target,
        _: &DerivationQuery<'_>,
        how: Derivation,
    ) -> Option<Cost> {
        match how {
            Derivation::Same => Some(Cost::FREE),
            _ => target.derive(how, target.registers().bits),
        }
    }
}

/// Asks how to get the constant at the offset `wanted` from the one at the offset `base`.
#[derive(Clone, Copy)]
pub(crate) struct DerivationQuery<'a> {
    pub(crate) base: i128,
    pub(crate) wanted: i128,
    /// The role of the use that wants the constant.
    pub(crate) role: Role,
    /// If the root's uses [move as one](Root::moves_as_one), the offsets of all that move together.
    pub(crate) together: &'a [i128],
}

pub(crate) type Derivations = [Option<Derivation>; 4];

/// The derivation that adds `distance` to the base.
pub(super) fn by_adding(distance: i128) -> Option<Derivation> {
    match distance {
        0 => Some(Derivation::Same),
        _ => distance.try_into().ok().map(Derivation::Add),
    }
}

/// What a use costs while its operand is a literal.
#[derive(Clone, Copy, Default)]
pub(crate) struct LiteralCost {
    /// What the use's own instruction costs beyond its form with a register operand.
    pub(crate) extra: Cost,
    /// What has to be materialized first: one register's worth for each half of a wide integer.
    pub(super) needs: [Option<RegisterNeed>; 2],
    /// The bytes of data that hoisting the constant adds, such as its entry in a table.
    pub(crate) data_if_hoisted: u32,
}

/// A value that the back end has to materialize in a register for the sake of a literal.
#[derive(Clone, Copy)]
pub(crate) struct RegisterNeed {
    /// The value. Needs with equal values can share one register.
    pub(crate) value: Term,
    pub(crate) build: Build,
}

impl LiteralCost {
    pub(super) fn new(extra: Cost, need: Option<RegisterNeed>) -> LiteralCost {
        LiteralCost { extra, needs: [need, None], data_if_hoisted: 0 }
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = &RegisterNeed> {
        self.needs.iter().flatten()
    }

    /// Whether the instruction holds the literal as an immediate, and so needs no register for it.
    pub(crate) fn is_immediate(&self) -> bool {
        self.needs().next().is_none()
    }

    /// The whole cost, if the back end shares no materialization with another use.
    pub(crate) fn total(&self) -> Cost {
        self.extra + self.needs().map(|need| need.build.cost + Cost::longer(need.build.pool)).sum()
    }
}

impl RegisterNeed {
    /// An integer's width plays no part in its value here, since one register serves all widths.
    pub(crate) fn integer(target: &dyn Target, imm: Imm) -> RegisterNeed {
        let value = Root::Integer(Integer { bits: 64 }).plus(imm.signed().into());
        RegisterNeed { value, build: target.build(imm) }
    }
}
