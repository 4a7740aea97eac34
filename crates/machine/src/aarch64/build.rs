//! The cost of materializing a constant from 16-bit moves and bitmask immediates.

use super::INSTRUCTION;
use crate::{Build, Imm, Reuse};

/// Where the four 16-bit chunks of a register start.
const CHUNKS: [u32; 4] = [0, 16, 32, 48];

pub(super) fn build(imm: Imm) -> Build {
    let value = imm.unsigned();
    let steps = match imm.bits() {
        _ if imm.fits_signed(17) || is_bitmask(imm) => 1,
        ..=32 => moves(value).min(moves(value | !0 << 32)),
        _ => doubleword_steps(value),
    };
    Build::reused(INSTRUCTION * steps, if steps <= 2 { Reuse::Repeat } else { Reuse::Rebuild })
}

/// Whether a logical instruction can encode `imm` as a bitmask immediate: a rotated run of ones,
/// repeated to fill the register.
pub(super) fn is_bitmask(imm: Imm) -> bool {
    let bits = imm.unsigned();
    is_bitmask64(if imm.bits() <= 32 { bits << 32 | bits } else { bits })
}

fn is_bitmask64(bits: u64) -> bool {
    let runs = run_starts(bits).count_ones();
    runs.is_power_of_two() && bits.rotate_left(64 / runs) == bits
}

/// The lowest bit of each run of ones.
fn run_starts(bits: u64) -> u64 {
    bits & !bits.rotate_left(1)
}

/// The length of the plain sequence: `movz` or `movn` fills the register and sets one chunk, and a
/// `movk` sets each other chunk that differs from the fill.
fn moves(value: u64) -> u32 {
    let unlike = |filler| CHUNKS.iter().filter(|&&at| (value >> at) as u16 != filler).count();
    unlike(0).min(unlike(0xffff)).max(1) as u32
}

/// The number of instructions that materialize a 64-bit value.
fn doubleword_steps(value: u64) -> u32 {
    let moves = moves(value);
    if moves <= 2 {
        moves
    } else if is_bitmask_and_one_movk(value)
        || is_or_of_bitmasks(value)
        || is_or_of_bitmasks(!value)
        || is_xor_of_bitmasks(value)
    {
        2
    } else if value.rotate_left(32) == value || is_bitmask_and_two_movks(value) {
        3
    } else {
        moves
    }
}

/// Whether a bitmask immediate and one `movk` produce `value`.
fn is_bitmask_and_one_movk(value: u64) -> bool {
    CHUNKS.iter().any(|at| {
        let chunk = 0xffff << at;
        let fillers = [0, chunk, value.rotate_left(32) & chunk];
        fillers.iter().any(|filler| is_bitmask64(value & !chunk | filler))
    })
}

/// Whether a bitmask immediate and two `movk`s produce `value`: two chunks are the same bitmask, or
/// they start and end one long run.
fn is_bitmask_and_two_movks(value: u64) -> bool {
    let chunks = CHUNKS.map(|at| (value >> at) as u16);
    let repeats = |(index, chunk): (usize, &u16)| {
        chunks[..index].contains(chunk) && is_bitmask64(u64::from(*chunk) * 0x0001_0001_0001_0001)
    };
    let ends_a_run = |chunk: u16| chunk & chunk.wrapping_add(1) == 0;
    chunks.iter().enumerate().any(repeats)
        || chunks.iter().any(|&chunk| ends_a_run(chunk))
            && chunks.iter().any(|&chunk| ends_a_run(!chunk))
}

/// Whether `value` is the `orr` of two bitmask immediates. Called on the complement, this tests for
/// the `and` of two.
fn is_or_of_bitmasks(value: u64) -> bool {
    // Rotated so that no run wraps around.
    let value = value.rotate_right(value.trailing_ones());
    let uncovered = value & !widest_bitmask(value, value.trailing_zeros());
    uncovered == 0 || uncovered & !widest_bitmask(value, uncovered.trailing_zeros()) == 0
}

/// The run of `value` at bit `start`, repeated as often as the ones of `value` allow.
fn widest_bitmask(value: u64, start: u32) -> u64 {
    let mut pattern = u64::MAX >> (64 - (value >> start).trailing_ones()) << start;
    for period in [32, 16, 8, 4, 2] {
        let repeated = pattern | pattern.rotate_left(period);
        if repeated & !value != 0 {
            break;
        }
        pattern = repeated;
    }
    pattern
}

/// Whether `value` is the `eor` of two bitmask immediates.
///
/// The bitmask with the longer period disturbs at most two neighbouring runs of the other bitmask.
/// So one of the value's first three runs is a run of that other bitmask, or of its complement.
fn is_xor_of_bitmasks(value: u64) -> bool {
    let mut starts = run_starts(value);
    (0..starts.count_ones().min(3)).any(|_| {
        let start = starts.trailing_zeros();
        starts &= starts - 1;
        let value = value.rotate_right(start);
        let mut pattern = value & !value.wrapping_add(1);
        [32, 16, 8, 4, 2].into_iter().any(|period| {
            pattern |= pattern.rotate_left(period);
            is_bitmask64(value ^ pattern) && is_bitmask64(pattern)
        })
    })
}
