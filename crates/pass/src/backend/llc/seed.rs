//! Hides a base from llc by computing it from another constant.

use consthoist_target::{Build, Derivation, Target};

use crate::backend::Hiding;
use crate::literal::materialize;
use crate::{Barrier, Constant, Seed};

/// The constant from which `base` is cheapest to compute, and what both steps take together.
pub(super) fn cheapest(target: &dyn Target, base: Constant) -> Option<Hiding> {
    let Constant::Int { bits, value } = base else { return None };
    let (direct, registers) = materialize(target, base)?;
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
        let (build, _) = materialize(target, constant)?;
        let build = Build { cost: build.cost + step, ..build };
        Some(Hiding { seed: Some(Seed { constant, derivation }), barrier: Barrier::Plain, build })
    });
    seeds.min_by_key(|hiding| hiding.build.cost.bytes + hiding.build.pool)
}
