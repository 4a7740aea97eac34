//! The settings whose plans a search starts from.

use crate::{Backend, Goal, Options};

/// Each changes the caller's options. The most promising come first, since a large function may not
/// get to try them all. Eager ones are worth more than timid ones: the search drops bases anyway.
const VARIANTS: &[fn(&mut Options<'_>)] = &[
    // Whatever is predicted to save a byte.
    |options| eager(options, 0.0, 0),
    |_| {},
    // As if registers were free.
    |options| eager(options, 0.0, -100),
    // As if llc shared nothing unaided, and as if it lifted nothing out of loops.
    |options| (options.goal, options.backend) = (Some(Goal::Size), Some(Backend::Simple)),
    |options| (options.goal, options.backend) = (Some(Goal::Speed), Some(Backend::Simple)),
    // Also what is predicted to lose a little.
    |options| eager(options, -2.0, -2),
];

/// The same for a function that must be no slower: only the bytes are left to the measurement.
const SPEED_VARIANTS: &[fn(&mut Options<'_>)] = &[|options| options.tuning.margin = 0.0, |_| {}];

fn eager(options: &mut Options<'_>, doubt: f64, spare_registers: i32) {
    options.goal = Some(Goal::Size);
    options.tuning.margin = 0.0;
    options.tuning.doubt = doubt;
    options.tuning.spare_registers = spare_registers;
}

pub(super) fn all<'a>(given: &Options<'a>, keeps_speed: bool) -> impl Iterator<Item = Options<'a>> {
    let given = Options { backend: Some(Backend::Llc), ..*given };
    if keeps_speed { SPEED_VARIANTS } else { VARIANTS }.iter().map(move |change| {
        let mut options = given;
        change(&mut options);
        options
    })
}
