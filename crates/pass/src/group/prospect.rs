//! A first look that spares most functions the analysis.

use consthoist_target::Target;

use crate::model::Quote;
use crate::{Backend, Constant, Settings, Use};

/// Whether a plan could pay for these uses, in a function of this many `steps`, even if it had every
/// register to itself and the back end shared nothing.
pub(crate) fn is_promising(
    uses: &[Use],
    steps: usize,
    target: &dyn Target,
    settings: &Settings,
) -> bool {
    let priced = uses.iter().filter_map(|item| {
        let quote = Quote::new(target, item.role?, item.constant)?;
        let family = match item.constant {
            Constant::Symbol { id, .. } => Some(id),
            Constant::Int { .. } => None,
        };
        (!quote.is_cheap(target, settings, item.role?)).then_some((family, quote.total().bytes))
    });
    let mut priced: Vec<(Option<usize>, u32)> = priced.collect();
    if settings.backend == Backend::Simple {
        return !priced.is_empty();
    }
    // Something has to be built for the integers, and for each symbol.
    priced.sort_unstable();
    let families = priced.chunk_by(|a, b| a.0 == b.0);
    let saving: f64 =
        families.flat_map(|family| &family[1..]).map(|&(_, bytes)| f64::from(bytes)).sum();
    saving > settings.tuning.least_saving(steps)
}
