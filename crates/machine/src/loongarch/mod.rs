//! 64-bit LoongArch.

mod build;
mod literal;

use crate::immediate::fits_signed;
use crate::subtarget::Subtarget;
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Family, Imm, LegalTypes, Literal,
    Registers, Reuse, Role, Symbol, Target,
};

/// Every instruction has this size.
const INSTRUCTION: Cost = Cost::one(4);

struct LoongArch {
    /// The widest floating-point type done in hardware, or 0.
    float_bits: u32,
}

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let lacks = |feature| subtarget.get(feature) == Some(false);
    let float_bits = if lacks("d") { 32 * u32::from(!lacks("f")) } else { 64 };
    (subtarget.architecture == "loongarch64").then(|| Box::new(LoongArch { float_bits }) as _)
}

impl Target for LoongArch {
    fn registers(&self) -> Registers {
        // Branches compare only registers, so one register is set aside for the small comparison
        // bounds that llc keeps live.
        Registers { bits: 64, usable: 26, saved: 9, save: INSTRUCTION * 2 }
    }

    fn build(&self, imm: Imm) -> Build {
        build::build(imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        literal::literal(role, imm)
    }

    fn family(&self) -> Option<Family> {
        Some(Family::LoongArch)
    }

    fn derive(&self, derivation: Derivation, _bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Add(offset) if !fits_signed(offset, 12) => None,
            _ => Some(INSTRUCTION),
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        // `ldptr` and `stptr` scale their offset by four.
        let reach = if matches!(access.bytes, 4 | 8) && offset % 4 == 0 { 16 } else { 12 };
        fits_signed(offset, reach).then_some(Cost::FREE)
    }

    /// `pcalau12i` materializes the page. The low bits go into the user's offset field, or into an
    /// `addi`.
    fn symbol(&self, role: Role, folded: i64) -> Option<Symbol> {
        let steps = if matches!(role, Role::Address(_)) { 1 } else { 2 };
        let build = Build::reused(INSTRUCTION * steps, Reuse::Rebuild);
        Some(Symbol { extra: Cost::FREE, build, folded })
    }

    /// Two instructions, because a reloaded 32-bit value is extended again before it is compared.
    fn spill(&self) -> Cost {
        INSTRUCTION * 2
    }

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        match arithmetic {
            Arithmetic::Multiply => false,
            Arithmetic::Divide => bits > 64,
            Arithmetic::Float => bits > self.float_bits,
        }
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 0 }
    }

    fn indexed(&self, _: Access, Address { scale, offset }: Address) -> Option<Cost> {
        (scale == 1 && offset == 0).then_some(Cost::FREE)
    }
}
