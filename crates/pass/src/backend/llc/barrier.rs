//! Chooses how each base is hidden from llc.
//!
//! A `bitcast` stops only instruction selection from folding the base. llc still knows the base's
//! bits, and may rematerialize it. Empty inline assembly hides the base from every pass.

use std::cell::OnceCell;

use consthoist_target::{Family, Reuse, Target};

use super::code::{Code, short_constraint};
use crate::backend::model::BaseValue;
use crate::term::{Integer, Root};
use crate::{Barrier, Barriers, Tuning};

/// Chooses the barriers of one function.
pub(super) struct BarrierChooser<'t> {
    target: &'t dyn Target,
    tuning: Tuning,
    is_long_function: bool,
    /// Without the code, no assembly is known to be safe.
    code: Option<Code<'t>>,
    allows_assembly: OnceCell<bool>,
}

impl<'t> BarrierChooser<'t> {
    pub(super) fn new(
        target: &'t dyn Target,
        tuning: Tuning,
        is_long_function: bool,
        code: Option<Code<'t>>,
    ) -> BarrierChooser<'t> {
        BarrierChooser { target, tuning, is_long_function, code, allows_assembly: OnceCell::new() }
    }

    pub(super) fn choose(&self, base: &BaseValue, is_spilled: bool) -> Option<Barrier> {
        // RegAllocGreedy rematerializes a constant where it would spill a value: `kept_on_the_stack.ll`.
        let is_rematerialized = is_spilled && base.build.reuse != Reuse::Spill;
        // RISCVISelDAGToDAG moves a final `addi` into the users' offsets: `mmio_mid_page.ll`.
        let is_taken_apart = base.is_address && base.build.via.is_some();
        let prefers_assembly = || match self.tuning.barriers {
            Barriers::Predicted => is_rematerialized || is_taken_apart || self.is_long_lived(base),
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
                let assembly = prefers_assembly().then(|| self.assembly(base)).flatten();
                assembly.or((!is_rematerialized).then_some(Barrier::Plain))
            }
        }
    }

    /// MVEGatherScatterLowering simplifies every function, and so does EarlyCSE for PowerPC: `mve.ll`,
    /// `powerpc.ll`.
    fn folds_casts(&self) -> bool {
        matches!(self.target.family(), Some(Family::PowerPc | Family::Thumb2 { has_mve: true }))
    }

    /// Whether RegAllocGreedy is likely to rematerialize the base, at more cost than keeping it. On
    /// 32-bit machines an integer is so cheap that rematerializing it helps: `symbol_siblings.ll`.
    fn is_long_lived(&self, base: &BaseValue) -> bool {
        let is_long = base.is_address || self.is_long_function;
        !matches!(base.term.root, Root::Integer(_)) || self.target.registers().bits == 64 && is_long
    }

    /// The assembly that can hold the base, if there is any.
    fn assembly(&self, base: &BaseValue) -> Option<Barrier> {
        /// The first version of LLVM that has RISC-V's `^cr`.
        const LONG_CONSTRAINTS: u32 = 20;
        let code = self.code?;
        let triple = code.triple_registers();
        if let Root::Integer(Integer { bits }) = base.term.root {
            let is_register_width = bits == 32 || bits == 64 && self.target.registers().bits == 64;
            (is_register_width && triple.is_none_or(|it| bits <= it.bits)).then_some(())?;
        }
        let is_understood = |&class: &&str| {
            triple.is_none_or(|it| it.short_constraint == Some(class))
                && (class.len() == 1 || code.module.writer_version() >= Some(LONG_CONSTRAINTS))
        };
        // Loads and stores are short only if their base is in a register that short encodings name.
        let wants_short = (base.is_address || matches!(base.term.root, Root::Float(_)))
            && self.tuning.short_registers;
        let class = short_constraint(self.target).filter(|_| wants_short).filter(is_understood);
        let is_allowed = self.allows_assembly.get_or_init(|| code.allows_assembly());
        is_allowed.then_some(Barrier::Assembly(class.unwrap_or("r")))
    }
}
