//! Lays out code and literals until every load and branch is in reach.
//!
//! The input is the analysed program. The output is a [`Draft`] for each section that changes.
//!
//! The functions are divided into runs of neighbours, and each run is planned as if everything will
//! fit. A load that then falls short is widened, or left as the moves that it was. Failing that, and
//! for a branch or a table, the functions that it spans get less [`Freedom`]. Then the layout is
//! repeated. A run that does not shrink is left as it was.
//!
//! A function that has to stay whole is planned first, by itself. Its run then moves it as a block.
//! If that takes it further from a function that it is copied with, the run is split there.

mod assemble;
mod place;
mod plan;
mod run;
mod shape;

use std::collections::BTreeSet;
use std::ops::Range;
use std::{iter, slice};

pub(crate) use assemble::Draft;
use consthoist_objects::InputSection;
use place::Alignment;
use plan::Plan;
use rayon::prelude::*;
use run::Member;
use shape::Shape;

use crate::analysis::{Analysis, Freedom};
use crate::program::PlacedSection;
use crate::{Obstacle, Packing, Position};

/// After this many layouts, a section in which something still falls short is frozen outright, and
/// no run passes the functions of a copy.
const MOST_GENTLE_ROUNDS: usize = 16;

pub(crate) struct Planner<'a> {
    analysis: &'a Analysis<'a>,
    packing: Packing,
    /// The shape of each function, with the freedom that it still has.
    shapes: Vec<Shape>,
    /// For each function, whether a run has to start there.
    boundaries: Vec<bool>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(analysis: &'a Analysis<'a>, packing: Packing) -> Planner<'a> {
        let functions = (0..analysis.program.functions.len()).into_par_iter();
        let shape = |index| Shape::new(analysis, index, analysis.freedom(index), packing);
        let shapes: Vec<_> = functions.map(shape).collect();
        let boundaries =
            (0..shapes.len()).map(|it| analysis.restrictions[it].has_boundary_before).collect();
        Planner { analysis, packing, shapes, boundaries }
    }

    /// The drafts of the sections that change, in the order of their addresses.
    pub(crate) fn lay_out(&mut self) -> Vec<Draft> {
        let mut rounds = 0;
        loop {
            let plans = self.plan();
            let sections = self.analysis.program.placed.par_iter();
            let (drafts, too_far): (Vec<_>, Vec<_>) =
                sections.filter_map(|it| self.assemble(it, &plans)).unzip();
            rounds += 1;
            let has_new_boundary = self.keep_copies_together(&plans, rounds > MOST_GENTLE_ROUNDS);
            if too_far.iter().all(Vec::is_empty) && !has_new_boundary {
                return drafts;
            }
            let failed = drafts.iter().zip(too_far).filter(|it| !it.1.is_empty());
            if rounds <= MOST_GENTLE_ROUNDS {
                failed.for_each(|(draft, spans)| self.back_off(draft.id, &spans));
            } else {
                let (sections, functions) = (
                    failed.map(|it| it.0.id).collect::<BTreeSet<_>>(),
                    &self.analysis.program.functions,
                );
                self.freeze(|index| sections.contains(&functions[index].id), Obstacle::OutOfReach);
            }
        }
    }

    /// Puts boundaries before two functions of one copy if the `plans` move them apart, or if it is
    /// the `last_resort`. The code between two boundaries cannot grow. Returns whether any is new.
    fn keep_copies_together(&mut self, plans: &[Plan], last_resort: bool) -> bool {
        let mut end = 0;
        let shift = |(index, plan): (usize, &Plan)| {
            let old = shape::entry_alignment(self.analysis, index, false, self.packing).next(end);
            end = old + self.analysis.program.functions[index].bytes.len();
            plan.addresses().start as isize - old as isize
        };
        let shifts: Vec<_> = plans.iter().enumerate().map(shift).collect();
        let mut is_any_new = false;
        for first in 0..plans.len() {
            let later = self.analysis.restrictions[first].copied_with.iter();
            for &next in later.filter(|&&next| last_resort || shifts[next] > shifts[first]) {
                is_any_new |= !self.boundaries[first] || !self.boundaries[next];
                (self.boundaries[first], self.boundaries[next]) = (true, true);
            }
        }
        is_any_new
    }

    /// Asks less of the functions in a `section`, so that the references across these `spans` reach.
    fn back_off(&mut self, section: InputSection, spans: &[Range<usize>]) {
        let (program, mut at_fault) = (self.analysis.program, BTreeSet::new());
        for span in spans {
            let [first, last] = [span.start, span.end - 1]
                .map(|offset| program.function_at(Position { section, offset }));
            if let Some((first, last)) = first.zip(last)
                && !self.shapes[first].notes_short_load(span)
            {
                at_fault.extend(first..=last);
            }
        }
        at_fault
            .into_iter()
            .for_each(|index| self.limit(index, self.shapes[index].freedom.reduced()));
    }

    /// What each function has been left with.
    pub(crate) fn into_freedoms(self) -> Vec<Freedom> {
        self.shapes.into_par_iter().map(|it| it.freedom).collect()
    }

    /// Freezes the functions whose indices are `chosen`.
    pub(crate) fn freeze(&mut self, chosen: impl Fn(usize) -> bool, obstacle: Obstacle) {
        for index in (0..self.shapes.len()).filter(|&it| chosen(it)) {
            if self.shapes[index].freedom >= Freedom::Rigid {
                self.limit(index, Freedom::Frozen(obstacle));
            }
        }
    }

    fn limit(&mut self, index: usize, freedom: Freedom) {
        self.shapes[index] = Shape::new(self.analysis, index, freedom, self.packing);
    }

    /// A plan for each function.
    fn plan(&self) -> Vec<Plan> {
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

    /// The draft of a section, if the `plans` of all functions change it. With it come the old
    /// offsets that lie between each instruction and a target which it does not reach.
    fn assemble(
        &self,
        placed: &PlacedSection,
        plans: &[Plan],
    ) -> Option<(Draft, Vec<Range<usize>>)> {
        let (program, plans) = (self.analysis.program, &plans[placed.functions.clone()]);
        let align = Some(plans[0].entry.modulus)
            .filter(|&it| self.packing == Packing::Tight && it != placed.align);
        let mut functions = plans.iter().zip(&program.functions[placed.functions.clone()]);
        (align.is_some() || functions.any(|(plan, it)| plan.changes(&it.bytes))).then_some(())?;
        let (draft, too_far) =
            Draft::new(placed.id, program.section(placed.id).data, program.code(placed.id)?, plans);
        Some((Draft { align, ..draft }, too_far))
    }
}
