//! Back-end options that apply to a whole module, and so cannot be chosen function by function:
//! LLVM's own constant hoisting, and the merging of global variables.

use consthoist::ir::{Attributes, Module};

use super::Permissions;
use consthoist_objects::MeasuredObject;

/// Prefixes of triples, each with the LLVM option that makes its back end merge global variables.
const MERGING: [(&str, &str); 3] = [
    ("thumb", "arm-global-merge"),
    ("armv", "arm-global-merge"),
    ("aarch64", "aarch64-enable-global-merge"),
];

/// Back-end options to add to the user's flags for a whole module. The default adds none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Switches {
    pub(super) without_llvm_hoisting: bool,
    /// The option that makes the back end put variables behind one base.
    merging: Option<&'static str>,
}

impl Switches {
    /// Turns LLVM's constant hoisting off, so that our pass replaces it.
    pub(super) fn ours() -> Switches {
        Switches { without_llvm_hoisting: true, merging: None }
    }

    /// [`Switches::ours`], plus the merging of global variables. `None` unless merging is allowed
    /// and would go beyond the back end's default, which is to merge under `minsize`, and always on
    /// RISC-V.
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

    /// These switches with LLVM's constant hoisting left on, to run after our pass.
    pub(super) fn with_llvm_hoisting(self) -> Switches {
        Switches { without_llvm_hoisting: false, ..self }
    }

    pub(super) fn merges(self) -> bool {
        self.merging.is_some()
    }

    /// The options to pass to LLVM, except those for which `is_set` says that the user gave them.
    /// LLVM 14 rejects an option that comes twice.
    pub(crate) fn options(self, is_set: impl Fn(&str) -> bool) -> Vec<String> {
        let names = self.without_llvm_hoisting.then_some("disable-constant-hoisting");
        let names = names.into_iter().chain(self.merging).filter(|name| !is_set(name));
        names.map(|name| format!("-{name}")).collect()
    }
}
