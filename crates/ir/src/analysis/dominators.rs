//! The dominator tree.

use std::sync::OnceLock;

use super::Cfg;
use super::cfg::UNREACHED;
use crate::BlockId;

/// The dominator tree of a [`Cfg`]. A block dominates another if it lies on every path from the
/// entry to that other block. All queries take constant time.
#[derive(Clone, Debug)]
pub struct DomTree {
    /// Each block's rank: its position in a preorder walk of the tree.
    ranks: Vec<u32>,
    /// The reachable blocks, indexed by rank.
    nodes: Vec<Node>,
    /// A sparse table for range-minimum queries. Entry `i` of row `k` is the lowest rank of a
    /// parent of any of the 2^k nodes from rank `i` on.
    least_parent: OnceLock<Vec<Vec<u32>>>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    block: BlockId,
    /// The rank of the immediate dominator.
    parent: u32,
    /// One past the rank of the node's last descendant.
    end: u32,
}

impl DomTree {
    /// Computes the tree in O(e log n) time.
    pub fn new(cfg: &Cfg) -> DomTree {
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1; parents.len()];
        for child in (1..parents.len()).rev() {
            sizes[parents[child] as usize] += sizes[child];
        }
        // In reverse postorder a block follows its dominators, and siblings follow the flow of control.
        let mut ranks = vec![UNREACHED; cfg.block_count()];
        let mut nodes = vec![Node { block: BlockId::ENTRY, parent: 0, end: 1 }; parents.len()];
        ranks[0] = 0;
        for block in cfg.reverse_postorder().skip(1) {
            let number = cfg.visits[block.index()].number as usize;
            let parent = ranks[cfg.preorder[parents[number] as usize].index()];
            let rank = nodes[parent as usize].end;
            nodes[parent as usize].end += sizes[number];
            nodes[rank as usize] = Node { block, parent, end: rank + 1 };
            ranks[block.index()] = rank;
        }
        DomTree { ranks, nodes, least_parent: OnceLock::new() }
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.ranks[block.index()] != UNREACHED
    }

    /// The block's position in a preorder walk of the tree. Unreachable blocks come last.
    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block.index()]
    }

    /// The reachable blocks by rank, so that each follows its dominators.
    pub fn preorder(&self) -> impl Iterator<Item = BlockId> {
        self.nodes.iter().map(|node| node.block)
    }

    fn node(&self, block: BlockId) -> Option<&Node> {
        self.nodes.get(self.rank(block) as usize)
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.node(block)
            .filter(|_| block != BlockId::ENTRY)
            .map(|node| self.nodes[node.parent as usize].block)
    }

    /// Whether `block` is reachable and every path to it passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.node(dominator)
            .is_some_and(|node| (self.rank(dominator)..node.end).contains(&self.rank(block)))
    }

    /// The nearest block that dominates both, if both are reachable.
    ///
    /// The first call that needs it fills a table of O(n log n) entries.
    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> Option<BlockId> {
        let (first, last) = if self.rank(a) <= self.rank(b) { (a, b) } else { (b, a) };
        self.node(last)?;
        if self.dominates(first, last) {
            return Some(first);
        }
        // Between the two blocks, the preorder walk visits a child of their nearest common
        // dominator and no node higher up. So that dominator is the lowest-ranked parent in the
        // range.
        let (start, end) = (self.rank(first) as usize + 1, self.rank(last) as usize + 1);
        let level = (end - start).ilog2();
        let row = &self.least_parent.get_or_init(|| self.least_parent_table())[level as usize];
        Some(self.nodes[row[start].min(row[end - (1 << level)]) as usize].block)
    }

    fn least_parent_table(&self) -> Vec<Vec<u32>> {
        let mut rows = vec![self.nodes.iter().map(|node| node.parent).collect::<Vec<_>>()];
        for level in 0..self.nodes.len().ilog2() as usize {
            let row = &rows[level];
            rows.push(row.iter().zip(&row[1 << level..]).map(|(&a, &b)| a.min(b)).collect());
        }
        rows
    }
}

/// The immediate dominator of each reachable block, by Lengauer and Tarjan's algorithm. Blocks are
/// identified by their depth-first numbers. The simpler Semi-NCA algorithm would take quadratic
/// time on ladder-shaped graphs.
fn immediate_dominators(cfg: &Cfg) -> Vec<u32> {
    let count = cfg.preorder.len();
    let vertex = |number| Vertex {
        semi: number,
        best: number,
        ancestor: UNREACHED,
        bucket: UNREACHED,
        next: UNREACHED,
    };
    let mut forest = Forest { vertices: (0..count as u32).map(vertex).collect(), path: Vec::new() };
    let mut dominators = vec![0; count];
    for number in (1..count).rev() {
        let block = cfg.preorder[number];
        for (_, from) in cfg.edges_in(block) {
            let from = cfg.visits[from.index()].number as usize;
            let best = if from <= number { from } else { forest.best_on_path(from) };
            forest.vertices[number].semi =
                forest.vertices[number].semi.min(forest.vertices[best].semi);
        }
        let (semi, parent) =
            (forest.vertices[number].semi as usize, cfg.visits[block.index()].parent);
        // A semidominator that is the block's depth-first parent is also its immediate dominator.
        // Most blocks are like this.
        if semi == parent as usize {
            dominators[number] = parent;
        } else {
            forest.vertices[number].next =
                std::mem::replace(&mut forest.vertices[semi].bucket, number as u32);
        }
        forest.vertices[number].ancestor = parent;
        let mut member = std::mem::replace(&mut forest.vertices[parent as usize].bucket, UNREACHED);
        while member != UNREACHED {
            let best = forest.best_on_path(member as usize);
            let is_bypassed = forest.vertices[best].semi < parent;
            dominators[member as usize] = if is_bypassed { best as u32 } else { parent };
            member = forest.vertices[member as usize].next;
        }
    }
    for number in 1..count {
        if dominators[number] != forest.vertices[number].semi {
            dominators[number] = dominators[dominators[number] as usize];
        }
    }
    dominators
}

/// The state of Lengauer and Tarjan's algorithm for one block.
#[derive(Clone, Copy)]
struct Vertex {
    /// The semidominator's depth-first number.
    semi: u32,
    /// The vertex with the least semidominator between this one and `ancestor`.
    best: u32,
    ancestor: u32,
    /// The head of a list, linked by `next`, of the vertices that have this one as their
    /// semidominator.
    bucket: u32,
    next: u32,
}

/// The link-eval forest of the vertices that have been processed.
struct Forest {
    vertices: Vec<Vertex>,
    path: Vec<usize>,
}

impl Forest {
    /// The vertex with the least semidominator on the way up from `start`, compressing the path.
    fn best_on_path(&mut self, start: usize) -> usize {
        let mut at = start;
        while let Some(above) = self.vertices.get(self.vertices[at].ancestor as usize)
            && above.ancestor != UNREACHED
        {
            self.path.push(at);
            at = self.vertices[at].ancestor as usize;
        }
        while let Some(at) = self.path.pop() {
            let above = self.vertices[self.vertices[at].ancestor as usize];
            if self.vertices[above.best as usize].semi
                < self.vertices[self.vertices[at].best as usize].semi
            {
                self.vertices[at].best = above.best;
            }
            self.vertices[at].ancestor = above.ancestor;
        }
        self.vertices[start].best as usize
    }
}
