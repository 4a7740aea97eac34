//! The captured IR module, and the variants of it that are printed for the toolchain to compile.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use bytes::Bytes;
use consthoist::ir::{Function, FunctionId, Module};
use consthoist::{Constant, Decision, Survey, Use};

use consthoist_objects::{Footprint, MeasuredObject};

/// A module as it was just before code generation.
pub(crate) struct Capture {
    /// The IR text as captured, which has to compile to the plain object.
    unchanged: Bytes,
    /// The parsed module, from which variants are made.
    module: Module,
}

/// One alternative for one function: a hoisting plan, literal pools in place of `movw` and `movt`,
/// or both.
#[derive(Clone)]
pub(super) struct Variant {
    pub(super) function: FunctionId,
    /// The `target-features` that make the function use literal pools. `None` leaves the attribute
    /// alone.
    pub(super) features: Option<String>,
    pub(super) plan: Option<Survey>,
}

impl Variant {
    /// Whether the variant differs from the captured function. It may not, since the first plan of
    /// a search hoists nothing.
    pub(super) fn is_change(&self) -> bool {
        self.features.is_some() || self.plan.as_ref().is_some_and(|it| !it.plan.bases.is_empty())
    }

    /// The size of the variant's table of floats, with expected padding. See [`Footprint::table`].
    fn table_bytes(&self) -> u64 {
        let uses = self.plan.iter().flat_map(|it| it.problem.uses.iter().zip(&it.plan.decisions));
        let entry = |(item, decision): (&Use, &Decision)| match item.constant {
            Constant::Float { bits, value } => {
                decision.base().map(|_| (u64::from(bits / 8), value))
            }
            _ => None,
        };
        let entries: BTreeSet<_> = uses.filter_map(entry).collect();
        let padding = entries.last().map_or(0, |&(align, _)| align / 2);
        entries.iter().map(|&(size, _)| size).sum::<u64>() + padding
    }
}

/// What happens to the functions that have no variant when a module is printed.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum OtherFunctions {
    Stay,
    /// Their bodies become stubs, which compile fast but keep the linkage and attributes that
    /// decide how they are called.
    BecomeStubs,
}

impl Capture {
    /// Captures a module from a user's file, in which nothing may change except what the pass
    /// changes.
    pub(crate) fn of_file(module: Module) -> Capture {
        Capture { unchanged: module.to_bytes().into(), module }
    }

    /// Captures IR that LLVM has just printed with `uselistorder` directives. Only LLVM reads the
    /// result, so directives that are in the way may be dropped.
    pub(crate) fn from_llvm(text: Vec<u8>) -> Result<Capture> {
        let mut module = Module::parse(text)?;
        module.drop_use_order_of_constants();
        let unchanged = module.to_bytes().into();
        module.release_use_order();
        Ok(Capture { unchanged, module })
    }

    pub(crate) fn unchanged(&self) -> &[u8] {
        &self.unchanged
    }

    /// The module's text without `uselistorder` directives, which would keep the pass from changing
    /// it.
    pub(crate) fn editable(&self) -> Vec<u8> {
        let mut module = self.module.clone();
        self.module.functions().for_each(|(id, _)| drop(module.edit(id)));
        module.to_bytes()
    }

    /// The symbols of the functions that need only the 2-byte alignment of Thumb code. Functions
    /// built for speed are left out, since they may have aligned loops.
    pub(crate) fn unaligned_functions(&self) -> Vec<String> {
        let is_unaligned =
            |it: &Function| it.attributes.for_size && !self.module.may_need_alignment_above(it, 2);
        self.module
            .functions()
            .filter(|(_, it)| is_unaligned(it))
            .map(|(id, _)| self.symbol_name(id))
            .collect()
    }

    /// The symbols of the functions with inline assembly that the link could edit.
    pub(crate) fn assembly_functions(&self) -> Vec<String> {
        let has_assembly = |it: &Function| {
            self.module.inline_assembly(it).any(consthoist_pools::is_editable_assembly)
        };
        let functions = self.module.functions().filter(|(_, it)| has_assembly(it));
        functions.map(|(id, _)| self.symbol_name(id)).collect()
    }

    pub(super) fn module(&self) -> &Module {
        &self.module
    }

    /// The measurements of a function in `object`. `None` if the function has no symbol there.
    pub(super) fn footprint<'p>(
        &self,
        id: FunctionId,
        object: &'p MeasuredObject,
    ) -> Option<&'p Footprint> {
        object.functions.get(&self.symbol_name(id))
    }

    /// Adds the size of each variant's table of floats to its function's footprint. The table has
    /// no symbol in `object`, so it cannot be measured there.
    pub(super) fn add_tables(&self, variants: &[Variant], object: &mut MeasuredObject) {
        for variant in variants {
            if let Some(footprint) = object.functions.get_mut(&self.symbol_name(variant.function)) {
                footprint.table = variant.table_bytes();
            }
        }
    }

    pub(super) fn symbol_name(&self, id: FunctionId) -> String {
        // A leading `\x01` tells LLVM not to mangle a name, and is not part of the symbol.
        self.module.symbol_name(self.module[id].symbol).trim_start_matches('\x01').to_owned()
    }

    /// The function's target features plus `+no-movt`, which makes the back end use literal pools.
    /// `None` unless it is `optsize` Thumb code whose features allow that. Under `minsize` the back
    /// end uses pools already.
    pub(super) fn features_with_pools(&self, id: FunctionId, defaults: &str) -> Option<String> {
        let attributes = self.module[id].attributes;
        let own = str::from_utf8(self.module.text(attributes.features)).ok()?;
        let features = if attributes.has_features() { own } else { defaults };
        let rules_out_pools =
            |it| matches!(it, "+execute-only" | "+no-movt" | "-no-movt" | "-thumb-mode");
        let is_allowed = self.module.triple()?.starts_with("thumb")
            && (attributes.for_size && !attributes.min_size && !attributes.frozen)
            && !features.split(',').chain(defaults.split(',')).any(rules_out_pools);
        is_allowed.then(|| format!("{features},+no-movt").trim_start_matches(',').to_owned())
    }

    /// The module with these `variants` in the place of their functions.
    pub(super) fn text(&self, variants: &[Variant], others: OtherFunctions) -> Vec<u8> {
        let mut module = self.module.clone();
        for Variant { function, features, plan } in variants {
            features.iter().for_each(|it| module.edit(*function).set_features(it));
            plan.iter().for_each(|plan| _ = plan.apply(&mut module));
        }
        if others == OtherFunctions::BecomeStubs {
            let varied = variants.iter().map(|it| self.module[it.function].symbol);
            let whole: BTreeSet<_> =
                varied.chain(self.module.functions_with_block_addresses()).collect();
            for (id, _) in self.module.functions().filter(|(_, it)| !whole.contains(&it.symbol)) {
                module.edit(id).make_stub();
            }
        }
        module.to_bytes()
    }

    /// Proves that `text` computes the same as the captured module. The search makes plans that the
    /// planner never saw, so they cannot be taken on trust.
    pub(super) fn check(&self, text: &[u8], default_features: Option<&str>) -> Result<()> {
        let (before, after) = (self.unchanged.clone(), text.to_vec());
        let proof = match default_features {
            Some(features) => consthoist::check_with_features(before, after, features),
            None => consthoist::check_owned(before, after),
        };
        proof.context("a bug in consthoist")
    }
}
