//! Committing: adds each placement of a group's base to the plan if it pays, and reserves its register.
//!
//! Input: a group. Output: new bases and decisions in the draft plan, and updated costs and register
//! pressure for the groups that follow. Grouping divided each materialization evenly among its webs.
//! Here the saving is exact, since a materialization goes away only with the last web that needs it:
//!
//! ```text
//! one `lui` serves webs 0 and 1     a base for web 0 alone saves nothing of it
//!                                   a base for both saves all of it, and frees its register
//! ```

use super::baseline::Baseline;
use super::context::Context;
use super::group::Group;
use super::ids::MaterializationId;
use super::member::Member;
use super::place::{Placement, PlacementTree};
use super::pressure::LiveRange;
use super::state::State;
use crate::weighted_cost::WeightedCost;
use crate::{Base, Decision, Point, limits};

pub(super) fn place_and_commit(
    cx: &Context<'_>,
    state: &mut State,
    tree: &mut PlacementTree,
    group: &Group<'_>,
) {
    // The base may take the registers of all materializations that the whole group would replace.
    let needs = needs_of(&state.baseline, group.members.iter());
    let mut replaced: Vec<_> = needed_only_by(&state.baseline, &needs).collect();
    add_pressure(state, &replaced, -1);

    let (placements, mut prologue_cost) =
        (tree.place(cx, state, group), cx.model.callee_save_cost(&group.base));
    if placements.is_empty() && state.draft.explains() {
        state.note_refusal(group.members, group.least_cost + prologue_cost);
    }
    let mut live_ranges = Vec::new();
    for placement in &placements {
        let prologue_here =
            if placement.is_callee_saved { prologue_cost } else { WeightedCost::ZERO };
        if let Some(range) = commit_if_it_pays(cx, state, group, placement, prologue_here) {
            // One callee-saved register serves all placements, so only the first pays for it.
            prologue_cost = prologue_cost - prologue_here;
            live_ranges.push(range);
        }
    }

    for members in group.members.chunk_by(|a, b| a.constant == b.constant) {
        let constant = &mut state.constants.distinct[members[0].constant];
        let mut webs = state.baseline.webs_of(members[0].constant);
        constant.tries = constant.tries.saturating_add(1);
        constant.is_settled =
            constant.tries >= limits::TRIES || webs.all(|(_, web)| web.hoisted_cost.is_some());
    }
    // The materializations that some web still needs take their registers back.
    replaced.retain(|&id| state.baseline.materializations.all[id].webs > 0);
    add_pressure(state, &replaced, 1);
    let registers = group.base.term.root.base_registers(cx.model.target);
    state.pressure.add_pressure(&LiveRange::union(live_ranges), registers as i16);
}

