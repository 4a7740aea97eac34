//! Builds a constant from 16-bit moves and bitmask immediates.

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

/// Whether a logical instruction holds `imm`: a rotated run of ones, repeated to fill the register.
pub(super) fn is_bitmask(imm: Imm) -> bool {
    let bits = imm.unsigned();
    is_pattern(if imm.bits() <= 32 { bits << 32 | bits } else { bits })
}

fn is_pattern(bits: u64) -> bool {
    let runs = run_starts(bits).count_ones();
    runs.is_power_of_two() && bits.rotate_left(64 / runs) == bits
}

/// The lowest bit of each run of ones.
fn run_starts(bits: u64) -> u64 {
    bits & !bits.rotate_left(1)
}

/// `movz` or `movn` fills the register and sets one chunk, and a `movk` sets each other one.
fn moves(value: u64) -> u32 {
    let unlike = |filler| CHUNKS.iter().filter(|&&at| (value >> at) as u16 != filler).count();
    unlike(0).min(unlike(0xffff)).max(1) as u32
}

fn doubleword_steps(value: u64) -> u32 {
    let moves = moves(value);
    if moves <= 2 {
        moves
    } else if is_pattern_but_for_a_chunk(value)
        || is_union_of_patterns(value)
        || is_union_of_patterns(!value)
        || is_difference_of_patterns(value)
    {
        2
    } else if value.rotate_left(32) == value || is_pattern_but_for_two_chunks(value) {
        3
    } else {
        moves
    }
}

/// A bitmask and one `movk`.
fn is_pattern_but_for_a_chunk(value: u64) -> bool {
    CHUNKS.iter().any(|at| {
        let chunk = 0xffff << at;
        let fillers = [0, chunk, value.rotate_left(32) & chunk];
        fillers.iter().any(|filler| is_pattern(value & !chunk | filler))
    })
}

/// A bitmask and two `movk`s: two chunks are the same bitmask, or start and end one long run.
fn is_pattern_but_for_two_chunks(value: u64) -> bool {
    let chunks = CHUNKS.map(|at| (value >> at) as u16);
    let repeats = |(index, chunk): (usize, &u16)| {
        chunks[..index].contains(chunk) && is_pattern(u64::from(*chunk) * 0x0001_0001_0001_0001)
    };
    let ends_a_run = |chunk: u16| chunk & chunk.wrapping_add(1) == 0;
    chunks.iter().enumerate().any(repeats)
        || chunks.iter().any(|&chunk| ends_a_run(chunk))
            && chunks.iter().any(|&chunk| ends_a_run(!chunk))
}

/// Two bitmasks joined by `orr`, or, for the complement, by `and`.
fn is_union_of_patterns(value: u64) -> bool {
    // Rotated so that no run wraps around.
    let value = value.rotate_right(value.trailing_ones());
    let uncovered = value & !widest_pattern(value, value.trailing_zeros());
    uncovered == 0 || uncovered & !widest_pattern(value, uncovered.trailing_zeros()) == 0
}

/// The run of `value` at bit `start`, repeated as often as the ones of `value` allow.
fn widest_pattern(value: u64, start: u32) -> u64 {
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

/// Two bitmasks joined by `eor`.
///
/// The one with the longer period spoils at most two neighbouring runs of the other, so one of
/// the first three runs of the value is a run of the other, or of its complement.
fn is_difference_of_patterns(value: u64) -> bool {
    let mut starts = run_starts(value);
    (0..starts.count_ones().min(3)).any(|_| {
        let start = starts.trailing_zeros();
        starts &= starts - 1;
        let value = value.rotate_right(start);
        let mut pattern = value & !value.wrapping_add(1);
        [32, 16, 8, 4, 2].into_iter().any(|period| {
            pattern |= pattern.rotate_left(period);
            is_pattern(value ^ pattern) && is_pattern(pattern)
        })
    })
}
