//! Fields: constant offsets from a pointer that the function computes or is given.
//!
//! The base is the pointer plus another offset. Hoisting pays because loads and stores with small
//! offsets have shorter encodings. On x86-64, each access below shrinks by three bytes:
//!
//! ```text
//!                              base = p + 1000
//! load [p + 1000]              load [base]
//! load [p + 1008]              load [base + 8]
//! ```

use consthoist_ir::{Opcode, Type, Value};
use consthoist_target::{
    Access, Address, Build, Cost, Derivation, Imm, Literal, Reuse, Role, Target,
};

use super::emit::{BASE_NAME, BaseToEmit, Emitter, NamedValue, Offset, UseToEmit};
use super::finding::{FunctionView, OperandInfo};
use super::interface::{Kind, LiteralCost, RegisterNeed};
use super::proposals::{Proposals, WantedConstant};
use crate::term::{Field, Root};
use crate::{Barrier, Constant, Variable};

pub(super) fn find(view: &FunctionView<'_>, operand: &OperandInfo) -> Option<Constant> {
    let OperandInfo { origin, role, .. } = operand;
    let (offset, bits) = (origin.offset?, view.target.pointer_bits());
    matches!(role, Some(Role::Address(_) | Role::Argument)).then_some(())?;
    Some(Constant::Relative { root: view.variable(origin.start.value, bits)?, offset })
}

/// What it costs to compute `variable` plus `offset` into another register.
pub(super) fn sum(target: &dyn Target, variable: Variable, offset: i64) -> Build {
    let derive = |derivation| target.derive(derivation, variable.bits());
    let whole = match derive(Derivation::Add(offset)) {
        Some(cost) => cost.into(),
        None => {
            let literal = target.literal(Role::Add, Imm::new(offset, variable.bits()));
            let addend = literal.needs.map_or(Cost::FREE.into(), |imm| target.build(imm));
            let add = literal.extra + derive(Derivation::Same).unwrap_or_default();
            Build { cost: addend.cost + add, ..addend }
        }
    };
    Build { via: None, reuse: Reuse::Spill, ..whole }
}

/// A function that suggests bases for one address: the address itself, and the bases from which the
/// offset fields of loads and stores reach the most addresses above it.
pub(super) fn address_bases(target: &dyn Target) -> impl Fn(&WantedConstant, &mut Vec<i128>) {
    const WORD: Access = Access { bytes: 4 };
    // Where negative offsets are as short as positive ones, a base in the middle reaches twice as far.
    let is_short = |&back: &i64| target.offset(WORD, -back) == target.offset(WORD, 4);
    let reach_back = [256, 128].into_iter().find(is_short).map(i128::from);
    move |&WantedConstant { offset, is_address, .. }, bases| {
        bases.push(offset);
        if is_address {
            // Short offset fields count in words, so they need a base that is aligned to one.
            bases.extend(reach_back.map(|back| offset + back).into_iter().chain([offset & !3]));
        }
    }
}

impl Field {
    fn need(self, target: &dyn Target, offset: i64) -> RegisterNeed {
        let value = Root::Field(self).plus(offset.into());
        RegisterNeed { value, build: sum(target, self.0, offset) }
    }

    /// The cost of a load or store whose offset field is too narrow for `offset`.
    fn far_access(self, target: &dyn Target, access: Access, offset: i64) -> LiteralCost {
        let imm = Imm::new(offset, self.0.bits());
        if let Some(extra) = target.indexed(access, Address { scale: 1, offset: 0 }) {
            return LiteralCost::new(extra, Some(RegisterNeed::integer(target, imm)));
        }
        // The back end splits the offset as it would an absolute address, and adds the upper part
        // to the pointer.
        let Literal { extra, needs } = target.literal(Role::Address(access), imm);
        LiteralCost::new(extra, Some(self.need(target, needs.unwrap_or(imm).signed())))
    }
}

impl Kind for Field {
    fn literal(&self, target: &dyn Target, role: Role, offset: i128) -> Option<LiteralCost> {
        let offset = offset as i64;
        Some(match role {
            Role::Address(access) => match target.offset(access, offset) {
                Some(extra) => LiteralCost::new(extra, None),
                None => self.far_access(target, access, offset),
            },
            _ => LiteralCost::new(Cost::FREE, (offset != 0).then(|| self.need(target, offset))),
        })
    }

    fn build(&self, target: &dyn Target, base: i128) -> Option<Build> {
        Some(sum(target, self.0, base as i64))
    }

    fn emit_base(&self, emitter: &mut Emitter<'_>, base: &BaseToEmit) -> Option<NamedValue> {
        let start = emitter.origin(base.first_use).start;
        let mut pointer = (start.ty, start.value);
        if let Type::TypedPtr(_) = start.ty {
            let (name, bytes) = (format!("{BASE_NAME}.root.cast"), emitter.editor.byte_pointer());
            pointer = emitter.insert(name, Opcode::BitCast, bytes, &[pointer], base.at).typed();
        }
        let offset = Offset::plain(base.offset as i64);
        Some(match base.barrier {
            // A plain barrier asks only for an instruction of its own, which the sum already is.
            Barrier::Plain => emitter.add_offset(BASE_NAME.into(), pointer, offset, base.at),
            _ => emitter.hide_address(pointer, offset, base),
        })
    }

    fn emit_use(&self, emitter: &mut Emitter<'_>, item: &UseToEmit<'_>) -> Option<Value> {
        Some(emitter.address_from_base(Offset::plain(item.distance()), item))
    }

    fn propose(&self, target: &dyn Target, constants: &[WantedConstant], out: &mut Proposals) {
        out.add_for_neighbours(constants, address_bases(target));
    }
}
