//! Assigns literals to pools: decides which literals follow which function.
//!
//! The input is the code sections in address order, each with its size and the loads from its
//! movable pool. The output is a [`Run`] for each stretch of neighbours that shrinks, giving the
//! new offset of every section and literal.
//!
//! One forward sweep lays out a run. A literal is deferred for as long as its first reader can
//! still reach it, so that as many later readers as possible share it. A literal that no later
//! reader can share goes to the next place where a pool needs no padding.
//!
//! ```text
//! before:  f [A B]  g [A]  h [A C]
//! after:   f [B]    g      h [A C]     if f's load of A reaches that far
//! ```

use std::ops::Range;

use consthoist_objects::thumb::{self, LoadForm};
use rustc_hash::FxHashMap;

use crate::literal::LiteralId;
use crate::pool::{Pool, Pools};
use crate::program::Program;
use crate::restrict::Restrictions;

/// A PC-relative load of a movable literal, at `offset` in its section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    pub(crate) offset: usize,
    pub(crate) form: LoadForm,
    pub(crate) literal: LiteralId,
}

/// An input section as the layout sees it: without its pool, if the pool may move. Only a unit that
/// has loads may be followed by a new pool.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit<'a> {
    pub(crate) size: usize,
    pub(crate) align: usize,
    pub(crate) loads: &'a [Load],
    /// Whether at least one literal must follow, because the code ends in a call (see
    /// [`Pool::ends_in_call`]). `size` is then a multiple of four.
    pub(crate) needs_word: bool,
}

/// Consecutive input sections that may share literals. None is aligned more strictly than the
/// first, so the distances between them do not depend on where the run starts.
pub(crate) struct Run {
    /// The index of the first section in [`Program::placed`].
    first: usize,
    /// One layout for each section of the run.
    pub(crate) layouts: Vec<Layout>,
}

/// The new position and pool of one [`Unit`]. Addresses count from the start of the run.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub(crate) start: usize,
    pub(crate) align: usize,
    /// The end of the unit, including its new pool.
    end: usize,
    /// The address of the literal for each load.
    pub(crate) targets: Vec<usize>,
    /// The new pool, which starts at the first word boundary after the code.
    pub(crate) literals: Vec<LiteralId>,
}

impl Run {
    pub(crate) fn sections(&self) -> Range<usize> {
        self.first..self.first + self.layouts.len()
    }
}

/// Lays out each run of neighbours, and keeps those that save a word or more.
pub(crate) fn runs_that_shrink(
    program: &Program<'_>,
    restrictions: &Restrictions,
    pools: &Pools,
) -> Vec<Run> {
    let unit = |index: usize| {
        let (size, align) = (program.placed[index].size, program.placed[index].align);
        pools.get(index).map_or(Unit { size, align, loads: &[], needs_word: false }, Pool::unit)
    };
    let (mut runs, mut next, count) = (Vec::new(), 0, program.placed.len());
    while let Some(first) = (next..count).find(|&index| pools.get(index).is_some()) {
        let continues = |&index: &usize| {
            let section = &program.placed[index];
            section.adjoins_previous
                && unit(index).align <= program.placed[first].align
                && !restrictions.has_boundary_before(index)
        };
        next = (first + 1..count).find(|index| !continues(index)).unwrap_or(count);
        let mut units: Vec<_> = (first..next).map(unit).collect();
        units[0].align = program.placed[first].align;
        let layouts = lay_out(&units);

        let last = &program.placed[next - 1];
        let old_size = last.address + last.size - program.placed[first].address;
        if layouts.last().is_some_and(|it| it.end.div_ceil(4) < old_size.div_ceil(4)) {
            runs.push(Run { first, layouts });
        }
    }
    runs
}

/// Whether every load of `unit` reaches a pool directly after it, at either halfword alignment of
/// the unit's start.
pub(crate) fn reaches_own_pool(unit: &Unit<'_>) -> bool {
    [0, 2].into_iter().all(|address| can_wait(&[], address, &[*unit]))
}