/// Returns the live range of the base if it has joined the plan. `prologue_cost` is what it pays for a
/// callee-saved register.
fn commit_if_it_pays(
    cx: &Context<'_>,
    state: &mut State,
    group: &Group<'_>,
    placement: &Placement,
    prologue_cost: WeightedCost,
) -> Option<LiveRange> {
    let State { constants, baseline, pressure, draft } = state;
    let (Context { model, flow, .. }, base, at) = (cx, &group.base, placement.at);
    let (backend, root) = (model.backend, base.term.root);
    let members = || placement.members.iter().map(|&index| &group.members[index]);

    let (barrier, build) = model.materialization(base, !placement.reloads.is_empty())?;
    let mut served: Vec<_> = members().map(|member| member.constant).collect();
    served.dedup();
    let data = WeightedCost::bytes(served.iter().map(|&id| constants.distinct[id].data_cost).sum());
    let reload = |&at| WeightedCost::of(model.spill_cost(base), flow.frequency(at));
    let reloads = placement.reloads.iter().map(reload).sum();
    let mut cost =
        WeightedCost::of_build(build, flow.frequency(at)) + prologue_cost + reloads + data;

    // An immediate in the base's own block gains nothing if the back end folds it back in.
    let really_gains = |member: &&Member| {
        let web = &baseline.webs[member.web];
        let is_nearby_immediate = baseline.needs_of(web).is_empty() && web.at.block == at.block;
        !(is_nearby_immediate && backend.sees_through(root, barrier, member.derivation))
    };
    let instruction_gain = |member: &Member| {
        let web = &baseline.webs[member.web];
        web.hoisted_cost.unwrap_or(web.instruction_cost) - member.cost
    };
    let needs = needs_of(baseline, members().filter(really_gains));
    let replaced = || needed_only_by(baseline, &needs).map(|id| &baseline.materializations.all[id]);
    let gains = members().filter(really_gains).map(instruction_gain);
    let gain: WeightedCost = gains.chain(replaced().map(|it| it.cost)).sum();

    // Crowding only adds to the cost, and takes a walk to find, so it is left out of a first test.
    let pays = |cost| backend.base_pays(root, gain, cost, flow.hotness(at));
    let range = pays(cost).then(|| pressure.live_range(flow, placement.segments.iter().copied()));
    let freed_steps: usize = replaced().map(|it| it.live_range.steps()).sum();
    let added_steps = range.as_ref().map_or(0, |range| range.steps().saturating_sub(freed_steps));
    cost += WeightedCost::bytes(backend.crowding_cost(root, added_steps));
    if range.is_none() || !pays(cost) {
        draft.note_refusal(
            members().flat_map(|it| baseline.uses_of(&baseline.webs[it.web])),
            gain,
            cost,
        );
        return None;
    }

    needs.into_iter().for_each(|id| baseline.materializations.all[id].webs -= 1);
    served.into_iter().for_each(|id| constants.distinct[id].data_cost = 0.0);
    let WeightedCost { bytes: bytes_saved, executed: instructions_saved } = gain - cost;
    let constant = base.term.constant();
    let index = draft.add_base(Base { constant, at, barrier, bytes_saved, instructions_saved });
    members().for_each(|member| hoist(cx, state, member, index));
    range
}

/// Derives each use of a member's web from the plan's base with this index.
fn hoist(
    cx: &Context<'_>,
    State { baseline, draft, .. }: &mut State,
    member: &Member,
    base: usize,
) {
    baseline.webs[member.web].hoisted_cost = Some(member.cost);
    let (web, derivation) = (&baseline.webs[member.web], member.derivation);
    let mut last: Option<Point> = None;
    for user in baseline.uses_of(web) {
        let item = &cx.uses[user];
        // Instruction selection folds a derivation only into users in its own block, so each block gets one.
        let serves_item = |last: &Point| last.block == item.at.block && *last <= item.at;
        let at = match item.role.and_then(|role| cx.model.folded_cost(role, derivation)) {
            Some(_) => *last.insert(last.filter(serves_item).unwrap_or(item.at)),
            None => web.at,
        };
        draft.decide(user, Decision::Hoisted { base, derivation, at });
    }
}

/// The materializations that these members need, sorted, and listed once for each member that needs them.
fn needs_of<'m>(
    baseline: &Baseline,
    members: impl Iterator<Item = &'m Member>,
) -> Vec<MaterializationId> {
    let webs = members.map(|it| &baseline.webs[it.web]).filter(|web| web.hoisted_cost.is_none());
    let mut needs: Vec<_> = webs.flat_map(|web| baseline.needs_of(web)).copied().collect();
    needs.sort_unstable();
    needs
}

/// Those of some members' `needs` that no other web has.
fn needed_only_by(
    baseline: &Baseline,
    needs: &[MaterializationId],
) -> impl Iterator<Item = MaterializationId> {
    let all = &baseline.materializations.all;
    needs.chunk_by(PartialEq::eq).filter(|ids| all[ids[0]].webs == ids.len()).map(|ids| ids[0])
}

/// Takes `count` registers through the live range of each materialization, or frees them if it is negative.
fn add_pressure(state: &mut State, materializations: &[MaterializationId], count: i16) {
    for &id in materializations {
        state.pressure.add_pressure(&state.baseline.materializations.all[id].live_range, count);
    }
}
