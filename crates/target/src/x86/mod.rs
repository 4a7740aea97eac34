//! x86-64.

mod build;
mod literal;

use crate::select::Features;
use crate::{Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Target};

pub(crate) struct X86 {
    /// The x86-64-v3 level: AVX2 and BMI2.
    #[expect(dead_code)]
    v3: bool,
}

impl X86 {
    pub(crate) fn new(features: Features<'_>) -> X86 {
        let by_cpu = matches!(features.cpu, "x86-64-v3" | "x86-64-v4");
        X86 { v3: features.get("avx2").unwrap_or(by_cpu) }
    }
}

impl Target for X86 {
    fn registers(&self) -> Registers {
        Registers { bits: 64, usable: 15, saved: 6, save: Cost::new(4, 2) }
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
}
