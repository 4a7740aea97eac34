//! What each operand is to its instruction.

use consthoist::target::{Access, Order, Role};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{DataFlowGraph, Inst, InstructionData, Opcode, Value};

/// Visits an instruction's arguments, and then those that it passes to blocks, each with its index.
#[inline]
pub(crate) fn for_each_operand(
    dfg: &DataFlowGraph,
    inst: Inst,
    mut visit: impl FnMut(usize, Value),
) {
    let data = &dfg.insts[inst];
    let mut visit = |(index, value)| visit(index, dfg.resolve_aliases(value));
    // Only a terminator passes values to blocks, and a slice is much faster to walk.
    match data.opcode().is_terminator() {
        true => dfg.inst_values(inst).enumerate().for_each(&mut visit),
        false => data.arguments(&dfg.value_lists).iter().copied().enumerate().for_each(&mut visit),
    }
}

/// What an operand is to its instruction, or `None` if lowering has to see that it is a constant.
pub(crate) fn role(dfg: &DataFlowGraph, inst: Inst, operand: usize) -> Option<Role> {
    use Opcode::*;
    let data = &dfg.insts[inst];
    Some(match (data.opcode(), operand) {
        _ if operand >= dfg.inst_args(inst).len() => Role::Assigned,
        (CallIndirect | TryCallIndirect | ReturnCallIndirect, 0) => Role::Other,
        (opcode, _) if opcode.is_call() || opcode.is_return() => Role::Argument,
        _ if is_address(dfg, inst, operand) => Role::Address(access(dfg, inst)?.1),
        (Store | Istore8 | Istore16 | Istore32, _) => Role::Stored,
        (Iadd, _) | (Isub, 1) => Role::Add,
        (Isub, _) => Role::Minuend,
        (Imul, _) => Role::Mul,
        (Band, _) => Role::And,
        (Bor, _) => Role::Or,
        (Bxor, _) => Role::Xor,
        (Ishl | Ushr | Sshr | Rotl | Rotr, 1) => Role::ShiftAmount,
        (Icmp, 1) => Role::Compare(order(data.cond_code()?)),
        // A constant divisor needs no test for zero.
        (Ishl | Ushr | Sshr | Rotl | Rotr | Icmp | Udiv | Sdiv | Urem | Srem, 0) => Role::Other,
        (Select, 1 | 2) | (Umulhi | Smulhi | Umin | Umax | Smin | Smax, _) => Role::Other,
        _ => return None,
    })
}

fn is_address(dfg: &DataFlowGraph, inst: Inst, operand: usize) -> bool {
    access(dfg, inst).is_some_and(|(address, ..)| address == operand)
}

fn order(condition: IntCC) -> Order {
    match condition {
        IntCC::Equal | IntCC::NotEqual => Order::Equality,
        _ if condition.unsigned() == condition => Order::Unsigned,
        _ => Order::Signed,
    }
}

/// Which operand of a load or store is its address, what it moves, and its own offset.
pub(crate) fn access(dfg: &DataFlowGraph, inst: Inst) -> Option<(usize, Access, i64)> {
    let (address, value, offset) = match dfg.insts[inst] {
        InstructionData::Load { offset, .. } => (0, dfg.first_result(inst), offset),
        InstructionData::Store { args: [value, _], offset, .. } => (1, value, offset),
        _ => return None,
    };
    let bytes = match dfg.insts[inst].opcode() {
        Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => 1,
        Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => 2,
        Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => 4,
        _ => dfg.value_type(value).bytes(),
    };
    Some((address, Access { bytes }, offset.into()))
}
