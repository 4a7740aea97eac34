//! The control-flow graph, and the depth-first order that the other analyses start from.

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::{BlockId, Function};

/// Blocks and the edges between them. [`BlockId::ENTRY`] is where execution starts.
#[derive(Clone, Debug)]
pub struct Cfg {
    graph: DiGraph<(), ()>,
    /// The reachable blocks in the order that a depth-first search finds them.
    pub(super) preorder: Vec<BlockId>,
    /// The same in the order that it finishes them.
    pub(super) postorder: Vec<BlockId>,
    pub(super) visits: Vec<Visit>,
}

/// A block's place in the depth-first tree, as positions in `preorder`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub(super) number: u32,
    pub(super) parent: u32,
    /// One past its last descendant.
    end: u32,
}

pub(super) const UNREACHED: u32 = u32::MAX;

fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}

impl Cfg {
    /// A graph of at least one block. Edges that name a block past the last are ignored.
    pub fn new(blocks: usize, edges: impl IntoIterator<Item = (BlockId, BlockId)>) -> Cfg {
        let blocks = blocks.max(1);
        let mut graph = DiGraph::with_capacity(blocks, 2 * blocks);
        (0..blocks).for_each(|_| _ = graph.add_node(()));
        for (from, to) in edges.into_iter().filter(|&(from, to)| from.max(to).index() < blocks) {
            graph.add_edge(node(from), node(to), ());
        }
        let visits = vec![Visit { number: UNREACHED, parent: 0, end: 0 }; blocks];
        let mut cfg = Cfg {
            graph,
            preorder: Vec::with_capacity(blocks),
            postorder: Vec::with_capacity(blocks),
            visits,
        };
        cfg.search();
        cfg
    }

    /// The graph of a function.
    pub fn of(function: &Function) -> Cfg {
        let edges =
            function.blocks().flat_map(|from| function.successors(from).map(move |to| (from, to)));
        Cfg::new(function.blocks().len(), edges)
    }

    fn search(&mut self) {
        self.visits[0].number = 0;
        self.preorder.push(BlockId::ENTRY);
        let mut stack = vec![(BlockId::ENTRY, self.graph.neighbors(node(BlockId::ENTRY)))];
        while let Some((block, successors)) = stack.last_mut() {
            let (block, number) = (*block, self.preorder.len() as u32);
            match successors.find(|next| self.visits[next.index()].number == UNREACHED) {
                Some(next) => {
                    self.visits[next.index()] =
                        Visit { number, parent: self.visits[block.index()].number, end: 0 };
                    self.preorder.push(BlockId::new(next.index()));
                    stack.push((BlockId::new(next.index()), self.graph.neighbors(next)));
                }
                None => {
                    self.visits[block.index()].end = number;
                    self.postorder.push(block);
                    stack.pop();
                }
            }
        }
    }

    /// The graph itself, whose node indices are those of the blocks.
    pub fn graph(&self) -> &DiGraph<(), ()> {
        &self.graph
    }

    /// The number of blocks, reachable or not.
    pub(super) fn block_count(&self) -> usize {
        self.visits.len()
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.visits[block.index()].number != UNREACHED
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> impl DoubleEndedIterator<Item = BlockId> {
        self.postorder.iter().rev().copied()
    }

    /// The source of each edge into `block`.
    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.graph.neighbors_directed(node(block), Incoming).map(|from| BlockId::new(from.index()))
    }

    /// The edges into `block` from reachable blocks, as their index and source.
    pub(super) fn edges_in(&self, block: BlockId) -> impl Iterator<Item = (usize, BlockId)> {
        let edges = self.graph.edges_directed(node(block), Incoming);
        edges
            .map(|edge| (edge.id().index(), BlockId::new(edge.source().index())))
            .filter(|&(_, from)| self.is_reachable(from))
    }

    /// The edges out of `block`, as their index and target.
    pub(super) fn edges_out(&self, block: BlockId) -> impl Iterator<Item = (usize, BlockId)> {
        self.graph
            .edges_directed(node(block), Outgoing)
            .map(|edge| (edge.id().index(), BlockId::new(edge.target().index())))
    }

    /// Whether the search reached `block` by way of `ancestor`, or they are the same.
    pub(super) fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        let visit = self.visits[ancestor.index()];
        (visit.number..visit.end).contains(&self.visits[block.index()].number)
    }
}
