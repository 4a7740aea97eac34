//! Adds the placements of a base that pay to the plan, and reserves their registers.
//!
//! Grouping counted shares of the materializations that webs have in common. Here the saving is
//! exact: a materialization goes away only with the last web that needs it.

use super::Planner;
use super::group::{Group, Member};
use super::ids::MaterializationId;
use super::place::Placement;
use super::pressure::LiveRange;
use crate::estimate::Estimate;
use crate::kind::Term;
use crate::{Base, Decision, Point};

impl Planner<'_> {
    fn reserve(&mut self, materializations: &[MaterializationId], count: i16) {
        for &id in materializations {
            self.pressure.reserve(&self.baseline.materializations[id].range, count);
        }
    }

    /// The materializations that these members need, sorted and once for each member.
    fn needs_of<'m>(&self, members: impl Iterator<Item = &'m Member>) -> Vec<MaterializationId> {
        let mut needs = Vec::new();
        for web in members.map(|it| &self.baseline.webs[it.web]).filter(|it| it.served.is_none()) {
            needs.extend(self.baseline.needs_of(web));
        }
        needs.sort_unstable();
        needs
    }

    /// Those of some members' `needs` that no other web has.
    fn released(&self, needs: &[MaterializationId]) -> impl Iterator<Item = MaterializationId> {
        let all = &self.baseline.materializations;
        needs.chunk_by(PartialEq::eq).filter(|ids| all[ids[0]].webs == ids.len()).map(|ids| ids[0])
    }

    /// Places the base of a group, and adds the placements that pay to the plan.
    pub(super) fn commit(&mut self, group: &Group<'_>) {
        // The base may have the registers of all that the whole group would do away with.
        let mut vacated: Vec<_> = self.released(&self.needs_of(group.members.iter())).collect();
        self.reserve(&vacated, -1);
        let placements = self.place(group);
        for members in group.members.chunk_by(|a, b| a.constant == b.constant) {
            let tries = &mut self.constants[members[0].constant].tries;
            *tries = tries.saturating_add(1);
        }
        if placements.is_empty() {
            self.note_shortfall(group.members.iter(), group.least_build + self.cx.save(group));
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
    fn accept(
        &mut self,
        group: &Group<'_>,
        placement: &Placement,
        fee: Estimate,
    ) -> Option<LiveRange> {
        let (backend, flow) = (self.cx.subject.backend, self.cx.flow);
        let (term @ Term { root, .. }, at) = (group.base.term, placement.at);
        let (barrier, build) = self.cx.hide(group, !placement.reloads.is_empty())?;
        let members = || placement.members.iter().map(|&index| &group.members[index]);
        let mut constants: Vec<_> = members().map(|member| member.constant).collect();
        constants.dedup();
        let data = Estimate::bytes(constants.iter().map(|&id| self.constants[id].data_cost).sum());
        let reloads = placement.reloads.iter().map(|&at| self.cx.reload(group, at)).sum();
        let cost = Estimate::of_build(build, flow.frequency(at)) + fee + reloads + data;

        let gains = |member: &&Member| {
            let web = &self.baseline.webs[member.web];
            let is_beside = self.baseline.needs_of(web).is_empty() && web.at.block == at.block;
            !(is_beside && backend.sees_through(root, barrier, member.derivation))
        };
        let own = |member: &Member| {
            let web = &self.baseline.webs[member.web];
            web.served.unwrap_or(web.own) - member.cost
        };
        let needs = self.needs_of(members().filter(gains));
        let gone = || self.released(&needs).map(|id| &self.baseline.materializations[id]);
        let gain: Estimate = members().filter(gains).map(own).chain(gone().map(|it| it.cost)).sum();
        let freed: usize = gone().map(|it| it.range.steps()).sum();
        let pays = |cost| backend.base_pays(root, gain, cost, flow.odds(at));
        // Crowding only adds to the cost, and finding it takes a walk.
        let range = pays(cost).then(|| self.pressure.live_range(placement.spans.iter().copied()));
        let steps = range.as_ref().map_or(0, |range| range.steps().saturating_sub(freed));
        let crowding = Estimate::bytes(backend.crowding(root, steps));
        let saved = gain - cost - crowding;
        if range.is_none() || !pays(cost + crowding) {
            self.note_refusal(members(), gain, cost + crowding);
            return None;
        }

        needs.into_iter().for_each(|id| self.baseline.materializations[id].webs -= 1);
        constants.into_iter().for_each(|id| self.constants[id].data_cost = 0.0);
        members().for_each(|member| self.serve(member, self.plan.bases.len()));
        let (constant, bytes_saved, instructions_saved) =
            (term.constant(), saved.bytes, saved.executed);
        self.plan.bases.push(Base { constant, at, barrier, bytes_saved, instructions_saved });
        range
    }

    fn serve(&mut self, member: &Member, base: usize) {
        self.baseline.webs[member.web].served = Some(member.cost);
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
