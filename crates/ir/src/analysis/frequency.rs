//! Estimates block frequencies: how often each block executes per call of the function.
//!
//! The input is the control-flow graph, its loops and any known edge weights. The output is one
//! number for each block. Branch probabilities are propagated forward through one loop at a time,
//! inner loops first. If a loop returns to its header with probability `p`, its trip count is `1 /
//! (1 - p)`.
//!
//! ```text
//! entry:  br label %body                        ; frequency 1
//! body:   br i1 %c, label %body, label %exit    ; frequency 8, as the back edge has p = 7/8
//! exit:   ret void                              ; frequency 1
//! ```

use super::{Cfg, Loops};
use crate::{BlockId, Function, Module, Opcode, Predicate, Value};

/// The weight of an edge that leaves a loop from a latch (a block with a back edge), where an
/// ordinary edge weighs 1. It gives the loop a trip count of 8.
const LATCH_EXIT: f64 = 1.0 / 7.0;
/// The weight of an edge that leaves a loop from any other block, as when a search finds its item.
const EARLY_EXIT: f64 = 1.0 / 3.0;
/// The weight of an edge that bypasses all the loops that its block can reach, as an early return
/// after a check of the arguments does.
const SKIPS_LOOPS: f64 = 0.25;
/// The weight of the edge that the branch's condition suggests is the likelier of the two.
const LIKELY: f64 = 2.0;
/// The weight of an edge that leads only to `unreachable` or an exception handler.
const COLD: f64 = 1e-4;
/// The highest trip count, which is also that of a loop with no exit.
const MAX_TRIP_COUNT: f64 = 1e6;
/// Frequencies are clamped between this value and its inverse, so that long chains of branches do
/// not underflow and deep loop nests do not overflow.
const MAX_FREQUENCY: f64 = 1e12;

/// The frequency of each block of `function`. A branch is weighted by its `!prof` metadata if it
/// has any, and by static heuristics otherwise.
pub fn frequencies_of(module: &Module, function: &Function, cfg: &Cfg, loops: &Loops) -> Vec<f64> {
    let mut paths_ahead = vec![PathsAhead::default(); cfg.block_count()];
    for &block in &cfg.postorder {
        let mut ahead = PathsAhead { is_cold: true, reaches_loop: loops.depth(block) > 0 };
        for next in cfg.edges_out(block).map(|(_, next)| paths_ahead[next.index()]) {
            ahead.is_cold &= next.is_cold;
            ahead.reaches_loop |= next.reaches_loop;
        }
        let mut opcodes = function.body(block).iter().map(|&inst| function[inst].opcode);
        ahead.is_cold = opcodes.next_back() != Some(Opcode::Ret)
            && (ahead.is_cold || opcodes.find(|&it| it != Opcode::Phi).is_some_and(Opcode::is_pad));
        paths_ahead[block.index()] = ahead;
    }
    let mut weights = Vec::with_capacity(cfg.edge_count());
    for block in function.blocks() {
        if let Some(profile) = module.branch_weights(function, block) {
            weights.extend(profile.iter().map(|&weight| Some(f64::from(weight).max(COLD))));
            continue;
        }
        let (first, depth, mut is_exiting) = (weights.len(), loops.depth(block), false);
        let is_guard = depth == 0 && paths_ahead[block.index()].reaches_loop;
        for next in function.successors(block) {
            is_exiting |= loops.depth(next) < depth;
            weights.push(match paths_ahead[next.index()] {
                PathsAhead { is_cold: true, .. } => Some(COLD),
                PathsAhead { reaches_loop, .. } => {
                    (is_guard && !reaches_loop).then_some(SKIPS_LOOPS)
                }
            });
        }
        if let Some(weight @ None) = weights.get_mut(first).filter(|_| !is_exiting) {
            *weight = weight_from_condition(function, block);
        }
    }
    frequencies(cfg, loops, |edge| weights[edge])
}

/// What the paths that start at a block lead to.
#[derive(Clone, Copy, Default)]
struct PathsAhead {
    /// Whether every path leads to `unreachable` or an exception handler.
    is_cold: bool,
    reaches_loop: bool,
}

/// The weight of a conditional branch's first edge relative to its second, guessed from its
/// comparison: a test for equality usually fails, and so does a test for a negative value.
fn weight_from_condition(function: &Function, block: BlockId) -> Option<f64> {
    let [condition, _, _] = function.operands(*function.body(block).last()?) else { return None };
    let (test, inst) = function.definition(condition.value)?;
    match (inst.predicate?, function.operands(test).last()?.value) {
        (Predicate::Eq, _) | (Predicate::Slt, Value::Int(0 | 1)) => Some(1.0 / LIKELY),
        (Predicate::Ne, _) | (Predicate::Sgt, Value::Int(0 | -1)) => Some(LIKELY),
        _ => None,
    }
}

