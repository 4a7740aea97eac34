//! Proposes candidate bases, and finds the constants that each could serve.

use std::ops::Range;

use consthoist_target::{Access, Derivation, Imm, Target};
use typed_index_collections::TiVec;

use super::baseline::Baseline;
use super::ids::{ConstantId, WebId};
use crate::backend::Purpose;
use crate::constant::Root;
use crate::limits::{LONGEST_RUN, MANY_CONSTANTS, NEIGHBOURS, WIDEST_GROUP};
use crate::literal::materialize;
use crate::{Constant, fitted};

/// The distinct constants of a function, searchable by value and by bit pattern.
pub(super) struct Constants {
    /// In increasing order, each with its webs.
    pub(super) all: TiVec<ConstantId, (Constant, Range<WebId>)>,
    /// Those that cost more to materialize than to derive.
    derivable: Vec<ConstantId>,
    /// The same, by [`pattern`].
    by_pattern: Vec<(Constant, ConstantId)>,
}

/// What a constant has in common with its shifts and its negation.
fn pattern(constant: Constant) -> Option<Constant> {
    let Constant::Int { bits: bits @ ..=64, value } = constant else { return None };
    Some(Constant::int((value >> value.trailing_zeros().min(127)).abs(), bits))
}

/// The patterns of all that can be derived from `base` other than by adding.
fn related_patterns(base: Constant) -> impl Iterator<Item = Constant> {
    let mut related = [None; 4];
    if let Constant::Int { bits: bits @ ..=64, value } = base {
        let unsigned = Imm::new(value as i64, bits).unsigned();
        // Shifting into or out of the sign bit changes the magnitude.
        let top = unsigned << (unsigned.leading_zeros() - (64 - bits)).min(63);
        let bottom = unsigned >> unsigned.trailing_zeros().min(63);
        related =
            [value, !value, top.into(), bottom.into()].map(|it| pattern(Constant::int(it, bits)));
    }
    let is_new = move |&index: &usize| !related[..index].contains(&related[index]);
    (0..related.len()).filter(is_new).filter_map(move |index| related[index])
}

impl Constants {
    pub(super) fn new(target: &dyn Target, baseline: &Baseline) -> Constants {
        let (mut all, mut start) = (TiVec::<ConstantId, _>::new(), 0);
        for equal in baseline.webs.raw.chunk_by(|a, b| a.constant == b.constant) {
            all.push((equal[0].constant, start.into()..(start + equal.len()).into()));
            start += equal.len();
        }
        let step = target.derive(Derivation::Add(1), 32).unwrap_or_default();
        let is_derivable = |&id: &ConstantId| {
            !matches!(all[id].0, Constant::Int { .. })
                || materialize(target, all[id].0)
                    .is_some_and(|(build, _)| build.pool > 0 || build.cost > step)
        };
        let derivable: Vec<ConstantId> = all.keys().filter(is_derivable).collect();
        let mut by_pattern: Vec<_> =
            derivable.iter().filter_map(|&id| Some((pattern(all[id].0)?, id))).collect();
        by_pattern.sort_unstable();
        Constants { all, derivable, by_pattern }
    }

