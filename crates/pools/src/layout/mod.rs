//! Lays out code and literals until every load and branch is in reach.
//!
//! The input is the analysed program. The output is a [`Draft`] for each section that changes.
//!
//! The functions are divided into runs of neighbours, and each run is planned as if everything will
//! fit. A load that then falls short is widened, or left as the moves that it was. Failing that, and
//! for a branch or a table, the functions that it spans get less [`Freedom`]. Then the layout is
//! repeated. So it is too, with shorter runs, if the functions of one copy have moved apart.

mod assemble;
mod divide;
mod place;
mod plan;
mod run;
mod shape;

use std::collections::BTreeSet;
use std::ops::Range;

pub(crate) use assemble::Draft;
use consthoist_objects::InputSection;
use plan::Plan;
use rayon::prelude::*;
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