/// The frequency of each block per call. The entry has frequency 1 unless it is in a loop, and
/// unreachable blocks have 0.
///
/// `weight` gives the relative weight of an edge, identified by its index among the edges given to
/// [`Cfg::new`]. Where it returns `None`, the edge weighs 1, or less if the edge leaves a loop.
pub fn frequencies(cfg: &Cfg, loops: &Loops, weight: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
    let probabilities = probabilities(cfg, loops, weight);
    let root = cfg.block_count();
    let scope = |block: BlockId| loops.enclosing(block).map_or(root, BlockId::index);
    let mut order: Vec<BlockId> = cfg.reverse_postorder().collect();
    // Inner loops come first, since an inner header has a higher depth-first number than an outer
    // one.
    order.sort_by_key(|&block| {
        std::cmp::Reverse(loops.enclosing(block).map(|header| cfg.visits[header.index()].number))
    });
    let mut ratios =
        RelativeFrequencies { links: (0..=root).map(|own| (own, 1.0)).collect(), path: Vec::new() };
    for block in order {
        let mut inflow = |scope: usize, (edge, from): (usize, BlockId)| {
            ratios.relative_to(scope, from.index()) * probabilities[edge]
        };
        let mut trips = 1.0;
        if loops.innermost(block) == Some(block) {
            let back_edges = cfg.edges_in(block).filter(|&(_, from)| cfg.is_ancestor(block, from));
            let returns: f64 = back_edges.map(|edge| inflow(block.index(), edge)).sum();
            trips /= (1.0 - returns).max(1.0 / MAX_TRIP_COUNT);
        }
        let entered = match block {
            BlockId::ENTRY => 1.0,
            _ => loops.entries(cfg, block).map(|edge| inflow(scope(block), edge)).sum(),
        };
        ratios.links[block.index()] = (scope(block), bounded(entered * trips));
    }
    (0..root).map(|block| ratios.relative_to(root, block)).collect()
}

/// For each edge, the probability that its source block takes it.
fn probabilities(cfg: &Cfg, loops: &Loops, weight: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
    let mut shares = vec![0.0; cfg.edge_count()];
    for &block in &cfg.preorder {
        let (depth, mut total) = (loops.depth(block), 0.0);
        let is_latch = || cfg.edges_out(block).any(|(_, to)| cfg.is_ancestor(to, block));
        let exit = if depth > 0 && is_latch() { LATCH_EXIT } else { EARLY_EXIT };
        for (edge, to) in cfg.edges_out(block) {
            let enters_loop = || loops.innermost(to) == Some(to) && !cfg.is_ancestor(to, block);
            let leaves_loop = depth > 0 && loops.depth(to) - u32::from(enters_loop()) < depth;
            let given = weight(edge).filter(|weight| weight.is_finite() && *weight > 0.0);
            shares[edge] = given.unwrap_or(if leaves_loop { exit } else { 1.0 });
            total += shares[edge];
        }
        cfg.edges_out(block).for_each(|(edge, _)| shares[edge] /= total);
    }
    shares
}

fn bounded(frequency: f64) -> f64 {
    frequency.clamp(1.0 / MAX_FREQUENCY, MAX_FREQUENCY)
}

/// Each block's frequency as a multiple of that of an enclosing loop header. This is a weighted
/// union-find forest with path compression.
struct RelativeFrequencies {
    /// For each block, its parent in the forest and its frequency relative to that parent. A root
    /// is its own parent. The last entry stands for the function as a whole.
    links: Vec<(usize, f64)>,
    path: Vec<usize>,
}

impl RelativeFrequencies {
    /// The frequency of `block` as a multiple of `header`'s, or 0 if `block` is outside that loop.
    fn relative_to(&mut self, header: usize, block: usize) -> f64 {
        // Fast path: most queries are relative to the header of the block's own loop.
        let (above, ratio) = self.links[block];
        if above == header && self.links[above].0 == above {
            return ratio;
        }
        let mut top = block;
        while self.links[top].0 != top {
            self.path.push(top);
            top = self.links[top].0;
        }
        let mut ratio = 1.0;
        while let Some(below) = self.path.pop() {
            ratio = bounded(ratio * self.links[below].1);
            self.links[below] = (top, ratio);
        }
        if top == header { ratio } else { 0.0 }
    }
}
