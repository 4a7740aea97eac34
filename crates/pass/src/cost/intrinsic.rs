//! Calls, and the intrinsics that are instructions or nothing at all.

use consthoist_ir::{Flags, InstId};
use consthoist_target::Opcode::{self, *};
use consthoist_target::Sign::Unsigned;
use consthoist_target::{Consumer, Predicate, Price, Type};

use super::Context;
use crate::classify::{self, Intrinsic};

const OVERFLOWS: Opcode<'_> = Compare(Predicate::Less(Unsigned), Consumer::Value);

impl Context<'_> {
    /// For an intrinsic that is one operation: its opcode, its type, and the index of the operand
    /// that may be a constant.
    pub(super) fn intrinsic_operation(
        &self,
        call: InstId,
    ) -> Option<(Opcode<'static>, Type, Option<usize>)> {
        let (inst, operands) = (&self.function[call], self.function.operands(call));
        let ty = self.machine_type(inst.ty);
        Some(match Intrinsic::of(self.module, self.function, call)? {
            Intrinsic::Single(Funnel) if operands.get(1)?.value == operands.get(2)?.value => {
                (Rotate, ty, Some(3))
            }
            Intrinsic::Single(Funnel) => (Funnel, ty, Some(3)),
            Intrinsic::Single(opcode @ (MinMax(_) | FMinMax)) => (opcode, ty, Some(2)),
            Intrinsic::Single(opcode) => (opcode, ty, None),
            Intrinsic::Reduction(step) => {
                // Without fast-math flags, rounding fixes the order.
                let is_ordered = matches!(step, FAdd | FMul) && !inst.flags.has(Flags::OTHER);
                let opcode = if is_ordered { ReduceInOrder(step) } else { Reduce(step) };
                (opcode, self.machine_type(operands.last()?.ty), None)
            }
            _ => return None,
        })
    }

    /// Any other call, without its arguments.
    pub(super) fn call(&self, call: InstId) -> Price {
        let first = self.function.operands(call).get(1);
        let ty = first.map_or(self.word(), |argument| self.machine_type(argument.ty));
        let (steps, ty): (&[Opcode<'_>], _) =
            match (Intrinsic::of(self.module, self.function, call), self.copied(call)) {
                (None, _) if classify::is_assembly(self.function, call) => {
                    (&[Unknown], self.word())
                }
                (None, _) => return self.op(Call, self.word()),
                (Some(Intrinsic::NoCode), _) => return Price::FREE,
                (Some(Intrinsic::Saturating), _) => (&[Add, OVERFLOWS, Select], ty),
                (Some(Intrinsic::Checked(opcode)), _) => (&[opcode, OVERFLOWS], ty),
                (Some(Intrinsic::ThreeWay), _) => (&[OVERFLOWS, OVERFLOWS, Sub], ty),
                (Some(Intrinsic::Copy), Some(block)) => (&[Load, Store], block),
                (Some(Intrinsic::Fill), Some(block)) => (&[Store], block),
                (Some(Intrinsic::Copy | Intrinsic::Fill | Intrinsic::Library), _) => (&[Call], ty),
                _ => (&[Unknown], ty),
            };
        steps.iter().map(|&step| self.op(step, ty)).sum::<Price>().estimate()
    }

    /// A type as long as what a short `memcpy`, `memmove` or `memset` covers.
    fn copied(&self, call: InstId) -> Option<Type> {
        let vector = self.target.legal_types().vector_bits;
        let bits =
            8 * classify::inline_length(self.function, call, self.word().bits().max(vector))?;
        let is_vector = vector > 0 && bits % 128 == 0;
        Some(if is_vector { Type::integer(64).vector(bits / 64) } else { Type::integer(bits) })
    }
}
