//! The step of a Cortex-M link that shares literal pools between its functions.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result};
use bstr::ByteSlice;
use consthoist_pools::{Options, Packing};
use glob::Pattern;

use super::linker::Image;
use super::natives::Native;
use super::rehearsal::Rehearsal;
use super::relink::{Linked, Relink};
use super::script::{self, Role};
use consthoist_objects::Footprint;

/// The same as [`share`] for the user's own objects, of which the route has yet to be proved.
pub(super) fn share_plain(relink: &Relink<'_>, rehearsal: &Rehearsal) -> Result<Option<Linked>> {
    let (natives, image) = (relink.objects(&rehearsal.generated)?, &rehearsal.image);
    let (proof, shared) =
        rayon::join(|| relink.reproduce(&natives, image), || share(relink, &natives, image));
    proof.and(shared)
}

/// The link of the `natives` with their pools shared, if that is smaller than their `image`.
pub(super) fn share(
    relink: &Relink<'_>,
    natives: &[Native],
    image: &Image,
) -> Result<Option<Linked>> {
    let patterns = named_sections(relink);
    let is_named = |name: &[u8]| patterns.iter().any(|it| it.matches(&name.to_str_lossy()));
    let attempt = |packing| {
        let objects = consthoist_pools::share(
            natives,
            &image.bytes,
            &Options { packing, is_named: &is_named },
        );
        let Some(objects) = objects.map_err(|error| with_file(error, natives))? else {
            return Ok(None);
        };
        let renew =
            |(old, content): (&Native, Vec<u8>)| Native { content: content.into(), ..old.clone() };
        let shared = relink.link(natives.iter().zip(objects).map(renew).collect())?;

        let (fit, proof) = rayon::join(
            || shared.image.layout.fits_image(&image.layout, &BTreeMap::new()),
            || consthoist_pools::check(&image.bytes, &shared.image.bytes),
        );
        fit.map_err(Error::from).and(proof.map_err(Error::from)).context("with shared pools")?;
        Ok(Some(shared).filter(|it| it.image.layout.flash() < image.layout.flash()))
    };
    attempt(Packing::Tight).or_else(|_: Error| attempt(Packing::Loose))
}

/// What this step takes off a function, on average.
pub(super) fn expected_saving(function: &Footprint) -> u64 {
    // It also needs less alignment.
    let padding = function.literal_padding + u64::from(function.literals > 0);
    function.literals / 3 + padding
}

/// The patterns by which scripts pick out some code from the rest.
fn named_sections(relink: &Relink<'_>) -> Vec<Pattern> {
    const OF_COMPILERS: [&str; 5] =
        [".text", ".text.unlikely", ".text.startup", ".text.exit", ".text.hot"];
    let takes_all = |it: &Pattern| {
        OF_COMPILERS.iter().any(|name| it.matches(name) || it.matches(&format!("{name}.\0")))
    };
    let patterns = relink.link.line.script_words(Role::SectionPattern).filter_map(script::pattern);
    patterns.filter(|it| it.as_str().contains("text") && !takes_all(it)).collect()
}

fn with_file(error: consthoist_pools::Error, natives: &[Native]) -> Error {
    match error {
        consthoist_pools::Error::Object { index, .. } => {
            Error::from(error).context(natives[index].path.display().to_string())
        }
        _ => error.into(),
    }
}
