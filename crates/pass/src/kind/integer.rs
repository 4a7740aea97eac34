//! Integers and absolute addresses. The base is a literal.
//!
//! Hoisting pays because one add, not, negate or shift is shorter than materializing another wide
//! literal, and because the offset field of a load or store adds for free:
//!
//! ```text
//!                                        %const = bitcast i64 0x0123456789abcdef to i64
//! %a = xor i64 %x, 0x0123456789abcdef    %a = xor i64 %x, %const
//!                                        %const.8 = add i64 %const, 8
//! %b = mul i64 %a, 0x0123456789abcdf7    %b = mul i64 %a, %const.8
//! ```

use consthoist_ir::{Opcode, Type, Value};
use consthoist_target::{Build, Cost, Derivation, Imm, Literal, Order, Role, Target};

use super::emit::{BaseToEmit, Emitter, NamedValue, UseToEmit};
use super::finding::{FunctionView, OperandInfo};
use super::integer_bases;
use super::interface::{DerivationQuery, Derivations, Kind, LiteralCost, RegisterNeed, by_adding};
use super::proposals::{Proposals, WantedConstant};
use crate::Constant;
use crate::constant::sign_extended;
use crate::origin::IntegerLiteral;
use crate::term::{Integer, Root, zero_extended};

pub(super) fn find(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<Constant> {
    let origin = &operand.origin;
    let IntegerLiteral { bits, value, cast } = IntegerLiteral::of(view.function, &origin.start)?;
    let register_bits = view.target.registers().bits;
    // An offset joins an absolute address only if the sum does not wrap, because it is then the
    // same at any width of pointer.
    let sum = (zero_extended(value, bits) as i128).wrapping_add(origin.bytes().into());
    (origin.offset.is_none() || bits <= 64 && sum >> bits == 0).then_some(())?;
    Some(match cast {
        // A narrow address is zero-extended, and it is the wide one that has to be materialized.
        Some(Opcode::IntToPtr) => Constant::int(sum, bits.max(view.target.pointer_bits())),
        // If the upper half is zero, only the lower is hoisted, so the back end still sees the zeros.
        None if bits > register_bits && value >> register_bits.min(64) == 0 => {
            Constant::int(value, register_bits)
        }
        _ => Constant::int(sum, bits),
    })
}

impl Integer {
    /// `value` as the one or two registers that hold it. `None` if it needs more.
    fn halves(self, target: &dyn Target, value: i128) -> Option<(Imm, Option<Imm>)> {
        let (bits, width) = (self.bits, target.registers().bits.clamp(1, 64));
        let high = (bits > width).then(|| Imm::new((value >> width) as i64, bits - width));
        (bits <= 2 * width).then_some((Imm::new(value as i64, bits.min(width)), high))
    }
}

impl Kind for Integer {
    fn literal(&self, target: &dyn Target, role: Role, value: i128) -> Option<LiteralCost> {
        let ((low, high), mut cost) = (self.halves(target, value)?, LiteralCost::default());
        for (need, half) in cost.needs.iter_mut().zip([low].into_iter().chain(high)) {
            let literal = match role {
                // Shifts and adds replace a multiplication only within one register.
                Role::Mul if high.is_some() && half.unsigned().count_ones() > 1 => {
                    Literal::register(half)
                }
                Role::Case => target.literal(Role::Compare(Order::Equality), half),
                _ => target.literal(role, half),
            };
            cost.extra += literal.extra;
            *need = literal.needs.map(|imm| RegisterNeed::integer(target, imm));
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

    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue> {
        let literal = emitter.editor.integer(base.offset, self.bits);
        Some(emitter.hide((Type::Int(self.bits), literal), base))
    }

    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value> {
        let start = emitter.origin(item.site).start;
        let IntegerLiteral { bits, cast, .. } =
            IntegerLiteral::of(emitter.editor.function(), &start)?;
        let derived = emitter.derive(item.base_value, item.derivation, item.at);
        let converted = match cast.or((bits > self.bits).then_some(Opcode::ZExt)) {
            Some(cast) => emitter.convert(&derived, cast, item),
            None => derived,
        };
        Some(converted.value)
    }

    fn propose(&self, target: &dyn Target, constants: &[WantedConstant], out: &mut Proposals) {
        integer_bases::propose(target, self.bits, constants, |it| self.build(target, it), out);
    }

    fn derivations(
        &self,
        &DerivationQuery { base, wanted, .. }: &DerivationQuery<'_>,
    ) -> Derivations {
        let bits = self.bits;
        if base == wanted || bits > 64 {
            return [(base == wanted).then_some(Derivation::Same), None, None, None];
        }
        let [from, to] = [base, wanted].map(|value| Imm::new(value as i64, bits));
        let gives = |value: i64, derivation| (Imm::new(value, bits) == to).then_some(derivation);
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

    fn derive(
        &self,
        target: &dyn Target,
        _: &DerivationQuery<'_>,
        how: Derivation,
    ) -> Option<Cost> {
        let step = |how| target.derive(how, self.bits.min(target.registers().bits));
        match (how, Root::Integer(*self).base_registers(target)) {
            (Derivation::Same, _) => Some(Cost::FREE),
            (_, 1) => step(how),
            // Carrying into the upper register takes two more instructions.
            (Derivation::Add(_), _) => {
                Some(step(how)? + step(Derivation::Not)? + step(Derivation::Same)?)
            }
            _ => None,
        }
    }
}
