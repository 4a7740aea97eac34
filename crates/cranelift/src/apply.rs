//! Carries out a plan.

use std::collections::HashMap;

use consthoist::target::{Derivation, Imm};
use consthoist::{Constant, Decision, Plan};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, MemFlagsData, Type, Value};

use crate::describe::Description;

pub(crate) fn apply(function: &mut Function, description: &Description, plan: &Plan) {
    let bases: Vec<Value> = plan
        .bases
        .iter()
        .map(|base| build(before(function, description.inst(base.at)), base.constant))
        .collect();
    let mut derived = HashMap::new();
    for ((item, decision), &operand) in
        description.problem.uses.iter().zip(&plan.decisions).zip(&description.operands)
    {
        let Decision::Hoisted { base, derivation, at } = *decision else { continue };
        let value = *derived.entry((base, derivation, at)).or_insert_with(|| {
            derive(before(function, description.inst(at)), bases[base], derivation)
        });
        // The literal stays behind, and is not lowered if nothing else reads it.
        let mut operands = 0..;
        function.dfg.map_inst_values(description.inst(item.at), |old| {
            if operands.next() == Some(operand) { value } else { old }
        });
    }
}

/// A cursor whose instructions go just before `inst`, and have its place in the source.
fn before(function: &mut Function, inst: Inst) -> FuncCursor<'_> {
    let location = function.srcloc(inst);
    FuncCursor::new(function).at_inst(inst).with_srcloc(location)
}

fn build(mut cursor: FuncCursor<'_>, constant: Constant) -> Value {
    let Constant::Int { bits, value } = constant else {
        unreachable!("only integers are described")
    };
    let ty = Type::int(bits as u16).expect("a base has the width of its uses");
    let literal = cursor.ins().iconst(ty, Imm::new(value as i64, bits).unsigned() as i64);
    // Cranelift folds a bare `iconst` into its users, or copies it to them. This hides it, and is no code.
    cursor.ins().bitcast(ty, MemFlagsData::new(), literal)
}

fn derive(mut cursor: FuncCursor<'_>, base: Value, derivation: Derivation) -> Value {
    match derivation {
        Derivation::Same => base,
        Derivation::Add(offset) => cursor.ins().iadd_imm_s(base, offset),
        Derivation::Not => cursor.ins().bnot(base),
        Derivation::Negate => cursor.ins().ineg(base),
        Derivation::Shl(by) => cursor.ins().ishl_imm_u(base, i64::from(by)),
        Derivation::Lshr(by) => cursor.ins().ushr_imm_u(base, i64::from(by)),
    }
}
