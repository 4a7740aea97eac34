//! The Thumb instruction sets of 32-bit Arm.

mod build;
mod literal;
mod scalar;

use crate::arm::Processor;
use crate::subtarget::Subtarget;
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Family, Float, Imm, Literal, Mode,
    Operation, Price, Registers, Role, Symbol, Target,
};

const NARROW: Cost = Cost::one(2);
const WIDE: Cost = Cost::one(4);

struct Thumb {
    /// Whether it has Thumb-2, with a 32-bit form of nearly every instruction.
    wide: bool,
    /// Whether `movw` and `movt` are available.
    move_halves: bool,
    /// Whether code is unreadable as data, which rules out literal pools.
    execute_only: bool,
    mve: bool,
    mode: Mode,
    divide: bool,
    /// The widest floating-point type done in hardware, or 0.
    float_bits: u32,
}

/// `None` unless the architecture is Arm and the function is compiled as Thumb.
pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let Processor { is_thumb, thumb2: wide, move_halves, execute_only, mve, divide, float_bits } =
        Processor::new(subtarget)?;
    let mode = Mode::default();
    is_thumb.then(|| {
        Box::new(Thumb { wide, move_halves, execute_only, mve, mode, divide, float_bits }) as _
    })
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

    fn family(&self) -> Option<Family> {
        Some(if self.wide { Family::Thumb2 { has_mve: self.mve } } else { Family::Thumb1 })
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

    /// Only the symbol's address is materialized. The user adds the offset.
    fn symbol(&self, role: Role, distance: i64) -> Option<Symbol> {
        let extra = match role {
            _ if distance == 0 => Some(Cost::FREE),
            Role::Address(access) => self.offset(access, distance),
            _ => self.derive(Derivation::Add(distance), 32),
        };
        Some(Symbol { extra: extra.unwrap_or(NARROW * 2), build: build::address(self), folded: 0 })
    }

    /// A table helps only with constants that are materialized by moves, since a `movw` and `movt`
    /// pair is longer than a load. The others are already in a literal pool beside the code.
    fn float(&self, role: Role, bits: Imm) -> Option<Float> {
        let is_integer = role == Role::Stored || bits.bits() > self.float_bits;
        let literal = Build::of_words(bits, |word| self.build(word));
        (is_integer && literal.pool == 0 && bits.signed() != 0)
            .then(|| Float { literal, load: NARROW * (bits.bits() / 32) })
    }

    fn splits_unaligned_loads(&self) -> bool {
        !self.wide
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
