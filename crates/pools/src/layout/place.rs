//! Assigns literals to pools: decides which literals follow which stretch of code.
//!
//! The input is consecutive [`Unit`]s of code, each with its size and its loads. The output is the
//! address of every unit and literal.
//!
//! One forward sweep does it. A literal is deferred for as long as its first reader can still reach
//! it, so that as many later readers as possible share it. A literal that no later reader can share
//! goes to the next place where it wastes no padding.
//!
//! ```text
//! before:  f [A B]  g [A]  h [A C]
//! after:   f [B]    g      h [A C]     if f's load of A reaches that far
//! ```

use consthoist_objects::thumb::{self, LoadForm};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::literal::Literal;

/// The room of a site that no short branch crosses.
pub(super) const UNLIMITED: usize = usize::MAX;

/// The addresses that leave this remainder, modulo a power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Alignment {
    pub(super) modulus: usize,
    pub(super) remainder: usize,
}

/// A PC-relative load, at `offset` in its unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    pub(super) offset: usize,
    pub(super) form: LoadForm,
    pub(super) literal: Literal,
}

/// Code and data that moves as one, and where a pool may follow it.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub(super) size: usize,
    pub(super) loads: Vec<Load>,
    pub(super) bounds: Bounds,
}

/// What must be true at the two ends of a [`Unit`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub(super) start: Alignment,
    /// If a pool may follow, the most bytes of literals that it may have.
    pub(super) room: Option<usize>,
    /// The bytes of padding that must follow if no pool does.
    pub(super) least_tail: usize,
    /// What the end of the pool or the tail is padded to.
    pub(super) end: Alignment,
}

/// The new position and pool of one [`Unit`].
#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub(super) start: usize,
    /// The end of the unit, including its pool.
    pub(super) end: usize,
    /// For each load, the address of its literal. `None` if there was no room within its reach.
    pub(super) targets: Vec<Option<usize>>,
    /// The pool, which starts at the first word boundary after the code.
    pub(super) literals: Vec<Literal>,
}

/// A literal that has been loaded by earlier code, and is not yet in a pool.
#[derive(Clone, Copy)]
struct Pending {
    literal: Literal,
    /// The highest address that all its loads so far can reach.
    deadline: usize,
    /// The index of the next unit that loads the literal.
    next_reader: Option<usize>,
}

impl Alignment {
    pub(super) const NONE: Alignment = Alignment::to(1);

    pub(super) const fn to(modulus: usize) -> Alignment {
        Alignment { modulus, remainder: 0 }
    }

    /// The alignment that `address` has now.
    pub(super) fn like(address: usize, modulus: usize) -> Alignment {
        Alignment { modulus, remainder: address % modulus }
    }

    /// The first such address from `address` on.
    pub(super) fn next(self, address: usize) -> usize {
        address + (self.remainder.wrapping_sub(address) & (self.modulus - 1))
    }
}

impl Bounds {
    pub(super) fn without_pool(start: Alignment) -> Bounds {
        Bounds { start, room: None, least_tail: 0, end: Alignment::NONE }
    }
}

impl Unit {
    /// Where the unit ends if its code ends at `address`, and its pool has `bytes` of literals.
    fn end(&self, address: usize, bytes: usize) -> usize {
        let Bounds { least_tail, end, .. } = self.bounds;
        end.next(if bytes > 0 { address.next_multiple_of(4) + bytes } else { address + least_tail })
    }
}

