//! Compares each input section with its bytes in both images.

use std::collections::BTreeSet;

use consthoist_objects::{Content, InputSection};
use object::elf;
use rayon::prelude::*;

use super::calls::Callees;
use super::effects::Decoder;
use super::fields::Field;
use super::files::{Image, Object, Relocation, Section};
use super::listing::Listings;
use super::map::{Map, MovedRange};
use super::pc_use::PcUse;
use super::references::References;
use super::{Both, Difference, code, differs, differs_unless, values};
use crate::Position;

/// The edited sections are proved in this many batches, which can run side by side. Each has to learn
/// anew what callees do.
const BATCHES: usize = 8;

/// An input section in its object and in both images.
#[derive(Clone, Copy)]
pub(super) struct ComparedSection<'a> {
    pub(super) id: InputSection,
    pub(super) object: &'a Object<'a>,
    pub(super) section: &'a Section<'a>,
    pub(super) moved: &'a MovedRange,
    /// The output section that holds it, in each image.
    pub(super) outputs: Both<&'a Section<'a>>,
    new_image: &'a Image<'a>,
    map: &'a Map,
}

/// The differences that lie in edited functions, or are due to them.
#[derive(Default)]
pub(super) struct Faults {
    first: Option<(&'static str, u32)>,
    suspects: BTreeSet<Position>,
}

/// Every mapped input section.
pub(super) fn list<'a>(
    objects: &'a [Object<'a>],
    images: &'a Both<Image<'a>>,
    map: &'a Map,
) -> Vec<ComparedSection<'a>> {
    let compared = |moved: &'a MovedRange| {
        let Content::Input(id) = moved.content else { return None };
        let (object, outputs) =
            (&objects[id.object], images.as_ref().map(|it| &it.sections[moved.output]));
        let (section, new_image) = (&object.sections[id.section], &images.new);
        Some(ComparedSection { id, object, section, moved, outputs, new_image, map })
    };
    map.moved.iter().filter_map(compared).collect()
}

