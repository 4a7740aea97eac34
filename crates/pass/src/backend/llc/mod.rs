//! The model of LLVM's code generator. Each rule names the LLVM pass that causes it, and the file
//! below `testdata` that shows it.

mod barrier;
mod code;
mod combines;
mod switches;

use barrier::BarrierChooser;
pub(crate) use code::{Code, ModuleCache};
use consthoist_target::{Access, Build, Cost, Derivation, Family, Reuse, Role, Target};

use super::model::{BackendModel, BaseValue, Distance, Hotness, Retention};
use crate::kind::{self, LiteralCost, RegisterNeed};
use crate::term::{Root, Term};
use crate::weighted_cost::WeightedCost;
use crate::{Barrier, Goal, Settings, Site, Tuning, Use, fitted};

pub(super) struct Llc<'t> {
    target: &'t dyn Target,
    goal: Goal,
    tuning: Tuning,
    /// How many instructions the function has.
    steps: f64,
    /// From 0 for the shortest function, whose machine code is easy to predict, to 1 for a long one.
    uncertainty: f64,
    code: Option<Code<'t>>,
    barriers: BarrierChooser<'t>,
}

impl<'t> Llc<'t> {
    pub(super) fn new(
        target: &'t dyn Target,
        &Settings { goal, tuning, .. }: &Settings,
        steps: usize,
        code: Option<Code<'t>>,
    ) -> Llc<'t> {
        let steps = steps as f64;
        let uncertainty = (steps / fitted::SHORT_FUNCTION).min(1.0);
        let barriers = BarrierChooser::new(target, tuning, steps >= fitted::SHORT_FUNCTION, code);
        Llc { target, goal, tuning, steps, uncertainty, code, barriers }
    }

    /// Whether a base slows the function down by too much for the bytes that it saves. Each percent of
    /// time must buy several percent of size. A rare block counts as hotter than it was estimated to
    /// be, since the estimate may be wrong.
    fn is_too_slow(&self, root: Root, saving: WeightedCost, hotness: Hotness) -> bool {
        let Hotness { probability, is_in_loop, function_instructions } = hotness;
        // The base of fields or cases is one add, which costs next to nothing outside loops.
        let is_one_add = matches!(root, Root::Field(_) | Root::Case(_)) && !is_in_loop;
        if self.goal == Goal::Size || is_one_add {
            return false;
        }
        let slowdown = -saving.executed / probability.min(1.0).sqrt() / function_instructions;
        let price = self.tuning.instruction_bytes * fitted::SLOWDOWN[usize::from(is_in_loop)];
        saving.bytes / self.steps <= slowdown * price * self.uncertainty
    }

    /// Whether the offset of a field is as good as any that a base could give it.
    fn is_cheap_field(&self, access: Access, literal: &LiteralCost) -> bool {
        if literal.is_immediate() {
            literal.extra <= self.target.offset(access, access.bytes.into()).unwrap_or_default()
        } else {
            // CodeGenPrepare gives offsets that are out of reach a common base: `split_offsets.ll`.
            self.tuning.doubt > 0.0
        }
    }
}

