//! Finds each function's target: the one that the options name, or else the one for the module's
//! triple and the function's CPU and features.

use consthoist_ir::{Attributes, Function, Module, Span};
use consthoist_target::{Mode, Target, for_triple};

use crate::{Error, Options};

pub(crate) struct Targets<'a> {
    /// The target that the options name, which overrides the module's.
    chosen: Option<&'a dyn Target>,
    /// The most recent lookup. One entry is enough, since most modules have a single target.
    last: Option<Lookup>,
}

struct Lookup {
    /// A function's `target-cpu` and `target-features`.
    settings: [Span; 2],
    mode: Mode,
    /// `None` if the `chosen` target is used as it is.
    target: Option<Box<dyn Target>>,
}

fn mode(module: &Module, function: &Function) -> Mode {
    Mode {
        min_size: function.attributes.min_size,
        position_independent: module.is_position_independent(),
    }
}

impl<'a> Targets<'a> {
    pub(crate) fn new(options: &Options<'a>) -> Targets<'a> {
        Targets { chosen: options.target, last: None }
    }

    /// Whether the most recent lookup also applies to `function`.
    pub(crate) fn is_unchanged(&self, module: &Module, function: &Function) -> bool {
        let Attributes { cpu, features, .. } = function.attributes;
        let texts = |spans: [Span; 2]| spans.map(|span| module.text(span));
        self.last.as_ref().is_some_and(|last| {
            last.mode == mode(module, function)
                && (last.settings == [cpu, features]
                    || texts(last.settings) == texts([cpu, features]))
        })
    }

    pub(crate) fn of(
        &mut self,
        module: &Module,
        function: &Function,
    ) -> Result<&dyn Target, Error> {
        if !self.is_unchanged(module, function) {
            let settings = [function.attributes.cpu, function.attributes.features];
            let mode = mode(module, function);
            let target = match self.chosen {
                Some(chosen) => chosen.in_mode(mode),
                None => {
                    let [cpu, features] =
                        settings.map(|it| String::from_utf8_lossy(module.text(it)));
                    let target =
                        for_triple(&module.triple().ok_or(Error::NoTarget)?, &cpu, &features)?;
                    target.in_mode(mode).or(Some(target))
                }
            };
            self.last = Some(Lookup { settings, mode, target });
        }
        let own = self.last.as_ref().and_then(|last| last.target.as_deref());
        own.or(self.chosen).ok_or(Error::NoTarget)
    }
}
