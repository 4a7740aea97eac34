//! Decides which functions may load their floating-point constants from a table.
//!
//! A table lies with the constant data, most often in flash. Firmware runs some functions from RAM while
//! flash cannot be read: a script puts them there, or the program copies them. So a function gets a table
//! only if it reads constant data as it is, or is known to run from the same memory as that.

use std::collections::BTreeSet;

use consthoist::ir::{FunctionId, GlobalId, Module};
use consthoist_objects::Footprint;

use super::{Capture, Permissions};

pub(super) struct TableRule<'a> {
    capture: &'a Capture,
    permissions: Permissions<'a>,
    /// The functions that the program might copy to RAM, wherever they are linked.
    copyable: BTreeSet<GlobalId>,
}

impl<'a> TableRule<'a> {
    pub(super) fn new(capture: &'a Capture, permissions: Permissions<'a>) -> TableRule<'a> {
        let copyable = permissions.runs_in_place.map(|_| copyable(capture.module()));
        TableRule { capture, permissions, copyable: copyable.unwrap_or_default() }
    }

    /// Whether a function may have a table, given its footprint in the `plain` product.
    pub(super) fn allows(&self, id: FunctionId, plain: &Footprint) -> bool {
        let Permissions { forbids_tables, no_ram_code, runs_in_place, .. } = self.permissions;
        let module = self.capture.module();
        let function = &module[id];
        let stays_in_place = || {
            !self.copyable.contains(&function.symbol)
                && runs_in_place.is_some_and(|holds| holds(&self.capture.symbol_name(id)))
        };
        let reads_pool = || plain.pool > 0 && !module.names_mergeable_constant(function);
        !forbids_tables
            && (no_ram_code
                || stays_in_place()
                || reads_pool()
                || module.reads_constant_data(function))
    }
}

/// A program can copy a function whose address it takes, and that function's helpers with it.
fn copyable(module: &Module) -> BTreeSet<GlobalId> {
    let taken = module.address_taken();
    let callers = module.functions().filter(|(_, it)| taken.contains(&it.symbol));
    let helpers = callers.flat_map(|(_, it)| it.calls().filter_map(|call| it.callee(call)));
    helpers.chain(taken.iter().copied()).collect()
}
