//! Decides which literals go behind which function.
//!
//! One sweep lays out a run of neighbours. A literal waits for as long as its first reader can still
//! reach it, so that the most later readers share it. One that no later reader can share goes to the
//! next place where a pool needs no padding.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::literal::LiteralId;
use crate::order::Order;
use crate::pool::Pool;
use crate::thumb::{self, Form};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    pub(crate) offset: usize,
    pub(crate) form: Form,
    pub(crate) literal: LiteralId,
}

/// A section without its pool. Only one that has loads can take literals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit<'a> {
    pub(crate) size: usize,
    pub(crate) align: usize,
    pub(crate) loads: &'a [Load],
}

/// Neighbours whose distances are known, since none is aligned more strictly than the first.
pub(crate) struct Run<'a> {
    /// Their indices in the order.
    pub(crate) sections: Range<usize>,
    pub(crate) units: Vec<Unit<'a>>,
}

/// What becomes of one unit. Addresses count from the start of the run.
#[derive(Debug, Default)]
pub(crate) struct Placement {
    pub(crate) start: usize,
    /// The address of the literal for each load.
    pub(crate) targets: Vec<usize>,
    /// They follow the code, from the next multiple of four.
    pub(crate) literals: Vec<LiteralId>,
}

pub(crate) fn runs<'a>(order: &Order<'_>, pools: &'a [Option<Pool>]) -> Vec<Run<'a>> {
    let mut runs: Vec<Run<'a>> = Vec::new();
    for (index, (section, pool)) in order.sections.iter().zip(pools).enumerate() {
        let mut unit = match pool {
            Some(pool) => Unit { size: pool.cut, align: pool.align, loads: &pool.loads },
            None => Unit { size: section.size, align: section.align, loads: &[] },
        };
        unit.align = unit.align.max(if section.is_pushed { 4 } else { 1 });
        match runs.last_mut().filter(|run| run.sections.end == index) {
            Some(run) if section.adjoins && unit.align <= run.units[0].align => {
                run.units.push(unit);
                run.sections.end += 1;
            }
            _ if pool.is_some() => {
                unit.align = unit.align.max(4);
                runs.push(Run { sections: index..index + 1, units: vec![unit] });
            }
            _ => {}
        }
    }
    runs
}

/// Whether code of this `size` can reach all its literals behind itself, wherever it starts.
pub(crate) fn stands_alone(size: usize, align: usize, loads: &[Load]) -> bool {
    [0, 2].into_iter().all(|address| can_wait(&[], address, &[Unit { size, align, loads }]))
}

/// A literal that has readers and no place yet.
#[derive(Clone, Copy)]
struct Pending {
    literal: LiteralId,
    size: usize,
    /// The last address that all its readers reach.
    deadline: usize,
    /// The next unit that loads it.
    next_reader: Option<usize>,
}

