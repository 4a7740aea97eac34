//! Runs the phases over a module.

use std::ops::AddAssign;

use consthoist_ir::{Function, FunctionId, InstId, Module};
use consthoist_target::{Target, UnknownTarget, for_triple};
use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::collect::collect;
use crate::{Backend, Decision, Goal, Options, Plan, Problem, Settings, group, rewrite};

/// Why the pass cannot run on a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module has no triple, and the options name no target.
    #[error(
        "no target is given and the module has no `target triple`; the supported targets are {}",
        UnknownTarget::SUPPORTED
    )]
    NoTarget,
    /// The module's triple is not that of a built-in target.
    #[error(transparent)]
    UnknownTarget(#[from] UnknownTarget),
}

/// How much the pass did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Functions changed.
    pub functions: usize,
    /// Bases built.
    pub bases: usize,
    /// Operands rewritten.
    pub uses: usize,
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Summary) {
        self.functions += other.functions;
        self.bases += other.bases;
        self.uses += other.uses;
    }
}

/// Hoists the constants of every function in `module`. A second run changes nothing.
pub fn hoist(module: &mut Module, options: &Options<'_>) -> Result<Summary, Error> {
    let mut targets = Targets::new(options);
    let mut summary = Summary::default();
    let count = module.functions().len();
    for id in (0..count).map(FunctionId::new) {
        summary += Survey::new(module, id, &mut targets, options)?.apply(module);
    }
    Ok(summary)
}

/// What [`hoist`] would do to each function, and why, without doing it.
///
/// ```
/// use consthoist::{Decision, Options, Reason, ir::Module, survey};
///
/// let text = r#"target triple = "aarch64" define i64 @f() { ret i64 81985529216486895 }"#;
/// let surveys = survey(&Module::parse(text)?, &Options::default())?;
/// assert_eq!(surveys[0].plan.decisions, [Decision::Left(Reason::NoGain)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn survey(module: &Module, options: &Options<'_>) -> Result<Vec<Survey>, Error> {
    let mut targets = Targets::new(options);
    module.functions().map(|(id, _)| Survey::new(module, id, &mut targets, options)).collect()
}

/// The problem that one function poses, and the plan for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The function.
    pub function: FunctionId,
    /// Its constants. Blocks and steps have the indices of its blocks and their instructions.
    pub problem: Problem,
    /// The operand that each use stands for.
    pub sites: Vec<Site>,
    /// What to do.
    pub plan: Plan,
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The instruction.
    pub inst: InstId,
    /// The index of the operand.
    pub operand: usize,
}

impl Survey {
    fn new(
        module: &Module,
        id: FunctionId,
        targets: &mut Targets<'_>,
        options: &Options<'_>,
    ) -> Result<Survey, Error> {
        let function = &module[id];
        let target = targets.of(module, function)?;
        let backend = options.backend.unwrap_or(if module.triple().is_some() {
            Backend::Llc
        } else {
            Backend::Simple
        });
        let goal = options.goal.unwrap_or(if function.attributes.for_size {
            Goal::Size
        } else {
            Goal::Speed
        });
        let (problem, sites) = collect(module, function, target);
        let plan = group::plan_valid(
            &problem,
            target,
            &Settings { backend, goal, tuning: options.tuning },
        );
        Ok(Survey { function: id, problem, sites, plan })
    }

    /// Carries out the plan on the module that was surveyed, or on a copy of it.
    pub fn apply(&self, module: &mut Module) -> Summary {
        if self.plan.bases.is_empty() {
            return Summary::default();
        }
        rewrite::rewrite(module, self);
        let hoisted = self
            .plan
            .decisions
            .iter()
            .filter(|decision| matches!(decision, Decision::Hoisted { .. }));
        Summary { functions: 1, bases: self.plan.bases.len(), uses: hoisted.count() }
    }
}

/// Finds each function's target. Functions that share an attribute group share one.
pub(crate) struct Targets<'a> {
    chosen: Option<&'a dyn Target>,
    by_attributes: IndexMap<[consthoist_ir::Span; 2], Box<dyn Target>>,
}

impl<'a> Targets<'a> {
    pub(crate) fn new(options: &Options<'a>) -> Targets<'a> {
        Targets { chosen: options.target, by_attributes: IndexMap::new() }
    }

    pub(crate) fn of(
        &mut self,
        module: &Module,
        function: &Function,
    ) -> Result<&dyn Target, Error> {
        if let Some(target) = self.chosen {
            return Ok(target);
        }
        let spans = [function.attributes.cpu, function.attributes.features];
        Ok(&**match self.by_attributes.entry(spans) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let [cpu, features] = spans.map(|span| String::from_utf8_lossy(module.text(span)));
                new.insert(for_triple(&module.triple().ok_or(Error::NoTarget)?, &cpu, &features)?)
            }
        })
    }
}
