//! Reads the constant behind an operand, for collecting and rewriting alike.

use consthoist_ir::{
    self as ir, Flags, Function, GlobalId, InstId, Module, Opcode, Operand, Type, Value,
};

use crate::{Constant, limits};

/// What every base's name starts with.
pub(crate) const BASE_NAME: &str = "const";

/// Whether `inst` is a base that this pass or LLVM's has made.
pub(crate) fn is_base(module: &Module, function: &Function, inst: InstId) -> bool {
    let is_named = || {
        let name = module.name(function[inst].name);
        name.strip_prefix(BASE_NAME).is_some_and(|rest| {
            rest.trim_start_matches(".seed").bytes().all(|byte| byte.is_ascii_digit())
        })
    };
    matches!(function[inst].name, ir::Name::Text(_))
        && match (function[inst].opcode, function.operands(inst)) {
            (Opcode::BitCast, [operand]) => {
                is_named()
                    && operand.ty == function[inst].ty
                    && Source::of(module, function, operand).is_some()
            }
            (Opcode::Sub | Opcode::GetElementPtr, [_, offset]) => {
                is_named() && function.integer(offset.value).is_some()
            }
            (Opcode::Call, _) => is_named() && module.barrier(function, inst).is_some(),
            _ => false,
        }
}

/// What an operand is, once the instructions that only adjust a constant are seen through.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// An integer, and the cast that converts it to the operand's type.
    Integer(Constant, Option<Opcode>),
    /// An offset from a symbol, with the flags and index width of the expression that adds it.
    Symbol(GlobalId, i64, Option<(Flags, u32)>),
    /// An offset from a pointer that is not a constant.
    Field(Operand, i64),
}

impl Source {
    pub(crate) fn of(module: &Module, function: &Function, operand: &Operand) -> Option<Source> {
        let (root, offset) = without_offsets(module, function, operand);
        let direct = Source::direct(module, function, root);
        if std::ptr::eq(root, operand) {
            return direct;
        }
        match (direct, root.value) {
            (Some(Source::Symbol(id, first, _)), _) => {
                Some(Source::Symbol(id, first.checked_add(offset)?, None))
            }
            (Some(Source::Integer(Constant::Int { bits: bits @ ..=64, value }, cast)), _) => {
                // While the sum does not wrap, the width of a pointer does not matter.
                let sum = (value & ((1 << bits) - 1)) + i128::from(offset);
                (sum >> bits == 0).then(|| Source::Integer(Constant::int(sum, bits), cast))
            }
            (None, Value::Inst(_) | Value::Param(_)) => Some(Source::Field(*root, offset)),
            _ => None,
        }
    }

    fn direct(module: &Module, function: &Function, operand: &Operand) -> Option<Source> {
        let symbol = |id: GlobalId, offset, spelling| {
            // Each thread has its own address for a thread-local symbol.
            let is_fixed = operand.ty == Type::Ptr && !module[id].is_thread_local;
            is_fixed.then_some(Source::Symbol(id, offset, spelling))
        };
        match operand.value {
            Value::Inst(inst) => cast_literal(function, inst),
            Value::Global(id) => symbol(id, 0, None),
            Value::Const(id) => match function[id] {
                ir::Constant::Offset { symbol: id, offset, bits, flags } => {
                    symbol(id, offset, Some((flags, bits)))
                }
                ir::Constant::Cast { opcode, bits, value } => {
                    cast(opcode, Constant::int(value, bits), operand.ty)
                }
                _ => Some(Source::Integer(integer(function, operand)?, None)),
            },
            _ => Some(Source::Integer(integer(function, operand)?, None)),
        }
    }

    /// A wide integer whose upper part is zero needs only one register, and the back end should go on
    /// knowing that.
    pub(crate) fn narrowed(self, register_bits: u32) -> Source {
        match self {
            Source::Integer(Constant::Int { bits, value }, None)
                if bits > register_bits && value >> register_bits.min(64) == 0 =>
            {
                Source::Integer(Constant::int(value, register_bits), Some(Opcode::ZExt))
            }
            _ => self,
        }
    }
}

/// The pointer that `operand` is a constant distance from, and that distance.
pub(crate) fn without_offsets<'f>(
    module: &Module,
    function: &'f Function,
    mut operand: &'f Operand,
) -> (&'f Operand, i64) {
    let mut total = 0_i32;
    for _ in 0..limits::OFFSET_CHAIN {
        let Value::Inst(inst) = operand.value else { break };
        // Within 32 bits, the sum is the same at any width of index.
        let sum =
            offset_of(module, function, inst).and_then(|it| total.checked_add(it.try_into().ok()?));
        let Some(sum) = sum else { break };
        (operand, total) = (&function.operands(inst)[0], sum);
    }
    (operand, total.into())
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

fn integer(function: &Function, operand: &Operand) -> Option<Constant> {
    let Type::Int(bits @ ..=128) = operand.ty else { return None };
    Some(Constant::int(function.integer(operand.value)?, bits))
}

#[inline(always)]
pub(crate) fn cast_literal(function: &Function, id: InstId) -> Option<Source> {
    let inst = &function[id];
    if !inst.opcode.is_cast()
        || inst.flags != Flags::NONE
        || matches!(function.operands(id)[0].value, Value::Inst(_))
    {
        return None;
    }
    cast(inst.opcode, integer(function, &function.operands(id)[0])?, inst.ty)
}

/// The casts that cost no instruction of their own, or that the back end folds into the literal.
fn cast(opcode: Opcode, constant: Constant, to: Type) -> Option<Source> {
    let is_transparent = matches!(
        (opcode, to),
        (Opcode::IntToPtr, Type::Ptr | Type::TypedPtr(_))
            | (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, Type::Int(_))
    );
    is_transparent.then_some(Source::Integer(constant, Some(opcode)))
}
