//! Collection: describes a function as a [`Problem`](crate::Problem), by its costly constant operands
//! and its shape.

mod allowed;
mod shape;

use allowed::AllowList;
use consthoist_ir::{Function, Module, Opcode, Value};
use consthoist_target::{Role, Target};
pub(crate) use shape::blocks;

use crate::backend::BackendModel;
use crate::literal::LiteralCost;
use crate::source::{Source, cast_literal, is_base};
use crate::{Constant, Point, Reason, Site, Use, classify};

/// The constant operands that are worth planning for or explaining, and where each stands.
pub(crate) fn uses(
    module: &Module,
    function: &Function,
    target: &dyn Target,
    backend: &dyn BackendModel,
) -> (Vec<Use>, Vec<Site>) {
    let allowed = AllowList::new(module, function);
    let register_bits = target.registers().bits;
    let has_cast_literals = function.insts().any(|inst| cast_literal(function, inst).is_some());
    let (mut uses, mut sites) = (Vec::new(), Vec::new());
    for block in function.blocks() {
        for (step, &inst) in function.body(block).iter().enumerate() {
            // The users of a cast literal stand for it.
            if has_cast_literals && cast_literal(function, inst).is_some() {
                continue;
            }
            let opcode = function[inst].opcode;
            for (index, operand) in function.operands(inst).iter().enumerate() {
                let may_count = match operand.value {
                    Value::Inst(_) => has_cast_literals,
                    Value::Param(_) | Value::Block(_) => false,
                    Value::Int(value) => opcode != Opcode::GetElementPtr || is_large(value.into()),
                    Value::Global(_) => !(index == 0 && opcode.is_call()),
                    Value::Const(_) => true,
                };
                if !may_count {
                    continue;
                }
                let Some(source) = Source::of(module, function, operand) else { continue };
                let constant = source.narrowed(register_bits).constant;
                let site = Site { inst, operand: index };
                let at = needed_at(function, site).unwrap_or(Point { block: block.index(), step });
                let role = classify::role(module, function, site).filter(|_| allowed.allows(site));
                let item = Use { at, constant, role };
                let is_large = matches!(constant, Constant::Int { value, .. } if is_large(value));
                if is_large || is_costly(&item, target, backend) {
                    uses.push(item);
                    sites.push(site);
                }
            }
        }
    }
    backend.combine(module, function, &mut uses, &sites);
    (uses, sites)
}

/// Whether the use may move, and a base could do better.
pub(crate) fn is_costly(item: &Use, target: &dyn Target, backend: &dyn BackendModel) -> bool {
    item.role.filter(|&role| role != Role::Case).is_some_and(|role| {
        LiteralCost::new(target, role, item.constant).is_some_and(|it| !backend.is_cheap(role, &it))
    })
}

/// Whether a reader would wonder why it was left.
fn is_large(value: i128) -> bool {
    i16::try_from(value).is_err()
}

/// Why nothing in the function may move, if that is so.
pub(crate) fn veto(module: &Module, function: &Function) -> Option<Reason> {
    if function.attributes.frozen || module.fixes_use_order() {
        return Some(Reason::MustStayLiteral);
    }
    // The decisions of this pass, or of LLVM's, stand. So a second run changes nothing.
    function.insts().any(|inst| is_base(module, function, inst)).then_some(Reason::AlreadyHoisted)
}

/// A phi needs its input at the end of the block that it comes from.
fn needed_at(function: &Function, site: Site) -> Option<Point> {
    let operands = function.operands(site.inst);
    match (function[site.inst].opcode, operands.get(site.operand + 1)?.value) {
        (Opcode::Phi, Value::Block(from)) => {
            Some(Point { block: from.index(), step: function.body(from).len() - 1 })
        }
        _ => None,
    }
}
