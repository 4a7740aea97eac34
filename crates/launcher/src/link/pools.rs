//! The step of a Cortex-M link that hoists constants across functions, into shared literal pools.
//!
//! The input is a finished link: its objects, image and map. `consthoist_pools` rewrites the
//! objects, which are then relinked, and the new image is checked against the old. The output is
//! that new link.
//!
//! One unusual function can make the relink or the check fail. It is then excluded and sharing is
//! retried, so that only its own saving is lost.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use anyhow::{Context, Error, Result, ensure};
use bstr::ByteSlice;
use consthoist_objects::elf::Elf;
use consthoist_objects::{Footprint, LinkMap, Placement};
use consthoist_pools::{
    AddressMap, Difference, Link, Packing, Position, Remainder, Sharing, SharingPlan, share,
};
use rayon::prelude::*;

use super::advice;
use super::linker::Image;
use super::loaded::LoadedObject;
use super::pool_options::PoolOptions;
use super::relink::{Linked, Relink};

/// The most attempts in one series that excludes the functions which the checker blames.
const MOST_RETRIES: usize = 4;

/// A link, both without and with shared literal pools.
pub(super) struct Candidate {
    pub(super) unshared: Linked,
    /// `Ok(None)` if pool sharing does not apply, or there is no literal to share.
    pub(super) shared: Result<Option<Linked>>,
    /// Empty unless someone wants to know, or nothing is shared.
    pub(super) remainder: Remainder,
    /// Why the first attempt to share failed, if it did.
    pub(super) retried: Option<String>,
}

impl Candidate {
    pub(super) fn new(relink: &Relink<'_>, unshared: Linked) -> Candidate {
        let (remainder, retried) = Default::default();
        let mut candidate = Candidate { unshared, shared: Ok(None), remainder, retried };
        if relink.link.shares_pools(relink.context) {
            candidate.shared = candidate.share(relink);
        }
        if relink.link.has_bitcode() {
            // The recipe for LTO is in use already.
            candidate.remainder.at_stake.constants_in_rust = 0;
        }
        candidate
    }

    /// The image that would be delivered: the one with shared pools, if there is one.
    pub(super) fn image(&self) -> &Image {
        &self.shared.iter().flatten().next().unwrap_or(&self.unshared).image
    }

    /// The link with shared pools. Also fills in the remainder, and the reason for any retry.
    fn share(&mut self, relink: &Relink<'_>) -> Result<Option<Linked>> {
        let plain = &self.unshared;
        let (objects, image, placements) = parse(plain)?;
        let link = Link { objects: &objects, image: &image, placements: &placements };
        let sharer =
            Sharer { relink, plain, link, options: PoolOptions::new(relink, &plain.objects) };
        sharer.options.with(Packing::Tight, &BTreeSet::new(), |options| {
            let plan = SharingPlan::new(&link, options)?;
            let mut sharing = plan.apply()?;
            if sharing.edits.is_empty() {
                self.remainder = plan.remainder();
                return advice::main_obstacle(&self.remainder)
                    .map_or(Ok(None), |it| Err(Error::from(it).context("no pool can be shared")));
            }
            let (changed, remainder) = (mem::take(&mut sharing.changed), &mut self.remainder);
            let is_wanted = relink.context.launch.observer.wants_details();
            // Count what is left, and free the plan, while the linker runs.
            let shared = rayon::in_place_scope(|scope| {
                scope.spawn(move |_| {
                    if is_wanted {
                        *remainder = plan.remainder();
                    }
                });
                sharer.link_and_check(sharing)
            });
            let shared = shared.or_else(|error| {
                self.retried = Some(format!("{error:#}"));
                sharer.try_again(&error, &changed).ok_or(error)
            });
            shared.map(Some).context("with shared pools")
        })
    }
}

/// What all attempts to share the pools of one `plain` link have in common.
struct Sharer<'a> {
    relink: &'a Relink<'a>,
    plain: &'a Linked,
    link: Link<'a>,
    options: PoolOptions<'a>,
}

impl Sharer<'_> {
    fn link_and_check(&self, Sharing { objects, edits, .. }: Sharing) -> Result<Linked> {
        let Linked { objects: originals, image: plain, .. } = self.plain;
        let renew = |(old, content): (&LoadedObject, Vec<u8>)| LoadedObject {
            content: content.into(),
            ..old.clone()
        };
        let shared = self.relink.propose(originals.iter().zip(objects).map(renew).collect())?;

        let (_, _, after) = parse(&shared)?;
        let map = AddressMap { before: self.link.placements, after: &after, edits: &edits };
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
    /// the functions that the first attempt edited.
    fn try_again(&self, error: &Error, changed: &[Position]) -> Option<Linked> {
        // If over a tenth of the functions are blamed, the linker lays them out differently than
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
        mut excluded: BTreeSet<Position>,
    ) -> Option<Linked> {
        for _ in 0..MOST_RETRIES {
            match self.attempt(packing, &excluded) {
                Ok(shared) => return shared,
                Err(error) => excluded.extend(suspects(&error)?),
            }
        }
        None
    }

    /// Finds the function at fault when the checker names none, as when a linker script's `ASSERT`
    /// fails. It halves the set of `excluded` functions for as long as excluding one half is enough.
    fn bisect(&self, mut excluded: &[Position]) -> Option<Linked> {
        let mut best = None;
        while excluded.len() > 1 {
            let (first, second) = excluded.split_at(excluded.len() / 2);
            let passes = |half: &[Position]| {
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

    /// Shares pools outside the `excluded` functions, relinks and checks. `None` if nothing is left
    /// to gain.
    fn attempt(&self, packing: Packing, excluded: &BTreeSet<Position>) -> Result<Option<Linked>> {
        let sharing = self.options.with(packing, excluded, |it| share(&self.link, it))?;
        (!sharing.edits.is_empty()).then(|| self.link_and_check(sharing)).transpose()
    }
}

/// The places to which the checker has traced an `error`.
fn suspects(error: &Error) -> Option<&BTreeSet<Position>> {
    match error.downcast_ref()? {
        Difference::Content { suspects, .. } if !suspects.is_empty() => Some(suspects),
        _ => None,
    }
}

/// The objects and the image of a link, and where the sections of those lie in this.
fn parse(
    Linked { objects, names, image }: &Linked,
) -> Result<(Vec<Elf<'_>>, Elf<'_>, Vec<Placement>)> {
    let (image, map) = (&image.bytes, LinkMap(&image.map));
    let unreadable =
        |object: &LoadedObject| format!("cannot read {}", object.name_at(&object.path).as_bstr());
    let parsed =
        objects.par_iter().map(|it| Elf::parse(&it.content).with_context(|| unreadable(it)));
    let (objects, image) = rayon::join(|| parsed.collect::<Vec<_>>(), || Elf::parse(image));
    let (objects, image) = (objects.into_iter().collect::<Result<Vec<_>>>()?, image?);
    let placements = map.placements(&image, &objects, names)?;
    Ok((objects, image, placements))
}

/// An estimate of the bytes that pool sharing removes from a function, on average.
pub(super) fn expected_saving(function: &Footprint) -> u64 {
    // A function without a pool loses the padding before it, and also needs less alignment.
    let padding = function.literal_padding + u64::from(function.literals > 0);
    function.literals / 3 + padding
}
