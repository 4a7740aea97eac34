//! Dominance, loops and frequency for the points of a function.

use std::cell::OnceCell;

use consthoist_ir::BlockId;
use consthoist_ir::analysis::{Cfg, DomTree, Loops};
use typed_index_collections::TiSlice;

use super::ids::UseId;
use crate::backend::Odds;
use crate::kind::Term;
use crate::shape::Shape;
use crate::{Point, Use, fitted, limits};

pub(crate) struct Flow<'p> {
    pub(super) shape: &'p Shape,
    uses: &'p [Use],
    cfg: &'p Cfg,
    tree: &'p DomTree,
    loops: &'p Loops,
    /// For each block, the nearest dominator that can take code and runs less often.
    colder: OnceCell<Vec<Option<usize>>>,
    executed: OnceCell<f64>,
}

impl<'p> Flow<'p> {
    pub(crate) fn new(
        shape: &'p Shape,
        uses: &'p [Use],
        cfg: &'p Cfg,
        tree: &'p DomTree,
        loops: &'p Loops,
    ) -> Flow<'p> {
        Flow { shape, uses, cfg, tree, loops, colder: OnceCell::new(), executed: OnceCell::new() }
    }

    /// The instructions that one call is expected to execute, with its callees.
    fn count_executed(&self) -> f64 {
        let Shape { steps, frequencies, .. } = self.shape;
        let executed = |(block, runs): (usize, &f64)| {
            let steps = &steps[self.shape.range(block)];
            let calls = steps.iter().filter(|step| step.is_call).count();
            runs * ((steps.len() - calls) as f64 + calls as f64 * fitted::CALL_INSTRUCTIONS)
        };
        frequencies.iter().enumerate().map(executed).sum()
    }

    pub(super) fn odds(&self, point: Point) -> Odds {
        let header = self.loops.innermost(BlockId::new(point.block));
        let trips = header.map_or(1.0, |header| self.shape.frequencies[header.index()]);
        let executed = *self.executed.get_or_init(|| self.count_executed());
        Odds { chance: self.frequency(point) / trips, in_loop: header.is_some(), executed }
    }

    pub(super) fn uses(&self) -> &'p TiSlice<UseId, Use> {
        TiSlice::from_ref(self.uses)
    }

    fn colder_dominators(&self) -> Vec<Option<usize>> {
        /// A block is not colder because of rounding alone.
        const NOTICEABLY: f64 = 0.999_999;
        let mut colder = vec![None; self.shape.frequencies.len()];
        for block in self.tree.preorder().map(BlockId::index) {
            let chain = std::iter::successors(self.open_dominator(block), |&above| colder[above]);
            colder[block] = chain.take(limits::COLDER_STEPS).find(|&above| {
                self.shape.frequencies[above] < self.shape.frequencies[block] * NOTICEABLY
            });
        }
        colder
    }

    /// The nearest strict dominator that can take code.
    fn open_dominator(&self, block: usize) -> Option<usize> {
        let parent = |&block: &usize| self.tree.parent(BlockId::new(block)).map(BlockId::index);
        std::iter::successors(parent(&block), parent).find(|&above| !self.shape.sealed[above])
    }

    pub(crate) fn is_reachable(&self, block: usize) -> bool {
        self.tree.is_reachable(BlockId::new(block))
    }

    /// Whether the root of `term` exists at `point`.
    pub(super) fn has_root(&self, term: Term, point: Point) -> bool {
        term.kind().variable().is_none_or(|root| self.dominates(root.since(), point))
    }

    /// Whether code can be inserted at `point`.
    pub(crate) fn is_open(&self, point: Point) -> bool {
        self.is_reachable(point.block) && !self.shape.sealed[point.block]
    }

    pub(crate) fn frequency(&self, point: Point) -> f64 {
        self.shape.frequencies[point.block]
    }

    pub(crate) fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.cfg
            .predecessors(BlockId::new(block))
            .map(BlockId::index)
            .filter(|&from| self.is_reachable(from))
    }

    pub(super) fn branches(&self, block: usize) -> bool {
        self.cfg.graph().neighbors((block as u32).into()).nth(1).is_some()
    }

    /// Sorts points so that each follows those that dominate it.
    pub(crate) fn order(&self, point: Point) -> u64 {
        u64::from(self.tree.rank(BlockId::new(point.block))) << 32 | point.step as u64
    }

    pub(crate) fn dominates(&self, above: Point, below: Point) -> bool {
        if above.block == below.block {
            return above.step <= below.step;
        }
        self.tree.dominates(BlockId::new(above.block), BlockId::new(below.block))
    }

    fn end_of(&self, block: usize) -> Point {
        Point { block, step: self.shape.range(block).len() - 1 }
    }

    /// The last point where code can go that dominates both. `first` must come first in [`Self::order`].
    pub(crate) fn common_dominator(&self, first: Point, second: Point) -> Option<Point> {
        if self.dominates(first, second) {
            return Some(first);
        }
        let block = self
            .tree
            .common_dominator(BlockId::new(first.block), BlockId::new(second.block))?
            .index();
        let block = if self.shape.sealed[block] { self.open_dominator(block)? } else { block };
        Some(self.end_of(block))
    }

    /// The last point above `point` that runs less often.
    pub(crate) fn colder_dominator(&self, point: Point) -> Option<Point> {
        self.colder.get_or_init(|| self.colder_dominators())[point.block]
            .map(|block| self.end_of(block))
    }

    /// The last point before the innermost loop that holds `point`, and the loop's first.
    pub(crate) fn before_loop(&self, point: Point) -> Option<(Point, Point)> {
        let header = self.loops.innermost(BlockId::new(point.block))?;
        let before = self.end_of(self.open_dominator(header.index())?);
        // An irreducible loop can be entered from elsewhere.
        self.dominates(before, point).then_some((before, Point { block: header.index(), step: 0 }))
    }
}
