//! The step of a Cortex-M link that shares literal pools between functions.
//!
//! The input is a finished link: its objects, image and map. `consthoist_pools` rewrites the
//! objects, which are then relinked, and the new image is checked against the old. The output is
//! that new link.
//!
//! One unusual function can make the relink or the check fail. It is then excluded and sharing is
//! retried, so that only its own saving is lost.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result, ensure};
use bstr::ByteSlice;
use consthoist_objects::elf::Elf;
use consthoist_objects::{Footprint, InputSection, LinkMap, Placement};
use consthoist_pools::{AddressMap, Difference, Options, Packing, Sharing};

use super::linker::Image;
use super::loaded::LoadedObject;
use super::named_sections::NamedSections;
use super::relink::{Linked, Relink};

/// The most attempts in one series that excludes the sections which the checker blames.
const MOST_RETRIES: usize = 4;
/// When nothing is shared, an obstacle is given as the reason only if it kept at least this many
/// bytes of literals in place.
const MIN_REPORTED_BYTES: usize = 16;

/// A link, both without and with shared literal pools.
pub(super) struct Candidate {
    pub(super) unshared: Linked,
    /// `Ok(None)` if pool sharing does not apply, or there is no literal to share.
    pub(super) shared: Result<Option<Linked>>,
}

impl Candidate {
    pub(super) fn new(relink: &Relink<'_>, unshared: Linked) -> Candidate {
        let shared = if relink.link.shares_pools(relink.context) {
            share(relink, &unshared)
        } else {
            Ok(None)
        };
        Candidate { unshared, shared }
    }

    /// The image that would be delivered: the one with shared pools, if there is one.
    pub(super) fn image(&self) -> &Image {
        &self.shared.iter().flatten().next().unwrap_or(&self.unshared).image
    }
}

fn share(relink: &Relink<'_>, plain: &Linked) -> Result<Option<Linked>> {
    let (objects, image) = (parse_all(&plain.objects)?, Elf::parse(&plain.image.bytes)?);
    let placements = LinkMap(&plain.image.map).placements(&image, &objects, &plain.names)?;
    let sharer = Sharer {
        relink,
        plain,
        link: consthoist_pools::Link { objects: &objects, image: &image, placements: &placements },
        named: NamedSections::of(&relink.link.line),
        operands: relink.link.line.script_operands(),
        replaceable: plain.objects.iter().map(|it| relink.rewriter.can_replace(it)).collect(),
    };

    let sharing = sharer.share(Packing::Tight, &BTreeSet::new())?;
    if sharing.cuts.is_empty() {
        let obstacle = sharing
            .left_out
            .into_iter()
            .filter(|&(_, bytes)| bytes >= MIN_REPORTED_BYTES)
            .max_by_key(|&(_, bytes)| bytes);
        return obstacle
            .map_or(Ok(None), |(it, _)| Err(Error::from(it).context("no pool can be shared")));
    }
    let changed: Vec<_> = sharing.cuts.keys().copied().collect();
    let shared = sharer
        .link_and_check(sharing)
        .or_else(|error| sharer.try_again(&error, &changed).ok_or(error));
    shared.map(Some).context("with shared pools")
}

/// What all attempts to share the pools of one `plain` link have in common.
struct Sharer<'a> {
    relink: &'a Relink<'a>,
    plain: &'a Linked,
    link: consthoist_pools::Link<'a>,
    named: NamedSections,
    /// The symbols that expressions in linker scripts refer to.
    operands: BTreeSet<&'a [u8]>,
    /// For each object, whether a copy can take its place.
    replaceable: Vec<bool>,
}

