//! A function's blocks as the planner reads them: in flat tables, and without their edges.

use std::ops::Range;

use crate::{Block, Problem, Step};

#[derive(Default)]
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
    pub(crate) fn with_capacity(blocks: usize, steps: usize) -> Shape {
        let mut starts = Vec::with_capacity(blocks + 1);
        starts.push(0);
        let (frequencies, sealed) = (Vec::with_capacity(blocks), Vec::with_capacity(blocks));
        Shape { steps: Vec::with_capacity(steps), starts, frequencies, sealed }
    }

    /// Adds a block.
    pub(crate) fn push(&mut self, steps: impl Iterator<Item = Step>, frequency: f64, sealed: bool) {
        self.steps.extend(steps);
        self.starts.push(self.steps.len());
        self.frequencies.push(frequency);
        self.sealed.push(sealed);
    }

    /// `estimate` gives the frequency of each block that states none.
    pub(crate) fn of(problem: &Problem, estimate: impl Fn(usize) -> f64) -> Shape {
        let mut shape = Shape::with_capacity(problem.blocks.len(), problem.steps());
        for (index, Block { steps, frequency, sealed, .. }) in problem.blocks.iter().enumerate() {
            shape.push(
                steps.iter().copied(),
                frequency.unwrap_or_else(|| estimate(index)),
                *sealed,
            );
        }
        shape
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
