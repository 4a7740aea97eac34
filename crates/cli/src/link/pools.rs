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
        let renew = |(old, content): (&Native, _)| Native {
            path: old.path.clone(),
            member: old.member.clone(),
            content,
        };
        let shared = relink.link(natives.iter().zip(objects).map(renew).collect())?;

        shared.image.layout.fits_image(&image.layout, &BTreeMap::new())?;
        consthoist_pools::check(&image.bytes, &shared.image.bytes).context("with shared pools")?;
        Ok(Some(shared).filter(|it| it.image.layout.flash() < image.layout.flash()))
    };
    attempt(Packing::Tight).or_else(|_: Error| attempt(Packing::Loose))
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