/// Lays out the `units` from address 0 on. A load reads an earlier pool only if it `may_reach_back`.
pub(super) fn lay_out(units: &[Unit], may_reach_back: bool) -> Vec<Layout> {
    let (next_readers, sites) = (next_readers(units), sites_without_pools(units));
    let (mut layouts, mut pending, mut address) = (Vec::<Layout>::new(), Vec::new(), 0);
    // `latest` has the address of each literal's most recent copy. `waiting` has the unit and load
    // indices of the loads that need a later copy.
    let mut latest: FxHashMap<Literal, usize> = FxHashMap::default();
    let mut waiting: FxHashMap<Literal, SmallVec<[(usize, usize); 2]>> = FxHashMap::default();

    for (index, unit) in units.iter().enumerate() {
        let start = unit.bounds.start.next(address);
        layouts.push(Layout { start, targets: vec![None; unit.loads.len()], ..Layout::default() });
        address = start + unit.size;
        for (number, load) in unit.loads.iter().enumerate() {
            let is_in_reach =
                |&&copy: &&usize| thumb::base(start + load.offset) - copy <= load.form.reach_back();
            if let Some(&copy) =
                latest.get(&load.literal).filter(|it| may_reach_back && is_in_reach(it))
            {
                layouts[index].targets[number] = Some(copy);
            } else {
                waiting.entry(load.literal).or_default().push((index, number));
                pending.push(Pending::new(start, load, next_readers[index][number]));
            }
        }

        merge_duplicates(&mut pending);
        let is_worth_waiting = |it: &Pending| {
            it.next_reader
                .is_some_and(|reader| address + sites[reader] - sites[index] <= it.deadline)
        };
        let site = Site { unit, address, rest: &units[index + 1..] };
        let (pool, mut bytes) = (site.take_pool(&mut pending, is_worth_waiting), 0);
        for Pending { literal, .. } in pool {
            let copy = address.next_multiple_of(4) + bytes;
            for (reader, number) in waiting.remove(&literal).unwrap_or_default() {
                let (load, layout) = (&units[reader].loads[number], &mut layouts[reader]);
                layout.targets[number] =
                    (copy <= Pending::new(layout.start, load, None).deadline).then_some(copy);
            }
            layouts[index].literals.push(literal);
            latest.insert(literal, copy);
            bytes += literal.size();
        }
        address = unit.end(address, bytes);
        layouts[index].end = address;
    }
    layouts
}

impl Pending {
    fn new(start: usize, load: &Load, next_reader: Option<usize>) -> Pending {
        let deadline = thumb::base(start + load.offset) + load.form.reach_forward();
        Pending { literal: load.literal, deadline, next_reader }
    }

    fn urgency(&self) -> (usize, Literal) {
        (self.deadline + self.literal.size(), self.literal)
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

fn bytes_of(pool: &[Pending]) -> usize {
    pool.iter().map(|it| it.literal.size()).sum()
}

/// The `address` where the code of a `unit` ends, and the units that follow.
struct Site<'a> {
    unit: &'a Unit,
    address: usize,
    rest: &'a [Unit],
}

impl Site<'_> {
    /// Removes from `pending` and returns the literals to put here.
    fn take_pool(
        &self,
        pending: &mut Vec<Pending>,
        is_worth_waiting: impl Fn(&Pending) -> bool,
    ) -> Vec<Pending> {
        let (mut pool, room) = (Vec::new(), self.unit.bounds.room.unwrap_or_default());
        loop {
            // Where room is scarce, it goes only to the literals that cannot wait.
            if bytes_of(&pool) + bytes_of(pending) <= room {
                let count =
                    self.least_wasteful(&pool, pending.iter().filter(|it| !is_worth_waiting(it)));
                pool.extend(pending.extract_if(.., |it| !is_worth_waiting(it)).take(count));
            }
            let fits =
                pending.first().is_some_and(|it| bytes_of(&pool) + it.literal.size() <= room);
            if !fits || can_wait(pending, self.unit.end(self.address, bytes_of(&pool)), self.rest) {
                break;
            }
            pool.push(pending.remove(0));
        }
        pool.sort_unstable_by_key(Pending::urgency);
        pool
    }

    /// How many of the `optional` literals to add to the `pool`: as many as possible, among the
    /// counts that leave the least padding before the next unit.
    fn least_wasteful<'p>(
        &self,
        pool: &[Pending],
        optional: impl Iterator<Item = &'p Pending>,
    ) -> usize {
        let next = self.rest.first().map_or(Alignment::NONE, |it| it.bounds.start);
        let padding = |bytes| next.next(self.unit.end(self.address, bytes)) - self.address - bytes;
        let sizes = [bytes_of(pool)].into_iter().chain(optional.map(|it| it.literal.size()));
        let totals = sizes.scan(0, |total, size| {
            *total += size;
            Some(*total)
        });
        let counts =
            totals.zip(0..).min_by_key(|&(bytes, count)| (padding(bytes), usize::MAX - count));
        counts.map_or(0, |it| it.1)
    }
}

/// Whether `pending` can be deferred: with `units` laid out from `address`, some site must have room
/// for both those literals and all that are loaded on the way, and have them all in reach.
fn can_wait(pending: &[Pending], mut address: usize, units: &[Unit]) -> bool {
    let mut all = pending.to_vec();
    for unit in units {
        let start = unit.bounds.start.next(address);
        all.extend(unit.loads.iter().map(|load| Pending::new(start, load, None)));
        address = unit.end(start + unit.size, 0);
        let Some(room) = unit.bounds.room else { continue };
        merge_duplicates(&mut all);
        let mut next = (start + unit.size).next_multiple_of(4);
        let are_in_reach = all.iter().all(|it| {
            next += it.literal.size();
            next - it.literal.size() <= it.deadline
        });
        if !are_in_reach || bytes_of(&all) <= room {
            return are_in_reach;
        }
    }
    false
}

