//! Collection: the first phase, which finds the constant operands that are worth planning for.
//!
//! Input: a function of our IR. Output: its *uses*. Each has a constant, a role, which says what the
//! operand is to its instruction, and the point where the value is needed. Cheap literals are left out.
//!
//! ```text
//! %a = add i32 %x, 5                     left out: an immediate holds it
//! %b = xor i32 %a, 305419896             use 0: the integer 0x12345678, in the role Xor
//! %c = udiv i32 %b, 1000003              use 1: no role, since a divisor must stay a literal
//! ```
//!
//! [`describe_steps`] gives the planner the rest of what it needs, for the functions that pass the screen.

mod allowed;
mod steps;
mod veto;

use std::cell::{Cell, LazyCell, OnceCell};

use allowed::AllowList;
use consthoist_ir::{Function, InstId, Module, Opcode, Operand, Type, Value};
use consthoist_target::{Role, Target};
use rustc_hash::FxHashSet;
pub(crate) use steps::describe_steps;
pub(crate) use veto::veto;

use crate::backend::BackendModel;
use crate::kind::{self, Collected, FunctionView, InstTable, OperandInfo};
use crate::origin::Origin;
use crate::term::Term;
use crate::{Constant, Point, Site, Tuning, Use, classify};

/// Collects the uses of one function after another, and keeps its buffers in between.
#[derive(Default)]
pub(crate) struct Collector {
    /// The uses of the last function.
    pub(crate) collected: Collected,
    insts: InstTable,
    /// Most operands are small integers and near fields. Each that was cheap once is skipped from then on.
    known_cheap: FxHashSet<PriceKey>,
}

/// All that the price of an integer literal or of a field depends on, for one target and tuning.
#[derive(PartialEq, Eq, Hash)]
struct PriceKey {
    role: Role,
    /// The width of the integer, or 0 for a field.
    bits: u32,
    /// The integer, or the offset of the field.
    value: i64,
}

impl Collector {
    /// Call this when the target or the tuning changes.
    pub(crate) fn forget_prices(&mut self) {
        self.known_cheap.clear();
    }

    pub(crate) fn collect(
        &mut self,
        module: &Module,
        function: &Function,
        target: &dyn Target,
        backend: &dyn BackendModel,
        tuning: &Tuning,
    ) {
        let Collector { collected, insts, known_cheap } = self;
        collected.clear();
        insts.fill(module, function);
        let may_move_data = backend.allows_moving_data();
        let (may_have_table, last_switch) = (OnceCell::new(), Cell::new(None));
        let view = &FunctionView {
            module,
            function,
            target,
            tuning,
            may_move_data,
            insts,
            may_have_table,
            last_switch,
        };
        let allow_list = LazyCell::new(|| AllowList::new(module, function));

        for_each_operand(view, |operand, at| {
            let key = PriceKey::of(view, operand);
            if key.as_ref().is_some_and(|key| known_cheap.contains(key)) {
                return;
            }
            let item =
                kind::find(view, operand).map(|constant| Use { at, constant, role: operand.role });
            let Some(item) =
                item.filter(|item| is_notable(item) || is_costly(target, backend, item))
            else {
                return known_cheap.extend(key);
            };
            let may_move = allow_list.allows(operand.site);
            if may_move || is_notable(&item) {
                let at = incoming_edge(function, operand.site).unwrap_or(at);
                collected.uses.push(Use { at, role: item.role.filter(|_| may_move), ..item });
                collected.sites.push(operand.site);
            }
        });

        if may_move_data {
            kind::string::claim(view, collected);
            kind::float::charge_for_merging(view, collected);
        }
        backend.mark_combined(&mut collected.uses, &collected.sites);
        kind::float::protect_ram_code(view, collected);
    }
}

/// Visits each operand that may be a constant, with the place of its instruction.
fn for_each_operand(view: &FunctionView<'_>, mut visit: impl FnMut(&OperandInfo, Point)) {
    let FunctionView { module, function, insts, .. } = *view;
    for block in function.blocks() {
        let steps = function.body(block).iter().enumerate();
        for (step, &inst) in steps.filter(|&(_, &inst)| !insts.is_transparent(inst)) {
            for (index, operand) in function.operands(inst).iter().enumerate() {
                if may_be_constant(view, inst, index, operand) {
                    let site = Site { inst, operand: index };
                    let origin = Origin::with_offsets(function, operand, |it| insts.offset(it));
                    let role = classify::role(module, function, site);
                    visit(
                        &OperandInfo { site, origin, role },
                        Point { block: block.index(), step },
                    );
                }
            }
        }
    }
}

/// A quick test that rules out variables, callees, and the small indices of a `getelementptr`.
#[inline]
fn may_be_constant(view: &FunctionView<'_>, inst: InstId, index: usize, operand: &Operand) -> bool {
    let opcode = view.function[inst].opcode;
    match operand.value {
        Value::Inst(input) => view.insts.is_transparent(input),
        Value::Param(_) | Value::Block(_) => false,
        Value::Int(value) => opcode != Opcode::GetElementPtr || is_large(value.into()),
        Value::Global(_) => !(index == 0 && opcode.is_call()),
        Value::Const(_) => true,
    }
}

impl PriceKey {
    /// `None` for an operand whose price depends on more than a key holds.
    #[inline]
    fn of(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<PriceKey> {
        let Origin { start, offset } = operand.origin;
        let role = operand.role.filter(|&it| it != Role::Case)?;
        let (bits, value) = match (start.value, start.ty) {
            (Value::Int(value), Type::Int(bits)) => (bits, value),
            (value, _) if view.is_variable(value) => (0, offset?),
            _ => return None,
        };
        Some(PriceKey { role, bits, value })
    }
}

/// Whether a base could do better than the literal. The cheap cases of a switch count too, since they
/// change together with its costly ones.
fn is_costly(target: &dyn Target, backend: &dyn BackendModel, item: &Use) -> bool {
    let term = Term::of(item);
    let is_costly_as = |role| {
        kind::literal_cost(target, &term, role)
            .is_some_and(|it| !backend.is_cheap(term.root, role, &it))
    };
    term.root.moves_as_one() || item.movable_role().is_some_and(is_costly_as)
}

/// Whether a reader would wonder why the use stays a literal. If so it is listed even if it must
/// stay, so that `explain` can give the reason.
fn is_notable(item: &Use) -> bool {
    matches!(item.constant, Constant::Int { value, .. } if is_large(value))
}

fn is_large(value: i128) -> bool {
    i16::try_from(value).is_err()
}

/// For the input of a phi, the terminator of the block that it comes from, where it is needed.
fn incoming_edge(function: &Function, site: Site) -> Option<Point> {
    let operands = function.operands(site.inst);
    match (function[site.inst].opcode, operands.get(site.operand + 1)?.value) {
        (Opcode::Phi, Value::Block(from)) => {
            Some(Point { block: from.index(), step: function.body(from).len() - 1 })
        }
        _ => None,
    }
}
