//! Register pressure: how many registers are free at each step, and where one more value could be kept.
//!
//! It starts from the registers that the function's own values occupy. The baseline's materializations
//! and the committed bases then reserve theirs, so each later base sees what is really left.

use std::ops::Range;

use super::context::Context;
use super::control_flow::ControlFlow;
use crate::Point;
use crate::limits::{FIRST_ALLOWANCE, WALK};

/// Where a value has to be kept between two points, from the cheapest place to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Storage {
    /// In a register that the function can use without saving it.
    FreeRegister,
    /// In one more callee-saved register. That is assumed whenever a call lies between the points.
    CalleeSavedRegister,
    /// No register is left, so this value or another is spilled.
    Stack,
}

/// The way from a point to one that it dominates, with every path between the two.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub(super) from: Point,
    pub(super) to: Point,
}

/// The steps in which a value occupies a register, as sorted runs of step indices that do not touch.
#[derive(Default)]
pub(super) struct LiveRange(Vec<Range<usize>>);

impl LiveRange {
    pub(super) fn union(parts: Vec<LiveRange>) -> LiveRange {
        LiveRange::covering(parts.into_iter().flat_map(|LiveRange(runs)| runs).collect())
    }

    fn covering(mut runs: Vec<Range<usize>>) -> LiveRange {
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        LiveRange(runs)
    }

    pub(super) fn steps(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }
}

#[derive(Default)]
pub(super) struct RegisterPressure {
    /// For each step, how many registers are free. At a call, only callee-saved ones count.
    free: Vec<i16>,
    /// The fewest that are free at any step. The function already saves as many registers as that
    /// step needs, so only going below this number makes it save another.
    fewest_free: i16,
    /// How many registers must stay free.
    spare: i16,
    /// A budget of compile time: the work that walks may still do beyond [`WALK`] each.
    allowance: usize,
    /// The steps that the last walk covered.
    covered: Vec<Range<usize>>,
    /// For each block, the number of the last walk that visited it.
    visited: Vec<u32>,
    walks: u32,
    worklist: Vec<usize>,
}

impl RegisterPressure {
    /// Starts on a function, with only its own values in registers.
    pub(super) fn reset(&mut self, cx: &Context<'_>) {
        let (registers, steps) = (cx.model.target.registers(), cx.flow.steps);
        let narrow = |count: i64| count.clamp(-1000, 1000) as i16;
        let free = |(&live, calls): (&u32, &[u32])| {
            let count = if calls[0] == calls[1] { registers.usable } else { registers.saved };
            narrow(i64::from(count) - i64::from(live))
        };
        self.free.clear();
        self.free.extend(steps.live.iter().zip(steps.calls_before.windows(2)).map(free));
        self.fewest_free = self.free.iter().copied().fold(narrow(registers.saved.into()), i16::min);
        self.spare = narrow(cx.model.backend.spare_registers().into());
        self.allowance = FIRST_ALLOWANCE + WALK * self.free.len();
        self.visited.clear();
        self.visited.resize(steps.frequencies.len(), 0);
        self.walks = 0;
    }

    /// Where a value of so many `registers` would be kept throughout a segment.
    pub(super) fn storage(
        &mut self,
        flow: &ControlFlow<'_>,
        segment: Segment,
        registers: u32,
    ) -> Storage {
        let registers = registers as i32;
        let fewest = self.walk(flow, segment, Some(i32::from(self.spare) + registers));
        match fewest.map(|fewest| i32::from(fewest) - registers) {
            None => Storage::Stack,
            Some(left) if left < self.fewest_free.into() || self.crossed_call(flow) => {
                Storage::CalleeSavedRegister
            }
            Some(_) => Storage::FreeRegister,
        }
    }

    /// Whether the last call of [`storage`](Self::storage) met a call instruction.
    pub(super) fn crossed_call(&self, flow: &ControlFlow<'_>) -> bool {
        self.covered.iter().any(|run| flow.steps.calls_in(run.clone()) > 0)
    }

    /// The steps that any of the `segments` covers.
    pub(super) fn live_range(
        &mut self,
        flow: &ControlFlow<'_>,
        segments: impl IntoIterator<Item = Segment>,
    ) -> LiveRange {
        let mut runs = Vec::new();
        for segment in segments {
            // Each segment was walked once within the allowance, so this at most doubles the work.
            let allowance = std::mem::replace(&mut self.allowance, usize::MAX / 2);
            self.walk(flow, segment, None);
            self.allowance = allowance;
            runs.append(&mut self.covered);
        }
        LiveRange::covering(runs)
    }

    /// Takes `count` registers throughout a live range, or gives them back if it is negative.
    pub(super) fn add_pressure(&mut self, LiveRange(runs): &LiveRange, count: i16) {
        for run in runs {
            for free in &mut self.free[run.clone()] {
                *free = free.saturating_sub(count);
                self.fewest_free = self.fewest_free.min(*free);
            }
        }
    }

    /// Walks a segment backwards, notes the steps that it covers, and returns the fewest free registers
    /// on the way. `None` as soon as fewer than `needed` are free, or the allowance is spent.
    fn walk(
        &mut self,
        flow: &ControlFlow<'_>,
        segment: Segment,
        needed: Option<i32>,
    ) -> Option<i16> {
        let (Segment { from, to }, steps) = (segment, flow.steps);
        self.covered.clear();
        self.worklist.clear();
        self.walks += 1;
        let (mut block, mut end, mut fewest) = (to.block, steps.index(to), i16::MAX);
        let mut budget = WALK + self.allowance;
        loop {
            let run = if block == from.block {
                steps.index(from)..end
            } else {
                self.worklist.extend(flow.predecessors(block));
                steps.block_starts[block]..end
            };
            let work = run.len().div_ceil(16) + self.worklist.len().min(1);
            self.allowance = self.allowance.min(budget.saturating_sub(work));
            budget = budget.checked_sub(work)?;
            self.covered.push(run.clone());
            if let Some(needed) = needed {
                fewest = self.free[run].iter().copied().fold(fewest, i16::min);
                (i32::from(fewest) >= needed).then_some(())?;
            }
            block = loop {
                let Some(next) = self.worklist.pop() else { return Some(fewest) };
                if std::mem::replace(&mut self.visited[next], self.walks) != self.walks {
                    break next;
                }
            };
            end = steps.block_starts[block + 1];
        }
    }
}
