//! Limits the work of a search. A *try* is one variant of a function, compiled and measured.

use consthoist::ir::Module;

use super::Contender;

/// Each try parses the whole module, which takes about this fraction of the time to compile it.
const PARSE_TIME_FRACTION: f64 = 1.0 / 3.0;
/// Below this many instructions, the time to parse a module is negligible.
const LARGE_MODULE: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The most variants to compile of one function. The numbers of rounds and mixtures are in
    /// proportion.
    pub(super) tries: usize,
    /// The predicted saving, in bytes per IR instruction of a function, that earns it each plan
    /// beyond the first. `None` gives every function all its tries.
    saving_per_try: Option<f64>,
    /// Whether the plain object is used as the measurement of the variants that hoist nothing,
    /// which saves one compile.
    pub(super) reuses_plain: bool,
}

impl Budget {
    /// For a compile in an everyday build.
    pub(crate) const COMPILE: Budget = Budget::of(4);
    /// For an LTO link, where tries are rationed: nothing else in the build runs beside it, and
    /// each try generates code for the whole program.
    pub(crate) const LINK: Budget = Budget { saving_per_try: Some(0.075), ..Budget::COMPILE };
    pub(crate) const TUNE: Budget = Budget::of(24);

    pub(crate) const fn of(tries: usize) -> Budget {
        Budget { tries, saving_per_try: None, reuses_plain: false }
    }

    /// Limits each function to the tries that its predicted saving pays for. In a large `module`
    /// whose total predicted saving does not pay for parsing it once more, each function gets at
    /// most one plan, and those that do not pay for one are dropped.
    pub(super) fn spend_on(self, contenders: &mut Vec<Contender>, module: &Module) -> Budget {
        let Some(saving_per_try) = self.saving_per_try else { return self };
        let length: usize = module.functions().map(|(_, it)| it.insts().len()).sum();
        let saving: f64 = contenders.iter().map(Contender::predicted_saving).sum();
        let is_low_gain = length >= LARGE_MODULE
            && saving < length as f64 * PARSE_TIME_FRACTION * saving_per_try
            && !contenders.iter().any(Contender::has_pools);
        contenders.retain_mut(|it| {
            let paid_for = (it.predicted_saving()
                / module[it.function].insts().len() as f64
                / saving_per_try) as usize;
            it.limit(if is_low_gain { 2 } else { 2 + paid_for });
            paid_for > 0 || !is_low_gain
        });
        Budget { reuses_plain: is_low_gain, ..self }
    }

    /// How many rounds of proposing and measuring a search gets. The first has only the planner's
    /// plans; later ones build on the measurements.
    pub(super) fn rounds(self) -> usize {
        (self.tries / 5).max(1)
    }

    /// The most combinations of the functions' best variants to compile as whole modules.
    pub(super) fn mixtures(self) -> usize {
        (self.tries / 2).max(1)
    }
}