    /// Every constant that is used, and unused ones that lie well between neighbours.
    pub(super) fn candidates(&self, target: &dyn Target, baseline: &Baseline) -> Vec<Constant> {
        let is_cheap = |id: &ConstantId| self.derivable.binary_search(id).is_err();
        let mut bases: Vec<_> = self.all.keys().filter(is_cheap).map(|id| self.all[id].0).collect();
        let mut next = 0;
        while let Some((&id, higher)) = self.derivable[next..].split_first() {
            let (constant, ref webs) = self.all[id];
            bases.push(constant);
            let (root, low) = constant.parts();
            let is_address =
                baseline.webs[webs.clone()].iter().any(|web| web.purpose == Purpose::Address);
            // An offset field reaches less far than an add.
            let run = self.run(target, constant, higher.iter()).unwrap_or(1);
            next += (run / if is_address { 2 } else { 1 }).max(1);
            bases.extend(matches!(root, Root::Symbol(_)).then(|| root.plus(0)));
            if is_address && root != Root::Private {
                // Offset fields count in words, and some reach as far back as forward.
                let word = Access { bytes: 4 };
                let back = [256, 128]
                    .into_iter()
                    .find(|&back| target.offset(word, -back) == target.offset(word, 4));
                let is_inline = !matches!(root, Root::Zero(_));
                bases.extend(
                    back.filter(|_| is_inline).map(|back| root.plus(low + i128::from(back))),
                );
                let cost = |offset| {
                    materialize(target, root.plus(offset))
                        .map(|(build, _)| build.cost.bytes + build.pool)
                };
                let rounded = fitted::ROUNDINGS
                    .map(|bits| low & !bits)
                    .into_iter()
                    .filter(|&it| it != 0 && cost(it) < cost(low));
                bases.extend(
                    rounded.chain([low & !3]).filter(|_| is_inline).map(|offset| root.plus(offset)),
                );
            }
            let Root::Zero(bits @ ..=64) = root else { continue };
            let reaches = |distance: i128| {
                distance.unsigned_abs() <= WIDEST_GROUP
                    && target.derive(Derivation::Add(distance as i64), bits).is_some()
            };
            let higher = higher.iter().take(NEIGHBOURS);
            let higher = higher.map(|&other| self.all[other].0.parts());
            let high = higher
                .take_while(|&(other, high)| other == root && reaches((high - low) / 2))
                .last();
            // Round numbers are cheap to materialize, and leave the rest to an add or an offset field.
            if high.is_some() || is_address {
                let [fine, coarse] = fitted::ROUNDINGS.map(|bits| low & !bits);
                let upper = materialize(target, constant).and_then(|(build, _)| build.via);
                bases.extend(
                    [fine, upper.map_or(coarse, |upper| upper.signed().into())]
                        .map(|it| root.plus(it)),
                );
            }
            if let Some((_, high)) = high {
                // The roundest number between the two is the likeliest to be cheap.
                bases.push(root.plus(high & -1 << (low ^ high).max(1).ilog2()));
                bases.extend((!reaches(high - low)).then(|| root.plus((low + high) / 2)));
            }
        }
        bases.sort_unstable();
        bases.dedup();
        bases
    }

    /// Among very many constants, how many of these in a row an integer reaches by an add.
    fn run<'c>(
        &self,
        target: &dyn Target,
        from: Constant,
        others: impl Iterator<Item = &'c ConstantId>,
    ) -> Option<usize> {
        let (Constant::Int { bits, .. }, MANY_CONSTANTS..) = (from, self.derivable.len()) else {
            return None;
        };
        let is_reached = |&&id: &&ConstantId| {
            let add = from.derivations(self.all[id].0)[0];
            add.is_some_and(|add| target.derive(add, bits).is_some())
        };
        Some(others.take(LONGEST_RUN).take_while(is_reached).count())
    }

    /// The constants that may be derivable from `base`, in order.
    pub(super) fn around(&self, target: &dyn Target, base: Constant) -> Vec<ConstantId> {
        let (root, offset) = base.parts();
        let is_near = |&&id: &&ConstantId| {
            let (other, distance) = self.all[id].0.parts();
            other == root && distance.abs_diff(offset) <= WIDEST_GROUP
        };
        let reach =
            if matches!(root, Root::Symbol(_)) && offset == 0 { usize::MAX } else { NEIGHBOURS };
        let middle = self.derivable.partition_point(|&id| self.all[id].0 < base);
        let (lower, higher) = self.derivable.split_at(middle);
        let below = self.run(target, base, lower.iter().rev());
        let below =
            below.unwrap_or_else(|| lower.iter().rev().take(reach).take_while(is_near).count());
        let above = self.run(target, base, higher.iter()).unwrap_or_else(|| {
            higher.iter().take(reach.saturating_mul(2)).take_while(is_near).count()
        });
        let mut found = self.derivable[middle - below..middle + above].to_vec();
        if !matches!(root, Root::Zero(_)) {
            return found;
        }
        found.extend(self.all.binary_search_by_key(&base, |&(constant, _)| constant));
        for pattern in related_patterns(base) {
            let rest =
                &self.by_pattern[self.by_pattern.partition_point(|&(other, _)| other < pattern)..];
            let alike = rest.iter().take(NEIGHBOURS).take_while(|&&(other, _)| other == pattern);
            found.extend(alike.map(|&(_, id)| id));
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
