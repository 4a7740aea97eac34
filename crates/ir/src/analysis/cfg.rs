//! The control-flow graph, and the depth-first order that the other analyses start from.

use std::sync::OnceLock;

use petgraph::graph::DiGraph;

use crate::{BlockId, Function};

/// Blocks and the edges between them. [`BlockId::ENTRY`] is where execution starts.
#[derive(Clone, Debug)]
pub struct Cfg {
    /// The source and target of each edge.
    edges: Vec<(BlockId, BlockId)>,
    outgoing: Adjacency,
    /// The edges whose source is reachable, which are all that most analyses look at.
    incoming: Adjacency,
    /// The edges whose source is not, if there are any.
    dead_incoming: Option<Adjacency>,
    /// The reachable blocks in the order that a depth-first search finds them.
    pub(super) preorder: Vec<BlockId>,
    /// The reachable blocks in the order that the search finishes them.
    pub(super) postorder: Vec<BlockId>,
    /// For each block, its place in the search.
    pub(super) visits: Vec<Visit>,
    graph: OnceLock<DiGraph<(), ()>>,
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

/// The edges at each block, in one flat table. Walking that is much faster than following linked lists.
#[derive(Clone, Debug, Default)]
struct Adjacency {
    /// For each block, where its part of `edges` starts. The last entry is their total.
    starts: Vec<u32>,
    /// The index of an edge, and the block at its other end. Each block's last edge comes first.
    edges: Vec<(u32, BlockId)>,
}

impl Adjacency {
    /// Takes each edge as the block to file it under, its index, and its other end.
    fn new(
        blocks: usize,
        edges: impl Iterator<Item = (BlockId, u32, BlockId)> + Clone,
    ) -> Adjacency {
        let (mut starts, mut total) = (vec![0; blocks + 1], 0);
        edges.clone().for_each(|(block, ..)| starts[block.index()] += 1);
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut table = vec![(0, BlockId::ENTRY); total as usize];
        for (block, index, other) in edges {
            starts[block.index()] -= 1;
            table[starts[block.index()] as usize] = (index, other);
        }
        Adjacency { starts, edges: table }
    }

    #[inline]
    fn at(&self, block: BlockId) -> impl Iterator<Item = (usize, BlockId)> {
        let range = self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize;
        self.edges[range].iter().map(|&(index, other)| (index as usize, other))
    }
}

impl Cfg {
    /// A graph of at least one block. Edges that name a block past the last are ignored.
    pub fn new(blocks: usize, edges: impl IntoIterator<Item = (BlockId, BlockId)>) -> Cfg {
        let blocks = blocks.max(1);
        let mut all = Vec::with_capacity(2 * blocks);
        edges
            .into_iter()
            .filter(|&(from, to)| from.max(to).index() < blocks)
            .for_each(|it| all.push(it));
        let mut cfg = Cfg {
            outgoing: Adjacency::new(
                blocks,
                all.iter().zip(0..).map(|(&(from, to), index)| (from, index, to)),
            ),
            edges: all,
            incoming: Adjacency::default(),
            dead_incoming: None,
            preorder: Vec::with_capacity(blocks),
            postorder: Vec::with_capacity(blocks),
            visits: vec![Visit { number: UNREACHED, parent: 0, end: 0 }; blocks],
            graph: OnceLock::new(),
        };
        cfg.search();
        cfg.incoming = cfg.incoming_from(true);
        cfg.dead_incoming = (cfg.preorder.len() < blocks).then(|| cfg.incoming_from(false));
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
        let mut stack = Vec::with_capacity(self.visits.len());
        stack.push((BlockId::ENTRY, self.outgoing.at(BlockId::ENTRY)));
        while let Some((block, successors)) = stack.last_mut() {
            let (block, number) = (*block, self.preorder.len() as u32);
            match successors.find(|(_, next)| self.visits[next.index()].number == UNREACHED) {
                Some((_, next)) => {
                    self.visits[next.index()] =
                        Visit { number, parent: self.visits[block.index()].number, end: 0 };
                    self.preorder.push(next);
                    stack.push((next, self.outgoing.at(next)));
                }
                None => {
                    self.visits[block.index()].end = number;
                    self.postorder.push(block);
                    stack.pop();
                }
            }
        }
    }

    /// The edges from the blocks that are `reachable`, or from those that are not, filed under their targets.
    fn incoming_from(&self, reachable: bool) -> Adjacency {
        let edges = self.edges.iter().zip(0..).map(|(&(from, to), index)| (to, index, from));
        Adjacency::new(
            self.block_count(),
            edges.filter(|&(.., from)| self.is_reachable(from) == reachable),
        )
    }

    /// The graph for petgraph's algorithms. Its node indices are those of the blocks.
    pub fn graph(&self) -> &DiGraph<(), ()> {
        self.graph.get_or_init(|| {
            let mut graph = DiGraph::with_capacity(self.block_count(), self.edge_count());
            let nodes: Vec<_> = self.visits.iter().map(|_| graph.add_node(())).collect();
            graph.extend_with_edges(
                self.edges.iter().map(|(from, to)| (nodes[from.index()], nodes[to.index()])),
            );
            graph
        })
    }

    /// The number of blocks, reachable or not.
    pub(super) fn block_count(&self) -> usize {
        self.visits.len()
    }

    pub(super) fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.visits[block.index()].number != UNREACHED
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> impl DoubleEndedIterator<Item = BlockId> {
        self.postorder.iter().rev().copied()
    }

    /// The target of each edge out of `block`.
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.edges_out(block).map(|(_, to)| to)
    }

    /// The source of each edge into `block`.
    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let dead = self.dead_incoming.iter().flat_map(move |edges| edges.at(block));
        self.edges_in(block).chain(dead).map(|(_, from)| from)
    }

    /// Those of the [`predecessors`](Self::predecessors) that are reachable.
    pub fn reachable_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.edges_in(block).map(|(_, from)| from)
    }

    /// The edges into `block` from reachable blocks, as their index and source.
    pub(super) fn edges_in(&self, block: BlockId) -> impl Iterator<Item = (usize, BlockId)> {
        self.incoming.at(block)
    }

    /// The edges out of `block`, as their index and target.
    pub(super) fn edges_out(&self, block: BlockId) -> impl Iterator<Item = (usize, BlockId)> {
        self.outgoing.at(block)
    }

    /// Whether the search reached `block` by way of `ancestor`, or they are the same.
    pub(super) fn is_ancestor(&self, ancestor: BlockId, block: BlockId) -> bool {
        let visit = self.visits[ancestor.index()];
        (visit.number..visit.end).contains(&self.visits[block.index()].number)
    }
}
