//! Integers and absolute addresses. The root is zero, and the base is a literal. One add, not, negate
//! or shift is shorter than another literal, and an offset field is free.

use consthoist_ir::{self as ir, Flags, Function, InstId, Opcode, Operand, Type, Value};
use consthoist_target::{Build, Cost, Derivation, Imm, Literal, Order, Role, Target};

use super::{Demand, Kind, LiteralCost, Need, Neighbourhood, Root, Ways, by_adding};
use crate::Constant;
use crate::collect::{Finder, Found};
use crate::constant::sign_extended;
use crate::limits::{NEIGHBOURS, WIDEST_GROUP};
use crate::rewrite::{Hoist, Named, NewBase, Rewriter};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Integer {
    pub(super) bits: u32,
}

/// An integer literal, and the cast that converts it to the type of its operand.
struct Spelled {
    bits: u32,
    value: i128,
    cast: Option<Opcode>,
}

pub(super) fn find(finder: &Finder<'_>, Found { origin, .. }: &Found) -> Option<Constant> {
    let Spelled { bits, value, cast } = spelled(finder.function, &origin.start)?;
    let register_bits = finder.target.registers().bits;
    // While the sum does not wrap, the width of a pointer does not matter.
    let sum = (unsigned(value, bits) as i128).wrapping_add(origin.bytes().into());
    (origin.offset.is_none() || bits <= 64 && sum >> bits == 0).then_some(())?;
    Some(match cast {
        // A narrow address is extended, and it is the wide one that has to be built.
        Some(Opcode::IntToPtr) => Constant::int(sum, bits.max(finder.target.pointer_bits())),
        // If the upper part is zero, one register is enough, and the back end should go on knowing that.
        None if bits > register_bits && value >> register_bits.min(64) == 0 => {
            Constant::int(value, register_bits)
        }
        _ => Constant::int(sum, bits),
    })
}

fn spelled(function: &Function, operand: &Operand) -> Option<Spelled> {
    match (operand.value, operand.ty) {
        (Value::Inst(inst), _) => cast_literal(function, inst),
        (Value::Const(id), ty) if !matches!(function[id], ir::Constant::Wide(_)) => {
            let ir::Constant::Cast { opcode, bits, value } = function[id] else { return None };
            is_transparent(opcode, ty).then_some(Spelled { bits, value, cast: Some(opcode) })
        }
        (value, Type::Int(bits @ ..=128)) => {
            Some(Spelled { bits, value: function.integer(value)?, cast: None })
        }
        _ => None,
    }
}

#[inline(always)]
fn cast_literal(function: &Function, id: InstId) -> Option<Spelled> {
    let inst = &function[id];
    inst.opcode.is_cast().then_some(())?;
    let [Operand { ty: Type::Int(bits @ ..=128), value, .. }] = *function.operands(id) else {
        return None;
    };
    let spelled = Spelled { bits, value: function.integer(value)?, cast: Some(inst.opcode) };
    (is_transparent(inst.opcode, inst.ty) && inst.flags == Flags::NONE).then_some(spelled)
}

/// Whether `inst` only converts a literal, so that its users stand for it.
#[inline(always)]
pub(crate) fn is_cast_literal(function: &Function, inst: InstId) -> bool {
    cast_literal(function, inst).is_some()
}

/// The casts that cost no instruction of their own, or that the back end folds into the literal.
fn is_transparent(cast: Opcode, to: Type) -> bool {
    matches!(
        (cast, to),
        (Opcode::IntToPtr, Type::Ptr | Type::TypedPtr(_))
            | (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, Type::Int(_))
    )
}

fn unsigned(value: i128, bits: u32) -> u128 {
    value as u128 & u128::MAX >> (128 - bits.clamp(1, 128))
}

impl Need {
    pub(crate) fn integer(target: &dyn Target, imm: Imm) -> Need {
        let key = Root::Integer(Integer { bits: 64 }).plus(imm.signed().into());
        Need { key, build: target.build(imm) }
    }
}

impl Integer {
    /// `value` as the one or two registers that hold it.
    fn halves(self, target: &dyn Target, value: i128) -> Option<(Imm, Option<Imm>)> {
        let (bits, width) = (self.bits, target.registers().bits.clamp(1, 64));
        let high = (bits > width).then(|| Imm::new((value >> width) as i64, bits - width));
        (bits <= 2 * width).then_some((Imm::new(value as i64, bits.min(width)), high))
    }
}

impl Kind for Integer {
    fn bits(&self) -> u32 {
        self.bits
    }

    fn constant(&self, value: i128) -> Constant {
        Constant::int(value, self.bits)
    }

    fn spell(&self, value: i128) -> String {
        match value {
            -4096..=4096 => value.to_string(),
            _ => format!("{:#x}", unsigned(value, self.bits)),
        }
    }

    fn literal(&self, target: &dyn Target, role: Role, value: i128) -> Option<LiteralCost> {
        let ((low, high), mut cost) = (self.halves(target, value)?, LiteralCost::default());
        for (need, half) in cost.needs.iter_mut().zip([low].into_iter().chain(high)) {
            let literal = match role {
                // Shifts and adds stand in for a multiplication only within one register.
                Role::Mul if high.is_some() && half.unsigned().count_ones() > 1 => {
                    Literal::register(half)
                }
                Role::Case => target.literal(Role::Compare(Order::Equality), half),
                _ => target.literal(role, half),
            };
            cost.extra += literal.extra;
            *need = literal.needs.map(|imm| Need::integer(target, imm));
        }
        Some(cost)
    }

