//! x86-64.

mod build;
mod literal;

use crate::features::{Cpus, Features};
use crate::{Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Target};

const CPUS: Cpus = &[
    ("x86-64-v3 x86-64-v4 znver bdver4 haswell broadwell core-avx2 skx kn", "avx2"),
    ("skylake cannonlake cascadelake cooperlake icelake tigerlake rocketlake alderlake", "avx2"),
    ("raptorlake meteorlake arrowlake lunarlake pantherlake wildcatlake novalake", "avx2"),
    ("sapphirerapids emeraldrapids graniterapids diamondrapids", "avx2"),
    ("gracemont sierraforest grandridge clearwaterforest", "avx2"),
];

pub(crate) struct X86 {
    /// The x86-64-v3 level: AVX2 and BMI2.
    #[expect(dead_code)]
    v3: bool,
}

impl X86 {
    pub(crate) fn new(features: Features<'_>) -> X86 {
        X86 { v3: features.with_defaults(CPUS).has("avx2") }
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