/// Each unit must [stand alone](stands_alone).
pub(crate) fn lay_out(units: &[Unit<'_>]) -> Vec<Placement> {
    let (next_readers, ends) = (next_readers(units), ends_without_pools(units));
    let mut placements: Vec<Placement> = Vec::new();
    let (mut address, mut pending) = (0_usize, Vec::new());
    // The address of each literal's latest copy, and the unit and load of each reader that waits for one.
    let mut latest: FxHashMap<LiteralId, usize> = FxHashMap::default();
    let mut waiting: FxHashMap<LiteralId, Vec<(usize, usize)>> = FxHashMap::default();

    for (index, unit) in units.iter().enumerate() {
        let start = address.next_multiple_of(unit.align);
        placements.push(Placement {
            start,
            targets: vec![0; unit.loads.len()],
            literals: Vec::new(),
        });
        address = start + unit.size;
        for (number, load) in unit.loads.iter().enumerate() {
            let is_in_reach =
                |&&copy: &&usize| thumb::base(start + load.offset) - copy <= load.form.reach_back();
            if let Some(&copy) = latest.get(&load.literal).filter(is_in_reach) {
                placements[index].targets[number] = copy;
            } else {
                waiting.entry(load.literal).or_default().push((index, number));
                pending.push(Pending::new(start, load, next_readers[index][number]));
            }
        }
        if unit.loads.is_empty() {
            continue;
        }

        merge(&mut pending);
        let is_worth_waiting = |it: &Pending| {
            it.next_reader.is_some_and(|reader| address + ends[reader] - ends[index] <= it.deadline)
        };
        for Pending { literal, size, .. } in
            take_pool(&mut pending, address, &units[index + 1..], is_worth_waiting)
        {
            address = address.next_multiple_of(4);
            for (reader, number) in waiting.remove(&literal).unwrap_or_default() {
                placements[reader].targets[number] = address;
            }
            placements[index].literals.push(literal);
            latest.insert(literal, address);
            address += size;
        }
    }
    placements
}

impl Pending {
    fn new(start: usize, load: &Load, next_reader: Option<usize>) -> Pending {
        let deadline = thumb::base(start + load.offset) + load.form.reach_forward();
        Pending { literal: load.literal, size: load.form.size(), deadline, next_reader }
    }

    fn urgency(&self) -> (usize, LiteralId) {
        (self.deadline + self.size, self.literal)
    }
}

/// Leaves one entry for each literal, and puts the most urgent first.
fn merge(pending: &mut Vec<Pending>) {
    pending.sort_by_key(|it| it.literal);
    pending.dedup_by(|later, first| {
        let is_same = later.literal == first.literal;
        if is_same {
            *first = Pending { deadline: first.deadline.min(later.deadline), ..*later };
        }
        is_same
    });
    pending.sort_unstable_by_key(Pending::urgency);
}

/// Takes the literals that go to `address`, before the `rest` of the units.
fn take_pool(
    pending: &mut Vec<Pending>,
    address: usize,
    rest: &[Unit<'_>],
    is_worth_waiting: impl Fn(&Pending) -> bool,
) -> Vec<Pending> {
    let is_free = address.is_multiple_of(4) || rest.first().is_none_or(|next| next.align >= 4);
    if !is_free && can_wait(pending, address, rest) {
        return Vec::new();
    }
    let mut pool: Vec<_> = pending.extract_if(.., |it| !is_worth_waiting(it)).collect();
    let end = |pool: &[Pending]| {
        address.next_multiple_of(4) + pool.iter().map(|it| it.size).sum::<usize>()
    };
    while !pending.is_empty()
        && (!is_free && pool.is_empty() || !can_wait(pending, end(&pool), rest))
    {
        pool.push(pending.remove(0));
    }
    pool.sort_unstable_by_key(Pending::urgency);
    pool
}

/// Whether the next of the `units` that can take literals could take the `pending` ones with its own.
fn can_wait(pending: &[Pending], mut address: usize, units: &[Unit<'_>]) -> bool {
    for unit in units {
        let start = address.next_multiple_of(unit.align);
        address = start + unit.size;
        if !unit.loads.is_empty() {
            let own = unit.loads.iter().map(|load| Pending::new(start, load, None));
            let mut all = pending.iter().copied().chain(own).collect();
            merge(&mut all);
            address = address.next_multiple_of(4);
            return all.iter().all(|it| {
                address += it.size;
                address - it.size <= it.deadline
            });
        }
    }
    false
}

/// For each load, the next unit that loads the same.
fn next_readers(units: &[Unit<'_>]) -> Vec<Vec<Option<usize>>> {
    let (mut readers, mut found) = (FxHashMap::default(), vec![Vec::new(); units.len()]);
    for (index, unit) in units.iter().enumerate().rev() {
        found[index] = unit.loads.iter().map(|load| readers.get(&load.literal).copied()).collect();
        readers.extend(unit.loads.iter().map(|load| (load.literal, index)));
    }
    found
}

fn ends_without_pools(units: &[Unit<'_>]) -> Vec<usize> {
    let ends = units.iter().scan(0, |end, unit| {
        *end += unit.size;
        Some(*end)
    });
    ends.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The size and alignment of a function, and its loads. Each literal has a size of its own.
    fn function() -> impl Strategy<Value = (usize, usize, Vec<Load>)> {
        let load = (any::<prop::sample::Index>(), 0..40_usize, 0..3_usize);
        let size = prop_oneof![4 => 2..40_usize, 1 => 40..700_usize];
        (size, prop_oneof![Just(2), Just(4)], prop::collection::vec(load, 0..12)).prop_map(
            |(halfwords, align, loads)| {
                let load = |(at, literal, kind): (prop::sample::Index, usize, usize)| Load {
                    offset: 2 * at.index(halfwords - 1),
                    form: if literal < 4 {
                        Form::Vldr(8)
                    } else {
                        [Form::Ldr, Form::LdrWide, Form::Vldr(4)][kind]
                    },
                    literal: LiteralId(literal),
                };
                let loads: Vec<_> = loads.into_iter().map(load).collect();
                (
                    2 * halfwords,
                    align,
                    if stands_alone(2 * halfwords, align, &loads) { loads } else { Vec::new() },
                )
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_load_reaches_its_literal(functions in prop::collection::vec(function(), 1..60)) {
            let units: Vec<_> = functions.iter().map(|(size, align, loads)| Unit { size: *size, align: *align, loads }).collect();
            let (placements, mut memory, mut end) = (lay_out(&units), FxHashMap::default(), 0_usize);
            for (unit, placement) in units.iter().zip(&placements) {
                prop_assert_eq!(placement.start, end.next_multiple_of(unit.align));
                prop_assert!(!unit.loads.is_empty() || placement.literals.is_empty());
                end = placement.start + unit.size;
                for &literal in &placement.literals {
                    memory.insert(end.next_multiple_of(4), literal);
                    end = end.next_multiple_of(4) + if literal.0 < 4 { 8 } else { 4 };
                }
            }
            for (unit, placement) in units.iter().zip(&placements) {
                for (load, &target) in unit.loads.iter().zip(&placement.targets) {
                    let base = thumb::base(placement.start + load.offset);
                    prop_assert_eq!(memory.get(&target), Some(&load.literal));
                    prop_assert!(target <= base + load.form.reach_forward() && base <= target + load.form.reach_back());
                }
            }
        }
    }

    #[test]
    fn a_literal_waits_for_its_last_reader_in_reach() {
        let loads = [Load { offset: 0, form: Form::Ldr, literal: LiteralId(0) }];
        let placements = lay_out(&[Unit { size: 400, align: 2, loads: &loads }; 5]);
        let copies: Vec<_> = placements.iter().map(|it| it.literals.len()).collect();
        assert_eq!(copies, [0, 1, 0, 1, 1]);
    }
}
