//! Phase 5: dead-code elimination. Removes from a routine, in place, the arithmetic whose result is
//! never used, such as a sum that was folded into a load's offset:
//!
//! ```text
//! addi v2, v1, 8      removed, if nothing else reads v2
//! ld   v3, 8(v1)
//! ```

use crate::machine::{Inst, Reg, Routine, VIRTUAL};

pub(crate) fn prune(routine: &mut Routine) {
    let (mut inputs, mut work) = (vec![Vec::new(); routine.registers], Vec::new());
    for inst in routine.blocks.iter().flat_map(|block| &block.insts) {
        match pure_result(inst) {
            Some(result) => inputs[result].extend(inst.reads()),
            None => work.extend(inst.reads()),
        }
    }
    let mut is_needed = vec![false; routine.registers];
    while let Some(register) = work.pop() {
        is_needed[register] = true;
        work.append(&mut inputs[register]);
    }
    for block in &mut routine.blocks {
        block.insts.retain(|inst| pure_result(inst).is_none_or(|result| is_needed[result]));
    }
}

/// The virtual register that `inst` writes, if it has no other effect.
fn pure_result(inst: &Inst) -> Option<Reg> {
    match *inst {
        Inst::Op(_, to, ..) | Inst::OpImm(_, to, ..) | Inst::Page(to, _) if to >= VIRTUAL => {
            Some(to)
        }
        _ => None,
    }
}
