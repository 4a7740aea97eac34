//! The baseline: what the back end pays for a function's constants when the pass does nothing. Only
//! what a plan takes off this cost is a saving.
//!
//! Input: the priced uses. Output: the [materializations](super::sharing) that the back end emits, and
//! the movable uses sorted into *webs*. A web is the uses of one constant that read one register.
//!
//! ```text
//! a:  xor 0x12345678   ┐ web 0: one materialization serves both
//!     and 0x12345678   ┘
//! b:  or  0x12345678     web 1: `a` does not dominate `b`, so it has its own
//! ```

use std::ops::Range;

use consthoist_target::{Cost, Role};
use typed_index_collections::TiVec;

use super::constants::{Constants, DistinctConstant};
use super::context::Context;
use super::ids::{ConstantId, MaterializationId, UseId, WebId};
use super::pressure::RegisterPressure;
use super::sharing::{Materializations, Simulator, Tables};
use crate::Point;
use crate::weighted_cost::WeightedCost;

/// The uses of a constant that one register serves in the baseline. They are hoisted together or not
/// at all, since a materialization goes away only with its last use.
pub(super) struct Web {
    /// Where that register is filled, which dominates all the uses. If the constant is an immediate, the
    /// web is one instruction, and this is its place.
    pub(super) at: Point,
    /// How often `at` executes.
    pub(super) frequency: f64,
    /// What it would cost to add one instruction of one byte at each use.
    unit_cost: WeightedCost,
    /// What the uses' own instructions pay in the baseline, materializations aside.
    pub(super) instruction_cost: WeightedCost,
    /// What the web costs now, if a base serves it. A later base may still do better.
    pub(super) hoisted_cost: Option<WeightedCost>,
    /// The bytes to deduct from whatever a base saves here.
    pub(super) doubt: f64,
    /// The role of the first use, and whether all the others have it too.
    pub(super) role: Role,
    pub(super) has_one_role: bool,
    /// Whether all the uses are addresses of loads and stores.
    pub(super) is_address: bool,
    /// Its range of [`Baseline::uses`].
    uses: Range<usize>,
    /// Its range of [`Baseline::needs`].
    needs: Range<usize>,
}

#[derive(Default)]
pub(super) struct Baseline {
    /// Sorted by constant.
    pub(super) webs: TiVec<WebId, Web>,
    pub(super) materializations: Materializations,
    /// For each constant, the index of its first web. The last entry is the number of webs.
    first_webs: Vec<usize>,
    /// The uses of all webs, end to end, each paired with its web's `at`.
    uses: Vec<(Point, UseId)>,
    /// The materializations that each web needs, end to end.
    needs: Vec<MaterializationId>,
    simulator: Simulator,
}

impl Baseline {
    pub(super) fn simulate(
        &mut self,
        cx: &Context<'_>,
        constants: &mut Constants,
        pressure: &mut RegisterPressure,
    ) {
        let materializations = &mut self.materializations;
        self.simulator.run(cx, &mut Tables { constants, pressure, materializations });

        self.webs.clear();
        self.uses.clear();
        self.needs.clear();
        self.first_webs.splice(.., [0]);
        for constant in &constants.distinct {
            self.add_webs(cx, constants, constant);
            self.first_webs.push(self.webs.len());
        }
        // A use that cannot move counts as a web that no base ever serves.
        for (user, _) in constants.uses.iter_enumerated().filter(|(_, it)| !it.is_movable) {
            self.needs.extend(self.materializations.needed_by(user));
        }
        self.needs.iter().for_each(|&id| self.materializations.all[id].webs += 1);
    }

    /// Sorts the uses of one constant into webs.
    fn add_webs(&mut self, cx: &Context<'_>, constants: &Constants, constant: &DistinctConstant) {
        let (term, mut start) = (&constant.term, self.uses.len());
        let web_place = |user: UseId| {
            let materialized_at = constants.uses[user].materialized_at;
            materialized_at.filter(|&at| !term.root.moves_as_one() && cx.flow.has_root(term, at))
        };
        let uses = constants.uses_of(constant);
        self.uses.extend(uses.map(|user| (web_place(user).unwrap_or(cx.uses[user].at), user)));
        self.uses[start..].sort_unstable();

        for uses in self.uses[start..].chunk_by(|a, b| a.0 == b.0) {
            let ((at, first), users) = (uses[0], || uses.iter().map(|&(_, user)| user));
            let weighted =
                |cost, user: UseId| WeightedCost::of(cost, cx.flow.frequency(cx.uses[user].at));
            let instruction_cost: WeightedCost =
                users().map(|user| weighted(constants.uses[user].instruction_cost, user)).sum();
            let role = cx.uses[first].role.unwrap_or(Role::Other);
            let needs = users().flat_map(|user| self.materializations.needed_by(user));
            self.webs.push(Web {
                at,
                frequency: cx.flow.frequency(at),
                unit_cost: users().map(|user| weighted(Cost::one(1), user)).sum(),
                instruction_cost,
                hoisted_cost: None,
                role,
                has_one_role: users().all(|user| cx.uses[user].role == Some(role)),
                doubt: cx.model.backend.doubt(term.root, role, instruction_cost.bytes),
                is_address: users()
                    .all(|user| matches!(cx.uses[user].role, Some(Role::Address(_)))),
                uses: start..start + uses.len(),
                needs: append_distinct(&mut self.needs, needs),
            });
            start += uses.len();
        }
    }

    pub(super) fn webs_of(&self, constant: ConstantId) -> impl Iterator<Item = (WebId, &Web)> {
        let index = usize::from(constant);
        let range = self.first_webs[index]..self.first_webs[index + 1];
        range.clone().map(WebId::from).zip(&self.webs.raw[range])
    }

    /// The uses of a web, by increasing id.
    pub(super) fn uses_of(&self, web: &Web) -> impl DoubleEndedIterator<Item = UseId> + Clone {
        self.uses[web.uses.clone()].iter().map(|&(_, user)| user)
    }

    /// The materializations that a web needs while no base serves it.
    pub(super) fn needs_of(&self, web: &Web) -> &[MaterializationId] {
        &self.needs[web.needs.clone()]
    }

    /// What a web costs as the plan stands. A materialization that several webs need is divided
    /// evenly among them.
    #[inline]
    pub(super) fn current_cost(&self, web: &Web) -> WeightedCost {
        web.hoisted_cost.unwrap_or_else(|| {
            let needs = self.needs_of(web).iter().map(|&id| &self.materializations.all[id]);
            web.instruction_cost + needs.map(|need| need.cost * (1.0 / need.webs as f64)).sum()
        })
    }
}

impl Web {
    /// What the web costs if each of its instructions does the derivation itself, for `cost` each.
    pub(super) fn cost_if_folded(&self, cost: Cost) -> WeightedCost {
        WeightedCost {
            bytes: self.doubt + f64::from(cost.bytes) * self.unit_cost.bytes,
            executed: f64::from(cost.instructions) * self.unit_cost.executed,
        }
    }
}

/// Appends the `items` to a flat table, sorted and without repeats, and returns their range of it.
fn append_distinct<T: Ord + Copy>(
    table: &mut Vec<T>,
    items: impl Iterator<Item = T>,
) -> Range<usize> {
    let (start, mut end) = (table.len(), table.len());
    table.extend(items);
    table[start..].sort_unstable();
    for index in start..table.len() {
        if index == start || table[index] != table[end - 1] {
            table[end] = table[index];
            end += 1;
        }
    }
    table.truncate(end);
    start..end
}
