//! The settings whose plans the search starts from.

use consthoist::target::Target;
use consthoist::{Backend, Goal, Options};

/// Each changes the default options. The most promising come first, since a large function may not
/// get to try them all. Eager ones are worth more than timid ones: the search drops bases anyway.
const SETTINGS: &[fn(&mut Options<'_>)] = &[
    |_| {},
    // Whatever is predicted to save a byte.
    |options| eager(options, 0.0, 0),
    // As if registers were free.
    |options| eager(options, 0.0, -100),
    // As if llc shared nothing unaided, and as if it lifted nothing out of loops.
    |options| (options.goal, options.backend) = (Some(Goal::Size), Some(Backend::Simple)),
    |options| (options.goal, options.backend) = (Some(Goal::Speed), Some(Backend::Simple)),
    // Also what is predicted to lose a little.
    |options| eager(options, -2.0, -2),
];

fn eager(options: &mut Options<'_>, doubt: f64, spare_registers: i32) {
    options.goal = Some(Goal::Size);
    options.tuning.margin = 0.0;
    options.tuning.doubt = doubt;
    options.tuning.spare_registers = spare_registers;
}

pub(super) fn all(target: Option<&dyn Target>) -> impl Iterator<Item = Options<'_>> {
    SETTINGS.iter().map(move |change| {
        let mut options = Options { target, backend: Some(Backend::Llc), ..Options::default() };
        change(&mut options);
        options
    })
}
