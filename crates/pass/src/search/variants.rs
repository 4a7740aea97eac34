//! The settings whose plans a search starts from.

use crate::{Backend, Barriers, Goal, Options, Tuning};

/// Each changes a tuning that takes whatever is predicted to save a byte. Each is the one that added
/// most to those before it on firmware, since a caller may not get to try them all. So eager and
/// timid ones alternate: a negative doubt also takes what is predicted to lose a little.
const FOR_SIZE: &[fn(&mut Tuning)] = &[
    |it| (it.spare_registers, it.shares_across_blocks) = (-2, false),
    |it| (it.doubt, it.barriers) = (-1.0, Barriers::Assembly),
    |it| (it.doubt, it.shares_across_blocks) = (1.0, false),
    |it| (it.barriers, it.spare_registers) = (Barriers::Assembly, -100),
    |it| (it.barriers, it.short_registers) = (Barriers::Plain, false),
    |it| (it.doubt, it.spare_registers) = (-2.0, -2),
    |it| (it.doubt, it.shares_across_blocks) = (-1.0, false),
    |it| it.spare_registers = 2,
    |it| {
        (it.barriers, it.spare_registers, it.shares_across_blocks) = (Barriers::Plain, -100, false)
    },
    |it| it.doubt = 1.0,
];

/// The same for a function that must be no slower: only the bytes are left to the measurement.
const FOR_SPEED: &[fn(&mut Tuning)] =
    &[|_| {}, |it| it.barriers = Barriers::Plain, |it| it.barriers = Barriers::Assembly];

pub(super) fn all<'a>(given: &Options<'a>, keeps_speed: bool) -> impl Iterator<Item = Options<'a>> {
    let mut start = Options { backend: Some(Backend::Llc), ..*given };
    start.tuning.margin = 0.0;
    if !keeps_speed {
        (start.goal, start.tuning.doubt) = (Some(Goal::Size), 0.0);
    }
    if keeps_speed { FOR_SPEED } else { FOR_SIZE }.iter().map(move |change| {
        let mut options = start;
        change(&mut options.tuning);
        options
    })
}
