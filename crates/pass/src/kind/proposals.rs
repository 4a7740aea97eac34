//! The bases that kinds propose, each with the constants that it might serve.

use std::ops::Range;

use crate::limits::{NEIGHBOURS, WIDEST_GROUP};

/// One of a function's distinct constants, for which bases are wanted.
#[derive(Clone, Copy)]
pub(crate) struct WantedConstant {
    /// The planner's number for the constant. Numbers rise with offsets.
    pub(crate) id: u32,
    pub(crate) offset: i128,
    /// Whether any load or store has the constant as its address.
    pub(crate) is_address: bool,
}

/// A base that a kind proposes.
pub(crate) struct Proposal {
    pub(crate) offset: i128,
    /// The constants that the base might serve, as a range of [`Proposals::constants`].
    pub(crate) served: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Proposals {
    /// The proposals for the current root, in increasing order of offset.
    pub(crate) bases: Vec<Proposal>,
    /// Lists of constants' ids, end to end. Neighbouring bases share most of their lists.
    pub(crate) constants: Vec<u32>,
    offsets: Vec<i128>,
}

impl Proposals {
    /// Appends a list of constants, and returns its range.
    pub(super) fn list(&mut self, ids: impl IntoIterator<Item = u32>) -> Range<usize> {
        let start = self.constants.len();
        self.constants.extend(ids);
        start..self.constants.len()
    }

    /// Proposes the bases that `suggest` adds for each of the sorted `constants`. Each base is to
    /// serve the constants that are near it. Returns the range that lists all the constants.
    pub(super) fn add_for_neighbours(
        &mut self,
        constants: &[WantedConstant],
        suggest: impl Fn(&WantedConstant, &mut Vec<i128>),
    ) -> Range<usize> {
        let all = self.list(constants.iter().map(|it| it.id));
        constants.iter().for_each(|constant| suggest(constant, &mut self.offsets));
        self.offsets.sort_unstable();
        self.offsets.dedup();
        self.bases.extend(self.offsets.drain(..).map(|offset| {
            let near = neighbours(constants, offset);
            Proposal { offset, served: all.start + near.start..all.start + near.end }
        }));
        all
    }
}

/// The indices of the sorted `constants` that are nearest to `base` in value. There are more above
/// it than below, since the offset fields of loads and stores reach further up than down.
pub(super) fn neighbours(constants: &[WantedConstant], base: i128) -> Range<usize> {
    let is_near = |constant: &WantedConstant| constant.offset.abs_diff(base) <= WIDEST_GROUP;
    let middle = constants.partition_point(|constant| constant.offset < base);
    let (first, last) = (middle.saturating_sub(NEIGHBOURS), middle + 2 * NEIGHBOURS);
    let below = constants[first..middle].partition_point(|constant| !is_near(constant));
    let above = constants[middle..last.min(constants.len())].partition_point(is_near);
    first + below..middle + above
}
