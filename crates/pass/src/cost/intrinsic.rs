//! Prices calls, including the intrinsics that compile to instructions or to nothing.

use consthoist_ir::{Flags, InstId};
use consthoist_target::Opcode::{self, *};
use consthoist_target::Sign::Unsigned;
use consthoist_target::{Consumer, Predicate, Price, Type};

use super::Context;
use crate::classify::{self, Intrinsic};

/// The comparison that stands for an overflow test in the estimates below.
const OVERFLOW_TEST: Opcode<'_> = Compare(Predicate::Less(Unsigned), Consumer::Value);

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

    /// Prices a call that is not a single operation, leaving out its arguments.
    pub(super) fn call(&self, call: InstId) -> Price {
        let first = self.function.operands(call).get(1);
        let ty = first.map_or(self.word(), |argument| self.machine_type(argument.ty));
        let (steps, ty): (&[Opcode<'_>], _) =
            match (Intrinsic::of(self.module, self.function, call), self.inline_copy_type(call)) {
                (None, _) if classify::is_assembly(self.function, call) => {
                    (&[Unknown], self.word())
                }
                (None, _) => return self.op(Call, self.word()),
                (Some(Intrinsic::NoCode), _) => return Price::FREE,
                (Some(Intrinsic::Saturating), _) => (&[Add, OVERFLOW_TEST, Select], ty),
                (Some(Intrinsic::Checked(opcode)), _) => (&[opcode, OVERFLOW_TEST], ty),
                (Some(Intrinsic::ThreeWay), _) => (&[OVERFLOW_TEST, OVERFLOW_TEST, Sub], ty),
                (Some(Intrinsic::Copy), Some(block)) => (&[Load, Store], block),
                (Some(Intrinsic::Fill), Some(block)) => (&[Store], block),
                (Some(Intrinsic::Copy | Intrinsic::Fill | Intrinsic::Library), _) => (&[Call], ty),
                _ => (&[Unknown], ty),
            };
        steps.iter().map(|&step| self.op(step, ty)).sum::<Price>().estimate()
    }

    /// A type as large as the memory that a `memcpy`, `memmove` or `memset` covers, if the call is
    /// short enough to be expanded inline.
    fn inline_copy_type(&self, call: InstId) -> Option<Type> {
        let vector = self.target.legal_types().vector_bits;
        let bits =
            8 * classify::inline_length(self.function, call, self.word().bits().max(vector))?;
        let is_vector = vector > 0 && bits % 128 == 0;
        Some(if is_vector { Type::integer(64).vector(bits / 64) } else { Type::integer(bits) })
    }
}
