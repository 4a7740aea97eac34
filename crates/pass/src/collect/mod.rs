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

use std::cell::{Cell, OnceCell};

use allowed::AllowList;
use consthoist_ir::{Function, Module, Opcode, Type, Value};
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
        Scan { view, backend, known_cheap, collected, allow_list: OnceCell::new() }.run();

        if may_move_data {
            kind::string::claim(view, collected);
            kind::float::charge_for_merging(view, collected);
        }
        backend.mark_combined(&mut collected.uses, &collected.sites);
        kind::float::protect_ram_code(view, collected);
    }
}

/// One walk over a function's operands.
struct Scan<'a> {
    view: &'a FunctionView<'a>,
    backend: &'a dyn BackendModel,
    known_cheap: &'a mut FxHashSet<PriceKey>,
    collected: &'a mut Collected,
    allow_list: OnceCell<AllowList<'a>>,
}

impl Scan<'_> {
    fn run(&mut self) {
        let FunctionView { module, function, insts, .. } = *self.view;
        for inst in function.insts().filter(|&inst| !insts.is_transparent(inst)) {
            let opcode = function[inst].opcode;
            // Branches are common, and their only literal could be `true` or `false`.
            if opcode == Opcode::Br {
                continue;
            }
            for (index, operand) in function.operands(inst).iter().enumerate() {
                // Variables, callees and the small indices of a `getelementptr` are no uses.
                let origin = match operand.value {
                    Value::Inst(input) if insts.is_transparent(input) => {
                        Origin::with_offsets(function, operand, |it| insts.offset(it))
                    }
                    Value::Inst(_) | Value::Param(_) | Value::Block(_) => continue,
                    Value::Int(value)
                        if opcode == Opcode::GetElementPtr && !is_large(value.into()) =>
                    {
                        continue;
                    }
                    Value::Global(_) if index == 0 && opcode.is_call() => continue,
                    _ => Origin { start: *operand, offset: None },
                };
                let site = Site { inst, operand: index };
                let operand =
                    OperandInfo { site, origin, role: classify::role(module, function, site) };
                let key = PriceKey::of(self.view, &operand);
                if key.as_ref().is_none_or(|key| !self.known_cheap.contains(key))
                    && !self.add(&operand)
                {
                    self.known_cheap.extend(key);
                }
            }
        }
    }

    /// Adds the use that an operand is. Returns `false` if it is no constant, or a cheap one. Few operands
    /// come this far, so it is kept out of the loop above.
    #[inline(never)]
    fn add(&mut self, operand: &OperandInfo) -> bool {
        let (&FunctionView { module, function, target, .. }, site) = (self.view, operand.site);
        let Some(constant) = kind::find(self.view, operand) else { return false };
        let at = incoming_edge(function, site).unwrap_or_else(|| self.view.point_before(site.inst));
        let item = Use { at, constant, role: operand.role };
        if !is_notable(&item) && !is_costly(target, self.backend, &item) {
            return false;
        }
        let may_move =
            self.allow_list.get_or_init(|| AllowList::new(module, function)).allows(site);
        if may_move || is_notable(&item) {
            self.collected.uses.push(Use { role: item.role.filter(|_| may_move), ..item });
            self.collected.sites.push(site);
        }
        true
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
