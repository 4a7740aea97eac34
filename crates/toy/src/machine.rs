//! The part of RV64IM that the back end uses.

use consthoist::ir::{Opcode, Predicate};

/// A physical register, `x0` to `x31`, or a virtual register, numbered from [`VIRTUAL`].
pub(crate) type Reg = usize;

pub(crate) const ZERO: Reg = 0;
pub(crate) const RA: Reg = 1;
pub(crate) const SP: Reg = 2;
pub(crate) const A0: Reg = 10;
pub(crate) const ARGUMENTS: [Reg; 8] = [10, 11, 12, 13, 14, 15, 16, 17];
/// The caller-saved registers, in allocation order. The argument registers come last, so that they
/// tend to be free when a call needs them.
pub(crate) const TEMPORARIES: [Reg; 13] = [5, 6, 7, 28, 29, 17, 16, 15, 14, 13, 12, 11, 10];
/// The callee-saved registers.
pub(crate) const SAVED: [Reg; 12] = [8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];
/// Reserved for reloading spilled values.
pub(crate) const SCRATCH: [Reg; 2] = [30, 31];
pub(crate) const VIRTUAL: Reg = 32;

/// A function in machine instructions.
pub(crate) struct Routine {
    pub(crate) name: String,
    /// The blocks in layout order. The first is the entry.
    pub(crate) blocks: Vec<Block>,
    /// One more than the highest register number.
    pub(crate) registers: usize,
}

pub(crate) struct Block {
    /// The instructions, which end in a return, a jump, or a branch and a jump.
    pub(crate) insts: Vec<Inst>,
    /// The block frequency: how often the block executes per call.
    pub(crate) frequency: f64,
}

/// A machine instruction, with its result as the first field. A branch target is a block index
/// until the program is linked, and an instruction index afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Inst {
    Op(Op, Reg, Reg, Reg),
    OpImm(Op, Reg, Reg, i64),
    /// Sets the register to this multiple of 4096.
    Lui(Reg, i32),
    /// Sets the register to the address at this offset, a multiple of 4096, in the program's data.
    Page(Reg, i32),
    Load {
        bytes: usize,
        to: Reg,
        base: Reg,
        offset: i64,
    },
    Store {
        bytes: usize,
        from: Reg,
        base: Reg,
        offset: i64,
    },
    Branch(Condition, Reg, Reg, usize),
    Jump(usize),
    Call {
        callee: Box<str>,
        arguments: usize,
    },
    Return,
    SystemCall,
}

impl Inst {
    pub(crate) fn copy(to: Reg, from: Reg) -> Inst {
        Inst::OpImm(Op::Add, to, from, 0)
    }

    /// A pseudo-instruction that loads any 64-bit value. After register allocation it is expanded
    /// into the sequence that materializes the value.
    pub(crate) fn set(to: Reg, value: i64) -> Inst {
        Inst::OpImm(Op::Add, to, ZERO, value)
    }

    /// The destination and source, if this is a register copy.
    pub(crate) fn as_copy(&self) -> Option<(Reg, Reg)> {
        match *self {
            Inst::OpImm(Op::Add, to, from, 0) if from != ZERO => Some((to, from)),
            _ => None,
        }
    }

    /// The instruction's explicit result register and operand registers.
    pub(crate) fn fields(&mut self) -> (Option<&mut Reg>, Vec<&mut Reg>) {
        match self {
            Inst::Op(_, to, left, right) => (Some(to), vec![left, right]),
            Inst::OpImm(_, to, from, _) | Inst::Load { to, base: from, .. } => {
                (Some(to), vec![from])
            }
            Inst::Lui(to, _) | Inst::Page(to, _) => (Some(to), vec![]),
            Inst::Store { from: left, base: right, .. } | Inst::Branch(_, left, right, _) => {
                (None, vec![left, right])
            }
            Inst::Jump(_) | Inst::Call { .. } | Inst::Return | Inst::SystemCall => (None, vec![]),
        }
    }

