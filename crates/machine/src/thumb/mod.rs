//! The Thumb instruction sets of 32-bit Arm.

mod build;
mod literal;
mod scalar;

use crate::subtarget::{Implied, Subtarget};
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Imm, Literal, Mode, Operation, Price,
    Registers, Role, Symbol, Target,
};

const NARROW: Cost = Cost::one(2);
const WIDE: Cost = Cost::one(4);

const IMPLIED: Implied = &[
    ("cortex-m sc000 sc300 star-mc", "mclass"),
    ("cortex-m3 cortex-m4 cortex-m5 cortex-m7 cortex-m8 sc300 star-mc cortex-r", "thumb2 hwdiv"),
    ("cortex-m23", "v8m hwdiv"),
    ("cortex-a cortex-x neoverse-", "thumb2"),
    ("cortex-a7 cortex-a1 cortex-a3 cortex-a53 cortex-a55 cortex-a57 cortex-x neoverse-", "hwdiv"),
    ("cortex-m33 cortex-m35p cortex-m4 star-mc", "vfp2sp"),
    ("cortex-m5 cortex-m7 cortex-m8 cortex-a cortex-x neoverse-", "vfp2sp fp64"),
    ("+vfp3d16sp +vfp3sp +vfp4d16sp +vfp4sp +fp-armv8d16sp +fp-armv8sp +mve.fp", "vfp2sp"),
    ("+vfp2 +vfp3 +vfp3d16 +vfp4 +vfp4d16 +fp-armv8 +fp-armv8d16 +neon", "vfp2sp fp64"),
    ("cortex-m5 cortex-m85 star-mc3 +mve.fp", "mve"),
    ("+v6t2 +v7 +v8", "thumb2"),
];

struct Thumb {
    /// Thumb-2, which has a 32-bit form of nearly every instruction.
    wide: bool,
    /// `movw` and `movt`.
    move_halves: bool,
    /// Code cannot be read, so there are no literal pools.
    execute_only: bool,
    mve: bool,
    mode: Mode,
    divide: bool,
    /// The widest floating-point type done in hardware, or 0.
    float_bits: u32,
}

/// `None` unless the architecture is Arm and the function is compiled as Thumb.
pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let subtarget = subtarget.with(IMPLIED);
    let (version, profile) = version(subtarget.architecture)?;
    let is_microcontroller = profile.contains('m') || subtarget.has("mclass");
    let by_default = subtarget.architecture.starts_with("thumb");
    if !is_microcontroller && !subtarget.get("thumb-mode").unwrap_or(by_default) {
        return None;
    }
    let baseline = profile == "m.base" || subtarget.has("v8m");
    let wide = subtarget.has("thumb2") || profile == "t2" || version >= 7 && !baseline;
    let divides = baseline || wide && (is_microcontroller || profile == "r" || version >= 8);
    let hard_float = subtarget.has("vfp2sp") && !subtarget.has("soft-float");
    Some(Box::new(Thumb {
        wide,
        move_halves: (wide || baseline) && !subtarget.has("no-movt"),
        execute_only: subtarget.has("execute-only"),
        mve: subtarget.has("mve"),
        mode: Mode::default(),
        divide: subtarget.get("hwdiv").unwrap_or(divides),
        float_bits: u32::from(hard_float) * if subtarget.has("fp64") { 64 } else { 32 },
    }))
}

/// The major version and the profile in an architecture such as `thumbv8.1m.main` or `armebv7r`.
fn version(architecture: &str) -> Option<(u32, &str)> {
    const PROFILES: &str = " t te tej j k kz t2 a r s ve l hl neon m sm em m.base m.main";
    let rest = architecture.strip_prefix("thumb").or(architecture.strip_prefix("arm"))?;
    let rest = rest.trim_start_matches("eb").trim_end_matches("eb");
    let number = if rest.is_empty() { "4" } else { rest.strip_prefix('v')? };
    let profile = number.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let major = number.chars().next()?.to_digit(10)?;
    (major >= 4 && PROFILES.split(' ').any(|known| known == profile)).then_some((major, profile))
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

    fn in_mode(&self, mode: Mode) -> Option<Box<dyn Target>> {
        Some(Box::new(Thumb { mode, ..*self }))
    }

    fn short_registers(&self) -> Option<Registers> {
        self.wide.then(|| Registers { usable: 8, saved: 4, ..self.registers() })
    }

    fn has_mve(&self) -> bool {
        self.mve
    }

    fn derive(&self, derivation: Derivation, _bits: u32) -> Option<Cost> {
        let Derivation::Add(offset) = derivation else { return Some(NARROW) };
        match offset.unsigned_abs() {
            0..8 => Some(NARROW),
            size if self.wide => (size < 4096 || build::is_modified(size as u32)).then_some(WIDE),
            // A copy, then `adds` in place.
            size => (size < 256).then_some(NARROW * 2),
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        let size = i64::from(access.bytes.clamp(1, 4));
        if offset % size == 0 && (0..32).contains(&(offset / size)) {
            return Some(Cost::FREE);
        }
        (self.wide && (-255..4096).contains(&offset)).then_some(Cost::longer(2))
    }

    /// The symbol alone goes into a register, and the offset is added to it.
    fn symbol(&self, role: Role, distance: i64) -> Option<Symbol> {
        let extra = match role {
            _ if distance == 0 => Some(Cost::FREE),
            Role::Address(access) => self.offset(access, distance),
            _ => self.derive(Derivation::Add(distance), 32),
        };
        Some(Symbol { extra: extra.unwrap_or(NARROW * 2), build: build::address(self), folded: 0 })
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
