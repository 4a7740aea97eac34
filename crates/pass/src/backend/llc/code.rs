//! The function that llc will compile, and what it allows of inline assembly.

use std::cell::OnceCell;

use consthoist_ir::{Function, InstId, Module, Opcode};
use consthoist_target::{Family, Target, for_triple};

/// A function in our own IR. An embedder's [`Problem`](crate::Problem) has none.
#[derive(Clone, Copy)]
pub(crate) struct Code<'t> {
    pub(crate) module: &'t Module,
    pub(crate) function: &'t Function,
    pub(crate) cache: &'t ModuleCache,
}

/// What the model works out once for all functions of a module.
#[derive(Default)]
pub(crate) struct ModuleCache {
    triple_registers: OnceCell<Option<TripleRegisters>>,
}

/// The registers that inline assembly may ask for under the module's own triple. That need not be the
/// triple of the target that the pass plans for: `other_triple.ll`.
#[derive(Clone, Copy)]
pub(super) struct TripleRegisters {
    pub(super) bits: u32,
    pub(super) short_constraint: Option<&'static str>,
}

impl Code<'_> {
    /// A garbage collector could not follow a pointer through assembly, and WinEHPrepare deletes any
    /// call in a handler that does not name that handler: `no_assembly.ll`.
    pub(super) fn allows_assembly(self) -> bool {
        let function = self.function;
        let is_funclet =
            |inst: InstId| matches!(function[inst].opcode, Opcode::CatchPad | Opcode::CleanupPad);
        !function.attributes.has_collector && !function.insts().any(is_funclet)
    }

    /// `None` if the module has no triple.
    pub(super) fn triple_registers(self) -> Option<TripleRegisters> {
        /// llc understands a constraint whether or not its short encodings are turned on.
        const SHORT_ENCODINGS: &str = "+c,+thumb2,+thumb-mode";
        *self.cache.triple_registers.get_or_init(|| {
            let target = for_triple(&self.module.triple()?, "", SHORT_ENCODINGS).ok();
            let bits = target.as_ref().map(|it| it.registers().bits).or(self.module.pointer_bits());
            let short_constraint = target.and_then(|it| short_constraint(&*it));
            Some(TripleRegisters { bits: bits.unwrap_or(32), short_constraint })
        })
    }
}

/// The constraint by which inline assembly asks for a register that short encodings can name.
pub(super) fn short_constraint(target: &dyn Target) -> Option<&'static str> {
    match target.short_registers().and(target.family())? {
        Family::RiscV => Some("^cr"),
        Family::Thumb2 { .. } => Some("l"),
        _ => None,
    }
}
