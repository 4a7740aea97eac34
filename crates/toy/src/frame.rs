//! Phase 8: puts values in their homes. Adds spill code, the prologue and the epilogues, and spells
//! out the sequence for each constant.

use crate::allocate::Home;
use crate::immediate::{build, fits, split};
use crate::machine::{Inst, Op, RA, Reg, Routine, SAVED, SCRATCH, SP, VIRTUAL, ZERO};

pub(crate) fn frame(routine: &mut Routine, homes: &[Option<Home>]) {
    let mut insts = routine.blocks.iter().flat_map(|block| &block.insts);
    let calls = insts.any(|inst| matches!(inst, Inst::Call { .. }));
    let is_used = |&register: &Reg| homes[VIRTUAL..].contains(&Some(Home::Register(register)));
    let saved: Vec<Reg> = SAVED.into_iter().filter(is_used).chain(calls.then_some(RA)).collect();
    let slots = homes.iter().map(|&home| if let Some(Home::Slot(n)) = home { n + 1 } else { 0 });
    let slots = slots.max().unwrap_or(0);
    let size = (8 * (slots + saved.len())).next_multiple_of(16) as i64;
    let saved = (slots..).zip(saved);

    let mut out = Emitter { homes, insts: Vec::new() };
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
    homes: &'h [Option<Home>],
    insts: Vec<Inst>,
}

impl Emitter<'_> {
    fn inst(&mut self, mut inst: Inst) {
        if let Some((to, from)) = inst.as_copy() {
            match (self.home(to), self.home(from)) {
                (to, from) if to == from => return,
                (Home::Register(to), Home::Slot(from)) => return self.reload(to, from),
                (Home::Slot(to), Home::Register(from)) => return self.spill(to, from),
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

    fn home(&self, register: Reg) -> Home {
        self.homes[register].expect("a register that is used has a home")
    }

    /// Makes `field` a real register. If its value was spilled, that is `scratch`, and this returns the slot.
    fn assign(&self, field: &mut Reg, scratch: Reg) -> Option<usize> {
        let slot;
        (*field, slot) = match self.home(*field) {
            Home::Register(register) => (register, None),
            Home::Slot(slot) => (scratch, Some(slot)),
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

    /// A slot beyond the reach of an offset takes a `spare` register.
    fn address(&mut self, slot: usize, spare: Reg) -> (Reg, i64) {
        let (upper, low) = split(8 * slot as i64);
        if upper == 0 {
            return (SP, low);
        }
        self.insts.extend([Inst::Lui(spare, upper as i32), Inst::Op(Op::Add, spare, spare, SP)]);
        (spare, low)
    }

    fn move_stack(&mut self, by: i64) {
        if !fits(by) {
            self.insts.extend(build(SCRATCH[0], by));
            self.insts.push(Inst::Op(Op::Add, SP, SP, SCRATCH[0]));
        } else if by != 0 {
            self.insts.push(Inst::OpImm(Op::Add, SP, SP, by));
        }
    }
}
