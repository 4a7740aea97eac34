//! Proposes bases, and finds the constants that each could serve.

use std::ops::Range;

use consthoist_target::{Derivation, Imm, Target};

use crate::Constant;
use crate::model::{Unaided, build};

/// How many constants on each side of a base, and how many with the same bit pattern, are considered.
const NEIGHBOURS: usize = 24;
/// The constants at the two ends of a group are at most this far apart.
const WIDEST_GROUP: i128 = 1 << 21;

/// The distinct constants of a function, searchable by value and by bit pattern.
pub(super) struct Constants {
    /// In increasing order, each with its range of demands.
    pub(super) all: Vec<(Constant, Range<usize>)>,
    /// The indices of those that cost more to build than to derive.
    derivable: Vec<usize>,
    /// The same, by [`pattern`].
    by_pattern: Vec<(Constant, usize)>,
}

/// What a constant has in common with its shifts and its negation.
pub(super) fn pattern(constant: Constant) -> Option<Constant> {
    let Constant::Int { bits: bits @ ..=64, value } = constant else { return None };
    Some(Constant::int((value >> value.trailing_zeros().min(127)).abs(), bits))
}

/// The patterns of all that can be derived from `base` other than by adding.
fn related_patterns(base: Constant) -> Vec<Constant> {
    let Constant::Int { bits: bits @ ..=64, value } = base else { return Vec::new() };
    let unsigned = Imm::new(value as i64, bits).unsigned();
    // Shifting into or out of the sign bit changes the magnitude.
    let related = [
        value,
        !value,
        (unsigned << (unsigned.leading_zeros() - (64 - bits)).min(63)).into(),
        (unsigned >> unsigned.trailing_zeros().min(63)).into(),
    ];
    let mut patterns: Vec<Constant> =
        related.into_iter().filter_map(|value| pattern(Constant::int(value, bits))).collect();
    patterns.sort_unstable();
    patterns.dedup();
    patterns
}

impl Constants {
    pub(super) fn new(target: &dyn Target, unaided: &Unaided) -> Constants {
        let mut all = Vec::new();
        for equal in unaided.demands.chunk_by(|a, b| a.constant == b.constant) {
            let start = all.last().map_or(0, |(_, last): &(Constant, Range<usize>)| last.end);
            all.push((equal[0].constant, start..start + equal.len()));
        }
        let step = target.derive(Derivation::Add(1), 32).unwrap_or_default();
        let is_derivable = |&index: &usize| {
            build(target, all[index].0)
                .is_some_and(|(build, _)| build.pool > 0 || build.cost > step)
        };
        let derivable: Vec<usize> = (0..all.len()).filter(is_derivable).collect();
        let mut by_pattern: Vec<_> =
            derivable.iter().filter_map(|&index| Some((pattern(all[index].0)?, index))).collect();
        by_pattern.sort_unstable();
        Constants { all, derivable, by_pattern }
    }

    /// Every constant that is used, and unused ones that lie well between neighbours.
    pub(super) fn bases(&self, target: &dyn Target, unaided: &Unaided) -> Vec<Constant> {
        let as_base = |constant| match constant {
            Constant::Symbol { id, .. } => Constant::Symbol { id, offset: 0 },
            Constant::Int { .. } => constant,
        };
        let mut bases: Vec<Constant> =
            self.all.iter().map(|&(constant, _)| as_base(constant)).collect();
        for (position, &index) in self.derivable.iter().enumerate() {
            let Constant::Int { bits: bits @ ..=64, value: low } = self.all[index].0 else {
                continue;
            };
            let reaches = |distance: i128| {
                distance <= WIDEST_GROUP
                    && target.derive(Derivation::Add(distance as i64), bits).is_some()
            };
            let higher = self.derivable[position + 1..].iter().take(NEIGHBOURS).map_while(
                |&other| match self.all[other].0 {
                    Constant::Int { bits: width, value }
                        if width == bits && reaches((value - low) / 2) =>
                    {
                        Some(value)
                    }
                    _ => None,
                },
            );
            let upper = build(target, self.all[index].0).and_then(|(build, _)| build.via);
            let high = higher.last();
            // Round numbers are cheap to build, and leave the rest to an add or an offset field.
            if high.is_some()
                || self.all[index].1.clone().any(|demand| unaided.demands[demand].is_address)
            {
                let round =
                    [low & !0x7f, upper.map_or(low & !0xfff, |upper| upper.signed().into())];
                bases.extend(round.map(|value| Constant::int(value, bits)));
            }
            if let Some(high) = high {
                // The roundest number between the two is the likeliest to be cheap to build.
                let roundest = high & -1 << (low ^ high).max(1).ilog2();
                let middle = (low + high) / 2;
                let unused = [roundest].into_iter().chain((!reaches(high - low)).then_some(middle));
                bases.extend(unused.map(|value| Constant::int(value, bits)));
            }
        }
        bases.sort_unstable();
        bases.dedup();
        bases
    }

    /// The indices of the constants that may be derivable from `base`.
    pub(super) fn around(&self, base: Constant) -> Vec<usize> {
        let is_near = |&&index: &&usize| match (base, self.all[index].0) {
            (Constant::Int { bits, value }, Constant::Int { bits: width, value: other }) => {
                bits == width && value.abs_diff(other) <= WIDEST_GROUP as u128
            }
            (Constant::Symbol { id, .. }, Constant::Symbol { id: other, .. }) => id == other,
            _ => false,
        };
        let reach = if matches!(base, Constant::Symbol { .. }) { usize::MAX } else { NEIGHBOURS };
        let (lower, higher) = self
            .derivable
            .split_at(self.derivable.partition_point(|&index| self.all[index].0 < base));
        let mut found: Vec<usize> =
            lower.iter().rev().take(reach).take_while(is_near).copied().collect();
        found.extend(higher.iter().take(reach.saturating_add(reach)).take_while(is_near));
        found.extend(self.all.binary_search_by_key(&base, |&(constant, _)| constant));
        if !self.by_pattern.is_empty() {
            for pattern in related_patterns(base) {
                let rest = &self.by_pattern
                    [self.by_pattern.partition_point(|&(other, _)| other < pattern)..];
                found.extend(
                    rest.iter()
                        .take(NEIGHBOURS)
                        .take_while(|&&(other, _)| other == pattern)
                        .map(|&(_, index)| index),
                );
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
