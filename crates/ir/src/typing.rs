//! The type rules of each opcode. Types that the IR does not model, such as scalable vectors, are
//! always accepted.

use crate::{Opcode, Operand, Type};

/// The number of lanes, or 0 for a scalar, and the type of each.
fn lanes(ty: Type) -> (u16, Type) {
    match ty {
        Type::Vector { lanes, lane } => (lanes, lane.into()),
        _ => (0, ty),
    }
}

/// Whether `opcode` is a cast that can convert `from` to `to`.
pub(crate) fn converts(opcode: Opcode, from: Type, to: Type) -> bool {
    use Opcode::*;
    use Type::{Float, Int};
    let ((from_lanes, from), (to_lanes, to)) = (lanes(from), lanes(to));
    let width = |lanes: u16, bits: u32| u64::from(lanes.max(1)) * u64::from(bits);
    match (opcode, from, to) {
        (_, Type::Other, _) | (_, _, Type::Other) => opcode.is_cast(),
        (BitCast, Int(from) | Float(from), Int(to) | Float(to)) => {
            width(from_lanes, from) == width(to_lanes, to)
        }
        (BitCast, ..) => {
            from.is_pointer() && to.is_pointer() && from_lanes.max(1) == to_lanes.max(1)
        }
        _ if from_lanes != to_lanes => false,
        (Trunc, Int(from), Int(to)) | (FpTrunc, Float(from), Float(to)) => from > to,
        (ZExt | SExt, Int(from), Int(to)) | (FpExt, Float(from), Float(to)) => from < to,
        (FpToUi | FpToSi, Float(_), Int(_)) | (UiToFp | SiToFp, Int(_), Float(_)) => true,
        (IntToPtr, Int(_), _) => to.is_pointer(),
        (PtrToInt | PtrToAddr, _, Int(_)) => from.is_pointer(),
        (AddrSpaceCast, ..) => from.is_pointer() && to.is_pointer(),
        _ => false,
    }
}

/// The first operand whose type `opcode` does not accept, and a description of the expected type.
#[inline(always)]
pub(crate) fn misfit(opcode: Opcode, operands: &[Operand]) -> Option<(&Operand, &'static str)> {
    use Opcode::*;
    let unless = |index: usize, fits: fn(Type) -> bool, wanted| {
        let operand = operands.get(index).filter(|it| it.ty != Type::Other && !fits(it.ty))?;
        Some((operand, wanted))
    };
    let is_integer = |ty| matches!(lanes(ty).1, Type::Int(_));
    match opcode {
        Load | CmpXchg | AtomicRmw => unless(0, Type::is_pointer, "ptr"),
        Store => unless(1, Type::is_pointer, "ptr"),
        Switch => unless(0, |ty| matches!(ty, Type::Int(_)), "integer"),
        ICmp => unless(
            0,
            |ty| matches!(lanes(ty).1, Type::Int(_)) || lanes(ty).1.is_pointer(),
            "integer or ptr",
        ),
        Select => unless(0, |ty| lanes(ty).1 == Type::BOOL, "i1"),
        GetElementPtr => (1..operands.len()).find_map(|index| unless(index, is_integer, "integer")),
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp => {
            unless(0, |ty| matches!(lanes(ty).1, Type::Float(_)), "floating point")
        }
        _ if opcode.is_binary() => unless(0, is_integer, "integer"),
        _ => None,
    }
}
