//! Runs the whole pipeline on a program: link it, share its pools, and link it again.

use anyhow::Result;
use consthoist_objects::elf::Elf;
use consthoist_objects::{LinkMap, Placement};
use consthoist_pools::{
    AddressMap, Difference, Link, Options, Remainder, Sharing, SharingPlan, check, remove_aliases,
};

use crate::{Linked, Unused, link};

/// A program with and without shared pools.
pub struct Trial {
    /// The original objects.
    pub objects: Vec<Vec<u8>>,
    /// What both links did with unused sections.
    pub unused: Unused,
    /// The link of the original objects.
    pub plain: Linked,
    /// The result of sharing the pools of the plain link.
    pub sharing: Sharing,
    /// What that leaves.
    pub remainder: Remainder,
    /// The link of the new objects, without their aliases.
    pub shared: Linked,
}

impl Trial {
    /// Runs the pipeline. Fails if either link or the sharing fails.
    pub fn run(objects: Vec<Vec<u8>>, unused: Unused, options: &Options<'_>) -> Result<Trial> {
        let plain = link(&objects, unused)?;
        let (sharing, remainder) = share_files(&objects, &plain.image, &plain.placements, options)?;
        let mut shared = link(&sharing.objects, unused)?;
        remove_aliases(&mut shared.image)?;
        Ok(Trial { objects, unused, plain, sharing, remainder, shared })
    }

    /// The true map from the plain image to the shared one.
    pub fn address_map(&self) -> AddressMap<'_> {
        let (before, after) = (&self.plain.placements, &self.shared.placements);
        AddressMap { before, after, edits: &self.sharing.edits }
    }

    /// Runs the checker on the two images.
    pub fn check(&self) -> Result<(), Difference> {
        check(&self.objects, &self.plain.image, &self.shared.image, &self.address_map())
    }

    /// Corrupts one file (an object, an image or the link map) and passes it to every function that
    /// reads such a file. Each may fail, but none may panic. `changes` are offsets and new bytes.
    /// `file` and the offsets are taken modulo their ranges.
    pub fn damage(&self, file: usize, changes: &[(usize, u8)], options: &Options<'_>) {
        let names: Vec<_> = (0..self.objects.len()).map(|it| format!("{it}.o")).collect();
        let map = self.plain.map(&self.objects, &names).expect("these files have been linked");
        let mut files = vec![self.plain.image.clone(), self.shared.image.clone(), map.into_bytes()];
        files.extend_from_slice(&self.objects);
        let victim = file % files.len();
        for &(offset, byte) in changes {
            let offset = offset % files[victim].len();
            files[victim][offset] = byte;
        }
        let [plain, shared, map, objects @ ..] = &files[..] else {
            unreachable!("three files come first")
        };

        let mapped = || -> Result<_> {
            Ok(LinkMap(map).placements(&Elf::parse(plain)?, &parse_all(objects)?, &names)?)
        };
        let before = mapped().unwrap_or_else(|_| self.plain.placements.clone());
        if let Ok((sharing, _)) = share_files(objects, plain, &before, options) {
            parse_all(&sharing.objects).expect("`share` has written an object that cannot be read");
        }
        _ = check(objects, plain, shared, &AddressMap { before: &before, ..self.address_map() });
        _ = (LinkMap(map).fills(), remove_aliases(&mut shared.clone()));
        if objects != self.objects {
            _ = Trial::run(objects.to_vec(), self.unused, options).map(|it| it.check());
        }
    }
}

fn share_files(
    objects: &[Vec<u8>],
    image: &[u8],
    placements: &[Placement],
    options: &Options<'_>,
) -> Result<(Sharing, Remainder)> {
    let (objects, image) = (&parse_all(objects)?, &Elf::parse(image)?);
    let plan = SharingPlan::new(&Link { objects, image, placements }, options)?;
    Ok((plan.apply()?, plan.remainder()))
}

fn parse_all(files: &[Vec<u8>]) -> Result<Vec<Elf<'_>>> {
    Ok(files.iter().map(|it| Elf::parse(it)).collect::<Result<_, _>>()?)
}
