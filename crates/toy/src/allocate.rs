//! Phase 7: gives each value a register or a stack slot.
//!
//! The two ends of a copy become one value where they do not interfere. Then values choose in the
//! order of how often they are used, and those that find no register free are spilled.

use crate::interfere::Graph;
use crate::machine::{Reg, Routine, SAVED, TEMPORARIES, VIRTUAL};

/// Where a value lives, from its first write to its last read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Register(Reg),
    Slot(usize),
}

/// The home of each register, or `None` for one that is never used.
pub(crate) fn allocate(routine: &Routine, mut graph: Graph) -> Vec<Option<Home>> {
    let copies = copies(routine);
    let leaders = coalesce(&copies, &mut graph);
    let mut partners = vec![Vec::new(); routine.registers];
    for (to, from) in copies {
        partners[leaders[to]].push(leaders[from]);
        partners[leaders[from]].push(leaders[to]);
    }
    let mut homes: Vec<_> = (0..VIRTUAL).map(|real| Some(Home::Register(real))).collect();
    homes.resize(routine.registers, None);
    let mut slots = 0;
    for value in by_use(routine, &leaders) {
        let register_of = |&other: &Reg| match homes[other] {
            Some(Home::Register(register)) => Some(register),
            _ => None,
        };
        let taken: Vec<Reg> = graph.neighbours[value].iter().filter_map(register_of).collect();
        // A partner's register saves a copy, and a temporary saves a store and a load.
        let mut choices =
            partners[value].iter().filter_map(register_of).chain(TEMPORARIES).chain(SAVED);
        let free = choices.find(|register| !taken.contains(register));
        homes[value] = Some(free.map_or(Home::Slot(slots), Home::Register));
        slots += usize::from(free.is_none());
    }
    leaders.into_iter().map(|leader| homes[leader]).collect()
}

/// Both ends of each copy, with the most frequent first.
fn copies(routine: &Routine) -> Vec<(Reg, Reg)> {
    let mut blocks: Vec<_> = routine.blocks.iter().collect();
    blocks.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    blocks.iter().flat_map(|block| &block.insts).filter_map(|inst| inst.as_copy()).collect()
}

/// For each register, the one that stands for all that it was merged with.
fn coalesce(copies: &[(Reg, Reg)], graph: &mut Graph) -> Vec<Reg> {
    let mut leaders: Vec<Reg> = (0..graph.neighbours.len()).collect();
    let mut members: Vec<Vec<Reg>> = leaders.iter().map(|&own| vec![own]).collect();
    for &(to, from) in copies.iter().filter(|&&(to, from)| to.min(from) >= VIRTUAL) {
        let mut ends = [leaders[to], leaders[from]];
        ends.sort_by_key(|&end| members[end].len());
        let [gone, kept] = ends;
        if gone != kept && !graph.neighbours[kept].contains(&gone) {
            graph.merge(kept, gone);
            for member in std::mem::take(&mut members[gone]) {
                leaders[member] = kept;
                members[kept].push(member);
            }
        }
    }
    leaders
}

/// The virtual leaders, with those first that would cost the most loads and stores if spilled.
fn by_use(routine: &Routine, leaders: &[Reg]) -> Vec<Reg> {
    let mut uses = vec![0.0_f64; routine.registers];
    for block in &routine.blocks {
        for inst in &block.insts {
            if inst.as_copy().is_none_or(|(to, from)| leaders[to] != leaders[from]) {
                for register in [inst.reads(), inst.writes()].concat() {
                    uses[leaders[register]] += block.frequency;
                }
            }
        }
    }
    let mut values: Vec<Reg> = (VIRTUAL..uses.len()).filter(|&value| uses[value] > 0.0).collect();
    values.sort_by(|&a, &b| uses[b].total_cmp(&uses[a]));
    values
}
