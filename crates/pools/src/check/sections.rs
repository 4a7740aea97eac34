//! Compares each input section with its bytes in both images.

use std::collections::BTreeSet;

use consthoist_objects::{Content, InputSection};

use super::code::{self, Decoder};
use super::fields::Field;
use super::files::{Image, Object, Section};
use super::map::{Map, Moved};
use super::references::References;
use super::{Both, Difference, differs, differs_unless};

/// An input section in its object and in both images.
#[derive(Clone, Copy)]
pub(super) struct Compared<'a> {
    pub(super) id: InputSection,
    pub(super) object: &'a Object<'a>,
    pub(super) section: &'a Section<'a>,
    pub(super) moved: &'a Moved,
    /// The sections of the images that hold it.
    pub(super) outputs: Both<&'a Section<'a>>,
    pub(super) new_image: &'a Image<'a>,
}

/// Goes on after a difference in a section that was cut, to find all such sections.
pub(super) fn compare_all<'a>(
    objects: &'a [Object<'a>],
    images: &'a Both<Image<'a>>,
    map: &'a Map,
    references: &mut References<'_>,
) -> Result<(), Difference> {
    let (mut decoder, mut first, mut all_suspects) = (Decoder::default(), None, BTreeSet::new());
    for moved in &map.moved {
        let Content::Input(id) = moved.content else { continue };
        let (object, outputs) =
            (&objects[id.object], images.as_ref().map(|it| &it.sections[moved.output]));
        let compared = Compared {
            id,
            object,
            section: &object.sections[id.section],
            moved,
            outputs,
            new_image: &images.new,
        };
        match compared.compare(&mut decoder, references) {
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

impl<'a> Compared<'a> {
    fn compare(
        &self,
        decoder: &mut Decoder<'a>,
        references: &mut References<'_>,
    ) -> Result<(), Difference> {
        let Compared { section, moved, outputs, .. } = *self;
        // Room for variables, or a section that a script does not load.
        if outputs.old.bytes.is_empty() && outputs.new.bytes.is_empty() {
            return Ok(());
        }
        // Variables without initial values, which a script has put among others.
        if section.bytes.is_empty() {
            let bytes = outputs.zip(moved.start).try_map(|(it, start)| it.at(start, moved.kept));
            let are_zeros = bytes.is_some_and(|it| it.old.iter().chain(it.new).all(|&it| it == 0));
            return differs_unless(are_zeros, "the variable", moved.start.old);
        }
        // The bits that may differ from the object's, in each image.
        let mut free = vec![0; section.bytes.len()];
        for relocation in &section.relocations {
            let address = moved.start.old.wrapping_add(relocation.offset);
            let field = Field::of(relocation.kind)
                .ok_or_else(|| differs("a relocation of an unknown kind", address))?;
            let bytes = free.iter_mut().skip(relocation.offset as usize);
            bytes.zip(field.mask().to_le_bytes()).for_each(|(byte, mask)| *byte |= mask);
            if let Some(place) = moved.place(relocation.offset) {
                references.compare(self, relocation, place)?;
            }
        }
        self.has_bytes(outputs.old.at(moved.start.old, moved.size.old), &free)?;
        if moved.is_cut {
            for load in code::compare_cut(self, decoder, references)? {
                free[load].fill(0xff);
            }
        }
        self.has_bytes(outputs.new.at(moved.start.new, moved.kept), &free)
    }

    fn has_bytes(&self, linked: Option<&[u8]>, free: &[u8]) -> Result<(), Difference> {
        let differs = |((a, b), free): ((&u8, &u8), &u8)| (a ^ b) & !free != 0;
        let first = linked
            .map_or(Some(0), |it| it.iter().zip(self.section.bytes).zip(free).position(differs));
        differs_unless(
            first.is_none(),
            "the byte",
            self.moved.start.old + first.unwrap_or_default() as u32,
        )
    }
}
