//! Dominance, loops and block frequencies, asked about points rather than blocks.

use std::cell::OnceCell;

use consthoist_ir::BlockId;
use consthoist_ir::analysis::{Cfg, DomTree, Loops};

use crate::backend::Hotness;
use crate::step_table::StepTable;
use crate::term::Term;
use crate::{Point, fitted, limits};

/// All that the planner knows of a function other than its constants.
pub(crate) struct ControlFlow<'a> {
    cfg: &'a Cfg,
    dominators: &'a DomTree,
    loops: &'a Loops,
    pub(super) steps: &'a StepTable,
    /// For each block, the nearest dominator that can take new code and executes less often.
    colder_dominators: OnceCell<Vec<Option<usize>>>,
    /// See [`Hotness::function_instructions`].
    function_instructions: OnceCell<f64>,
}

/// The way into a loop.
pub(super) struct LoopEntry {
    /// The last point before the loop that can take new code.
    pub(super) before: Point,
    /// The first point of the loop's header.
    pub(super) header: Point,
}

impl<'a> ControlFlow<'a> {
    pub(crate) fn new(
        cfg: &'a Cfg,
        dominators: &'a DomTree,
        loops: &'a Loops,
        steps: &'a StepTable,
    ) -> ControlFlow<'a> {
        let (colder_dominators, function_instructions) = Default::default();
        ControlFlow { cfg, dominators, loops, steps, colder_dominators, function_instructions }
    }

    /// Whether new code can be inserted at `point`.
    pub(crate) fn is_open(&self, point: Point) -> bool {
        self.cfg.is_reachable(BlockId::new(point.block)) && !self.steps.sealed[point.block]
    }

    /// Whether the root of `term` is available at `point`. An SSA value is so only below its definition.
    pub(crate) fn has_root(&self, term: &Term, point: Point) -> bool {
        term.root.variable().is_none_or(|variable| self.dominates(variable.since(), point))
    }

    pub(super) fn dominates(&self, above: Point, below: Point) -> bool {
        if above.block == below.block {
            return above.step <= below.step;
        }
        self.dominators.dominates(BlockId::new(above.block), BlockId::new(below.block))
    }

    /// A sort key for the preorder of the dominator tree, in which each point follows its dominators.
    pub(super) fn preorder(&self, point: Point) -> u64 {
        u64::from(self.dominators.rank(BlockId::new(point.block))) << 32 | point.step as u64
    }

    /// The reachable predecessors of a block.
    pub(super) fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.cfg.reachable_predecessors(BlockId::new(block)).map(BlockId::index)
    }

    pub(super) fn has_several_successors(&self, block: usize) -> bool {
        self.cfg.successors(BlockId::new(block)).nth(1).is_some()
    }

    /// The point before a block's terminator.
    fn end_of(&self, block: usize) -> Point {
        Point { block, step: self.steps.range(block).len() - 1 }
    }

    /// The nearest strict dominator that can take new code.
    fn open_dominator(&self, block: usize) -> Option<usize> {
        let parent =
            |&block: &usize| self.dominators.parent(BlockId::new(block)).map(BlockId::index);
        std::iter::successors(parent(&block), parent).find(|&above| !self.steps.sealed[above])
    }

    /// The last open point that dominates both. `first` must come first in [`preorder`](Self::preorder).
    pub(super) fn common_dominator(&self, first: Point, second: Point) -> Option<Point> {
        if self.dominates(first, second) {
            return Some(first);
        }
        let [first, second] = [first, second].map(|point| BlockId::new(point.block));
        let block = self.dominators.common_dominator(first, second)?.index();
        Some(self.end_of(if self.steps.sealed[block] {
            self.open_dominator(block)?
        } else {
            block
        }))
    }

    /// The header of the innermost loop that holds `point`.
    fn loop_header(&self, point: Point) -> Option<usize> {
        self.loops.innermost(BlockId::new(point.block)).map(BlockId::index)
    }

    /// The way into the innermost loop that holds `point`.
    pub(super) fn loop_entry(&self, point: Point) -> Option<LoopEntry> {
        let header = Point { block: self.loop_header(point)?, step: 0 };
        let before = self.end_of(self.open_dominator(header.block)?);
        // An irreducible loop can be entered from elsewhere.
        self.dominates(before, point).then_some(LoopEntry { before, header })
    }

    /// How often `point` executes per call of the function.
    pub(super) fn frequency(&self, point: Point) -> f64 {
        self.steps.frequencies[point.block]
    }

    pub(super) fn hotness(&self, point: Point) -> Hotness {
        let header = self.loop_header(point);
        let header_frequency = header.map_or(1.0, |header| self.steps.frequencies[header]);
        let block_instructions = |(block, frequency): (usize, &f64)| {
            let steps = self.steps.range(block);
            let calls = self.steps.calls_in(steps.clone());
            frequency * ((steps.len() - calls) as f64 + calls as f64 * fitted::CALL_INSTRUCTIONS)
        };
        let total = || self.steps.frequencies.iter().enumerate().map(block_instructions).sum();
        Hotness {
            probability: self.frequency(point) / header_frequency,
            is_in_loop: header.is_some(),
            function_instructions: *self.function_instructions.get_or_init(total),
        }
    }

    /// The last open point that dominates `point` and executes less often.
    pub(super) fn colder_dominator(&self, point: Point) -> Option<Point> {
        let colder = self.colder_dominators.get_or_init(|| self.find_colder_dominators());
        colder[point.block].map(|block| self.end_of(block))
    }

    fn find_colder_dominators(&self) -> Vec<Option<usize>> {
        /// A block is not colder because of rounding alone.
        const NOTICEABLY: f64 = 0.999_999;
        let frequencies = &self.steps.frequencies;
        let mut colder = vec![None; frequencies.len()];
        for block in self.dominators.preorder().map(BlockId::index) {
            let chain = std::iter::successors(self.open_dominator(block), |&above| colder[above]);
            let is_colder = |&above: &usize| frequencies[above] < frequencies[block] * NOTICEABLY;
            colder[block] = chain.take(limits::COLDER_STEPS).find(is_colder);
        }
        colder
    }
}
