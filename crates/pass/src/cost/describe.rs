//! Translates the IR instructions that correspond to a single operation of the cost model.

use consthoist_ir::{self as ir, InstId, Opcode as Ir, Value};
use consthoist_target::Sign::{Signed, Unsigned};
use consthoist_target::{Cast, Consumer, Opcode, Operand, Operation, Type};

use super::Context;
use crate::classify::{arithmetic, is_symmetric, predicate};

/// An [`Operation`] that owns the values of its constant operand.
pub(super) struct OwnedOperation {
    operation: Operation<'static>,
    /// The index of the IR operand that the operation holds as a constant, and its value.
    constant: Option<(usize, Vec<i128>)>,
}

impl OwnedOperation {
    pub(super) fn operation(&self) -> Operation<'_> {
        match &self.constant {
            Some((_, values)) => self.operation.with(Operand::Lanes(values)),
            None => self.operation,
        }
    }

    /// Whether the operation's price includes the IR operand at this index.
    pub(super) fn covers(&self, operand: usize) -> bool {
        self.constant.as_ref().is_some_and(|(index, _)| *index == operand)
    }
}

impl Context<'_> {
    /// The operation that instruction `id` performs, or `None` if it is not exactly one operation.
    pub(super) fn describe(&self, id: InstId) -> Option<OwnedOperation> {
        let (inst, operands) = (&self.function[id], self.function.operands(id));
        let result = self.machine_type(inst.ty);
        let first = self.machine_type(operands.first()?.ty);
        let is_constant = |index: usize| self.constant_values(&operands[index]).is_some();
        let second = || Some(usize::from(!(is_symmetric(inst.opcode) && is_constant(0))));
        let lane = |index: usize| self.function.integer(operands[index].value)?.try_into().ok();
        if inst.ty == ir::Type::Other {
            return None;
        }
        let (opcode, ty, constant_operand) = match inst.opcode {
            Ir::Sub if self.constant_values(&operands[0]).is_some_and(|values| values == [0]) => {
                (Opcode::Negate, result, Some(0))
            }
            Ir::ICmp | Ir::FCmp => {
                (Opcode::Compare(predicate(inst), self.consumer(id)), first, second())
            }
            Ir::FNeg => (Opcode::FNegate, result, None),
            Ir::Load => (Opcode::Load, result, None),
            Ir::Store => (Opcode::Store, first, Some(0)),
            Ir::ExtractElement => (Opcode::Extract(lane(1)), first, Some(1)),
            Ir::InsertElement if self.starts_splat(id) => (Opcode::Splat, result, Some(2)),
            Ir::InsertElement => (Opcode::Insert(lane(2)), result, Some(2)),
            Ir::Call => self.intrinsic_operation(id)?,
            opcode if opcode.is_cast() => {
                (Opcode::Cast(cast(opcode, first, result)?, first.bits()), result, None)
            }
            opcode => (arithmetic(opcode)?, result, second()),
        };

        let mut operation = Operation::new(opcode, ty);
        operation.is_extended = match opcode {
            // The producer of a byte or halfword may have extended it with the other signedness.
            Opcode::Cast(Cast::Extend(sign), from) if from != 32 => {
                from == 1 && sign == Unsigned && self.is_extended(&operands[0])
            }
            _ => operands.iter().all(|operand| self.is_extended(operand)),
        };
        let constant_operand =
            constant_operand.and_then(|index| Some((index, operands.get(index)?)));
        if constant_operand.is_some_and(|(_, operand)| self.is_splat(operand.value))
            && inst.opcode.is_binary()
        {
            operation.operand = Operand::Uniform;
        }
        let mut constant = constant_operand
            .and_then(|(index, operand)| Some((index, self.constant_values(operand)?)));
        // The opcode already accounts for the constant operand of these.
        if let (
            Opcode::Negate | Opcode::Splat | Opcode::Extract(_) | Opcode::Insert(_),
            Some((_, values)),
        ) = (opcode, &mut constant)
        {
            values.clear();
        }
        Some(OwnedOperation { operation, constant })
    }

    /// What consumes a comparison's result: only branches, only selects, or a register.
    pub(super) fn consumer(&self, compare: InstId) -> Consumer {
        let opcode = |inst: InstId| self.function[inst].opcode;
        if self.users.are_all(compare, |site| opcode(site.inst) == Ir::Br)
            || self.users.only(compare).is_some_and(|user| self.is_double_branch(user))
        {
            Consumer::Branch
        } else if self
            .users
            .are_all(compare, |site| opcode(site.inst) == Ir::Select && site.operand == 0)
        {
            Consumer::Select
        } else {
            Consumer::Value
        }
    }

    /// Whether `inst` is an and, or or select of two comparisons that only feeds a branch. The back
    /// end turns that into two branches.
    pub(super) fn is_double_branch(&self, inst: InstId) -> bool {
        let function = self.function;
        let is_compare = |operand: &&ir::Operand| {
            function.definition(operand.value).is_some_and(|(id, inst)| {
                matches!(inst.opcode, Ir::ICmp | Ir::FCmp) && self.users.only(id).is_some()
            })
        };
        let variables = || {
            function.operands(inst).iter().filter(|operand| !matches!(operand.value, Value::Int(_)))
        };
        matches!(function[inst].opcode, Ir::And | Ir::Or | Ir::Select)
            && self.users.only(inst).is_some_and(|user| function[user].opcode == Ir::Br)
            && variables().count() == 2
            && variables().all(|operand| is_compare(&operand))
    }
}

/// The cost model's conversion for an IR cast, or `None` if the cast is a no-op.
fn cast(opcode: Ir, from: Type, to: Type) -> Option<Cast> {
    let is_general = |ty: Type| !ty.is_float() && !ty.is_vector();
    Some(match opcode {
        Ir::SExt => Cast::Extend(Signed),
        Ir::SiToFp => Cast::ToFloat(Signed),
        Ir::UiToFp => Cast::ToFloat(Unsigned),
        Ir::FpToSi => Cast::ToInteger(Signed),
        Ir::FpToUi => Cast::ToInteger(Unsigned),
        Ir::FpExt | Ir::FpTrunc => Cast::Resize,
        Ir::BitCast => (is_general(from) != is_general(to)).then_some(Cast::Transfer)?,
        _ if from.bits() < to.bits() => Cast::Extend(Unsigned),
        _ => (from.bits() > to.bits()).then_some(Cast::Truncate)?,
    })
}
