//! Describes a function's code to the planner: where it calls, and how many registers its values occupy.

use consthoist_ir::analysis::{Loops, pressure};
use consthoist_ir::{Function, Module, Opcode, Type, Value};
use consthoist_target::{Arithmetic, Target};

use crate::Step;
use crate::classify::is_call;
use crate::kind::is_sealed;
use crate::step_table::StepTable;

/// Makes `table` that of `function`. `frequency` gives how often each block executes.
pub(crate) fn describe_steps(
    module: &Module,
    function: &Function,
    target: &dyn Target,
    loops: &Loops,
    frequency: impl Fn(usize) -> f64,
    table: &mut StepTable,
) {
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
    let live =
        pressure(function, function.cfg(), loops, |value| holder(function, value), registers);
    table.clear();
    for block in function.blocks() {
        let steps = function.body(block).iter().map(|&inst| {
            let is_call = is_call(module, function, inst, target);
            let live = live[inst.index()];
            Step { is_call, live: if is_call { live.across } else { live.before } }
        });
        table.push_block(steps, frequency(block.index()), is_sealed(function, block.index()));
    }
}

/// The value whose register an instruction reads when it uses `value`. A constant offset from a
/// pointer is folded into each user's addressing mode, so it is the pointer that stays live.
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
