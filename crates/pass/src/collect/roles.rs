//! The allow-list: which operands may be rewritten, and what each is to its instruction.

use consthoist_ir::{
    self as ir, BlockId, Function, InstId, Module, Opcode, Predicate, Type, Value,
};
use consthoist_target::{Access, Order, Role};

use crate::{Point, Site};

pub(super) struct Roles<'a> {
    module: &'a Module,
    function: &'a Function,
    /// The first step of the entry block that is below all its `alloca`s.
    after_allocas: usize,
}

impl<'a> Roles<'a> {
    pub(super) fn new(module: &'a Module, function: &'a Function) -> Roles<'a> {
        let last_alloca = function
            .body(BlockId::ENTRY)
            .iter()
            .rposition(|&inst| function[inst].opcode == Opcode::Alloca);
        Roles { module, function, after_allocas: last_alloca.map_or(0, |step| step + 1) }
    }

    /// `None` if the operand must stay a literal.
    pub(super) fn of(&self, site: Site, at: Point) -> Option<Role> {
        let (inst, operands) = (&self.function[site.inst], self.function.operands(site.inst));
        if operands[site.operand].pinned || at.block == 0 && at.step < self.after_allocas {
            return None;
        }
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
            // A comparison that is wanted as a number is a subtraction rather than a branch.
            (Opcode::ICmp, _) if self.is_extended(site.inst, at) => Role::Add,
            (Opcode::ICmp, _) => {
                Role::Compare(order(inst.predicate?, operands[site.operand].value))
            }
            (Opcode::Select, 1 | 2) | (Opcode::Phi, _) => Role::Assigned,
            (Opcode::Switch, 2..) => Role::Case,
            (Opcode::Ret, _) => Role::Argument,
            (Opcode::Load, _) => Role::Address(self.access(inst.ty)?),
            (Opcode::Store, 1) => Role::Address(self.access(operands[0].ty)?),
            (Opcode::Store, _) => Role::Stored,
            (Opcode::AtomicRmw | Opcode::CmpXchg, _) => Role::Other,
            (Opcode::GetElementPtr, 0) => Role::Other,
            (Opcode::Call | Opcode::Invoke, 1..) if self.is_ordinary_call(site.inst) => {
                Role::Argument
            }
            (Opcode::Call, 1 | 2) if self.is_min_or_max(site.inst) => Role::Other,
            _ => return None,
        })
    }

    fn access(&self, ty: Type) -> Option<Access> {
        let bytes = u32::try_from(self.module.size_of(ty)?).ok()?;
        Some(Access { bytes })
    }

    /// Whether the next instruction widens the result of `inst`.
    fn is_extended(&self, inst: InstId, at: Point) -> bool {
        self.function.body(BlockId::new(at.block)).get(at.step + 1).is_some_and(|&next| {
            matches!(self.function[next].opcode, Opcode::ZExt | Opcode::SExt)
                && self.function.operands(next)[0].value == Value::Inst(inst)
        })
    }

    /// These intrinsics are a comparison and a select, whatever their operands are.
    fn is_min_or_max(&self, call: InstId) -> bool {
        let name = self.module.intrinsic(self.function, call).unwrap_or_default();
        ["umin.", "umax.", "smin.", "smax."].iter().any(|known| name.starts_with(known.as_bytes()))
    }

    /// Intrinsics and inline assembly may look at whether an argument is a literal. So does llc, when
    /// it expands a comparison of memory in place.
    fn is_ordinary_call(&self, call: InstId) -> bool {
        match self.function.operands(call)[0].value {
            Value::Const(callee) => self.function[callee] != ir::Constant::Assembly,
            Value::Global(callee) => {
                !matches!(self.module.text(self.module[callee].name), b"memcmp" | b"bcmp")
                    && self.module.intrinsic(self.function, call).is_none()
            }
            _ => true,
        }
    }
}

fn order(predicate: Predicate, literal: Value) -> Order {
    match predicate {
        // `x < 1` and `x > -1` are tests of the sign. Their mirror images get no such help.
        Predicate::Sgt | Predicate::Sle if literal == Value::Int(1) => Order::Equality,
        Predicate::Slt | Predicate::Sge if literal == Value::Int(-1) => Order::Equality,
        Predicate::Eq | Predicate::Ne => Order::Equality,
        Predicate::Sgt | Predicate::Sge | Predicate::Slt | Predicate::Sle => Order::Signed,
        _ => Order::Unsigned,
    }
}
