//! What lowering makes of each value: a register, an immediate, or part of an addressing mode.

use consthoist::target::{Imm, Target};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{DataFlowGraph, Inst, InstructionData, Opcode, Value};

use crate::operand::{access, for_each_operand, role};

/// The value of `inst`, if it is an `iconst`.
#[inline]
pub(crate) fn integer_of(dfg: &DataFlowGraph, inst: Inst) -> Option<Imm> {
    let InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } = dfg.insts[inst] else {
        return None;
    };
    Some(Imm::new(imm.bits(), dfg.value_type(dfg.first_result(inst)).bits()))
}

/// Whether an instruction holds this integer operand itself, and so needs no register for it.
pub(crate) fn is_immediate(
    dfg: &DataFlowGraph,
    target: &dyn Target,
    inst: Inst,
    operand: usize,
    imm: Imm,
) -> bool {
    role(dfg, inst, operand).is_none_or(|role| target.literal(role, imm).needs.is_none())
}

/// How a value is defined, if lowering may do without a register for it.
#[derive(Clone, Copy, Default)]
enum Definition {
    #[default]
    Other,
    Integer(Imm),
    /// The address of a stack slot.
    Slot,
    /// Another value plus a constant.
    Sum(Value, i64),
}

pub(crate) struct Values<'f> {
    dfg: &'f DataFlowGraph,
    definitions: SecondaryMap<Value, Definition>,
    /// Whether some instruction reads the value from a register, and not as an immediate or an addressing mode.
    is_read: SecondaryMap<Value, bool>,
}

impl<'f> Values<'f> {
    /// Looks at the `insts` of a function.
    pub(crate) fn new(dfg: &'f DataFlowGraph, insts: &[Inst], target: &dyn Target) -> Values<'f> {
        let (mut definitions, mut is_read) = (SecondaryMap::new(), SecondaryMap::new());
        definitions.resize(dfg.num_values());
        is_read.resize(dfg.num_values());
        for &inst in insts {
            if let Some(definition) = definition(dfg, inst) {
                definitions[dfg.first_result(inst)] = definition;
            }
        }
        for &inst in insts {
            let address = |operand| access(dfg, inst).filter(|&(address, ..)| address == operand);
            for_each_operand(dfg, inst, |operand, value| {
                is_read[value] = is_read[value]
                    || !match definitions[value] {
                        Definition::Other => false,
                        Definition::Integer(imm) => is_immediate(dfg, target, inst, operand, imm),
                        Definition::Slot => address(operand).is_some(),
                        Definition::Sum(_, more) => {
                            address(operand).is_some_and(|(_, access, offset)| {
                                target.offset(access, offset.wrapping_add(more)).is_some()
                            })
                        }
                    };
            });
        }
        Values { dfg, definitions, is_read }
    }

    /// Whether `inst` only adds a constant to an address, which addressing modes do in its place.
    pub(crate) fn is_folded(&self, inst: Inst) -> bool {
        matches!(self.dfg.inst_results(inst), &[result] if self.holder(result) != result)
    }

    /// The value whose register is read when `value` is used.
    pub(crate) fn holder(&self, value: Value) -> Value {
        match self.definitions[value] {
            Definition::Sum(base, _) if !self.is_read[value] => base,
            _ => value,
        }
    }

    /// The general-purpose registers that `value` takes.
    pub(crate) fn registers(&self, value: Value) -> u8 {
        let ty = self.dfg.value_type(value);
        let is_free = matches!(self.definitions[value], Definition::Integer(_) | Definition::Slot)
            && !self.is_read[value];
        if ty.is_int() && !is_free { ty.bits().div_ceil(64) as u8 } else { 0 }
    }
}

fn definition(dfg: &DataFlowGraph, inst: Inst) -> Option<Definition> {
    match dfg.insts[inst] {
        InstructionData::Binary { opcode: Opcode::Iadd, args } => {
            let [base, offset] = args.map(|arg| dfg.resolve_aliases(arg));
            Some(Definition::Sum(base, integer_of(dfg, dfg.value_def(offset).inst()?)?.signed()))
        }
        data if data.opcode() == Opcode::StackAddr => Some(Definition::Slot),
        _ => integer_of(dfg, inst).map(Definition::Integer),
    }
}
