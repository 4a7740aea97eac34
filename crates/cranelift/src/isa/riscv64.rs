//! Cranelift's 64-bit RISC-V.

use consthoist::target::{Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Target};

/// An instruction that has no compressed form.
const LONG: Cost = Cost::one(4);

pub(super) struct RiscV {
    pub(super) compressed: bool,
    /// Zbs, which sets, clears and flips any one bit.
    pub(super) single_bit: bool,
}

fn fits(value: i64, field: u32) -> bool {
    Imm::new(value, 64).fits_signed(field)
}

impl RiscV {
    fn instruction(&self, has_short_form: bool) -> Cost {
        Cost::one(if has_short_form && self.compressed { 2 } else { 4 })
    }

    /// `lui`, `addi`, or both.
    fn word(&self, value: i64) -> Option<Cost> {
        let low = Imm::new(value, 12).signed();
        let upper = value.wrapping_sub(low);
        let part = |field: i64| self.instruction(fits(field, 6));
        match (upper, low) {
            (0, _) => Some(part(low)),
            _ if !fits(upper, 32) => None,
            (_, 0) => Some(part(upper >> 12)),
            _ => Some(part(upper >> 12) + part(low)),
        }
    }
}

impl Target for RiscV {
    fn registers(&self) -> Registers {
        Registers { bits: 64, usable: 24, saved: 11, save: self.instruction(true) * 2 }
    }

    /// A word, a shifted word, or `auipc` and a load from the function's pool.
    fn build(&self, imm: Imm) -> Build {
        let (value, zeros) = (imm.signed(), imm.signed().trailing_zeros().min(63));
        // `lui` alone builds twenty bits, but only if no ones stand above them.
        let suits_lui = zeros >= 12 && fits((value as u64 >> zeros) as i64, 20);
        let seed = self.word(if suits_lui {
            ((value as u64 >> zeros) << 12) as i64
        } else {
            value >> zeros
        });
        match self.word(value).or(seed.map(|seed| seed + self.instruction(true))) {
            Some(cost) => cost.into(),
            None => Build { pool: 8, ..(LONG * 2).into() },
        }
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        let is_bit = |bits: u64| self.single_bit && bits.is_power_of_two();
        let is_held = match role {
            Role::ShiftAmount => true,
            Role::Add => imm.fits_signed(12),
            Role::And => imm.fits_signed(12) || is_bit(!imm.unsigned()),
            Role::Or | Role::Xor => imm.fits_signed(12) || is_bit(imm.unsigned()),
            Role::Compare(_) | Role::Stored => imm.signed() == 0,
            _ => false,
        };
        if is_held { Literal::FREE } else { Literal::register(imm) }
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Same => Some(self.instruction(true)),
            Derivation::Add(offset) if !fits(offset, 12) => None,
            // A narrow value is extended before it is shifted right.
            Derivation::Lshr(_) if bits < 32 => None,
            _ => Some(LONG),
        }
    }

    fn offset(&self, _: Access, offset: i64) -> Option<Cost> {
        fits(offset, 12).then_some(Cost::FREE)
    }
}
