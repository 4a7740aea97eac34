//! Finds the literals that llc combines with neighbouring code. Hiding them would undo that.

use std::hash::{BuildHasher, Hash, Hasher};

use consthoist_ir::{
    Addend, BlockId, Flags, Function, GlobalId, InstId, Module, Opcode, Operand, Type, Value,
};
use consthoist_target::{Access, Arithmetic, Family, Role, Target};

use super::switches;
use crate::fitted::NEARBY;
use crate::kind::SymbolAddress;
use crate::origin::Origin;
use crate::term::zero_extended;
use crate::{Constant, Point, Site, Use};

/// Gives each use the role that it has once llc has combined instructions.
pub(super) fn mark(
    module: &Module,
    function: &Function,
    target: &dyn Target,
    uses: &mut [Use],
    sites: &[Site],
) {
    let combiner = Combiner { module, function, target };
    for (item, &site) in uses.iter_mut().zip(sites) {
        item.role = item.role.map(|role| combiner.combined_role(item, role, site));
    }
    combiner.mark_tabled_cases(uses, sites);
    combiner.mark_merged_globals(uses);
    combiner.mark_merged_tails(uses, sites);
}

/// Marks a use as one that costs nothing, unless it must stay a literal anyway.
fn absorb(item: &mut Use) {
    item.role = item.role.and(Some(Role::Absorbed));
}

/// Whether the set bits of an integer are contiguous.
fn is_contiguous_mask(constant: Constant) -> bool {
    let Constant::Int { bits, value } = constant else { return false };
    let ones = zero_extended(value, bits);
    ones != 0 && (ones >> ones.trailing_zeros()).wrapping_add(1).count_ones() <= 1
}

struct Combiner<'a> {
    module: &'a Module,
    function: &'a Function,
    target: &'a dyn Target,
}

