//! Grouping: finds the webs that a candidate base would make cheaper, wherever it is placed.
//!
//! It is greedy. The candidate that could gain most goes first, since it takes registers that later
//! ones cannot have, and its gain is worked out again when its turn comes.

use std::cmp::Reverse;

use consthoist_target::{Build, Cost, Derivation, Role};

use super::baseline::Web;
use super::candidates::Candidate;
use super::ids::{CandidateId, ConstantId, UseId, WebId};
use super::{Context, Planner, Subject};
use crate::backend::BaseValue;
use crate::estimate::Estimate;
use crate::kind::Demand;
use crate::{Use, limits};

/// A candidate base, and the webs that would cost less with it.
pub(super) struct Group<'r> {
    candidate: CandidateId,
    pub(super) base: BaseValue,
    pub(super) registers: u32,
    pub(super) members: &'r [Member],
    /// What building the base takes where that is cheapest.
    pub(super) least_build: Estimate,
}

pub(super) struct Member {
    pub(super) constant: ConstantId,
    pub(super) web: WebId,
    pub(super) derivation: Derivation,
    /// What the web costs when it is derived.
    pub(super) cost: Estimate,
    pub(super) gain: f64,
}

/// The buffers that serve one group after another.
#[derive(Default)]
pub(super) struct Room {
    constants: Vec<ConstantId>,
    members: Vec<Member>,
}

/// A candidate's place in the queue. On a tie, the one that is used itself soonest goes first, since it
/// can be materialized where it is wanted. In a select, that is the later arm.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The bits of a positive float, which sort as it does.
    gain: u64,
    first_use: Option<(Reverse<u64>, UseId)>,
    pub(super) candidate: Reverse<CandidateId>,
}

