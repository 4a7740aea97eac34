//! Compiles and measures variants, and keeps the whole module with the lowest
//! [weight](Toolchain::weigh).

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use consthoist::Size;
use consthoist::ir::FunctionId;

use super::capture::{Capture, OtherFunctions, Variant};
use super::{Budget, ConstantDataRule, Contender, Progress, Switches, Toolchain, Winner};
use consthoist_objects::{Footprint, MeasuredObject};

pub(super) struct Trials<'a> {
    capture: &'a Capture,
    toolchain: &'a dyn Toolchain,
    rule: &'a ConstantDataRule<'a>,
    plain: Rc<MeasuredObject>,
    /// A cache of results, keyed by a hash of the module's text and of how it was compiled.
    outcomes: BTreeMap<u64, Rc<Outcome>>,
    /// The best whole module so far, with its weight.
    leader: Option<(u64, Winner)>,
}

/// The measurements of one compiled module.
struct Outcome {
    /// The size of each function, by its index. `None` for a function that has no symbol in the
    /// object.
    sizes: Vec<Option<Size>>,
    /// `None` unless the module was weighed, and beats the plain object.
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
        rule: &'a ConstantDataRule<'a>,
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

    /// Chooses the switches for the search: LLVM's constant hoisting off, with `merging` if that
    /// beats the plain object before anything is hoisted.
    pub(super) fn choose_switches(&mut self, merging: Option<Switches>) -> Result<Switches> {
        let Some(merging) = merging else { return Ok(Switches::ours()) };
        Ok(if self.compile_whole(merging, Vec::new())?.weight.is_some() {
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
        let others = if is_outlined || switches.merges() {
            OtherFunctions::Stay
        } else {
            OtherFunctions::BecomeStubs
        };
        let mut done = 0;
        for round in 0..budget.rounds() {
            let tries_left = contenders.iter().map(Contender::tries_left).max().unwrap_or_default();
            progress(Progress::Measuring { done, total: done + tries_left });
            let proposals: Vec<_> = contenders.iter_mut().map(Contender::propose).collect();
            let module = |rank: usize| {
                let variant = |(contender, proposed): (&Contender, &Vec<Variant>)| {
                    let best = || contender.best().filter(|_| others == OtherFunctions::Stay);
                    proposed.get(rank).cloned().or_else(|| Some(best()?.0))
                };
                contenders.iter().zip(&proposals).filter_map(variant).collect()
            };
            let ranks = proposals.iter().map(Vec::len).max().unwrap_or_default();
            let is_known = round == 0 && budget.reuses_plain && !switches.merges();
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

    /// Combines the best variants in one module. Normally they all help there too, but outlining,
    /// merged variables or shared instructions can make functions interact. If a batch of variants
    /// does not improve the module, it is retried without the functions that grew, or else split in
    /// half.
    pub(super) fn mix(
        &mut self,
        switches: Switches,
        contenders: &[Contender],
        budget: Budget,
    ) -> Result<()> {
        let (mut adopted, mut best_weight) = (Vec::new(), None);
        // With LLVM's constant hoisting off, a plan is needed even if it recovers only part of what
        // that pass saved.
        let is_wanted = |it: &Variant, gain: i64| {
            gain > 0 || it.plan.is_some() || it.features.is_some() && gain == 0
        };
        let mut batches = vec![self.by_gain(contenders, is_wanted)];
        for _ in 0..budget.mixtures() {
            let Some(mut batch) = batches.pop().filter(|it| !it.is_empty()) else { break };
            let mixture = [&adopted[..], &batch].concat();
            let outcome = self.compile_whole(switches, mixture.clone())?;
            let has_grown = |variant: &Variant| self.has_grown(variant.function, &outcome);
            if outcome.weight.is_some_and(|weight| best_weight.is_none_or(|best| weight < best)) {
                (adopted, best_weight) = (mixture, outcome.weight);
            } else if batch.iter().any(has_grown) {
                batches.push(batch.into_iter().filter(|variant| !has_grown(variant)).collect());
            } else if batch.len() > 1 {
                batches.extend([batch.split_off(batch.len() / 2), batch]);
            }
        }
        Ok(())
    }

    /// Leaves LLVM's constant hoisting on, and applies only the variants that beat the plain
    /// object. LLVM's pass can only be switched for a whole module, so this is worth a compile if
    /// there is no leader, or if some function is larger in the leader than in the plain object.
    pub(super) fn mix_with_llvm_hoisting(
        &mut self,
        switches: Switches,
        contenders: &[Contender],
    ) -> Result<()> {
        let variants = self.by_gain(contenders, |_, gain| gain > 0);
        let leader = self.leader.as_ref().map(|(_, it)| self.outcome(&it.object, None));
        let mut functions = self.capture.module().functions();
        let llvm_does_best =
            leader.is_none_or(|leader| functions.any(|(id, _)| self.has_grown(id, &leader)));
        if llvm_does_best && !variants.is_empty() {
            self.compile_whole(switches.with_llvm_hoisting(), variants)?;
        }
        Ok(())
    }

    pub(super) fn into_leader(self) -> Option<Winner> {
        self.leader.map(|(_, winner)| winner)
    }

    /// Each contender's best variant, by descending gain in bytes over the plain object.
    /// `is_wanted` filters them, given the variant and its gain.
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

    fn compile_whole(&mut self, switches: Switches, variants: Vec<Variant>) -> Result<Rc<Outcome>> {
        Ok(self.compile(switches, vec![variants], OtherFunctions::Stay)?.remove(0))
    }

    /// Compiles each of the `modules` that is not cached, in one call of the toolchain, and updates
    /// the leader. Returns an outcome for every module.
    fn compile(
        &mut self,
        switches: Switches,
        modules: Vec<Vec<Variant>>,
        others: OtherFunctions,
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
        let objects =
            if texts.is_empty() { Vec::new() } else { self.toolchain.compile(switches, &texts)? };
        ensure!(objects.len() == texts.len(), "a module was not compiled");
        // Weighing may take a link, so only the smallest of these modules is weighed, and none that
        // has stubs.
        let smallest = (0..objects.len()).min_by_key(|&index| objects[index].layout.flash());
        let weighed = smallest.filter(|_| others == OtherFunctions::Stay).map(|index| new[index].0);
        for (((key, variants), ir), mut object) in new.into_iter().zip(texts).zip(objects) {
            self.capture.add_tables(variants, &mut object);
            let weight = match weighed == Some(key) && self.keeps_rule(&object) {
                true => self.toolchain.weigh(&object, &self.plain)?,
                false => None,
            };
            self.outcomes.insert(key, Rc::new(self.outcome(&object, weight)));
            if let Some(weight) =
                weight.filter(|new| self.leader.as_ref().is_none_or(|(old, _)| new < old))
            {
                let (variants, plain) = (variants.clone(), Rc::clone(&self.plain));
                self.leader = Some((weight, Winner { ir, switches, object, variants, plain }));
            }
        }
        Ok(keys.iter().map(|key| Rc::clone(&self.outcomes[key])).collect())
    }

    fn outcome(&self, object: &MeasuredObject, weight: Option<u64>) -> Outcome {
        let sizes = self.capture.module().functions().map(|(id, _)| self.size(id, object));
        Outcome { sizes: sizes.collect(), weight }
    }

    fn size(&self, function: FunctionId, object: &MeasuredObject) -> Option<Size> {
        /// More than any function saves, so that the search turns away from such a variant.
        const PROHIBITIVE: u64 = 1 << 24;
        let (new, plain) = self.footprints(function, object)?;
        let mut size = self.toolchain.size(new, plain);
        size.code += if self.rule.is_broken_by(function, new, plain) { PROHIBITIVE } else { 0 };
        Some(size)
    }

    /// Whether no function in `object` breaks the [`ConstantDataRule`].
    fn keeps_rule(&self, object: &MeasuredObject) -> bool {
        self.capture.module().functions().all(|(id, _)| {
            self.footprints(id, object)
                .is_none_or(|(new, plain)| !self.rule.is_broken_by(id, new, plain))
        })
    }

    /// The footprints of `function` in `object` and in the plain object.
    fn footprints<'p>(
        &'p self,
        function: FunctionId,
        object: &'p MeasuredObject,
    ) -> Option<(&'p Footprint, &'p Footprint)> {
        self.capture.footprint(function, object).zip(self.capture.footprint(function, &self.plain))
    }

    fn has_grown(&self, function: FunctionId, outcome: &Outcome) -> bool {
        let both = outcome.size(function).zip(self.size(function, &self.plain));
        both.is_some_and(|(new, plain)| new.exceeds(plain))
    }
}
