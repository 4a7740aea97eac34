//! What lowering makes of each value: a register, an immediate, or part of an addressing mode.

use consthoist::Constant;
use consthoist::target::{Cost, Imm, Target};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Opcode, Value};

use crate::operand::{access, operands_of, role};

pub(crate) struct Values<'f> {
    function: &'f Function,
    /// Whether a block needs a constant that takes more than one short instruction.
    is_costly: SecondaryMap<Block, bool>,
    /// Whether some instruction reads it from a register. Others are immediates or addressing modes.
    is_read: SecondaryMap<Value, bool>,
}

impl<'f> Values<'f> {
    pub(crate) fn new(function: &'f Function, target: &dyn Target) -> Values<'f> {
        let dfg = &function.dfg;
        let mut values =
            Values { function, is_costly: SecondaryMap::new(), is_read: SecondaryMap::new() };
        let insts = |block| function.layout.block_insts(block).map(move |inst| (block, inst));
        for (block, inst) in function.layout.blocks().flat_map(insts) {
            for (operand, value) in operands_of(dfg, inst).enumerate() {
                let is_held = match (values.integer(value), access(dfg, inst)) {
                    (Some(imm), _) => role(dfg, inst, operand)
                        .is_none_or(|role| target.literal(role, imm).needs.is_none()),
                    (None, Some((address, access, offset))) if address == operand => {
                        let in_mode = |(_, more): (Value, i64)| {
                            target.offset(access, offset.wrapping_add(more))
                        };
                        values.is_slot(value) || values.sum(value).and_then(in_mode).is_some()
                    }
                    _ => false,
                };
                values.is_read[value] |= !is_held;
                let built =
                    values.integer(value).filter(|_| !is_held).map(|imm| target.build(imm).cost);
                values.is_costly[block] |=
                    built.is_some_and(|Cost { bytes, instructions }| instructions > 1 || bytes > 8);
            }
        }
        values
    }

    fn definition(&self, value: Value) -> Option<&'f InstructionData> {
        Some(&self.function.dfg.insts[self.function.dfg.value_def(value).inst()?])
    }

    fn integer(&self, value: Value) -> Option<Imm> {
        let InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } = self.definition(value)?
        else {
            return None;
        };
        Some(Imm::new(imm.bits(), self.function.dfg.value_type(value).bits()))
    }

    /// The value of a constant that is built in the block of its `user`, if that block builds a costly
    /// one. Others count as any value does: one from further up is shared already, and short
    /// instructions alone are not worth a change.
    pub(crate) fn movable_constant(&self, value: Value, user: Inst) -> Option<Constant> {
        let (imm, layout) = (self.integer(value)?, &self.function.layout);
        let home = layout.inst_block(self.function.dfg.value_def(value).inst()?)?;
        let is_movable = self.is_costly[home] && Some(home) == layout.inst_block(user);
        is_movable.then(|| Constant::int(imm.signed(), imm.bits()))
    }

    fn is_slot(&self, value: Value) -> bool {
        self.definition(value).is_some_and(|data| data.opcode() == Opcode::StackAddr)
    }

    /// The two parts of a value plus a constant.
    fn sum(&self, value: Value) -> Option<(Value, i64)> {
        let InstructionData::Binary { opcode: Opcode::Iadd, args } = self.definition(value)? else {
            return None;
        };
        let [base, offset] = args.map(|arg| self.function.dfg.resolve_aliases(arg));
        Some((base, self.integer(offset)?.signed()))
    }

    /// What `inst` adds a constant to, if addressing modes do that in its place.
    pub(crate) fn folded_base(&self, inst: Inst) -> Option<Value> {
        let &[result] = self.function.dfg.inst_results(inst) else { return None };
        Some(self.sum(result).filter(|_| !self.is_read[result])?.0)
    }

    /// The value whose register is read when `value` is used.
    pub(crate) fn holder(&self, value: Value) -> Value {
        let definition = self.function.dfg.value_def(value).inst();
        definition.and_then(|inst| self.folded_base(inst)).unwrap_or(value)
    }

    /// The general-purpose registers that it takes.
    pub(crate) fn registers(&self, value: Value) -> u8 {
        let ty = self.function.dfg.value_type(value);
        let is_free =
            !self.is_read[value] && (self.is_slot(value) || self.integer(value).is_some());
        if ty.is_int() && !is_free { ty.bits().div_ceil(64) as u8 } else { 0 }
    }
}