impl Combiner<'_> {
    /// The role of one use, going by the instructions right around it.
    fn combined_role(&self, &Use { at, constant, .. }: &Use, role: Role, site: Site) -> Role {
        let target = self.target;
        let is_absorbed = match (role, constant) {
            // DAGCombiner makes a bit-field instruction of a mask and a shift: `bit_fields.ll`.
            (Role::And, _) if is_contiguous_mask(constant) && self.is_bit_field(site, at) => {
                return Role::Field;
            }
            // DAGCombiner loads only the bytes that a product depends on: `narrowed_load.ll`.
            (Role::Mul, _) => target.splits_unaligned_loads() && self.narrows_load(site, constant),
            // DAGCombiner scales an index first, which may wrap the literal away: `wrapping_index.ll`.
            (Role::Add, _) => self.wraps_as_index(site, at, constant),
            // DAGCombiner merges adjacent stores of literals into one: `store_merging.ll`.
            (Role::Stored, _) => self.is_half_of_a_store(site.inst, at),
            // The legalizer makes two calls of a soft `fmuladd`, and a load of the addend would come
            // before both: `soft_addend.ll`.
            (Role::Other, Constant::Float { bits, .. }) => {
                site.operand == 3 && target.calls_library(Arithmetic::Float, bits)
            }
            (Role::Address(access), Constant::Relative { .. }) => {
                // The legalizer splits an unaligned access into bytes, which DAGCombiner shares between
                // loads: `unaligned_fields.ll`.
                let is_unaligned = (1..access.bytes).contains(&self.function[site.inst].align);
                // ARMLoadStoreOpt pairs words, and only plain loads have a short form: `paired_fields.ll`.
                let is_thumb2 = matches!(target.family(), Some(Family::Thumb2 { .. }));
                is_unaligned && target.splits_unaligned_loads()
                    || is_thumb2 && self.has_no_short_form(site, at, access)
            }
            _ => false,
        };
        if is_absorbed { Role::Absorbed } else { role }
    }

    /// The cases that go into a jump table or a bit test need no literal.
    fn mark_tabled_cases(&self, uses: &mut [Use], sites: &[Site]) {
        let (mut switch, mut tabled) = (None, Vec::new());
        for (item, site) in uses.iter_mut().zip(sites) {
            if item.role == Some(Role::Case) && matches!(item.constant, Constant::Relative { .. }) {
                if switch.replace(site.inst) != Some(site.inst) {
                    tabled =
                        switches::tabled(self.function, site.inst, self.target.registers().bits);
                }
                let case = self.function.operands(site.inst)[site.operand].value;
                if tabled.binary_search_by_key(&case, |&it| Value::Int(it)).is_ok() {
                    absorb(item);
                }
            }
        }
    }

    /// Under `minsize`, GlobalMerge gives a module's variables one base: `merged_globals_minsize.ll`.
    fn mark_merged_globals(&self, uses: &mut [Use]) {
        let own_variable = |item: &Use| match item.constant {
            Constant::Symbol { id, .. } if self.module[GlobalId::new(id)].is_own_data => Some(id),
            _ => None,
        };
        let mut variables = uses.iter().filter_map(own_variable);
        if self.function.attributes.min_size
            && variables.next().is_some_and(|first| variables.any(|other| other != first))
        {
            uses.iter_mut().filter(|item| own_variable(item).is_some()).for_each(absorb);
        }
    }

    /// BranchFolding keeps one copy of the tail of blocks that end alike, and so one materialization
    /// of a symbol in those tails: `merged_tails.ll`.
    fn mark_merged_tails(&self, uses: &mut [Use], sites: &[Site]) {
        let tail = |(index, (item, &site)): (usize, (&Use, &Site))| {
            let is_symbol =
                matches!(item.constant, Constant::Symbol { .. } | Constant::Private { .. });
            item.role.filter(|_| is_symbol)?;
            Some(((self.tail_hash(site, item.at)?, item.constant), item.at.block, index))
        };
        let mut tails: Vec<_> = uses.iter().zip(sites).enumerate().filter_map(tail).collect();
        tails.sort_unstable();
        for equal in tails.chunk_by(|(a, ..), (b, ..)| a == b) {
            if equal.iter().any(|&(_, block, _)| block != equal[0].1) {
                equal.iter().for_each(|&(.., index)| absorb(&mut uses[index]));
            }
        }
    }

    /// The instructions of the block from `at` on.
    fn rest(&self, at: Point) -> &[InstId] {
        &self.function.body(BlockId::new(at.block))[at.step..]
    }

    /// The operand of a binary instruction that is not the literal.
    fn other_operand(&self, literal: Site) -> Value {
        self.function.operands(literal.inst)[1 - literal.operand].value
    }

    /// Whether an `and` works on a shifted value, or its result is shifted or tested for zero.
    fn is_bit_field(&self, mask: Site, at: Point) -> bool {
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

    /// Whether a nearby store puts another literal next to this one, so that one wider store can do both.
    fn is_half_of_a_store(&self, store: InstId, at: Point) -> bool {
        let Some((base, offset, size)) = self.stored_literal(store) else { return false };
        let mut others = self.around(at).filter_map(|other| self.stored_literal(other));
        size * 8 < self.target.registers().bits.into()
            && others
                .any(|other| other.0 == base && other.2 == size && other.1.abs_diff(offset) == size)
    }

    /// For a plain store of an integer literal: the base of its address, the offset from that, and its size.
    fn stored_literal(&self, inst: InstId) -> Option<(Value, i64, u64)> {
        let Combiner { module, function, .. } = *self;
        let [value, address] = function.operands(inst) else { return None };
        let is_plain =
            function[inst].opcode == Opcode::Store && !function[inst].flags.has(Flags::ORDERED);
        function.integer(value.value).filter(|_| is_plain)?;
        let origin = Origin::of(module, function, address);
        let (base, offset) = match SymbolAddress::of(module, function, &origin) {
            Some(SymbolAddress { symbol, offset, .. }) => (Value::Global(symbol), offset),
            None => (origin.start.value, origin.bytes()),
        };
        Some((base, offset, module.size_of(value.ty)?))
    }

    /// Whether a load or store stays long whatever its offset: it moves more than a word or a float,
    /// or will be paired with an access of the next or previous word.
    fn has_no_short_form(&self, address: Site, at: Point, access: Access) -> bool {
        let Combiner { function, target, .. } = *self;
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

    /// Whether an add feeds the index of a `getelementptr`, whose scaling makes a wide addend small.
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

    /// A hash of the instructions from a use to the end of its block, if they are few and the block has
    /// one successor. All inputs of one phi count as having the same tail.
    fn tail_hash(&self, site: Site, at: Point) -> Option<u64> {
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
            // Variables are left out, since the allocator may give them the same registers.
            for Operand { value, .. } in function.operands(inst) {
                if matches!(value, Value::Block(_) | Value::Int(_) | Value::Global(_)) {
                    value.hash(&mut hasher);
                }
            }
        }
        Some(hasher.finish())
    }
}
