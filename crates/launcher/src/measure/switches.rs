//! The choices that cannot be made function by function.

use consthoist::ir::{Attributes, Module};

use super::Permissions;
use consthoist_objects::MeasuredObject;

/// How a triple starts, and the option that makes its back end merge variables.
const MERGING: [(&str, &str); 3] = [
    ("thumb", "arm-global-merge"),
    ("armv", "arm-global-merge"),
    ("aarch64", "aarch64-enable-global-merge"),
];

/// Options of the back end that hold for a whole module. The default is the user's own flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Switches {
    pub(super) without_llvm_hoisting: bool,
    /// The option that makes the back end put variables behind one base.
    merging: Option<&'static str>,
}

impl Switches {
    /// Our pass in the place of LLVM's.
    pub(super) fn ours() -> Switches {
        Switches { without_llvm_hoisting: true, merging: None }
    }

    /// Ours, with the merging of variables. `None` unless that is allowed, and the back end could merge
    /// more than it does, which it does unasked under `minsize`, and always on RISC-V.
    pub(super) fn merging(
        module: &Module,
        plain: &MeasuredObject,
        permissions: Permissions<'_>,
    ) -> Option<Switches> {
        // A linker could drop a variable that has a section of its own, but not once it is merged.
        let adds_no_ram = permissions.is_whole_program || plain.layout.has_variables_together();
        let is_allowed = permissions.may_merge_variables.filter(|_| adds_no_ram)?;
        let may_gain = |it: Attributes| it.for_size && !it.min_size;
        let triple = module
            .triple()
            .filter(|_| module.functions().any(|(_, it)| may_gain(it.attributes)))?;
        let (_, option) = MERGING.into_iter().find(|(start, _)| triple.starts_with(start))?;
        is_allowed().then(|| Switches { merging: Some(option), ..Switches::ours() })
    }

    /// With LLVM's pass left on, to run after ours.
    pub(super) fn behind_llvm(self) -> Switches {
        Switches { without_llvm_hoisting: false, ..self }
    }

    pub(super) fn merges(self) -> bool {
        self.merging.is_some()
    }

    /// The options for LLVM, without those that the user has `set`. LLVM 14 rejects one that comes twice.
    pub(crate) fn options(self, is_set: impl Fn(&str) -> bool) -> Vec<String> {
        let names = self.without_llvm_hoisting.then_some("disable-constant-hoisting");
        let names = names.into_iter().chain(self.merging).filter(|name| !is_set(name));
        names.map(|name| format!("-{name}")).collect()
    }
}
