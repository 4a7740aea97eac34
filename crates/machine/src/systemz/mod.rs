//! IBM Z, as of the z13.

mod build;
mod literal;
mod scalar;
mod vector;

use crate::generic::Pricer;
use crate::immediate::fits_signed;
use crate::subtarget::{ImpliedFeatures, Subtarget};
use crate::{
    Access, Address, Build, Cost, Derivation, Family, Float, Imm, LegalTypes, Literal, Operation,
    Price, Registers, Reuse, Role, Symbol, Target,
};

const IMPLIED: ImpliedFeatures = &[
    ("z10 z196 zEC12 arch8 arch9 arch10", "soft-vectors"),
    ("z14 z15 z16 z17 arch12 arch13 arch14 arch15", "vector-enhancements-1"),
    ("z15 z16 z17 arch13 arch14 arch15", "vector-enhancements-2 miscellaneous-extensions-3"),
];

/// The price of the listed instructions. Where several have the same cost, one mnemonic stands for
/// all, or a placeholder does: `op` (four bytes), `long` (six) or `vop` (a vector instruction).
fn code(mnemonics: &str) -> Price {
    Price::of(mnemonics, |name| match name {
        "ar" | "br" => 2,
        "long" | "larl" | "llgc" | "lochi" | "lrv" | "risblg" | "rosbg" | "xilf" => 6,
        "sllg" | "srlg" | "srag" => 6,
        _ if name.starts_with('v') => 6,
        _ => 4,
    })
}

struct SystemZ {
    vectors: bool,
    /// From the z14: single-precision vectors, and every fused logic operation on vectors.
    vector_enhancements: bool,
    /// From the z15: vector loads and stores that swap bytes.
    swapping_vector_access: bool,
    /// From the z15: nand, nor and the like on general registers.
    fused_logic: bool,
}

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let subtarget = subtarget.with(IMPLIED);
    matches!(subtarget.architecture, "s390x" | "systemz").then(|| {
        Box::new(SystemZ {
            vectors: subtarget.get("vector").unwrap_or(!subtarget.has("soft-vectors")),
            vector_enhancements: subtarget.has("vector-enhancements-1"),
            swapping_vector_access: subtarget.has("vector-enhancements-2"),
            fused_logic: subtarget.has("miscellaneous-extensions-3"),
        }) as _
    })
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
        literal::literal(self, role, imm)
    }

    fn family(&self) -> Option<Family> {
        Some(Family::SystemZ)
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        let register_form = Cost::one(if bits > 32 { 4 } else { 2 });
        match derivation {
            Derivation::Same | Derivation::Negate => Some(register_form),
            Derivation::Add(0..4096) if bits > 32 => Some(Cost::one(4)), // `la`
            Derivation::Add(offset) => {
                fits_signed(offset, if bits > 32 { 20 } else { 16 }).then_some(Cost::one(6))
            }
            Derivation::Shl(_) | Derivation::Lshr(_) => Some(Cost::one(6)),
            Derivation::Not => None,
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        let is_always_long = access.bytes == 8;
        match offset {
            0..4096 => Some(Cost::FREE),
            _ => {
                fits_signed(offset, 20).then_some(Cost::longer(if is_always_long { 0 } else { 2 }))
            }
        }
    }

    /// `larl` materializes an address, but most loads and stores have a PC-relative form that needs
    /// none.
    fn symbol(&self, role: Role, folded: i64) -> Option<Symbol> {
        let is_relative = matches!(role, Role::Address(Access { bytes: 2 | 4 | 8 }));
        let build = if is_relative { Cost::FREE } else { Cost::one(6) };
        Some(Symbol { extra: Cost::FREE, build: build.into(), folded })
    }

    /// Each load from a pool needs its own `larl`. A run of ones needs no pool, since `vgm`
    /// generates it.
    fn float(&self, role: Role, bits: Imm) -> Option<Float> {
        let is_pooled =
            bits.signed() != 0 && role != Role::Stored && !(self.vectors && bits.is_run_of_ones());
        is_pooled.then(|| Float {
            literal: Build::pooled(bits, code("larl ld").cost(), Reuse::Rebuild),
            load: code("ld").cost(),
        })
    }

    fn copies(&self, role: Role) -> bool {
        matches!(role, Role::Argument | Role::Assigned | Role::Minuend | Role::Other)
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
            ty if ty.is_legal_or_split_vector(self) => vector::any_length(on, operation)
                .or_else(|| ty.is_legal_vector(self).then(|| vector::legal(self, operation))?),
            ty if ty.is_vector() => None,
            ty if ty.is_float => scalar::float(self, operation),
            _ => scalar::integer(on, operation),
        }
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        let fuse = if user.ty.is_vector() { vector::fuse } else { scalar::fuse };
        fuse(self, feeder, user)
    }

    fn indexed(&self, access: Access, Address { scale, offset }: Address) -> Option<Cost> {
        self.offset(access, offset).filter(|_| scale == 1)
    }

    fn store_limit(&self) -> Option<u32> {
        // With more stores in flight, the z13 runs out of store tags.
        Some(12)
    }
}
