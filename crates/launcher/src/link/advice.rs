//! Tells the user what is still in the pools of an image, and which flags would save more.

use std::cmp::Reverse;

use consthoist_pools::{Obstacle, Remainder};

use crate::{Details, Tally};

/// A flag or an obstacle is worth a mention only if at least this many bytes depend on it.
const MIN_REPORTED_BYTES: usize = 16;

/// The main reason why nothing could be shared.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Hindered(&'static str);

/// What has kept the most bytes in the pools. `None` if there was just nothing to share.
pub(super) fn main_obstacle(remainder: &Remainder) -> Option<Hindered> {
    let explained =
        remainder.in_pools.iter().filter_map(|(&it, &bytes)| Some((explain(it)?, bytes)));
    explained.filter(|it| it.1 >= MIN_REPORTED_BYTES).max_by_key(|it| it.1).map(|it| Hindered(it.0))
}

/// Adds to the `details` of a link what is left in its pools, and what would help.
pub(super) fn describe(Remainder { in_pools, at_stake, .. }: &Remainder, details: &mut Details) {
    let advice = [
        ("--no-ram-code", at_stake.no_ram_code),
        ("-ffunction-sections, with --gc-sections", at_stake.function_sections),
        ("--for-size", at_stake.unknown_goal),
        ("the recipe for LTO", at_stake.constants_in_rust),
    ];
    let advice = advice.into_iter().filter(|it| it.1 >= MIN_REPORTED_BYTES);
    details.advice = largest_first(advice.map(|(what, bytes)| (what.to_owned(), bytes)));
    details.in_pools = largest_first(in_pools.iter().map(|(it, &bytes)| (it.to_string(), bytes)));
}

fn largest_first(counts: impl Iterator<Item = (String, usize)>) -> Vec<Tally> {
    let mut tallies: Vec<_> =
        counts.map(|(what, bytes)| Tally { what, bytes: bytes as u64 }).collect();
    tallies.sort_by_key(|it| Reverse(it.bytes));
    tallies
}

/// `None` for a cause that is in the nature of the program.
fn explain(obstacle: Obstacle) -> Option<&'static str> {
    Some(match obstacle {
        Obstacle::MayBeCopied => {
            "the functions might be copied to RAM, which --no-ram-code rules out"
        }
        Obstacle::NamedSection => {
            "the code is in sections that are named, or that the script picks out"
        }
        Obstacle::NotOnlyLoaded => "the pools are reached in other ways than by loads",
        Obstacle::SizeRecorded => "the debug or unwind information cannot be changed",
        Obstacle::Excluded => "the linker does not treat the functions as foreseen",
        _ => return None,
    })
}
