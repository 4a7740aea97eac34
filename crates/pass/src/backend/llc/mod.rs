//! LLVM's code generator. Each rule names the pass that causes it, and the file below `testdata`
//! that shows it.

mod barrier;
mod combines;
mod switches;

use std::cell::OnceCell;

use barrier::Hazards;
pub(super) use barrier::OwnRegisters;
use consthoist_target::{Build, Cost, Derivation, Family, Reuse, Role, Target};

use super::{BackendModel, BaseValue, Code, Distance, Keeps, Odds};
use crate::estimate::Estimate;
use crate::kind::{LiteralCost, Need, Root, Term};
use crate::{Barrier, Goal, Settings, Site, Tuning, Use, fitted};

pub(super) struct Llc<'t> {
    target: &'t dyn Target,
    goal: Goal,
    tuning: Tuning,
    /// The length of the function.
    steps: f64,
    /// Without the code, nothing is combined and no assembly is safe.
    code: Option<Code<'t>>,
    hazards: OnceCell<Hazards>,
}

impl<'t> Llc<'t> {
    pub(super) fn new(
        target: &'t dyn Target,
        &Settings { goal, tuning, .. }: &Settings,
        steps: usize,
        code: Option<Code<'t>>,
    ) -> Llc<'t> {
        Llc { target, goal, tuning, steps: steps as f64, code, hazards: OnceCell::new() }
    }

    /// From 0 for the shortest function, whose code can be foreseen, to 1 for a long one.
    fn uncertainty(&self) -> f64 {
        (self.steps / fitted::SHORT_FUNCTION).min(1.0)
    }

    /// Estimated frequencies are too rough for speed to make up for bytes.
    fn credit(&self, saving: Estimate) -> f64 {
        saving.weigh(self.instruction_bytes()).min(saving.bytes)
    }

    /// Any change makes RegAllocGreedy decide anew, which moves the size by chance.
    fn margin(&self) -> f64 {
        self.tuning.margin * self.steps.sqrt() - fitted::MARGIN_WAIVED
    }

    /// A share of the time must buy a far greater share of the bytes, and a branch that was guessed to
    /// be rare may be the usual one. The one add for a variable rests on no such guess.
    fn is_too_slow(
        &self,
        root: Root,
        saving: Estimate,
        Odds { chance, in_loop, executed }: Odds,
    ) -> bool {
        let is_plain_add = matches!(root, Root::Field(_) | Root::Case(_)) && !in_loop;
        if self.goal == Goal::Size || is_plain_add {
            return false;
        }
        let slowdown = -saving.executed / chance.min(1.0).sqrt() / executed;
        let price = self.tuning.instruction_bytes * fitted::SLOWDOWN[usize::from(in_loop)];
        saving.bytes / self.steps <= slowdown * price * self.uncertainty()
    }
}

