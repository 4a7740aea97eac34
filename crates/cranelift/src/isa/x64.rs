//! Cranelift's x86-64.

use consthoist::target::{Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Target};

pub(super) struct X64;

impl Target for X64 {
    fn registers(&self) -> Registers {
        // Each is stored and loaded with a `mov`.
        Registers { bits: 64, usable: 14, saved: 5, save: Cost::new(10, 2) }
    }

    fn build(&self, imm: Imm) -> Build {
        let bytes = match imm.unsigned() {
            0 => 3,
            1..=0xffff_ffff => 5,
            _ if imm.fits_signed(32) => 7,
            _ => 10,
        };
        Cost::one(bytes).into()
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        match role {
            Role::Argument | Role::Assigned | Role::Minuend | Role::Other | Role::Address(_) => {
                Literal::register(imm)
            }
            // An immediate takes no time, and what a register would save in bytes its prefix takes back.
            _ if imm.fits_signed(32) => Literal::FREE,
            Role::Stored | Role::Add | Role::Compare(_) => Literal::register(imm),
            // The instruction reads it from the function's pool.
            _ => Literal::FREE,
        }
    }

    fn derive(&self, derivation: Derivation, _bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Same => Some(Cost::one(3)),
            // `lea`.
            Derivation::Add(offset) => {
                Some(Cost::one(3) + self.offset(Access { bytes: 1 }, offset)?)
            }
            _ => None,
        }
    }

    fn offset(&self, _: Access, offset: i64) -> Option<Cost> {
        let fits = |bytes: &u32| Imm::new(offset, 64).fits_signed(8 * bytes);
        [1, 4].into_iter().find(fits).map(Cost::longer)
    }

    fn copies(&self, role: Role) -> bool {
        matches!(role, Role::Argument | Role::Assigned | Role::Minuend | Role::Other)
    }
}
