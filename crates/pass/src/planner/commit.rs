//! Adds the placements of a base that pay to the plan, and reserves their registers.
//!
//! Grouping counted shares of the materializations that webs have in common. Here the saving is
//! exact: a materialization goes away only with the last web that needs it.

use super::group::{Group, Member};
use super::ids::MaterializationId;
use super::place::Placement;
use super::{Context, Planner};
use crate::estimate::Estimate;
use crate::{Base, Decision, Point};

impl Planner<'_> {
    pub(super) fn commit(&mut self, group: &Group, placements: Vec<Placement>) {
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
        self.pressure.reserve(spans, group.registers);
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
        let (mut saved, mut released) = (Estimate::ZERO - cost, Vec::<MaterializationId>::new());
        for member in members() {
            let (web, served) = (&self.baseline.webs[member.web], self.served[member.web]);
            let needs = self.baseline.needs_of(web);
            if web.at.block != at.block
                || !backend.sees_through(&hiding, member.derivation, needs.is_empty())
            {
                saved += served.unwrap_or(web.own) - member.cost;
                released.extend(needs.iter().filter(|_| served.is_none()));
            }
        }
        released.sort_unstable();
        let materializations = &mut self.baseline.materializations;
        let gone =
            released.chunk_by(PartialEq::eq).map(|ids| (&materializations[ids[0]], ids.len()));
        saved += gone.filter(|&(it, count)| it.webs == count).map(|(it, _)| it.cost).sum();
        backend.base_pays(saved).then_some(())?;

        released.into_iter().for_each(|id| materializations[id].webs -= 1);
        members().for_each(|member| self.serve(member, self.plan.bases.len()));
        self.plan.bases.push(Base {
            constant: group.base.constant,
            at,
            seed: hiding.seed,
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
