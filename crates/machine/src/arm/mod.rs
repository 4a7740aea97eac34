//! 32-bit Arm in Arm mode (A32), where every instruction takes four bytes.

mod build;
mod literal;
mod processor;

pub(crate) use processor::Processor;

use crate::subtarget::Subtarget;
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Family, Imm, Literal, Mode, Registers,
    Role, Symbol, Target,
};

const INSTRUCTION: Cost = Cost::one(4);

struct Arm {
    processor: Processor,
    mode: Mode,
}

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let processor = Processor::new(subtarget).filter(|processor| !processor.is_thumb)?;
    Some(Box::new(Arm { processor, mode: Mode::default() }))
}

impl Target for Arm {
    fn registers(&self) -> Registers {
        // One `push` and one `pop` save any number of registers.
        Registers { bits: 32, usable: 13, saved: 7, save: Cost::FREE }
    }

    fn build(&self, imm: Imm) -> Build {
        build::build(self, imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        literal::literal(self, role, imm)
    }

    fn in_mode(&self, mode: Mode) -> Option<Box<dyn Target>> {
        Some(Box::new(Arm { mode, ..*self }))
    }

    fn family(&self) -> Option<Family> {
        Some(Family::Arm)
    }

    fn derive(&self, derivation: Derivation, _bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Add(offset) if !build::is_rotated_byte(offset.unsigned_abs() as u32) => {
                None
            }
            _ => Some(INSTRUCTION),
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        let reach = if matches!(access.bytes, 1 | 4) { 4096 } else { 256 };
        (offset.unsigned_abs() < reach).then_some(Cost::FREE)
    }

    /// Only the symbol's address is materialized. The user adds the offset.
    fn symbol(&self, role: Role, offset: i64) -> Option<Symbol> {
        let extra = match role {
            _ if offset == 0 => Some(Cost::FREE),
            Role::Address(access) => self.offset(access, offset),
            _ => self.derive(Derivation::Add(offset), 32),
        };
        Some(Symbol { extra: extra.unwrap_or(INSTRUCTION), build: build::address(self), folded: 0 })
    }

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        match arithmetic {
            Arithmetic::Multiply => false,
            Arithmetic::Divide => !self.processor.divide || bits > 32,
            Arithmetic::Float => bits > self.processor.float_bits,
        }
    }

    fn indexed(&self, access: Access, Address { scale, offset }: Address) -> Option<Cost> {
        ((scale == 1 || scale.is_power_of_two() && matches!(access.bytes, 1 | 4)) && offset == 0)
            .then_some(Cost::FREE)
    }
}
