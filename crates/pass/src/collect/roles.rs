//! The allow-list: which operands may be rewritten, and what each is to its instruction.

use consthoist_ir::{
    self as ir, BlockId, Function, InstId, Module, Opcode, Predicate, Type, Value,
};
use consthoist_target::{Access, Order, Role};

use super::Source;
use super::shape::address_parts;
use crate::{Constant, Point, Site};

/// How many instructions apart two stores can be and still be expected to merge.
const MERGE_DISTANCE: usize = 8;

pub(super) struct Roles<'a> {
    module: &'a Module,
    function: &'a Function,
    register_bits: u32,
    /// The first step of the entry block that is below all its `alloca`s.
    after_allocas: usize,
}

impl<'a> Roles<'a> {
    pub(super) fn new(module: &'a Module, function: &'a Function, register_bits: u32) -> Roles<'a> {
        let last_alloca = function
            .body(BlockId::ENTRY)
            .iter()
            .rposition(|&inst| function[inst].opcode == Opcode::Alloca);
        Roles {
            module,
            function,
            register_bits,
            after_allocas: last_alloca.map_or(0, |step| step + 1),
        }
    }

    /// `None` if the operand must stay a literal.
    pub(super) fn of(&self, site: Site, at: Point, source: Source) -> Option<Role> {
        let (inst, operands) = (&self.function[site.inst], self.function.operands(site.inst));
        if operands[site.operand].pinned || at.block == 0 && at.step < self.after_allocas {
            return None;
        }
        let is_symbol = matches!(source.constant, Constant::Symbol { .. });
        Some(match (inst.opcode, site.operand) {
            (Opcode::Add, _) | (Opcode::Sub, 1) => Role::Add,
            (Opcode::Sub, _) => Role::Minuend,
            (Opcode::Mul, _) => Role::Mul,
            (Opcode::And, _) => Role::And,
            (Opcode::Or, _) => Role::Or,
            (Opcode::Xor, _) => Role::Xor,
            (Opcode::Shl | Opcode::LShr | Opcode::AShr, 0) => Role::Other,
            // A constant divisor becomes a multiplication, which a variable would prevent.
            (Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem, 0) => Role::Other,
            (Opcode::ICmp, _) => Role::Compare(order(inst.predicate?)),
            (Opcode::Select, 1 | 2) | (Opcode::Phi, _) => Role::Assigned,
            (Opcode::Ret, _) => Role::Argument,
            (Opcode::Load, _) => Role::Address(self.access(inst.ty)?),
            (Opcode::Store, 1) => Role::Address(self.access(operands[0].ty)?),
            (Opcode::Store, _) if is_symbol || !self.may_merge(site.inst, at) => Role::Stored,
            (Opcode::AtomicRmw | Opcode::CmpXchg, _) => Role::Other,
            (Opcode::GetElementPtr, 0) => Role::Other,
            (Opcode::Call | Opcode::Invoke, 1..) if self.is_ordinary_call(site.inst) => {
                Role::Argument
            }
            _ => return None,
        })
    }

    fn access(&self, ty: Type) -> Option<Access> {
        let bytes = u32::try_from(self.module.size_of(ty)?).ok()?;
        Some(Access { bytes })
    }

    /// Intrinsics and inline assembly may look at whether an argument is a literal.
    fn is_ordinary_call(&self, call: InstId) -> bool {
        let is_assembly = matches!(self.function.operands(call)[0].value, Value::Const(callee) if self.function[callee] == ir::Constant::Assembly);
        !is_assembly && self.module.intrinsic(self.function, call).is_none()
    }

    /// Whether a nearby store puts another literal next to this one, so that one wider store can do both.
    fn may_merge(&self, store: InstId, at: Point) -> bool {
        let Some((base, offset, size)) = self.stored_literal(store) else { return false };
        let body = self.function.body(BlockId::new(at.block));
        let nearby =
            &body[at.step.saturating_sub(MERGE_DISTANCE)..body.len().min(at.step + MERGE_DISTANCE)];
        size * 8 < self.register_bits.into()
            && nearby
                .iter()
                .filter_map(|&other| self.stored_literal(other))
                .any(|other| other.0 == base && other.2 == size && other.1.abs_diff(offset) == size)
    }

    /// The base, offset and size of a plain store of an integer literal.
    fn stored_literal(&self, inst: InstId) -> Option<(Value, i64, u64)> {
        let [value, address] = self.function.operands(inst) else { return None };
        let is_plain = self.function[inst].opcode == Opcode::Store
            && !self.function[inst].flags.has(ir::Flags::ORDERED);
        self.function.integer(value.value).filter(|_| is_plain)?;
        let (base, offset) = address_parts(self.module, self.function, address.value);
        Some((base, offset, self.module.size_of(value.ty)?))
    }
}

fn order(predicate: Predicate) -> Order {
    match predicate {
        Predicate::Eq | Predicate::Ne => Order::Equality,
        Predicate::Sgt | Predicate::Sge | Predicate::Slt | Predicate::Sle => Order::Signed,
        _ => Order::Unsigned,
    }
}