impl BackendModel for Llc<'_> {
    fn mark_combined(&self, uses: &mut [Use], sites: &[Site]) {
        if let Some(Code { module, function, .. }) =
            self.code.filter(|_| self.tuning.predicts_combines)
        {
            combines::mark(module, function, self.target, uses, sites);
        }
    }

    fn is_cheap(&self, root: Root, role: Role, literal: &LiteralCost) -> bool {
        let Cost { bytes, instructions } = literal.total();
        let is_rematerialized =
            || literal.needs().all(|need| self.rematerializes_copies(need.build));
        let is_small = |RegisterNeed { value, .. }: &RegisterNeed| {
            matches!(value.root, Root::Integer(_)) && value.offset.abs() < fitted::SMALL_NUMBER
        };
        match (instructions, role) {
            (_, Role::Address(access)) if matches!(root, Root::Field(_)) => {
                self.is_cheap_field(access, literal)
            }
            _ if bytes == 0 => true,
            // DAGCombiner's shifts and adds beat a multiplication: `mul_power_of_two.ll`.
            (_, Role::Mul) if literal.is_immediate() => true,
            // It simplifies the users of a small number, which pays more than sharing it: `small_numbers.ll`.
            (1, _) if self.tuning.doubt > 0.0 && literal.needs().any(is_small) => true,
            (1, _) => self.target.copies(role) && is_rematerialized(),
            _ => false,
        }
    }

    /// MachineLICM: `opaque_select_loop.ll`.
    fn lifts_out_of_loops(&self) -> bool {
        true
    }

    /// SelectionDAG shares a value within a block. MachineCSE shares it further down if it is one
    /// machine instruction, unless it is cheap or only copied: `sibling_blocks.ll`, `compare_chain.ll`.
    fn retention(&self, build: Build, is_copied: bool, distance: Distance) -> Retention {
        match (build.reuse, distance) {
            (Reuse::Spill, Distance::SameBlock) => Retention::Always,
            (_, Distance::SameBlock) => Retention::WhileRegisterIsFree,
            _ if !self.tuning.shares_across_blocks => Retention::Never,
            (Reuse::Repeat, Distance::NextBlock) => Retention::WhileRegisterIsFree,
            (Reuse::Rebuild, _) if !is_copied => Retention::WhileRegisterIsFree,
            _ => Retention::Never,
        }
    }

    /// RegisterCoalescer does so for what is as cheap as a move: `call_arguments.ll`.
    fn rematerializes_copies(&self, build: Build) -> bool {
        build.reuse == Reuse::Repeat
    }

    fn allows_moving_data(&self) -> bool {
        true
    }

    fn barrier(&self, base: &BaseValue, is_spilled: bool) -> Option<Barrier> {
        self.barriers.choose(base, is_spilled)
    }

    /// SelectionDAG sees a literal behind a cast: `repeated_imm32.ll`.
    fn sees_through(&self, root: Root, barrier: Barrier, derivation: Derivation) -> bool {
        (barrier, derivation) == (Barrier::Plain, Derivation::Same)
            && !matches!(root, Root::Case(_))
    }

    /// DAGCombiner turns the add of a negated value into a subtraction: `negated_pair.ll`.
    fn folds_derivation(&self, role: Role, derivation: Derivation) -> bool {
        (role, derivation) == (Role::Add, Derivation::Negate)
    }

    fn rewritten_derivation(&self, base: &BaseValue, how: Derivation, role: Role) -> Option<Cost> {
        let Term { root: root @ Root::Integer(_), offset: value } = base.term else { return None };
        let literal =
            |role, value| Some(kind::literal_cost(self.target, &root.plus(value), role)?.total());
        let keeps_or = || match self.target.family() {
            Some(Family::AArch64) => !matches!(role, Role::Address(_)),
            family => family == Some(Family::SystemZ),
        };
        let cost = match how {
            // DAGCombiner turns an add in which no bit carries into an `or`: `or_without_carries.ll`.
            Derivation::Add(offset) if value & i128::from(offset) == 0 && keeps_or() => {
                self.target.derive(Derivation::Add(1), root.bits())?
                    + literal(Role::Or, offset.into())?
            }
            // DAGCombiner folds a complement back into an addend: `complement_pair_riscv.ll`.
            Derivation::Not if role == Role::Add => literal(role, !value)?,
            _ => return None,
        };
        (self.barrier(base, false)? == Barrier::Plain).then_some(cost)
    }

    /// RegisterCoalescer removes more copies the shorter the function is: `return_codes.ll`.
    fn assignments_copied(&self) -> f64 {
        let [shortest, long] = fitted::ASSIGNMENTS_COPIED;
        shortest + (long - shortest) * self.uncertainty
    }

    fn crowding_cost(&self, root: Root, steps: usize) -> f64 {
        let bytes = match root {
            // RegAllocGreedy gives the values that the base displaces longer encodings: `crowded_fields.ll`.
            Root::Field(_) | Root::Case(_) => fitted::DISPLACEMENT * (steps as f64).sqrt(),
            // MachineOutliner finds fewer repeats where registers stand for constants: `builds/outlined.c`.
            _ if self.code.is_some_and(|code| code.function.attributes.min_size) => {
                fitted::OUTLINING_LOST * steps.saturating_sub(fitted::REPEATS_AFTER) as f64
            }
            _ => 0.0,
        };
        self.tuning.doubt.max(0.0) * bytes
    }

    /// Taking the last register risks a spill in a loop, which costs few bytes but much time.
    fn spare_registers(&self) -> i32 {
        self.tuning.spare_registers.saturating_add((self.goal == Goal::Speed).into())
    }

    fn doubt(&self, root: Root, role: Role, immediate_bytes: f64) -> f64 {
        let [low, usual, high] = fitted::DOUBT_FACTORS.map(|factor| factor * self.uncertainty);
        let factor = match (root, role) {
            // DAGCombiner may merge the accesses of two fields into one.
            (Root::Field(_), Role::Address(_)) => immediate_bytes * fitted::FIELDS_MERGED,
            (Root::String(_), _) | (_, Role::Address(_)) => 0.0,
            // DAGCombiner has many ways to avoid a mask, and BranchFolding merges calls that pass one symbol.
            (_, Role::And | Role::Or | Role::Xor | Role::Field) | (Root::Symbol(_), _) => high,
            (Root::Integer(_), Role::Add | Role::Minuend | Role::Mul | Role::Argument)
            | (Root::Float(_), _) => low,
            _ => usual,
        };
        self.tuning.doubt * factor
    }

    fn instruction_bytes(&self) -> f64 {
        if self.goal == Goal::Speed { self.tuning.instruction_bytes } else { 0.0 }
    }

    /// Estimated block frequencies are too rough to pay bytes on their word.
    fn trades_bytes_for_speed(&self) -> bool {
        false
    }

    fn base_pays(
        &self,
        root: Root,
        mut gain: WeightedCost,
        cost: WeightedCost,
        hotness: Hotness,
    ) -> bool {
        // MachineLICM may lift the materializations that a base in a loop replaces, so executing fewer
        // of those is not counted on.
        if hotness.is_in_loop {
            gain.executed = gain.executed.min(0.0);
        }
        let saving = gain - cost;
        self.credit(saving) > 0.0 && !self.is_too_slow(root, saving, hotness)
    }

    /// Any change makes RegAllocGreedy decide anew, which moves the function's size by chance. In Arm
    /// mode IfConverter then decides anew too, which blocks to predicate: `predicated_returns.ll`.
    fn margin(&self) -> Option<f64> {
        let is_predicated = self.target.family() == Some(Family::Arm);
        let factor = if is_predicated { fitted::PREDICATED_MARGIN } else { 1.0 };
        Some(self.tuning.margin * factor * self.steps.sqrt())
    }
}
