//! Chooses the link to deliver from the results of hoisting and pool sharing, and reports it.

use std::path::Path;

use anyhow::{Error, Result};

use super::advice::{self, Hindered};
use super::lto::Hoisted;
use super::pools::Candidate;
use super::relink::Linked;
use crate::{Details, Launcher, Saving, Step, files};

pub(super) struct Outcome {
    /// The link to deliver. `None` if the user's output stays unchanged.
    pub(super) best: Option<Linked>,
    /// The plain image's size in bytes of flash.
    plain: u64,
    details: Details,
    /// If just one of hoisting and pool sharing failed: its error, and the consequence to tell the
    /// user.
    partial_failure: Option<(Error, &'static str)>,
}

impl Outcome {
    /// Takes the hoisted link if there is one and else the `plain` one, with shared pools if that
    /// worked. Fails if nothing is gained and either step gave an error.
    pub(super) fn choose(plain: Candidate, hoisted: Result<Hoisted>) -> Result<Outcome> {
        let (Hoisted { winner, mut details }, hoisting_error) = match hoisted {
            Ok(hoisted) => (hoisted, None),
            Err(error) => (Hoisted::default(), Some(error)),
        };
        let plain_flash = plain.unshared.image.layout.flash();
        let is_hoisted = winner.is_some();
        let Candidate { unshared, shared, remainder, retried } = winner.unwrap_or(plain);
        advice::describe(&remainder, &mut details);
        details.retried = retried;
        let (best, partial_failure) = match shared {
            Ok(Some(shared)) => {
                details.shared_pools =
                    unshared.image.used_flash.saturating_sub(shared.image.used_flash);
                (Some(shared), hoisting_error.map(|it| (it, "only the pools are shared")))
            }
            not_shared if is_hoisted => {
                // An obstacle to moving pools is worth a note only if nothing else was saved.
                let failure = not_shared.err().filter(|it| !it.is::<Hindered>());
                (Some(unshared), failure.map(|it| (it, "the pools are not shared")))
            }
            not_shared => {
                hoisting_error.or(not_shared.err()).map_or(Ok(()), Err)?;
                (None, None)
            }
        };
        let reason = details.unchanged.take().unwrap_or("no pool could be shared".to_owned());
        details.unchanged = best.is_none().then_some(reason);
        Ok(Outcome { best, plain: plain_flash, details, partial_failure })
    }

    /// Why there is no link to deliver.
    pub(super) fn reason(self) -> String {
        self.details.unchanged.unwrap_or_default()
    }

    /// Tells the observer the result.
    pub(super) fn report(self, launch: &Launcher<'_>, output: &Path) {
        let plain = self.plain;
        if let Some((reason, consequence)) = self.partial_failure {
            launch.say_why(&reason.context(files::name(output)), consequence);
        }
        let ours = self.best.map_or(plain, |it| it.image.layout.flash());
        launch.report(Step::Link, output, Some(Saving { plain, ours }), self.details);
    }
}
