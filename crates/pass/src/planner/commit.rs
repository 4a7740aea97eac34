//! Adds the placements of a base that pay to the plan, and reserves their registers.
//!
//! Grouping counted shares of the materializations that webs have in common. Here the saving is
//! exact: a materialization goes away only with the last web that needs it.

use super::group::{Group, Member};
use super::ids::MaterializationId;
use super::place::Placement;
use super::{Context, Planner};
use crate::backend::{Occupancy, Purpose};
use crate::estimate::Estimate;
use crate::{Base, Decision, Point};

impl Planner<'_> {
    /// Frees the registers of the materializations that the whole group would do away with, since its
    /// base may have them. Returns those.
    pub(super) fn vacate(&mut self, group: &Group) -> Vec<MaterializationId> {
        let vacated = self.released(group.members.iter()).1;
        vacated
            .iter()
            .for_each(|&id| self.pressure.reserve(&self.baseline.materializations[id].range, -1));
        vacated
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

    pub(super) fn commit(
        &mut self,
        group: &Group,
        placements: Vec<Placement>,
        vacated: &[MaterializationId],
    ) {
        for members in group.members.chunk_by(|a, b| a.constant == b.constant) {
            let tries = &mut self.tries[members[0].constant];
            *tries = tries.saturating_add(1);
        }
        // One callee-saved register serves all placements.
        let (mut save, mut spans) = (self.cx.save(group), Vec::new());
        for placement in placements {
            let fee = if placement.is_callee_saved { save } else { Estimate::ZERO };
            if self.accept(group, &placement, fee).is_some() {
                save = save - fee;
                spans.extend(placement.spans);
            }
        }
        for stays in
            vacated.iter().map(|&id| &self.baseline.materializations[id]).filter(|it| it.webs > 0)
        {
            self.pressure.reserve(&stays.range, 1);
        }
        let range = self.pressure.live_range(spans);
        self.pressure.reserve(&range, group.registers as i16);
    }

    /// `None` if the placement does not pay.
    fn accept(&mut self, group: &Group, placement: &Placement, fee: Estimate) -> Option<()> {
        let Context { backend, flow, .. } = self.cx;
        let hiding = self.cx.hide(group, !placement.reloads.is_empty())?;
        // Only the end of a block hides a computed value.
        let at = hiding.seed.and_then(|_| flow.before_block(placement.at)).unwrap_or(placement.at);
        let members = || placement.members.iter().map(|&index| &group.members[index]);
        let reloads = placement.reloads.iter().map(|&at| self.cx.reload(group, at)).sum();
        let cost = Estimate::of_build(hiding.build, flow.frequency(placement.at)) + fee + reloads;
        let gains = |member: &&Member| {
            let web = &self.baseline.webs[member.web];
            let is_inline = self.baseline.needs_of(web).is_empty();
            web.purpose == Purpose::Switch
                || web.at.block != at.block
                || !backend.sees_through(&hiding, member.derivation, is_inline)
        };
        let own = |member: &Member| {
            self.served[member.web].unwrap_or(self.baseline.webs[member.web].own) - member.cost
        };
        let (needs, gone) = self.released(members().filter(gains));
        let gone = || gone.iter().map(|&id| &self.baseline.materializations[id]);
        let mut saved =
            members().filter(gains).map(own).chain(gone().map(|it| it.cost)).sum::<Estimate>()
                - cost;
        backend.base_pays(saved).then_some(())?;
        let range = self.pressure.live_range(placement.spans.iter().copied());
        let occupancy = Occupancy {
            steps: range.steps().saturating_sub(gone().map(|it| it.range.steps()).sum()),
            crosses_call: self.pressure.crosses_call(&range),
            reloads: placement.reloads.len(),
        };
        saved.bytes -= backend.crowding(group.base.constant, occupancy);
        let is_too_slow = backend.is_too_slow(group.base.constant, saved, flow.odds(placement.at));
        (backend.base_pays(saved) && !is_too_slow).then_some(())?;

        needs.into_iter().for_each(|id| self.baseline.materializations[id].webs -= 1);
        members().for_each(|member| self.serve(member, self.plan.bases.len()));
        self.plan.bases.push(Base {
            constant: group.base.constant,
            at,
            seed: hiding.seed,
            barrier: hiding.barrier,
            bytes_saved: saved.bytes,
            instructions_saved: saved.executed,
        });
        Some(())
    }

    fn serve(&mut self, member: &Member, base: usize) {
        self.served[member.web] = Some(member.cost);
        let (web, derivation) = (&self.baseline.webs[member.web], member.derivation);
        let mut last: Option<Point> = None;
        for &user in self.baseline.uses_of(web) {
            let item = &self.cx.flow.uses()[user];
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
