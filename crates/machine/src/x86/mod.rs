//! x86-64.

mod build;
mod cast;
mod literal;
mod scalar;
mod shift;
mod vector;

use crate::generic::repeated_unit;
use crate::immediate::fits_signed;
use crate::price::SharedConstant;
use crate::subtarget::{ImpliedFeatures, Subtarget};
use crate::{
    Access, Address, Build, Cost, Derivation, Family, Float, Imm, LegalTypes, Literal, Mode,
    Opcode, Operation, Price, Registers, Reuse, Role, Target, Type,
};

const IMPLIED: ImpliedFeatures = &[
    ("x86-64-v3 x86-64-v4 znver bdver4 haswell broadwell core-avx2 skx kn", "avx2"),
    ("skylake cannonlake cascadelake cooperlake icelake tigerlake rocketlake alderlake", "avx2"),
    ("raptorlake meteorlake arrowlake lunarlake pantherlake wildcatlake novalake", "avx2"),
    ("sapphirerapids emeraldrapids graniterapids diamondrapids", "avx2"),
    ("gracemont sierraforest grandridge clearwaterforest +avx512f", "avx2"),
];

/// The price of the listed vector instructions, at their typical sizes. Where several have the same
/// cost, one mnemonic stands for all.
fn sse(mnemonics: &str) -> Price {
    Price::of(mnemonics, |name| {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if has(&["blend", "extract", "palignr", "vperm"]) {
            6
        } else {
            4 + u32::from(has(&["shuf", "psl", "psr", "pextr", "pinsr", "movq", "pmov", "vfm"]))
        }
    })
}

/// The price of a 16-byte pool constant that a fixed sequence needs. Equal names share one entry.
fn pooled(name: &'static str) -> Price {
    in_pool(SharedConstant::Named(name), 16)
}

/// The price of a pool constant. A single user reads it as a memory operand, and two users load it
/// into a register first.
fn in_pool(constant: SharedConstant, bytes: u32) -> Price {
    Price::folded(constant, Cost::longer(4 + bytes), Cost::one(4))
}

struct X86 {
    /// The x86-64-v3 level: AVX2 and BMI2.
    v3: bool,
    is_ilp32: bool,
    min_size: bool,
}

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let (v3, is_ilp32) = (subtarget.with(IMPLIED).has("avx2"), subtarget.is_ilp32);
    matches!(subtarget.architecture, "x86_64" | "x86_64h" | "amd64")
        .then(|| Box::new(X86 { v3, is_ilp32, min_size: false }) as _)
}

impl X86 {
    /// The price of picking bits from two registers by a mask.
    fn blend(&self) -> Price {
        sse(if self.v3 { "vpblendvb" } else { "pand pandn por" })
    }

    /// The price of the vector or floating-point constant with these bytes.
    fn constant(&self, role: Role, ty: Type, image: Vec<u8>) -> Price {
        let unit = repeated_unit(&image);
        let is_repeated = unit.is_some_and(|unit| unit.bits() <= ty.bits);
        let is_broadcast = self.v3 && is_repeated && ty.bits >= 32 && ty.lanes >= 4;
        let constant = SharedConstant::Bytes(image);
        match unit.map(Imm::signed) {
            // `pxor` or `pcmpeqd` of a register with itself.
            Some(0 | -1) => Price::shared(constant, Cost::one(4)),
            _ if is_broadcast => Price::shared(constant, Cost::one(9 + ty.element().bytes())),
            _ if matches!(role, Role::Argument | Role::Assigned | Role::Stored | Role::Minuend) => {
                in_pool(constant, ty.bytes()) * 2
            }
            _ => in_pool(constant, ty.bytes()),
        }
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
        literal::literal(self, role, imm)
    }

    fn in_mode(&self, mode: Mode) -> Option<Box<dyn Target>> {
        Some(Box::new(X86 { min_size: mode.min_size, ..*self }))
    }

    fn pointer_bits(&self) -> u32 {
        if self.is_ilp32 { 32 } else { 64 }
    }

    fn family(&self) -> Option<Family> {
        Some(Family::X86)
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        let prefix = u32::from(bits > 32);
        let copy = Cost::one(2 + prefix);
        match derivation {
            Derivation::Same => Some(copy),
            // `lea`.
            Derivation::Add(distance) => Some(copy + self.offset(Access { bytes: 1 }, distance)?),
            Derivation::Not | Derivation::Negate => Some(copy * 2),
            Derivation::Shl(_) | Derivation::Lshr(_) => Some(copy + Cost::one(3 + prefix)),
        }
    }

    fn offset(&self, _access: Access, offset: i64) -> Option<Cost> {
        match offset {
            0 => Some(Cost::FREE),
            -128..128 => Some(Cost::longer(1)),
            _ => fits_signed(offset, 32).then_some(Cost::longer(4)),
        }
    }

    /// The load, or the instruction that reads the constant, has a four-byte displacement for a
    /// pool and a one-byte displacement for a table.
    fn float(&self, role: Role, bits: Imm) -> Option<Float> {
        (bits.signed() != 0 && role != Role::Stored).then(|| Float {
            literal: Build::pooled(bits, Cost::one(8), Reuse::Rebuild),
            load: Cost::one(5),
        })
    }

    fn table_address(&self) -> Option<Build> {
        Some(Build::reused(Cost::one(7), Reuse::Rebuild))
    }

    fn copies(&self, role: Role) -> bool {
        matches!(role, Role::Argument | Role::Assigned | Role::Minuend | Role::Other)
    }

    fn spill(&self) -> Cost {
        // Most instructions can take a stack slot as a memory operand, for two or five more bytes.
        Cost::longer(4)
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 8, vector_bits: if self.v3 { 256 } else { 128 } }
    }

    fn rule(&self, operation: Operation<'_>) -> Option<Price> {
        match (operation.ty, operation.opcode) {
            (ty, Opcode::Cast(cast, from @ (8 | 16 | 32 | 64)))
                if ty.is_legal_or_split_vector(self) =>
            {
                cast::price(self, cast, from, ty)
            }
            (ty, _) if ty.is_legal_vector(self) => vector::legal(self, operation),
            (ty, _) if ty.is_vector() => None,
            (ty, _) if ty.is_float => scalar::float(self, operation),
            _ => scalar::integer(self, operation),
        }
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        let fuse = if user.ty.is_vector() { vector::fuse } else { scalar::fuse };
        fuse(self, feeder, user)
    }

    fn indexed(&self, access: Access, Address { scale, offset }: Address) -> Option<Cost> {
        let displacement =
            self.offset(access, offset).filter(|_| matches!(scale, 1 | 2 | 4 | 8))?;
        Some(displacement + Cost::longer(1))
    }
}
