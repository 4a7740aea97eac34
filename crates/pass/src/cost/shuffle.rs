//! Prices shuffles, and recognizes those that are part of a splat or of an interleaved load or
//! store.

use consthoist_ir::{self as ir, Constant, InstId, Value};
use consthoist_target::{Opcode, Operation, Price, Type, perfect_shuffle};

use super::Context;

/// The largest interleave factor that is recognized: how many vectors alternate in memory.
const MAX_INTERLEAVE_FACTOR: u32 = 8;

impl Context<'_> {
    fn constant(&self, value: Value) -> Option<&Constant> {
        if let Value::Const(id) = value { Some(&self.function[id]) } else { None }
    }

    /// The type of a `shufflevector`'s inputs, and its mask.
    fn shuffle(&self, inst: InstId) -> Option<(Type, Vec<Option<u32>>)> {
        let (ir::Opcode::ShuffleVector, [a, b, mask]) =
            (self.function[inst].opcode, self.function.operands(inst))
        else {
            return None;
        };
        let ir::Type::Vector { lanes: length, .. } = mask.ty else { return None };
        let picks = match self.constant(mask.value)? {
            Constant::Vector(picks) => picks.to_vec(),
            Constant::Splat(pick) => vec![Some(*pick); length.into()],
            Constant::Zero => vec![Some(0); length.into()],
            _ => vec![None; length.into()],
        };
        let ty = self.machine_type(a.ty);
        let lane = |pick: Option<i64>| {
            let pick = u32::try_from(pick?).ok()?;
            let input = [a, b].get((pick / ty.lanes()) as usize)?.value;
            let is_defined = self.constant(input) != Some(&Constant::Undefined);
            is_defined.then_some(if input == a.value { pick % ty.lanes() } else { pick })
        };
        Some((ty, picks.into_iter().map(lane).collect()))
    }

    pub(super) fn shuffle_price(&self, inst: InstId) -> Option<Price> {
        let (ty, mask) = self.shuffle(inst)?;
        Some(self.price(Operation::new(Opcode::Shuffle(&mask), ty)))
    }

    /// The instruction sequence of a perfect shuffle as text, unless the sequence is empty.
    pub(super) fn sequence(&self, inst: InstId) -> Option<String> {
        let (ty, mask) = self.shuffle(inst).filter(|_| self.splat_insert(inst).is_none())?;
        Some(perfect_shuffle(self.target, ty, &mask)?.to_string()).filter(|text| !text.is_empty())
    }

    /// Whether `value` is a shuffle that copies lane 0 to every lane.
    pub(super) fn is_splat(&self, value: Value) -> bool {
        self.function.definition(value).is_some_and(|(id, inst)| {
            inst.opcode == ir::Opcode::ShuffleVector
                && self.constant(self.function.operands(id)[2].value) == Some(&Constant::Zero)
        })
    }

    /// If `shuffle` is a splat, the `insertelement` that supplies its scalar and has no other user.
    pub(super) fn splat_insert(&self, shuffle: InstId) -> Option<InstId> {
        let input = self
            .function
            .operands(shuffle)
            .first()
            .filter(|_| self.is_splat(Value::Inst(shuffle)))?;
        let (id, inst) = self.function.definition(input.value)?;
        let is_insert = inst.opcode == ir::Opcode::InsertElement
            && self.function.operands(id)[2].value == Value::Int(0);
        (is_insert && self.users.only(id).is_some()).then_some(id)
    }

    /// Whether this `insertelement` is the first half of a splat. It is priced as the whole.
    pub(super) fn starts_splat(&self, insert: InstId) -> bool {
        self.users.only(insert).is_some_and(|user| self.splat_insert(user) == Some(insert))
    }

    /// The interleaved load that `load` amounts to, if each of its users is a shuffle that picks
    /// every n-th lane.
    pub(super) fn interleaved_load(&self, load: InstId) -> Option<Operation<'static>> {
        let whole = self.machine_type(self.function[load].ty);
        let member = self.machine_type(self.function[self.users.all(load).first()?.inst].ty);
        let factor = whole.lanes() / member.lanes();
        let is_member = |inst| {
            self.shuffle(inst).is_some_and(|(_, mask)| {
                mask.len() as u32 * factor == whole.lanes()
                    && (0..factor).any(|start| follows(&mask, |lane| start + lane * factor))
            })
        };
        let is_interleaved = member.is_vector()
            && (2..=MAX_INTERLEAVE_FACTOR).contains(&factor)
            && self.users.are_all(load, |site| site.operand == 0 && is_member(site.inst));
        is_interleaved.then(|| Operation::new(Opcode::LoadInterleaved(factor), member))
    }

    /// If `store` writes a shuffle that alternates the lanes of several vectors: the interleaved
    /// store that the two amount to, and the shuffle.
    pub(super) fn interleaved_store(&self, store: InstId) -> Option<(Operation<'static>, InstId)> {
        let (shuffle, _) = self.function.definition(self.function.operands(store)[0].value)?;
        self.users.only(shuffle)?;
        let (ty, mask) = self.shuffle(shuffle)?;
        let length = mask.len() as u32;
        let factor = (2..=MAX_INTERLEAVE_FACTOR.min(length / 2)).find(|&factor| {
            length.is_multiple_of(factor)
                && follows(&mask, |lane| lane % factor * (length / factor) + lane / factor)
        })?;
        Some((
            Operation::new(Opcode::StoreInterleaved(factor), ty.vector(length / factor)),
            shuffle,
        ))
    }
}

/// Whether each defined lane of the mask is what the rule gives for it.
fn follows(mask: &[Option<u32>], rule: impl Fn(u32) -> u32) -> bool {
    (0..).zip(mask).all(|(lane, pick)| pick.is_none_or(|pick| pick == rule(lane)))
}
