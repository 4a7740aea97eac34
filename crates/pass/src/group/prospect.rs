//! A first look that spares most functions the analysis.

use consthoist_target::{Derivation, Reuse, Role, Target};

use super::candidates::pattern;
use crate::model::Quote;
use crate::{Backend, Constant, Settings, Use};

/// In a function longer than this, llc is likely to share a repeated constant unaided.
const SHORT: f64 = 64.0;
/// The part of the repeats that it is taken to miss even in the longest.
const LEAST_UNSHARED: f64 = 0.25;

/// Whether a plan could pay for these uses, in a function of this many `steps`, if it had every
/// register to itself.
pub(crate) fn is_promising(
    uses: &[Use],
    steps: usize,
    target: &dyn Target,
    settings: &Settings,
) -> bool {
    let doubt = settings.tuning.doubt_at(steps);
    let builds = uses.iter().filter_map(|item| {
        let role = item.role.filter(|&role| role != Role::Case)?;
        let quote = Quote::new(target, role, item.constant)?;
        // Within a block llc builds a constant once, unless it runs out of registers and rebuilds it.
        let is_shared =
            quote.extra.bytes == 0 && quote.needs().all(|need| need.build.reuse != Reuse::Rebuild);
        let place = (item.at.block, if is_shared { 0 } else { item.at.step });
        let bytes = f64::from(quote.total().bytes)
            - if matches!(role, Role::Address(_)) { 0.0 } else { doubt };
        (!quote.is_cheap(target, settings, role, steps)).then_some((item.constant, place, bytes))
    });
    let mut builds: Vec<_> = builds.collect();
    if settings.backend == Backend::Simple {
        return !builds.is_empty();
    }
    builds.sort_unstable_by_key(|&(constant, place, _)| (constant, place));
    builds.dedup_by_key(|&mut (constant, place, _)| (constant, place));
    let unshared = (SHORT / steps as f64).clamp(LEAST_UNSHARED, 1.0);
    // Of all that could come from one base, one has to be built anyway.
    let (mut saving, mut patterns) = (0.0, Vec::new());
    for family in builds.chunk_by(|a, b| are_near(target, a.0, b.0)) {
        let gain = |pair: &[(Constant, _, f64)]| {
            pair[1].2 * if pair[0].0 == pair[1].0 { unshared } else { 1.0 }
        };
        saving += family.windows(2).map(gain).sum::<f64>();
        let (first, _, bytes) = family[0];
        if let Constant::Int { bits, value } = first {
            patterns
                .extend([value, !value].map(|value| (pattern(Constant::int(value, bits)), bytes)));
        }
    }
    patterns.sort_unstable_by_key(|&(pattern, _)| pattern);
    saving += patterns
        .windows(2)
        .filter(|pair| pair[0].0 == pair[1].0)
        .map(|pair| pair[1].1)
        .sum::<f64>();
    saving > settings.tuning.least_saving(steps)
}

fn are_near(target: &dyn Target, low: Constant, high: Constant) -> bool {
    /// Within this distance an offset field may reach what an add does not.
    const OFFSET_FIELD: u128 = 1 << 12;
    match (low, high) {
        (Constant::Symbol { id, .. }, Constant::Symbol { id: other, .. }) => id == other,
        (Constant::Int { bits, value }, Constant::Int { bits: width, value: other })
            if bits == width =>
        {
            let adds = |distance: u128| {
                i64::try_from(distance).is_ok_and(|distance| {
                    target.derive(Derivation::Add(distance), bits.min(64)).is_some()
                })
            };
            let distance = value.abs_diff(other);
            distance <= OFFSET_FIELD || adds(distance) || adds(distance / 2)
        }
        _ => false,
    }
}
