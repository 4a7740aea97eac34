//! Adds the placements of a base that pay to the plan, and reserves their registers.
//!
//! Grouping counted shares of the materializations that webs have in common. Here the saving is
//! exact: a materialization goes away only with the last web that needs it.

use super::group::{Group, Member};
use super::ids::MaterializationId;
use super::place::Placement;
use super::pressure::LiveRange;
use super::{Context, Planner};
use crate::estimate::Estimate;
use crate::kind::Term;
use crate::{Base, Decision, Point};

impl Planner<'_> {
    fn reserve(&mut self, materializations: &[MaterializationId], count: i16) {
        for &id in materializations {
            self.pressure.reserve(&self.baseline.materializations[id].range, count);
        }
    }

    /// The materializations that these members need, once for each, and those that no other web needs.
    fn released<'m>(
        &self,
        members: impl Iterator<Item = &'m Member>,
    ) -> (Vec<MaterializationId>, Vec<MaterializationId>) {
        let unserved = members.filter(|member| self.served[member.web].is_none());
        let mut needs: Vec<_> = unserved
            .flat_map(|it| self.baseline.needs_of(&self.baseline.webs[it.web]))
            .copied()
            .collect();
        needs.sort_unstable();
        let gone = needs
            .chunk_by(PartialEq::eq)
            .filter(|ids| self.baseline.materializations[ids[0]].webs == ids.len());
        let gone = gone.map(|ids| ids[0]).collect();
        (needs, gone)
    }

    /// Places the base of a group, and adds the placements that pay to the plan.
    pub(super) fn commit(&mut self, group: &Group) {
        // The base may have the registers of all that the whole group would do away with.
        let mut vacated = self.released(group.members.iter()).1;
        self.reserve(&vacated, -1);
        let placements = self.place(group);
        for members in group.members.chunk_by(|a, b| a.constant == b.constant) {
            let tries = &mut self.tries[members[0].constant];
            *tries = tries.saturating_add(1);
        }
        // One callee-saved register serves all placements.
        let (mut save, mut ranges) = (self.cx.save(group), Vec::new());
        for placement in placements {
            let fee = if placement.is_callee_saved { save } else { Estimate::ZERO };
            if let Some(range) = self.accept(group, &placement, fee) {
                save = save - fee;
                ranges.push(range);
            }
        }
        vacated.retain(|&id| self.baseline.materializations[id].webs > 0);
        self.reserve(&vacated, 1);
        self.pressure.reserve(&LiveRange::union(ranges), group.registers as i16);
    }

    /// Adds a placement to the plan if it pays, and returns the steps that its base lives through.
    fn accept(&mut self, group: &Group, placement: &Placement, fee: Estimate) -> Option<LiveRange> {
        let Context { backend, flow, .. } = self.cx;
        let (term @ Term { root, .. }, at) = (group.base.term, placement.at);
        let (barrier, build) = self.cx.hide(group, !placement.reloads.is_empty())?;
        let members = || placement.members.iter().map(|&index| &group.members[index]);
        let mut constants: Vec<_> = members().map(|member| member.constant).collect();
        constants.dedup();
        let data = Estimate::bytes(constants.iter().map(|&id| self.data_costs[id]).sum());
        let reloads = placement.reloads.iter().map(|&at| self.cx.reload(group, at)).sum();
        let cost = Estimate::of_build(build, flow.frequency(at)) + fee + reloads + data;

        let gains = |member: &&Member| {
            let web = &self.baseline.webs[member.web];
            let is_beside = self.baseline.needs_of(web).is_empty() && web.at.block == at.block;
            !(is_beside && backend.sees_through(root, barrier, member.derivation))
        };
        let own = |member: &Member| {
            self.served[member.web].unwrap_or(self.baseline.webs[member.web].own) - member.cost
        };
        let (needs, gone) = self.released(members().filter(gains));
        let gone = || gone.iter().map(|&id| &self.baseline.materializations[id]);
        let mut saved =
            members().filter(gains).map(own).chain(gone().map(|it| it.cost)).sum::<Estimate>()
                - cost;
        // Crowding only takes from the saving, and finding it takes a walk.
        backend.base_pays(root, saved, flow.odds(at)).then_some(())?;
        let range = self.pressure.live_range(placement.spans.iter().copied());
        let steps = range.steps().saturating_sub(gone().map(|it| it.range.steps()).sum());
        saved.bytes -= backend.crowding(root, steps);
        backend.base_pays(root, saved, flow.odds(at)).then_some(())?;

        needs.into_iter().for_each(|id| self.baseline.materializations[id].webs -= 1);
        constants.into_iter().for_each(|id| self.data_costs[id] = 0.0);
        members().for_each(|member| self.serve(member, self.plan.bases.len()));
        let (constant, bytes_saved, instructions_saved) =
            (term.constant(), saved.bytes, saved.executed);
        self.plan.bases.push(Base { constant, at, barrier, bytes_saved, instructions_saved });
        Some(range)
    }

    fn serve(&mut self, member: &Member, base: usize) {
        self.served[member.web] = Some(member.cost);
        let (web, derivation) = (&self.baseline.webs[member.web], member.derivation);
        let mut last: Option<Point> = None;
        for (&user, item) in self.baseline.users_of(web).iter().zip(self.baseline.uses_of(web)) {
            // A derivation folds only into users in its own block.
            let is_above = |last: &Point| last.block == item.at.block && *last <= item.at;
            let at = match item.role.and_then(|role| self.cx.folded(role, derivation)) {
                Some(_) => *last.insert(last.filter(is_above).unwrap_or(item.at)),
                None => web.at,
            };
            self.plan.decisions[usize::from(user)] = Decision::Hoisted { base, derivation, at };
        }
    }
}
