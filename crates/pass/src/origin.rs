//! Sees through the instructions that only convert a literal or add a constant to a pointer.
//!
//! Such an instruction is no use of a constant itself: the back end folds it into each of its
//! users. So in this code, the address of the load is the use, and its origin is `%p` plus 1024:
//!
//! ```text
//! %field = getelementptr i8, ptr %p, i64 1024
//! %value = load i32, ptr %field
//! ```

use consthoist_ir::{Flags, Function, InstId, Module, Opcode, Operand, Type, Value};

use crate::limits;

/// An operand as the value that it starts from, and the constant that instructions add to that.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) start: Operand,
    /// `None` if the operand is the `start` itself.
    pub(crate) offset: Option<i64>,
}

impl Origin {
    pub(crate) fn of(module: &Module, function: &Function, operand: &Operand) -> Origin {
        Origin::with_offsets(function, operand, |inst| offset_of(module, function, inst))
    }

    /// [`Origin::of`], for a caller that already knows the [`offset_of`] each instruction.
    #[inline]
    pub(crate) fn with_offsets(
        function: &Function,
        operand: &Operand,
        offset_of: impl Fn(InstId) -> Option<i64>,
    ) -> Origin {
        let (mut start, mut offset) = (operand, None);
        for _ in 0..limits::OFFSET_CHAIN {
            let Value::Inst(inst) = start.value else { break };
            let sum = offset_of(inst).and_then(|it| it.checked_add(offset.unwrap_or(0)));
            // A sum that fits 32 bits is the same whatever the width of the indices.
            let Some(sum) = sum.filter(|&sum| i32::try_from(sum).is_ok()) else { break };
            (start, offset) = (&function.operands(inst)[0], Some(sum));
        }
        Origin { start: *start, offset }
    }

    /// How many bytes the operand is past the `start`.
    pub(crate) fn bytes(&self) -> i64 {
        self.offset.unwrap_or_default()
    }
}

/// The constant that `inst` adds to the pointer in its first operand, if that is all that it does.
#[inline]
pub(crate) fn offset_of(module: &Module, function: &Function, inst: InstId) -> Option<i64> {
    match (function[inst].opcode, function[inst].ty) {
        (Opcode::GetElementPtr, _) => module.constant_offset(function, inst),
        (Opcode::BitCast, Type::TypedPtr(_)) => Some(0),
        _ => None,
    }
}

/// An integer literal, and the cast that converts it to the type of the operand, if there is one.
pub(crate) struct IntegerLiteral {
    pub(crate) bits: u32,
    pub(crate) value: i128,
    pub(crate) cast: Option<Opcode>,
}

impl IntegerLiteral {
    /// The literal that an operand is, directly or through a cast expression or instruction.
    pub(crate) fn of(function: &Function, operand: &Operand) -> Option<IntegerLiteral> {
        use consthoist_ir::Constant::{Cast, Wide};
        match (operand.value, operand.ty) {
            (Value::Inst(inst), _) => IntegerLiteral::cast_by(function, inst),
            (Value::Const(id), ty) if !matches!(function[id], Wide(_)) => {
                let Cast { opcode, bits, value } = function[id] else { return None };
                is_free_cast(opcode, ty).then_some(IntegerLiteral {
                    bits,
                    value,
                    cast: Some(opcode),
                })
            }
            (value, Type::Int(bits @ ..=128)) => {
                Some(IntegerLiteral { bits, value: function.integer(value)?, cast: None })
            }
            _ => None,
        }
    }

    /// The literal that the instruction `id` converts, if that is all that it does.
    #[inline(always)]
    pub(crate) fn cast_by(function: &Function, id: InstId) -> Option<IntegerLiteral> {
        let inst = &function[id];
        inst.opcode.is_cast().then_some(())?;
        let [Operand { ty: Type::Int(bits @ ..=128), value, .. }] = *function.operands(id) else {
            return None;
        };
        let (value, cast) = (function.integer(value)?, Some(inst.opcode));
        let is_plain = is_free_cast(inst.opcode, inst.ty) && inst.flags == Flags::NONE;
        is_plain.then_some(IntegerLiteral { bits, value, cast })
    }
}

/// Whether a cast of a literal costs no instruction, because the back end folds it into the literal.
fn is_free_cast(cast: Opcode, to: Type) -> bool {
    matches!(
        (cast, to),
        (Opcode::IntToPtr, Type::Ptr | Type::TypedPtr(_))
            | (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, Type::Int(_))
    )
}
