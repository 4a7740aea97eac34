//! How much to compile, and for which functions.

use consthoist::ir::Module;

use super::Contender;

/// A try reads the whole module, which takes about this share of the time that compiling it would.
const READING: f64 = 1.0 / 3.0;
/// A module of fewer instructions is read in no time.
const LARGE_MODULE: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The most variants of one function. All other work is in proportion.
    pub(super) tries: usize,
    /// What each plan beyond the first costs, in the bytes that are predicted to be saved per instruction.
    price: Option<f64>,
    /// Whether the plain product stands for the variants that hoist nothing, which saves a try.
    pub(super) trusts_plain: bool,
}

impl Budget {
    /// For a compile in an everyday build.
    pub(crate) const COMPILE: Budget = Budget::of(4);
    /// A link runs alone, and generates all the code for each try.
    pub(crate) const LINK: Budget = Budget { price: Some(0.075), ..Budget::COMPILE };
    pub(crate) const TUNE: Budget = Budget::of(28);

    pub(crate) const fn of(tries: usize) -> Budget {
        Budget { tries, price: None, trusts_plain: false }
    }

    /// Gives each function the tries that its predicted gain pays for. If all gains together do not pay
    /// for reading the `module` once more, only the functions that pay for a try get one.
    pub(super) fn spend_on(self, contenders: &mut Vec<Contender>, module: &Module) -> Budget {
        let Some(price) = self.price else { return self };
        let length: usize = module.functions().map(|(_, it)| it.insts().len()).sum();
        let saving: f64 = contenders.iter().map(Contender::predicted_saving).sum();
        let is_lean = length >= LARGE_MODULE
            && saving < length as f64 * READING * price
            && !contenders.iter().any(Contender::has_pools);
        contenders.retain_mut(|it| {
            let paid_for =
                (it.predicted_saving() / module[it.function].insts().len() as f64 / price) as usize;
            it.limit(if is_lean { 2 } else { 2 + paid_for });
            paid_for > 0 || !is_lean
        });
        Budget { trusts_plain: is_lean, ..self }
    }

    /// How often a search may learn from its results. In the first round it has only the planner's plans.
    pub(super) fn rounds(self) -> usize {
        (self.tries / 5).max(1)
    }

    /// The most mixtures of the functions' best variants.
    pub(super) fn mixtures(self) -> usize {
        (self.tries / 2).max(1)
    }
}
