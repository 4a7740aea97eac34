//! Groups the constants of neighbouring functions around common words.
//!
//! The input is a [`Demand`] for each constant: the ways in which it can be loaded, and what each
//! costs. The output is the value and the form of each load.
//!
//! A word serves several loads if its value is a base for them all, and if they all reach one place
//! for a pool. Each demand first takes its cheapest way, and joins a word or else adds one. Then a
//! word is dissolved if its readers can do without it for less than its own size: by widening so as
//! to reach another word, or by remaining moves.
//!
//! Distances are those of the plain image, which are a little too long. The exact place of each word
//! is left to the layout.

use std::cmp::Reverse;
use std::ops::Range;

use consthoist_objects::thumb::LoadForm;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::collect::Bases;
use crate::literal::Literal;

/// Words are looked up by the blocks of this many bytes in which they may lie.
const BLOCK: usize = 2048;
/// Most runs have too few constants to be worth a second thread.
const MIN_FAMILIES_PER_THREAD: usize = 64;

pub(crate) struct Demand {
    /// The address of the instruction.
    pub(crate) address: usize,
    pub(crate) literal: Literal,
    /// The cheapest first. Empty if there must be no load.
    pub(crate) ways: SmallVec<[Way; 2]>,
    /// If the constant can be built without a load, the bytes that this takes.
    pub(crate) cost_without_load: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Way {
    pub(crate) form: LoadForm,
    /// The values that may be loaded, as offsets from the origin of the demand's literal.
    pub(crate) bases: Bases,
    /// The bytes of the load, and those by which its users grow.
    pub(crate) cost: usize,
}

/// What a word may be, and where.
#[derive(Clone)]
struct Room {
    bases: Bases,
    /// Indices into the list of sites.
    sites: Range<usize>,
}

struct Word {
    room: Room,
    /// The indices of the demands that load it. Empty once it is dissolved.
    readers: SmallVec<[usize; 2]>,
}

/// How a demand is met: by the word with this index, in this way.
type Choice = Option<(usize, Way)>;

/// The form and the value of the load for each of the `demands`, or `None` where there is to be no
/// load. `sites` are the addresses where a pool may go, in ascending order.
pub(crate) fn choose(demands: &[Demand], sites: &[usize]) -> Vec<Option<(LoadForm, Literal)>> {
    let mut by_value: Vec<_> = demands.iter().map(Demand::values).zip(0..).collect();
    by_value.par_sort_unstable();
    let of_family = |family: &[_]| {
        let mut indices: Vec<usize> = family.iter().map(|&(_, index)| index).collect();
        // Demands with the fewest alternatives go first, so that the others can adapt to their words.
        indices.sort_by_cached_key(|&it| (demands[it].alternatives(), it));
        let loads = Groups::new(indices.iter().map(|&it| &demands[it]).collect(), sites).loads();
        indices.into_iter().zip(loads)
    };
    let families = families(&by_value).into_par_iter().with_min_len(MIN_FAMILIES_PER_THREAD);
    let mut loads = vec![None; demands.len()];
    for (index, load) in families.flat_map_iter(of_family).collect::<Vec<_>>() {
        loads[index] = load;
    }
    loads
}

/// Splits the `demands`, which are sorted by the values that can serve them, wherever no value can
/// serve one on each side. Each such *family* can be grouped by itself.
fn families(demands: &[([Literal; 2], usize)]) -> Vec<&[([Literal; 2], usize)]> {
    let (mut families, mut start, mut highest) = (Vec::new(), 0, None);
    for (position, ([low, high], _)) in demands.iter().enumerate() {
        if highest.is_some_and(|it| it < low) {
            families.push(&demands[start..position]);
            start = position;
        }
        highest = highest.max(Some(high));
    }
    families.push(&demands[start..]);
    families
}

impl Demand {
    /// The lowest and the highest value that can serve.
    fn values(&self) -> [Literal; 2] {
        let own = self.literal.offset;
        let ends = self.ways.iter().flat_map(|it| [it.bases.lowest(), it.bases.highest()]);
        let offsets = ends.fold([own; 2], |[low, high], it| [low.min(it), high.max(it)]);
        offsets.map(|offset| Literal { offset, ..self.literal })
    }

    /// Whether it can do without a load, and whether several values can serve.
    fn alternatives(&self) -> (bool, bool) {
        (self.cost_without_load.is_some(), self.ways.iter().all(|it| !it.bases.is_single()))
    }
}

/// The words of one family of demands.
struct Groups<'a> {
    demands: Vec<&'a Demand>,
    sites: &'a [usize],
    words: Vec<Word>,
    /// The words that could at first go into each block.
    index: FxHashMap<usize, SmallVec<[usize; 2]>>,
    choices: Vec<Choice>,
}

