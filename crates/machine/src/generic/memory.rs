//! Address arithmetic, interleaved access and the limit on stores in a loop.

use super::Pricer;
use crate::Opcode::{self, Add, Mul, Permute};
use crate::Operand::Constant;
use crate::{Access, Address, Imm, Price, Target, Type};

/// Prices computing the address into a register.
pub(super) fn pointer(on: Pricer<'_>, Address { scale, offset }: Address) -> Price {
    let word = on.word();
    word.chain(Mul, Constant(scale.into()), Add).when(scale != 0) + word.by(Add, offset)
}

/// Prices the cheapest split of an address between the addressing mode and explicit arithmetic.
pub(super) fn access(on: Pricer<'_>, Address { scale, offset }: Address) -> Price {
    let access = Access { bytes: on.ty.bytes() };
    let word = on.word();
    let computed = |scale, offset| word.op(Opcode::Pointer(Address { scale, offset }));
    let indexed = |scale, offset| on.target.indexed(access, Address { scale, offset });
    let with_offset_field = |encoded: i64| {
        Some(computed(scale, offset.wrapping_sub(encoded)) + on.target.offset(access, encoded)?)
    };
    let modes = [
        with_offset_field(offset),
        // Offset fields commonly have twelve bits, with or without a sign.
        with_offset_field(offset & 0xfff),
        with_offset_field(Imm::new(offset, 12).signed()),
        indexed(scale, offset).filter(|_| scale > 0).map(Price::from),
        indexed(1, offset).filter(|_| scale > 0).map(|extra| word.by(Mul, scale) + extra),
        indexed(scale, 0).filter(|_| scale > 0).map(|extra| word.by(Add, offset) + extra),
        // The offset can be the index.
        indexed(1, 0)
            .map(|extra| computed(scale, 0) + word.constant(Constant(offset.into())) + extra),
    ];
    let cheapest = modes.into_iter().flatten().reduce(Price::or);
    cheapest.into_iter().fold(computed(scale, offset), |plain, mode| mode.or(plain))
}

/// Estimates an interleaved access: a plain access for each vector, and a permute for each other
/// vector that it exchanges lanes with.
pub(super) fn interleaved(on: Pricer<'_>, access: Opcode<'_>, factor: u32) -> Price {
    let sources = factor.min(on.ty.lanes).max(2);
    ((on.op(access) + on.op(Permute) * (sources - 1)) * factor).estimate()
}

/// How many copies of a loop's body the target wants at most, given the types that the body
/// stores. `None` means that the stores set no limit.
///
/// ```
/// use consthoist_target::{Type, by_name, unroll_limit};
///
/// let stores = [Type::integer(64), Type::integer(32).vector(8)];
/// assert_eq!(unroll_limit(&*by_name("s390x")?, stores), Some(4));
/// assert_eq!(unroll_limit(&*by_name("aarch64")?, stores), None);
/// # Ok::<(), consthoist_target::UnknownTarget>(())
/// ```
pub fn unroll_limit(target: &dyn Target, stores: impl IntoIterator<Item = Type>) -> Option<u32> {
    let limit = target.store_limit()?;
    let each = stores.into_iter().map(|ty| Pricer::new(target, ty).op(Opcode::Store));
    Some(limit.checked_div(each.sum::<Price>().cost().instructions)?.max(1))
}
