//! Describes a function's blocks: their edges, frequencies, calls and register pressure.

use consthoist_ir::analysis::{Cfg, Live, Loops, frequencies_of, pressure};
use consthoist_ir::{BlockId, Function, InstId, Module, Opcode, Type, Value};
use consthoist_target::{Arithmetic, Target};

use crate::classify::is_call;
use crate::fitted::RARELY;
use crate::{Block, Step};

pub(crate) fn blocks(
    module: &Module,
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    target: &dyn Target,
) -> Vec<Block> {
    let frequencies = frequencies_of(module, function, cfg, loops);
    let register_bits = target.registers().bits;
    let params: Vec<Type> = function.params().collect();
    let registers = |value| {
        let ty = match value {
            Value::Param(index) => params[index as usize],
            // A stack slot is an offset from the stack pointer.
            Value::Inst(inst) if function[inst].opcode != Opcode::Alloca => function[inst].ty,
            _ => Type::Void,
        };
        match ty {
            Type::Int(bits) => bits.min(256).div_ceil(register_bits),
            Type::Float(bits) if target.calls_library(Arithmetic::Float, bits) => {
                bits.div_ceil(register_bits)
            }
            _ => ty.is_pointer().into(),
        }
    };
    let live = pressure(function, cfg, loops, |value| holder(function, value), registers);
    let is_rare = |block: BlockId| {
        let header = loops.innermost(block);
        header
            .is_some_and(|header| frequencies[block.index()] < frequencies[header.index()] * RARELY)
    };
    let step = |inst: InstId, is_rare: bool| {
        let is_call = is_call(module, function, inst, target);
        let live = if is_rare { Live::default() } else { live[inst.index()] };
        Step { is_call, live: if is_call { live.across } else { live.before } }
    };
    let steps =
        |block, is_rare| function.body(block).iter().map(|&inst| step(inst, is_rare)).collect();
    let block = |block: BlockId| Block {
        successors: function.successors(block).map(BlockId::index).collect(),
        steps: steps(block, is_rare(block)),
        frequency: Some(frequencies[block.index()]),
        sealed: is_sealed(function, block.index()),
    };
    function.blocks().map(block).collect()
}

/// A constant offset from a pointer goes into each user's addressing mode, so the pointer is what lives.
fn holder(function: &Function, value: Value) -> Value {
    match function.definition(value) {
        Some((gep, inst)) if inst.opcode == Opcode::GetElementPtr => match function.operands(gep) {
            [base, indices @ ..]
                if indices.iter().all(|index| matches!(index.value, Value::Int(_))) =>
            {
                base.value
            }
            _ => value,
        },
        _ => value,
    }
}

/// Whether nothing may be inserted into a block.
pub(super) fn is_sealed(function: &Function, block: usize) -> bool {
    let last = function.body(BlockId::new(block)).last();
    last.is_some_and(|&last| function[last].opcode == Opcode::CatchSwitch)
}
