//! Register pressure, calls and block frequencies: what the planner knows of a function's code.

use std::ops::Range;

use crate::{Point, Problem, Step};

/// The steps of a function in flat tables. A step's index counts through all blocks in order.
#[derive(Default)]
pub(crate) struct StepTable {
    /// For each step, the registers that the function's live values occupy.
    pub(crate) live: Vec<u32>,
    /// For each step, how many calls have a lower index. The last entry is their total.
    pub(crate) calls_before: Vec<u32>,
    /// For each block, the index of its first step. The last entry is the number of steps.
    pub(crate) block_starts: Vec<usize>,
    /// For each block, how often it executes per call of the function.
    pub(crate) frequencies: Vec<f64>,
    /// For each block, whether it is closed to new instructions.
    pub(crate) sealed: Vec<bool>,
}

impl StepTable {
    /// The steps of a problem. `estimate` gives the frequency of each block that states none.
    pub(crate) fn of(problem: &Problem, estimate: impl Fn(usize) -> f64) -> StepTable {
        let mut table = StepTable::default();
        table.clear();
        table.live.reserve(problem.steps());
        table.calls_before.reserve(problem.steps());
        for (index, block) in problem.blocks.iter().enumerate() {
            let frequency = block.frequency.unwrap_or_else(|| estimate(index));
            table.push_block(block.steps.iter().copied(), frequency, block.sealed);
        }
        table
    }

    /// Removes all blocks, but keeps the buffers.
    pub(crate) fn clear(&mut self) {
        self.live.clear();
        self.frequencies.clear();
        self.sealed.clear();
        self.calls_before.splice(.., [0]);
        self.block_starts.splice(.., [0]);
    }

    pub(crate) fn push_block(
        &mut self,
        steps: impl Iterator<Item = Step>,
        frequency: f64,
        sealed: bool,
    ) {
        let mut calls = self.calls_before[self.live.len()];
        let mut count = |step: Step| {
            calls += u32::from(step.is_call);
            self.calls_before.push(calls);
            step.live
        };
        self.live.extend(steps.map(&mut count));
        self.block_starts.push(self.live.len());
        self.frequencies.push(frequency);
        self.sealed.push(sealed);
    }

    /// The index of the step at `point`.
    pub(crate) fn index(&self, point: Point) -> usize {
        self.block_starts[point.block] + point.step
    }

    /// The indices of a block's steps.
    pub(crate) fn range(&self, block: usize) -> Range<usize> {
        self.block_starts[block]..self.block_starts[block + 1]
    }

    pub(crate) fn calls_in(&self, steps: Range<usize>) -> usize {
        (self.calls_before[steps.end] - self.calls_before[steps.start]) as usize
    }

    pub(crate) fn step(&self, index: usize) -> Step {
        Step { live: self.live[index], is_call: self.calls_in(index..index + 1) > 0 }
    }
}
