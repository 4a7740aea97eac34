//! 64-bit Arm.

mod build;
mod literal;

use crate::{
    Access, Arithmetic, Build, Cost, Derivation, Imm, Literal, Registers, Role, Symbol, Target,
};

/// Every instruction has this size.
const INSTRUCTION: Cost = Cost::one(4);

pub(crate) struct AArch64;

impl Target for AArch64 {
    fn registers(&self) -> Registers {
        // Registers are saved in pairs, so every other one comes free.
        Registers { bits: 64, usable: 28, saved: 10, save: INSTRUCTION }
    }

    fn build(&self, imm: Imm) -> Build {
        build::build(imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        literal::literal(role, imm)
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        literal::derive(derivation, bits)
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        literal::offset(access, offset)
    }

    fn symbol(&self, role: Role, offset: i64) -> Option<Symbol> {
        Some(literal::symbol(role, offset))
    }

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        arithmetic != Arithmetic::Multiply && bits > 64
    }
}
