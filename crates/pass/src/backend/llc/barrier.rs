//! Chooses how each base is hidden from llc.
//!
//! A `bitcast` holds only against instruction selection, but lets llc know the base's bits and
//! rematerialize it. Empty assembly holds against everything.

use consthoist_ir::{InstId, Module, Opcode};
use consthoist_target::{Family, Reuse, Target, for_triple};

use super::Llc;
use crate::backend::{BaseValue, Code};
use crate::kind::Root;
use crate::{Barrier, Barriers, fitted};

/// What the code of a function means for barriers.
#[derive(Clone, Copy, Default)]
pub(super) struct Hazards {
    /// A collector could not follow a pointer into assembly, and WinEHPrepare deletes a call in a
    /// handler that does not name it: `no_assembly.ll`.
    allows_assembly: bool,
    /// What assembly may ask for under the module's own triple, which need not be that of the target
    /// that we plan for: `other_triple.ll`.
    registers: Option<OwnRegisters>,
}

#[derive(Clone, Copy)]
pub(in crate::backend) struct OwnRegisters {
    bits: u32,
    short_constraint: Option<&'static str>,
}

impl OwnRegisters {
    fn of(module: &Module) -> Option<OwnRegisters> {
        /// A constraint is understood whether or not its short encodings are turned on.
        const SHORT_ENCODINGS: &str = "+c,+thumb2,+thumb-mode";
        let target = for_triple(&module.triple()?, "", SHORT_ENCODINGS).ok();
        let bits = target.as_ref().map(|it| it.registers().bits).or(module.pointer_bits());
        let short_constraint = target.and_then(|it| short_constraint(&*it));
        Some(OwnRegisters { bits: bits.unwrap_or(32), short_constraint })
    }
}

/// How inline assembly asks for a register that short encodings can name.
fn short_constraint(target: &dyn Target) -> Option<&'static str> {
    match target.short_registers().and(target.family())? {
        Family::RiscV => Some("^cr"),
        Family::Thumb2 { .. } => Some("l"),
        _ => None,
    }
}

impl Hazards {
    fn of(Code { module, function, memo }: Code<'_>) -> Hazards {
        let is_funclet =
            |inst: InstId| matches!(function[inst].opcode, Opcode::CatchPad | Opcode::CleanupPad);
        Hazards {
            allows_assembly: !function.attributes.has_collector
                && !function.insts().any(is_funclet),
            registers: *memo.own_registers.get_or_init(|| OwnRegisters::of(module)),
        }
    }
}

impl Llc<'_> {
    fn hazards(&self) -> Hazards {
        *self.hazards.get_or_init(|| self.code.map(Hazards::of).unwrap_or_default())
    }

    pub(super) fn choose_barrier(&self, base: &BaseValue, is_spilled: bool) -> Option<Barrier> {
        // RegAllocGreedy rematerializes a constant where it would spill a value: `kept_on_the_stack.ll`.
        let is_rebuilt = is_spilled && base.build.reuse != Reuse::Spill;
        // RISCVISelDAGToDAG moves a final `addi` into the users' offsets: `mmio_mid_page.ll`.
        let is_taken_apart = base.is_address && base.build.via.is_some();
        let prefers_assembly = match self.tuning.barriers {
            Barriers::Predicted => is_rebuilt || is_taken_apart || self.is_long_lived(base),
            Barriers::Plain => false,
            Barriers::Assembly => true,
        };
        match base.term.root {
            Root::Case(_) => (!is_spilled).then_some(Barrier::Plain),
            // CodeGenPrepare adds the offsets up again: `byte_fields_thumb2.ll`. Reloading the base
            // would cost as much as it saves.
            Root::Field(_) => self.assembly(base).filter(|_| !is_spilled),
            Root::Symbol(_) if base.term.offset != 0 => self.assembly(base),
            Root::Float(_) => self.assembly(base),
            _ if self.folds_casts() => self.assembly(base),
            _ => {
                let assembly = prefers_assembly.then(|| self.assembly(base)).flatten();
                assembly.or((!is_rebuilt).then_some(Barrier::Plain))
            }
        }
    }

    /// MVEGatherScatterLowering simplifies every function, and so does EarlyCSE for PowerPC: `mve.ll`,
    /// `powerpc.ll`.
    fn folds_casts(&self) -> bool {
        matches!(self.target.family(), Some(Family::PowerPc | Family::Thumb2 { has_mve: true }))
    }

    /// Whether RegAllocGreedy is likely to rematerialize the base at more cost than keeping it has. On
    /// 32-bit machines an integer is cheap enough for that to help: `symbol_siblings.ll`.
    fn is_long_lived(&self, base: &BaseValue) -> bool {
        let is_long = base.is_address || self.steps >= fitted::SHORT_FUNCTION;
        !matches!(base.term.root, Root::Integer(_)) || self.target.registers().bits == 64 && is_long
    }

    fn assembly(&self, base: &BaseValue) -> Option<Barrier> {
        /// The first version of LLVM that has RISC-V's `^cr`.
        const LONG_CONSTRAINTS: u32 = 20;
        let (register_bits, own) = (self.target.registers().bits, self.hazards().registers);
        let fits = match base.term.root {
            Root::Integer(_) => {
                let bits = base.term.kind().bits();
                (bits == 32 || bits == 64 && register_bits == 64)
                    && own.is_none_or(|it| bits <= it.bits)
            }
            _ => true,
        };
        let is_known = |&class: &&str| {
            let version = self.code.and_then(|code| code.module.writer_version());
            own.is_none_or(|it| it.short_constraint == Some(class))
                && (class.len() == 1 || version >= Some(LONG_CONSTRAINTS))
        };
        // Only a base in a short register makes its loads and stores short.
        let wants_short = (base.is_address || matches!(base.term.root, Root::Float(_)))
            && self.tuning.short_registers;
        let class = short_constraint(self.target).filter(|_| wants_short).filter(is_known);
        (fits && self.hazards().allows_assembly).then_some(Barrier::Assembly(class.unwrap_or("r")))
    }
}
