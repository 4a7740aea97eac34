//! Register pressure: how many registers are free at every step, and what it takes to hold one more.

use std::ops::Range;

use super::{Context, Graph};
use crate::Point;
use crate::limits::{FIRST_ALLOWANCE, WALK};
use crate::shape::Shape;

/// Where a value can be held from one point to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holding {
    /// In a register that is there for the taking.
    Free,
    /// In one more callee-saved register, as it must be expected to across any call.
    CalleeSaved,
    /// It or some other value has to wait on the stack.
    Spilled,
}

/// Steps in which a value takes a register, as sorted runs that do not touch.
#[derive(Default)]
pub(super) struct LiveRange(Vec<Range<usize>>);

impl LiveRange {
    pub(super) fn union(parts: Vec<LiveRange>) -> LiveRange {
        LiveRange::covering(parts.into_iter().flat_map(|LiveRange(ranges)| ranges).collect())
    }

    fn covering(mut ranges: Vec<Range<usize>>) -> LiveRange {
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        LiveRange(ranges)
    }

    pub(super) fn steps(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }
}

pub(super) struct RegisterPressure<'f> {
    graph: &'f Graph<'f>,
    shape: &'f Shape,
    /// The registers that could hold one more value through each step.
    free: Vec<i16>,
    /// With no more than this free, one more register means one more to save.
    tightest: i16,
    spare: i16,
    allowance: usize,
    /// The steps that the last walk covered.
    covered: Vec<Range<usize>>,
    /// The number of the walk that last covered each whole block.
    visited: Vec<u32>,
    walks: u32,
    work: Vec<usize>,
}

impl<'f> RegisterPressure<'f> {
    pub(super) fn new(cx: Context<'f>) -> RegisterPressure<'f> {
        let (registers, shape) = (cx.subject.target.registers(), cx.flow.shape);
        let narrow = |count: i64| count.clamp(-1000, 1000) as i16;
        let free = |(&live, calls): (&u32, &[u32])| {
            let count = if calls[0] == calls[1] { registers.usable } else { registers.saved };
            narrow(i64::from(count) - i64::from(live))
        };
        let free: Vec<i16> = shape.live.iter().zip(shape.calls.windows(2)).map(free).collect();
        RegisterPressure {
            graph: cx.subject.graph,
            shape,
            tightest: free.iter().copied().fold(narrow(registers.saved.into()), i16::min),
            spare: narrow(cx.subject.backend.spare_registers().into()),
            allowance: FIRST_ALLOWANCE + WALK * free.len(),
            visited: vec![0; shape.starts.len()],
            free,
            covered: Vec::new(),
            walks: 0,
            work: Vec::new(),
        }
    }

    /// Holding `count` registers from `above` to `below`, which it dominates.
    pub(super) fn holding(&mut self, above: Point, below: Point, count: u32) -> Holding {
        let count = count as i32;
        let least = self.walk(above, below, i32::from(self.spare) + count);
        match least.map(|least| i32::from(least) - count) {
            None => Holding::Spilled,
            Some(left) if left < self.tightest.into() || self.crossed_call() => {
                Holding::CalleeSaved
            }
            Some(_) => Holding::Free,
        }
    }

    /// Whether the range of the last [`holding`](Self::holding) has a call in it.
    pub(super) fn crossed_call(&self) -> bool {
        self.covered.iter().any(|range| self.shape.calls_in(range.clone()) > 0)
    }

    /// The steps that any of the `spans` covers.
    pub(super) fn live_range(
        &mut self,
        spans: impl IntoIterator<Item = (Point, Point)>,
    ) -> LiveRange {
        let mut ranges = Vec::new();
        for (above, below) in spans {
            // Each span was walked once within the allowance, so this at most doubles the work.
            let allowance = std::mem::replace(&mut self.allowance, usize::MAX / 2);
            self.walk(above, below, i32::MIN);
            self.allowance = allowance;
            ranges.append(&mut self.covered);
        }
        LiveRange::covering(ranges)
    }

    /// Takes `count` registers throughout a live range, or gives them back if it is negative.
    pub(super) fn reserve(&mut self, LiveRange(ranges): &LiveRange, count: i16) {
        for range in ranges {
            for free in &mut self.free[range.clone()] {
                *free = free.saturating_sub(count);
                self.tightest = self.tightest.min(*free);
            }
        }
    }

    /// Walks back from `below` to `above`, and returns the fewest free registers on the way.
    /// It gives up where fewer than `needed` are.
    fn walk(&mut self, above: Point, below: Point, needed: i32) -> Option<i16> {
        self.covered.clear();
        self.work.clear();
        self.walks += 1;
        let starts = &self.shape.starts;
        let index = |point: Point| starts[point.block] + point.step;
        let (top, bottom) = (index(above), index(below));
        let mut range =
            if above.block == below.block { top..bottom } else { starts[below.block]..bottom };
        if above.block != below.block {
            self.work.extend(self.graph.predecessors(below.block));
        }
        let (mut least, mut budget) = (i16::MAX, WALK + self.allowance);
        loop {
            budget = budget
                .checked_sub(range.len().div_ceil(16) + self.work.len().min(1))
                .or_else(|| {
                    self.allowance = 0;
                    None
                })?;
            self.allowance = self.allowance.min(budget);
            if needed > i32::MIN {
                least = self.free[range.clone()].iter().copied().fold(least, i16::min);
            }
            self.covered.push(range);
            if i32::from(least) < needed {
                return None;
            }
            let block = loop {
                let Some(block) = self.work.pop() else { return Some(least) };
                if std::mem::replace(&mut self.visited[block], self.walks) != self.walks {
                    break block;
                }
            };
            range = if block == above.block { top } else { starts[block] }..starts[block + 1];
            if block != above.block {
                self.work.extend(self.graph.predecessors(block));
            }
        }
    }
}