/// A literal that has been loaded by earlier code, and is not yet in a pool.
#[derive(Clone, Copy)]
struct Pending {
    literal: LiteralId,
    size: usize,
    /// The highest address that all its loads so far can reach.
    deadline: usize,
    /// The index of the next unit that loads the literal.
    next_reader: Option<usize>,
}

/// Lays out one run. Every unit must satisfy [`reaches_own_pool`].
fn lay_out(units: &[Unit<'_>]) -> Vec<Layout> {
    let (next_readers, ends) = (next_readers(units), ends_without_pools(units));
    let mut layouts: Vec<Layout> = Vec::new();
    let (mut address, mut pending) = (0_usize, Vec::new());
    // `latest` has the address of each literal's most recent copy. `waiting` has the unit and load
    // indices of the loads that need a later copy.
    let mut latest: FxHashMap<LiteralId, usize> = FxHashMap::default();
    let mut waiting: FxHashMap<LiteralId, Vec<(usize, usize)>> = FxHashMap::default();

    for (index, unit) in units.iter().enumerate() {
        let start = address.next_multiple_of(unit.align);
        layouts.push(Layout {
            start,
            align: unit.align,
            end: start + unit.size,
            targets: vec![0; unit.loads.len()],
            literals: Vec::new(),
        });
        address = start + unit.size;
        for (number, load) in unit.loads.iter().enumerate() {
            let is_in_reach =
                |&&copy: &&usize| thumb::base(start + load.offset) - copy <= load.form.reach_back();
            if let Some(&copy) = latest.get(&load.literal).filter(is_in_reach) {
                layouts[index].targets[number] = copy;
            } else {
                waiting.entry(load.literal).or_default().push((index, number));
                pending.push(Pending::new(start, load, next_readers[index][number]));
            }
        }
        if unit.loads.is_empty() {
            continue;
        }

        merge_duplicates(&mut pending);
        let is_worth_waiting = |it: &Pending| {
            it.next_reader.is_some_and(|reader| address + ends[reader] - ends[index] <= it.deadline)
        };
        // A word must follow even if all the unit's loads reach earlier copies, so repeat a
        // literal.
        if unit.needs_word && pending.is_empty() {
            pending.push(Pending::new(start, &unit.loads[0], None));
        }
        let rest = &units[index + 1..];
        for Pending { literal, size, .. } in
            take_pool(&mut pending, address, unit.needs_word, rest, is_worth_waiting)
        {
            address = address.next_multiple_of(4);
            for (reader, number) in waiting.remove(&literal).unwrap_or_default() {
                layouts[reader].targets[number] = address;
            }
            layouts[index].literals.push(literal);
            latest.insert(literal, address);
            address += size;
        }
        layouts[index].end = address;
    }
    layouts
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

/// Merges the entries for each literal, keeping the earliest deadline, and sorts the most urgent
/// first.
fn merge_duplicates(pending: &mut Vec<Pending>) {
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

/// Removes from `pending` and returns the literals to emit at `address`. `rest` is the units that
/// follow.
fn take_pool(
    pending: &mut Vec<Pending>,
    address: usize,
    needs_word: bool,
    rest: &[Unit<'_>],
    is_worth_waiting: impl Fn(&Pending) -> bool,
) -> Vec<Pending> {
    let is_padding_free =
        address.is_multiple_of(4) || rest.first().is_none_or(|next| next.align >= 4);
    if !is_padding_free && can_wait(pending, address, rest) {
        return Vec::new();
    }
    let mut pool: Vec<_> = pending.extract_if(.., |it| !is_worth_waiting(it)).collect();
    let end = |pool: &[Pending]| {
        address.next_multiple_of(4) + pool.iter().map(|it| it.size).sum::<usize>()
    };
    while !pending.is_empty()
        && ((needs_word || !is_padding_free) && pool.is_empty()
            || !can_wait(pending, end(&pool), rest))
    {
        pool.push(pending.remove(0));
    }
    pool.sort_unstable_by_key(Pending::urgency);
    pool
}

/// Whether `pending` can be deferred to the next possible pool: with `units` laid out from
/// `address`, the pool of the first unit that has loads must hold both those literals and its own,
/// all in reach.
fn can_wait(pending: &[Pending], mut address: usize, units: &[Unit<'_>]) -> bool {
    for unit in units {
        let start = address.next_multiple_of(unit.align);
        address = start + unit.size;
        if !unit.loads.is_empty() {
            let own = unit.loads.iter().map(|load| Pending::new(start, load, None));
            let mut all = pending.iter().copied().chain(own).collect();
            merge_duplicates(&mut all);
            address = address.next_multiple_of(4);
            return all.iter().all(|it| {
                address += it.size;
                address - it.size <= it.deadline
            });
        }
    }
    false
}

/// For each load of each unit, the index of the next unit that loads the same literal.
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

    /// Generates the size, alignment and loads of a function. Literals 0 to 3 have eight bytes, and
    /// the others four.
    fn function() -> impl Strategy<Value = (usize, usize, Vec<Load>)> {
        let load = (any::<prop::sample::Index>(), 0..40_usize, 0..3_usize);
        let size = prop_oneof![4 => 2..40_usize, 1 => 40..700_usize];
        (size, prop_oneof![Just(2), Just(4)], prop::collection::vec(load, 0..12)).prop_map(
            |(halfwords, align, loads)| {
                let load = |(at, literal, kind): (prop::sample::Index, usize, usize)| Load {
                    offset: 2 * at.index(halfwords - 1),
                    form: if literal < 4 {
                        LoadForm::Vldr(8)
                    } else {
                        [LoadForm::Ldr, LoadForm::LdrWide, LoadForm::Vldr(4)][kind]
                    },
                    literal: LiteralId(literal),
                };
                let loads: Vec<_> = loads.into_iter().map(load).collect();
                let unit = Unit { size: 2 * halfwords, align, loads: &loads, needs_word: false };
                (unit.size, align, if reaches_own_pool(&unit) { loads } else { Vec::new() })
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_load_reaches_its_literal(functions in prop::collection::vec(function(), 1..60)) {
            let units: Vec<_> = functions.iter().map(|(size, align, loads)| Unit { size: *size, align: *align, loads, needs_word: size % 20 == 0 && *align == 4 && !loads.is_empty() }).collect();
            let (layouts, mut memory, mut end) = (lay_out(&units), FxHashMap::default(), 0_usize);
            for (unit, layout) in units.iter().zip(&layouts) {
                prop_assert_eq!(layout.start, end.next_multiple_of(unit.align));
                prop_assert!(!unit.loads.is_empty() || layout.literals.is_empty());
                prop_assert!(!unit.needs_word || !layout.literals.is_empty());
                end = layout.start + unit.size;
                for &literal in &layout.literals {
                    memory.insert(end.next_multiple_of(4), literal);
                    end = end.next_multiple_of(4) + if literal.0 < 4 { 8 } else { 4 };
                }
            }
            for (unit, layout) in units.iter().zip(&layouts) {
                for (load, &target) in unit.loads.iter().zip(&layout.targets) {
                    let base = thumb::base(layout.start + load.offset);
                    prop_assert_eq!(memory.get(&target), Some(&load.literal));
                    prop_assert!(target <= base + load.form.reach_forward() && base <= target + load.form.reach_back());
                }
            }
        }
    }

    #[test]
    fn a_literal_waits_for_its_last_reader_in_reach() {
        let loads = [Load { offset: 0, form: LoadForm::Ldr, literal: LiteralId(0) }];
        let layouts = lay_out(&[Unit { size: 400, align: 4, loads: &loads, needs_word: false }; 5]);
        let copies: Vec<_> = layouts.iter().map(|it| it.literals.len()).collect();
        assert_eq!(copies, [0, 1, 0, 1, 1]);
    }
}
