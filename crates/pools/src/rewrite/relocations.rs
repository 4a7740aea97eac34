//! Moves relocations through the offset maps: both where they apply, and what they point at.

use consthoist_objects::InputSection;
use consthoist_objects::elf::Rel;
use object::elf;

use super::DebugSections;
use crate::layout::Draft;
use crate::literal::Address;
use crate::offsets::OffsetMap;
use crate::program::Program;

/// The map of each section that changes.
pub(super) struct Maps<'a> {
    program: &'a Program<'a>,
    /// Indexed by object and section.
    maps: Vec<Vec<Option<&'a OffsetMap>>>,
}

impl<'a> Maps<'a> {
    pub(super) fn new(program: &'a Program<'a>, drafts: &'a [Draft]) -> Maps<'a> {
        let mut maps: Vec<_> =
            program.objects.iter().map(|it| vec![None; it.sections.len()]).collect();
        drafts.iter().for_each(|it| maps[it.id.object][it.id.section] = Some(&it.map));
        Maps { program, maps }
    }

    pub(super) fn with_debug_sections(mut self, sections: &'a DebugSections) -> Maps<'a> {
        for (maps, patched) in self.maps.iter_mut().zip(sections) {
            patched.iter().for_each(|(&section, it)| maps[section] = Some(&it.map));
        }
        self
    }

    pub(super) fn of_object(&self, object: usize) -> &[Option<&'a OffsetMap>] {
        &self.maps[object]
    }

    pub(super) fn get(&self, id: InputSection) -> Option<&'a OffsetMap> {
        self.maps[id.object][id.section]
    }
}

/// The field of a relocation whose addend can be changed: the low bits of a word, as in this mask.
#[derive(Clone, Copy)]
pub(crate) struct Addend(u32);

impl Addend {
    /// `None` unless the `relocation` is that of a pointer, or of an entry of an unwind table.
    pub(crate) fn of(relocation: &Rel) -> Option<Addend> {
        match relocation.r_type {
            elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => Some(Addend(u32::MAX)),
            elf::R_ARM_PREL31 => Some(Addend(u32::MAX >> 1)),
            _ => None,
        }
    }
}

pub(super) fn relocation(offset: usize, r_sym: u32, r_type: elf::RelocationType) -> Rel {
    Rel { r_offset: offset as u64, r_sym, r_type, r_addend: 0 }
}

/// Whether the section `id` has a relocation against a symbol of a section that changes.
pub(super) fn refers_into(maps: &Maps<'_>, id: InputSection) -> bool {
    let symbols = &maps.program.objects[id.object].symbols;
    let mut homes = maps
        .program
        .section(id)
        .relocations
        .iter()
        .filter_map(|it| symbols[it.r_sym as usize].section());
    homes.any(|section| maps.get(InputSection { section, ..id }).is_some())
}

/// The relocations of the section `id` that remain, at their new offsets. Their addends are updated
/// in `bytes`, which are the section's new contents. `is_return_address` is given the old offset
/// of a relocation.
pub(super) fn follow(
    maps: &Maps<'_>,
    id: InputSection,
    bytes: &mut [u8],
    is_return_address: impl Fn(usize) -> bool,
) -> Vec<Rel> {
    let (section, own_map) = (maps.program.section(id), maps.get(id));
    let moved = |old: &Rel| {
        let offset =
            own_map.map_or(Some(old.r_offset as usize), |it| it.kept(old.r_offset as usize))?;
        let mut new = Rel { r_offset: offset as u64, ..old.clone() };
        let place = if is_return_address(old.r_offset as usize) {
            OffsetMap::return_address
        } else {
            OffsetMap::get
        };
        let addend = |addend| {
            moved_addend(
                maps,
                Address { object: id.object, symbol: old.r_sym as usize, addend },
                place,
            )
        };
        match Addend::of(old).zip(bytes.get_mut(offset..).and_then(|it| it.first_chunk_mut())) {
            Some(_) if section.has_explicit_addends => {
                new.r_addend = (addend(old.r_addend as u32) as i32).into()
            }
            Some((Addend(mask), field)) => {
                let word = u32::from_le_bytes(*field);
                *field = (word & !mask | addend(word & mask) & mask).to_le_bytes();
            }
            None => {}
        }
        Some(new)
    };
    let mut relocations = Vec::with_capacity(section.relocations.len());
    relocations.extend(section.relocations.iter().filter_map(moved));
    relocations
}

/// The addend with which the symbol of an `address` leads to the same place after the edits.
/// `place` says where an old offset goes.
pub(super) fn moved_addend(
    maps: &Maps<'_>,
    Address { object, symbol, addend }: Address,
    place: fn(&OffsetMap, usize) -> usize,
) -> u32 {
    let symbol = &maps.program.objects[object].symbols[symbol];
    let Some(home) = symbol.section().map(|section| InputSection { object, section }) else {
        return addend;
    };
    // Another definition may have prevailed over a weak one.
    let Some(map) = maps.get(home).filter(|_| addend != 0 && !symbol.is_weak()) else {
        return addend;
    };
    let thumb_bit = if maps.program.section(home).holds_code() { addend & 1 } else { 0 };
    let Some(target) = symbol.start().checked_add_signed((addend - thumb_bit) as i32 as isize)
    else {
        return addend;
    };
    (place(map, target) as u32).wrapping_sub(map.get(symbol.start()) as u32).wrapping_add(thumb_bit)
}