impl BackendModel for Llc<'_> {
    fn combine(&self, uses: &mut [Use], sites: &[Site]) {
        if let Some(Code { module, function, .. }) = self.code {
            combines::mark(module, function, self.target, uses, sites);
        }
    }

    fn moves_data(&self) -> bool {
        true
    }

    fn is_cheap(&self, root: Root, role: Role, literal: &LiteralCost) -> bool {
        let Cost { bytes, instructions } = literal.total();
        let is_rematerialized =
            || literal.needs().all(|need| self.rematerializes_copies(need.build));
        let is_small = |Need { key, .. }: &Need| {
            matches!(key.root, Root::Integer(_)) && key.offset.abs() < fitted::SMALL_NUMBER
        };
        match (instructions, role) {
            (_, Role::Address(access)) if matches!(root, Root::Field(_)) => {
                match literal.is_inline() {
                    true => {
                        literal.extra
                            <= self.target.offset(access, access.bytes.into()).unwrap_or_default()
                    }
                    // CodeGenPrepare gives offsets that are out of reach a common base: `split_offsets.ll`.
                    false => self.tuning.doubt > 0.0,
                }
            }
            _ if bytes == 0 => true,
            // DAGCombiner's shifts and adds beat a multiplication: `mul_power_of_two.ll`.
            (_, Role::Mul) if literal.is_inline() => true,
            // It simplifies the users of a small number, which pays more than sharing it: `small_numbers.ll`.
            (1, _) if self.tuning.doubt > 0.0 && literal.needs().any(is_small) => true,
            (1, _) => self.target.copies(role) && is_rematerialized(),
            _ => false,
        }
    }

    /// MachineLICM: `opaque_select_loop.ll`.
    fn lifts(&self) -> bool {
        true
    }

    /// RegisterCoalescer, for what is as cheap as a move: `call_arguments.ll`.
    fn rematerializes_copies(&self, build: Build) -> bool {
        build.reuse == Reuse::Repeat
    }

    /// RegisterCoalescer does without more of them the shorter the function is: `return_codes.ll`.
    fn assignments_copied(&self) -> f64 {
        let [shortest, long] = fitted::ASSIGNMENTS_COPIED;
        shortest + (long - shortest) * self.uncertainty()
    }

    /// SelectionDAG shares within a block. MachineCSE shares further down what is one instruction to
    /// it, unless that is cheap or only copied: `sibling_blocks.ll`, `compare_chain.ll`.
    fn keeps(&self, build: Build, is_copied: bool, distance: Distance) -> Keeps {
        match (build.reuse, distance) {
            (Reuse::Spill, Distance::SameBlock) => Keeps::Always,
            (_, Distance::SameBlock) => Keeps::WhileFree,
            _ if !self.tuning.shares_across_blocks => Keeps::Never,
            (Reuse::Repeat, Distance::NextBlock) => Keeps::WhileFree,
            (Reuse::Rebuild, _) if !is_copied => Keeps::WhileFree,
            _ => Keeps::Never,
        }
    }

    /// DAGCombiner turns the add into a subtraction: `negated_pair.ll`.
    fn folds(&self, role: Role, derivation: Derivation) -> bool {
        (role, derivation) == (Role::Add, Derivation::Negate)
    }

    fn rewritten_derivation(&self, base: &BaseValue, way: Derivation, role: Role) -> Option<Cost> {
        let Term { root: root @ Root::Integer(_), offset: value } = base.term else { return None };
        let literal = |role, value| Some(root.plus(value).literal(self.target, role)?.total());
        let keeps_or = || match self.target.family() {
            Some(Family::AArch64) => !matches!(role, Role::Address(_)),
            family => family == Some(Family::SystemZ),
        };
        let cost = match way {
            // DAGCombiner turns an add in which no bit carries into an `or`: `or_without_carries.ll`.
            Derivation::Add(offset) if value & i128::from(offset) == 0 && keeps_or() => {
                self.target.derive(Derivation::Add(1), root.kind().bits())?
                    + literal(Role::Or, offset.into())?
            }
            // It folds the complement back into an addend: `complement_pair_riscv.ll`.
            Derivation::Not if role == Role::Add => literal(role, !value)?,
            _ => return None,
        };
        (self.hide(base, false)? == Barrier::Plain).then_some(cost)
    }

    fn hide(&self, base: &BaseValue, is_spilled: bool) -> Option<Barrier> {
        self.choose_barrier(base, is_spilled)
    }

    /// SelectionDAG sees a literal behind a cast: `repeated_imm32.ll`.
    fn sees_through(&self, root: Root, barrier: Barrier, derivation: Derivation) -> bool {
        (barrier, derivation) == (Barrier::Plain, Derivation::Same)
            && !matches!(root, Root::Case(_))
    }

    fn doubt(&self, root: Root, role: Role, own_bytes: f64) -> f64 {
        let [low, usual, high] = fitted::DOUBT_SHARES.map(|share| share * self.uncertainty());
        let share = match (root, role) {
            // DAGCombiner may merge two fields' accesses.
            (Root::Field(_), Role::Address(_)) => own_bytes * fitted::FIELDS_MERGED,
            (Root::String(_), _) | (_, Role::Address(_)) => 0.0,
            // It has many ways to do without a mask, and BranchFolding merges calls that pass one symbol.
            (_, Role::And | Role::Or | Role::Xor | Role::Field) | (Root::Symbol(_), _) => high,
            (Root::Integer(_), Role::Add | Role::Minuend | Role::Mul | Role::Argument)
            | (Root::Float(_), _) => low,
            _ => usual,
        };
        self.tuning.doubt * share
    }

    fn crowding(&self, root: Root, steps: usize) -> f64 {
        let bytes = match root {
            // RegAllocGreedy gives the values that the base displaces longer encodings: `crowded_fields.ll`.
            Root::Field(_) | Root::Case(_) => fitted::DISPLACEMENT * (steps as f64).sqrt(),
            // MachineOutliner finds fewer repeats where registers stand for symbols: `builds/outlined.c`.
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

    fn instruction_bytes(&self) -> f64 {
        if self.goal == Goal::Speed { self.tuning.instruction_bytes } else { 0.0 }
    }

    /// There is too little speed to gain to pay for it in bytes.
    fn base_pays(&self, root: Root, mut gain: Estimate, cost: Estimate, odds: Odds) -> bool {
        if odds.in_loop {
            gain.executed = gain.executed.min(0.0);
        }
        let saving = gain - cost;
        self.credit(saving) > 0.0 && !self.is_too_slow(root, saving, odds)
    }

    fn misses_margin(&self, saving: Estimate) -> Option<(f64, f64)> {
        Some((self.credit(saving), self.margin())).filter(|(saved, margin)| saved <= margin)
    }

    fn least_bytes(&self) -> Option<f64> {
        (self.tuning.doubt >= 0.0).then(|| self.margin())
    }
}
