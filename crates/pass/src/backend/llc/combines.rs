//! Finds the literals that llc combines with neighbouring code. Hiding them would undo that.

use std::hash::{BuildHasher, Hash, Hasher};

use consthoist_ir::{
    Addend, BlockId, Flags, Function, GlobalId, InstId, Module, Opcode, Type, Value,
};
use consthoist_target::{Access, Arithmetic, Family, Role, Target};

use super::switches;
use crate::fitted::NEARBY;
use crate::origin::Origin;
use crate::{Constant, Point, Site, Use};

/// Gives each use the role that it has once instructions are combined.
pub(super) fn mark(
    module: &Module,
    function: &Function,
    target: &dyn Target,
    uses: &mut [Use],
    sites: &[Site],
) {
    let context = Context { module, function, register_bits: target.registers().bits };
    let (mut tails, mut tabled) = (Vec::new(), (None, Vec::new()));
    for (index, (item, &site)) in uses.iter_mut().zip(sites).enumerate() {
        let (Use { at, constant, .. }, Some(role)) = (*item, item.role) else { continue };
        item.role = Some(match role {
            // DAGCombiner, in the next five: `bit_fields.ll`.
            Role::And if is_run(constant) && context.is_field(site, at) => Role::Field,
            // `narrowed_load.ll`.
            Role::Mul
                if target.splits_unaligned_loads() && context.narrows_load(site, constant) =>
            {
                Role::Absorbed
            }
            // The legalizer makes two calls of a soft `fmuladd`, and a load would come before both: `soft_addend.ll`.
            Role::Other
                if site.operand == 3
                    && matches!(constant, Constant::Float { bits, .. } if target.calls_library(Arithmetic::Float, bits)) =>
            {
                Role::Absorbed
            }
            Role::Case if matches!(constant, Constant::Relative { .. }) => {
                if tabled.0 != Some(site.inst) {
                    tabled = (
                        Some(site.inst),
                        switches::tabled(function, site.inst, context.register_bits),
                    );
                }
                let case = function.operands(site.inst)[site.operand].value;
                let is_tabled = tabled.1.binary_search_by_key(&case, |&it| Value::Int(it)).is_ok();
                if is_tabled { Role::Absorbed } else { role }
            }
            // The legalizer makes bytes of it, which DAGCombiner shares between loads: `unaligned_fields.ll`.
            Role::Address(access)
                if target.splits_unaligned_loads()
                    && matches!(constant, Constant::Relative { .. })
                    && (1..access.bytes).contains(&function[site.inst].align) =>
            {
                Role::Absorbed
            }
            // ARMLoadStoreOpt pairs words, and only plain loads have a short form: `paired_fields.ll`.
            Role::Address(access)
                if matches!(target.family(), Some(Family::Thumb2 { .. }))
                    && matches!(constant, Constant::Relative { .. })
                    && context.has_no_short_form(site, at, access, target) =>
            {
                Role::Absorbed
            }
            // DAGCombiner scales an index first, which may wrap the literal away: `wrapping_index.ll`.
            Role::Add if context.wraps_as_index(site, at, constant) => Role::Absorbed,
            role => role,
        });
        if let Constant::Symbol { .. } | Constant::Private { .. } = constant {
            tails.extend(context.tail(site, at).map(|tail| (constant, tail, at.block, index)));
        }
    }
    // GlobalMerge gives a module's variables one base under `minsize`: `merged_globals_minsize.ll`.
    let global = |item: &Use| match item.constant {
        Constant::Symbol { id, .. } => Some((id, &module[GlobalId::new(id)])),
        _ => None,
    };
    let mut data =
        uses.iter().filter_map(global).filter(|(_, it)| it.is_own_data).map(|(id, _)| id);
    let is_merged =
        function.attributes.min_size && data.next().is_some_and(|first| data.any(|id| id != first));
    for item in uses.iter_mut().filter(|item| item.role.is_some()) {
        if global(item).is_some_and(|(_, it)| is_merged && it.is_own_data) {
            item.role = Some(Role::Absorbed);
        }
    }
    // BranchFolding keeps one copy of the tail of blocks that end alike: `merged_tails.ll`.
    tails.sort_unstable();
    for twins in tails.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        if twins[0].2 != twins[twins.len() - 1].2 {
            twins.iter().for_each(|&(.., index)| uses[index].role = Some(Role::Absorbed));
        }
    }
}

fn is_run(constant: Constant) -> bool {
    let Constant::Int { bits, value } = constant else { return false };
    let ones = value as u128 & u128::MAX >> (128 - bits);
    ones != 0 && (ones >> ones.trailing_zeros()).wrapping_add(1).count_ones() <= 1
}

struct Context<'a> {
    module: &'a Module,
    function: &'a Function,
    register_bits: u32,
}

