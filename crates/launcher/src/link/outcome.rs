//! Chooses what a link delivers, from what its two steps have achieved, and tells the user.

use std::path::Path;

use anyhow::{Error, Result};
use consthoist_pools::Obstacle;

use super::lto::Hoisted;
use super::pools::Candidate;
use super::relink::Linked;
use crate::{Details, Launcher, Saving, Step, files};

pub(super) struct Outcome {
    /// `None` if the user's output stays.
    pub(super) best: Option<Linked>,
    details: Details,
    /// Why one step failed where the other did not, and what follows from that.
    setback: Option<(Error, &'static str)>,
}

impl Outcome {
    /// Fails if nothing is gained and a step can say why.
    pub(super) fn choose(plain: Candidate, hoisted: Result<Hoisted>) -> Result<Outcome> {
        let (Hoisted { winner, mut details }, hoisting_error) = match hoisted {
            Ok(hoisted) => (hoisted, None),
            Err(error) => (Hoisted::default(), Some(error)),
        };
        let is_hoisted = winner.is_some();
        let Candidate { unshared, shared } = winner.unwrap_or(plain);
        let (best, setback) = match shared {
            Ok(Some(shared)) => {
                details.shared_pools = unshared.image.used.saturating_sub(shared.image.used);
                (Some(shared), hoisting_error.map(|it| (it, "only the pools are shared")))
            }
            not_shared if is_hoisted => {
                // That no pool can move is worth a line only if nothing else is saved.
                let failure = not_shared.err().filter(|it| !it.is::<Obstacle>());
                (Some(unshared), failure.map(|it| (it, "the pools are not shared")))
            }
            not_shared => {
                hoisting_error.or(not_shared.err()).map_or(Ok(()), Err)?;
                (None, None)
            }
        };
        let reason = details.unchanged.take().unwrap_or("no pool could be shared".to_owned());
        details.unchanged = best.is_none().then_some(reason);
        Ok(Outcome { best, details, setback })
    }

    /// The `plain` image took so many bytes of flash.
    pub(super) fn report(self, launch: &Launcher<'_>, output: &Path, plain: u64) {
        if let Some((reason, consequence)) = self.setback {
            launch.say_why(&reason.context(files::name(output)), consequence);
        }
        let ours = self.best.map_or(plain, |it| it.image.layout.flash());
        launch.report(Step::Link, output, Some(Saving { plain, ours }), self.details);
    }
}
