//! Runs the phases over a module.

use std::ops::AddAssign;

use consthoist_ir::analysis::Loops;
use consthoist_ir::{Attributes, BlockId, EditedText, Function, FunctionId, Module, Span};
use consthoist_target::{Mode, Target, UnknownTarget, for_triple};

use crate::backend::{self, Code};
use crate::collect::{self, Collected, Finder, Memo};
use crate::planner::{self, Context, Flow};
use crate::rewrite::{Job, rewrite};
use crate::shape::Shape;
use crate::{Decision, Options, Plan, Problem, Survey};

/// Why the pass cannot run on a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module has no triple, and the options name no target.
    #[error(
        "no target is given and the module has no `target triple`; the supported targets are {}",
        consthoist_target::built_in_names()
    )]
    NoTarget,
    /// The module's triple is not that of a built-in target.
    #[error(transparent)]
    UnknownTarget(#[from] UnknownTarget),
    /// The text given to [`hoist_text`] is not a valid module.
    #[error(transparent)]
    Invalid(#[from] consthoist_ir::Error),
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

impl Summary {
    pub(crate) fn of(plan: &Plan) -> Summary {
        let uses = plan.decisions.iter().filter_map(|it| it.base()).count();
        Summary { functions: (uses > 0).into(), bases: plan.bases.len(), uses }
    }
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
        summary += hoist_function(module, id, &mut targets, options)?;
    }
    Ok(summary)
}

/// Parses `text` and hoists its constants. This is the fast way from text to text: it holds one
/// function at a time.
///
/// ```
/// let text = r#"target triple = "aarch64" define i64 @f() { ret i64 1 }"#;
/// let (module, summary) = consthoist::hoist_text(text, &Default::default())?;
/// assert_eq!((module.to_string(), summary.bases), (text.to_owned(), 0));
/// # Ok::<(), consthoist::Error>(())
/// ```
pub fn hoist_text(
    text: impl AsRef<[u8]> + Send + 'static,
    options: &Options<'_>,
) -> Result<(EditedText, Summary), Error> {
    let mut targets = Targets::new(options);
    let (mut summary, mut outcome) = (Summary::default(), Ok(()));
    let module = Module::parse_editing(text, |module, id| {
        if outcome.is_ok() {
            outcome = hoist_function(module, id, &mut targets, options).map(|more| summary += more);
        }
    })?;
    outcome.map(|()| (module, summary))
}

fn hoist_function(
    module: &mut Module,
    id: FunctionId,
    targets: &mut Targets<'_>,
    options: &Options<'_>,
) -> Result<Summary, Error> {
    let Planned { collected, plan, .. } = plan_function(module, id, targets, options, false)?;
    rewrite(module, id, &Job { uses: &collected.uses, sites: &collected.sites, plan: &plan });
    Ok(Summary::of(&plan))
}

#[derive(Default)]
struct Planned {
    collected: Collected,
    shape: Shape,
    plan: Plan,
}

/// Unless it `explains`, this gives nothing for a function that has no costly constant.
fn plan_function(
    module: &Module,
    id: FunctionId,
    targets: &mut Targets<'_>,
    options: &Options<'_>,
    explains: bool,
) -> Result<Planned, Error> {
    let (function, tuning) = (&module[id], &options.tuning);
    let (target, settings) = (targets.of(module, function)?, options.settings(module, function));
    let code = Some(Code { module, function });
    let backend = &*backend::model(target, &settings, function.insts().len(), code);
    let mut finder = Finder { module, function, target, tuning, backend, memo: Memo::default() };
    let mut collected = finder.collect();
    if !explains && !collected.uses.iter().any(|item| finder.is_costly(item)) {
        return Ok(Planned::default());
    }
    let veto = collect::veto(module, function);
    if veto.is_some() {
        collected.uses.iter_mut().for_each(|item| item.role = None);
    }
    let loops = &Loops::new(function.cfg());
    let shape = collect::shape(module, function, loops, target);
    let flow = &Flow::new(&shape, &collected.uses, function.cfg(), function.dominators(), loops);
    let mut plan = planner::run(Context { target, backend, flow }, &collected.data_costs);
    if let Some(reason) = veto {
        plan.decisions.fill(Decision::Left(reason));
    }
    Ok(Planned { collected, shape, plan })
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
    module.functions().map(|(id, _)| survey_function(module, id, options)).collect()
}

/// [`survey`], for one function.
pub fn survey_function(
    module: &Module,
    function: FunctionId,
    options: &Options<'_>,
) -> Result<Survey, Error> {
    let Planned { collected: Collected { uses, sites, .. }, shape, plan } =
        plan_function(module, function, &mut Targets::new(options), options, true)?;
    let (body, settings) = (&module[function], options.settings(module, &module[function]));
    let successors = |block| body.successors(block).map(BlockId::index).collect();
    let problem = Problem { blocks: shape.blocks(body.blocks().map(successors)), uses };
    Ok(Survey { function, settings, problem, sites, plan })
}

/// Finds each function's target.
pub(crate) struct Targets<'a> {
    chosen: Option<&'a dyn Target>,
    /// The last that was looked up. Most modules have one.
    last: Option<Lookup>,
}

/// A function's `target-cpu` and `target-features`, its mode, and its target unless that is the chosen one.
type Lookup = ([Span; 2], Mode, Option<Box<dyn Target>>);

impl<'a> Targets<'a> {
    pub(crate) fn new(options: &Options<'a>) -> Targets<'a> {
        Targets { chosen: options.target, last: None }
    }

    pub(crate) fn of(
        &mut self,
        module: &Module,
        function: &Function,
    ) -> Result<&dyn Target, Error> {
        let Attributes { cpu, features, min_size, .. } = function.attributes;
        let mode = Mode { min_size, position_independent: module.is_position_independent() };
        let (spans, texts) =
            ([cpu, features], |spans: [Span; 2]| spans.map(|span| module.text(span)));
        let target = match (self.last.take(), self.chosen) {
            (Some((last, same, target)), _)
                if same == mode && (last == spans || texts(last) == texts(spans)) =>
            {
                target
            }
            (_, Some(chosen)) => chosen.in_mode(mode),
            (_, None) => {
                let [cpu, features] = texts(spans).map(String::from_utf8_lossy);
                let target = for_triple(&module.triple().ok_or(Error::NoTarget)?, &cpu, &features)?;
                target.in_mode(mode).or(Some(target))
            }
        };
        self.last.insert((spans, mode, target)).2.as_deref().or(self.chosen).ok_or(Error::NoTarget)
    }
}
