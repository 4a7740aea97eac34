//! Finds the loops of a control-flow graph, and how they nest.

use rustc_hash::FxHashMap;

use super::Cfg;
use crate::BlockId;

/// How many side entries are recorded for one loop. Further ones are ignored, which bounds the work
/// on deep nests of irreducible loops.
const MAX_SIDE_ENTRIES: usize = 16;

/// The loops of a graph, each named by its header.
///
/// An irreducible loop has several entries, and the one found first counts as its header.
#[derive(Clone, Debug)]
pub struct Loops {
    /// For each block, the header of its innermost loop. For a header, that of the parent loop.
    enclosing: Vec<Option<BlockId>>,
    is_header: Vec<bool>,
    depths: Vec<u32>,
    /// For the header of each irreducible loop, the edges that enter the loop at another block. An
    /// edge is its index and its source block.
    side_entries: FxHashMap<BlockId, Vec<(usize, BlockId)>>,
}

impl Loops {
    /// Finds the loops, inner ones first, by collapsing each into its header.
    pub fn new(cfg: &Cfg) -> Loops {
        let count = cfg.block_count();
        let mut loops = Loops {
            enclosing: vec![None; count],
            is_header: vec![false; count],
            depths: vec![0; count],
            side_entries: FxHashMap::default(),
        };
        let mut collapsed: Vec<BlockId> = (0..count).map(BlockId::new).collect();
        let mut work = Vec::new();
        for &header in cfg.preorder.iter().rev() {
            work.extend(cfg.edges_in(header).filter(|&(_, from)| cfg.is_ancestor(header, from)));
            loops.is_header[header.index()] = !work.is_empty();
            while let Some((edge, from)) = work.pop() {
                if !cfg.is_ancestor(header, from) {
                    let entries = loops.side_entries.entry(header).or_default();
                    entries.extend((entries.len() < MAX_SIDE_ENTRIES).then_some((edge, from)));
                    continue;
                }
                let member = outermost(&mut collapsed, from);
                if member != header {
                    collapsed[member.index()] = header;
                    loops.enclosing[member.index()] = Some(header);
                    work.extend(loops.entries(cfg, member));
                }
            }
        }
        for block in &cfg.preorder {
            let outside =
                loops.enclosing[block.index()].map_or(0, |header| loops.depths[header.index()]);
            loops.depths[block.index()] = outside + u32::from(loops.is_header[block.index()]);
        }
        loops
    }

    /// The header of the innermost loop that holds `block`.
    pub fn innermost(&self, block: BlockId) -> Option<BlockId> {
        if self.is_header[block.index()] { Some(block) } else { self.enclosing(block) }
    }

    /// The header of the innermost loop that holds `block` and that `block` is not the header of.
    pub fn enclosing(&self, block: BlockId) -> Option<BlockId> {
        self.enclosing[block.index()]
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: BlockId) -> u32 {
        self.depths[block.index()]
    }

    /// The edges into `block` other than back edges. For a header, also its loop's side entries.
    pub(super) fn entries<'a>(
        &'a self,
        cfg: &'a Cfg,
        block: BlockId,
    ) -> impl Iterator<Item = (usize, BlockId)> + 'a {
        let forward = cfg.edges_in(block).filter(move |&(_, from)| !cfg.is_ancestor(block, from));
        forward.chain(self.side_entries.get(&block).into_iter().flatten().copied())
    }
}

/// The header of the largest loop found so far that holds `block`, or else the block itself.
fn outermost(collapsed: &mut [BlockId], mut block: BlockId) -> BlockId {
    while collapsed[block.index()] != block {
        collapsed[block.index()] = collapsed[collapsed[block.index()].index()];
        block = collapsed[block.index()];
    }
    block
}
