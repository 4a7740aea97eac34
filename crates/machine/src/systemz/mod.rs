//! IBM Z, as of the z13.

mod build;
mod literal;
mod scalar;
mod vector;

use crate::features::{Cpus, Features};
use crate::generic::Pricer;
use crate::{
    Access, Address, Build, Cost, Derivation, Imm, LegalTypes, Literal, Operation, Price,
    Registers, Role, Symbol, Target,
};

const CPUS: Cpus = &[
    ("z10 z196 zEC12 arch8 arch9 arch10", "soft-vectors"),
    ("z14 z15 z16 z17 arch12 arch13 arch14 arch15", "vector-enhancements-1"),
    ("z15 z16 z17 arch13 arch14 arch15", "vector-enhancements-2 miscellaneous-extensions-3"),
];

/// The named instructions. Where several would do, one stands for all, or `op`, `long` or `vop` does.
fn code(mnemonics: &str) -> Price {
    Price::of(mnemonics, |name| match name {
        "ar" | "br" => 2,
        "long" | "larl" | "llgc" | "lochi" | "lrv" | "risblg" | "rosbg" | "xilf" => 6,
        "sllg" | "srlg" | "srag" => 6,
        _ if name.starts_with('v') => 6,
        _ => 4,
    })
}

pub(crate) struct SystemZ {
    vectors: bool,
    /// From the z14: single-precision vectors, and every fused logic operation on vectors.
    vector_enhancements: bool,
    /// From the z15: vector loads and stores that swap bytes.
    swapping_vector_access: bool,
    /// From the z15: nand, nor and the like on general registers.
    fused_logic: bool,
}

impl SystemZ {
    pub(crate) fn new(features: Features<'_>) -> SystemZ {
        let features = features.with_defaults(CPUS);
        SystemZ {
            vectors: features.get("vector").unwrap_or(!features.has("soft-vectors")),
            vector_enhancements: features.has("vector-enhancements-1"),
            swapping_vector_access: features.has("vector-enhancements-2"),
            fused_logic: features.has("miscellaneous-extensions-3"),
        }
    }
}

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

    fn copies(&self, role: Role) -> bool {
        matches!(role, Role::Argument | Role::Assigned | Role::Other)
    }

    fn restores_add(&self, _: Role) -> bool {
        false
    }

    fn spill(&self) -> Cost {
        Cost::one(6)
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: if self.vectors { 128 } else { 0 } }
    }

    fn rule(&self, operation: Operation<'_>) -> Option<Price> {
        let on = Pricer::new(self, operation.ty);
        match operation.ty {
            ty if ty.is_plain_vector(self) => vector::spanning(on, operation)
                .or_else(|| ty.is_legal_vector(self).then(|| vector::legal(self, operation))?),
            ty if ty.is_vector() => None,
            ty if ty.is_float => scalar::float(self, operation),
            _ => scalar::integer(on, operation),
        }
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        match user.ty {
            ty if ty.is_legal_vector(self) => vector::fuse(self, feeder, user),
            ty if ty.is_vector() => None,
            _ => scalar::fuse(self, feeder, user),
        }
    }

    fn indexed(&self, access: Access, Address { scale, offset }: Address) -> Option<Cost> {
        self.offset(access, offset).filter(|_| scale == 1)
    }

    fn store_limit(&self) -> Option<u32> {
        // With more in flight the z13 runs out of store tags.
        Some(12)
    }
}
