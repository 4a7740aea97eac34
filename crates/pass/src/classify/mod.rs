//! Classifies LLVM instructions: the role in which each operand is used, and whether an instruction
//! becomes a call. The hoisting pass and the cost report share this code, which computes no costs.
//!
//! The input is an instruction, or one of its operands as a [`Site`]. The output is in the cost
//! model's terms: a [`Role`], an opcode or an [`Intrinsic`].
//!
//! ```text
//! %d = sub i32 100, %x      ; 100 is a Role::Minuend
//! store i32 7, ptr @g       ; 7 is Role::Stored, and @g a Role::Address of 4 bytes
//! %q = sdiv i64 %a, %b      ; a library call on a 32-bit target
//! ```

mod intrinsic;
mod operation;

use consthoist_ir::{self as ir, Flags, Function, InstId, Module, Opcode, Predicate, Type, Value};
use consthoist_target::{self as target, Access, Arithmetic, Consumer, Order, Role, Target};
pub(crate) use intrinsic::{Intrinsic, is_register_instruction};
pub(crate) use operation::{arithmetic, is_symmetric, predicate};

use crate::{Site, fitted};

/// The role of the operand at `site`. `None` for an operand that is never in a register, such as a
/// callee or a `getelementptr` index.
#[inline]
pub(crate) fn role(module: &Module, function: &Function, site: Site) -> Option<Role> {
    let (inst, operands) = (&function[site.inst], function.operands(site.inst));
    let address = |ty| {
        let bytes = module.size_of(ty).and_then(|bytes| bytes.try_into().ok());
        bytes.map_or(Role::Other, |bytes| Role::Address(Access { bytes }))
    };
    Some(match (inst.opcode, site.operand) {
        (Opcode::Sub, 0) => Role::Minuend,
        (Opcode::ICmp, index) if is_mirrored_sign_test(inst.predicate?, operands[index].value) => {
            Role::Compare(Order::Equality)
        }
        (Opcode::ICmp, _) => target::Opcode::Compare(predicate(inst), Consumer::Branch).role(),
        (opcode, index) if opcode.is_binary() && (index == 1 || is_symmetric(opcode)) => {
            arithmetic(opcode).map_or(Role::Other, target::Opcode::role)
        }
        (Opcode::Select, 1 | 2) | (Opcode::Phi | Opcode::BitCast, _) => Role::Assigned,
        (Opcode::Switch, 2..) => Role::Case,
        (Opcode::Ret, _) => Role::Argument,
        (Opcode::Load, _) => address(inst.ty),
        (Opcode::Store, 1) => address(operands[0].ty),
        (Opcode::Store, _) => Role::Stored,
        (Opcode::GetElementPtr, 1..) | (Opcode::ShuffleVector, 2) => return None,
        (Opcode::Alloca | Opcode::LandingPad, _) => return None,
        (opcode, 0) if opcode.is_call() => return None,
        (opcode, index) if opcode.is_call() => match Intrinsic::of(module, function, site.inst) {
            None => Role::Argument,
            Some(Intrinsic::NoCode) => return None,
            // The `i1` flag arguments of `abs`, `memcpy` and the like.
            Some(_) if operands[index].ty == Type::BOOL => return None,
            Some(Intrinsic::Checked(target::Opcode::Add) | Intrinsic::Saturating) => Role::Add,
            Some(Intrinsic::Checked(target::Opcode::Sub)) if index == 2 => Role::Add,
            Some(Intrinsic::Single(target::Opcode::Funnel)) if index == 3 => Role::ShiftAmount,
            Some(_) => Role::Other,
        },
        _ => Role::Other,
    })
}

/// Whether the comparison is `x > 1` or `x < -1`, or the negation of one. Targets treat a signed
/// comparison with 1 or -1 as free, because `x < 1` and `x > -1` compare with zero. These mirror
/// images do not, so they need the constant as an equality test would.
fn is_mirrored_sign_test(predicate: Predicate, literal: Value) -> bool {
    use Predicate::{Sge, Sgt, Sle, Slt};
    matches!((predicate, literal), (Sgt | Sle, Value::Int(1)) | (Slt | Sge, Value::Int(-1)))
}

/// Whether `call` runs inline assembly.
pub(crate) fn is_assembly(function: &Function, call: InstId) -> bool {
    let callee = function.operands(call).first().map(|callee| callee.value);
    matches!(callee, Some(Value::Const(id)) if function[id] == ir::Constant::Assembly)
}

/// Whether `callee` is `memcmp` or `bcmp`, which a back end may expand in place.
pub(crate) fn compares_memory(module: &Module, callee: Value) -> bool {
    matches!(callee, Value::Global(id) if matches!(module.text(module[id].name), b"memcmp" | b"bcmp"))
}

/// The length in bytes of a `memcpy`, `memmove` or `memset`, if it is constant and short enough to
/// be expanded into loads and stores of `bits` bits.
pub(crate) fn inline_length(function: &Function, call: InstId, bits: u32) -> Option<u32> {
    let length = function.integer(function.operands(call).get(3)?.value)?;
    u32::try_from(length).ok().filter(|&bytes| bytes <= fitted::LONGEST_INLINE_COPY * bits / 8)
}

/// Whether the instruction becomes a call, to a function or to the run-time library.
#[inline]
pub(crate) fn is_call(
    module: &Module,
    function: &Function,
    id: InstId,
    target: &dyn Target,
) -> bool {
    use Opcode::*;
    let is_plain =
        matches!(function[id].opcode, Load | Store | GetElementPtr | Br | ICmp | Phi | Add);
    !is_plain && becomes_call(module, function, id, target)
}

fn becomes_call(module: &Module, function: &Function, id: InstId, target: &dyn Target) -> bool {
    use Opcode::*;
    let (inst, operands) = (&function[id], function.operands(id));
    let is_soft_float = || {
        let mut types = operands.iter().map(|operand| operand.ty).chain([inst.ty]);
        types.any(
            |ty| matches!(ty, Type::Float(bits) if target.calls_library(Arithmetic::Float, bits)),
        )
    };
    let by_library = |arithmetic| {
        let is_shift =
            function.integer(operands[1].value).is_some_and(|value| value.count_ones() == 1);
        matches!(inst.ty, Type::Int(bits) if !is_shift && target.calls_library(arithmetic, bits))
    };
    match inst.opcode {
        Mul => by_library(Arithmetic::Multiply),
        UDiv | SDiv | URem | SRem => by_library(Arithmetic::Divide),
        FRem => true,
        FAdd | FSub | FMul | FDiv | FCmp => is_soft_float(),
        FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => is_soft_float(),
        Call | Invoke | CallBr => match Intrinsic::of(module, function, id) {
            None => !inst.flags.has(Flags::MUSTTAIL) && !is_assembly(function, id),
            Some(Intrinsic::Copy | Intrinsic::Fill) => {
                inline_length(function, id, target.registers().bits).is_none()
            }
            Some(Intrinsic::Library) => true,
            Some(Intrinsic::NoCode | Intrinsic::Single(target::Opcode::FAbs)) => false,
            Some(_) => is_soft_float(),
        },
        _ => false,
    }
}
