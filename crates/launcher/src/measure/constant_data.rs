//! Decides which functions may be changed to read constant data, such as a table of floats.
//!
//! Constant data usually lies in flash. Firmware runs some functions from RAM while flash cannot be
//! read: a linker script puts them there, or the program copies them. So a function may get new
//! loads of constant data only if it has some already, or is known to run from the same memory as
//! the data.

use std::collections::BTreeSet;

use consthoist::ir::{FunctionId, GlobalId, Module};
use consthoist_objects::Footprint;

use super::{Capture, Permissions};

pub(super) struct ConstantDataRule<'a> {
    capture: &'a Capture,
    permissions: Permissions<'a>,
    /// The functions that the program might copy to RAM, wherever they are linked.
    copyable: BTreeSet<GlobalId>,
}

impl<'a> ConstantDataRule<'a> {
    pub(super) fn new(capture: &'a Capture, permissions: Permissions<'a>) -> ConstantDataRule<'a> {
        let copyable = permissions.runs_in_place.map(|_| copyable(capture.module()));
        ConstantDataRule { capture, permissions, copyable: copyable.unwrap_or_default() }
    }

    /// Whether a function may read constant data. `plain` is its footprint in the plain object.
    pub(super) fn may_read(&self, id: FunctionId, plain: &Footprint) -> bool {
        let Permissions { no_ram_code, runs_in_place, .. } = self.permissions;
        let module = self.capture.module();
        let function = &module[id];
        let stays_in_place = || {
            !self.copyable.contains(&function.symbol)
                && runs_in_place.is_some_and(|holds| holds(&self.capture.symbol_name(id)))
        };
        let reads_pool = || plain.pool > 0 && !module.names_mergeable_constant(function);
        no_ram_code || stays_in_place() || reads_pool() || module.reads_constant_data(function)
    }

    /// Whether a `variant` of a function reads a constant pool where the `plain` code did not, and
    /// is not allowed to. The back end may load a wide base from a pool, or a literal that LLVM's
    /// constant hoisting had derived from another.
    pub(super) fn is_broken_by(
        &self,
        id: FunctionId,
        variant: &Footprint,
        plain: &Footprint,
    ) -> bool {
        variant.pool > 0 && plain.pool == 0 && !self.may_read(id, plain)
    }
}

/// The functions that a program might copy to RAM: those whose address it takes, and their direct
/// callees.
fn copyable(module: &Module) -> BTreeSet<GlobalId> {
    let taken = module.address_taken();
    let callers = module.functions().filter(|(_, it)| taken.contains(&it.symbol));
    let helpers = callers.flat_map(|(_, it)| it.calls().filter_map(|call| it.callee(call)));
    helpers.chain(taken.iter().copied()).collect()
}
