//! Collection: describes a function as a [`Problem`](crate::Problem), by its costly constant operands
//! and its shape.

mod allowed;
mod shape;
mod strings;

use std::cell::OnceCell;

use allowed::AllowList;
use consthoist_ir::{Function, InstId, Module, Opcode, Type, Value};
use consthoist_target::{Role, Target};
pub(crate) use shape::shape;
pub(crate) use strings::Mergeable;

use crate::backend::BackendModel;
use crate::constant::Root;
use crate::literal::LiteralCost;
use crate::source::{Source, cast_literal, is_base, offset_of};
use crate::{Constant, Point, Reason, Site, Use, Variable, classify};

pub(crate) struct Collected {
    /// The constant operands that are worth planning for or explaining.
    pub(crate) uses: Vec<Use>,
    /// Where each stands.
    pub(crate) sites: Vec<Site>,
    pub(crate) mergeable: Mergeable,
}

pub(crate) fn uses(
    module: &Module,
    function: &Function,
    target: &dyn Target,
    backend: &dyn BackendModel,
) -> Collected {
    let allowed = AllowList::new(module, function);
    let mut collector = Collector {
        module,
        function,
        target,
        backend,
        allowed,
        steps: OnceCell::new(),
        rebased: (None, false),
    };
    let (mut uses, mut sites) = (Vec::new(), Vec::new());
    // The instructions that only adjust a constant or a pointer. Their users stand for them.
    let mut is_seen_through = vec![false; function.inst_bound()];
    for inst in function.insts() {
        is_seen_through[inst.index()] =
            cast_literal(function, inst).is_some() || offset_of(module, function, inst).is_some();
    }
    for block in function.blocks() {
        for (step, &inst) in function.body(block).iter().enumerate() {
            let opcode = function[inst].opcode;
            for (index, operand) in function.operands(inst).iter().enumerate() {
                let may_count = match operand.value {
                    Value::Inst(input) => is_seen_through[input.index()],
                    Value::Param(_) | Value::Block(_) => false,
                    Value::Int(value) => opcode != Opcode::GetElementPtr || is_large(value.into()),
                    Value::Global(_) => !(index == 0 && opcode.is_call()),
                    Value::Const(_) => true,
                };
                let site = Site { inst, operand: index };
                if may_count
                    && !is_seen_through[inst.index()]
                    && let Some(item) = collector.use_at(site, Point { block: block.index(), step })
                {
                    uses.push(item);
                    sites.push(site);
                }
            }
        }
    }
    let mergeable = match backend.moves_data() {
        true => strings::claim(module, function, &mut uses, &sites),
        false => Mergeable::new(),
    };
    backend.combine(&mut uses, &sites);
    Collected { uses, sites, mergeable }
}

struct Collector<'a> {
    module: &'a Module,
    function: &'a Function,
    target: &'a dyn Target,
    backend: &'a dyn BackendModel,
    allowed: AllowList<'a>,
    /// Where each instruction stands in its block.
    steps: OnceCell<Vec<u32>>,
    /// The last switch that was looked at, and whether its cases may move.
    rebased: (Option<InstId>, bool),
}

impl Collector<'_> {
    fn use_at(&mut self, site: Site, at: Point) -> Option<Use> {
        let Collector { module, function, target, backend, .. } = *self;
        let (operands, register_bits) = (function.operands(site.inst), target.registers().bits);
        let source = Source::of(module, function, &operands[site.operand])?;
        let role = classify::role(module, function, site);
        let constant = match source.narrowed(register_bits) {
            Source::Integer(Constant::Int { bits, value }, None)
                if role == Some(Role::Case) && self.may_rebase(site.inst) =>
            {
                let root = self.variable(operands[0].value, bits)?;
                return Some(Use { at, constant: Root::Variable(root).plus(-value), role });
            }
            Source::Integer(constant, _) => constant,
            Source::Symbol(id, offset, _) => Constant::Symbol { id: id.index(), offset },
            Source::Field(pointer, offset) => {
                let is_wanted =
                    matches!(role, Some(Role::Address(_))) || role == Some(Role::Argument);
                // First, cheaply, whether it is worth finding where the pointer is defined.
                let near = Constant::Relative {
                    root: Variable::new(0, target.pointer_bits(), at),
                    offset,
                };
                (is_wanted && is_costly(&Use { at, constant: near, role }, target, backend))
                    .then_some(())?;
                Constant::Relative {
                    root: self.variable(pointer.value, target.pointer_bits())?,
                    offset,
                }
            }
        };
        let item = Use { at: needed_at(function, site).unwrap_or(at), constant, role };
        let is_large = matches!(constant, Constant::Int { value, .. } if is_large(value));
        (is_large || is_costly(&item, target, backend)).then_some(())?;
        match self.allowed.allows(site) {
            true => Some(item),
            false => is_large.then_some(Use { role: None, ..item }),
        }
    }

    /// Whether a switch tests a variable of one register against some case that is more than a byte.
    fn may_rebase(&mut self, switch: InstId) -> bool {
        if self.rebased.0 != Some(switch) {
            let operands = self.function.operands(switch);
            let cases = || operands.iter().skip(2).step_by(2).map(|case| case.value);
            let is_fit = matches!(operands[0].ty, Type::Int(bits) if bits <= self.target.registers().bits)
                && cases().all(|case| matches!(case, Value::Int(_)))
                && cases().any(|case| !matches!(case, Value::Int(-128..128)))
                && self.variable(operands[0].value, 64).is_some();
            self.rebased = (Some(switch), is_fit);
        }
        self.rebased.1
    }

    /// `None` for a stack slot, which is an offset itself, and for what is no variable.
    fn variable(&self, value: Value, bits: u32) -> Option<Variable> {
        let function = self.function;
        let (id, since) = match value {
            Value::Param(index) => {
                (function.inst_bound() as u32 + index, Point { block: 0, step: 0 })
            }
            Value::Inst(id) => {
                let opcode = function[id].opcode;
                (opcode != Opcode::Alloca
                    && !opcode.is_terminator()
                    && cast_literal(function, id).is_none())
                .then_some(())?;
                let steps = self.steps.get_or_init(|| {
                    let mut steps = vec![0; function.inst_bound()];
                    for block in function.blocks() {
                        (0..)
                            .zip(function.body(block))
                            .for_each(|(step, inst)| steps[inst.index()] = step);
                    }
                    steps
                });
                (
                    id.index() as u32,
                    Point {
                        block: function[id].block.index(),
                        step: steps[id.index()] as usize + 1,
                    },
                )
            }
            _ => return None,
        };
        Some(Variable::new(id, bits, since))
    }
}

/// Whether the use may move, and a base could do better.
pub(crate) fn is_costly(item: &Use, target: &dyn Target, backend: &dyn BackendModel) -> bool {
    item.movable_role().is_some_and(|role| {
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