    pub(crate) fn writes(&self) -> Vec<Reg> {
        match self {
            Inst::Call { .. } => TEMPORARIES.to_vec(),
            _ => self.clone().fields().0.map(|to| *to).into_iter().collect(),
        }
    }

    pub(crate) fn reads(&self) -> Vec<Reg> {
        match self {
            Inst::Call { arguments, .. } => ARGUMENTS[..*arguments].to_vec(),
            Inst::Return => vec![A0],
            _ => self.clone().fields().1.into_iter().map(|from| *from).collect(),
        }
    }

    pub(crate) fn target(&self) -> Option<usize> {
        match *self {
            Inst::Branch(.., target) | Inst::Jump(target) => Some(target),
            _ => None,
        }
    }

    pub(crate) fn retarget(&mut self, change: impl FnOnce(usize) -> usize) {
        if let Inst::Branch(.., target) | Inst::Jump(target) = self {
            *target = change(*target);
        }
    }
}

/// Arithmetic, by its mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Add,
    Addw,
    Sub,
    Mul,
    Divu,
    Remu,
    And,
    Or,
    Xor,
    Sll,
    Srl,
    Sltu,
}

impl Op {
    pub(crate) fn of(opcode: Opcode) -> Op {
        match opcode {
            Opcode::Add => Op::Add,
            Opcode::Sub => Op::Sub,
            Opcode::Mul => Op::Mul,
            Opcode::UDiv => Op::Divu,
            Opcode::URem => Op::Remu,
            Opcode::And => Op::And,
            Opcode::Or => Op::Or,
            Opcode::Xor => Op::Xor,
            Opcode::Shl => Op::Sll,
            Opcode::LShr => Op::Srl,
            _ => unreachable!("neither the front end nor the pass makes a {opcode:?}"),
        }
    }

    pub(crate) fn apply(self, left: u64, right: u64) -> u64 {
        match self {
            Op::Add => left.wrapping_add(right),
            Op::Addw => left.wrapping_add(right) as i32 as u64,
            Op::Sub => left.wrapping_sub(right),
            Op::Mul => left.wrapping_mul(right),
            Op::Divu => left.checked_div(right).unwrap_or(u64::MAX),
            Op::Remu => left.checked_rem(right).unwrap_or(left),
            Op::And => left & right,
            Op::Or => left | right,
            Op::Xor => left ^ right,
            Op::Sll => left << (right % 64),
            Op::Srl => left >> (right % 64),
            Op::Sltu => (left < right).into(),
        }
    }
}

/// What a branch tests, by its mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Eq,
    Ne,
    Ltu,
    Geu,
}

impl Condition {
    /// The condition for `predicate`, and the operands, swapped if the condition needs that.
    pub(crate) fn of<T>(predicate: Predicate, [left, right]: [T; 2]) -> (Condition, [T; 2]) {
        match predicate {
            Predicate::Eq => (Condition::Eq, [left, right]),
            Predicate::Ne => (Condition::Ne, [left, right]),
            Predicate::Ult => (Condition::Ltu, [left, right]),
            Predicate::Uge => (Condition::Geu, [left, right]),
            Predicate::Ugt => (Condition::Ltu, [right, left]),
            Predicate::Ule => (Condition::Geu, [right, left]),
            _ => unreachable!("the front end makes no {predicate:?}"),
        }
    }

    pub(crate) fn holds(self, left: u64, right: u64) -> bool {
        match self {
            Condition::Eq => left == right,
            Condition::Ne => left != right,
            Condition::Ltu => left < right,
            Condition::Geu => left >= right,
        }
    }

    pub(crate) fn opposite(self) -> Condition {
        match self {
            Condition::Eq => Condition::Ne,
            Condition::Ne => Condition::Eq,
            Condition::Ltu => Condition::Geu,
            Condition::Geu => Condition::Ltu,
        }
    }
}
