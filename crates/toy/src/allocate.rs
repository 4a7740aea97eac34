//! Phase 7: register allocation. Gives each virtual register a physical register or a stack slot.
//!
//! The input is a routine and its interference graph, and the output a [`Location`] for each
//! register. First the two ends of each copy are coalesced, unless they interfere. Then values are
//! assigned registers in order of decreasing spill cost, and those that find none free are spilled.
//!
//! ```text
//! add v1, a0, a1      v1 and v2 are coalesced, and take a0 because they are copied to it
//! mv  v2, v1
//! mv  a0, v2
//! ```

use crate::interfere::Graph;
use crate::machine::{Reg, Routine, SAVED, TEMPORARIES, VIRTUAL};

/// Where a value is kept for its whole live range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Location {
    Register(Reg),
    Slot(usize),
}

/// The location of each register, or `None` for one that is never used.
pub(crate) fn allocate(routine: &Routine, mut graph: Graph) -> Vec<Option<Location>> {
    let copies = copies(routine);
    let leaders = coalesce(&copies, &mut graph);
    let mut copy_partners = vec![Vec::new(); routine.registers];
    for (to, from) in copies {
        copy_partners[leaders[to]].push(leaders[from]);
        copy_partners[leaders[from]].push(leaders[to]);
    }
    let mut locations: Vec<_> = (0..VIRTUAL).map(|real| Some(Location::Register(real))).collect();
    locations.resize(routine.registers, None);
    let mut slots = 0;
    for value in by_spill_cost(routine, &leaders) {
        let register_of = |&other: &Reg| match locations[other] {
            Some(Location::Register(register)) => Some(register),
            _ => None,
        };
        let taken: Vec<Reg> = graph.neighbours[value].iter().filter_map(register_of).collect();
        // The register at the other end of a copy saves that copy. A caller-saved register saves
        // the store and load that a callee-saved one needs.
        let mut choices =
            copy_partners[value].iter().filter_map(register_of).chain(TEMPORARIES).chain(SAVED);
        let free = choices.find(|register| !taken.contains(register));
        locations[value] = Some(free.map_or(Location::Slot(slots), Location::Register));
        slots += usize::from(free.is_none());
    }
    leaders.into_iter().map(|leader| locations[leader]).collect()
}

/// The destination and source of each copy, in order of decreasing block frequency.
fn copies(routine: &Routine) -> Vec<(Reg, Reg)> {
    let mut blocks: Vec<_> = routine.blocks.iter().collect();
    blocks.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    blocks.iter().flat_map(|block| &block.insts).filter_map(|inst| inst.as_copy()).collect()
}

/// Merges virtual registers that are joined by a copy and do not interfere. Returns for each
/// register the leader of its merged set.
fn coalesce(copies: &[(Reg, Reg)], graph: &mut Graph) -> Vec<Reg> {
    let mut leaders: Vec<Reg> = (0..graph.neighbours.len()).collect();
    let mut members: Vec<Vec<Reg>> = leaders.iter().map(|&own| vec![own]).collect();
    for &(to, from) in copies.iter().filter(|&&(to, from)| to.min(from) >= VIRTUAL) {
        let mut ends = [leaders[to], leaders[from]];
        ends.sort_by_key(|&end| members[end].len());
        let [removed, kept] = ends;
        if removed != kept && !graph.neighbours[kept].contains(&removed) {
            graph.merge(kept, removed);
            for member in std::mem::take(&mut members[removed]) {
                leaders[member] = kept;
                members[kept].push(member);
            }
        }
    }
    leaders
}

/// The leaders of the virtual registers in use, by decreasing spill cost: their reads and writes,
/// weighted by block frequency.
fn by_spill_cost(routine: &Routine, leaders: &[Reg]) -> Vec<Reg> {
    let mut spill_costs = vec![0.0_f64; routine.registers];
    for block in &routine.blocks {
        for inst in &block.insts {
            if inst.as_copy().is_none_or(|(to, from)| leaders[to] != leaders[from]) {
                for register in [inst.reads(), inst.writes()].concat() {
                    spill_costs[leaders[register]] += block.frequency;
                }
            }
        }
    }
    let mut values: Vec<Reg> =
        (VIRTUAL..spill_costs.len()).filter(|&value| spill_costs[value] > 0.0).collect();
    values.sort_by(|&a, &b| spill_costs[b].total_cmp(&spill_costs[a]));
    values
}
