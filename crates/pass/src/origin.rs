//! Sees through the instructions that only add a constant to a pointer.

use consthoist_ir::{Function, InstId, Module, Opcode, Operand, Type, Value};

use crate::limits;

/// An operand as the value that it starts from, and what instructions add to that.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) start: Operand,
    /// `None` if the operand is the `start` itself.
    pub(crate) offset: Option<i64>,
}

impl Origin {
    pub(crate) fn of(module: &Module, function: &Function, operand: &Operand) -> Origin {
        Origin::by(function, operand, |inst| offset_of(module, function, inst))
    }

    /// The same for a caller that knows the [`offset_of`] each instruction.
    #[inline]
    pub(crate) fn by(
        function: &Function,
        operand: &Operand,
        offset_of: impl Fn(InstId) -> Option<i64>,
    ) -> Origin {
        let mut origin = Origin { start: *operand, offset: None };
        for _ in 0..limits::OFFSET_CHAIN {
            let Value::Inst(inst) = origin.start.value else { break };
            let sum = offset_of(inst).and_then(|it| origin.bytes().checked_add(it));
            // Within 32 bits, the sum is the same at any width of index.
            let Some(sum) = sum.filter(|&sum| i32::try_from(sum).is_ok()) else { break };
            origin = Origin { start: function.operands(inst)[0], offset: Some(sum) };
        }
        origin
    }

    /// How far the operand is past the `start`.
    pub(crate) fn bytes(&self) -> i64 {
        self.offset.unwrap_or_default()
    }
}

/// What `inst` adds to the pointer that is its first operand, if that is all that it does.
#[inline]
pub(crate) fn offset_of(module: &Module, function: &Function, inst: InstId) -> Option<i64> {
    match (function[inst].opcode, function[inst].ty) {
        (Opcode::GetElementPtr, _) => module.constant_offset(function, inst),
        (Opcode::BitCast, Type::TypedPtr(_)) => Some(0),
        _ => None,
    }
}
