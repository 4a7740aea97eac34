//! Compiles variants, and keeps the lightest whole module.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use consthoist::Size;
use consthoist::ir::FunctionId;

use super::capture::{Capture, Others, Variant};
use super::{Budget, Contender, Progress, ReadingRule, Switches, Toolchain, Winner};
use consthoist_objects::{Footprint, MeasuredObject};

pub(super) struct Trials<'a> {
    capture: &'a Capture,
    toolchain: &'a dyn Toolchain,
    rule: &'a ReadingRule<'a>,
    plain: Rc<MeasuredObject>,
    /// What each text gave, by a hash of it and of how it was compiled.
    outcomes: BTreeMap<u64, Rc<Outcome>>,
    leader: Option<(u64, Winner)>,
}

struct Outcome {
    /// By the index of each function. `None` for one that leaves no symbol.
    sizes: Vec<Option<Size>>,
    /// `None` unless the module was weighed, and beats the plain product.
    weight: Option<u64>,
}

impl Outcome {
    fn size(&self, function: FunctionId) -> Option<Size> {
        self.sizes[function.index()]
    }
}

impl<'a> Trials<'a> {
    pub(super) fn new(
        capture: &'a Capture,
        toolchain: &'a dyn Toolchain,
        rule: &'a ReadingRule<'a>,
        plain: MeasuredObject,
    ) -> Trials<'a> {
        Trials {
            capture,
            toolchain,
            rule,
            plain: plain.into(),
            outcomes: BTreeMap::new(),
            leader: None,
        }
    }

    /// Turns LLVM's pass off, and `merging` on if that alone is a gain.
    pub(super) fn choose_switches(&mut self, merging: Option<Switches>) -> Result<Switches> {
        let Some(merging) = merging else { return Ok(Switches::ours()) };
        Ok(if self.whole(merging, Vec::new())?.weight.is_some() {
            merging
        } else {
            Switches::ours()
        })
    }

    /// Finds each contender's best variant. The first module holds the first proposal of every
    /// contender, the second the second, and so on.
    pub(super) fn search(
        &mut self,
        switches: Switches,
        contenders: &mut [Contender],
        budget: Budget,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        // Outlining and merging make a function's size depend on the other functions.
        let is_outlined = self.plain.functions.values().any(|it| it.outlined > 0);
        let others =
            if is_outlined || switches.merges() { Others::Stay } else { Others::BecomeStubs };
        let mut done = 0;
        for round in 0..budget.rounds() {
            let tries_left = contenders.iter().map(Contender::tries_left).max().unwrap_or_default();
            progress(Progress::Measuring { done, total: done + tries_left });
            let proposals: Vec<_> = contenders.iter_mut().map(Contender::propose).collect();
            let module = |rank: usize| {
                let variant = |(contender, proposed): (&Contender, &Vec<Variant>)| {
                    let best = || contender.best().filter(|_| others == Others::Stay);
                    proposed.get(rank).cloned().or_else(|| Some(best()?.0))
                };
                contenders.iter().zip(&proposals).filter_map(variant).collect()
            };
            let ranks = proposals.iter().map(Vec::len).max().unwrap_or_default();
            let is_known = round == 0 && budget.trusts_plain && !switches.merges();
            let mut outcomes =
                Vec::from_iter(is_known.then(|| self.outcome(&self.plain, None).into()));
            outcomes.extend(self.compile(
                switches,
                (outcomes.len()..ranks).map(module).collect(),
                others,
            )?);
            for (contender, proposed) in contenders.iter_mut().zip(&proposals) {
                let sizes = outcomes[..proposed.len()].iter().map(|it| it.size(contender.function));
                contender
                    .record(&sizes.collect::<Option<Vec<_>>>().context("a function vanished")?);
            }
            done += ranks;
        }
        Ok(())
    }

    /// Puts the best variants into one module. They all help there too, unless the back end outlines
    /// code, merges variables or shares instructions. Then it looks for those that do.
    pub(super) fn mix(
        &mut self,
        switches: Switches,
        contenders: &[Contender],
        budget: Budget,
    ) -> Result<()> {
        let (mut adopted, mut record) = (Vec::new(), None);
        // With LLVM's pass off, a plan is needed even where it only makes up for part of that.
        let is_wanted = |it: &Variant, gain: i64| {
            gain > 0 || it.plan.is_some() || it.features.is_some() && gain == 0
        };
        let mut lots = vec![self.by_gain(contenders, is_wanted)];
        for _ in 0..budget.mixtures() {
            let Some(mut lot) = lots.pop().filter(|it| !it.is_empty()) else { break };
            let mixture = [&adopted[..], &lot].concat();
            let outcome = self.whole(switches, mixture.clone())?;
            let has_grown = |variant: &Variant| self.has_grown(variant.function, &outcome);
            if outcome.weight.is_some_and(|weight| record.is_none_or(|record| weight < record)) {
                (adopted, record) = (mixture, outcome.weight);
            } else if lot.iter().any(has_grown) {
                lots.push(lot.into_iter().filter(|variant| !has_grown(variant)).collect());
            } else if lot.len() > 1 {
                lots.extend([lot.split_off(lot.len() / 2), lot]);
            }
        }
        Ok(())
    }

    /// LLVM's pass is on or off for a whole module. If it does best on some function, this leaves it
    /// on, behind the variants that beat it.
    pub(super) fn mix_behind_llvm(
        &mut self,
        switches: Switches,
        contenders: &[Contender],
    ) -> Result<()> {
        let variants = self.by_gain(contenders, |_, gain| gain > 0);
        let leader = self.leader.as_ref().map(|(_, it)| self.outcome(&it.product, None));
        let mut functions = self.capture.module().functions();
        let llvm_does_best =
            leader.is_none_or(|leader| functions.any(|(id, _)| self.has_grown(id, &leader)));
        if llvm_does_best && !variants.is_empty() {
            self.whole(switches.behind_llvm(), variants)?;
        }
        Ok(())
    }

    pub(super) fn into_leader(self) -> Option<Winner> {
        self.leader.map(|(_, winner)| winner)
    }

    /// The best variant of each contender that `is_wanted` for what it saves on the plain product. Those
    /// that save most come first.
    fn by_gain(
        &self,
        contenders: &[Contender],
        is_wanted: impl Fn(&Variant, i64) -> bool,
    ) -> Vec<Variant> {
        let gain = |(variant, bytes): (Variant, u64)| {
            let gain = self.size(variant.function, &self.plain)?.total() as i64 - bytes as i64;
            is_wanted(&variant, gain).then_some((gain, variant))
        };
        let mut gains: Vec<_> =
            contenders.iter().filter_map(Contender::best).filter_map(gain).collect();
        gains.sort_by_key(|&(gain, _)| Reverse(gain));
        gains.into_iter().map(|(_, variant)| variant).collect()
    }

    fn whole(&mut self, switches: Switches, variants: Vec<Variant>) -> Result<Rc<Outcome>> {
        Ok(self.compile(switches, vec![variants], Others::Stay)?.remove(0))
    }

    /// Compiles those of the `modules` that are new, in one call of the toolchain.
    fn compile(
        &mut self,
        switches: Switches,
        modules: Vec<Vec<Variant>>,
        others: Others,
    ) -> Result<Vec<Rc<Outcome>>> {
        let (mut keys, mut new, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for variants in &modules {
            let text = self.capture.text(variants, others);
            let key =
                BuildHasherDefault::<DefaultHasher>::new().hash_one((switches, others, &text));
            if !self.outcomes.contains_key(&key) && !keys.contains(&key) {
                new.push((key, variants));
                texts.push(text);
            }
            keys.push(key);
        }
        let products =
            if texts.is_empty() { Vec::new() } else { self.toolchain.compile(switches, &texts)? };
        ensure!(products.len() == texts.len(), "a module was not compiled");
        // Weighing may take a link, so of several modules only the smallest gets that far.
        let smallest = (0..products.len()).min_by_key(|&index| products[index].layout.flash());
        let weighed = smallest.filter(|_| others == Others::Stay).map(|index| new[index].0);
        for (((key, variants), ir), mut product) in new.into_iter().zip(texts).zip(products) {
            self.capture.add_tables(variants, &mut product);
            let weight = match weighed == Some(key) && self.keeps_rule(&product) {
                true => self.toolchain.weigh(&product, &self.plain)?,
                false => None,
            };
            self.outcomes.insert(key, Rc::new(self.outcome(&product, weight)));
            if let Some(weight) =
                weight.filter(|new| self.leader.as_ref().is_none_or(|(old, _)| new < old))
            {
                let (variants, plain) = (variants.clone(), Rc::clone(&self.plain));
                self.leader = Some((weight, Winner { ir, switches, product, variants, plain }));
            }
        }
        Ok(keys.iter().map(|key| Rc::clone(&self.outcomes[key])).collect())
    }

    fn outcome(&self, product: &MeasuredObject, weight: Option<u64>) -> Outcome {
        let sizes = self.capture.module().functions().map(|(id, _)| self.size(id, product));
        Outcome { sizes: sizes.collect(), weight }
    }

    fn size(&self, function: FunctionId, product: &MeasuredObject) -> Option<Size> {
        /// More than any function saves, so that the search turns away from such a variant.
        const PROHIBITIVE: u64 = 1 << 24;
        let (new, plain) = self.footprints(function, product)?;
        let mut size = self.toolchain.size(new, plain);
        size.code += if self.rule.is_broken_by(function, new, plain) { PROHIBITIVE } else { 0 };
        Some(size)
    }

    fn keeps_rule(&self, product: &MeasuredObject) -> bool {
        self.capture.module().functions().all(|(id, _)| {
            self.footprints(id, product)
                .is_none_or(|(new, plain)| !self.rule.is_broken_by(id, new, plain))
        })
    }

    /// Those of `function` in `product`, and in the plain one.
    fn footprints<'p>(
        &'p self,
        function: FunctionId,
        product: &'p MeasuredObject,
    ) -> Option<(&'p Footprint, &'p Footprint)> {
        self.capture.footprint(function, product).zip(self.capture.footprint(function, &self.plain))
    }

    fn has_grown(&self, function: FunctionId, outcome: &Outcome) -> bool {
        let both = outcome.size(function).zip(self.size(function, &self.plain));
        both.is_some_and(|(new, plain)| new.exceeds(plain))
    }
}