/// Compares the `sections`, and proves the edited ones among the `listings`. Continues after a
/// difference that involves an edited section, so that the error lists all the suspects.
pub(super) fn compare_all(
    sections: &[ComparedSection<'_>],
    listings: &Listings<'_>,
    references: &mut References<'_>,
) -> Result<(), Difference> {
    let edited: Vec<_> = (0..listings.all.len())
        .filter(|&it| listings.all[it].compared.moved.edits.is_some())
        .collect();
    let (unused, mut faults) = (references.fork(), Faults::default());
    let prove = |indices: &[usize]| {
        let (mut callees, mut references) = (Callees::new(listings), unused.fork());
        let (mut decoder, mut faults) = (Decoder::default(), Faults::default());
        for &index in indices {
            let pairs = code::pair_instructions(&listings.all[index], &mut decoder, &mut faults);
            values::follow(listings, index, &pairs, &mut callees, &mut references, &mut faults);
        }
        (references, faults)
    };
    let (compared, batches): (_, Vec<_>) = rayon::join(
        || sections.iter().try_for_each(|it| it.compare(references, &mut faults)),
        || edited.par_chunks(edited.len().div_ceil(BATCHES).max(1)).map(prove).collect(),
    );
    compared?;
    for (forked, found) in batches {
        references.join(forked);
        faults.first = faults.first.or(found.first);
        faults.suspects.extend(found.suspects);
    }
    faults.first.map_or(Ok(()), |(what, address)| {
        Err(Difference::Content { what, address, suspects: faults.suspects })
    })
}

impl Faults {
    /// Notes that `what` differs at `offset` in the section `compared`.
    pub(super) fn add(&mut self, compared: &ComparedSection<'_>, what: &'static str, offset: u32) {
        self.first.get_or_insert((what, compared.moved.start.old.wrapping_add(offset)));
        self.suspects.insert(Position { section: compared.id, offset: offset as usize });
    }
}

impl ComparedSection<'_> {
    /// Compares the relocated fields, and all bytes but the new ones of an edited section.
    fn compare(
        &self,
        references: &mut References<'_>,
        faults: &mut Faults,
    ) -> Result<(), Difference> {
        let ComparedSection { section, moved, outputs, .. } = *self;
        // The output section has no contents: it is `.bss` or the like, or `NOLOAD`.
        if outputs.old.bytes.is_empty() && outputs.new.bytes.is_empty() {
            return Ok(());
        }
        let linked = outputs
            .zip(moved.start)
            .zip(moved.size)
            .try_map(|((it, start), size)| it.at(start, size));
        let linked = linked.ok_or_else(|| differs("the section", moved.start.old))?;
        // An `SHT_NOBITS` input section that a script has put among initialized data must be zeros.
        if section.bytes.is_empty() {
            let are_zeros = linked.old.iter().chain(linked.new).all(|&it| it == 0);
            return differs_unless(are_zeros, "the variable", moved.start.old);
        }
        for relocation in &section.relocations {
            let Some(place) = moved.place(relocation.offset) else { continue };
            match references.compare(self, relocation, place) {
                Err(Difference::Content { what, suspects, .. })
                    if moved.edits.is_some() || !suspects.is_empty() =>
                {
                    faults.add(self, what, relocation.offset);
                    faults.suspects.extend(suspects);
                }
                outcome => outcome?,
            }
        }
        let relocated = self.relocated_bits()?;
        let has_bytes = |linked: &[u8]| {
            let differs = |((a, b), relocated): ((&u8, &u8), &u8)| (a ^ b) & !relocated != 0;
            let first = linked.iter().zip(section.bytes).zip(&relocated).position(differs);
            differs_unless(
                first.is_none(),
                "the byte",
                moved.start.old + first.unwrap_or_default() as u32,
            )
        };
        has_bytes(linked.old)?;
        if moved.edits.is_none() { has_bytes(linked.new) } else { Ok(()) }
    }

    /// The old addresses in edited sections that this section has pointers to.
    pub(super) fn pointers_into_edits(&self) -> impl Iterator<Item = u32> {
        let is_pointer = |it: &&Relocation| it.kind == elf::R_ARM_ABS32 && !self.is_absolute(it);
        let fields = self.section.relocations.iter().filter(is_pointer);
        let words = fields.filter_map(|it| {
            self.outputs.old.number(self.moved.start.old.wrapping_add(it.offset), 4)
        });
        words.map(|it| it & !1).filter(|&it| self.map.edited_section_at(it).is_some())
    }

    /// Whether the symbol of a `relocation` is a mere number.
    pub(super) fn is_absolute(&self, relocation: &Relocation) -> bool {
        self.object
            .symbols
            .get(relocation.symbol)
            .is_none_or(|it| self.new_image.has_as_absolute(it))
    }

    /// For each byte, a mask of the bits that a relocation fills in.
    pub(super) fn relocated_bits(&self) -> Result<Vec<u8>, Difference> {
        let mut bits = vec![0; self.section.bytes.len()];
        for relocation in &self.section.relocations {
            let address = self.moved.start.old.wrapping_add(relocation.offset);
            let field = Field::of(relocation.kind)
                .ok_or_else(|| differs("a relocation of an unknown kind", address))?;
            let bytes = bits.iter_mut().skip(relocation.offset as usize);
            bytes.zip(field.mask().to_le_bytes()).for_each(|(byte, mask)| *byte |= mask);
        }
        Ok(bits)
    }

    /// The bytes that a `load` at `address` in the new image reads, if they are an aligned literal
    /// that this section's code may load. They must be in its own output section, since overlays
    /// share addresses. The exception is orphan `.text.*` sections, each of which is an output
    /// section of its own.
    pub(super) fn new_literal(&self, load: PcUse, address: u32) -> Option<&[u8]> {
        let PcUse::Load { size, .. } = load else { return None };
        let target = load.target(address).filter(|it| it % 4 == 0)?;
        let (outputs, own) = (&self.new_image.sections, self.moved.output);
        let is_orphan = |output: usize| outputs[output].name.starts_with(b".text.");
        let others = self.new_image.by_address.sections_at(target);
        let orphans = others.filter(|&it| is_orphan(own) && is_orphan(it));
        [own].into_iter().chain(orphans).find_map(|it| {
            outputs[it].at(target, size).filter(|_| self.map.may_hold_literal(it, target, size))
        })
    }
}
