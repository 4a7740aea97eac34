//! Runs the phases over a module, one function at a time.
//!
//! | Phase | Module | Turns | Into |
//! |---|---|---|---|
//! | Collect | [`collect`] | A function | Its constant operands, called *uses*, without most cheap ones |
//! | Screen | [`planner`](crate::planner) | The uses | A quick estimate, on which most functions are skipped |
//! | Plan | [`planner`](crate::planner) | The uses, control flow and liveness | Bases, and a decision for each use |
//! | Rewrite | [`rewrite`](mod@crate::rewrite) | The function and its plan | The edited function |
//!
//! A *base* is a constant that is materialized once, in a register, so that its neighbours can be
//! derived from it. [`Pass::plan`] runs the first three phases, and is the place to start reading.

use std::cell::LazyCell;

use consthoist_ir::analysis::{Loops, frequencies_of};
use consthoist_ir::{BlockId, EditedText, FunctionId, Module};

use crate::backend::{self, Code, ModuleCache};
use crate::collect::{self, Collector};
use crate::kind::{Collected, is_sealed};
use crate::planner::{ControlFlow, CostModel, Outline, Planner};
use crate::rewrite::{SitedPlan, rewrite};
use crate::step_table::StepTable;
use crate::targets::Targets;
use crate::{Block, Decision, Error, Options, Plan, Point, Problem, Summary, Survey};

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

/// The pass on one module. Its caches and buffers serve one function after another.
pub(crate) struct Pass<'a> {
    options: Options<'a>,
    targets: Targets<'a>,
    module_cache: ModuleCache,
    collector: Collector,
    planner: Planner,
    /// The register pressure, calls and block frequencies of the function that was last planned.
    steps: StepTable,
}

/// What a plan is wanted for. The less is wanted, the more work is skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// To rewrite the function. If nothing is to change, the plan may be empty.
    Rewrite,
    /// To be compiled and measured by a [`Search`](crate::Search). Nothing is screened out, and each base
    /// has its predicted savings, but a plan without bases may be empty.
    Measure,
    /// To show a user. Every use has its decision, and the reason and numbers behind that.
    Explain,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(options: &Options<'a>) -> Pass<'a> {
        let (module_cache, collector, planner, steps) = Default::default();
        let targets = Targets::new(options);
        Pass { options: *options, targets, module_cache, collector, planner, steps }
    }

    fn hoist(&mut self, module: &mut Module, id: FunctionId) -> Result<Summary, Error> {
        let plan = self.plan(module, id, Purpose::Rewrite)?;
        let Collected { uses, sites, .. } = &self.collector.collected;
        rewrite(module, id, &SitedPlan { uses, sites, plan: &plan });
        Ok(Summary::of(&plan))
    }

    fn survey(&mut self, module: &Module, function: FunctionId) -> Result<Survey, Error> {
        let plan = self.plan(module, function, Purpose::Explain)?;
        Ok(self.make_survey(module, function, plan))
    }

    /// Plans for a search, under other `options` that name the same target. `None` if the plan has no base.
    pub(crate) fn survey_to_measure(
        &mut self,
        module: &Module,
        function: FunctionId,
        options: Options<'a>,
    ) -> Result<Option<Survey>, Error> {
        self.options = options;
        self.collector.forget_prices();
        let mut plan = self.plan(module, function, Purpose::Measure)?;
        plan.shortfalls.resize(plan.decisions.len(), None);
        Ok((!plan.bases.is_empty()).then(|| self.make_survey(module, function, plan)))
    }

    /// Collects, screens and plans one function.
    fn plan(&mut self, module: &Module, id: FunctionId, purpose: Purpose) -> Result<Plan, Error> {
        let Pass { options, targets, module_cache, collector, planner, steps } = self;
        let (function, explains) = (&module[id], purpose == Purpose::Explain);
        let (cfg, dominators, length) =
            (function.cfg(), function.dominators(), function.insts().len());

        // Find the target and the back end, which together say what constants cost.
        if !targets.is_unchanged(module, function) {
            collector.forget_prices();
        }
        let (target, settings) =
            (targets.of(module, function)?, options.settings(module, function));
        let code = Code { module, function, cache: module_cache };
        let backend = &*backend::model(target, &settings, length, Some(code));
        let model = CostModel::new(target, backend);

        // Collect the uses, and price them.
        collector.collect(module, function, target, backend, &settings.tuning);
        let Collected { uses, data_costs, .. } = &mut collector.collected;
        // A veto is a reason why nothing in the whole function may move.
        let veto = LazyCell::new(|| collect::veto(module, function));
        if explains && veto.is_some() {
            uses.iter_mut().for_each(|item| item.role = None);
        }
        planner.price(model, uses, data_costs, |_, Point { block, .. }| {
            dominators.is_reachable(BlockId::new(block)) && !is_sealed(function, block)
        });

        // Screen the function. Most stop here, before any analysis of their control flow.
        let loops = LazyCell::new(|| Loops::new(cfg));
        let frequencies = LazyCell::new(|| frequencies_of(module, function, cfg, &loops));
        let outline = Outline {
            blocks: function.blocks().len(),
            steps: length,
            frequency: &|it| frequencies[it],
        };
        let is_screened = settings.tuning.screens && purpose != Purpose::Measure;
        let rejection = is_screened.then(|| planner.screen(model, uses, outline)).flatten();
        if !explains && (!planner.has_constants() || rejection.is_some() || veto.is_some()) {
            return Ok(Plan::default());
        }

        // Work out liveness and block frequencies, and plan.
        let needs_frequencies = backend.instruction_bytes() != 0.0 || purpose != Purpose::Rewrite;
        let frequency = |block| if needs_frequencies { frequencies[block] } else { 1.0 };
        collect::describe_steps(module, function, target, &loops, frequency, steps);
        let flow = &ControlFlow::new(cfg, dominators, &loops, steps);
        let mut plan = planner.plan(model, uses, flow, explains);

        // Only a plan to explain comes this far with a rejection or a veto. It shows what `hoist` does.
        if let Some(figures) = rejection {
            plan.drop_all_bases(figures);
        }
        if let Some(reason) = *veto {
            plan.decisions.fill(Decision::Left(reason));
        }
        Ok(plan)
    }

    /// Puts the last plan together with the problem that it answers.
    fn make_survey(&mut self, module: &Module, function: FunctionId, plan: Plan) -> Survey {
        let Collected { uses, sites, .. } = std::mem::take(&mut self.collector.collected);
        let (body, steps) = (&module[function], &self.steps);
        let block = |block: BlockId| Block {
            successors: body.successors(block).map(BlockId::index).collect(),
            steps: steps.range(block.index()).map(|step| steps.step(step)).collect(),
            frequency: Some(steps.frequencies[block.index()]),
            sealed: steps.sealed[block.index()],
        };
        let problem = Problem { blocks: body.blocks().map(block).collect(), uses };
        Survey { function, settings: self.options.settings(module, body), problem, sites, plan }
    }
}
