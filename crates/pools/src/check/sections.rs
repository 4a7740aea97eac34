//! Compares each input section with its bytes in both images.

use std::collections::BTreeSet;

use consthoist_objects::{Content, InputSection};

use super::code::{self, DecodeCache};
use super::fields::Field;
use super::files::{Image, Object, Section};
use super::map::{Map, MovedRange};
use super::references::References;
use super::{Both, Difference, differs, differs_unless};

/// An input section in its object and in both images.
#[derive(Clone, Copy)]
pub(super) struct ComparedSection<'a> {
    pub(super) id: InputSection,
    pub(super) object: &'a Object<'a>,
    pub(super) section: &'a Section<'a>,
    pub(super) moved: &'a MovedRange,
    /// The output section that holds it, in each image.
    pub(super) outputs: Both<&'a Section<'a>>,
    pub(super) new_image: &'a Image<'a>,
}

/// Compares every mapped input section. Continues after a difference that involves a cut section,
/// so that the error lists all the suspects.
pub(super) fn compare_all<'a>(
    objects: &'a [Object<'a>],
    images: &'a Both<Image<'a>>,
    map: &'a Map,
    references: &mut References<'_>,
) -> Result<(), Difference> {
    let (mut cache, mut first, mut all_suspects) = (DecodeCache::default(), None, BTreeSet::new());
    for moved in &map.moved {
        let Content::Input(id) = moved.content else { continue };
        let (object, outputs) =
            (&objects[id.object], images.as_ref().map(|it| &it.sections[moved.output]));
        let compared = ComparedSection {
            id,
            object,
            section: &object.sections[id.section],
            moved,
            outputs,
            new_image: &images.new,
        };
        match compared.compare(&mut cache, references) {
            Err(Difference::Content { what, address, suspects })
                if moved.is_cut || !suspects.is_empty() =>
            {
                first.get_or_insert((what, address));
                all_suspects.extend(suspects.into_iter().chain(moved.is_cut.then_some(id)));
            }
            outcome => outcome?,
        }
    }
    first.map_or(Ok(()), |(what, address)| {
        Err(Difference::Content { what, address, suspects: all_suspects })
    })
}

impl<'a> ComparedSection<'a> {
    fn compare(
        &self,
        cache: &mut DecodeCache<'a>,
        references: &mut References<'_>,
    ) -> Result<(), Difference> {
        let ComparedSection { section, moved, outputs, .. } = *self;
        // The output section has no contents: it is `.bss` or the like, or `NOLOAD`.
        if outputs.old.bytes.is_empty() && outputs.new.bytes.is_empty() {
            return Ok(());
        }
        // An `SHT_NOBITS` input section that a script has put among initialized data must be zeros.
        if section.bytes.is_empty() {
            let bytes = outputs.zip(moved.start).try_map(|(it, start)| it.at(start, moved.kept));
            let are_zeros = bytes.is_some_and(|it| it.old.iter().chain(it.new).all(|&it| it == 0));
            return differs_unless(are_zeros, "the variable", moved.start.old);
        }
        // A mask of the bits in which an image may differ from the object.
        let mut ignored_bits = vec![0; section.bytes.len()];
        for relocation in &section.relocations {
            let address = moved.start.old.wrapping_add(relocation.offset);
            let field = Field::of(relocation.kind)
                .ok_or_else(|| differs("a relocation of an unknown kind", address))?;
            let bytes = ignored_bits.iter_mut().skip(relocation.offset as usize);
            bytes.zip(field.mask().to_le_bytes()).for_each(|(byte, mask)| *byte |= mask);
            if let Some(place) = moved.place(relocation.offset) {
                references.compare(self, relocation, place)?;
            }
        }
        self.has_bytes(outputs.old.at(moved.start.old, moved.size.old), &ignored_bits)?;
        if moved.is_cut {
            for load in code::compare_cut(self, cache, references)? {
                ignored_bits[load].fill(0xff);
            }
        }
        self.has_bytes(outputs.new.at(moved.start.new, moved.kept), &ignored_bits)
    }

    fn has_bytes(&self, linked: Option<&[u8]>, ignored_bits: &[u8]) -> Result<(), Difference> {
        let differs = |((a, b), ignored_bits): ((&u8, &u8), &u8)| (a ^ b) & !ignored_bits != 0;
        let first = linked.map_or(Some(0), |it| {
            it.iter().zip(self.section.bytes).zip(ignored_bits).position(differs)
        });
        differs_unless(
            first.is_none(),
            "the byte",
            self.moved.start.old + first.unwrap_or_default() as u32,
        )
    }
}