/// For each load of each unit, the index of the next unit that loads the same literal.
fn next_readers(units: &[Unit]) -> Vec<Vec<Option<usize>>> {
    let (mut readers, mut found) = (FxHashMap::default(), vec![Vec::new(); units.len()]);
    for (index, unit) in units.iter().enumerate().rev() {
        found[index] = unit.loads.iter().map(|load| readers.get(&load.literal).copied()).collect();
        readers.extend(unit.loads.iter().map(|load| (load.literal, index)));
    }
    found
}

/// For each unit, the bytes of code from the first unit to the next site.
fn sites_without_pools(units: &[Unit]) -> Vec<usize> {
    let (mut sites, mut total) = (Vec::with_capacity(units.len()), 0);
    for group in units.split_inclusive(|it| it.bounds.room.is_some()) {
        total += group.iter().map(|it| it.size).sum::<usize>();
        sites.extend(group.iter().map(|_| total));
    }
    sites
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn unit(size: usize, align: usize, loads: Vec<Load>) -> Unit {
        let (start, end) = (Alignment::to(align), Alignment::NONE);
        Unit { size, loads, bounds: Bounds { start, room: Some(UNLIMITED), least_tail: 0, end } }
    }

    fn load(offset: usize, form: LoadForm, value: u32) -> Load {
        Load { offset, form, literal: Literal::number(value) }
    }

    /// Generates a function whose loads reach the end of it, or else one without loads, after which
    /// there may be little room or none.
    fn function() -> impl Strategy<Value = Unit> {
        let form = prop::sample::select(&[LoadForm::Ldr, LoadForm::LdrWide, LoadForm::Vldr(4)]);
        let loads = prop::collection::vec((any::<prop::sample::Index>(), form, 0..40_u32), 0..12);
        let halfwords = prop_oneof![4 => 2..40_usize, 1 => 40..480_usize];
        let (align, room) = (prop::sample::select(&[2, 4, 16]), prop::option::of(0..20_usize));
        (halfwords, align, loads, room).prop_map(|(halfwords, align, loads, room)| {
            let loads = loads.into_iter().map(|it| load(2 * it.0.index(halfwords - 1), it.1, it.2));
            let mut unit = unit(2 * halfwords, align, loads.collect());
            unit.bounds.room = if unit.loads.is_empty() { room } else { unit.bounds.room };
            unit.bounds.least_tail = if halfwords % 10 == 0 { 2 } else { 0 };
            unit
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_load_reaches_its_literal(units in prop::collection::vec(function(), 1..60)) {
            let (layouts, mut memory, mut end) = (lay_out(&units, true), FxHashMap::default(), 0_usize);
            for (unit, layout) in units.iter().zip(&layouts) {
                prop_assert_eq!(layout.start, end.next_multiple_of(unit.bounds.start.modulus));
                prop_assert!(4 * layout.literals.len() <= unit.bounds.room.unwrap_or_default());
                end = layout.start + unit.size;
                for &literal in &layout.literals {
                    memory.insert(end.next_multiple_of(4), literal);
                    end = end.next_multiple_of(4) + 4;
                }
                end = end.max(layout.start + unit.size + unit.bounds.least_tail);
                prop_assert_eq!(layout.end, end);
            }
            for (unit, layout) in units.iter().zip(&layouts) {
                for (load, target) in unit.loads.iter().zip(&layout.targets) {
                    let (base, target) = (thumb::base(layout.start + load.offset), target.unwrap());
                    prop_assert_eq!(memory.get(&target), Some(&load.literal));
                    prop_assert!(target <= base + load.form.reach_forward() && base <= target + load.form.reach_back());
                }
            }
        }
    }

    fn pool_sizes(units: &[Unit]) -> Vec<usize> {
        lay_out(units, true).iter().map(|it| it.literals.len()).collect()
    }

    #[test]
    fn a_literal_waits_for_its_last_reader_in_reach() {
        let units = vec![unit(400, 4, vec![load(0, LoadForm::Ldr, 7)]); 5];
        assert_eq!(pool_sizes(&units), [0, 1, 0, 1, 1]);
    }

    #[test]
    fn literals_fill_the_padding_before_aligned_functions() {
        let loads = (0..3).map(|value| load(0, LoadForm::Ldr, value)).collect();
        assert_eq!(
            pool_sizes(&[unit(12, 16, loads), unit(8, 16, vec![]), unit(16, 16, vec![])]),
            [1, 2, 0]
        );
    }
}
