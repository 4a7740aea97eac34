//! Reads the constant behind an operand, for collecting and rewriting alike.

use consthoist_ir::{self as ir, Flags, Function, InstId, Module, Opcode, Operand, Type, Value};

use crate::Constant;

/// What every base's name starts with.
pub(crate) const BASE_NAME: &str = "const";

/// Whether `inst` is a base that this pass or LLVM's has made.
pub(crate) fn is_base(module: &Module, function: &Function, inst: InstId) -> bool {
    let (Opcode::BitCast, [operand]) = (function[inst].opcode, function.operands(inst)) else {
        return false;
    };
    let is_named = || {
        let name = module.name(function[inst].name);
        name.strip_prefix(BASE_NAME).is_some_and(|rest| {
            rest.trim_start_matches(".seed").bytes().all(|byte| byte.is_ascii_digit())
        })
    };
    operand.ty == function[inst].ty && Source::of(module, function, operand).is_some() && is_named()
}

/// The constant behind an operand, and what stands between the two.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub(crate) constant: Constant,
    pub(crate) form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// The operand is the constant.
    Plain,
    /// A cast instruction or expression converts it to the operand's type.
    Cast(Opcode),
    /// A `getelementptr` expression with these flags adds an offset of this width to a symbol.
    Offset(Flags, u32),
}

impl Source {
    pub(crate) fn of(module: &Module, function: &Function, operand: &Operand) -> Option<Source> {
        let symbol = |id: ir::GlobalId, offset, form| {
            // Each thread has its own address for a thread-local symbol.
            let is_fixed = operand.ty == Type::Ptr && !module[id].is_thread_local;
            is_fixed
                .then_some(Source { constant: Constant::Symbol { id: id.index(), offset }, form })
        };
        let source = match (operand.value, operand.ty) {
            (Value::Inst(inst), _) => cast_literal(function, inst)?,
            (Value::Global(id), _) => symbol(id, 0, Form::Plain)?,
            (Value::Const(id), _) => match function[id] {
                ir::Constant::Offset { symbol: id, offset, bits, flags } => {
                    symbol(id, offset, Form::Offset(flags, bits))?
                }
                ir::Constant::Cast { opcode, bits, value } => {
                    cast(opcode, Constant::int(value, bits), operand.ty)?
                }
                _ => Source { constant: integer(function, operand)?, form: Form::Plain },
            },
            _ => Source { constant: integer(function, operand)?, form: Form::Plain },
        };
        Some(source)
    }

    /// A wide integer whose upper part is zero needs only one register, and the back end should go on
    /// knowing that.
    pub(crate) fn narrowed(self, register_bits: u32) -> Source {
        match (self.constant, self.form) {
            (Constant::Int { bits, value }, Form::Plain)
                if bits > register_bits && value >> register_bits.min(64) == 0 =>
            {
                Source {
                    constant: Constant::int(value, register_bits),
                    form: Form::Cast(Opcode::ZExt),
                }
            }
            _ => self,
        }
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
    is_transparent.then_some(Source { constant, form: Form::Cast(opcode) })
}
