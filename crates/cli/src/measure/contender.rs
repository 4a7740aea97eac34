//! One function that might be smaller: the variants of it to measure, and the best so far.

use std::rc::Rc;

use anyhow::Result;
use consthoist::ir::FunctionId;
use consthoist::{Effort, Options, Search, Size};

use super::subject::{Subject, Variant};

/// A function with more instructions than this gets fewer tries in proportion, down to a quarter.
const LARGE_FUNCTION: usize = 2000;

pub(super) struct Contender {
    pub(super) function: FunctionId,
    search: Option<Search>,
    /// Whether it differs from the given function even without a plan, by its literal pools.
    has_pools: bool,
    has_started: bool,
    /// The smallest variant, if one is smaller than the given function.
    pub(super) best: Option<(Rc<Variant>, Size)>,
}

impl Contender {
    /// `None` if there is nothing to try.
    pub(super) fn new(
        subject: &Subject,
        function: FunctionId,
        has_pools: bool,
        options: &Options<'_>,
        effort: Effort,
    ) -> Result<Option<Contender>> {
        let (most, length) = (effort.tries, subject.module[function].insts().len());
        let tries = (most * LARGE_FUNCTION / length).clamp((most / 4).max(2), most);
        let search = Search::new(&subject.module, function, options, Effort { tries, ..effort })?;
        let contender = Contender { function, search, has_pools, has_started: false, best: None };
        Ok((has_pools || contender.search.is_some()).then_some(contender))
    }

    /// The most variants that it may still propose.
    pub(super) fn tries_left(&self) -> usize {
        self.search.as_ref().map_or(usize::from(!self.has_started), Search::tries_left)
    }

    /// The variants to measure next.
    pub(super) fn propose(&mut self) -> Vec<Rc<Variant>> {
        let plans = match &mut self.search {
            Some(search) => search.propose().into_iter().map(Some).collect(),
            None if self.has_started => Vec::new(),
            None => vec![None],
        };
        let variant = |plan| Rc::new(Variant { function: self.function, plan });
        plans.into_iter().skip(usize::from(self.starts_as_given())).map(variant).collect()
    }

    /// Takes the sizes of the `variants` that were last proposed, and that of the `given` function.
    pub(super) fn record(&mut self, variants: &[Rc<Variant>], sizes: &[Size], given: Size) {
        for (variant, &size) in variants.iter().zip(sizes) {
            let best = self.best.as_ref().map_or(given, |&(_, size)| size);
            if size.total() < best.total() && !size.exceeds(given) {
                self.best = Some((Rc::clone(variant), size));
            }
        }
        let skipped = self.starts_as_given().then_some(given);
        if let Some(search) = &mut self.search {
            search.record(&skipped.iter().chain(sizes).copied().collect::<Vec<_>>());
        }
        self.has_started = true;
    }

    /// Whether the next proposal is the first, which hoists nothing, and so needs no measuring.
    fn starts_as_given(&self) -> bool {
        !self.has_started && !self.has_pools
    }
}
