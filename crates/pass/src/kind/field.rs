//! Fields: constant offsets from a pointer of the function. The base is the pointer plus another offset,
//! near which loads and stores have short encodings.

use consthoist_ir::{Opcode, Type, Value};
use consthoist_target::{
    Access, Address, Build, Cost, Derivation, Imm, Literal, Reuse, Role, Target,
};

use super::{Kind, LiteralCost, Need, Neighbourhood, Root};
use crate::collect::{Finder, Found};
use crate::rewrite::{BASE_NAME, Hoist, Named, NewBase, Offset, Rewriter};
use crate::{Barrier, Constant, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Field(pub(super) Variable);

pub(super) fn find(finder: &Finder<'_>, found: &Found) -> Option<Constant> {
    let Found { origin, role, .. } = *found;
    let (offset, bits) = (origin.offset?, finder.target.pointer_bits());
    matches!(role?, Role::Address(_) | Role::Argument).then_some(())?;
    Some(Constant::Relative { root: finder.variable(origin.start.value, bits)?, offset })
}

/// What it takes to add `offset` to a variable, into another register.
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

/// Proposes the constant, and for an address the bases from which offset fields reach furthest.
pub(super) fn propose_for_offset_fields(
    target: &dyn Target,
    &Neighbourhood { offset, is_address, .. }: &Neighbourhood<'_>,
    bases: &mut Vec<i128>,
) {
    const WORD: Access = Access { bytes: 4 };
    bases.push(offset);
    if is_address {
        let reaches_back = |&back: &i64| target.offset(WORD, -back) == target.offset(WORD, 4);
        let centre =
            [256, 128].into_iter().find(reaches_back).map(|back| offset + i128::from(back));
        // Offset fields count in words.
        bases.extend(centre.into_iter().chain([offset & !3]));
    }
}

impl Field {
    fn need(self, target: &dyn Target, offset: i64) -> Need {
        Need { key: Root::Field(self).plus(offset.into()), build: sum(target, self.0, offset) }
    }

    /// A load or store whose offset field is too narrow for `offset`.
    fn far_access(self, target: &dyn Target, access: Access, offset: i64) -> LiteralCost {
        let imm = Imm::new(offset, self.0.bits());
        if let Some(extra) = target.indexed(access, Address { scale: 1, offset: 0 }) {
            return LiteralCost::new(extra, Some(Need::integer(target, imm)));
        }
        // The pointer is moved by as much as an absolute address would need in a register.
        let Literal { extra, needs } = target.literal(Role::Address(access), imm);
        LiteralCost::new(extra, Some(self.need(target, needs.unwrap_or(imm).signed())))
    }
}

impl Kind for Field {
    fn variable(&self) -> Option<Variable> {
        Some(self.0)
    }

    fn constant(&self, offset: i128) -> Constant {
        Constant::Relative { root: self.0, offset: offset as i64 }
    }

    fn spell(&self, offset: i128) -> String {
        Derivation::Add(offset as i64).formula(format_args!("value {}", self.0.id()))
    }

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

    fn is_pointer(&self) -> bool {
        true
    }

    fn propose(&self, target: &dyn Target, near: &Neighbourhood<'_>, bases: &mut Vec<i128>) {
        propose_for_offset_fields(target, near, bases);
    }

    fn emit_base(&self, rewriter: &mut Rewriter<'_>, base: &NewBase) -> Option<Named> {
        let start = rewriter.origin(base.first).start;
        let mut pointer = (start.ty, start.value);
        if let Type::TypedPtr(_) = start.ty {
            let (name, bytes) =
                (format!("{BASE_NAME}.root.cast"), rewriter.emit.editor.byte_pointer());
            pointer =
                rewriter.emit.insert(name, Opcode::BitCast, bytes, &[pointer], base.spot).typed();
        }
        let offset = Offset::plain(base.offset as i64);
        Some(match base.barrier {
            // The sum is an instruction of its own already.
            Barrier::Plain => rewriter.emit.offset(BASE_NAME.into(), pointer, offset, base.spot),
            _ => rewriter.hide_address(pointer, offset, base),
        })
    }

    fn emit_use(&self, rewriter: &mut Rewriter<'_>, hoist: &Hoist<'_>) -> Option<Value> {
        Some(rewriter.address_from_base(Offset::plain(hoist.distance()), hoist))
    }
}
