//! Collection: describes a function as a [`Problem`](crate::Problem), by its costly constant operands
//! and its shape.

mod allowed;
mod shape;

use std::cell::OnceCell;

use allowed::AllowList;
use consthoist_ir::{Function, InstId, Module, Opcode, Type, Value};
use consthoist_target::{Role, Target};
use rustc_hash::{FxHashMap, FxHashSet};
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

/// What one function's collection leaves to the next, as long as the target is the same.
#[derive(Default)]
pub(crate) struct Collector {
    passages: Vec<Passage>,
    /// Most operands are small numbers and near fields, and each is priced once.
    cheap: FxHashSet<Likeness>,
}

/// How an instruction hands on a constant or a pointer. Unless it is opaque, its users stand for it.
#[derive(Clone, Copy, PartialEq)]
enum Passage {
    Opaque,
    CastLiteral,
    Offset(i64),
}

/// All that the price of a small integer or of a field depends on.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    role: Role,
    /// 0 for a field.
    bits: u32,
    value: i64,
}

/// What each kind of constant has at hand to find its own.
pub(crate) struct Finder<'a> {
    pub(crate) module: &'a Module,
    pub(crate) function: &'a Function,
    pub(crate) target: &'a dyn Target,
    pub(crate) tuning: &'a Tuning,
    pub(crate) backend: &'a dyn BackendModel,
    pub(crate) memo: Memo<'a>,
}

/// What is worked out once, when it is first needed.
#[derive(Default)]
pub(crate) struct Memo<'a> {
    allowed: OnceCell<AllowList<'a>>,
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
    pub(crate) fn collect(&mut self, collector: &mut Collector, collected: &mut Collected) {
        let Finder { module, function, .. } = *self;
        collected.uses.clear();
        collected.sites.clear();
        collected.data_costs = DataCosts::default();
        let passage = |inst| match offset_of(module, function, inst) {
            Some(offset) => Passage::Offset(offset),
            None if is_cast_literal(function, inst) => Passage::CastLiteral,
            None => Passage::Opaque,
        };
        let Collector { passages, cheap } = collector;
        passages.clear();
        passages.extend((0..function.inst_bound()).map(InstId::new).map(passage));
        let is_opaque = |inst: InstId| matches!(passages[inst.index()], Passage::Opaque);

        for block in function.blocks() {
            let steps = function.body(block).iter().enumerate();
            for (step, &inst) in steps.filter(|&(_, &inst)| is_opaque(inst)) {
                let (opcode, at) = (function[inst].opcode, Point { block: block.index(), step });
                for (index, operand) in function.operands(inst).iter().enumerate() {
                    let may_count = match operand.value {
                        Value::Inst(input) => !is_opaque(input),
                        Value::Param(_) | Value::Block(_) => false,
                        Value::Int(value) => {
                            opcode != Opcode::GetElementPtr || is_large(value.into())
                        }
                        Value::Global(_) => !(index == 0 && opcode.is_call()),
                        Value::Const(_) => true,
                    };
                    if !may_count {
                        continue;
                    }
                    let site = Site { inst, operand: index };
                    let origin =
                        Origin::by(function, operand, |inst| passages[inst.index()].offset());
                    let found =
                        Found { site, origin, role: classify::role(module, function, site), at };
                    let likeness = found.likeness(function);
                    if likeness.as_ref().is_none_or(|it| !cheap.contains(it))
                        && !self.add(&found, collected)
                    {
                        cheap.extend(likeness);
                    }
                }
            }
        }
        if self.backend.moves_data() {
            kind::string::claim(self, collected);
            kind::float::charge_for_merging(self, collected);
        }
        self.backend.combine(&mut collected.uses, &collected.sites);
        kind::float::spare_ram_code(self, collected);
    }

    /// Adds the use that an operand is, unless it must stay and nobody would wonder why. Tells whether
    /// its constant is worth a look.
    fn add(&mut self, found: &Found, collected: &mut Collected) -> bool {
        let Finder { module, function, .. } = *self;
        let Found { site, role, at, .. } = *found;
        let Some(constant) = kind::find(self, found) else { return false };
        let item = Use { at: needed_at(function, site).unwrap_or(at), constant, role };
        let is_large = matches!(constant, Constant::Int { value, .. } if is_large(value));
        let term = item.term();
        if !is_large && !term.kind().moves_as_one() && !self.is_costly(&term, item.movable_role()) {
            return false;
        }
        let may_move =
            self.memo.allowed.get_or_init(|| AllowList::new(module, function)).allows(site);
        if may_move || is_large {
            collected.uses.push(Use { role: role.filter(|_| may_move), ..item });
            collected.sites.push(site);
        }
        true
    }

    /// Whether a base could do better than the literal, in a role in which it may move.
    fn is_costly(&self, term: &Term, role: Option<Role>) -> bool {
        let Some(role) = role else { return false };
        let literal = term.literal(self.target, role);
        literal.is_some_and(|it| !self.backend.is_cheap(term.root, role, &it))
    }

    /// `None` for a stack slot, which is an offset itself, and for what is no variable.
    pub(crate) fn variable(&self, value: Value, bits: u32) -> Option<Variable> {
        let function = self.function;
        if let Value::Param(index) = value {
            let id = function.inst_bound() as u32 + index;
            return Some(Variable::new(id, bits, Point { block: 0, step: 0 }));
        }
        let (id, inst) = function.definition(value)?;
        is_variable(function, id).then_some(())?;
        let step = self.memo.steps.get_or_init(|| steps_in_blocks(function))[id.index()] as usize;
        let since = Point { block: inst.block.index(), step: step + 1 };
        Some(Variable::new(id.index() as u32, bits, since))
    }
}

impl Found {
    #[inline]
    fn likeness(&self, function: &Function) -> Option<Likeness> {
        let (Origin { start, offset }, role) =
            (self.origin, self.role.filter(|&it| it != Role::Case)?);
        let (bits, value) = match (start.value, start.ty) {
            (Value::Int(value), Type::Int(bits)) => (bits, value),
            (Value::Param(_), _) => (0, offset?),
            (Value::Inst(inst), _) if is_variable(function, inst) => (0, offset?),
            _ => return None,
        };
        Some(Likeness { role, bits, value })
    }
}

impl Passage {
    fn offset(self) -> Option<i64> {
        if let Passage::Offset(offset) = self { Some(offset) } else { None }
    }
}

#[inline]
fn is_variable(function: &Function, inst: InstId) -> bool {
    let opcode = function[inst].opcode;
    opcode != Opcode::Alloca && !opcode.is_terminator() && !is_cast_literal(function, inst)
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
