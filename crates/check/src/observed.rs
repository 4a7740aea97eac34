//! Finds the instructions for which the program can observe whether LLVM folds them to constants.
//!
//! An immediate operand of inline assembly has to fold to a constant, or the back end fails.
//! `llvm.is.constant` and `llvm.objectsize` give a different answer if their operand does not fold.

use consthoist_ir::{Constant, Function, InstId, Module, Opcode, Value};
use rustc_hash::FxHashSet;

/// The instructions that such an operand transitively depends on. The walk stops at loads and
/// non-intrinsic calls, which never fold.
pub(crate) fn instructions(module: &Module, function: &Function) -> FxHashSet<InstId> {
    let mut pending: Vec<InstId> =
        function.insts().filter(|&inst| observes(module, function, inst)).collect();
    let mut observed = FxHashSet::default();
    while let Some(user) = pending.pop() {
        for (id, inst) in
            function.operands(user).iter().flat_map(|it| function.definition(it.value))
        {
            let is_opaque = inst.opcode == Opcode::Load
                || inst.opcode.is_call() && module.intrinsic(function, id).is_none();
            if !is_opaque && observed.insert(id) {
                pending.push(id);
            }
        }
    }
    observed
}

fn observes(module: &Module, function: &Function, inst: InstId) -> bool {
    let callee = function.operands(inst).first().filter(|_| function[inst].opcode.is_call());
    match callee.map(|callee| (callee.value, callee.span)) {
        Some((Value::Const(id), span)) if function[id] == Constant::Assembly => {
            let quoted = module.tokens(span).last().map_or(&[][..], |it| module.text(it));
            !quoted.split(|byte| b",\"".contains(byte)).all(takes_any_value)
        }
        _ => module.intrinsic(function, inst).is_some_and(|name| {
            name.starts_with(b"is.constant") || name.starts_with(b"objectsize")
        }),
    }
}

/// Whether an assembly constraint needs no constant: it is an output, a clobber, a register,
/// memory, or an input tied to an output.
fn takes_any_value(constraint: &[u8]) -> bool {
    matches!(constraint, [b'=' | b'~', ..] | b"r" | b"*m")
        || constraint.iter().all(u8::is_ascii_digit)
}
