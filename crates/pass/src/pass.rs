//! Runs the phases over a module.

use std::ops::AddAssign;

use consthoist_ir::{BlockId, EditedText, FunctionId, Module};
use consthoist_target::UnknownTarget;

use crate::backend::{self, Code, ModuleMemo};
use crate::collect::{self, Collected, Collector, Finder, Memo};
use crate::planner::{Graph, Prospect};
use crate::rewrite::{Job, rewrite};
use crate::shape::Shape;
use crate::targets::Targets;
use crate::{Block, Decision, Options, Plan, Problem, Survey};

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
    let (mut pass, mut summary) = (Pass::new(options), Summary::default());
    let count = module.functions().len();
    for id in (0..count).map(FunctionId::new) {
        summary += pass.hoist(module, id)?;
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
    let mut pass = Pass::new(options);
    let (mut summary, mut outcome) = (Summary::default(), Ok(()));
    let module = Module::parse_editing(text, |module, id| {
        if outcome.is_ok() {
            outcome = pass.hoist(module, id).map(|more| summary += more);
        }
    })?;
    outcome.map(|()| (module, summary))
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
    let mut pass = Pass::new(options);
    module.functions().map(|(id, _)| pass.survey(module, id)).collect()
}

/// [`survey`], for one function.
pub fn survey_function(
    module: &Module,
    function: FunctionId,
    options: &Options<'_>,
) -> Result<Survey, Error> {
    Pass::new(options).survey(module, function)
}

/// The pass on one module, with what serves one function after another.
pub(crate) struct Pass<'a> {
    options: Options<'a>,
    targets: Targets<'a>,
    memo: ModuleMemo,
    collector: Collector,
    collected: Collected,
    shape: Shape,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(options: &Options<'a>) -> Pass<'a> {
        let (memo, collector, collected, shape) = Default::default();
        Pass {
            options: *options,
            targets: Targets::new(options),
            memo,
            collector,
            collected,
            shape,
        }
    }

    fn hoist(&mut self, module: &mut Module, id: FunctionId) -> Result<Summary, Error> {
        let plan = self.plan(module, id, false)?;
        let Collected { uses, sites, .. } = &self.collected;
        rewrite(module, id, &Job { uses, sites, plan: &plan });
        Ok(Summary::of(&plan))
    }

    fn survey(&mut self, module: &Module, function: FunctionId) -> Result<Survey, Error> {
        let plan = self.plan(module, function, true)?;
        Ok(self.describe(module, function, plan))
    }

    /// The survey under other `options`, which name the same target. `None` if it has no base.
    pub(crate) fn survey_if_gainful(
        &mut self,
        module: &Module,
        function: FunctionId,
        options: Options<'a>,
    ) -> Result<Option<Survey>, Error> {
        (self.options, self.collector) = (options, Collector::default());
        let mut plan = self.plan(module, function, false)?;
        plan.shortfalls.resize(plan.decisions.len(), None);
        Ok((!plan.bases.is_empty()).then(|| self.describe(module, function, plan)))
    }

    /// Puts the last plan with the problem that it answers.
    fn describe(&mut self, module: &Module, function: FunctionId, plan: Plan) -> Survey {
        let Collected { uses, sites, .. } = std::mem::take(&mut self.collected);
        let (body, shape) = (&module[function], &self.shape);
        let block = |block: BlockId| Block {
            successors: body.successors(block).map(BlockId::index).collect(),
            steps: shape.range(block.index()).map(|step| shape.step(step)).collect(),
            frequency: Some(shape.frequencies[block.index()]),
            sealed: collect::is_sealed(body, block.index()),
        };
        let problem = Problem { blocks: body.blocks().map(block).collect(), uses };
        Survey { function, settings: self.options.settings(module, body), problem, sites, plan }
    }

    /// Unless it `explains`, this gives an empty plan as soon as it is clear that nothing will change.
    fn plan(&mut self, module: &Module, id: FunctionId, explains: bool) -> Result<Plan, Error> {
        let Pass { options, targets, memo, collector, collected, shape } = self;
        let (function, tuning) = (&module[id], &options.tuning);
        if !targets.is_last(module, function) {
            *collector = Collector::default();
        }
        let (target, settings) =
            (targets.of(module, function)?, options.settings(module, function));
        let code = Some(Code { module, function, memo });
        let backend = &*backend::model(target, &settings, function.insts().len(), code);

        let mut finder =
            Finder { module, function, target, tuning, backend, memo: Memo::default() };
        finder.collect(collector, collected);
        if !explains && collected.uses.is_empty() {
            return Ok(Plan::default());
        }
        let veto = collect::veto(module, function);
        if veto.is_some() {
            collected.uses.iter_mut().for_each(|item| item.role = None);
        }

        let sealed = function.blocks().map(|it| collect::is_sealed(function, it.index())).collect();
        let graph = &Graph::new(function.cfg(), function.dominators(), sealed);
        let prospect =
            Prospect::new(target, backend, graph, &collected.uses, &collected.data_costs);
        if !explains && prospect.is_hopeless() {
            return Ok(Plan::default());
        }
        collect::shape(module, function, &graph.loops, target, shape);
        let mut plan = prospect.plan(shape, explains);
        if let Some(reason) = veto {
            plan.decisions.fill(Decision::Left(reason));
        }
        Ok(plan)
    }
}
