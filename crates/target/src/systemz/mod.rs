//! IBM Z, as of the z13.

mod build;
mod literal;

use crate::{Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Symbol, Target};

pub(crate) struct SystemZ;

impl Target for SystemZ {
    fn registers(&self) -> Registers {
        // One `stmg` and one `lmg` save any run of registers.
        Registers { bits: 64, usable: 15, saved: 8, save: Cost::FREE }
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
}
