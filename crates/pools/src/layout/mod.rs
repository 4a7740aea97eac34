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
use run::Plan;
use shape::Shape;

use crate::analysis::{Analysis, Freedom};
use crate::literal::Literals;
use crate::{Obstacle, Packing, Position};

/// After this many layouts, a section in which something still falls short is frozen outright.
const MOST_GENTLE_ROUNDS: usize = 16;

pub(crate) struct Planner<'a, 'l> {
    analysis: &'a Analysis<'a>,
    literals: &'a mut Literals<'l>,
    packing: Packing,
    /// For each function, what it may still get, and its shape with that freedom.
    pub(crate) freedoms: Vec<Freedom>,
    shapes: Vec<Shape>,
}

impl<'a, 'l> Planner<'a, 'l> {
    pub(crate) fn new(
        analysis: &'a Analysis<'a>,
        literals: &'a mut Literals<'l>,
        packing: Packing,
    ) -> Self {
        let mut planner =
            Planner { analysis, literals, packing, freedoms: Vec::new(), shapes: Vec::new() };
        for index in 0..analysis.program.functions.len() {
            let (freedom, shape) = planner.shape(index, analysis.freedom(index));
            planner.freedoms.push(freedom);
            planner.shapes.push(shape);
        }
        planner
    }

    /// The drafts of the sections that change, in the order of their addresses.
    pub(crate) fn lay_out(&mut self) -> Vec<Draft> {
        let (program, mut rounds) = (self.analysis.program, 0);
        loop {
            let (drafts, too_far) = self.assemble(&self.plan());
            if too_far.is_empty() {
                return drafts;
            }
            rounds += 1;
            let mut at_fault = BTreeSet::new();
            for (section, span) in too_far {
                let [first, last] = [span.start, span.end - 1]
                    .map(|offset| program.function_at(Position { section, offset }));
                let Some((first, last)) = first.zip(last) else { continue };
                if rounds > MOST_GENTLE_ROUNDS {
                    at_fault
                        .extend(program.placed[program.functions[first].placed].functions.clone());
                } else if !self.shapes[first].notes_short_load(&span) {
                    at_fault.extend(first..=last);
                }
            }
            for index in at_fault {
                let frozen = self.freedoms[index].min(Freedom::Frozen(Obstacle::OutOfReach));
                self.limit(
                    index,
                    if rounds > MOST_GENTLE_ROUNDS {
                        frozen
                    } else {
                        self.freedoms[index].reduced()
                    },
                );
            }
        }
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
    fn shape(&mut self, index: usize, freedom: Freedom) -> (Freedom, Shape) {
        let frozen = |obstacle| {
            (Freedom::Frozen(obstacle), Shape::frozen(self.analysis, index, self.packing))
        };
        match freedom {
            Freedom::Frozen(obstacle) => frozen(obstacle),
            _ => Shape::new(self.analysis, self.literals, index, freedom, self.packing)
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

    /// The drafts of the sections that the `plans` change, and the old offsets that lie between each
    /// instruction and a target which it does not reach.
    fn assemble(&self, plans: &[Plan]) -> (Vec<Draft>, Vec<(InputSection, Range<usize>)>) {
        let (program, mut drafts, mut too_far) = (self.analysis.program, Vec::new(), Vec::new());
        for placed in &program.placed {
            let (section, plans) = (program.section(placed.id), &plans[placed.functions.clone()]);
            let align = Some(plans[0].entry.modulus)
                .filter(|&it| self.packing == Packing::Tight && it != placed.align);
            let is_changed = |(plan, index): (&Plan, usize)| {
                let (old, layout) = &plan.stretches[0];
                !plan.replacements.is_empty()
                    || *old != program.functions[index].bytes
                    || layout.end - layout.start != old.len()
            };
            let is_changed =
                align.is_some() || plans.iter().zip(placed.functions.clone()).any(is_changed);
            let Some(code) = program.code(placed.id).filter(|_| is_changed) else { continue };
            let (draft, spans) = Draft::new(placed.id, section.data, code, plans);
            too_far.extend(spans.into_iter().map(|it| (placed.id, it)));
            drafts.push(Draft { align, ..draft });
        }
        (drafts, too_far)
    }
}

fn end_of(plan: &Plan) -> usize {
    plan.stretches.last().map_or(0, |it| it.1.end)
}
