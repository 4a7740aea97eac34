//! How one constant follows from another.

use consthoist_target::{Build, Derivation, Imm, Target};

use super::build;
use crate::{Constant, Seed};

/// The ways to compute `wanted` from `base`, whether or not a target has an instruction for them.
pub(crate) fn derive(base: Constant, wanted: Constant) -> impl Iterator<Item = Derivation> {
    let mut ways = [None; 4];
    match (base, wanted) {
        _ if base == wanted => ways[0] = Some(Derivation::Same),
        (Constant::Symbol { id, offset: 0 }, Constant::Symbol { id: other, offset })
            if id == other =>
        {
            ways[0] = Some(Derivation::Add(offset));
        }
        (
            Constant::Int { bits: bits @ ..=64, value: from },
            Constant::Int { bits: other, value: to },
        ) if bits == other => {
            let [from, to] = [from, to].map(|value| Imm::new(value as i64, bits));
            let gives = |value: i64, way| (Imm::new(value, bits) == to).then_some(way);
            let left = to.signed().trailing_zeros().wrapping_sub(from.signed().trailing_zeros());
            let right = to.unsigned().leading_zeros().wrapping_sub(from.unsigned().leading_zeros());
            ways = [
                Some(Derivation::Add(
                    Imm::new(to.signed().wrapping_sub(from.signed()), bits).signed(),
                )),
                gives(!from.signed(), Derivation::Not)
                    .or(gives(from.signed().wrapping_neg(), Derivation::Negate)),
                (left < bits)
                    .then(|| gives(from.signed() << left, Derivation::Shl(left)))
                    .flatten(),
                (right < bits)
                    .then(|| gives((from.unsigned() >> right) as i64, Derivation::Lshr(right)))
                    .flatten(),
            ];
        }
        _ => {}
    }
    ways.into_iter().flatten()
}

/// The constant from which `base` is cheapest to compute, and what both steps take together.
pub(crate) fn seed(target: &dyn Target, base: Constant) -> Option<(Seed, Build)> {
    let Constant::Int { bits, value } = base else { return None };
    let (direct, registers) = build(target, base)?;
    let (low_zeros, high_zeros) = (value.trailing_zeros(), (value << (128 - bits)).leading_zeros());
    let ways = [
        (value >> low_zeros.min(127), Derivation::Shl(low_zeros)),
        (value << high_zeros.min(127), Derivation::Lshr(high_zeros)),
        (value.wrapping_sub(1), Derivation::Add(1)),
        (value.wrapping_add(1), Derivation::Add(-1)),
        (!value, Derivation::Not),
    ];
    let part_bits = bits.min(target.registers().bits);
    // The step may overwrite the seed, which makes it about as short as a copy.
    let step = target.derive(Derivation::Same, part_bits)? * registers;
    let is_usable = |&(seed, way): &(i128, Derivation)| match way {
        _ if target.derive(way, part_bits).is_none() => false,
        // Only an inversion carries nothing from one register to the next.
        Derivation::Not => true,
        // One addition would merge with another.
        Derivation::Add(_) => registers == 1 && direct.via.is_none(),
        _ => registers == 1 && seed != value,
    };
    let seeds = ways.into_iter().filter(is_usable).filter_map(|(seed, derivation)| {
        let constant = Constant::int(seed, bits);
        let (build, _) = build(target, constant)?;
        Some((Seed { constant, derivation }, Build { cost: build.cost + step, ..build }))
    });
    seeds.min_by_key(|(_, build)| build.cost.bytes + build.pool)
}
