//! A function's blocks as the planner reads them: in flat tables, and without their edges.

use std::ops::Range;

use consthoist_ir::analysis::{Cfg, Loops, frequencies};

use crate::{Block, Step};

pub(crate) struct Shape {
    /// The steps of all blocks, end to end.
    pub(crate) steps: Vec<Step>,
    /// Where each block's steps start, and then their total.
    pub(crate) starts: Vec<usize>,
    pub(crate) frequencies: Vec<f64>,
    /// Whether nothing may be inserted into each block.
    pub(crate) sealed: Vec<bool>,
}

impl Shape {
    /// Estimates the frequencies that `blocks` leave out.
    pub(crate) fn of(blocks: &[Block], cfg: &Cfg, loops: &Loops) -> Shape {
        let (mut steps, mut starts) = (Vec::new(), vec![0]);
        for block in blocks {
            steps.extend(&block.steps);
            starts.push(steps.len());
        }
        let estimates = blocks.iter().zip(frequencies(cfg, loops, |_| None));
        let frequencies = estimates.map(|(block, runs)| block.frequency.unwrap_or(runs)).collect();
        Shape { steps, starts, frequencies, sealed: blocks.iter().map(|it| it.sealed).collect() }
    }

    /// The inverse, given the `successors` of each block.
    pub(crate) fn blocks(&self, successors: impl Iterator<Item = Vec<usize>>) -> Vec<Block> {
        let block = |(block, successors)| Block {
            successors,
            steps: self.steps[self.range(block)].to_vec(),
            frequency: Some(self.frequencies[block]),
            sealed: self.sealed[block],
        };
        successors.enumerate().map(block).collect()
    }

    /// A block's part of `steps`.
    pub(crate) fn range(&self, block: usize) -> Range<usize> {
        self.starts[block]..self.starts[block + 1]
    }
}
