//! Finds the instructions that fold into others, and prices each of the rest.

use consthoist_ir::{self as ir, Flags, InstId, Opcode as Ir, Value};
use consthoist_target::{
    Consumer, Opcode, Operand, Operation, Predicate, Price, Role, Type, price_fused,
};

use super::Context;
use crate::Site;
use crate::classify::{self, is_symmetric};

/// The instructions that instruction selection combines. Each table is indexed by instruction.
pub(super) struct Folds {
    /// The instruction that this one is folded into.
    pub(super) into: Vec<Option<InstId>>,
    /// The price of an instruction that is part of a pattern, without its constant operands.
    price: Vec<Option<Price>>,
    /// Whether a comparison's result feeds its branches or selects directly, rather than through a
    /// register.
    is_direct: Vec<bool>,
}

impl Folds {
    /// Folds `parts` into the instruction `into`, which is charged the whole `price`.
    fn fold(&mut self, parts: impl IntoIterator<Item = InstId>, into: InstId, price: Price) {
        self.price[into.index()] = Some(price);
        for part in parts {
            self.into[part.index()] = Some(into);
            self.price[part.index()] = Some(Price::FREE);
        }
    }

    fn is_in_pattern(&self, inst: InstId) -> bool {
        self.price[inst.index()].is_some()
    }
}

