//! Finds the literals that llc combines with neighbouring code. Hiding them would undo that.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash, Hasher};

use consthoist_ir::{
    self as ir, Addend, BlockId, Flags, Function, GlobalId, InstId, Module, Opcode, Type, Value,
};
use consthoist_target::{Access, Arithmetic, Family, Role, Target};

use super::switches;
use crate::fitted::{NEARBY, UNROLL_ZEROS};
use crate::kind::symbol::Address;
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
    let context = Context {
        module,
        function,
        register_bits: target.registers().bits,
        is_read: OnceCell::new(),
    };
    let is_risc_v = target.family() == Some(Family::RiscV);
    let (mut tails, mut tabled) = (Vec::new(), (None, Vec::new()));
    for (index, (item, &site)) in uses.iter_mut().zip(sites).enumerate() {
        let (Use { at, constant, .. }, Some(role)) = (*item, item.role) else { continue };
        item.role = Some(match role {
            // LoopStrengthReduce: `rounded_count.ll`.
            Role::And if context.rounds_down(site, constant) => Role::Absorbed,
            // DAGCombiner, in the next five: `bit_fields.ll`.
            Role::And if is_run(constant) && context.is_field(site, at) => Role::Field,
            // `narrowed_load.ll`.
            Role::Mul
                if target.splits_unaligned_loads() && context.narrows_load(site, constant) =>
            {
                Role::Absorbed
            }
            // `saturation.ll`.
            Role::Other if target.saturates() && context.is_saturation(site, constant) => {
                Role::Absorbed
            }
            // It does without some factors, and works out a product of literals: `simple_factors.ll`.
            _ if context.is_simplified(site, constant) => Role::Absorbed,
            // The legalizer makes two calls of a soft `fmuladd`, and a load would come before both: `soft_addend.ll`.
            Role::Other
                if site.operand == 3
                    && matches!(constant, Constant::Float { bits, .. } if target.calls_library(Arithmetic::Float, bits)) =>
            {
                Role::Absorbed
            }
            // `store_merging.ll`.
            Role::Stored if context.is_half_of_a_store(site.inst, at) => Role::Absorbed,
            // A comparison that is wanted as a number is a subtraction: `compare_as_number.ll`.
            Role::Compare(_) if context.is_extended(site.inst, at) => Role::Add,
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
            // RISC-V has no short store of the zero register: `stored_zeros.ll`.
            Role::Address(access)
                if is_risc_v
                    && context.stores_zero(site.inst)
                    && matches!(constant, Constant::Relative { offset, .. } if target.offset(access, offset).is_some()) =>
            {
                Role::Absorbed
            }
            // OptimizePHIs: `dead_phi.ll`.
            Role::Assigned
                if function[site.inst].opcode == Opcode::Phi && !context.is_read(site.inst) =>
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
    // What another object may define comes from the GOT, whose entry MachineCSE shares: `got.ll`.
    let global = |item: &Use| match item.constant {
        Constant::Symbol { id, .. } => Some((id, &module[GlobalId::new(id)])),
        _ => None,
    };
    let mut data =
        uses.iter().filter_map(global).filter(|(_, it)| it.is_own_data).map(|(id, _)| id);
    let is_merged =
        function.attributes.min_size && data.next().is_some_and(|first| data.any(|id| id != first));
    for item in uses.iter_mut().filter(|item| item.role.is_some()) {
        if global(item).is_some_and(|(_, it)| {
            is_merged && it.is_own_data || module.is_position_independent() && !it.is_local
        }) {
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
    /// Whether another instruction reads each one.
    is_read: OnceCell<Vec<bool>>,
}

impl Context<'_> {
    /// The instructions of the block from `at` on.
    fn rest(&self, at: Point) -> &[InstId] {
        &self.function.body(BlockId::new(at.block))[at.step..]
    }

    fn is_read(&self, inst: InstId) -> bool {
        let function = self.function;
        let find = || {
            let mut is_read = vec![false; function.inst_bound()];
            for user in function.insts() {
                let inputs =
                    function.operands(user).iter().filter_map(|it| function.definition(it.value));
                inputs.for_each(|(input, _)| is_read[input.index()] |= input != user);
            }
            is_read
        };
        // Most phis are read in their own block.
        let reads = |&user: &InstId| {
            user != inst && function.operands(user).iter().any(|it| it.value == inst.into())
        };
        function.body(function[inst].block).iter().take(2 * NEARBY).any(reads)
            || self.is_read.get_or_init(find)[inst.index()]
    }

    fn stores_zero(&self, inst: InstId) -> bool {
        self.function[inst].opcode == Opcode::Store
            && match self.function.operands(inst)[0].value {
                Value::Const(id) => self.function[id] == ir::Constant::Zero,
                value => value == Value::Int(0),
            }
    }

    /// What a binary instruction has besides its literal.
    fn other_operand(&self, literal: Site) -> Value {
        self.function.operands(literal.inst)[1 - literal.operand].value
    }

    /// Whether the next instruction widens the result of `inst`.
    fn is_extended(&self, inst: InstId, at: Point) -> bool {
        self.rest(at).get(1).is_some_and(|&next| {
            matches!(self.function[next].opcode, Opcode::ZExt | Opcode::SExt)
                && self.function.operands(next)[0].value == Value::Inst(inst)
        })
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

    /// Whether a mask rounds a count down, as before an unrolled loop. llc knows that the upper bits are
    /// clear already, and needs to see the lower ones to simplify the loop.
    fn rounds_down(&self, mask: Site, constant: Constant) -> bool {
        let Constant::Int { value, .. } = constant else { return false };
        let masked = self.function.definition(self.other_operand(mask));
        is_run(constant)
            && (1..=UNROLL_ZEROS).contains(&value.trailing_zeros())
            && masked.is_none_or(|(_, inst)| inst.opcode != Opcode::Shl)
    }

    /// Whether a signed minimum or maximum keeps a value within some number of bits.
    fn is_saturation(&self, bound: Site, constant: Constant) -> bool {
        let Constant::Int { value, .. } = constant else { return false };
        let name = self.module.intrinsic(self.function, bound.inst).unwrap_or_default();
        name.starts_with(b"smin.") && value.wrapping_add(1).count_ones() == 1
            || name.starts_with(b"smax.") && value.wrapping_neg().count_ones() == 1
    }

    /// Whether floating-point arithmetic has a factor of 1 or 2 of either sign, or two literal factors.
    /// With fast-math flags, a term of 1 may be multiplied out too.
    fn is_simplified(&self, site: Site, constant: Constant) -> bool {
        let Constant::Float { bits, value } = constant else { return false };
        let (inst, operands) = (&self.function[site.inst], self.function.operands(site.inst));
        let factors = match inst.opcode {
            Opcode::FMul => 0..2,
            _ if self.module.intrinsic(self.function, site.inst).is_some() => 1..3,
            _ => 0..0,
        };
        let size =
            if bits == 32 { f32::from_bits(value as u32).into() } else { f64::from_bits(value) }
                .abs();
        if !factors.contains(&site.operand) {
            let is_term = matches!(inst.opcode, Opcode::FAdd | Opcode::FSub);
            return size == 1.0 && is_term && inst.flags != Flags::NONE;
        }
        let mut factors = operands.get(factors).into_iter().flatten();
        size == 1.0 || size == 2.0 || factors.all(|it| matches!(it.value, Value::Const(_)))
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
        size * 8 < self.register_bits.into()
            && others
                .any(|other| other.0 == base && other.2 == size && other.1.abs_diff(offset) == size)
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
        let extends_sign = || {
            self.rest(at).iter().take(NEARBY).any(|&user| {
                function[user].opcode == Opcode::SExt
                    && function.operands(user)[0].value == Value::Inst(address.inst)
            })
        };
        is_float || if access.bytes < 4 { extends_sign() } else { access.bytes > 4 || is_paired() }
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

    /// The base, offset and size of a plain store of an integer literal.
    fn stored_literal(&self, inst: InstId) -> Option<(Value, i64, u64)> {
        let [value, address] = self.function.operands(inst) else { return None };
        let is_plain = self.function[inst].opcode == Opcode::Store
            && !self.function[inst].flags.has(Flags::ORDERED);
        self.function.integer(value.value).filter(|_| is_plain)?;
        let origin = Origin::of(self.module, self.function, address);
        let (base, offset) = match Address::of(self.module, self.function, &origin) {
            Some(Address { symbol, offset, .. }) => (Value::Global(symbol), offset),
            None => (origin.start.value, origin.bytes()),
        };
        Some((base, offset, self.module.size_of(value.ty)?))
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
                    Value::Int(_) | Value::Global(_) if inst != site.inst => {
                        operand.value.hash(&mut hasher)
                    }
                    _ => {}
                }
            }
        }
        Some(hasher.finish())
    }
}