impl Planner<'_> {
    /// The group that a candidate has, now that earlier ones have taken some of its webs.
    pub(super) fn group<'r>(&self, id: CandidateId, room: &'r mut Room) -> Group<'r> {
        let (&Candidate { term, build, .. }, members) =
            (&self.candidates.all[id], &mut room.members);
        let (base, kind) = (BaseValue { term, build, is_address: true }, term.kind());
        let (registers, least_build) = (kind.registers(self.cx.subject.target), Estimate::ZERO);
        let mut group = Group { candidate: id, base, registers, members: &[], least_build };
        let is_by_offset = kind.is_pointer() && !self.cx.has_narrow_pointers;
        members.clear();
        for &constant in self.candidates.around(id, &mut room.constants) {
            let (wanted, first) = (&self.constants[constant], members.len());
            let distance = wanted.term.offset - term.offset;
            if wanted.tries >= limits::TRIES && distance != 0 {
                continue;
            }
            // Most constants are fields, and for most of those one answer of the target settles all webs.
            if let Some(access) = wanted.only_access.filter(|_| is_by_offset && distance != 0)
                && let Ok(distance) = i64::try_from(distance)
                && let Some(cost) = self.cx.subject.target.offset(access, distance)
            {
                for (id, web) in self.baseline.webs_of(constant) {
                    let way = (Derivation::Add(distance), web.folded(cost));
                    members.extend(self.member(constant, (id, web), way));
                }
            } else {
                self.add_members(&group, constant, members);
            }
            if wanted.data_cost != 0.0 {
                pay_for_data(members, first, wanted.data_cost);
            }
            if wanted.only_access.is_none() {
                let is_address = |member: &Member| self.baseline.webs[member.web].is_address;
                group.base.is_address &= members[first..].iter().all(is_address);
            }
        }
        Group { members, least_build: self.least_build(build, members), ..group }
    }

    /// `None` if the group cannot gain, even where its base is cheapest.
    pub(super) fn rank(&mut self, group: &Group<'_>) -> Option<Rank> {
        let Subject { backend, graph, .. } = self.cx.subject;
        let gain =
            group.members.iter().map(|it| it.gain).sum::<f64>() - self.cx.weigh(group.least_build);
        if gain <= 0.0 {
            self.note_shortfall(group.members.iter(), group.least_build);
            return None;
        }
        backend.hide(&group.base, false)?;
        let own_use = |member: &Member| {
            let web = &self.baseline.webs[member.web];
            Some((Reverse(graph.order(web.at)), *self.baseline.users_of(web).last()?))
        };
        let own = group.members.iter().filter(|it| matches!(it.derivation, Derivation::Same));
        let first_use = own.filter_map(own_use).max();
        Some(Rank { gain: gain.to_bits(), first_use, candidate: Reverse(group.candidate) })
    }

    /// If whatever can leave a loop has left it, the base runs about as often as any member, or once.
    fn least_build(&self, build: Build, members: &[Member]) -> Estimate {
        let frequencies = members.iter().map(|it| self.baseline.webs[it.web].frequency);
        let frequency =
            if self.cx.subject.backend.lifts() { frequencies.fold(0.0, f64::max) } else { 0.0 };
        Estimate::of_build(build, frequency.min(1.0))
    }

    /// Adds each web of a constant that would gain, by its best derivation.
    fn add_members(&self, group: &Group<'_>, constant: ConstantId, members: &mut Vec<Member>) {
        let (base, wanted) = (&group.base.term, self.constants[constant].term.offset);
        for (id, web) in self.baseline.webs_of(constant) {
            let demand = Demand { base: base.offset, wanted, uses: self.baseline.uses_of(web) };
            let mut best: Option<Member> = None;
            for way in &base.kind().derivations(&demand) {
                if let Some(way) = *way
                    && let Some(cost) = self.derived_cost(group, web, &demand, way)
                    && let Some(member) = self.member(constant, (id, web), (way, cost))
                    && best.as_ref().is_none_or(|best| member.gain > best.gain)
                {
                    best = Some(member);
                }
            }
            members.extend(best);
        }
    }

    /// The web as a member, if it gains by a derivation that makes it cost this much.
    #[inline]
    fn member(
        &self,
        constant: ConstantId,
        (id, web): (WebId, &Web),
        (derivation, cost): (Derivation, Estimate),
    ) -> Option<Member> {
        let gain = self.cx.weigh(self.baseline.cost_now(web) - cost);
        (gain > 0.0).then_some(Member { constant, web: id, derivation, cost, gain })
    }

    /// What a web costs when it is derived from the group's base, in a step unless its users can do that.
    fn derived_cost(
        &self,
        group: &Group<'_>,
        web: &Web,
        demand: &Demand<'_>,
        way: Derivation,
    ) -> Option<Estimate> {
        let Context { subject: Subject { target, backend, .. }, flow, .. } = &self.cx;
        let base = &group.base;
        let rewritten = |item: &Use| backend.rewritten_derivation(base, way, item.role?);
        let (mut total, mut is_computed) = (Estimate::bytes(web.doubt), false);
        for item in demand.uses {
            let (role, frequency) = (item.role?, flow.frequency(item.at));
            let folded = self.cx.folded(role, way).filter(|_| group.registers == 1);
            if let Some(cost) = folded.filter(|_| rewritten(item).is_none()) {
                total += Estimate::of(cost, frequency);
                continue;
            }
            if !std::mem::replace(&mut is_computed, true)
                && let step = base.term.kind().derive(*target, demand, way)?
                && step != Cost::FREE
            {
                // One user that makes the back end rewrite the derivation spoils it for all.
                let step = demand.uses.iter().filter_map(rewritten).fold(step, Cost::max);
                total += Estimate::of(step, web.frequency);
                // It can be computed straight into the register where it is wanted.
                if item.at == web.at {
                    continue;
                }
            }
            if target.copies(role) {
                let share = if role == Role::Assigned { backend.assignments_copied() } else { 1.0 };
                total += Estimate::of(self.cx.copy(group, way)?, frequency) * share;
            }
        }
        Some(total)
    }
}

/// Shares the `cost` of one constant's data among its webs, which are the members from `first` on.
/// They leave the group if they gain less than that.
fn pay_for_data(members: &mut Vec<Member>, first: usize, cost: f64) {
    let gain: f64 = members[first..].iter().map(|member| member.gain).sum();
    match gain > cost {
        true => members[first..].iter_mut().for_each(|member| member.gain *= 1.0 - cost / gain),
        false => members.truncate(first),
    }
}

impl Context<'_> {
    /// Moving a value that is derived from the group's base into the register where it is wanted.
    fn copy(
        &self,
        Group { base, registers, .. }: &Group<'_>,
        derivation: Derivation,
    ) -> Option<Cost> {
        if derivation == Derivation::Same && self.subject.backend.rematerializes_copies(base.build)
        {
            return Some(base.build.cost);
        }
        let bits = base.term.kind().bits().min(self.subject.target.registers().bits);
        Some(self.subject.target.derive(Derivation::Same, bits)? * *registers)
    }

    /// What a user pays if it can do the derivation itself.
    pub(super) fn folded(&self, role: Role, derivation: Derivation) -> Option<Cost> {
        match (role, derivation) {
            // A narrow pointer is extended after the sum, which no addressing mode does.
            (Role::Address(_), _) if self.has_narrow_pointers => None,
            (Role::Address(access), Derivation::Add(offset)) => {
                self.subject.target.offset(access, offset)
            }
            _ => self.subject.backend.folds(role, derivation).then_some(Cost::FREE),
        }
    }
}
