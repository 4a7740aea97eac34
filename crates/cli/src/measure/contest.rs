//! Compiles texts, and keeps the smallest whole module that does what was promised.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::sizes::Sizes;
use super::subject::{Others, Subject, Variant};
use super::{Compiler, Product, Promise, Switches, Winner};

/// A text to compile. Without variants it is the module as it was given.
pub(super) struct Entry {
    pub(super) variants: Vec<Rc<Variant>>,
    pub(super) others: Others,
}

impl Entry {
    pub(super) fn whole(variants: Vec<Rc<Variant>>) -> Entry {
        Entry { variants, others: Others::Stay }
    }
}

pub(super) struct Contest<'a> {
    subject: &'a Subject,
    compiler: Compiler<'a>,
    promise: Promise,
    plain: &'a Product,
    /// The whole modules that have been compiled.
    measured: Vec<(Switches, Vec<Rc<Variant>>, Rc<Sizes>)>,
    leader: Option<(Winner, Vec<Rc<Variant>>)>,
    /// The weight to beat: the leader's, or at first the plain product's.
    record: i64,
    /// Whether the compiler has made the plain product, byte for byte, from the given module.
    pub(super) has_reproduced_plain: bool,
}

impl<'a> Contest<'a> {
    pub(super) fn new(
        subject: &'a Subject,
        compiler: Compiler<'a>,
        promise: Promise,
        plain: &'a Product,
    ) -> Contest<'a> {
        // `tune` has no other compiler than this one, which has made the plain product.
        let known = (promise == Promise::Function)
            .then(|| (Switches::OURS, Vec::new(), Rc::new(plain.sizes.clone())));
        Contest {
            subject,
            compiler,
            promise,
            plain,
            measured: known.into_iter().collect(),
            leader: None,
            record: promise.weight(&plain.sizes, &plain.sizes),
            has_reproduced_plain: false,
        }
    }

    /// The sizes of the `entries`, from one call of the compiler.
    pub(super) fn enter(
        &mut self,
        switches: Switches,
        entries: &[Entry],
    ) -> Result<Vec<Rc<Sizes>>> {
        let mut sizes: Vec<_> = entries.iter().map(|entry| self.recall(switches, entry)).collect();
        let new: Vec<usize> = (0..entries.len()).filter(|&index| sizes[index].is_none()).collect();
        let text =
            |&index: &usize| self.subject.text(&entries[index].variants, entries[index].others);
        let texts: Vec<Vec<u8>> = new.iter().map(text).collect::<Result<_>>()?;
        let products =
            if texts.is_empty() { Vec::new() } else { (self.compiler)(switches, &texts)? };
        ensure!(products.len() == texts.len(), "a module was not compiled");
        for ((index, ir), product) in new.into_iter().zip(texts).zip(products) {
            let (Entry { variants, others }, measured) =
                (&entries[index], Rc::new(product.sizes.clone()));
            if *others == Others::Stay {
                self.measured.push((switches, variants.clone(), Rc::clone(&measured)));
                self.has_reproduced_plain |=
                    variants.is_empty() && product.bytes == self.plain.bytes;
                self.judge(Winner { ir, switches, product, functions: variants.len() }, variants);
            }
            sizes[index] = Some(measured);
        }
        Ok(sizes.into_iter().flatten().collect())
    }

    /// What a whole module counts for, unless it breaks the promise.
    pub(super) fn weight(&self, sizes: &Sizes) -> Option<i64> {
        let (promise, plain) = (self.promise, &self.plain.sizes);
        promise.is_kept(sizes, plain).then(|| promise.weight(sizes, plain))
    }

    pub(super) fn has_leader(&self) -> bool {
        self.leader.is_some()
    }

    pub(super) fn winner(self) -> Result<Option<Winner>> {
        let Some((winner, variants)) = self.leader else { return Ok(None) };
        self.subject.check(&variants)?;
        Ok(Some(winner))
    }

    fn recall(&self, switches: Switches, entry: &Entry) -> Option<Rc<Sizes>> {
        let addresses =
            |variants: &[Rc<Variant>]| variants.iter().map(Rc::as_ptr).collect::<BTreeSet<_>>();
        let wanted = (entry.others == Others::Stay).then(|| addresses(&entry.variants))?;
        let found = self.measured.iter().find(|it| it.0 == switches && addresses(&it.1) == wanted);
        found.map(|(_, _, sizes)| Rc::clone(sizes))
    }

    fn judge(&mut self, candidate: Winner, variants: &[Rc<Variant>]) {
        let weight = self.weight(&candidate.product.sizes);
        if let Some(weight) = weight.filter(|&weight| weight < self.record) {
            (self.record, self.leader) = (weight, Some((candidate, variants.to_vec())));
        }
    }
}
