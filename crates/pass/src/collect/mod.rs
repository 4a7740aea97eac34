//! Collection: describes a function as a [`Problem`](crate::Problem), by its costly constant operands
//! and its shape.

mod allowed;
mod shape;

use std::cell::OnceCell;

use allowed::AllowList;
use consthoist_ir::{Function, InstId, Module, Opcode, Value};
use consthoist_target::{Role, Target};
use rustc_hash::FxHashMap;
pub(crate) use shape::{is_sealed, shape};

use crate::backend::BackendModel;
use crate::kind::integer::is_cast_literal;
use crate::kind::{self, Term};
use crate::origin::{Origin, offset_of};
use crate::rewrite::is_base;
use crate::{Constant, Point, Reason, Site, Tuning, Use, Variable, classify};

/// The bytes that a linker can no longer merge if a base serves a constant, however many uses that has.
pub(crate) type DataCosts = FxHashMap<Term, f64>;

#[derive(Default)]
pub(crate) struct Collected {
    /// The constant operands that are worth planning for or explaining.
    pub(crate) uses: Vec<Use>,
    /// Where each stands.
    pub(crate) sites: Vec<Site>,
    pub(crate) data_costs: DataCosts,
}

/// What each kind of constant has at hand to find its own.
pub(crate) struct Finder<'a> {
    pub(crate) module: &'a Module,
    pub(crate) function: &'a Function,
    pub(crate) target: &'a dyn Target,
    pub(crate) tuning: &'a Tuning,
    pub(crate) backend: &'a dyn BackendModel,
    pub(crate) memo: Memo,
}

/// What is worked out once, when it is first needed.
#[derive(Default)]
pub(crate) struct Memo {
    /// Where each instruction stands in its block.
    steps: OnceCell<Vec<u32>>,
    pub(crate) may_have_table: OnceCell<bool>,
    /// The last switch that was looked at, and what it tests if its cases may move.
    pub(crate) last_switch: Option<(InstId, Option<Variable>)>,
}

/// An operand that may be a constant.
pub(crate) struct Found {
    pub(crate) site: Site,
    pub(crate) origin: Origin,
    pub(crate) role: Option<Role>,
    pub(crate) at: Point,
}

impl Finder<'_> {
    pub(crate) fn collect(&mut self) -> Collected {
        let Finder { module, function, .. } = *self;
        let (allowed, mut collected) = (AllowList::new(module, function), Collected::default());
        // The instructions that only adjust a constant or a pointer. Their users stand for them.
        let mut is_seen_through = vec![false; function.inst_bound()];
        for inst in function.insts() {
            is_seen_through[inst.index()] =
                is_cast_literal(function, inst) || offset_of(module, function, inst).is_some();
        }
        for block in function.blocks() {
            let steps = function.body(block).iter().enumerate();
            for (step, &inst) in steps.filter(|(_, inst)| !is_seen_through[inst.index()]) {
                let (opcode, at) = (function[inst].opcode, Point { block: block.index(), step });
                for (index, operand) in function.operands(inst).iter().enumerate() {
                    let may_count = match operand.value {
                        Value::Inst(input) => is_seen_through[input.index()],
                        Value::Param(_) | Value::Block(_) => false,
                        Value::Int(value) => {
                            opcode != Opcode::GetElementPtr || is_large(value.into())
                        }
                        Value::Global(_) => !(index == 0 && opcode.is_call()),
                        Value::Const(_) => true,
                    };
                    let site = Site { inst, operand: index };
                    if may_count && let Some(item) = self.use_at(site, at, &allowed) {
                        collected.uses.push(item);
                        collected.sites.push(site);
                    }
                }
            }
        }
        if self.backend.moves_data() {
            kind::string::claim(self, &mut collected);
            kind::float::charge_for_merging(self, &mut collected);
        }
        self.backend.combine(&mut collected.uses, &collected.sites);
        collected
    }

    fn use_at(&mut self, site: Site, at: Point, allowed: &AllowList<'_>) -> Option<Use> {
        let Finder { module, function, .. } = *self;
        let origin = Origin::of(module, function, &function.operands(site.inst)[site.operand]);
        let role = classify::role(module, function, site);
        let constant = kind::find(self, &Found { site, origin, role, at })?;
        let item = Use { at: needed_at(function, site).unwrap_or(at), constant, role };
        let is_large = matches!(constant, Constant::Int { value, .. } if is_large(value));
        (is_large || item.term().kind().moves_as_one() || self.is_costly(&item)).then_some(())?;
        match allowed.allows(site) {
            true => Some(item),
            false => is_large.then_some(Use { role: None, ..item }),
        }
    }

    /// Whether the use may move, and a base could do better.
    pub(crate) fn is_costly(&self, item: &Use) -> bool {
        let (term, Some(role)) = (item.term(), item.movable_role()) else { return false };
        term.literal(self.target, role)
            .is_some_and(|it| !self.backend.is_cheap(term.root, role, &it))
    }

    /// `None` for a stack slot, which is an offset itself, and for what is no variable.
    pub(crate) fn variable(&self, value: Value, bits: u32) -> Option<Variable> {
        let function = self.function;
        if let Value::Param(index) = value {
            let id = function.inst_bound() as u32 + index;
            return Some(Variable::new(id, bits, Point { block: 0, step: 0 }));
        }
        let (id, inst) = function.definition(value)?;
        let is_variable = inst.opcode != Opcode::Alloca && !is_cast_literal(function, id);
        (is_variable && !inst.opcode.is_terminator()).then_some(())?;
        let step = self.memo.steps.get_or_init(|| steps_in_blocks(function))[id.index()] as usize;
        let since = Point { block: inst.block.index(), step: step + 1 };
        Some(Variable::new(id.index() as u32, bits, since))
    }
}

fn steps_in_blocks(function: &Function) -> Vec<u32> {
    let mut steps = vec![0; function.inst_bound()];
    for (step, inst) in function.blocks().flat_map(|block| (0..).zip(function.body(block))) {
        steps[inst.index()] = step;
    }
    steps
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