impl Sharer<'_> {
    fn share(&self, packing: Packing, excluded: &BTreeSet<InputSection>) -> Result<Sharing> {
        let options = Options {
            packing,
            no_ram_code: self.relink.context.launch.settings.no_ram_code,
            is_named: &|name| self.named.contains(name),
            is_used_by_script: &|name| self.operands.contains(name),
            is_excluded: &|section| {
                !self.replaceable[section.object] || excluded.contains(&section)
            },
        };
        Ok(consthoist_pools::share(&self.link, &options)?)
    }

    fn link_and_check(&self, Sharing { objects, cuts, .. }: Sharing) -> Result<Linked> {
        let Linked { objects: originals, image: plain, .. } = self.plain;
        let renew = |(old, content): (&LoadedObject, Vec<u8>)| LoadedObject {
            content: content.into(),
            ..old.clone()
        };
        let shared = self.relink.propose(originals.iter().zip(objects).map(renew).collect())?;

        let map =
            AddressMap { before: self.link.placements, after: &placements(&shared)?, cuts: &cuts };
        let (old, new): (&Image, &Image) = (plain, &shared.image);
        let (proof, fit) = rayon::join(
            || consthoist_pools::check(originals, &old.bytes, &new.bytes, &map),
            || new.layout.fits_image(&old.layout, &BTreeMap::new()),
        );
        proof?;
        fit?;
        // An image of equal size is accepted. Whether padding absorbs the saving depends on the
        // program's data, and a build that links again with other data must get the same code
        // layout.
        ensure!(new.layout.flash() <= old.layout.flash(), "the image would grow");
        Ok(shared)
    }

    /// Looks for a sharing that works, after the first attempt failed with `error`. `changed` lists
    /// the sections that the first attempt edited.
    fn try_again(&self, error: &Error, changed: &[InputSection]) -> Option<Linked> {
        // If over a tenth of the sections are blamed, the linker lays them out differently than
        // tight packing predicts, and excluding them would not help.
        let few = suspects(error).filter(|it| it.len() * 10 <= changed.len());
        let tight =
            few.and_then(|suspects| self.without_suspects(Packing::Tight, suspects.clone()));
        tight
            .or_else(|| self.without_suspects(Packing::Loose, BTreeSet::new()))
            .or_else(|| self.bisect(changed))
    }

    fn without_suspects(
        &self,
        packing: Packing,
        mut excluded: BTreeSet<InputSection>,
    ) -> Option<Linked> {
        for _ in 0..MOST_RETRIES {
            match self.attempt(packing, &excluded) {
                Ok(shared) => return shared,
                Err(error) => excluded.extend(suspects(&error)?),
            }
        }
        None
    }

    /// Finds the section at fault when the checker names none, as when a linker script's `ASSERT`
    /// fails. It halves the set of `excluded` sections for as long as excluding one half is enough.
    fn bisect(&self, mut excluded: &[InputSection]) -> Option<Linked> {
        let mut best = None;
        while excluded.len() > 1 {
            let (first, second) = excluded.split_at(excluded.len() / 2);
            let passes = |half: &[InputSection]| {
                self.attempt(Packing::Loose, &half.iter().copied().collect()).ok()
            };
            let Some((half, shared)) =
                [first, second].into_iter().find_map(|it| Some((it, passes(it)?)))
            else {
                break;
            };
            (excluded, best) = (half, shared);
        }
        best
    }

    /// Shares pools outside the `excluded` sections, relinks and checks. `None` if nothing is left
    /// to gain.
    fn attempt(
        &self,
        packing: Packing,
        excluded: &BTreeSet<InputSection>,
    ) -> Result<Option<Linked>> {
        let sharing = self.share(packing, excluded)?;
        (!sharing.cuts.is_empty()).then(|| self.link_and_check(sharing)).transpose()
    }
}

/// The sections to which the checker has traced an `error`.
fn suspects(error: &Error) -> Option<&BTreeSet<InputSection>> {
    match error.downcast_ref()? {
        Difference::Content { suspects, .. } if !suspects.is_empty() => Some(suspects),
        _ => None,
    }
}

fn parse_all(objects: &[LoadedObject]) -> Result<Vec<Elf<'_>>> {
    let unreadable =
        |object: &LoadedObject| format!("cannot read {}", object.name_at(&object.path).as_bstr());
    objects.iter().map(|it| Elf::parse(&it.content).with_context(|| unreadable(it))).collect()
}

fn placements(Linked { objects, names, image }: &Linked) -> Result<Vec<Placement>> {
    Ok(LinkMap(&image.map).placements(&Elf::parse(&image.bytes)?, &parse_all(objects)?, names)?)
}

/// An estimate of the bytes that pool sharing removes from a function, on average.
pub(super) fn expected_saving(function: &Footprint) -> u64 {
    // A function without a pool loses the padding before it, and also needs less alignment.
    let padding = function.literal_padding + u64::from(function.literals > 0);
    function.literals / 3 + padding
}
