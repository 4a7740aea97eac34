//! A function's blocks as the planner reads them: in flat tables, and without their edges.

use std::ops::Range;

use crate::{Problem, Step};

#[derive(Default)]
pub(crate) struct Shape {
    /// The registers that live values take in each step. The steps of all blocks stand end to end.
    pub(crate) live: Vec<u32>,
    /// How many calls come before each step, and then their total.
    pub(crate) calls: Vec<u32>,
    /// Where each block's steps start, and then their total.
    pub(crate) starts: Vec<usize>,
    pub(crate) frequencies: Vec<f64>,
}

impl Shape {
    /// Makes it a function of no blocks, but keeps its buffers.
    pub(crate) fn clear(&mut self) {
        self.live.clear();
        self.frequencies.clear();
        self.calls.splice(.., [0]);
        self.starts.splice(.., [0]);
    }

    /// Adds a block.
    pub(crate) fn push(&mut self, steps: impl Iterator<Item = Step>, frequency: f64) {
        let mut calls = self.calls[self.live.len()];
        let mut count = |step: Step| {
            calls += u32::from(step.is_call);
            self.calls.push(calls);
            step.live
        };
        self.live.extend(steps.map(&mut count));
        self.starts.push(self.live.len());
        self.frequencies.push(frequency);
    }

    /// `estimate` gives the frequency of each block that states none.
    pub(crate) fn of(problem: &Problem, estimate: impl Fn(usize) -> f64) -> Shape {
        let mut shape = Shape::default();
        shape.clear();
        for (index, block) in problem.blocks.iter().enumerate() {
            let frequency = block.frequency.unwrap_or_else(|| estimate(index));
            shape.push(block.steps.iter().copied(), frequency);
        }
        shape
    }

    /// A block's steps.
    pub(crate) fn range(&self, block: usize) -> Range<usize> {
        self.starts[block]..self.starts[block + 1]
    }

    pub(crate) fn calls_in(&self, steps: Range<usize>) -> usize {
        (self.calls[steps.end] - self.calls[steps.start]) as usize
    }

    pub(crate) fn step(&self, index: usize) -> Step {
        Step { live: self.live[index], is_call: self.calls_in(index..index + 1) > 0 }
    }
}
