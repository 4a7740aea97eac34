//! Finds the functions in which nothing may move.

use consthoist_ir::{Function, InstId, Module, Name, Opcode, Value};

use crate::Reason;
use crate::kind::BASE_NAME;

/// Why nothing in the function may move, if that is so.
pub(crate) fn veto(module: &Module, function: &Function) -> Option<Reason> {
    if function.attributes.frozen || module.fixes_use_order() {
        return Some(Reason::MustStayLiteral);
    }
    // The decisions of this pass, or of LLVM's, stand. So a second run changes nothing.
    function.insts().any(|inst| is_base(module, function, inst)).then_some(Reason::AlreadyHoisted)
}

/// Whether `inst` is a base that this pass or LLVM's has made.
fn is_base(module: &Module, function: &Function, inst: InstId) -> bool {
    let Name::Text(name) = function[inst].name else { return false };
    let suffix = module.text(name).strip_prefix(BASE_NAME.as_bytes());
    suffix.is_some_and(|suffix| suffix.iter().all(u8::is_ascii_digit))
        && match (function[inst].opcode, function.operands(inst)) {
            (Opcode::BitCast, [operand]) => {
                operand.ty == function[inst].ty && !matches!(operand.value, Value::Param(_))
            }
            (Opcode::Sub | Opcode::GetElementPtr, [_, offset]) => {
                function.integer(offset.value).is_some()
            }
            _ => module.barrier(function, inst).is_some(),
        }
}
