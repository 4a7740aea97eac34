//! Phase 8: frame lowering. Replaces virtual registers with their locations, adds spill code, the
//! prologue and the epilogues, and expands each constant into the sequence that materializes it.
//!
//! The input is a routine and the allocator's locations. The routine is rewritten in place, and
//! then has only physical registers. With `v1` spilled to slot 0 and `v2` in `a0`:
//!
//! ```text
//! addi v2, v1, 1    becomes    ld   t5, 0(sp)
//!                              addi a0, t5, 1
//! ```

use crate::allocate::Location;
use crate::immediate::{build, fits_immediate, split};
use crate::machine::{Inst, Op, RA, Reg, Routine, SAVED, SCRATCH, SP, VIRTUAL, ZERO};

pub(crate) fn frame(routine: &mut Routine, locations: &[Option<Location>]) {
    let mut insts = routine.blocks.iter().flat_map(|block| &block.insts);
    let calls = insts.any(|inst| matches!(inst, Inst::Call { .. }));
    let is_used =
        |&register: &Reg| locations[VIRTUAL..].contains(&Some(Location::Register(register)));
    let saved: Vec<Reg> = SAVED.into_iter().filter(is_used).chain(calls.then_some(RA)).collect();
    let slots = locations
        .iter()
        .map(|&location| if let Some(Location::Slot(n)) = location { n + 1 } else { 0 });
    let slots = slots.max().unwrap_or(0);
    let size = (8 * (slots + saved.len())).next_multiple_of(16) as i64;
    let saved = (slots..).zip(saved);

    let mut out = Emitter { locations, insts: Vec::new() };
    out.move_stack(-size);
    saved.clone().for_each(|(slot, register)| out.spill(slot, register));
    for block in &mut routine.blocks {
        for inst in block.insts.drain(..) {
            if inst == Inst::Return {
                saved.clone().for_each(|(slot, register)| out.reload(register, slot));
                out.move_stack(size);
            }
            out.inst(inst);
        }
        block.insts = std::mem::take(&mut out.insts);
    }
}

struct Emitter<'h> {
    locations: &'h [Option<Location>],
    insts: Vec<Inst>,
}

impl Emitter<'_> {
    fn inst(&mut self, mut inst: Inst) {
        if let Some((to, from)) = inst.as_copy() {
            match (self.location(to), self.location(from)) {
                (to, from) if to == from => return,
                (Location::Register(to), Location::Slot(from)) => return self.reload(to, from),
                (Location::Slot(to), Location::Register(from)) => return self.spill(to, from),
                _ => {}
            }
        }
        let (result, operands) = inst.fields();
        for (operand, scratch) in operands.into_iter().zip(SCRATCH) {
            if let Some(slot) = self.assign(operand, scratch) {
                self.reload(scratch, slot);
            }
        }
        let slot = result.and_then(|result| self.assign(result, SCRATCH[0]));
        match inst {
            Inst::OpImm(Op::Add, to, ZERO, value) => self.insts.extend(build(to, value)),
            _ if inst == Inst::copy(SCRATCH[0], SCRATCH[0]) => {}
            _ => self.insts.push(inst),
        }
        if let Some(slot) = slot {
            self.spill(slot, SCRATCH[0]);
        }
    }

    fn location(&self, register: Reg) -> Location {
        self.locations[register].expect("a register that is used has a home")
    }

    /// Replaces `field` with a physical register. If the value was spilled, that register is
    /// `scratch`, and the stack slot is returned.
    fn assign(&self, field: &mut Reg, scratch: Reg) -> Option<usize> {
        let slot;
        (*field, slot) = match self.location(*field) {
            Location::Register(register) => (register, None),
            Location::Slot(slot) => (scratch, Some(slot)),
        };
        slot
    }

    fn reload(&mut self, to: Reg, slot: usize) {
        let (base, offset) = self.address(slot, to);
        self.insts.push(Inst::Load { bytes: 8, to, base, offset });
    }

    fn spill(&mut self, slot: usize, from: Reg) {
        let (base, offset) = self.address(slot, SCRATCH[1]);
        self.insts.push(Inst::Store { bytes: 8, from, base, offset });
    }

    /// The base register and offset of a stack slot. If the offset does not fit in 12 bits, the
    /// base is first computed in `spare`.
    fn address(&mut self, slot: usize, spare: Reg) -> (Reg, i64) {
        let (upper, low) = split(8 * slot as i64);
        if upper == 0 {
            return (SP, low);
        }
        self.insts.extend([Inst::Lui(spare, upper as i32), Inst::Op(Op::Add, spare, spare, SP)]);
        (spare, low)
    }

    fn move_stack(&mut self, by: i64) {
        if !fits_immediate(by) {
            self.insts.extend(build(SCRATCH[0], by));
            self.insts.push(Inst::Op(Op::Add, SP, SP, SCRATCH[0]));
        } else if by != 0 {
            self.insts.push(Inst::OpImm(Op::Add, SP, SP, by));
        }
    }
}
