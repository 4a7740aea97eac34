//! Runs the searches of all functions together, and checks their results in the whole module.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use consthoist::ir::{Function, Module};
use consthoist::target::Target;
use consthoist::{Effort, Options, Search, Survey};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::sizes::{Size, Sizes};
use super::trial;

pub(crate) const DEFAULT_TRIES: u16 = 32;
/// The outliner moves code that functions have in common, so each one's size depends on the others.
pub(crate) const NO_OUTLINING: &str = "-enable-machine-outliner=never";
/// A function with more instructions than this gets fewer tries in proportion, down to a quarter.
const LARGE_FUNCTION: usize = 2000;
/// The instructions after which a trial is split, so that more cores can share the work.
const LARGE_TRIAL: usize = 10_000;
/// How often the whole module may be compiled to confirm results.
const MOST_CONFIRMATIONS: usize = 16;

/// Compiles IR and measures the result.
type Compiler<'a> = &'a (dyn Fn(&[u8]) -> Result<Sizes> + Sync);

pub(crate) struct Tuner<'a> {
    /// Compiles as the user will.
    pub(crate) whole: Compiler<'a>,
    /// The same with [`NO_OUTLINING`].
    pub(crate) trial: Compiler<'a>,
    pub(crate) tries: u16,
    pub(crate) progress: ProgressBar,
}

pub(crate) struct Tuned {
    pub(crate) ir: Vec<u8>,
    /// The size of its code and constant pools.
    pub(crate) bytes: u64,
    /// How many functions were changed.
    pub(super) functions: usize,
}

impl Tuner<'_> {
    /// `before` is what [`Self::whole`] makes of `module`. No function of the result is larger.
    pub(crate) fn run(
        self,
        module: &Module,
        target: Option<&dyn Target>,
        before: &Sizes,
    ) -> Result<Tuned> {
        let (options, mut searches) = (Options { target, ..Options::default() }, Vec::new());
        for (id, function) in module.functions().filter(|&(id, _)| before.of(module, id).is_some())
        {
            let effort = Effort { tries: self.tries_for(function), keeps_speed: false };
            searches.extend(Search::new(module, id, &options, effort)?);
        }
        self.progress.set_message("measuring");
        while self.round(module, &mut searches)? {}

        let mut results: Vec<(Survey, u64)> = searches.iter().filter_map(Search::result).collect();
        results.sort_by_key(|&(_, saved)| Reverse(saved));
        self.progress.set_message("confirming");
        self.confirm(module, before, results.iter().map(|(plan, _)| plan).collect())
    }

    fn tries_for(&self, function: &Function) -> usize {
        let tries = usize::from(self.tries);
        (tries * LARGE_FUNCTION / function.insts().len()).clamp((tries / 4).max(2), tries)
    }

    /// Measures what each search proposes next. Returns whether any had something to propose.
    fn round(&self, module: &Module, searches: &mut [Search]) -> Result<bool> {
        let tries_left: usize = searches.iter().map(Search::tries_left).sum();
        self.progress.set_length(self.progress.position() + tries_left as u64);
        let proposals: Vec<Vec<Survey>> = searches.iter_mut().map(Search::propose).collect();
        let trials = pack(module, &proposals);
        let measure = |trial: &Vec<(usize, &Survey)>| {
            let plans: Vec<&Survey> = trial.iter().map(|&(_, plan)| plan).collect();
            let sizes = (self.trial)(&trial::text(module, &plans)?)?;
            self.progress.inc(plans.len() as u64);
            let size = |plan: &&Survey| sizes.of(module, plan.function());
            plans.iter().map(size).collect::<Option<Vec<Size>>>().context("a function vanished")
        };
        let measured: Vec<Vec<Size>> = (trials.par_iter().with_max_len(1).map(measure))
            .collect::<Result<_>>()
            .context("cannot measure a plan")?;
        let mut sizes = vec![Vec::new(); searches.len()];
        for (&(search, _), &size) in trials.iter().flatten().zip(measured.iter().flatten()) {
            sizes[search].push(size);
        }
        searches.iter_mut().zip(&sizes).for_each(|(search, sizes)| search.record(sizes));
        Ok(!trials.is_empty())
    }

    /// Adopts as many `plans` as are seen to shrink the whole module and to grow no function. That
    /// is all of them at once, unless the back end outlines code, merges globals or shares instructions.
    fn confirm(&self, module: &Module, before: &Sizes, plans: Vec<&Survey>) -> Result<Tuned> {
        let mut tuned = Tuned { ir: module.to_bytes(), bytes: before.total, functions: 0 };
        let (mut adopted, mut lots) = (module.clone(), vec![plans]);
        for _ in 0..MOST_CONFIRMATIONS {
            lots.retain(|lot| !lot.is_empty());
            let Some(lot) = lots.pop() else { break };
            let mut candidate = adopted.clone();
            lot.iter().for_each(|plan| _ = plan.apply(&mut candidate));
            let ir = candidate.to_bytes();
            let after = (self.whole)(&ir)?;
            let grew = |id| match (after.of(module, id), before.of(module, id)) {
                (Some(after), Some(before)) => after.exceeds(before),
                _ => false,
            };
            let is_smaller = after.total < tuned.bytes && after.stray <= before.stray;
            if is_smaller && !module.functions().any(|(id, _)| grew(id)) {
                tuned = Tuned { ir, bytes: after.total, functions: tuned.functions + lot.len() };
                adopted = candidate;
            } else if lot.iter().any(|plan| grew(plan.function())) {
                lots.push(lot.into_iter().filter(|plan| !grew(plan.function())).collect());
            } else if lot.len() > 1 {
                let (first, second) = lot.split_at(lot.len() / 2);
                lots.extend([second.to_vec(), first.to_vec()]);
            }
        }
        // The planner never saw these mixtures of its plans.
        consthoist::check(module.source(), &tuned.ir[..]).context("a bug in consthoist")?;
        Ok(tuned)
    }
}

/// Deals plans out to trials, each with the index of its search. A trial holds one plan for a
/// function, and a search's plans keep their order. The number of cores plays no part.
fn pack<'a>(module: &Module, proposals: &'a [Vec<Survey>]) -> Vec<Vec<(usize, &'a Survey)>> {
    let mut trials = Vec::new();
    for rank in 0..proposals.iter().map(Vec::len).max().unwrap_or_default() {
        let (mut trial, mut instructions) = (Vec::new(), 0);
        for (search, plans) in proposals.iter().enumerate() {
            let Some(plan) = plans.get(rank) else { continue };
            if instructions >= LARGE_TRIAL {
                trials.push(std::mem::take(&mut trial));
                instructions = 0;
            }
            instructions += module[plan.function()].insts().len();
            trial.push((search, plan));
        }
        trials.push(trial);
    }
    trials
}