impl Context<'_> {
    /// The instructions of the block from `at` on.
    fn rest(&self, at: Point) -> &[InstId] {
        &self.function.body(BlockId::new(at.block))[at.step..]
    }

    /// What a binary instruction has besides its literal.
    fn other_operand(&self, literal: Site) -> Value {
        self.function.operands(literal.inst)[1 - literal.operand].value
    }

    /// Whether an `and` works on a shifted value, or its result is shifted or tested for zero.
    fn is_field(&self, mask: Site, at: Point) -> bool {
        let function = self.function;
        let with_literal = |inst: InstId| match function.operands(inst) {
            [value, literal] => Some((value.value, function.integer(literal.value)?)),
            _ => None,
        };
        let is_shift = |inst: InstId| {
            matches!(function[inst].opcode, Opcode::Shl | Opcode::LShr | Opcode::AShr)
        };
        let masked = self.other_operand(mask);
        matches!(masked, Value::Inst(feeder) if is_shift(feeder) && with_literal(feeder).is_some())
            || self.rest(at).iter().take(NEARBY).any(|&user| {
                with_literal(user).is_some_and(|(value, literal)| {
                    let is_test = function[user].opcode == Opcode::ICmp && literal == 0;
                    value == Value::Inst(mask.inst) && (is_shift(user) || is_test)
                })
            })
    }

    /// Whether a factor ends in so many zeros that some bytes of an unaligned load do not matter.
    fn narrows_load(&self, factor: Site, constant: Constant) -> bool {
        let other = self.function.definition(self.other_operand(factor));
        matches!(constant, Constant::Int { value, .. } if value.trailing_zeros() >= 8)
            && other.is_some_and(|(_, inst)| inst.opcode == Opcode::Load && inst.align == 1)
    }

    /// Whether a load or store is of more than a word or of floating point, extends a sign, or has
    /// the next or previous word accessed nearby.
    fn has_no_short_form(
        &self,
        address: Site,
        at: Point,
        access: Access,
        target: &dyn Target,
    ) -> bool {
        let function = self.function;
        let inst = &function[address.inst];
        let ty = if inst.opcode == Opcode::Load {
            inst.ty
        } else {
            function.operands(address.inst)[0].ty
        };
        let is_float =
            matches!(ty, Type::Float(bits) if !target.calls_library(Arithmetic::Float, bits));
        let parts = |access: InstId| {
            let is_alike = function[access].opcode == inst.opcode
                && !function[access].flags.has(Flags::ORDERED);
            let pointer = function.operands(access).last().filter(|_| is_alike)?;
            let origin = Origin::of(self.module, function, pointer);
            Some((origin.start.value, origin.bytes()))
        };
        let is_paired = || {
            let Some((root, offset)) = parts(address.inst) else { return false };
            self.around(at)
                .filter_map(parts)
                .any(|other| other.0 == root && other.1.abs_diff(offset) == 4)
        };
        is_float || access.bytes > 4 || access.bytes == 4 && is_paired()
    }

    /// Whether the sum is an index, and the literal is a small displacement once it is scaled.
    fn wraps_as_index(&self, addend: Site, at: Point, constant: Constant) -> bool {
        let Constant::Int { bits: 64, value } = constant else { return false };
        let wraps = |addend_of_gep| {
            matches!(addend_of_gep, Addend::Scaled(index, scale)
            if index == Value::Inst(addend.inst) && i32::try_from((value as i64).wrapping_mul(scale as i64)).is_ok())
        };
        let mut geps = self
            .rest(at)
            .iter()
            .take(NEARBY)
            .filter(|&&it| self.function[it].opcode == Opcode::GetElementPtr);
        i32::try_from(value).is_err()
            && geps.any(|&gep| self.module.addends(self.function, gep).any(wraps))
    }

    /// The instructions near `at`, on both sides.
    fn around(&self, at: Point) -> impl Iterator<Item = InstId> {
        self.rest(Point { step: at.step.saturating_sub(NEARBY), ..at })
            .iter()
            .take(2 * NEARBY)
            .copied()
    }

    /// A fingerprint of what runs from a use to the next block, if that is short and has one way on.
    fn tail(&self, site: Site, at: Point) -> Option<u64> {
        let function = self.function;
        let mut hasher = rustc_hash::FxBuildHasher.build_hasher();
        if function[site.inst].opcode == Opcode::Phi {
            return Some(site.inst.index() as u64);
        }
        let rest = self.rest(at);
        if rest.len() > NEARBY || function.successors(BlockId::new(at.block)).nth(1).is_some() {
            return None;
        }
        for &inst in rest {
            (function[inst].opcode, function[inst].ty).hash(&mut hasher);
            // Registers may come to agree, and so may what is built for the first instruction.
            for operand in function.operands(inst) {
                match operand.value {
                    Value::Block(_) => operand.value.hash(&mut hasher),
                    Value::Int(_) | Value::Global(_) => operand.value.hash(&mut hasher),
                    _ => {}
                }
            }
        }
        Some(hasher.finish())
    }
}
