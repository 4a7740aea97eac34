//! Describes a function's blocks: their frequencies, calls and register pressure.

use consthoist_ir::analysis::{Loops, frequencies_of, pressure};
use consthoist_ir::{BlockId, Function, Module, Opcode, Type, Value};
use consthoist_target::{Arithmetic, Target};

use crate::Step;
use crate::classify::is_call;
use crate::shape::Shape;

pub(crate) fn shape(
    module: &Module,
    function: &Function,
    loops: &Loops,
    target: &dyn Target,
    shape: &mut Shape,
) {
    let cfg = function.cfg();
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
            Type::Void => 0,
            Type::Int(bits) if bits <= register_bits => 1,
            Type::Int(bits) => bits.min(256).div_ceil(register_bits),
            Type::Float(bits) if target.calls_library(Arithmetic::Float, bits) => {
                bits.div_ceil(register_bits)
            }
            _ => ty.is_pointer().into(),
        }
    };
    let live = pressure(function, cfg, loops, |value| holder(function, value), registers);
    shape.clear();
    for block in function.blocks() {
        let steps = function.body(block).iter().map(|&inst| {
            let is_call = is_call(module, function, inst, target);
            let live = live[inst.index()];
            Step { is_call, live: if is_call { live.across } else { live.before } }
        });
        shape.push(steps, frequencies[block.index()]);
    }
}

/// A constant offset from a pointer goes into each user's addressing mode, so the pointer is what lives.
#[inline]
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
pub(crate) fn is_sealed(function: &Function, block: usize) -> bool {
    let last = function.body(BlockId::new(block)).last();
    last.is_some_and(|&last| function[last].opcode == Opcode::CatchSwitch)
}
