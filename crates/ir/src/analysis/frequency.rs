//! How often each block runs, for each time that the function is entered.
//!
//! Branch probabilities flow forward through one loop at a time, inner loops first. The share that
//! returns to a header gives the loop's trip count.

use super::{Cfg, Loops};
use crate::{BlockId, Function, Module, Opcode, Predicate, Value};

/// The weight of an edge that leaves a loop at its end, where others weigh 1. Such a loop runs 8 times.
const LOOP_END: f64 = 1.0 / 7.0;
/// The same for one that leaves it early, as a search does.
const EARLY_EXIT: f64 = 1.0 / 3.0;
/// The weight of an edge that skips all the loops ahead, as a check of the arguments does.
const GUARD: f64 = 0.25;
/// The weight of an edge that its condition makes the likelier of two.
const LIKELY: f64 = 2.0;
/// The weight of an edge that leads only to `unreachable` or an exception handler.
const COLD: f64 = 1e-4;
const MOST_TRIPS: f64 = 1e6;
/// Frequencies stay between this and its inverse, however long a chain or deep a nest is.
const MOST: f64 = 1e12;

/// The frequency of each block of a function, from its `!prof` weights and else by estimate.
pub fn frequencies_of(module: &Module, function: &Function, cfg: &Cfg, loops: &Loops) -> Vec<f64> {
    let mut outlooks = vec![Outlook::default(); cfg.block_count()];
    for &block in &cfg.postorder {
        let mut outlook = Outlook { is_cold: true, reaches_loop: loops.depth(block) > 0 };
        for next in cfg.edges_out(block).map(|(_, next)| outlooks[next.index()]) {
            outlook.is_cold &= next.is_cold;
            outlook.reaches_loop |= next.reaches_loop;
        }
        let mut opcodes = function.body(block).iter().map(|&inst| function[inst].opcode);
        outlook.is_cold = opcodes.next_back() != Some(Opcode::Ret)
            && (outlook.is_cold
                || opcodes.find(|&it| it != Opcode::Phi).is_some_and(Opcode::is_pad));
        outlooks[block.index()] = outlook;
    }
    let mut weights = Vec::with_capacity(cfg.edge_count());
    for block in function.blocks() {
        if let Some(profile) = module.branch_weights(function, block) {
            weights.extend(profile.iter().map(|&weight| Some(f64::from(weight).max(COLD))));
            continue;
        }
        let (first, depth, mut is_exiting) = (weights.len(), loops.depth(block), false);
        let is_guard = depth == 0 && outlooks[block.index()].reaches_loop;
        for next in function.successors(block) {
            is_exiting |= loops.depth(next) < depth;
            weights.push(match outlooks[next.index()] {
                Outlook { is_cold: true, .. } => Some(COLD),
                Outlook { reaches_loop, .. } => (is_guard && !reaches_loop).then_some(GUARD),
            });
        }
        if let Some(weight @ None) = weights.get_mut(first).filter(|_| !is_exiting) {
            *weight = guess(function, block);
        }
    }
    frequencies(cfg, loops, |edge| weights[edge])
}

/// What lies ahead of a block.
#[derive(Clone, Copy, Default)]
struct Outlook {
    /// Only `unreachable` or an exception handler.
    is_cold: bool,
    reaches_loop: bool,
}

/// The weight of a branch's first edge against its second, going by what it tests: few values equal a
/// given one, and few are negative.
fn guess(function: &Function, block: BlockId) -> Option<f64> {
    let [condition, _, _] = function.operands(*function.body(block).last()?) else { return None };
    let (test, inst) = function.definition(condition.value)?;
    match (inst.predicate?, function.operands(test).last()?.value) {
        (Predicate::Eq, _) | (Predicate::Slt, Value::Int(0 | 1)) => Some(1.0 / LIKELY),
        (Predicate::Ne, _) | (Predicate::Sgt, Value::Int(0 | -1)) => Some(LIKELY),
        _ => None,
    }
}

/// The frequency of each block, where the entry has 1 unless it is in a loop and unreachable blocks have 0.
///
/// `weight` gives the relative weight of an edge, by its index among those given to [`Cfg::new`].
/// Where it gives none, an edge weighs 1, or less if it leaves a loop.
pub fn frequencies(cfg: &Cfg, loops: &Loops, weight: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
    let probabilities = probabilities(cfg, loops, weight);
    let root = cfg.block_count();
    let scope = |block: BlockId| loops.enclosing(block).map_or(root, BlockId::index);
    let mut order: Vec<BlockId> = cfg.reverse_postorder().collect();
    // Inner headers are found later than outer ones.
    order.sort_by_key(|&block| {
        std::cmp::Reverse(loops.enclosing(block).map(|header| cfg.visits[header.index()].number))
    });
    let mut ratios = Ratios { links: (0..=root).map(|own| (own, 1.0)).collect(), path: Vec::new() };
    for block in order {
        let mut inflow = |scope: usize, (edge, from): (usize, BlockId)| {
            ratios.relative_to(scope, from.index()) * probabilities[edge]
        };
        let mut trips = 1.0;
        if loops.innermost(block) == Some(block) {
            let back_edges = cfg.edges_in(block).filter(|&(_, from)| cfg.is_ancestor(block, from));
            let returns: f64 = back_edges.map(|edge| inflow(block.index(), edge)).sum();
            trips /= (1.0 - returns).max(1.0 / MOST_TRIPS);
        }
        let entered = match block {
            BlockId::ENTRY => 1.0,
            _ => loops.entries(cfg, block).map(|edge| inflow(scope(block), edge)).sum(),
        };
        ratios.links[block.index()] = (scope(block), bounded(entered * trips));
    }
    (0..root).map(|block| ratios.relative_to(root, block)).collect()
}

fn probabilities(cfg: &Cfg, loops: &Loops, weight: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
    let mut shares = vec![0.0; cfg.edge_count()];
    for &block in &cfg.preorder {
        let (depth, mut total) = (loops.depth(block), 0.0);
        let is_latch = || cfg.edges_out(block).any(|(_, to)| cfg.is_ancestor(to, block));
        let exit = if depth > 0 && is_latch() { LOOP_END } else { EARLY_EXIT };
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
    frequency.clamp(1.0 / MOST, MOST)
}

/// Each block's frequency as a multiple of that of a header around it.
struct Ratios {
    links: Vec<(usize, f64)>,
    path: Vec<usize>,
}

impl Ratios {
    /// The frequency of `block` as a multiple of `header`'s, or 0 if it is outside that loop.
    fn relative_to(&mut self, header: usize, block: usize) -> f64 {
        // Most blocks are asked about in their own loop.
        if let (above, ratio) = self.links[block]
            && above == header
            && self.links[above].0 == above
        {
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
