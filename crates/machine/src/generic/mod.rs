//! Target-independent pricing, which every target inherits.
//!
//! The input is an [`Operation`] and a [`Target`], and the output is a [`Price`]. An operation that
//! the target has no rule for is rewritten into simpler ones, as a back end would legalize it, and
//! those are priced in turn. What cannot be rewritten gets an estimate. On a 32-bit machine:
//!
//! ```text
//! udiv i32 %x, 16   is priced as   lshr i32 %x, 4
//! xor i64 %x, %y    is priced as   two of xor i32
//! ```

mod cast;
mod divide;
mod expand;
mod legal;
mod literal;
mod magic;
mod memory;
mod promote;
mod vector;

pub(crate) use literal::{constant_bytes, repeated_unit};
pub use memory::unroll_limit;

use crate::Cast::Extend;
use crate::Opcode::*;
use crate::Operand::{Constant, Lanes, Register};
use crate::Sign::Unsigned;
use crate::price::SharedConstant;
use crate::{Arithmetic, Imm, Legalization, Opcode, Operand, Operation, Price, Role, Target, Type};

/// What `operation` costs on `target`. Copies between registers are not counted.
///
/// The operation is simplified first: an unsigned division by 16 is a shift. If the target has no
/// [`rule`](Target::rule) for the result, it is rewritten, and the pieces are priced.
///
/// | Without a rule | Becomes |
/// |---|---|
/// | A narrow integer | The wider operation, with extensions only where the upper bits matter |
/// | An integer or vector wider than a register | The operation on each part, with carries and funnel shifts |
/// | A vector operation that the machine lacks | Lane extracts, scalar operations and lane inserts |
/// | A constant operand | [`literal`](Target::literal), [`build`](Target::build) and the register form |
/// | Division by a constant | Shifts and an add, or a multiplication by the real magic number |
/// | A reduction | A tree of permutes and steps, or a step for each lane if rounding fixes the order |
/// | A conversion between vectors | Steps that double or halve the lanes' width |
/// | An address | The cheapest split between an addressing mode and arithmetic |
/// | Floating point without hardware | A library call, as an estimate |
/// | Anything else | One instruction for each register, as an estimate |
///
/// ```
/// use consthoist_target::{Opcode, Operand, Operation, Sign, Type, by_name, price};
///
/// let divide = Operation::new(Opcode::Div(Sign::Signed), Type::integer(32));
/// let arm = by_name("aarch64")?;
/// let count = |operand| price(&*arm, divide.with(operand)).cost().instructions;
/// assert_eq!(count(Operand::Register), 1);
/// assert_eq!(count(Operand::Constant(16)), 4);
/// assert_eq!(count(Operand::Constant(10)), 5);
/// # Ok::<(), consthoist_target::UnknownTarget>(())
/// ```
pub fn price(target: &dyn Target, operation: Operation<'_>) -> Price {
    let Some(operation) = simplified(operation) else { return Price::FREE };
    let on = Pricer::new(target, operation.ty);
    if operation.is_extended
        && matches!(operation.opcode, Cast(Extend(_), ..32))
        && on.is_one_register_integer()
    {
        return Price::FREE;
    }
    if needs_library(target, operation) {
        return on.library_call();
    }
    target.rule(operation).unwrap_or_else(|| rewritten(on, operation))
}

/// The price of both operations, if `target` folds `feeder` into `user`, which must be the only
/// reader of its result.
///
/// ```
/// use consthoist_target::{Opcode, Operation, Type, by_name, price_fused};
///
/// let [load, add] = [Opcode::Load, Opcode::Add].map(|op| Operation::new(op, Type::integer(64)));
/// assert_eq!(price_fused(&*by_name("s390x")?, load, add).unwrap().cost().instructions, 1);
/// assert_eq!(price_fused(&*by_name("riscv64")?, load, add), None);
/// # Ok::<(), consthoist_target::UnknownTarget>(())
/// ```
pub fn price_fused(
    target: &dyn Target,
    feeder: Operation<'_>,
    user: Operation<'_>,
) -> Option<Price> {
    let (feeder, user) = (simplified(feeder)?, simplified(user)?);
    let is_same_in_each_part = |operation: Operation<'_>| {
        operation.ty == user.ty && matches!(operation.operand, Register | Constant(_))
    };
    match user.ty.legalize(target) {
        Legalization::Split(part, count)
            if [feeder, user].into_iter().all(is_same_in_each_part) =>
        {
            Some(target.fuse(feeder.on(part), user.on(part))? * count)
        }
        step if user.ty.is_vector() && step != Legalization::Legal => None,
        _ => target.fuse(feeder, user),
    }
}

