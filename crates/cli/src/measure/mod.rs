//! The measurer, by which `cc`, `tune` and the link decide: the planner proposes, and the user's own
//! compiler says what is smallest. What the user gets without us, the plain product, wins ties.

mod contender;
mod contest;
mod functions;
mod prepare;
mod promise;
mod sizes;
mod subject;
mod switches;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use consthoist::ir::FunctionId;
use consthoist::{Effort, Options, Size};
use contender::Contender;
use contest::{Contest, Entry};
use indicatif::ProgressBar;
pub(crate) use promise::Promise;
pub(crate) use sizes::Sizes;
pub(crate) use subject::Subject;
use subject::{Others, Variant};
pub(crate) use switches::Switches;

/// Compiles modules, and returns a product for each.
pub(crate) type Compiler<'a> = &'a dyn Fn(Switches, &[Vec<u8>]) -> Result<Vec<Product>>;

pub(crate) struct Product {
    /// The object file.
    pub(crate) bytes: Vec<u8>,
    pub(crate) sizes: Sizes,
}

impl Product {
    pub(crate) fn read(bytes: Vec<u8>) -> Result<Product> {
        Ok(Product { sizes: Sizes::read(&bytes).context("cannot read an object file")?, bytes })
    }
}

/// A module that compiles to less than the plain product, and how.
pub(crate) struct Winner {
    pub(crate) ir: Vec<u8>,
    pub(crate) switches: Switches,
    pub(crate) product: Product,
    /// How many functions were changed.
    pub(crate) functions: usize,
}

/// How much may be compiled.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The most variants of one function, the first of which hoists nothing.
    pub(crate) tries: usize,
    /// How often a search may learn from its results. In the first round it has only the planner's plans.
    pub(crate) rounds: usize,
    /// The most mixtures of the functions' best variants.
    pub(crate) mixtures: usize,
}

pub(crate) struct Measurer<'a> {
    pub(crate) subject: &'a Subject,
    pub(crate) plain: &'a Product,
    pub(crate) compiler: Compiler<'a>,
    pub(crate) promise: Promise,
    pub(crate) budget: Budget,
    pub(crate) options: Options<'a>,
    pub(crate) progress: ProgressBar,
}

