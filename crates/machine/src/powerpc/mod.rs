//! 64-bit PowerPC, without the prefixed instructions of Power10.
//!
//! Symbol addresses are not hoisted: llc already addresses a module's own data from one anchor.

mod build;
mod literal;

use crate::immediate::fits_signed;
use crate::subtarget::Subtarget;
use crate::{
    Access, Address, Build, Cost, Derivation, Family, Imm, LegalTypes, Literal, Registers, Role,
    Target,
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

    fn family(&self) -> Option<Family> {
        Some(Family::PowerPc)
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
        // The offset of `ld` and `std` must be a multiple of four.
        (fits_signed(offset, 16) && (access.bytes < 8 || offset % 4 == 0)).then_some(Cost::FREE)
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 0 }
    }

    fn indexed(&self, _: Access, Address { scale, offset }: Address) -> Option<Cost> {
        (scale == 1 && offset == 0).then_some(Cost::FREE)
    }
}
