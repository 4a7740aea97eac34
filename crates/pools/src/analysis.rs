//! Gathers what is known about each function, and from that how freely it may be edited.

use consthoist_objects::thumb::{LoadForm, Operation, Registers};
use rayon::prelude::*;

use crate::decode::Body;
use crate::dwarf::{DebugInfo, Watch};
use crate::flow::Flow;
use crate::literal::Literals;
use crate::producer::{self, Goal, Producer};
use crate::program::{Function, Program};
use crate::restrict::Restrictions;
use crate::{Obstacle, Options};

/// Which edits a function may get. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Freedom {
    /// None: it only moves as a whole.
    Frozen(Obstacle),
    /// Its instructions stay as they are, but the literals at its end may move.
    Rigid,
    /// All its literals may move, and it may lose instructions.
    Shrink,
    /// Wide moves may become loads, and pools may be put between its blocks.
    AddLoads,
    /// A load or an access may be widened, to reach a word or a base that is further away.
    Widen,
}

/// The facts about a program that hold whatever the options. Each list has an entry for each
/// object, or else for each function.
pub(crate) struct Facts {
    pub(crate) producers: Vec<Producer>,
    /// `None` where it cannot be patched.
    pub(crate) debug_info: Vec<Option<DebugInfo>>,
    pub(crate) bodies: Vec<Option<Body>>,
    pub(crate) flow: Flow,
    pub(crate) literals: Literals,
}

/// The facts about a program, and the restrictions that some options put on it.
pub(crate) struct Analysis<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) facts: &'a Facts,
    pub(crate) restrictions: &'a Restrictions,
}

impl Facts {
    pub(crate) fn new(program: &Program<'_>, options: &Options<'_>) -> Facts {
        let producers = producer::of_each_object(program, options);
        let body = |it: &Function<'_>| Body::new(program, it, producers[it.id.object]);
        let bodies = || program.functions.par_iter().map(body).collect();
        let ((flow, literals), (debug_info, bodies)) = rayon::join(
            || (Flow::new(program, &producers), Literals::new(program, options)),
            || (DebugInfo::of_each_object(program), bodies()),
        );
        Facts { producers, debug_info, bodies, flow, literals }
    }
}

impl Analysis<'_> {
    /// The most that may be done to the function `index`.
    pub(crate) fn freedom(&self, index: usize) -> Freedom {
        let (function, restriction) = (&self.program.functions[index], &self.restrictions[index]);
        match (restriction.frozen, &self.facts.bodies[index]) {
            (Some(obstacle), _) => Freedom::Frozen(obstacle),
            (_, None) => Freedom::Frozen(Obstacle::NotOnlyLoaded),
            _ if self.facts.debug_info[function.id.object].is_none() => {
                Freedom::Frozen(Obstacle::SizeRecorded)
            }
            _ if self.has_immovable_load(index) => Freedom::Frozen(Obstacle::NotOnlyLoaded),
            (_, Some(body)) if body.is_rigid || restriction.has_landing_pads => Freedom::Rigid,
            _ if self.may_be_assembly(index) => Freedom::Rigid,
            _ => Freedom::Widen,
        }
    }

    fn has_immovable_load(&self, index: usize) -> bool {
        let is_word_aligned = self.program.section(self.program.functions[index].id).align() >= 4;
        self.has_operation(index, |operation| match operation {
            // `--emit-relocs` needs a relocation for a load that leaves its section, and Thumb has
            // none for `vldr`.
            Operation::Load(LoadForm::Vldr(_), _) if self.program.keeps_relocations => true,
            Operation::Load(..) | Operation::Address(_) => !is_word_aligned,
            _ => false,
        })
    }

    /// Whether the function's object or section suggests that it is, or contains, assembly code.
    fn may_be_assembly(&self, index: usize) -> bool {
        let (producer, section) =
            (self.producer(index), self.program.section(self.program.functions[index].id));
        let reads_double =
            |it| matches!(it, Operation::Load(LoadForm::Vldr(8), _) | Operation::Address(_));
        producer.compiler.is_none()
            || self.restrictions[index].has_assembly
            || producer.avoids_move_pairs && self.has_operation(index, |it| it == Operation::MoveTop)
            // Unless a `double` explains it, such an alignment may be that of a timed loop.
            || section.align() > 4 && !self.has_operation(index, reads_double)
    }

    fn has_operation(&self, index: usize, is_wanted: impl Fn(Operation) -> bool) -> bool {
        self.program
            .instructions(&self.program.functions[index])
            .iter()
            .any(|it| is_wanted(it.operation()))
    }

    pub(crate) fn producer(&self, index: usize) -> Producer {
        self.facts.producers[self.program.functions[index].id.object]
    }

    /// Whether the function `index`, given this `freedom`, may load what it now builds by moves.
    pub(crate) fn may_add_loads(&self, index: usize, freedom: Freedom) -> bool {
        let section = self.program.section(self.program.functions[index].id);
        freedom >= Freedom::AddLoads
            && self.producer(index).goal == Goal::Size
            && !producer::is_execute_only(section)
            && !producer::is_hot(section)
    }

    pub(crate) fn may_widen(&self, index: usize, freedom: Freedom) -> bool {
        freedom >= Freedom::Widen && self.producer(index).has_thumb2
    }

    /// For each instruction of the function `index`, the registers from which a debugger may read a variable
    /// while it is stopped there.
    pub(crate) fn watched_registers(&self, index: usize) -> Vec<Registers> {
        let function = &self.program.functions[index];
        let instructions = self.program.instructions(function);
        let mut watched = vec![0; instructions.len()];
        let debug_info = self.facts.debug_info[function.id.object].iter();
        for Watch { offsets, registers, .. } in debug_info.flat_map(|it| it.watched_in(function)) {
            let first = instructions.partition_point(|it| it.end() <= offsets.start);
            let count = instructions[first..].partition_point(|it| it.offset < offsets.end);
            watched[first..first + count].iter_mut().for_each(|it| *it |= registers);
        }
        watched
    }
}

impl Freedom {
    /// The next level down, for a function whose edits did not all fit.
    pub(crate) fn reduced(self) -> Freedom {
        match self {
            Freedom::Widen => Freedom::AddLoads,
            Freedom::AddLoads => Freedom::Shrink,
            Freedom::Shrink => Freedom::Rigid,
            Freedom::Rigid => Freedom::Frozen(Obstacle::OutOfReach),
            frozen => frozen,
        }
    }
}
