//! Dominance and loops for the points of a function: all that follows from its edges alone.

use consthoist_ir::BlockId;
use consthoist_ir::analysis::{Cfg, DomTree, Loops};

use crate::Point;
use crate::kind::Term;

pub(crate) struct Graph<'p> {
    pub(crate) cfg: &'p Cfg,
    pub(crate) tree: &'p DomTree,
    pub(crate) loops: Loops,
    /// Whether nothing may be inserted into each block.
    pub(crate) sealed: Vec<bool>,
}

impl<'p> Graph<'p> {
    pub(crate) fn new(cfg: &'p Cfg, tree: &'p DomTree, sealed: Vec<bool>) -> Graph<'p> {
        Graph { cfg, tree, loops: Loops::new(cfg), sealed }
    }

    fn is_reachable(&self, block: usize) -> bool {
        self.tree.is_reachable(BlockId::new(block))
    }

    /// Whether code can be inserted at `point`.
    pub(super) fn is_open(&self, point: Point) -> bool {
        self.is_reachable(point.block) && !self.sealed[point.block]
    }

    /// Whether the root of `term` exists at `point`.
    pub(super) fn has_root(&self, term: &Term, point: Point) -> bool {
        term.kind().variable().is_none_or(|root| self.dominates(root.since(), point))
    }

    pub(super) fn dominates(&self, above: Point, below: Point) -> bool {
        if above.block == below.block {
            return above.step <= below.step;
        }
        self.tree.dominates(BlockId::new(above.block), BlockId::new(below.block))
    }

    /// Sorts points so that each follows those that dominate it.
    pub(super) fn order(&self, point: Point) -> u64 {
        u64::from(self.tree.rank(BlockId::new(point.block))) << 32 | point.step as u64
    }

    /// The nearest strict dominator that can take code.
    pub(super) fn open_dominator(&self, block: usize) -> Option<usize> {
        let parent = |&block: &usize| self.tree.parent(BlockId::new(block)).map(BlockId::index);
        std::iter::successors(parent(&block), parent).find(|&above| !self.sealed[above])
    }

    /// The header of the innermost loop that holds `point`.
    pub(super) fn header(&self, point: Point) -> Option<usize> {
        self.loops.innermost(BlockId::new(point.block)).map(BlockId::index)
    }

    pub(super) fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        let all = self.cfg.predecessors(BlockId::new(block)).map(BlockId::index);
        all.filter(|&from| self.is_reachable(from))
    }

    pub(super) fn branches(&self, block: usize) -> bool {
        self.cfg.graph().neighbors((block as u32).into()).nth(1).is_some()
    }
}