/// The operation in its simplest form, or `None` if it is a no-op.
fn simplified(mut operation: Operation<'_>) -> Option<Operation<'_>> {
    if let Cast(cast, from) = &mut operation.opcode {
        *from = Type::integer(*from).bits;
        operation.ty.is_float &= !matches!(cast, Extend(_));
    }
    let Operation { opcode, ty, operand, .. } = operation;
    if matches!(opcode, Cast(Extend(_), from) if from >= ty.bits) {
        return None;
    }
    let value = match operand {
        Constant(value) => ty.signed(value),
        Lanes([first, rest @ ..]) if !ty.is_vector() || rest.iter().all(|lane| lane == first) => {
            ty.signed(*first)
        }
        Lanes([]) => return Some(operation.with(Register)),
        _ => return Some(operation),
    };
    let is_power = ty.unsigned(value).is_power_of_two();
    let log = value.trailing_zeros().into();
    let (opcode, operand) = match (opcode, value) {
        (Add | Sub | Or | Xor | Shl | Shr(_) | Rotate | Funnel, 0) => return None,
        (Mul | Div(_), 1) | (And, -1) => return None,
        (Shl | Shr(_), amount) if !(0..ty.bits.into()).contains(&amount) => return None,
        (And | Mul, 0) | (Rem(_), 1) => (Literal(Role::Assigned), Constant(0)),
        (Xor, -1) => (Not, Register),
        (Mul, -1) => (Negate, Register),
        (Sub, _) => (Add, Constant(ty.signed(value.wrapping_neg()))),
        (Mul, _) if is_power => (Shl, Constant(log)),
        (Div(Unsigned), _) if is_power => (Shr(Unsigned), Constant(log)),
        (Rem(Unsigned), _) if is_power => (And, Constant(ty.signed(value.wrapping_sub(1)))),
        _ => (opcode, Constant(value)),
    };
    Some(Operation { opcode, operand, ..operation })
}

fn needs_library(target: &dyn Target, operation: Operation<'_>) -> bool {
    let Operation { opcode, ty, operand, .. } = operation;
    let lacks = |arithmetic| target.calls_library(arithmetic, ty.bits);
    match opcode {
        _ if ty.is_vector() => false,
        Mul => operand == Register && lacks(Arithmetic::Multiply),
        Div(_) | Rem(_) => operand == Register && lacks(Arithmetic::Divide),
        FAdd | FMul | FDiv | FMulAdd | FMinMax | Sqrt | Compare(..) => {
            ty.is_float && lacks(Arithmetic::Float)
        }
        Cast(cast, from) => cast::needs_library(target, cast, from, ty.bits),
        _ => false,
    }
}

/// Prices an operation that the target has no rule for, by rewriting it into simpler ones.
fn rewritten(on: Pricer<'_>, operation: Operation<'_>) -> Price {
    match operation.opcode {
        Symbol(role, id) => literal::symbol(on, role, id, operation.operand),
        Literal(role) if on.is_one_register_integer() => {
            literal::integer(on, role, operation.operand)
        }
        Cast(cast, from) => cast::price(on, operation, cast, from),
        Pointer(address) => memory::pointer(on, address),
        Access(address) => memory::access(on, address),
        LoadInterleaved(factor) => memory::interleaved(on, Load, factor),
        StoreInterleaved(factor) => memory::interleaved(on, Store, factor),
        Extract(lane) | Insert(lane) => vector::lane(on, operation, lane),
        Shuffle(mask) => vector::shuffle(on, mask),
        Reduce(step) => vector::reduce(on, *step),
        ReduceInOrder(step) => on.op(ExtractAll) + on.element().op(*step) * on.ty.lanes,
        Switch(cases) => legal::switch(on, cases),
        Call if on.ty.is_vector() => vector::scalarize(on, operation),
        Call | Jump | Branch | Return if on.ty != on.word().ty => on.word().op(operation.opcode),
        _ => legalized(on, operation),
    }
}

/// Prices an operation by applying the first legalization step for its type.
fn legalized(on: Pricer<'_>, operation: Operation<'_>) -> Price {
    match on.ty.legalize(on.target) {
        Legalization::Legal => legal::price(on, operation),
        Legalization::Promote(wide) => promote::price(on, operation, wide),
        Legalization::Expand(_, count) => expand::price(on, operation, count),
        Legalization::Soften => on.price(softened(operation)),
        Legalization::Widen(wide) => on.price(operation.on(wide)).estimate(),
        Legalization::Split(part, count) => vector::split(on, operation, part, count),
        Legalization::Scalarize => vector::scalarize(on, operation),
    }
}

/// Turns a soft-float operation that needs no library call into an integer operation on the bits.
fn softened(operation: Operation<'_>) -> Operation<'_> {
    let ty = operation.ty.integers(operation.ty.bits);
    let sign = i128::MIN >> 128_u32.saturating_sub(ty.bits);
    match operation.opcode {
        FNegate => Operation::new(Xor, ty).with(Constant(sign)),
        FAbs => Operation::new(And, ty).with(Constant(!sign)),
        _ => operation.on(ty),
    }
}

/// A target and a type, with shorthands for pricing operations on that type.
///
/// Rules use it to spell out instruction sequences. The variable is called `on`, for the type that
/// is operated on: `on.by(Shl, 3) + on.op(Add)` is a shift by 3 followed by a register add.
#[derive(Clone, Copy)]
pub(crate) struct Pricer<'t> {
    pub(crate) target: &'t dyn Target,
    pub(crate) ty: Type,
}

impl<'t> Pricer<'t> {
    pub(crate) fn new(target: &'t dyn Target, ty: Type) -> Pricer<'t> {
        Pricer { target, ty }
    }

    /// A pricer for `ty` on the same target.
    pub(crate) fn of(self, ty: Type) -> Pricer<'t> {
        Pricer { ty, ..self }
    }

    /// A pricer for one lane of the type.
    pub(crate) fn element(self) -> Pricer<'t> {
        self.of(self.ty.element())
    }

    /// A pricer for integers as wide as a register.
    pub(crate) fn word(self) -> Pricer<'t> {
        self.of(Type::integer(self.target.registers().bits))
    }

    pub(crate) fn price(self, operation: Operation<'_>) -> Price {
        price(self.target, operation)
    }

    /// The price of `opcode` with all operands in registers.
    pub(crate) fn op(self, opcode: Opcode<'_>) -> Price {
        self.with(opcode, Register)
    }

    /// The price of `opcode` with the constant `value` as its second operand.
    pub(crate) fn by(self, opcode: Opcode<'_>, value: impl Into<i128>) -> Price {
        self.with(opcode, Constant(value.into()))
    }

    /// The price of `opcode` with this second operand.
    pub(crate) fn with(self, opcode: Opcode<'_>, operand: Operand<'_>) -> Price {
        self.price(Operation::new(opcode, self.ty).with(operand))
    }

    /// The price of materializing `operand` for an instruction that cannot encode it. Free if the
    /// operand is not constant.
    pub(crate) fn constant(self, operand: Operand<'_>) -> Price {
        if operand.is_constant() { self.with(Literal(Role::Other), operand) } else { Price::FREE }
    }

    /// Charges `build` for the first use of a vector or floating-point constant, and nothing for
    /// later uses.
    pub(crate) fn shared(self, constant: Operand<'_>, build: Price) -> Price {
        Price::shared(SharedConstant::Bytes(constant_bytes(self.ty, constant)), build.cost())
    }

    /// The price of `feeder` with this operand, followed by `user` on its result. The two are fused
    /// if the target can fuse them.
    pub(crate) fn chain(self, feeder: Opcode<'_>, operand: Operand<'_>, user: Opcode<'_>) -> Price {
        let user = Operation::new(user, self.ty);
        let feeder = Operation::new(feeder, self.ty).with(operand);
        price_fused(self.target, feeder, user)
            .unwrap_or_else(|| self.price(feeder) + self.price(user))
    }

    /// Whether the target has its own rule for `opcode` with register operands.
    fn has_rule(self, opcode: Opcode<'_>) -> bool {
        self.has_rule_with(opcode, Register)
    }

    fn has_rule_with(self, opcode: Opcode<'_>, operand: Operand<'_>) -> bool {
        self.target.rule(Operation::new(opcode, self.ty).with(operand)).is_some()
    }

    fn is_one_register_integer(self) -> bool {
        !self.ty.is_float && !self.ty.is_vector() && self.ty.bits <= self.word().ty.bits
    }

    /// An estimate of one instruction, as long as the one that materializes a small number.
    fn estimated_instruction(self) -> Price {
        Price::from(self.target.build(Imm::new(1, self.word().ty.bits)).cost).estimate()
    }

    fn library_call(self) -> Price {
        self.word().op(Call).estimate()
    }
}