impl Measurer<'_> {
    /// `None` if nothing beats the plain product.
    pub(crate) fn run(&self) -> Result<Option<Winner>> {
        let mut contenders = self.contenders()?;
        let mut contest = Contest::new(self.subject, self.compiler, self.promise, self.plain);
        let switches = self.choose_switches(&mut contest)?;
        if !contenders.is_empty() {
            self.progress.set_message("measuring");
            let unhoisted = self.search(&mut contest, switches, &mut contenders)?;
            self.progress.set_message("confirming");
            self.mix(&mut contest, switches, &contenders, &unhoisted)?;
            self.try_behind_llvm(&mut contest, switches, &contenders, &unhoisted)?;
        }
        // Whatever the front end tells the back end outside the IR is lost on our route. If the
        // route gives the plain object from the plain IR, nothing that was lost matters.
        if self.promise == Promise::Object && contest.has_leader() && !contest.has_reproduced_plain
        {
            contest.enter(Switches::default(), &[Entry::whole(Vec::new())])?;
            ensure!(
                contest.has_reproduced_plain,
                "these flags give other code from IR than from source"
            );
        }
        contest.winner()
    }

    fn contenders(&self) -> Result<Vec<Contender>> {
        let effort =
            Effort { tries: self.budget.tries, keeps_speed: self.promise != Promise::Function };
        let mut contenders = Vec::new();
        for (id, _) in self.subject.module.functions() {
            let Some(footprint) = self.subject.footprint(id, &self.plain.sizes) else { continue };
            let has_pools = footprint.has_movt && self.subject.may_have_pools(id);
            contenders.extend(Contender::new(self.subject, id, has_pools, &self.options, effort)?);
        }
        Ok(contenders)
    }

    /// Turns LLVM's pass off, and the merging of variables on where it saves flash and adds no RAM.
    fn choose_switches(&self, contest: &mut Contest<'_>) -> Result<Switches> {
        let may_merge =
            self.promise != Promise::Function && self.plain.sizes.has_variables_together();
        let Some(merging) = Switches::OURS.with_merging(&self.subject.module).filter(|_| may_merge)
        else {
            return Ok(Switches::OURS);
        };
        let merged = contest.enter(merging, &[Entry::whole(Vec::new())])?;
        Ok(if contest.weight(&merged[0]).is_some() { merging } else { Switches::OURS })
    }

    /// Finds each contender's best variant. Returns the sizes of the given module under `switches`.
    fn search(
        &self,
        contest: &mut Contest<'_>,
        switches: Switches,
        contenders: &mut [Contender],
    ) -> Result<Rc<Sizes>> {
        // Outlining, merging and linking make a function's size depend on the other functions.
        let is_outlined = self.plain.sizes.functions.values().any(|it| it.calls_outlined_code);
        let others = match is_outlined || switches.merges() || self.promise == Promise::Image {
            true => Others::Stay,
            false => Others::BecomeStubs,
        };
        let mut unhoisted = Rc::default();
        for _ in 0..self.budget.rounds {
            let tries_left = contenders.iter().map(Contender::tries_left).max().unwrap_or_default();
            self.progress.set_length(self.progress.position() + tries_left as u64);
            let proposals: Vec<_> = contenders.iter_mut().map(Contender::propose).collect();
            let mut entries = vec![Entry::whole(Vec::new())];
            entries.extend(trials(contenders, &proposals, others));
            let measured = contest.enter(switches, &entries)?;
            unhoisted = Rc::clone(&measured[0]);
            for (contender, variants) in contenders.iter_mut().zip(&proposals) {
                let sizes =
                    measured[..=variants.len()].iter().map(|it| self.size(contender.function, it));
                let sizes: Vec<Size> =
                    sizes.collect::<Option<_>>().context("a function vanished")?;
                contender.record(variants, &sizes[1..], sizes[0]);
            }
            self.progress.inc(entries.len() as u64 - 1);
            if entries.len() == 1 {
                break;
            }
        }
        Ok(unhoisted)
    }

    /// Puts the best variants into one module. They all help there too, unless the back end outlines
    /// code, merges variables or shares instructions. Then it looks for those that do.
    fn mix(
        &self,
        contest: &mut Contest<'_>,
        switches: Switches,
        contenders: &[Contender],
        unhoisted: &Sizes,
    ) -> Result<()> {
        let (mut adopted, mut record) = (Vec::new(), contest.weight(unhoisted));
        let mut lots = vec![self.smaller_than(unhoisted, contenders)];
        for _ in 0..self.budget.mixtures {
            lots.retain(|lot| !lot.is_empty());
            let Some(mut lot) = lots.pop() else { break };
            let mixture = Entry::whole([&adopted[..], &lot].concat());
            let sizes = contest.enter(switches, std::slice::from_ref(&mixture))?.remove(0);
            let has_grown = |variant: &Rc<Variant>| {
                let both =
                    self.size(variant.function, &sizes).zip(self.size(variant.function, unhoisted));
                both.is_some_and(|(new, old)| new.exceeds(old))
            };
            let weight = contest.weight(&sizes);
            if weight.is_some_and(|weight| record.is_none_or(|record| weight < record)) {
                (adopted, record) = (mixture.variants, weight);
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
    fn try_behind_llvm(
        &self,
        contest: &mut Contest<'_>,
        switches: Switches,
        contenders: &[Contender],
        unhoisted: &Sizes,
    ) -> Result<()> {
        let mut ours: Vec<_> =
            self.subject.module.functions().map(|(id, _)| self.size(id, unhoisted)).collect();
        for (variant, size) in contenders.iter().flat_map(|contender| &contender.best) {
            ours[variant.function.index()] = Some(*size);
        }
        let llvm_does_best = self.subject.module.functions().zip(ours).any(|((id, _), ours)| {
            ours.zip(self.size(id, &self.plain.sizes))
                .is_some_and(|(ours, plain)| ours.exceeds(plain))
        });
        let variants = self.smaller_than(&self.plain.sizes, contenders);
        if self.promise == Promise::Function || !llvm_does_best || variants.is_empty() {
            return Ok(());
        }
        let switches = switches.behind_llvm();
        let mut entries = vec![Entry::whole(variants)];
        // The given module has to be compiled so in any case, and this saves starting the compiler.
        if self.promise == Promise::Object
            && switches == Switches::default()
            && !contest.has_reproduced_plain
        {
            entries.insert(0, Entry::whole(Vec::new()));
        }
        contest.enter(switches, &entries).map(drop)
    }

    /// The best variants that are smaller than their functions are in `rival`, by falling gain.
    fn smaller_than(&self, rival: &Sizes, contenders: &[Contender]) -> Vec<Rc<Variant>> {
        let gain = |(variant, size): &(Rc<Variant>, Size)| {
            let gain = self.size(variant.function, rival)?.total().checked_sub(size.total())?;
            (gain > 0).then(|| (gain, Rc::clone(variant)))
        };
        let mut gains: Vec<_> =
            contenders.iter().flat_map(|it| &it.best).filter_map(gain).collect();
        gains.sort_by_key(|&(gain, _)| Reverse(gain));
        gains.into_iter().map(|(_, variant)| variant).collect()
    }

    fn size(&self, function: FunctionId, sizes: &Sizes) -> Option<Size> {
        self.subject.footprint(function, sizes).map(|footprint| self.promise.size(footprint))
    }
}

/// The first trial holds the first proposal of every contender, the second the second, and so on.
fn trials(contenders: &[Contender], proposals: &[Vec<Rc<Variant>>], others: Others) -> Vec<Entry> {
    let trial = |rank: usize| {
        let variants = contenders.iter().zip(proposals).filter_map(|(contender, variants)| {
            let best = contender.best.as_ref().filter(|_| others == Others::Stay);
            variants.get(rank).or(best.map(|(variant, _)| variant)).cloned()
        });
        Entry { variants: variants.collect(), others }
    };
    (0..proposals.iter().map(Vec::len).max().unwrap_or_default()).map(trial).collect()
}