impl<'a> Groups<'a> {
    fn new(demands: Vec<&'a Demand>, sites: &'a [usize]) -> Groups<'a> {
        let ((words, index), choices) = (Default::default(), vec![None; demands.len()]);
        let mut groups = Groups { demands, sites, words, index, choices };
        (0..groups.demands.len()).for_each(|demand| groups.add(demand));
        (0..groups.words.len()).rev().for_each(|word| groups.try_to_dissolve(word));
        groups
    }

    /// Meets a demand in the cheapest way that reaches a site.
    fn add(&mut self, index: usize) {
        let demand = self.demands[index];
        let ways = demand.ways.iter().map(|&way| (way, self.room(demand, &way)));
        let last_resort =
            || ways.clone().next_back().filter(|_| demand.cost_without_load.is_none());
        let Some((way, own)) = ways.clone().find(|it| !it.1.sites.is_empty()).or_else(last_resort)
        else {
            return;
        };
        let (word, room) = self.find(&own, None).unwrap_or_else(|| {
            for block in self.blocks(&own) {
                self.index.entry(block).or_default().push(self.words.len());
            }
            self.words.push(Word { room: own.clone(), readers: SmallVec::new() });
            (self.words.len() - 1, own)
        });
        self.words[word].room = room;
        self.words[word].readers.push(index);
        self.choices[index] = Some((word, way));
    }

    /// Moves the readers of a `word` elsewhere, if that takes fewer bytes than the word.
    fn try_to_dissolve(&mut self, word: usize) {
        let Some(&first) = self.words[word].readers.first() else { return };
        let (mut budget, mut moves) = (self.demands[first].literal.size() as isize, Vec::new());
        let (mut undo, mut keeps_load) = (Vec::new(), false);
        for reader in self.words[word].readers.clone() {
            let (demand, old_cost) =
                (self.demands[reader], self.choices[reader].map_or(0, |it| it.1.cost));
            let is_cheaper =
                |way: &&Way| demand.cost_without_load.is_none_or(|cost| way.cost < cost);
            let mut ways = demand.ways.iter().filter(is_cheaper);
            let found =
                ways.find_map(|way| Some((self.find(&self.room(demand, way), Some(word))?, *way)));
            let cost = found.as_ref().map(|it| it.1.cost).or(demand.cost_without_load);
            budget = cost.map_or(-1, |cost| budget + old_cost as isize - cost as isize);
            if budget < 0 {
                break;
            }
            keeps_load |= found.is_some();
            moves.push((
                reader,
                found.map(|((other, room), way)| {
                    undo.push((other, std::mem::replace(&mut self.words[other].room, room)));
                    (other, way)
                }),
            ));
        }
        // If it is a tie, prefer the compiler's moves to loads, and narrow loads to wide ones.
        if budget < 0 || budget == 0 && keeps_load {
            undo.into_iter().rev().for_each(|(other, room)| self.words[other].room = room);
            return;
        }
        self.words[word].readers.clear();
        for (reader, choice) in moves {
            self.choices[reader] = choice;
            choice.into_iter().for_each(|(other, _)| self.words[other].readers.push(reader));
        }
    }

    /// A word other than `unwanted` that can serve a demand within its `own` room, with the room
    /// that would then be left to it. Prefers the word that would lose the least room.
    fn find(&self, own: &Room, unwanted: Option<usize>) -> Option<(usize, Room)> {
        let near = self.blocks(own).filter_map(|it| self.index.get(&it));
        let fitting = near.flatten().filter_map(|&index| {
            let Word { room, readers } = &self.words[index];
            let sites = room.sites.start.max(own.sites.start)..room.sites.end.min(own.sites.end);
            (!sites.is_empty() && !readers.is_empty() && Some(index) != unwanted).then_some(())?;
            Some((index, Room { bases: room.bases.intersect(own.bases)?, sites }))
        });
        fitting.max_by_key(|(index, room)| {
            let old = &self.words[*index].room;
            (room.bases == old.bases, Reverse(old.sites.len() - room.sites.len()), *index)
        })
    }

    /// The blocks from the first site of a `room` to its last.
    fn blocks(&self, room: &Room) -> Range<usize> {
        let sites = self.sites.get(room.sites.clone()).unwrap_or_default();
        sites
            .first()
            .zip(sites.last())
            .map_or(0..0, |(first, last)| first / BLOCK..last / BLOCK + 1)
    }

    fn room(&self, demand: &Demand, way: &Way) -> Room {
        let lowest = (demand.address + 2).saturating_sub(way.form.reach_back());
        let highest = demand.address + way.form.reach_forward();
        let sites = self.sites.partition_point(|&it| it < lowest)
            ..self.sites.partition_point(|&it| it <= highest);
        Room { bases: way.bases, sites }
    }

    fn loads(&self) -> Vec<Option<(LoadForm, Literal)>> {
        // Prefer a value that the compiler chose: a reader of the code will recognize it, and the
        // layout may find more loads of it.
        let value = |Word { room, readers }: &Word| {
            let mut originals = readers.iter().map(|&it| self.demands[it].literal.offset);
            originals.find(|&it| room.bases.contains(it)).unwrap_or_else(|| room.bases.highest())
        };
        let values: Vec<_> = self.words.iter().map(value).collect();
        let load = |(demand, choice): (&&Demand, &Choice)| {
            choice.map(|(word, way)| (way.form, Literal { offset: values[word], ..demand.literal }))
        };
        self.demands.iter().zip(&self.choices).map(load).collect()
    }
}
