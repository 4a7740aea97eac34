//! Describes this back end to the pass.
//!
//! The built-in `riscv64` describes `llc`, which has literal pools and two more registers.

use consthoist::target::{
    Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Symbol, Target,
};

use crate::immediate::{build, fits_immediate, immediate_steps, split};
use crate::machine::{A0, Op, SAVED, TEMPORARIES};

pub(crate) struct Rv64;

fn instructions(count: usize) -> Cost {
    Cost::one(4) * count as u32
}

impl Target for Rv64 {
    fn registers(&self) -> Registers {
        // One register is set aside for materializing the literals that are not hoisted.
        let usable = (TEMPORARIES.len() + SAVED.len() - 1) as u32;
        Registers { bits: 64, usable, saved: SAVED.len() as u32, save: instructions(2) }
    }

    fn build(&self, imm: Imm) -> Build {
        instructions(build(A0, imm.signed()).len()).into()
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        let in_register = |value| match value {
            0 => Literal::FREE,
            _ => Literal::register(Imm::new(value, 64)),
        };
        let op = match role {
            Role::Add => Op::Add,
            Role::Mul => Op::Mul,
            Role::And => Op::And,
            Role::Or => Op::Or,
            Role::Xor => Op::Xor,
            Role::ShiftAmount => Op::Sll,
            Role::Argument | Role::Assigned => return Literal::register(imm),
            Role::Address(_) => return in_register(split(imm.signed()).0),
            _ => return in_register(imm.signed()),
        };
        match immediate_steps(op, imm.signed()) {
            Some(steps) => Literal::inline(instructions(steps.len() - 1)),
            None => in_register(imm.signed()),
        }
    }

    fn derive(&self, derivation: Derivation, _: u32) -> Option<Cost> {
        match derivation {
            Derivation::Add(offset) if !fits_immediate(offset) => None,
            _ => Some(instructions(1)),
        }
    }

    fn offset(&self, _: Access, offset: i64) -> Option<Cost> {
        fits_immediate(offset).then_some(Cost::FREE)
    }

    fn symbol(&self, role: Role, folded: i64) -> Option<Symbol> {
        // A load or store encodes the low bits in its offset.
        let count = if matches!(role, Role::Address(_)) { 1 } else { 2 };
        Some(Symbol { extra: Cost::FREE, build: instructions(count).into(), folded })
    }
}
