//! RISC-V, 32 and 64 bits wide.

mod build;
mod literal;

use crate::select::Features;
use crate::{
    Access, Arithmetic, Build, Cost, Derivation, Imm, Literal, Registers, Role, Symbol, Target,
};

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
}

impl RiscV {
    pub(crate) fn new(xlen: u32, features: Features<'_>) -> RiscV {
        let has = |name| features.has(name);
        RiscV {
            xlen,
            compressed: has("c") || has("zca"),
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
        }
    }

    /// One instruction, which is `short` if the C extension has a two-byte form of it.
    fn instruction(&self, short: bool) -> Cost {
        Cost::one(if short && self.compressed { 2 } else { 4 })
    }
}

impl Target for RiscV {
    fn registers(&self) -> Registers {
        let (usable, saved) = if self.embedded { (11, 2) } else { (27, 12) };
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

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        match arithmetic {
            Arithmetic::Multiply => !self.multiply,
            Arithmetic::Divide => !self.divide || bits > self.xlen,
            Arithmetic::Float => bits > self.float_bits,
        }
    }
}
