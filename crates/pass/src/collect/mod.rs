//! Phase 1: finds a function's costly constant operands, and describes it as a [`Problem`](crate::Problem).

mod merges;
mod roles;
mod shape;

use consthoist_ir::{self as ir, Flags, Function, InstId, Module, Opcode, Operand, Type, Value};
use consthoist_target::{Role, Target};
pub(crate) use shape::blocks;

use crate::model::Quote;
use crate::rewrite::BASE_NAME;
use crate::{Backend, Constant, Point, Reason, Settings, Site, Use};

/// The constant operands that are worth planning for or explaining, and where each stands.
pub(crate) fn uses(
    module: &Module,
    function: &Function,
    target: &dyn Target,
    settings: &Settings,
) -> (Vec<Use>, Vec<Site>) {
    let roles = roles::Roles::new(module, function);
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
                let role = roles.of(site, at);
                let is_costly = |role| {
                    let quote = Quote::new(target, role, constant);
                    quote.is_some_and(|quote| !quote.is_cheap(target, settings, role))
                };
                let is_large = matches!(constant, Constant::Int { value, .. } if is_large(value));
                if is_large || role.filter(|&role| role != Role::Case).is_some_and(is_costly) {
                    uses.push(Use { at, constant, role });
                    sites.push(site);
                }
            }
        }
    }
    if settings.backend == Backend::Llc {
        merges::mark(module, function, target, &mut uses, &sites);
    }
    (uses, sites)
}

/// Whether a reader would wonder why it was left.
fn is_large(value: i128) -> bool {
    i16::try_from(value).is_err()
}

/// Why nothing in the function may move, if that is so.
pub(crate) fn veto(module: &Module, function: &Function) -> Option<Reason> {
    let is_base = |inst: InstId| {
        let operand = &function.operands(inst)[0];
        operand.ty == function[inst].ty
            && Source::of(module, function, operand).is_some()
            && module.name(function[inst].name).starts_with(BASE_NAME)
    };
    if function.attributes.frozen || module.fixes_use_order() {
        return Some(Reason::MustStayLiteral);
    }
    // The decisions of this pass, or of LLVM's, stand. So a second run changes nothing.
    let mut bitcasts = function.insts().filter(|&inst| function[inst].opcode == Opcode::BitCast);
    bitcasts.any(is_base).then_some(Reason::AlreadyHoisted)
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

    /// A wide integer whose upper part is zero needs only one register, and the back end should go on
    /// knowing that.
    pub(crate) fn narrowed(self, register_bits: u32) -> Source {
        match (self.constant, self.form) {
            (Constant::Int { bits, value }, Form::Plain)
                if bits > register_bits && value >> register_bits.min(64) == 0 =>
            {
                Source {
                    constant: Constant::int(value, register_bits),
                    form: Form::Cast(Opcode::ZExt),
                }
            }
            _ => self,
        }
    }
}

fn integer(function: &Function, operand: &Operand) -> Option<Constant> {
    let Type::Int(bits @ ..=128) = operand.ty else { return None };
    Some(Constant::int(function.integer(operand.value)?, bits))
}

#[inline(always)]
fn cast_literal(function: &Function, id: InstId) -> Option<Source> {
    let inst = &function[id];
    if !inst.opcode.is_cast()
        || inst.flags != Flags::NONE
        || matches!(function.operands(id)[0].value, Value::Inst(_))
    {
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
