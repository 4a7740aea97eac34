//! Divides the functions into runs of neighbours, and keeps the plan of each run that shrinks.
//!
//! A function that has to stay whole is planned first, by itself. Its run then moves it as a block.

use std::ops::Range;
use std::{iter, slice};

use rayon::prelude::*;

use super::Planner;
use super::place::Alignment;
use super::plan::Plan;
use super::run::{self, Member};
use super::shape::{self, Shape};
use crate::Packing;
use crate::analysis::Analysis;

impl Planner<'_> {
    /// A plan for each function.
    pub(super) fn plan(&self) -> Vec<Plan> {
        let alone: Vec<_> =
            (0..self.shapes.len()).into_par_iter().map(|it| self.alone(it)).collect();
        let plan_run = |run: Range<usize>| {
            let member = |index: usize| match self.analysis.restrictions[index].is_whole {
                true => Member::Closed(&alone[index]),
                false => Member::Open(&self.shapes[index]),
            };
            let members: Vec<_> = run.clone().map(member).collect();
            self.improve_on(&alone[run.clone()], run.start, &members)
                .unwrap_or_else(|| alone[run].to_vec())
        };
        let mut plans: Vec<_> = self.runs().into_par_iter().flat_map_iter(plan_run).collect();
        plans.iter_mut().fold(0, |address, plan| plan.move_to(address));
        plans
    }

    /// The plan of the function `index` if it takes no part in a run.
    fn alone(&self, index: usize) -> Plan {
        let offsets = self.analysis.program.functions[index].bytes.clone();
        let entry = shape::entry_alignment(self.analysis, index, false, self.packing);
        let unchanged = Plan::unchanged(offsets, entry);
        let by_itself = || {
            let member = Member::Open(&self.shapes[index]);
            self.improve_on(slice::from_ref(&unchanged), index, &[member])?.pop()
        };
        self.analysis.restrictions[index].is_whole.then(by_itself).flatten().unwrap_or(unchanged)
    }

    /// Divides the indices of the functions into runs.
    fn runs(&self) -> Vec<Range<usize>> {
        let (Analysis { program, restrictions, .. }, count) = (self.analysis, self.shapes.len());
        let run_from = |first: usize| {
            (first < count).then_some(())?;
            let entry = self.entry_of_run(first).filter(|_| !restrictions[first].is_whole);
            let continues = |index: usize| {
                program.adjoins_previous(index)
                    && entry.is_some_and(|it| self.shapes[index].entry().modulus <= it.modulus)
                    && !self.boundaries[index]
            };
            Some(first..(first + 1..count).find(|&it| !continues(it)).unwrap_or(count))
        };
        iter::successors(run_from(0), |run| run_from(run.end)).collect()
    }

    /// The alignment of a run that starts with the function `first`. `None` if that function has no
    /// constants, or its address modulo four cannot be known.
    fn entry_of_run(&self, first: usize) -> Option<Alignment> {
        let (program, shape) = (self.analysis.program, &self.shapes[first]);
        let function = &program.functions[first];
        match shape.entry() {
            _ if shape.constants.is_empty() => None,
            strict if strict.modulus >= 4 => Some(strict),
            _ if function.bytes.start > 0 && program.section(function.id).align() < 4 => None,
            _ => Some(Alignment::like(function.bytes.start, 4)),
        }
    }

    /// The plans for a run of `members` from the function `first` on, if they let the code after the
    /// run start earlier than the `old` plans do.
    fn improve_on(&self, old: &[Plan], first: usize, members: &[Member<'_>]) -> Option<Vec<Plan>> {
        let (program, after) = (self.analysis.program, first + members.len());
        let entry = self.entry_of_run(first).filter(|_| matches!(members[0], Member::Open(_)))?;
        let plans = run::plan(self.analysis, first, members, entry);
        let new_end = plans.last()?.addresses().end;

        let function = &program.functions[first];
        let old_start = old[0].entry.next(function.address);
        let old_end =
            old.iter().fold(old_start, |end, it| it.entry.next(end) + it.addresses().len());
        // If the run's alignment has been raised, that may cost two bytes.
        let is_raised = self.packing == Packing::Tight && program.placed[function.placed].align < 4;
        let old_end =
            (entry.next(0) + old_end - old_start).saturating_sub(2 * usize::from(is_raised));

        let next = self.shapes.get(after).filter(|_| program.adjoins_previous(after));
        let next = next.map(Shape::entry).filter(|it| it.modulus <= 4).unwrap_or(Alignment::to(4));
        (next.next(new_end) < next.next(old_end)).then_some(plans)
    }
}
