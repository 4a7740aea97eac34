//! Cranelift's AArch64.

use consthoist::target::{
    Access, Build, Cost, Derivation, Imm, Literal, Registers, Role, Target, by_name,
};

const INSTRUCTION: Cost = Cost::one(4);

pub(super) struct AArch64 {
    /// Answers what depends on the instruction set alone.
    machine: Box<dyn Target>,
}

impl AArch64 {
    pub(super) fn new() -> AArch64 {
        AArch64 { machine: by_name("aarch64").expect("it is a built-in target") }
    }

    fn is_bitmask(&self, imm: Imm) -> bool {
        !matches!(imm.signed(), 0 | -1) && self.machine.literal(Role::Xor, imm) == Literal::FREE
    }
}

impl Target for AArch64 {
    fn registers(&self) -> Registers {
        // Registers are saved in pairs, and it is not known whether one more starts a pair.
        Registers { bits: 64, usable: 26, saved: 10, save: INSTRUCTION }
    }

    /// A bitmask, or `movz` or `movn` and a `movk` for each other chunk.
    fn build(&self, imm: Imm) -> Build {
        let value = imm.unsigned();
        let chunks = if value >> 32 == 0 { 2 } else { 4 };
        let unlike =
            |filler| (0..chunks).filter(|chunk| (value >> (16 * chunk)) as u16 != filler).count();
        let moves = if self.is_bitmask(imm) { 1 } else { unlike(0).min(unlike(0xffff)).max(1) };
        (INSTRUCTION * moves as u32).into()
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        let adds = self.derive(Derivation::Add(imm.signed()), imm.bits()).is_some();
        let is_held = match role {
            Role::ShiftAmount => true,
            Role::Add => adds,
            Role::Compare(_) => adds && imm.signed() >= 0,
            Role::And | Role::Or | Role::Xor => self.is_bitmask(imm),
            _ => false,
        };
        if is_held { Literal::FREE } else { Literal::register(imm) }
    }

    fn derive(&self, derivation: Derivation, bits: u32) -> Option<Cost> {
        // A narrow value is extended before it is shifted right.
        self.machine
            .derive(derivation, bits)
            .filter(|_| bits >= 32 || !matches!(derivation, Derivation::Lshr(_)))
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        self.machine.offset(access, offset)
    }
}
