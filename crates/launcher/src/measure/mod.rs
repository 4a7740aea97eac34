//! The measurer, by which `cc`, `tune` and the link decide: the planner proposes, and the user's own
//! compiler says what is smallest. What the user gets without us, the plain product, wins ties.
//!
//! A measurement rewards whatever loses something. So it decides only among programs that are proved
//! the same: by the toolchain, that its route changes nothing, and by the checker, that we do not.

mod account;
mod budget;
mod capture;
mod contender;
mod reading;
mod switches;
#[cfg(test)]
mod tests;
mod trials;

use std::fmt;
use std::rc::Rc;

use anyhow::Result;
pub(crate) use budget::Budget;
pub(crate) use capture::Capture;
use capture::Variant;
use consthoist::target::Target;
use consthoist::{Effort, Options, Size};
use contender::Contender;
use reading::ReadingRule;
pub(crate) use switches::Switches;
use trials::Trials;

use consthoist_objects::{Footprint, MeasuredObject};

/// All that differs between `cc`, `tune` and the link.
pub(crate) trait Toolchain {
    fn permissions(&self) -> Permissions<'_>;

    /// The object file that the user gets without us.
    fn plain(&self) -> &MeasuredObject;

    /// Proves that our route, with nothing changed, gives what the user gets without us. Returns the
    /// plain object as that route measures it.
    fn reproduce(&self, capture: &Capture) -> Result<MeasuredObject>;

    /// Compiles each of the `modules`.
    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>>;

    /// The size by which the variants of a function are compared.
    fn size(&self, variant: &Footprint, plain: &Footprint) -> Size;

    /// What a whole module counts for. `None` unless it is smaller than `plain`, and fit to take its place.
    fn weigh(&self, product: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>>;
}

/// What a toolchain leaves to the measurer, besides where constants are built.
#[derive(Clone, Copy, Default)]
pub(crate) struct Permissions<'a> {
    /// In place of the module's own.
    pub(crate) target: Option<&'a dyn Target>,
    /// The features that the back end gives a function which names none. Literal pools need them.
    pub(crate) default_features: Option<&'a str>,
    /// Says whether the user allows it. Finding out may take a process.
    pub(crate) may_merge_variables: Option<&'a dyn Fn() -> bool>,
    pub(crate) may_keep_llvm_hoisting: bool,
    /// Whether no function may get a table of floats, whatever the next two say.
    pub(crate) forbids_tables: bool,
    /// The user's word that all code runs where it was linked, and that constant data can always be read.
    pub(crate) no_ram_code: bool,
    /// Says whether the link shows that the function with this symbol runs from the same memory as
    /// constant data.
    pub(crate) runs_in_place: Option<&'a dyn Fn(&str) -> bool>,
    /// Whether a function that is built for speed may get slower.
    pub(crate) may_slow_down: bool,
    /// Whether the product is weighed once it is linked, so that what a linker merges is known.
    pub(crate) is_whole_program: bool,
}

/// A module that compiles to less than the plain product, and how.
pub(crate) struct Winner {
    pub(crate) ir: Vec<u8>,
    pub(crate) switches: Switches,
    pub(crate) product: MeasuredObject,
    variants: Vec<Variant>,
    /// The plain product, as our route measures it.
    plain: Rc<MeasuredObject>,
}

impl Winner {
    /// How many functions were changed.
    pub(crate) fn functions(&self) -> usize {
        self.variants.iter().filter(|it| it.is_change()).count()
    }

    /// Whether it gives literal pools to a function that named no features of its own.
    pub(crate) fn needs_default_features(&self, capture: &Capture) -> bool {
        let mut pooled = self.variants.iter().filter(|it| it.features.is_some());
        pooled.any(|it| !capture.module()[it.function].attributes.has_features())
    }
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It is compiling variants of each function.
    Measuring {
        /// The modules compiled so far.
        done: usize,
        /// The most that there will be.
        total: usize,
    },
    /// It is putting the best variants into one module.
    Confirming,
}

/// Why there is no winner.
#[derive(Debug)]
pub(crate) enum NoGain {
    NothingToTry,
    NothingSmaller,
}

impl fmt::Display for NoGain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            NoGain::NothingToTry => "no constant is worth hoisting",
            NoGain::NothingSmaller => "no variant measured smaller",
        })
    }
}

/// The smallest form of the captured module, if that beats the plain product. The `permissions` are those
/// of the `toolchain`, with what the user has added.
pub(crate) fn smallest(
    capture: &Capture,
    toolchain: &dyn Toolchain,
    permissions: Permissions<'_>,
    budget: Budget,
    progress: &dyn Fn(Progress),
) -> Result<Result<Winner, NoGain>> {
    let rule = ReadingRule::new(capture, permissions);
    let mut contenders = propose(capture, toolchain.plain(), permissions, &rule, budget)?;
    let budget = budget.spend_on(&mut contenders, capture.module());
    let merging = Switches::merging(capture.module(), toolchain.plain(), permissions);
    if contenders.is_empty() && merging.is_none() {
        return Ok(Err(NoGain::NothingToTry));
    }

    let mut trials = Trials::new(capture, toolchain, &rule, toolchain.reproduce(capture)?);
    let switches = trials.choose_switches(merging)?;
    trials.search(switches, &mut contenders, budget, progress)?;
    progress(Progress::Confirming);
    trials.mix(switches, &contenders, budget)?;
    if permissions.may_keep_llvm_hoisting {
        trials.mix_behind_llvm(switches, &contenders)?;
    }

    let Some(winner) = trials.into_leader() else { return Ok(Err(NoGain::NothingSmaller)) };
    capture.check(&winner.ir, permissions.default_features)?;
    Ok(Ok(winner))
}

/// The functions that might be smaller.
fn propose(
    capture: &Capture,
    plain: &MeasuredObject,
    permissions: Permissions<'_>,
    rule: &ReadingRule<'_>,
    budget: Budget,
) -> Result<Vec<Contender>> {
    /// More than any base saves. Only an image can show what moving such a string costs.
    const PROHIBITIVE: f64 = 1000.0;
    let mut options = Options { target: permissions.target, ..Options::default() };
    options.tuning.unmerged_byte = if permissions.is_whole_program { 0.0 } else { PROHIBITIVE };
    // The planner would predict which functions read a constant pool. Our rule has measured that.
    options.tuning.no_ram_code = true;
    let effort = Effort { tries: budget.tries, keeps_speed: !permissions.may_slow_down };

    // The planner has to see the features that a function will have.
    let (mut module, mut contenders) = (capture.module().clone(), Vec::new());
    for (id, _) in capture.module().functions() {
        let Some(footprint) = capture.footprint(id, plain) else { continue };
        let defaults = permissions.default_features.filter(|_| footprint.has_movt);
        let pools = defaults.and_then(|defaults| capture.features_with_pools(id, defaults));
        pools.iter().for_each(|features| module.edit(id).set_features(features));
        options.tuning.tables = !permissions.forbids_tables && rule.may_read(id, footprint);
        contenders.extend(Contender::new(&module, id, pools, &options, effort)?);
    }
    Ok(contenders)
}
