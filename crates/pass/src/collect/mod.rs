//! Phase 1: finds a function's costly constant operands, and describes it as a [`Problem`].

mod roles;
mod shape;

use consthoist_ir::analysis::Cfg;
use consthoist_ir::{self as ir, Flags, Function, InstId, Module, Opcode, Operand, Type, Value};
use consthoist_target::{Role, Target};

use crate::model::Quote;
use crate::rewrite::BASE_NAME;
use crate::{Constant, Point, Problem, Site, Use};

pub(crate) fn collect(
    module: &Module,
    function: &Function,
    target: &dyn Target,
) -> (Problem, Vec<Site>) {
    let is_frozen =
        function.attributes.frozen || module.fixes_use_order() || is_hoisted(module, function);
    let roles = roles::Roles::new(module, function, target.registers().bits);
    let (mut uses, mut sites) = (Vec::new(), Vec::new());
    for block in function.blocks() {
        for (step, &inst) in function.body(block).iter().enumerate() {
            // The users of a cast literal stand for it.
            if cast_literal(function, inst).is_some() {
                continue;
            }
            for (index, operand) in function.operands(inst).iter().enumerate() {
                let Some(source) = Source::of(module, function, operand) else { continue };
                let site = Site { inst, operand: index };
                let at = needed_at(function, site).unwrap_or(Point { block: block.index(), step });
                let role = roles.of(site, at, source);
                if is_costly(target, role, source.constant) {
                    uses.push(Use {
                        at,
                        constant: source.constant,
                        role: role.filter(|_| !is_frozen),
                    });
                    sites.push(site);
                }
            }
        }
    }
    let blocks = if uses.is_empty() {
        Vec::new()
    } else {
        shape::blocks(module, function, &Cfg::of(function), target)
    };
    (Problem { blocks, uses }, sites)
}

/// Whether a use is worth planning for, or has a literal large enough to be worth explaining.
fn is_costly(target: &dyn Target, role: Option<Role>, constant: Constant) -> bool {
    role.is_some_and(|role| {
        Quote::new(target, role, constant).is_some_and(|quote| !quote.is_free())
    }) || matches!(constant, Constant::Int { value, .. } if i16::try_from(value).is_err())
}

/// Whether this pass, or LLVM's, has been here. Its decisions stand, so a second run changes nothing.
fn is_hoisted(module: &Module, function: &Function) -> bool {
    function.insts().filter(|&inst| function[inst].opcode == Opcode::BitCast).any(|inst| {
        let operand = &function.operands(inst)[0];
        operand.ty == function[inst].ty
            && Source::of(module, function, operand).is_some()
            && module.name(function[inst].name).starts_with(BASE_NAME)
    })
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

/// The constant behind an operand, and what stands between the two.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub(crate) constant: Constant,
    pub(crate) form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// The operand is the constant.
    Plain,
    /// A cast instruction or expression converts it to the operand's type.
    Cast(Opcode),
    /// A `getelementptr` expression with these flags adds an offset of this width to a symbol.
    Offset(Flags, u32),
}

impl Source {
    pub(crate) fn of(module: &Module, function: &Function, operand: &Operand) -> Option<Source> {
        let symbol = |id: ir::GlobalId, offset, form| {
            // Each thread has its own address for a thread-local symbol.
            let is_fixed = operand.ty == Type::Ptr && !module[id].is_thread_local;
            is_fixed
                .then_some(Source { constant: Constant::Symbol { id: id.index(), offset }, form })
        };
        let source = match (operand.value, operand.ty) {
            (Value::Inst(inst), _) => cast_literal(function, inst)?,
            (Value::Global(id), _) => symbol(id, 0, Form::Plain)?,
            (Value::Const(id), _) => match function[id] {
                ir::Constant::Offset { symbol: id, offset, bits, flags } => {
                    symbol(id, offset, Form::Offset(flags, bits))?
                }
                ir::Constant::Cast { opcode, bits, value } => {
                    cast(opcode, Constant::int(value, bits), operand.ty)?
                }
                _ => Source { constant: integer(function, operand)?, form: Form::Plain },
            },
            _ => Source { constant: integer(function, operand)?, form: Form::Plain },
        };
        Some(source)
    }
}

fn integer(function: &Function, operand: &Operand) -> Option<Constant> {
    let Type::Int(bits @ ..=128) = operand.ty else { return None };
    Some(Constant::int(function.integer(operand.value)?, bits))
}

fn cast_literal(function: &Function, id: InstId) -> Option<Source> {
    let inst = &function[id];
    if !inst.opcode.is_cast() || inst.flags != Flags::NONE {
        return None;
    }
    cast(inst.opcode, integer(function, &function.operands(id)[0])?, inst.ty)
}

/// The casts that cost no instruction of their own, or that the back end folds into the literal.
fn cast(opcode: Opcode, constant: Constant, to: Type) -> Option<Source> {
    let is_transparent = matches!(
        (opcode, to),
        (Opcode::IntToPtr, Type::Ptr | Type::TypedPtr(_))
            | (Opcode::ZExt | Opcode::SExt | Opcode::Trunc, Type::Int(_))
    );
    is_transparent.then_some(Source { constant, form: Form::Cast(opcode) })
}
