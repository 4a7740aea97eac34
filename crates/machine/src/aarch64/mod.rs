//! 64-bit Arm.

mod build;
mod literal;
mod scalar;
mod vector;

use crate::generic::Pricer;
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Imm, LegalTypes, Literal, Operation,
    Price, Registers, Role, ShuffleTable, Symbol, Target,
};

/// Every instruction has this size.
const INSTRUCTION: Cost = Cost::one(4);

/// The named instructions. Where several would do, one stands for all, or `op` does.
fn code(mnemonics: &str) -> Price {
    Price::of(mnemonics, |_| INSTRUCTION.bytes)
}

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

    fn restores_add(&self, role: Role) -> bool {
        matches!(role, Role::Address(_))
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 128 }
    }

    fn rule(&self, operation: Operation<'_>) -> Option<Price> {
        let on = Pricer::new(self, operation.ty);
        match operation.ty {
            ty if ty.is_plain_vector(self) => vector::spanning(on, operation)
                .or_else(|| ty.is_legal_vector(self).then(|| vector::legal(on, operation))?),
            ty if ty.is_vector() => None,
            ty if ty.is_float => scalar::float(on, operation),
            _ => scalar::integer(on, operation),
        }
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        let on = Pricer::new(self, user.ty);
        match user.ty {
            ty if ty.is_legal_vector(self) => vector::fuse(on, feeder, user),
            ty if ty.is_vector() => None,
            _ => scalar::fuse(on, feeder, user),
        }
    }

    fn indexed(&self, access: Access, Address { scale, offset }: Address) -> Option<Cost> {
        (offset == 0 && (scale == 1 || scale == access.bytes.into())).then_some(Cost::FREE)
    }

    fn shuffles(&self) -> Option<&ShuffleTable> {
        Some(&vector::SHUFFLES)
    }
}