impl Context<'_> {
    pub(super) fn folds(&self) -> Folds {
        let (function, bound) = (self.function, self.function.inst_bound());
        let mut folds = Folds {
            into: vec![None; bound],
            price: vec![None; bound],
            is_direct: vec![false; bound],
        };
        // A load cannot be folded across a write, so record how many writes precede each
        // instruction.
        let (mut writes, mut writes_before) = (0, vec![0_u32; bound]);
        for inst in function.insts() {
            let opcode = function[inst].opcode;
            writes_before[inst.index()] = writes;
            writes += u32::from(self.may_write(inst));
            if matches!(opcode, Ir::ICmp | Ir::FCmp) {
                folds.is_direct[inst.index()] = self.consumer(inst) != Consumer::Value;
            }
            let can_move_to_user = |feeder: InstId| {
                function[feeder].opcode != Ir::Load
                    || !function[feeder].flags.has(Flags::ORDERED)
                        && writes_before[feeder.index()] == writes_before[inst.index()]
            };
            if !folds.is_in_pattern(inst) && self.fold_pattern(inst, &mut folds).is_none() {
                self.fold_feeder(inst, &mut folds, can_move_to_user);
            }
        }
        folds
    }

    fn may_write(&self, inst: InstId) -> bool {
        let opcode = self.function[inst].opcode;
        matches!(opcode, Ir::Store | Ir::AtomicRmw | Ir::CmpXchg | Ir::Fence)
            || opcode.is_call() && self.intrinsic_operation(inst).is_none()
    }

    /// Matches the target-independent patterns: interleaved accesses, addressing modes and branches
    /// on two comparisons. `None` if `inst` matches none.
    fn fold_pattern(&self, inst: InstId, folds: &mut Folds) -> Option<()> {
        let users = || self.users.all(inst).iter().map(|site| site.inst);
        match self.function[inst].opcode {
            Ir::Load => folds.fold(users(), inst, self.price(self.interleaved_load(inst)?)),
            Ir::Store => {
                let (store, shuffle) = self.interleaved_store(inst)?;
                folds.fold([shuffle], inst, self.price(store));
            }
            Ir::GetElementPtr => {
                let (price, is_folded) = self.pointer(inst);
                folds.price[inst.index()] = Some(price);
                folds.into[inst.index()] = users().next().filter(|_| is_folded);
            }
            _ if self.is_double_branch(inst) => {
                folds.price[inst.index()] = Some(self.op(Opcode::Branch, self.word()));
                folds.is_direct[inst.index()] = true;
            }
            _ => return None,
        }
        Some(())
    }

    /// Folds into `user` an instruction whose result only `user` reads, if the target can fuse the
    /// two.
    fn fold_feeder(
        &self,
        user: InstId,
        folds: &mut Folds,
        can_move_to_user: impl Fn(InstId) -> bool,
    ) {
        let Some(description) = self.describe(user) else { return };
        let (function, opcode) = (self.function, self.function[user].opcode);
        // If the operands cannot be swapped, only the second can be folded.
        let first =
            usize::from(opcode.is_binary() && !is_symmetric(opcode) || opcode == Ir::InsertElement);
        let last = if opcode == Ir::Store { 1 } else { 2 };
        for operand in function.operands(user).iter().take(last).skip(first).rev() {
            if let Value::Inst(feeder) = operand.value
                && self.users.only(feeder).is_some()
                && let feeder = self.splat_insert(feeder).unwrap_or(feeder)
                && function[feeder].block == function[user].block
                && !folds.is_in_pattern(feeder)
                && can_move_to_user(feeder)
                && let Some(fed) = self.describe(feeder)
                && let Some(price) =
                    price_fused(self.target, fed.operation(), description.operation())
            {
                return folds.fold([feeder], user, price);
            }
        }
    }

    /// The price of `inst` after folding, including its constant operands.
    pub(super) fn price_of(&self, inst: InstId, folds: &Folds) -> Price {
        let description = self.describe(inst);
        let work = match (&folds.price[inst.index()], &description) {
            (Some(price), _) => price.clone(),
            (None, Some(description)) => self.price(description.operation()),
            (None, None) => self.price_other(inst, folds),
        };
        let is_asm =
            self.function[inst].opcode.is_call() && classify::is_assembly(self.function, inst);
        if is_asm || self.is_double_branch(inst) {
            return work;
        }
        let operand_prices =
            self.function.operands(inst).iter().enumerate().filter_map(|(index, operand)| {
                let is_covered = description.as_ref().is_some_and(|it| it.covers(index));
                let role =
                    classify::role(self.module, self.function, Site { inst, operand: index })?;
                // A switch's price includes its cases.
                (!is_covered && role != Role::Case).then(|| self.operand_price(operand, role))
            });
        work + operand_prices.sum::<Price>()
    }

    /// Prices control flow, and any other instruction that is not a single operation.
    fn price_other(&self, id: InstId, folds: &Folds) -> Price {
        let (inst, operands) = (&self.function[id], self.function.operands(id));
        let (ty, word) = (self.machine_type(inst.ty), self.word());
        let test = |consumer| match operands[0].value {
            Value::Inst(condition) if folds.is_direct[condition.index()] => Price::FREE,
            _ if operands[0].ty != ir::Type::BOOL => Price::FREE,
            _ => {
                let test = Operation::new(
                    Opcode::Compare(Predicate::NotEqual, consumer),
                    Type::integer(1),
                );
                self.price(
                    Operation { is_extended: self.is_extended(&operands[0]), ..test }
                        .with(Operand::Constant(0)),
                )
            }
        };
        let jump = || {
            let falls_through =
                self.function.successors(inst.block).any(|to| to.index() == inst.block.index() + 1);
            if falls_through { Price::FREE } else { self.op(Opcode::Jump, word) }
        };
        match inst.opcode {
            Ir::Ret if self.follows_tail_call(id) => Price::FREE,
            Ir::Ret => self.op(Opcode::Return, word),
            Ir::Br if operands.len() == 1 => jump(),
            Ir::Br => test(Consumer::Branch) + self.op(Opcode::Branch, word) + jump(),
            Ir::Switch => {
                let cases = (operands.len() as u32 / 2).saturating_sub(1);
                self.op(Opcode::Switch(cases), self.machine_type(operands[0].ty))
            }
            Ir::Select => test(Consumer::Select) + self.op(Opcode::Select, ty),
            Ir::ShuffleVector if self.splat_insert(id).is_some() => Price::FREE,
            Ir::ShuffleVector => {
                self.shuffle_price(id).unwrap_or_else(|| self.op(Opcode::Unknown, ty))
            }
            Ir::FRem => self.op(Opcode::Call, ty).estimate(),
            // A stack slot's address is materialized only if something but a load or store uses it.
            Ir::Alloca
                if self.users.all(id).iter().all(|&site| self.accessed_type(site).is_some()) =>
            {
                Price::FREE
            }
            Ir::Phi | Ir::Freeze | Ir::ExtractValue | Ir::InsertValue | Ir::Unreachable => {
                Price::FREE
            }
            opcode if opcode.is_cast() && inst.ty != ir::Type::Other || opcode.is_pad() => {
                Price::FREE
            }
            opcode if opcode.is_call() => self.call(id),
            _ => self.op(Opcode::Unknown, ty),
        }
    }

    /// Whether `ret` follows a tail call. The call becomes a jump, so the return needs no code.
    fn follows_tail_call(&self, ret: InstId) -> bool {
        let [.., call, _] = *self.function.body(self.function[ret].block) else { return false };
        self.function[call].flags.has(Flags::TAIL | Flags::MUSTTAIL)
            && self.module.intrinsic(self.function, call).is_none()
            && self.function.operands(ret).iter().all(|result| result.value == Value::Inst(call))
    }

    pub(super) fn op(&self, opcode: Opcode<'_>, ty: Type) -> Price {
        self.price(Operation::new(opcode, ty))
    }
}
