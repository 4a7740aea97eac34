//! A contender: one function that might get smaller. It proposes variants to measure, and tracks
//! the best.

use anyhow::Result;
use consthoist::ir::{FunctionId, Module};
use consthoist::{Effort, Options, Search, Size, Survey};

use super::capture::Variant;

/// A function with more instructions than this gets fewer tries in proportion, down to a quarter.
const LARGE_FUNCTION: usize = 2000;

pub(super) struct Contender {
    pub(super) function: FunctionId,
    /// The target features that make the function use literal pools. If set, all its variants have
    /// them.
    features: Option<String>,
    search: Option<Search>,
    /// The measured size of the first variant, which hoists nothing.
    unhoisted: Option<Size>,
}

impl Contender {
    /// `None` if there is nothing to try.
    pub(super) fn new(
        module: &Module,
        function: FunctionId,
        features: Option<String>,
        options: &Options<'_>,
        effort: Effort,
    ) -> Result<Option<Contender>> {
        let (most, length) = (effort.tries, module[function].insts().len());
        let tries = (most * LARGE_FUNCTION / length).clamp((most / 4).max(2), most);
        let search = Search::new(module, function, options, Effort { tries, ..effort })?;
        let has_variants = features.is_some() || search.is_some();
        Ok(has_variants.then_some(Contender { function, features, search, unhoisted: None }))
    }

    /// The most bytes that any of the function's plans is predicted to save.
    pub(super) fn predicted_saving(&self) -> f64 {
        let saving = |it: &Survey| it.plan.bases.iter().map(|base| base.bytes_saved).sum();
        self.search.iter().flat_map(Search::plans).map(saving).fold(0.0, f64::max)
    }

    /// Whether the variants switch the function to literal pools.
    pub(super) fn has_pools(&self) -> bool {
        self.features.is_some()
    }

    pub(super) fn limit(&mut self, tries: usize) {
        self.search.iter_mut().for_each(|search| search.limit(tries));
    }

    /// The most variants that the contender may still propose.
    pub(super) fn tries_left(&self) -> usize {
        self.search.as_ref().map_or(usize::from(self.unhoisted.is_none()), Search::tries_left)
    }

    /// The variants to measure next.
    pub(super) fn propose(&mut self) -> Vec<Variant> {
        let plans = match &mut self.search {
            Some(search) => search.propose().into_iter().map(Some).collect(),
            None => vec![None; self.tries_left()],
        };
        plans.into_iter().map(|plan| self.variant(plan)).collect()
    }

    /// Takes the sizes of the variants that were last proposed.
    pub(super) fn record(&mut self, sizes: &[Size]) {
        self.unhoisted = self.unhoisted.or(sizes.first().copied());
        self.search.iter_mut().for_each(|search| search.record(sizes));
    }

    /// The smallest variant that has been measured, and its bytes.
    pub(super) fn best(&self) -> Option<(Variant, u64)> {
        let (plan, saved) = self.search.as_ref().and_then(Search::result).unzip();
        Some((self.variant(plan), self.unhoisted?.total() - saved.unwrap_or_default()))
    }

    fn variant(&self, plan: Option<Survey>) -> Variant {
        Variant { function: self.function, features: self.features.clone(), plan }
    }
}
