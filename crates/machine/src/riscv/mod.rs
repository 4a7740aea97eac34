//! RISC-V, 32 and 64 bits wide.

mod build;
mod literal;
mod scalar;

use crate::immediate::fits_signed;
use crate::subtarget::{ImpliedFeatures, Subtarget};
use crate::{
    Access, Arithmetic, Build, Cost, Derivation, Family, Float, Imm, LegalTypes, Literal, Mode,
    Operation, Price, Registers, Reuse, Role, Symbol, Target,
};

const IMPLIED: ImpliedFeatures = &[
    ("sifive-e sifive-s", "m c"),
    ("sifive-e24 sifive-e34 sifive-e76", "f"),
    ("sifive-s54 sifive-s76 sifive-u andes-a andes-n", "m c f d"),
    ("sifive-p sifive-x mips- spacemit- tt- veyron- xiangshan-", "m c f d zba zbb"),
    ("sifive-p4 sifive-p6 sifive-p8 spacemit- tt- veyron- xiangshan-", "zbs"),
    ("sifive-p8 tt- xiangshan-k", "zcb"),
    ("rp2350-hazard3", "m c zba zbb zbs zcb"),
    ("+zcb +zcmp +zce", "zca"),
    ("+zce +rva23u64", "zcb"),
    ("+rva20u64 +rva22u64 +rva23u64", "m c f d"),
    ("+b +rva22u64 +rva23u64", "zba zbb zbs"),
    ("rocket sifive-e sifive-s sifive-u sifive-x", "quick-load"),
];

struct RiscV {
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
    /// The most instructions spent on materializing a constant. A longer sequence is slower than a
    /// load, so the constant goes to a pool.
    longest_build: u32,
    mode: Mode,
}

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let xlen = match subtarget.architecture {
        "riscv64" => 64,
        "riscv32" => 32,
        _ => return None,
    };
    let has = |feature| subtarget.with(IMPLIED).has(feature);
    Some(Box::new(RiscV {
        xlen,
        compressed: has("c") || has("zca"),
        embedded: has("e"),
        multiply: has("m") || has("zmmul"),
        divide: has("m"),
        float_bits: if has("d") { 64 } else { 32 * u32::from(has("f")) },
        single_bit: has("zbs"),
        shift_add: has("zba"),
        bit_manipulation: has("zbb"),
        more_compressed: has("zcb"),
        unaligned_loads: has("unaligned-scalar-mem"),
        longest_build: if has("quick-load") { 4 } else { 5 },
        mode: Mode::default(),
    }))
}

/// The architecture and the features that a name such as `rv32imc` or `riscv64` stands for.
pub(crate) fn from_name(name: &str) -> Option<(&'static str, String)> {
    let rest = name.strip_prefix("riscv").or(name.strip_prefix("rv"))?.split('-').next()?;
    let (architecture, letters) = match rest.split_at_checked(2)? {
        ("64", "") => ("riscv64", "gc"),
        ("32", "") => ("riscv32", "imac"),
        ("64", letters) => ("riscv64", letters),
        ("32", letters) => ("riscv32", letters),
        _ => return None,
    };
    let features = letters.replace('g', "imafd").chars().map(|it| format!("+{it},")).collect();
    letters.chars().all(|letter| "iegmafdcbv".contains(letter)).then_some((architecture, features))
}

impl RiscV {
    /// The cost of one instruction. `short` says whether the C extension has a two-byte form of it.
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

    fn in_mode(&self, mode: Mode) -> Option<Box<dyn Target>> {
        Some(Box::new(RiscV { mode, ..*self }))
    }

    fn short_registers(&self) -> Option<Registers> {
        self.compressed.then(|| Registers { usable: 8, saved: 2, ..self.registers() })
    }

    fn family(&self) -> Option<Family> {
        Some(Family::RiscV)
    }

    fn derive(&self, derivation: Derivation, _bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Same => Some(self.instruction(true)),
            Derivation::Add(offset) if !fits_signed(offset, 12) => None,
            _ => Some(Cost::one(4)),
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        let size = i64::from(access.bytes);
        let has_short_form = self.compressed && matches!(size, 4 | 8);
        if has_short_form && offset % size == 0 && (0..32).contains(&(offset / size)) {
            return Some(Cost::FREE);
        }
        fits_signed(offset, 12).then_some(Cost::longer(if has_short_form { 2 } else { 0 }))
    }

    /// `lui` or `auipc` materializes the upper part. The lower part goes into the user's offset
    /// field, or into an `addi`.
    fn symbol(&self, role: Role, folded: i64) -> Option<Symbol> {
        let (extra, build) = match role {
            Role::Address(access) => (self.offset(access, -1)?, Cost::one(4).into()),
            // The back end cannot rematerialize an `auipc` and `addi` pair.
            _ if self.mode.position_independent => (Cost::FREE, Cost::new(8, 2).into()),
            _ => (Cost::FREE, Build::reused(Cost::new(8, 2), Reuse::Rebuild)),
        };
        Some(Symbol { extra, build, folded })
    }

    fn float(&self, role: Role, bits: Imm) -> Option<Float> {
        (bits.signed() != 0).then(|| build::float(self, role, bits))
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
