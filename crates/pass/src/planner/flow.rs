//! How often the points of a function run, and which of them lie above others and run less often.

use std::cell::OnceCell;

use consthoist_ir::BlockId;

use super::Graph;
use crate::backend::Odds;
use crate::shape::Shape;
use crate::{Point, fitted, limits};

pub(super) struct Flow<'p> {
    pub(super) shape: &'p Shape,
    graph: &'p Graph<'p>,
    /// For each block, the nearest dominator that can take code and runs less often.
    colder: OnceCell<Vec<Option<usize>>>,
    executed: OnceCell<f64>,
}

impl<'p> Flow<'p> {
    pub(super) fn new(shape: &'p Shape, graph: &'p Graph<'p>) -> Flow<'p> {
        Flow { shape, graph, colder: OnceCell::new(), executed: OnceCell::new() }
    }

    pub(super) fn frequency(&self, point: Point) -> f64 {
        self.shape.frequencies[point.block]
    }

    pub(super) fn odds(&self, point: Point) -> Odds {
        let header = self.graph.header(point);
        let trips = header.map_or(1.0, |header| self.shape.frequencies[header]);
        let executed = *self.executed.get_or_init(|| self.count_executed());
        Odds { chance: self.frequency(point) / trips, in_loop: header.is_some(), executed }
    }

    /// The instructions that one call is expected to execute, with its callees.
    fn count_executed(&self) -> f64 {
        let executed = |(block, runs): (usize, &f64)| {
            let steps = self.shape.range(block);
            let calls = self.shape.calls_in(steps.clone());
            runs * ((steps.len() - calls) as f64 + calls as f64 * fitted::CALL_INSTRUCTIONS)
        };
        self.shape.frequencies.iter().enumerate().map(executed).sum()
    }

    fn end_of(&self, block: usize) -> Point {
        Point { block, step: self.shape.range(block).len() - 1 }
    }

    /// The last point where code can go that dominates both. `first` must come first in [`Graph::order`].
    pub(super) fn common_dominator(&self, first: Point, second: Point) -> Option<Point> {
        let graph = self.graph;
        if graph.dominates(first, second) {
            return Some(first);
        }
        let [first, second] = [first, second].map(|point| BlockId::new(point.block));
        let block = graph.tree.common_dominator(first, second)?.index();
        Some(self.end_of(if graph.sealed[block] { graph.open_dominator(block)? } else { block }))
    }

    /// The last point above `point` that runs less often.
    pub(super) fn colder_dominator(&self, point: Point) -> Option<Point> {
        self.colder.get_or_init(|| self.colder_dominators())[point.block]
            .map(|block| self.end_of(block))
    }

    fn colder_dominators(&self) -> Vec<Option<usize>> {
        /// A block is not colder because of rounding alone.
        const NOTICEABLY: f64 = 0.999_999;
        let (graph, frequencies) = (self.graph, &self.shape.frequencies);
        let mut colder = vec![None; frequencies.len()];
        for block in graph.tree.preorder().map(BlockId::index) {
            let chain = std::iter::successors(graph.open_dominator(block), |&above| colder[above]);
            let is_colder = |&above: &usize| frequencies[above] < frequencies[block] * NOTICEABLY;
            colder[block] = chain.take(limits::COLDER_STEPS).find(is_colder);
        }
        colder
    }

    /// The last point before the innermost loop that holds `point`, and the loop's first.
    pub(super) fn before_loop(&self, point: Point) -> Option<(Point, Point)> {
        let header = self.graph.header(point)?;
        let before = self.end_of(self.graph.open_dominator(header)?);
        // An irreducible loop can be entered from elsewhere.
        self.graph.dominates(before, point).then_some((before, Point { block: header, step: 0 }))
    }
}
