//! Says what a winner has changed, by the measurements.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use consthoist::ir::Module;
use consthoist::{Base, Constant, Survey};
use indexmap::IndexSet;

use super::{Capture, Winner};
use crate::binary::Footprint;
use crate::printable::printable;
use crate::spelling::Speller;
use crate::stats::{Details, FunctionChange, Saving};

impl Winner {
    pub(crate) fn account(&self, capture: &Capture) -> Details {
        let variants: BTreeMap<_, _> =
            self.variants.iter().map(|it| (capture.symbol_name(it.function), it)).collect();
        let change = |(name, new, old): (&str, &Footprint, &Footprint)| {
            let variant = variants.get(name).filter(|it| it.is_change());
            let (bytes, frame) =
                (Saving { plain: old.own(), ours: new.own() }, new.frame as i64 - old.frame as i64);
            (variant.is_some() || bytes.plain != bytes.ours || frame != 0).then_some(())?;
            let plan = variant.and_then(|it| it.plan.as_ref());
            Some(FunctionChange {
                name: printable(name.as_bytes()),
                bytes,
                frame,
                bases: plan.map(|it| bases(capture.module(), it)).unwrap_or_default(),
                literal_pools: variant.is_some_and(|it| it.features.is_some()),
            })
        };
        let mut functions: Vec<_> = self.product.beside(&self.plain).filter_map(change).collect();
        functions.sort_by_key(|it| Reverse(it.bytes.saved()));
        Details { functions, merged_variables: self.switches.merges(), ..Details::default() }
    }
}

/// Each base once, those first that were predicted to save most.
fn bases(module: &Module, survey: &Survey) -> Vec<String> {
    let (speller, mut bases) = (Speller::new(module, survey), survey.plan.bases.clone());
    bases.sort_by(|a, b| b.bytes_saved.total_cmp(&a.bytes_saved));
    let spell = |base: &Base| match base.constant {
        Constant::Private { .. } => "its strings".to_owned(),
        Constant::Table => "a table of its floats".to_owned(),
        Constant::Int { .. } => base.constant.to_string(),
        constant => speller.spell_base(module, constant).to_string(),
    };
    bases.iter().map(spell).collect::<IndexSet<_>>().into_iter().collect()
}
