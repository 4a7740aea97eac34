//! Runs a program's machine instructions, and counts them.

use std::ops::Range;

use crate::Program;
use crate::machine::{ARGUMENTS, Inst, RA, SP};
use crate::runtime::{EXIT, MEMORY, WRITE};

/// A stack of 4 MiB, half of Linux's default, far from any address that a program means to use.
const STACK: Range<u64> = 0x3f_7a00_0000..0x3f_7a40_0000;
/// Where the simulator puts the arrays and strings. A real linker chooses a different page.
const DATA: u64 = 0x10_0000;

/// The outcome of running a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// What the program printed.
    pub output: String,
    /// How many instructions were executed, including those of start-up and `print`.
    pub executed: u64,
    /// Why the program stopped, if it did not finish.
    pub fault: Option<Fault>,
}

/// What stops a program early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The program was still running after this many instructions.
    #[error("the program was stopped at the limit of {0} instructions")]
    Runaway(u64),
    /// The program's calls nested too deeply.
    #[error("the program overflowed its stack of {} MiB", (STACK.end - STACK.start) >> 20)]
    StackOverflow,
    /// The program loaded from, stored to or returned to this invalid address.
    #[error("the program used address {address:#x}, which is outside its memory, {:#x} to {:#x}", MEMORY.start, MEMORY.end - 1, address = .0)]
    BadAddress(u64),
}

impl Program {
    /// Executes at most `limit` instructions.
    pub fn run(&self, limit: u64) -> Run {
        let zeros = |range: Range<u64>| (range.start, vec![0; (range.end - range.start) as usize]);
        let mut machine = Machine {
            x: [0; 32],
            regions: [zeros(MEMORY), zeros(STACK), (DATA, self.data.clone())],
            output: String::new(),
            executed: 0,
        };
        machine.x[SP] = STACK.end;
        let fault = machine.run(self, limit).err();
        Run { output: machine.output, executed: machine.executed, fault }
    }
}

struct Machine {
    x: [u64; 32],
    /// The memory regions, each with its start address.
    regions: [(u64, Vec<u8>); 3],
    output: String,
    executed: u64,
}

impl Machine {
    fn run(&mut self, program: &Program, limit: u64) -> Result<(), Fault> {
        let mut next = 0;
        while self.executed < limit {
            let inst = program.insts.get(next).ok_or(Fault::BadAddress(next as u64))?;
            (next, self.executed) = (next + 1, self.executed + 1);
            let x = &mut self.x;
            match *inst {
                Inst::Op(op, to, left, right) => x[to] = op.apply(x[left], x[right]),
                Inst::OpImm(op, to, from, operand) => x[to] = op.apply(x[from], operand as u64),
                Inst::Lui(to, upper) => x[to] = upper as u64,
                Inst::Page(to, offset) => x[to] = DATA.wrapping_add_signed(offset.into()),
                Inst::Load { bytes, to, base, offset } => {
                    let (address, mut word) = (x[base].wrapping_add_signed(offset), [0; 8]);
                    word[..bytes].copy_from_slice(self.memory(address, bytes)?);
                    self.x[to] = u64::from_le_bytes(word);
                }
                Inst::Store { bytes, from, base, offset } => {
                    let (address, word) = (x[base].wrapping_add_signed(offset), x[from]);
                    self.memory(address, bytes)?.copy_from_slice(&word.to_le_bytes()[..bytes]);
                }
                Inst::Branch(condition, left, right, _) if !condition.holds(x[left], x[right]) => {}
                Inst::Branch(.., target) | Inst::Jump(target) => next = target,
                Inst::Call { ref callee, .. } => {
                    (x[RA], next) = (next as u64, program.symbols[callee]);
                }
                Inst::Return => next = x[RA] as usize,
                Inst::SystemCall => match ARGUMENTS.map(|register| x[register]) {
                    [.., EXIT] => return Ok(()),
                    [_, address, length, .., WRITE] => {
                        let text = self.memory(address, length as usize)?.to_vec();
                        self.output += &String::from_utf8_lossy(&text);
                    }
                    // Start-up's `mmap` needs no work: the simulator already has that memory.
                    _ => {}
                },
            }
        }
        Err(Fault::Runaway(limit))
    }

    fn memory(&mut self, address: u64, bytes: usize) -> Result<&mut [u8], Fault> {
        if self.x[SP] < STACK.start {
            return Err(Fault::StackOverflow);
        }
        let found = self.regions.iter_mut().find_map(|(start, region)| {
            region.get_mut(usize::try_from(address.checked_sub(*start)?).ok()?..)?.get_mut(..bytes)
        });
        found.ok_or(Fault::BadAddress(address))
    }
}