    fn build(&self, target: &dyn Target, value: i128) -> Option<Build> {
        let (low, high) = self.halves(target, value)?;
        let low = target.build(low);
        Some(high.map(|high| target.build(high)).map_or(low, |high| Build {
            cost: low.cost + high.cost,
            pool: low.pool + high.pool,
            via: None,
            reuse: low.reuse.max(high.reuse),
        }))
    }

    fn registers(&self, target: &dyn Target) -> u32 {
        self.bits.div_ceil(target.registers().bits.clamp(1, 64))
    }

    fn is_trivial(&self, target: &dyn Target, value: i128) -> bool {
        let add = target.derive(Derivation::Add(1), 32).unwrap_or_default();
        self.build(target, value).is_none_or(|build| build.pool == 0 && build.cost <= add)
    }

    fn propose(&self, target: &dyn Target, near: &Neighbourhood<'_>, bases: &mut Vec<i128>) {
        let low = near.offset;
        bases.push(low);
        if self.bits > 64 {
            return;
        }
        let is_reached = |distance: i128| {
            distance.unsigned_abs() <= WIDEST_GROUP
                && target.derive(Derivation::Add(distance as i64), self.bits).is_some()
        };
        let higher = near.higher.iter().take(NEIGHBOURS).copied();
        let highest = higher.take_while(|high| is_reached((high - low) / 2)).last();
        // Round numbers are cheap to materialize, and leave the rest to an add or an offset field.
        if highest.is_some() || near.is_address {
            let upper = self.build(target, low).and_then(|build| build.via);
            bases.extend(upper.map(|upper| i128::from(upper.signed())));
        }
        if let Some(high) = highest {
            let roundest_between = high & -1 << (low ^ high).max(1).ilog2();
            bases.push(roundest_between);
            bases.extend((!is_reached(high - low)).then_some((low + high) / 2));
        }
    }

    fn comes_in_runs(&self) -> bool {
        true
    }

    /// Shifts and negation keep the magnitude, less its low zeros.
    fn pattern(&self, value: i128) -> Option<i128> {
        let value = sign_extended(value, self.bits);
        (self.bits <= 64).then(|| (value >> value.trailing_zeros().min(127)).abs())
    }

    fn related_patterns(&self, base: i128) -> [Option<i128>; 4] {
        let unsigned = unsigned(base, self.bits);
        // Shifting into or out of the sign bit changes the magnitude.
        let at_top = unsigned << (unsigned.leading_zeros() - (128 - self.bits)).min(127);
        let at_bottom = unsigned >> unsigned.trailing_zeros().min(127);
        [base, !base, at_top as i128, at_bottom as i128].map(|it| self.pattern(it))
    }

    fn derivations(&self, &Demand { base, wanted, .. }: &Demand<'_>) -> Ways {
        let bits = self.bits;
        if base == wanted || bits > 64 {
            return [(base == wanted).then_some(Derivation::Same), None, None, None];
        }
        let [from, to] = [base, wanted].map(|value| Imm::new(value as i64, bits));
        let gives = |value: i64, way| (Imm::new(value, bits) == to).then_some(way);
        let left = to.signed().trailing_zeros().wrapping_sub(from.signed().trailing_zeros());
        let right = to.unsigned().leading_zeros().wrapping_sub(from.unsigned().leading_zeros());
        let [left, right] = [left, right].map(|by| Some(by).filter(|&by| by < bits));
        let negation = gives(from.signed().wrapping_neg(), Derivation::Negate);
        [
            by_adding(sign_extended(wanted - base, bits)),
            gives(!from.signed(), Derivation::Not).or(negation),
            left.and_then(|by| gives(from.signed() << by, Derivation::Shl(by))),
            right.and_then(|by| gives((from.unsigned() >> by) as i64, Derivation::Lshr(by))),
        ]
    }

    fn derive(&self, target: &dyn Target, _: &Demand<'_>, way: Derivation) -> Option<Cost> {
        let step = |way| target.derive(way, self.bits.min(target.registers().bits));
        match (way, self.registers(target)) {
            (Derivation::Same, _) => Some(Cost::FREE),
            (_, 1) => step(way),
            // The carry takes two more instructions.
            (Derivation::Add(_), _) => {
                Some(step(way)? + step(Derivation::Not)? + step(Derivation::Same)?)
            }
            _ => None,
        }
    }

    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named> {
        let literal = rewriter.emit.editor.integer(base.offset, self.bits);
        Some(rewriter.hide((Type::Int(self.bits), literal), base))
    }

    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value> {
        let start = rewriter.origin(hoist.site).start;
        let Spelled { bits, cast, .. } = spelled(rewriter.emit.editor.function(), &start)?;
        let derived = rewriter.emit.derive(hoist.base, hoist.derivation, hoist.spot);
        let converted = match cast.or((bits > self.bits).then_some(Opcode::ZExt)) {
            Some(cast) => rewriter.convert(&derived, cast, hoist),
            None => derived,
        };
        Some(converted.value)
    }
}
