//! LLVM's code generator. Each rule names the pass that causes it, and the file below `testdata`
//! that shows it.

mod barrier;
mod combines;
mod seed;
mod switches;

use std::cell::OnceCell;

use barrier::Hazards;
use consthoist_target::{Build, Cost, Derivation, Reuse, Role, Target};

use super::{
    BackendModel, BaseValue, Code, Distance, Hiding, Keeps, Length, Occupancy, Odds, Purpose,
};
use crate::estimate::Estimate;
use crate::literal::LiteralCost;
use crate::{Barrier, Constant, Goal, Settings, Site, Tuning, Use, fitted};

pub(super) struct Llc<'t> {
    target: &'t dyn Target,
    goal: Goal,
    tuning: Tuning,
    /// The length of the function.
    steps: f64,
    executed: f64,
    /// Without the code, nothing is combined and no assembly is safe.
    code: Option<Code<'t>>,
    hazards: OnceCell<Hazards>,
}

impl<'t> Llc<'t> {
    pub(super) fn new(
        target: &'t dyn Target,
        settings: &Settings,
        Length { steps, executed }: Length,
        code: Option<Code<'t>>,
    ) -> Llc<'t> {
        let Settings { goal, tuning, .. } = *settings;
        Llc { target, goal, tuning, steps: steps as f64, executed, code, hazards: OnceCell::new() }
    }

    /// How much llc has to combine and to allocate, from 0 to 1.
    fn freedom(&self) -> f64 {
        (self.steps / fitted::SHORT_FUNCTION).min(1.0)
    }

    /// Which of a pair of fitted numbers holds for the target.
    fn by_encoding(&self, pair: [f64; 2]) -> f64 {
        pair[usize::from(self.target.short_registers().is_some())]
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

    fn is_cheap(&self, role: Role, literal: &LiteralCost) -> bool {
        let Cost { bytes, instructions } = literal.total();
        let is_rematerialized =
            || literal.needs().all(|need| self.rematerializes_copies(need.build));
        let is_small = || {
            literal.needs().any(|need| matches!(need.key, Constant::Int { value, .. } if value.abs() < fitted::SMALL_NUMBER))
        };
        match (instructions, role) {
            // CodeGenPrepare gives offsets that are out of reach a common base: `split_offsets.ll`.
            _ if literal.is_field && !literal.is_inline() => self.tuning.doubt > 0.0,
            (_, Role::Address(access)) if literal.is_field => {
                literal.extra <= self.target.offset(access, access.bytes.into()).unwrap_or_default()
            }
            _ if f64::from(bytes) <= fitted::CHEAP_DOUBTS * self.tuning.doubt.max(0.0) => true,
            // DAGCombiner's shifts and adds beat a multiplication: `mul_power_of_two.ll`.
            (_, Role::Mul) if literal.is_inline() => true,
            // It makes much of a small number's bits. Short encodings make those cheap anyway:
            // `small_numbers.ll`.
            (1, _) if is_small() && self.target.short_registers().is_none() => true,
            // It also moves a small minuend into the offsets that follow: `small_minuend.ll`.
            (1, _) => (role == Role::Minuend || self.target.copies(role)) && is_rematerialized(),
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
        shortest + (long - shortest) * self.freedom()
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

    fn rewritten_derivation(&self, base: BaseValue, way: Derivation, role: Role) -> Option<Cost> {
        let Constant::Int { bits, value } = base.constant else { return None };
        let literal = |role, value| {
            Some(LiteralCost::new(self.target, role, Constant::int(value, bits))?.total())
        };
        let cost = match way {
            // DAGCombiner turns an add in which no bit carries into an `or`: `or_without_carries.ll`.
            Derivation::Add(offset)
                if value & i128::from(offset) == 0 && !self.target.restores_add(role) =>
            {
                self.target.derive(Derivation::Add(1), bits)? + literal(Role::Or, offset.into())?
            }
            // It folds the complement back into an addend: `complement_pair_riscv.ll`.
            Derivation::Not if role == Role::Add => literal(role, !value)?,
            _ => return None,
        };
        (self.hide(base, false)?.barrier == Barrier::Plain).then_some(cost)
    }

    fn hide(&self, base: BaseValue, is_spilled: bool) -> Option<Hiding> {
        self.choose_barrier(base, is_spilled)
    }

    /// SelectionDAG puts a literal back into an instruction that can hold it, and folds what is two
    /// steps from one: `repeated_imm32.ll`.
    fn sees_through(&self, hiding: &Hiding, derivation: Derivation, is_inline: bool) -> bool {
        match derivation {
            _ if hiding.barrier != Barrier::Plain => false,
            Derivation::Same => hiding.seed.is_none() && is_inline,
            _ => hiding.seed.is_some(),
        }
    }

    /// DAGCombiner may have found a way to do without an integer, and may merge two fields' accesses.
    /// A linker can no longer merge a string that has moved: `merged_strings.ll`.
    fn doubt(&self, constant: Constant, purpose: Purpose, own_bytes: f64) -> f64 {
        match (purpose, constant) {
            (_, Constant::Private { .. }) => {
                let length = self.code.and_then(|code| code.mergeable.get(&constant));
                length.map_or(0.0, |&length| length as f64 * self.tuning.unmerged_byte)
            }
            (Purpose::Address, Constant::Relative { .. }) => {
                self.tuning.doubt * own_bytes * fitted::FIELDS_MERGED
            }
            (Purpose::Address, _) => 0.0,
            (_, Constant::Symbol { .. }) => {
                self.tuning.doubt * self.freedom() * fitted::SYMBOL_DOUBT
            }
            _ => self.tuning.doubt * self.freedom(),
        }
    }

    /// RegAllocGreedy gives the values that a base displaces longer encodings: `crowded_fields.ll`.
    fn crowding(&self, base: Constant, occupancy: Occupancy) -> f64 {
        let Occupancy { steps, crosses_call, reloads } = occupancy;
        let rent = if let Constant::Relative { .. } = base {
            self.by_encoding(fitted::FIELD_RENT)
        } else {
            0.0
        };
        // With a high register, a push and each pop are long. The machines that pair words have those.
        let push = if crosses_call && self.target.pairs_words() { fitted::LONG_PUSH } else { 0.0 };
        // MachineOutliner finds fewer repeats where registers stand for symbols: `builds/outlined.c`.
        let is_outlined = self.code.is_some_and(|code| code.function.attributes.min_size);
        let repeats = match base {
            Constant::Symbol { .. } if is_outlined => steps.saturating_sub(fitted::REPEATS_AFTER),
            _ => 0,
        };
        let bytes = rent * (steps as f64).sqrt()
            + fitted::OUTLINING_LOST * repeats as f64
            + push
            + self.by_encoding(fitted::RELOAD_DOUBT) * reloads as f64;
        self.tuning.doubt.max(0.0) * bytes
    }

    /// Taking the last register risks a spill in a loop, which costs few bytes but much time.
    fn spare_registers(&self) -> i32 {
        self.tuning.spare_registers.saturating_add((self.goal == Goal::Speed).into())
    }

    fn weigh(&self, Estimate { bytes, executed }: Estimate) -> f64 {
        if self.goal == Goal::Speed {
            bytes + executed * self.tuning.instruction_bytes
        } else {
            bytes
        }
    }

    /// There is too little speed to gain to pay for it in bytes, or to risk for a few.
    fn base_pays(&self, saving: Estimate) -> bool {
        let doubts = if self.goal == Goal::Speed { fitted::SPEED_DOUBTS } else { 0.0 };
        saving.bytes > 0.0 && self.weigh(saving) > doubts * self.tuning.doubt * self.freedom()
    }

    /// A share of the time must buy a far greater share of the bytes, and a branch that was guessed to
    /// be rare may be the usual one. The one add for a pointer's fields rests on no such guess.
    fn is_too_slow(
        &self,
        base: Constant,
        saving: Estimate,
        Odds { chance, in_loop }: Odds,
    ) -> bool {
        let is_plain_add = matches!(base, Constant::Relative { .. }) && !in_loop;
        if self.goal == Goal::Size || is_plain_add || chance < fitted::COLD {
            return false;
        }
        let slowdown = -saving.executed / chance.min(1.0).sqrt() / self.executed;
        let price = self.tuning.instruction_bytes * fitted::SLOWDOWN[usize::from(in_loop)];
        saving.bytes / self.steps <= slowdown * price * self.freedom()
    }

    /// Any change makes RegAllocGreedy decide anew, which moves the size by chance. Estimated
    /// frequencies are too rough for speed to make up for doubtful bytes.
    fn plan_pays(&self, saving: Estimate) -> bool {
        let spread = self.steps.sqrt().max(self.steps / fitted::LONG_FUNCTION.sqrt());
        self.weigh(saving).min(saving.bytes) > self.tuning.margin * spread - fitted::MARGIN_WAIVED
    }
}
