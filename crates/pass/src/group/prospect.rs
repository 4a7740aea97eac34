//! A first look that spares most functions the analysis.

use consthoist_target::{Derivation, Reuse, Role, Target};

use super::candidates::pattern;
use crate::model::{Quote, SOON};
use crate::{Backend, Constant, Settings, Use};

/// A place where a constant may be built.
struct Build {
    constant: Constant,
    place: (usize, usize),
    /// The bytes that a base would save there if the constant is built nowhere else, and if it is.
    alone: f64,
    again: f64,
}

/// Whether a plan could pay for these uses, in a function of this many `steps`, if it had every
/// register to itself.
pub(crate) fn is_promising(
    uses: &[Use],
    steps: usize,
    target: &dyn Target,
    settings: &Settings,
) -> bool {
    let mut builds: Vec<Build> =
        uses.iter().filter_map(|item| Build::new(item, steps, target, settings)).collect();
    if settings.backend == Backend::Simple {
        return !builds.is_empty();
    }
    builds.sort_unstable_by_key(|build| (build.constant, build.place));
    builds.dedup_by_key(|build| (build.constant, build.place));
    let unshared = unshared(steps, target);
    let gain = |pair: &[Build]| match pair[0].constant == pair[1].constant {
        true => pair[1].again * unshared,
        false => pair[1].alone,
    };
    // Of all that could come from one base, the first has to be built anyway.
    let (mut saving, mut patterns) = (0.0, Vec::new());
    for family in builds.chunk_by(|a, b| are_near(target, a.constant, b.constant)) {
        saving += family.windows(2).map(gain).sum::<f64>();
        if let Build { constant: Constant::Int { bits, value }, alone, .. } = family[0] {
            patterns
                .extend([value, !value].map(|value| (pattern(Constant::int(value, bits)), alone)));
        }
    }
    patterns.sort_unstable_by_key(|&(pattern, _)| pattern);
    let alike = patterns.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    saving + alike.map(|pair| pair[1].1).sum::<f64>() > settings.tuning.least_saving(steps).max(0.0)
}

/// The part of a function's repeats that llc is taken to miss and that a base could save.
fn unshared(steps: usize, target: &dyn Target) -> f64 {
    /// In a function longer than this, llc is likely to share a repeated constant unaided.
    const SHORT: f64 = 64.0;
    let in_the_longest = match target.registers().usable {
        // No register is free for long.
        ..=8 => 0.0,
        9..=16 => 0.25,
        // llc has room to keep most constants by itself.
        _ => 0.15,
    };
    (SHORT / steps as f64).clamp(in_the_longest, 1.0)
}

impl Build {
    fn new(item: &Use, steps: usize, target: &dyn Target, settings: &Settings) -> Option<Build> {
        let role = item.role.filter(|&role| role != Role::Case)?;
        let quote = Quote::new(target, role, item.constant)?;
        if quote.is_cheap(target, settings, role) {
            return None;
        }
        // Within a block llc builds a constant once, unless it runs out of registers between uses.
        let is_rebuilt = quote.needs().any(|need| need.build.reuse == Reuse::Rebuild);
        let stretch = match quote.extra.bytes {
            0 if is_rebuilt => item.at.step / SOON,
            0 => 0,
            _ => item.at.step,
        };
        let (bytes, pool) =
            (quote.total().bytes, quote.needs().map(|need| need.build.pool).sum::<u32>());
        let step = target.derive(Derivation::Same, 32).unwrap_or_default().bytes;
        let (doubt, derived, copied) = match role {
            Role::Address(_) => (0.0, 0, 0),
            _ => {
                (settings.tuning.doubt_at(steps), step, if target.copies(role) { step } else { 0 })
            }
        };
        let less = |cost: u32| (f64::from(bytes) - f64::from(cost) - doubt).max(0.0);
        let place = (item.at.block, stretch);
        Some(Build {
            constant: item.constant,
            place,
            alone: less(derived),
            again: less(pool + copied),
        })
    }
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
                let add = i64::try_from(distance).ok().map(Derivation::Add);
                add.and_then(|add| target.derive(add, bits.min(64))).is_some()
            };
            let distance = value.abs_diff(other);
            distance <= OFFSET_FIELD || adds(distance) || adds(distance / 2)
        }
        _ => false,
    }
}
