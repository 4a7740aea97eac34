//! The baseline: what the back end pays for a function's constants when the pass does nothing. Only
//! what a plan takes off this bill is a saving.
//!
//! It simulates how the back end shares what the uses need, and sorts them into webs.

use std::ops::Range;

use consthoist_target::{Cost, Role};
use typed_index_collections::TiVec;

use super::constants::{Constants, PricedUse};
use super::ids::{ConstantId, MaterializationId, UseId, WebId};
use super::pressure::RegisterPressure;
use super::sharing::{Materialization, Sharing};
use super::{Context, Subject};
use crate::estimate::Estimate;
use crate::{Point, Use};

/// The uses of a constant that one register serves in the baseline. They move together or not at all.
pub(super) struct Web {
    /// Where that register is filled, and how often.
    pub(super) at: Point,
    pub(super) frequency: f64,
    /// How many uses it has, and how often they run together.
    pub(super) weight: Estimate,
    /// What it costs now, if a base serves it. A later base may still do better.
    pub(super) served: Option<Estimate>,
    /// Whether all are the addresses of loads and stores.
    pub(super) is_address: bool,
    /// What its instructions pay for their literals, each on its own.
    pub(super) own: Estimate,
    /// The bytes to take off whatever a base saves here.
    pub(super) doubt: f64,
    /// Its part of [`Baseline::users`] and [`Baseline::uses`].
    uses: Range<usize>,
    /// Its part of [`Baseline::needs`].
    needs: Range<usize>,
}

pub(super) struct Baseline {
    /// Sorted by constant.
    pub(super) webs: TiVec<WebId, Web>,
    pub(super) materializations: TiVec<MaterializationId, Materialization>,
    /// Where the webs of each constant start, and then their total.
    starts: Vec<usize>,
    needs: Vec<MaterializationId>,
    users: Vec<UseId>,
    uses: Vec<Use>,
}

/// What the uses of one web have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct WebKey {
    constant: ConstantId,
    at: Point,
}

impl Baseline {
    pub(super) fn simulate<'f>(
        cx: Context<'f>,
        pressure: &mut RegisterPressure<'f>,
        constants: &mut Constants,
    ) -> Baseline {
        let mut sharing = Sharing::simulate(cx, pressure, constants);
        let sorted = sorted_by_web(cx, constants);
        let mut baseline = Baseline {
            webs: TiVec::with_capacity(sorted.len()),
            materializations: std::mem::take(&mut sharing.materializations),
            starts: Vec::with_capacity(constants.distinct.len() + 1),
            needs: Vec::with_capacity(sorted.len()),
            users: sorted.iter().map(|&(_, user)| user).collect(),
            uses: sorted.iter().map(|&(_, user)| cx.subject.uses[user]).collect(),
        };
        for members in sorted.chunk_by(|(a, _), (b, _)| a == b) {
            baseline.add_web(cx, constants, &sharing, members[0].0, members.len());
        }
        baseline.starts.push(baseline.webs.len());
        // A use that cannot move keeps what it needs for good.
        let fixed = constants.uses.iter_enumerated().filter(|(_, it)| it.constant.is_none());
        let kept = fixed.flat_map(|(user, _)| sharing.needs_of(user));
        for id in kept.chain(baseline.needs.iter().copied()) {
            baseline.materializations[id].webs += 1;
        }
        baseline
    }

    /// Makes a web of the next `count` uses.
    fn add_web(
        &mut self,
        Context { subject: Subject { backend, .. }, flow, .. }: Context<'_>,
        constants: &Constants,
        sharing: &Sharing,
        WebKey { constant, at }: WebKey,
        count: usize,
    ) {
        self.starts.resize(usize::from(constant) + 1, self.webs.len());
        let first = self.webs.last().map_or(0, |last| last.uses.end);
        let (users, uses) = (&self.users[first..][..count], &self.uses[first..][..count]);
        let own = |(&user, item): (&UseId, &Use)| {
            Estimate::of(constants.uses[user].own, flow.frequency(item.at))
        };
        let own: Estimate = users.iter().zip(uses).map(own).sum();
        let (root, role) = (constants.distinct[constant].term.root, uses[0].role);
        let needs = users.iter().flat_map(|&user| sharing.needs_of(user));
        self.webs.push(Web {
            at,
            frequency: flow.frequency(at),
            weight: uses
                .iter()
                .map(|item| Estimate::of(Cost::one(1), flow.frequency(item.at)))
                .sum(),
            served: None,
            is_address: uses.iter().all(|item| matches!(item.role, Some(Role::Address(_)))),
            own,
            doubt: backend.doubt(root, role.unwrap_or(Role::Other), own.bytes),
            uses: first..first + count,
            needs: append_distinct(&mut self.needs, needs),
        });
    }

    pub(super) fn webs_of(&self, constant: ConstantId) -> impl Iterator<Item = (WebId, &Web)> {
        let index = usize::from(constant);
        let range = self.starts[index]..self.starts[index + 1];
        range.clone().map(WebId::from).zip(&self.webs.raw[range])
    }

    pub(super) fn users_of(&self, web: &Web) -> &[UseId] {
        &self.users[web.uses.clone()]
    }

    pub(super) fn uses_of(&self, web: &Web) -> &[Use] {
        &self.uses[web.uses.clone()]
    }

    pub(super) fn needs_of(&self, web: &Web) -> &[MaterializationId] {
        &self.needs[web.needs.clone()]
    }

    /// What a web costs as the plan stands.
    #[inline]
    pub(super) fn cost_now(&self, web: &Web) -> Estimate {
        web.served.unwrap_or_else(|| if web.needs.is_empty() { web.own } else { self.share(web) })
    }

    /// What a web costs with a fair share of what it has in common with others.
    fn share(&self, web: &Web) -> Estimate {
        let needs = self.needs_of(web).iter().map(|&id| &self.materializations[id]);
        web.own + needs.map(|need| need.cost * (1.0 / need.webs as f64)).sum()
    }
}

impl Web {
    /// What it costs if each of its users does the derivation itself, at this `cost`.
    pub(super) fn folded(&self, cost: Cost) -> Estimate {
        Estimate {
            bytes: self.doubt + f64::from(cost.bytes) * self.weight.bytes,
            executed: f64::from(cost.instructions) * self.weight.executed,
        }
    }
}

/// The movable uses, each with its web.
fn sorted_by_web(cx: Context<'_>, constants: &Constants) -> Vec<(WebKey, UseId)> {
    let key = |(user, priced): (UseId, &PricedUse)| {
        let constant = priced.constant?;
        let term = &constants.distinct[constant].term;
        let filled_at = (priced.filled_at)
            .filter(|&at| !term.kind().moves_as_one() && cx.subject.graph.has_root(term, at));
        Some((WebKey { constant, at: filled_at.unwrap_or(cx.subject.uses[user].at) }, user))
    };
    let mut sorted = Vec::with_capacity(constants.uses.len());
    sorted.extend(constants.uses.iter_enumerated().filter_map(key));
    sorted.sort_unstable();
    sorted
}

/// Adds each of the `items` once to a flat table, and returns their part of it.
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
