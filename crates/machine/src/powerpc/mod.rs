//! 64-bit PowerPC, without the prefixed instructions of Power10.

mod build;
mod literal;

use crate::immediate::fits_signed;
use crate::subtarget::Subtarget;
use crate::{
    Access, Build, Cost, Derivation, Imm, LegalTypes, Literal, Registers, Role, Symbol, Target,
};

/// Every instruction has this size.
const INSTRUCTION: Cost = Cost::one(4);

struct PowerPc;

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    matches!(subtarget.architecture, "powerpc64" | "powerpc64le" | "ppc64" | "ppc64le")
        .then(|| Box::new(PowerPc) as _)
}

impl Target for PowerPc {
    fn registers(&self) -> Registers {
        Registers { bits: 64, usable: 28, saved: 17, save: INSTRUCTION * 2 }
    }

    fn build(&self, imm: Imm) -> Build {
        build::build(imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        literal::literal(role, imm)
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Add(offset)
                if literal::literal(Role::Add, Imm::new(offset, bits)) != Literal::FREE =>
            {
                None
            }
            _ => Some(INSTRUCTION),
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        // `ld` and `std` count in words.
        (fits_signed(offset, 16) && (access.bytes < 8 || offset % 4 == 0)).then_some(Cost::FREE)
    }

    /// `addis` builds the upper part of a distance from the table of contents, and the lower goes
    /// into the user's offset field or an `addi`.
    fn symbol(&self, role: Role, _offset: i64) -> Option<Symbol> {
        let steps = if matches!(role, Role::Address(_)) { 1 } else { 2 };
        Some(Symbol { extra: Cost::FREE, build: (INSTRUCTION * steps).into(), folded: 0 })
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 0 }
    }
}
