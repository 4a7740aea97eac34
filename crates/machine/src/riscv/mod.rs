//! RISC-V, 32 and 64 bits wide.

mod build;
mod literal;
mod scalar;

use crate::features::{Cpus, Features};
use crate::{
    Access, Arithmetic, Build, Cost, Derivation, Imm, LegalTypes, Literal, Operation, Price,
    Registers, Role, Symbol, Target,
};

const CPUS: Cpus = &[
    ("sifive-e sifive-s", "m c"),
    ("sifive-e24 sifive-e34 sifive-e76", "f"),
    ("sifive-s54 sifive-s76 sifive-u andes-a andes-n", "m c f d"),
    ("sifive-p sifive-x mips- spacemit- tt- veyron- xiangshan-", "m c f d zba zbb"),
    ("sifive-p4 sifive-p6 sifive-p8 spacemit- tt- veyron- xiangshan-", "zbs"),
    ("sifive-p8 tt- xiangshan-k", "zcb"),
    ("rp2350-hazard3", "m c zba zbb zbs zcb"),
    ("rocket sifive-e sifive-s sifive-u sifive-x", "quick-load"),
];

pub(crate) struct RiscV {
    xlen: u32,
    compressed: bool,
    /// The E base, with 16 registers.
    embedded: bool,
    multiply: bool,
    divide: bool,
    /// The widest floating-point type done in hardware, or 0.
    float_bits: u32,
    /// Zbs, which sets, clears and flips any one bit.
    single_bit: bool,
    /// Zba, which shifts and adds in one instruction.
    shift_add: bool,
    /// Zbb: rotations, extensions, bit counts, minimum and maximum.
    bit_manipulation: bool,
    /// Zcb, which compresses `not` and the extensions.
    more_compressed: bool,
    unaligned_loads: bool,
    /// A longer sequence is slower than a load, so the constant goes to a pool.
    longest_build: u32,
}

impl RiscV {
    pub(crate) fn new(xlen: u32, features: Features<'_>) -> RiscV {
        let features = features.with_defaults(CPUS);
        let has = |name| features.has(name);
        RiscV {
            xlen,
            compressed: has("c") || has("zca") || has("zcb"),
            embedded: has("e"),
            multiply: has("m") || has("zmmul"),
            divide: has("m"),
            float_bits: if has("d") {
                64
            } else if has("f") {
                32
            } else {
                0
            },
            single_bit: has("b") || has("zbs"),
            shift_add: has("b") || has("zba"),
            bit_manipulation: has("b") || has("zbb"),
            more_compressed: has("zcb"),
            unaligned_loads: has("unaligned-scalar-mem"),
            longest_build: if has("quick-load") { 4 } else { 5 },
        }
    }

    /// One instruction, which is `short` if the C extension has a two-byte form of it.
    fn instruction(&self, short: bool) -> Cost {
        Cost::one(if short && self.compressed { 2 } else { 4 })
    }
}

impl Target for RiscV {
    fn registers(&self) -> Registers {
        let (usable, saved) = if self.embedded { (12, 2) } else { (28, 12) };
        Registers { bits: self.xlen, usable, saved, save: self.instruction(true) * 2 }
    }

    fn build(&self, imm: Imm) -> Build {
        build::build(self, imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        literal::literal(self, role, imm)
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        literal::derive(self, derivation, bits)
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        literal::offset(self, access, offset)
    }

    fn symbol(&self, role: Role, offset: i64) -> Option<Symbol> {
        Some(literal::symbol(self, role, offset))
    }

    fn splits_unaligned_loads(&self) -> bool {
        !self.unaligned_loads
    }

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        match arithmetic {
            Arithmetic::Multiply => !self.multiply,
            Arithmetic::Divide => !self.divide || bits > self.xlen,
            Arithmetic::Float => bits > self.float_bits,
        }
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 0 }
    }

    fn rule(&self, operation: Operation<'_>) -> Option<Price> {
        scalar::rule(self, operation)
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        scalar::fuse(self, feeder, user)
    }
}
