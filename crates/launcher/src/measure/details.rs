//! Builds the [`Details`] of a report by comparing the winner with the plain object, function by
//! function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use consthoist_objects::Footprint;

use super::{Capture, Winner};
use crate::{Details, FunctionChange, Saving};

impl Winner {
    pub(crate) fn details(&self, capture: &Capture) -> Details {
        let variants: BTreeMap<_, _> =
            self.variants.iter().map(|it| (capture.symbol_name(it.function), it)).collect();
        let change = |(name, new, old): (&str, &Footprint, &Footprint)| {
            let variant = variants.get(name).filter(|it| it.is_change());
            let (bytes, frame) =
                (Saving { plain: old.own(), ours: new.own() }, new.frame as i64 - old.frame as i64);
            (variant.is_some() || bytes.plain != bytes.ours || frame != 0).then_some(())?;
            Some(FunctionChange {
                name: name.to_owned(),
                bytes,
                frame,
                plan: variant.and_then(|it| it.plan.clone()),
                literal_pools: variant.is_some_and(|it| it.features.is_some()),
            })
        };
        let mut functions: Vec<_> = self.object.beside(&self.plain).filter_map(change).collect();
        functions.sort_by_key(|it| Reverse(it.bytes.saved()));
        Details {
            functions,
            module: Some(capture.module().clone()),
            merged_variables: self.switches.merges(),
            ..Details::default()
        }
    }
}
