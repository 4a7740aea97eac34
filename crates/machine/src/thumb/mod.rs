//! The Thumb instruction sets of 32-bit Arm.

mod build;
mod literal;
mod scalar;

use crate::features::{Cpus, Features};
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Imm, Literal, Operation, Price,
    Registers, Role, Symbol, Target,
};

const NARROW: Cost = Cost::one(2);
const WIDE: Cost = Cost::one(4);

const CPUS: Cpus = &[
    ("cortex-m sc000 sc300 star-mc", "mclass"),
    ("cortex-m3 cortex-m4 cortex-m5 cortex-m7 cortex-m8 sc300 star-mc cortex-r", "thumb2 hwdiv"),
    ("cortex-m23", "v8m hwdiv"),
    ("cortex-a cortex-x neoverse-", "thumb2"),
    ("cortex-a7 cortex-a1 cortex-a3 cortex-a53 cortex-a55 cortex-a57 cortex-x neoverse-", "hwdiv"),
    ("cortex-m33 cortex-m35p cortex-m4 star-mc", "vfp2sp"),
    ("cortex-m5 cortex-m7 cortex-m8 cortex-a cortex-x neoverse-", "vfp2sp fp64"),
];

pub(crate) struct Thumb {
    /// Thumb-2, which has a 32-bit form of nearly every instruction.
    wide: bool,
    /// `movw` and `movt`. Without them constants are loaded from a literal pool.
    move_halves: bool,
    divide: bool,
    /// The widest floating-point type done in hardware, or 0.
    float_bits: u32,
}

impl Thumb {
    /// `None` unless the architecture is Arm and the function is compiled as Thumb.
    pub(crate) fn new(architecture: &str, features: Features<'_>) -> Option<Thumb> {
        let (version, by_default) = match architecture.strip_prefix("thumb") {
            Some(version) => (version, true),
            None => (architecture.strip_prefix("arm")?, false),
        };
        let features = features.with_defaults(CPUS);
        let version = version.trim_start_matches("eb");
        let is_microcontroller =
            version.ends_with('m') || version.contains("m.") || features.has("mclass");
        if !is_microcontroller && !features.get("thumb-mode").unwrap_or(by_default) {
            return None;
        }
        let baseline = version == "v8m.base" || features.has("v8m");
        let is_recent = ["v6t2", "v7", "v8", "v9"].iter().any(|v| version.starts_with(v));
        let wide = features.has("thumb2") || is_recent && !baseline;
        let hard_float = features.has("vfp2sp") && !features.has("soft-float");
        Some(Thumb {
            wide,
            move_halves: (wide || baseline) && !features.has("no-movt"),
            divide: features.get("hwdiv").unwrap_or(baseline || wide && is_microcontroller),
            float_bits: if !hard_float {
                0
            } else if features.has("fp64") {
                64
            } else {
                32
            },
        })
    }
}

impl Target for Thumb {
    fn registers(&self) -> Registers {
        // One `push` and one `pop` save any number of registers.
        let (usable, saved) = if self.wide { (14, 8) } else { (8, 4) };
        Registers { bits: 32, usable, saved, save: Cost::FREE }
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
        !self.wide
    }

    fn saturates(&self) -> bool {
        self.wide
    }

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        match arithmetic {
            Arithmetic::Multiply => !self.wide && bits > 32,
            Arithmetic::Divide => !self.divide || bits > 32,
            Arithmetic::Float => bits > self.float_bits,
        }
    }

    fn rule(&self, operation: Operation<'_>) -> Option<Price> {
        scalar::rule(self, operation)
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        scalar::fuse(self, feeder, user)
    }

    fn indexed(&self, _: Access, Address { scale, offset }: Address) -> Option<Cost> {
        match (scale, offset) {
            (1, 0) => Some(Cost::FREE),
            (2 | 4 | 8, 0) if self.wide => Some(Cost::longer(2)),
            _ => None,
        }
    }
}
