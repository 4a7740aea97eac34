//! 64-bit Arm.

mod build;
mod literal;
mod scalar;
mod vector;

use crate::generic::Pricer;
use crate::subtarget::Subtarget;
use crate::{
    Access, Address, Arithmetic, Build, Cost, Derivation, Family, Float, Imm, LegalTypes, Literal,
    Operation, Price, Registers, Reuse, Role, ShuffleTable, Symbol, Target,
};

/// Every instruction has this size.
const INSTRUCTION: Cost = Cost::one(4);

/// The price of the listed instructions. Where several have the same cost, one mnemonic or the
/// placeholder `op` stands for all.
fn code(mnemonics: &str) -> Price {
    Price::of(mnemonics, |_| INSTRUCTION.bytes)
}

struct AArch64 {
    is_ilp32: bool,
}

pub(crate) fn describe(subtarget: Subtarget<'_>) -> Option<Box<dyn Target>> {
    let names = ["aarch64", "aarch64_be", "arm64", "aarch64_32", "arm64e", "arm64_32"];
    names
        .contains(&subtarget.architecture)
        .then(|| Box::new(AArch64 { is_ilp32: subtarget.is_ilp32 }) as _)
}

impl Target for AArch64 {
    fn registers(&self) -> Registers {
        // Registers are saved in pairs, so the save and restore average one instruction per register.
        Registers { bits: 64, usable: 28, saved: 10, save: INSTRUCTION }
    }

    fn build(&self, imm: Imm) -> Build {
        build::build(imm)
    }

    fn literal(&self, role: Role, imm: Imm) -> Literal {
        literal::literal(role, imm)
    }

    fn pointer_bits(&self) -> u32 {
        if self.is_ilp32 { 32 } else { 64 }
    }

    fn family(&self) -> Option<Family> {
        Some(Family::AArch64)
    }

    fn derive(&self, derivation: Derivation, _bits: u32) -> Option<Cost> {
        match derivation {
            Derivation::Add(offset) if !literal::is_add_immediate(offset) => None,
            _ => Some(INSTRUCTION),
        }
    }

    fn offset(&self, access: Access, offset: i64) -> Option<Cost> {
        let size = i64::from(access.bytes.max(1));
        let scaled = offset % size == 0 && (0..4096).contains(&(offset / size));
        (scaled || (-256..256).contains(&offset)).then_some(Cost::FREE)
    }

    /// `adrp` materializes the page. The low bits go into the user's offset field, or into an
    /// `add`.
    fn symbol(&self, role: Role, folded: i64) -> Option<Symbol> {
        let steps = if matches!(role, Role::Address(_)) { 1 } else { 2 };
        let build = Build::reused(INSTRUCTION * steps, Reuse::Rebuild);
        Some(Symbol { extra: Cost::FREE, build, folded })
    }

    fn float(&self, role: Role, bits: Imm) -> Option<Float> {
        // The back end allows a second move only when optimizing for speed, so assume one.
        let literal = scalar::float_literal(bits, 1).filter(|_| role != Role::Stored);
        let literal = literal.or((role == Role::Stored).then(|| build::build(bits)))?;
        Some(Float { literal, load: INSTRUCTION })
    }

    fn builds_floats_for_speed(&self) -> bool {
        true
    }

    fn calls_library(&self, arithmetic: Arithmetic, bits: u32) -> bool {
        arithmetic != Arithmetic::Multiply && bits > 64
    }

    fn legal_types(&self) -> LegalTypes {
        LegalTypes { narrowest: 32, vector_bits: 128 }
    }

    fn rule(&self, operation: Operation<'_>) -> Option<Price> {
        let on = Pricer::new(self, operation.ty);
        match operation.ty {
            ty if ty.is_legal_or_split_vector(self) => vector::any_length(on, operation)
                .or_else(|| ty.is_legal_vector(self).then(|| vector::legal(on, operation))?),
            ty if ty.is_vector() => None,
            ty if ty.is_float => scalar::float(on, operation),
            _ => scalar::integer(on, operation),
        }
    }

    fn fuse(&self, feeder: Operation<'_>, user: Operation<'_>) -> Option<Price> {
        let fuse = if user.ty.is_vector() { vector::fuse } else { scalar::fuse };
        fuse(Pricer::new(self, user.ty), feeder, user)
    }

    fn indexed(&self, access: Access, Address { scale, offset }: Address) -> Option<Cost> {
        (offset == 0 && (scale == 1 || scale == access.bytes.into())).then_some(Cost::FREE)
    }

    fn shuffles(&self) -> Option<&ShuffleTable> {
        Some(&vector::SHUFFLES)
    }
}
