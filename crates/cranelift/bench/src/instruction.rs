//! Translates one instruction.

use consthoist::ir::{self as llvm, Addend, BlockId, InstId, Opcode, Operand, Predicate};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, TrapCode, Type, Value,
};
use cranelift_frontend::Switch;

use crate::translate::{Translator, lower};

const BIT: llvm::Type = llvm::Type::Int(1);

impl Translator<'_> {
    /// Translates one instruction. Returns `None` if it is unsupported, and `Some(None)` if it has
    /// no result.
    pub(crate) fn instruction(&mut self, id: InstId) -> Option<Option<Value>> {
        let (inst, operands) = (&self.function[id], self.function.operands(id));
        match (inst.opcode, operands) {
            (Opcode::Call, [callee, arguments @ ..]) => {
                if let Some(name) = self.module.intrinsic(self.function, id) {
                    return self.intrinsic(str::from_utf8(name).ok()?, arguments);
                }
                let arguments = arguments.iter().map(|it| Some((it.ty, self.operand(it)?)));
                let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
                return match callee.value {
                    llvm::Value::Global(symbol) => {
                        self.call(Ok(&self.module.symbol_name(symbol)), &arguments, inst.ty)
                    }
                    _ => {
                        let address = self.operand(callee)?;
                        self.call(Err(address), &arguments, inst.ty)
                    }
                };
            }
            (Opcode::Store, [value, address]) => {
                let (value, address) = (self.operand(value)?, self.operand(address)?);
                self.builder.ins().store(MemFlagsData::new().with_notrap(), value, address, 0);
            }
            (opcode, _) if opcode.is_terminator() => {
                self.terminator(opcode, inst.block, operands)?
            }
            _ => return self.computation(id).map(Some),
        }
        Some(None)
    }

    fn computation(&mut self, id: InstId) -> Option<Value> {
        let (inst, operands) = (&self.function[id], self.function.operands(id));
        let ty = lower(inst.ty)?;
        if inst.opcode == Opcode::GetElementPtr {
            return self.element_address(id);
        }
        let values: Vec<Value> =
            operands.iter().map(|it| self.operand(it)).collect::<Option<_>>()?;
        let is_of_bits = operands.first().is_some_and(|operand| operand.ty == BIT);
        let ins = self.builder.ins();
        Some(match (inst.opcode, &values[..]) {
            (Opcode::Freeze, &[value]) => value,
            (Opcode::Load, &[address]) => {
                ins.load(ty, MemFlagsData::new().with_notrap(), address, 0)
            }
            (Opcode::Select, &[condition, a, b]) => ins.select(condition, a, b),
            (Opcode::ICmp, &[a, b]) if !is_of_bits => ins.icmp(condition(inst.predicate?)?, a, b),
            (Opcode::Alloca, []) => {
                let bytes = self.module.size_of(inst.element)?.try_into().ok()?;
                let alignment = Some(inst.align.max(1).ilog2() as u8).filter(|&log| log <= 4)?;
                let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, alignment);
                let slot = self.builder.create_sized_stack_slot(slot);
                self.builder.ins().stack_addr(I64, slot, 0)
            }
            (Opcode::SExt, &[bit]) if is_of_bits => ins.bmask(ty, bit),
            (Opcode::SExt, &[value]) => ins.sextend(ty, value),
            (Opcode::Trunc | Opcode::ZExt | Opcode::PtrToInt | Opcode::IntToPtr, &[value]) => {
                let value = self.resize(value, ty);
                if inst.ty == BIT { self.builder.ins().band_imm_u(value, 1) } else { value }
            }
            (opcode, &[a, b])
                if !is_of_bits || matches!(opcode, Opcode::And | Opcode::Or | Opcode::Xor) =>
            {
                let (inst, dfg) = ins.Binary(binary(opcode, ty)?, ty, a, b);
                dfg.first_result(inst)
            }
            _ => return None,
        })
    }

    fn resize(&mut self, value: Value, ty: Type) -> Value {
        match self.builder.func.dfg.value_type(value) {
            from if from == ty => value,
            from if from.bits() > ty.bits() => self.builder.ins().ireduce(ty, value),
            _ => self.builder.ins().uextend(ty, value),
        }
    }

    fn element_address(&mut self, id: InstId) -> Option<Value> {
        let mut address = self.operand(&self.function.operands(id)[0])?;
        let mut offset = 0_i64;
        for addend in self.module.addends(self.function, id) {
            match addend {
                Addend::Offset(bytes) => offset = offset.wrapping_add(bytes),
                Addend::Scaled(index, size) => {
                    let index = self.value(index, llvm::Type::I64)?;
                    let index = Some(index)
                        .filter(|&index| self.builder.func.dfg.value_type(index) == I64)?;
                    let scaled = self.builder.ins().imul_imm_u(index, size as i64);
                    address = self.builder.ins().iadd(address, scaled);
                }
                Addend::Unknown => return None,
            }
        }
        Some(self.builder.ins().iadd_imm_s(address, offset))
    }

    fn terminator(&mut self, opcode: Opcode, from: BlockId, operands: &[Operand]) -> Option<()> {
        match (opcode, operands) {
            (Opcode::Ret, _) => {
                let results: Vec<Value> =
                    operands.iter().map(|it| self.operand(it)).collect::<Option<_>>()?;
                self.builder.ins().return_(&results);
            }
            (Opcode::Br, [to]) => {
                let (block, arguments) = self.edge(from, to)?;
                self.builder.ins().jump(block, &arguments);
            }
            (Opcode::Br, [condition, yes, no]) => {
                let condition = self.operand(condition)?;
                let (yes, no) = (self.edge(from, yes)?, self.edge(from, no)?);
                self.builder.ins().brif(condition, yes.0, &yes.1, no.0, &no.1);
            }
            (Opcode::Switch, [value, default, cases @ ..]) => {
                self.switch(from, value, default, cases)?
            }
            (Opcode::Unreachable, _) => _ = self.builder.ins().trap(TrapCode::unwrap_user(1)),
            _ => return None,
        }
        Some(())
    }

    /// Translates a switch. Cranelift's `Switch` cannot pass block arguments, so each destination
    /// is reached through a relay block that passes them.
    fn switch(
        &mut self,
        from: BlockId,
        value: &Operand,
        default: &Operand,
        cases: &[Operand],
    ) -> Option<()> {
        let bits = lower(value.ty).filter(|_| value.ty != BIT)?.bits();
        let mut relays = vec![(default, self.builder.create_block())];
        let mut switch = Switch::new();
        for case in cases.chunks_exact(2) {
            let known = relays.iter().position(|(to, _)| to.value == case[1].value);
            let relay = known.unwrap_or_else(|| {
                relays.push((&case[1], self.builder.create_block()));
                relays.len() - 1
            });
            let key = self.function.integer(case[0].value)? as u128 & u128::MAX >> (128 - bits);
            switch.set_entry(key, relays[relay].1);
        }
        let value = self.operand(value)?;
        switch.emit(&mut self.builder, value, relays[0].1);
        for (to, relay) in relays {
            self.builder.switch_to_block(relay);
            self.terminator(Opcode::Br, from, &[*to])?;
        }
        Some(())
    }
}

fn binary(opcode: Opcode, ty: Type) -> Option<ir::Opcode> {
    use ir::Opcode::*;
    Some(match opcode {
        Opcode::Add => Iadd,
        Opcode::Sub => Isub,
        Opcode::Mul => Imul,
        Opcode::And => Band,
        Opcode::Or => Bor,
        Opcode::Xor => Bxor,
        Opcode::Shl => Ishl,
        Opcode::LShr => Ushr,
        Opcode::AShr => Sshr,
        _ if ty.bits() > 64 => return None,
        Opcode::UDiv => Udiv,
        Opcode::SDiv => Sdiv,
        Opcode::URem => Urem,
        Opcode::SRem => Srem,
        _ => return None,
    })
}

/// Converts a predicate by its name, which is the same in LLVM and Cranelift.
fn condition(predicate: Predicate) -> Option<IntCC> {
    predicate.keyword().parse().ok()
}
