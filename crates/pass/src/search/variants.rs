//! The settings whose plans a search starts from.

use crate::{Backend, Barriers, Goal, Options, Tuning};

/// Each changes a tuning that takes whatever is predicted to save a byte. The most promising come
/// first, since a large function may not get to try them all. Eager ones are worth more than timid
/// ones: the search drops bases anyway.
const FOR_SIZE: &[fn(&mut Tuning)] = &[
    |it| it.shares_across_blocks = false,
    |it| it.doubt = 1.0,
    |it| (it.barriers, it.short_registers) = (Barriers::Plain, false),
    |it| (it.barriers, it.spare_registers) = (Barriers::Assembly, -100),
    |it| (it.barriers, it.short_registers) = (Barriers::Assembly, false),
    |it| {
        (it.barriers, it.spare_registers, it.shares_across_blocks) = (Barriers::Plain, -100, false)
    },
    // Also what is predicted to lose a little.
    |it| (it.doubt, it.spare_registers) = (-2.0, -2),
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
