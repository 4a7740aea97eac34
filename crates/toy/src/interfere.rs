//! Phase 6: liveness analysis. Finds the values whose live ranges overlap, and that therefore
//! cannot share a register.
//!
//! The input is a routine over virtual registers, and the output its interference [`Graph`].
//!
//! ```text
//! li  v1, 5
//! li  v2, 7          v1 is still live here, so v1 and v2 interfere
//! add v3, v1, v2     v3 interferes with neither, if this is their last use
//! ```

use std::collections::BTreeSet;

use crate::machine::{Inst, Reg, Routine};

/// The interference graph. It includes the physical registers, which is how a value that is live
/// across a call is kept out of the registers that the call clobbers.
pub(crate) struct Graph {
    pub(crate) neighbours: Vec<BTreeSet<Reg>>,
}

impl Graph {
    pub(crate) fn new(routine: &Routine) -> Graph {
        let mut graph = Graph { neighbours: vec![BTreeSet::new(); routine.registers] };
        for (block, mut live) in routine.blocks.iter().zip(live_out(routine)) {
            for inst in block.insts.iter().rev() {
                // A copy and its original are equal, so one register may hold both.
                let original = inst.as_copy().map(|(_, from)| from);
                for written in inst.writes() {
                    live.remove(&written);
                    for &other in live.iter().filter(|&&other| Some(other) != original) {
                        graph.connect(written, other);
                    }
                }
                live.extend(inst.reads());
            }
        }
        graph
    }

    /// Moves the edges of `removed` to `kept`.
    pub(crate) fn merge(&mut self, kept: Reg, removed: Reg) {
        for other in std::mem::take(&mut self.neighbours[removed]) {
            self.neighbours[other].remove(&removed);
            self.connect(kept, other);
        }
    }

    fn connect(&mut self, one: Reg, other: Reg) {
        self.neighbours[one].insert(other);
        self.neighbours[other].insert(one);
    }
}

/// The registers that are live at the end of each block. Each read is followed backwards to the
/// writes that reach it.
fn live_out(routine: &Routine) -> Vec<BTreeSet<Reg>> {
    let count = routine.blocks.len();
    let (mut predecessors, mut written) = (vec![Vec::new(); count], vec![BTreeSet::new(); count]);
    let mut live_in = Vec::new();
    for (index, block) in routine.blocks.iter().enumerate() {
        block.insts.iter().filter_map(Inst::target).for_each(|to| predecessors[to].push(index));
        for inst in &block.insts {
            let from_outside =
                inst.reads().into_iter().filter(|read| !written[index].contains(read));
            live_in.extend(from_outside.map(|read| (index, read)));
            written[index].extend(inst.writes());
        }
    }
    let mut live_out = vec![BTreeSet::new(); count];
    while let Some((block, register)) = live_in.pop() {
        for &from in &predecessors[block] {
            if live_out[from].insert(register) && !written[from].contains(&register) {
                live_in.push((from, register));
            }
        }
    }
    live_out
}
