//! The step of a Cortex-M link that hoists constants across functions, into shared literal pools.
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
use consthoist_objects::{Footprint, LinkMap, Placement};
use consthoist_pools::{AddressMap, Difference, Options, Packing, Position, Sharing};

use super::advice::Remainder;
use super::linker::Image;
use super::loaded::LoadedObject;
use super::named_sections::NamedSections;
use super::relink::{Linked, Relink};

/// The most attempts in one series that excludes the functions which the checker blames.
const MOST_RETRIES: usize = 4;

/// A link, both without and with shared literal pools.
pub(super) struct Candidate {
    pub(super) unshared: Linked,
    /// `Ok(None)` if pool sharing does not apply, or there is no literal to share.
    pub(super) shared: Result<Option<Linked>>,
    pub(super) remainder: Remainder,
}

impl Candidate {
    pub(super) fn new(relink: &Relink<'_>, unshared: Linked) -> Candidate {
        let mut remainder = Remainder::default();
        let shared = if relink.link.shares_pools(relink.context) {
            share(relink, &unshared, &mut remainder)
        } else {
            Ok(None)
        };
        Candidate { unshared, shared, remainder }
    }

    /// The image that would be delivered: the one with shared pools, if there is one.
    pub(super) fn image(&self) -> &Image {
        &self.shared.iter().flatten().next().unwrap_or(&self.unshared).image
    }
}

/// Also fills in the `remainder`, whether or not anything is shared.
fn share(relink: &Relink<'_>, plain: &Linked, remainder: &mut Remainder) -> Result<Option<Linked>> {
    let (objects, image) = (parse_all(&plain.objects)?, Elf::parse(&plain.image.bytes)?);
    let placements = LinkMap(&plain.image.map).placements(&image, &objects, &plain.names)?;
    let sharer = Sharer {
        relink,
        plain,
        link: consthoist_pools::Link { objects: &objects, image: &image, placements: &placements },
        named: NamedSections::of(&relink.link.line),
        operands: relink.link.line.script_operands(),
        constants: relink.link.line.script_constants(),
        replaceable: plain.objects.iter().map(|it| relink.rewriter.can_replace(it)).collect(),
    };

    let sharing = sharer.share(Packing::Tight, &BTreeSet::new())?;
    *remainder = Remainder::of(&sharing, relink.link.has_bitcode());
    if sharing.edits.is_empty() {
        return remainder
            .main_obstacle()
            .map_or(Ok(None), |it| Err(Error::from(it).context("no pool can be shared")));
    }
    let changed = sharing.changed.clone();
    let shared = sharer.link_and_check(sharing).or_else(|error| {
        remainder.retried = Some(format!("{error:#}"));
        sharer.try_again(&error, &changed).ok_or(error)
    });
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
    /// The symbols that linker scripts set to plain numbers.
    constants: BTreeSet<&'a [u8]>,
    /// For each object, whether a copy can take its place.
    replaceable: Vec<bool>,
}

impl Sharer<'_> {
    fn share(&self, packing: Packing, excluded: &BTreeSet<Position>) -> Result<Sharing> {
        let settings = &self.relink.context.launch.settings;
        let options = Options {
            packing,
            no_ram_code: settings.no_ram_code,
            is_named: &|name| self.named.contains(name),
            is_used_by_script: &|name| self.operands.contains(name),
            is_set_to_number: &|name| self.constants.contains(name),
            is_excluded: &|section, offsets| {
                let [start, end] =
                    [offsets.start, offsets.end].map(|offset| Position { section, offset });
                !self.replaceable[section.object] || excluded.range(start..end).next().is_some()
            },
            is_built_for_size: &|object| {
                settings.is_built_for_size && !is_prebuilt_rust(&self.plain.objects[object])
            },
        };
        Ok(consthoist_pools::share(&self.link, &options)?)
    }

    fn link_and_check(&self, Sharing { objects, edits, .. }: Sharing) -> Result<Linked> {
        let Linked { objects: originals, image: plain, .. } = self.plain;
        let renew = |(old, content): (&LoadedObject, Vec<u8>)| LoadedObject {
            content: content.into(),
            ..old.clone()
        };
        let shared = self.relink.propose(originals.iter().zip(objects).map(renew).collect())?;

        let map = AddressMap {
            before: self.link.placements,
            after: &placements(&shared)?,
            edits: &edits,
        };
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
        let sharing = self.share(packing, excluded)?;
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

/// Whether an object is from the libraries that come with rustc, which no profile of Cargo applies to.
fn is_prebuilt_rust(object: &LoadedObject) -> bool {
    object.path.components().any(|it| it.as_os_str() == "rustlib")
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
