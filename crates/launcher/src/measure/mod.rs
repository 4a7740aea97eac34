//! The measurer: finds the smallest variant of an IR module by compiling candidates with the user's
//! own compiler. `cc`, `tune` and LTO links all use it, each with its own [`Toolchain`].
//!
//! The input is a [`Capture`] of the module just before code generation. The output is a
//! [`Winner`], unless nothing beats the *plain object*, which is what the user gets without us and
//! wins ties.
//!
//! ```text
//! propose    plan each function that might shrink
//! reproduce  compile the unchanged IR, which must give the plain object
//! search     compile the plans, and find each function's smallest variant
//! mix        combine the best variants, and weigh the whole module
//! check      prove that the winning IR folds back to the captured IR
//! ```
//!
//! A search for the smallest output would reward any bug that drops code or data. So sizes decide
//! only among programs that are proved equivalent: `reproduce` shows that compiling from IR loses
//! nothing, and `check` that our edits lose nothing.

mod budget;
mod capture;
mod constant_data;
mod contender;
mod details;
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
use constant_data::ConstantDataRule;
use consthoist::target::Target;
use consthoist::{Effort, Options, Size};
use contender::Contender;
pub(crate) use switches::Switches;
use trials::Trials;

use consthoist_objects::{Footprint, MeasuredObject};

/// How to compile and compare variants. This is all that differs between `cc`, `tune` and a link.
pub(crate) trait Toolchain {
    fn permissions(&self) -> Permissions<'_>;

    /// The object file that the user gets without us.
    fn plain(&self) -> &MeasuredObject;

    /// Proves that compiling the unchanged IR with this toolchain gives what the user gets without
    /// us. Returns the plain object, measured in the same way as the variants will be.
    fn reproduce(&self, capture: &Capture) -> Result<MeasuredObject>;

    /// Compiles each of the `modules`.
    fn compile(&self, switches: Switches, modules: &[Vec<u8>]) -> Result<Vec<MeasuredObject>>;

    /// The size by which the variants of a function are compared.
    fn size(&self, variant: &Footprint, plain: &Footprint) -> Size;

    /// The *weight* of a whole module: its bytes plus any penalties, such as for added stack. The
    /// lowest weight wins. `None` unless `object` beats `plain` and may safely replace it.
    fn weigh(&self, object: &MeasuredObject, plain: &MeasuredObject) -> Result<Option<u64>>;
}

/// What the measurer may change or assume, besides where constants are materialized.
#[derive(Clone, Copy, Default)]
pub(crate) struct Permissions<'a> {
    /// The target to plan for, if not the module's own.
    pub(crate) target: Option<&'a dyn Target>,
    /// The target features of a function that has no `target-features` attribute. Without them, no
    /// function is switched to literal pools.
    pub(crate) default_features: Option<&'a str>,
    /// Says whether the user allows merging global variables. It is a callback since finding out
    /// may run a process.
    pub(crate) may_merge_variables: Option<&'a dyn Fn() -> bool>,
    /// Whether a variant may be compiled with LLVM's own constant hoisting left on.
    pub(crate) may_keep_llvm_hoisting: bool,
    /// Whether no function may get a table of floats. This overrides `no_ram_code` and
    /// `runs_in_place`.
    pub(crate) forbids_tables: bool,
    /// The user's promise that all code runs where it was linked, and that constant data can always
    /// be read.
    pub(crate) no_ram_code: bool,
    /// Says whether the link shows that the function with this symbol runs from the same memory as
    /// constant data.
    pub(crate) runs_in_place: Option<&'a dyn Fn(&str) -> bool>,
    /// Whether a function that is built for speed may get slower.
    pub(crate) may_slow_down: bool,
    /// Whether variants are weighed as linked images, so that what the linker merges is measured.
    pub(crate) is_whole_program: bool,
}

/// A variant of the module that beats the plain object: its IR, its back-end options and its object
/// file.
pub(crate) struct Winner {
    pub(crate) ir: Vec<u8>,
    pub(crate) switches: Switches,
    pub(crate) object: MeasuredObject,
    variants: Vec<Variant>,
    /// The plain object, as [`Toolchain::reproduce`] measured it.
    plain: Rc<MeasuredObject>,
}

impl Winner {
    /// How many functions were changed.
    pub(crate) fn functions(&self) -> usize {
        self.variants.iter().filter(|it| it.is_change()).count()
    }

    /// Whether the winner gives literal pools to a function that had no `target-features`
    /// attribute. The checker then has to be told the default features.
    pub(crate) fn needs_default_features(&self, capture: &Capture) -> bool {
        let mut pooled = self.variants.iter().filter(|it| it.features.is_some());
        pooled.any(|it| !capture.module()[it.function].attributes.has_features())
    }
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Variants of each function are being compiled.
    Measuring {
        /// The modules compiled so far.
        done: usize,
        /// The most modules that will be compiled.
        total: usize,
    },
    /// The best variants are being combined into one module.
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

/// The smallest variant of the captured module, if that beats the plain object. The `permissions`
/// are the `toolchain`'s, plus what the user has added.
pub(crate) fn smallest(
    capture: &Capture,
    toolchain: &dyn Toolchain,
    permissions: Permissions<'_>,
    budget: Budget,
    progress: &dyn Fn(Progress),
) -> Result<Result<Winner, NoGain>> {
    let rule = ConstantDataRule::new(capture, permissions);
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
        trials.mix_with_llvm_hoisting(switches, &contenders)?;
    }

    let Some(winner) = trials.into_leader() else { return Ok(Err(NoGain::NothingSmaller)) };
    capture.check(&winner.ir, permissions.default_features)?;
    Ok(Ok(winner))
}

/// Plans each function, and returns a contender for each that might get smaller.
fn propose(
    capture: &Capture,
    plain: &MeasuredObject,
    permissions: Permissions<'_>,
    rule: &ConstantDataRule<'_>,
    budget: Budget,
) -> Result<Vec<Contender>> {
    /// A cost per byte for moving a string out of a mergeable section, above what any base saves.
    /// Only a linked image can show the real cost.
    const PROHIBITIVE: f64 = 1000.0;
    let mut options = Options { target: permissions.target, ..Options::default() };
    options.tuning.unmerged_byte = if permissions.is_whole_program { 0.0 } else { PROHIBITIVE };
    // Turn off the planner's own rule for tables, which predicts whether a function reads a
    // constant pool. `rule` has measured that, and decides through `tuning.tables`.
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
