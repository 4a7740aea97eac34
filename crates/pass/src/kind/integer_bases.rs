//! Proposes bases for the integers of one width, and finds the integers that each base might serve.
//!
//! A base serves its neighbours in value by an add. It also serves its relatives, which may be far
//! away: the integers that a not, a negation or a shift makes of it. Those are looked up by their
//! [`bit_pattern`], so no base is compared with every integer.

use std::ops::Range;

use consthoist_target::{Build, Derivation, Target};

use super::proposals::{Proposal, Proposals, WantedConstant, neighbours};
use crate::constant::sign_extended;
use crate::limits::{LONGEST_RUN, MANY_CONSTANTS, NEIGHBOURS, WIDEST_GROUP};
use crate::term::zero_extended;

/// Adds proposals for the sorted `constants`. `build` gives the cost of materializing an integer.
pub(super) fn propose(
    target: &dyn Target,
    bits: u32,
    constants: &[WantedConstant],
    build: impl Fn(i128) -> Option<Build>,
    proposals: &mut Proposals,
) {
    // An integer that is as cheap to materialize as to derive can only be its own base.
    let add = target.derive(Derivation::Add(1), 32).unwrap_or_default();
    let is_trivial = |it: &WantedConstant| {
        build(it.offset).is_none_or(|build| build.pool == 0 && build.cost <= add)
    };
    let (trivial, derivable): (Vec<_>, Vec<_>) = constants.iter().copied().partition(is_trivial);
    let integers = Integers::new(target, bits, derivable);

    let mut bases: Vec<i128> = trivial.iter().map(|it| it.offset).collect();
    integers.suggest_bases(build, &mut bases);
    bases.sort_unstable();
    bases.dedup();

    let all = proposals.list(integers.by_value.iter().map(|it| it.id));
    let mut others = Vec::new();
    for base in bases {
        let near = integers.neighbours(base);
        let mut served = all.start + near.start..all.start + near.end;
        let own = trivial.binary_search_by_key(&base, |it| it.offset).map(|at| trivial[at].id);
        others.extend(own.into_iter().chain(integers.relatives(base)));
        let near_ids = &proposals.constants[served.clone()];
        others.retain(|id| near_ids.binary_search(id).is_err());
        if !others.is_empty() {
            others.extend(near_ids);
            others.sort_unstable();
            others.dedup();
            served = proposals.list(others.drain(..));
        }
        proposals.bases.push(Proposal { offset: base, served });
    }
}

/// The integers that are worth deriving, searchable by value and by bit pattern.
struct Integers<'t> {
    target: &'t dyn Target,
    bits: u32,
    by_value: Vec<WantedConstant>,
    /// Each integer's [`bit_pattern`] and id, sorted.
    by_pattern: Vec<(i128, u32)>,
}

impl<'t> Integers<'t> {
    fn new(target: &'t dyn Target, bits: u32, by_value: Vec<WantedConstant>) -> Integers<'t> {
        let patterns = by_value.iter().map(|it| (bit_pattern(it.offset, bits), it.id));
        let mut by_pattern: Vec<_> = patterns.filter(|_| bits <= 64).collect();
        by_pattern.sort_unstable();
        Integers { target, bits, by_value, by_pattern }
    }

    /// Whether one add instruction covers this distance.
    fn is_one_add(&self, distance: i128) -> bool {
        self.bits <= 64
            && distance.unsigned_abs() <= WIDEST_GROUP
            && self.target.derive(Derivation::Add(distance as i64), self.bits).is_some()
    }

    /// Suggests each integer, and round numbers near it, which are cheaper to materialize.
    fn suggest_bases(&self, build: impl Fn(i128) -> Option<Build>, bases: &mut Vec<i128>) {
        let mut rest = &self.by_value[..];
        while let [WantedConstant { offset: low, is_address, .. }, ref higher @ ..] = *rest {
            let mut suggest = |base| bases.push(sign_extended(base, self.bits));
            suggest(low);
            // The highest integer that shares a base with `low`, if that base lies halfway.
            let values = higher.iter().take(NEIGHBOURS).map(|it| it.offset);
            let highest =
                values.take_while(|high| self.is_one_add(high.saturating_sub(low) / 2)).last();
            if self.bits <= 64
                && (highest.is_some() || is_address)
                && let Some(upper_part) = build(low).and_then(|build| build.via)
            {
                suggest(upper_part.signed().into());
            }
            if let Some(high) = highest {
                let roundest_between = high & -1 << (low ^ high).max(1).ilog2();
                suggest(roundest_between);
                if !self.is_one_add(high - low) {
                    suggest((low + high) / 2);
                }
            }
            // The first integer of a run speaks for all of it. An offset field reaches less far
            // than an add, so for addresses it speaks for half.
            let run = self.run_length(low, higher.iter()).unwrap_or_default();
            rest = &rest[(if is_address { run / 2 } else { run }).max(1)..];
        }
    }

    /// How many of the `others` in a row one add reaches from `base`. `None` unless there are so
    /// many integers that they have to be taken in such runs, to keep planning linear.
    fn run_length<'c>(
        &self,
        base: i128,
        others: impl Iterator<Item = &'c WantedConstant>,
    ) -> Option<usize> {
        let is_reached = |it: &&WantedConstant| {
            it.offset == base || self.is_one_add(it.offset.saturating_sub(base))
        };
        (self.by_value.len() >= MANY_CONSTANTS)
            .then(|| others.take(LONGEST_RUN).take_while(is_reached).count())
    }

    /// The indices of the integers that are near `base` in value.
    fn neighbours(&self, base: i128) -> Range<usize> {
        let middle = self.by_value.partition_point(|it| it.offset < base);
        let (lower, higher) = self.by_value.split_at(middle);
        match self.run_length(base, lower.iter().rev()).zip(self.run_length(base, higher.iter())) {
            Some((below, above)) => middle - below..middle + above,
            None => neighbours(&self.by_value, base),
        }
    }

    /// The ids of the integers that may follow from `base` although they are not near it.
    fn relatives(&self, base: i128) -> impl Iterator<Item = u32> {
        let bits = self.bits.min(64);
        // Addition wraps, so the highest integers are neighbours of the lowest.
        let wraps = self.bits <= 64 && base.unsigned_abs() + WIDEST_GROUP >= 1 << (bits - 1);
        let wrapped = if wraps { self.neighbours(base - (base.signum() << bits)) } else { 0..0 };
        // A shift into or out of the sign bit changes the pattern, so those are looked up too.
        let unsigned = zero_extended(base, bits);
        let at_top = unsigned << (unsigned.leading_zeros() - (128 - bits)).min(127);
        let at_bottom = unsigned >> unsigned.trailing_zeros().min(127);
        let with_pattern_of = move |value| {
            let pattern = bit_pattern(value, bits);
            let first = self.by_pattern.partition_point(|&(other, _)| other < pattern);
            let equal = self.by_pattern[first..].iter().take_while(move |it| it.0 == pattern);
            equal.take(NEIGHBOURS).map(|&(_, id)| id)
        };
        let shifted = [base, !base, at_top as i128, at_bottom as i128];
        (self.by_value[wrapped].iter().map(|it| it.id))
            .chain(shifted.into_iter().flat_map(with_pattern_of))
    }
}

/// An integer's magnitude without its trailing zeros, which negation and shifts leave unchanged.
fn bit_pattern(value: i128, bits: u32) -> i128 {
    let value = sign_extended(value, bits.min(64));
    (value >> value.trailing_zeros().min(127)).abs()
}
