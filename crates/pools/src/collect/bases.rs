//! Sets of values that can serve as the base of some accesses to memory.

use consthoist_objects::thumb::Offsets;

/// The values from `lowest` to `highest` that have one of some remainders modulo four. Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bases {
    lowest: i64,
    highest: i64,
    /// A bit for each remainder.
    remainders: u8,
}

impl Bases {
    pub(crate) const ANY: Bases = Bases { lowest: i64::MIN, highest: i64::MAX, remainders: 0b1111 };

    pub(crate) fn only(value: i64) -> Bases {
        Bases { lowest: value, highest: value, ..Bases::ANY }
    }

    /// The bases from which one of the `offsets` leads to `address`.
    pub(crate) fn reaching(address: i64, Offsets { lowest, highest, step }: Offsets) -> Bases {
        let multiples = (0..4).step_by(step as usize);
        Bases {
            lowest: address - i64::from(highest),
            highest: address - i64::from(lowest),
            remainders: multiples.map(|it| 1 << ((address + it) & 3)).sum(),
        }
    }

    pub(crate) fn intersect(self, other: Bases) -> Option<Bases> {
        let (lowest, highest) = (self.lowest.max(other.lowest), self.highest.min(other.highest));
        let both = Bases { lowest, highest, remainders: self.remainders & other.remainders };
        // Any four consecutive values have all the remainders.
        let highest = (lowest..=highest).rev().take(4).find(|&it| both.contains(it))?;
        Some(Bases { highest, ..both })
    }

    pub(crate) fn contains(self, value: i64) -> bool {
        (self.lowest..=self.highest).contains(&value) && self.remainders >> (value & 3) & 1 == 1
    }

    pub(crate) fn is_single(self) -> bool {
        self.lowest == self.highest
    }

    /// A lower bound, which need not be a member.
    pub(crate) fn lowest(self) -> i64 {
        self.lowest
    }

    /// The highest member.
    pub(crate) fn highest(self) -> i64 {
        self.highest
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn access() -> impl Strategy<Value = (i64, Offsets)> {
        (-40..40_i64, -4..=0, 1..8, prop::sample::select(&[1, 2, 4])).prop_map(
            |(address, low, high, step)| {
                (address, Offsets { lowest: low * step, highest: high * step, step })
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_intersection_has_the_bases_that_reach_every_address(accesses in prop::collection::vec(access(), 1..4)) {
            let reaches = |base: i64, &(address, it): &(i64, Offsets)| {
                (it.lowest..=it.highest).step_by(it.step as usize).any(|offset| base + i64::from(offset) == address)
            };
            let expected: Vec<_> = (-100..100).filter(|&base| accesses.iter().all(|it| reaches(base, it))).collect();
            let bases = accesses.iter().try_fold(Bases::ANY, |all, it| all.intersect(Bases::reaching(it.0, it.1)));
            let found: Vec<_> = (-100..100).filter(|&base| bases.is_some_and(|it| it.contains(base))).collect();
            prop_assert_eq!(bases.map(Bases::highest), expected.last().copied());
            prop_assert_eq!(found, expected);
        }
    }
}
