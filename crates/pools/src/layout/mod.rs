//! Lays out code and literals until every load and branch is in reach.
//!
//! The input is the analysed program. The output is a [`Draft`] for each section that changes.
//!
//! The functions are divided into runs of neighbours, and each run is planned as if everything will
//! fit. A load that then falls short is widened, or left as the moves that it was. Failing that, and
//! for a branch or a table, the functions that it spans get less [`Freedom`]. Then the layout is
//! repeated. A run that does not shrink is left as it was.

mod assemble;
mod place;
mod run;
mod shape;

use std::collections::BTreeSet;
use std::ops::Range;

pub(crate) use assemble::Draft;
use consthoist_objects::InputSection;
use place::Alignment;
use rayon::prelude::*;
use run::Plan;
use shape::Shape;

use crate::analysis::{Analysis, Freedom};
use crate::program::{Function, PlacedSection};
use crate::{Obstacle, Packing, Position};

/// After this many layouts, a section in which something still falls short is frozen outright.
const MOST_GENTLE_ROUNDS: usize = 16;

pub(crate) struct Planner<'a> {
    analysis: &'a Analysis<'a>,
    packing: Packing,
    /// For each function, what it may still get, and its shape with that freedom.
    freedoms: Vec<Freedom>,
    shapes: Vec<Shape>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(analysis: &'a Analysis<'a>, packing: Packing) -> Planner<'a> {
        let planner = Planner { analysis, packing, freedoms: Vec::new(), shapes: Vec::new() };
        let functions = (0..analysis.program.functions.len()).into_par_iter();
        let (freedoms, shapes) =
            functions.map(|index| planner.shape(index, analysis.freedom(index))).unzip();
        Planner { freedoms, shapes, ..planner }
    }

    /// The drafts of the sections that change, in the order of their addresses.
    pub(crate) fn lay_out(&mut self) -> Vec<Draft> {
        let mut rounds = 0;
        loop {
            let plans = self.plan();
            let sections = self.analysis.program.placed.par_iter();
            let (drafts, too_far): (Vec<_>, Vec<_>) =
                sections.filter_map(|it| self.assemble(it, &plans)).unzip();
            if too_far.iter().all(Vec::is_empty) {
                return drafts;
            }
            rounds += 1;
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
        at_fault.into_iter().for_each(|index| self.limit(index, self.freedoms[index].reduced()));
    }

    /// What each function has been left with.
    pub(crate) fn into_freedoms(self) -> Vec<Freedom> {
        self.freedoms
    }

    /// Freezes the functions whose indices are `chosen`.
    pub(crate) fn freeze(&mut self, chosen: impl Fn(usize) -> bool, obstacle: Obstacle) {
        for index in (0..self.shapes.len()).filter(|&it| chosen(it)) {
            if self.freedoms[index] >= Freedom::Rigid {
                self.limit(index, Freedom::Frozen(obstacle));
            }
        }
    }

    fn limit(&mut self, index: usize, freedom: Freedom) {
        (self.freedoms[index], self.shapes[index]) = self.shape(index, freedom);
    }

    /// The shape of the function `index` with this `freedom`, or frozen if it has no such shape.
    fn shape(&self, index: usize, freedom: Freedom) -> (Freedom, Shape) {
        let frozen = |obstacle| {
            (Freedom::Frozen(obstacle), Shape::frozen(self.analysis, index, self.packing))
        };
        match freedom {
            Freedom::Frozen(obstacle) => frozen(obstacle),
            _ => Shape::new(self.analysis, index, freedom, self.packing)
                .map_or_else(|| frozen(Obstacle::NotOnlyLoaded), |shape| (freedom, shape)),
        }
    }

    /// A plan for each function.
    fn plan(&self) -> Vec<Plan> {
        let mut plans: Vec<Plan> = Vec::new();
        while plans.len() < self.shapes.len() {
            let (first, address) = (plans.len(), plans.last().map_or(0, end_of));
            let run = self.run_from(first);
            let functions = run.as_ref().map_or(first..first + 1, |it| it.0.clone());
            let planned = run.map(|(_, entry)| {
                let own = (&self.shapes[functions.clone()], &self.freedoms[functions.clone()]);
                run::plan(self.analysis, first, own, entry, address)
            });
            if let Some(planned) = planned.filter(|it| self.shrinks(functions.clone(), it)) {
                plans.extend(planned);
                continue;
            }
            for index in functions {
                let shape = Shape::frozen(self.analysis, index, self.packing);
                let (entry, address) = (shape.stretches[0].1.start, plans.last().map_or(0, end_of));
                plans.extend(run::plan(
                    self.analysis,
                    index,
                    (&[shape], &[Freedom::Rigid]),
                    entry,
                    address,
                ));
            }
        }
        plans
    }

    /// The run that starts with the function `first`, and its alignment. `None` if that function has
    /// no constants, or its address modulo four cannot be known.
    fn run_from(&self, first: usize) -> Option<(Range<usize>, Alignment)> {
        let (program, restrictions) = (self.analysis.program, &self.analysis.restrictions);
        let alignment = |index: usize| self.shapes[index].stretches[0].1.start;
        let function = &program.functions[first];
        let entry = match alignment(first) {
            _ if self.shapes[first].constants.is_empty() => return None,
            strict if strict.modulus >= 4 => strict,
            _ if function.bytes.start > 0 && program.section(function.id).align() < 4 => {
                return None;
            }
            _ => Alignment::like(function.bytes.start, 4),
        };
        let continues = |&index: &usize| {
            program.adjoins_previous(index)
                && alignment(index).modulus <= entry.modulus
                && !restrictions[index].has_boundary_before
                && !restrictions[first].is_whole
        };
        let count = self.shapes.len();
        Some((first..(first + 1..count).find(|it| !continues(it)).unwrap_or(count), entry))
    }

    /// Whether these `plans` for some `functions` let the code after them start earlier.
    fn shrinks(&self, functions: Range<usize>, plans: &[Plan]) -> bool {
        let program = self.analysis.program;
        let (first, last) =
            (&program.functions[functions.start], &program.functions[functions.end - 1]);
        let start = plans[0].stretches[0].1.start;
        // If the run's alignment has been raised, that may cost two bytes.
        let is_raised = self.packing == Packing::Tight && program.placed[first.placed].align < 4;
        let old_end = (start + last.address + last.bytes.len())
            .saturating_sub(first.address + 2 * usize::from(is_raised));
        let next =
            self.shapes.get(functions.end).filter(|_| program.adjoins_previous(functions.end));
        let next = next
            .map(|it| it.stretches[0].1.start)
            .filter(|it| it.modulus <= 4)
            .unwrap_or(Alignment::to(4));
        plans
            .last()
            .is_some_and(|it| next.next(end_of(it)) < next.next(old_end) && end_of(it) < old_end)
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
        let is_changed = |(plan, function): (&Plan, &Function<'_>)| {
            let (old, layout) = &plan.stretches[0];
            !plan.replacements.is_empty()
                || *old != function.bytes
                || layout.end - layout.start != old.len()
        };
        (align.is_some()
            || plans.iter().zip(&program.functions[placed.functions.clone()]).any(is_changed))
        .then_some(())?;
        let (draft, too_far) =
            Draft::new(placed.id, program.section(placed.id).data, program.code(placed.id)?, plans);
        Some((Draft { align, ..draft }, too_far))
    }
}

fn end_of(plan: &Plan) -> usize {
    plan.stretches.last().map_or(0, |it| it.1.end)
}
