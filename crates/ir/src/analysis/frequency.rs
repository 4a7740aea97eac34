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
    let mut is_cold = vec![false; cfg.block_count()];
    let mut reaches_loop = vec![false; cfg.block_count()];
    for &block in &cfg.postorder {
        reaches_loop[block.index()] = loops.depth(block) > 0
            || function.successors(block).any(|next| reaches_loop[next.index()]);
        let mut opcodes = function.body(block).iter().map(|&inst| function[inst].opcode);
        is_cold[block.index()] = match opcodes.next_back() {
            Some(Opcode::Ret) => false,
            _ => {
                opcodes.any(Opcode::is_pad)
                    || function.successors(block).all(|next| is_cold[next.index()])
            }
        };
    }
    let mut weights = Vec::new();
    for block in function.blocks() {
        match module.branch_weights(function, block) {
            Some(profile) => {
                weights.extend(profile.iter().map(|&weight| Some(f64::from(weight).max(COLD))))
            }
            None => {
                let is_exiting =
                    function.successors(block).any(|next| loops.depth(next) < loops.depth(block));
                let guess = guess(function, block).filter(|_| !is_exiting);
                let is_guard = loops.depth(block) == 0 && reaches_loop[block.index()];
                weights.extend(function.successors(block).enumerate().map(
                    |(edge, next)| match edge {
                        _ if is_cold[next.index()] => Some(COLD),
                        _ if is_guard && !reaches_loop[next.index()] => Some(GUARD),
                        0 => guess,
                        _ => None,
                    },
                ));
            }
        }
    }
    frequencies(cfg, loops, |edge| weights[edge])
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
    let inflow = |edges: &mut dyn Iterator<Item = (usize, BlockId)>,
                  scope: usize,
                  ratios: &mut Ratios|
     -> f64 {
        edges
            .map(|(edge, from)| ratios.relative_to(scope, from.index()) * probabilities[edge])
            .sum()
    };
    for block in order {
        let mut back_edges = cfg.edges_in(block).filter(|&(_, from)| cfg.is_ancestor(block, from));
        let trips =
            1.0 / (1.0 - inflow(&mut back_edges, block.index(), &mut ratios)).max(1.0 / MOST_TRIPS);
        let entered = if block == BlockId::ENTRY {
            1.0
        } else {
            inflow(&mut loops.entries(cfg, block), scope(block), &mut ratios)
        };
        ratios.links[block.index()] = (scope(block), bounded(entered * trips));
    }
    (0..root).map(|block| ratios.relative_to(root, block)).collect()
}

fn probabilities(cfg: &Cfg, loops: &Loops, weight: impl Fn(usize) -> Option<f64>) -> Vec<f64> {
    let mut shares = vec![0.0; cfg.graph().edge_count()];
    for &block in &cfg.preorder {
        let is_latch = cfg.edges_out(block).any(|(_, to)| cfg.is_ancestor(to, block));
        let exit = if is_latch { LOOP_END } else { EARLY_EXIT };
        for (edge, to) in cfg.edges_out(block) {
            let enters_loop = loops.innermost(to) == Some(to) && !cfg.is_ancestor(to, block);
            let leaves_loop = loops.depth(to) - u32::from(enters_loop) < loops.depth(block);
            let given = weight(edge).filter(|weight| weight.is_finite() && *weight > 0.0);
            shares[edge] = given.unwrap_or(if leaves_loop { exit } else { 1.0 });
        }
        let total: f64 = cfg.edges_out(block).map(|(edge, _)| shares[edge]).sum();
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
