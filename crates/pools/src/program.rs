//! The view of a finished link that all later steps work on.
//!
//! Built from a [`Link`], it lists the code sections in address order, notes which are adjacent,
//! decodes them on demand, and resolves symbols and branches to offsets in input sections.

use std::cell::OnceCell;

use consthoist_objects::elf::{Elf, Section, Symbol};
use consthoist_objects::{Content, InputSection, Placement};
use object::elf;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::{Error, Link, alignment};

/// An executable input section that the linker has placed in the image.
pub(crate) struct PlacedSection {
    pub(crate) id: InputSection,
    /// The index of its output section in the image.
    pub(crate) output: usize,
    /// Identifies the contiguous code that the section is part of, by the index of its first output
    /// section. This is `output`, except that consecutive orphan `.text.*` sections, each of which
    /// becomes an output section of its own, form one region.
    pub(crate) region: usize,
    pub(crate) address: usize,
    pub(crate) size: usize,
    /// The alignment that the linker applies, which `SUBALIGN` may raise above the section's own.
    pub(crate) align: usize,
    /// The alignment that the section would need without its pool. Equals `align` unless the object
    /// lists the function as unaligned.
    pub(crate) align_without_pool: usize,
    /// Whether only alignment padding separates the section from the previous one.
    pub(crate) adjoins_previous: bool,
}

/// An offset in an input section. The linker may have discarded that section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub(crate) section: InputSection,
    pub(crate) offset: usize,
}

pub(crate) struct Program<'a> {
    pub(crate) objects: &'a [Elf<'a>],
    pub(crate) image: &'a Elf<'a>,
    pub(crate) placements: &'a [Placement],
    /// The code sections of the image, sorted by output section and address.
    pub(crate) placed: Vec<PlacedSection>,
    /// Whether the image was linked with `--emit-relocs`, for a later tool that may move its functions apart.
    pub(crate) keeps_relocations: bool,
    /// The index of each section in `placed`.
    indices: FxHashMap<InputSection, usize>,
    /// The global symbols that the image defines.
    globals: FxHashMap<&'a [u8], &'a Symbol<'a>>,
    /// For each name that `--wrap` may have redirected, its `__wrap_` symbol.
    wrappers: FxHashMap<&'a [u8], &'a Symbol<'a>>,
    /// The cache for [`Program::code`], indexed by object and section.
    decoded: Vec<Vec<OnceCell<Option<Code<'a>>>>>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        &Link { objects, image, placements }: &Link<'a>,
    ) -> Result<Program<'a>, Error> {
        if !objects.iter().chain([image]).all(Elf::is_arm) {
            return Err(Error::NotForArm);
        }
        let unaligned: Vec<_> = objects.iter().map(alignment::unaligned_functions).collect();
        let mut placed = Vec::new();
        for &Placement { output, address, size, content } in placements {
            let Content::Input(id) = content else { continue };
            let section = objects.get(id.object).and_then(|it| it.sections.get(id.section));
            let section =
                section.filter(|it| it.header.sh_size == size && u32::try_from(address).is_ok());
            let (section, output_section) =
                section.zip(image.sections.get(output)).ok_or(Error::WrongPlacement)?;
            if section.holds_code()
                && output_section.has(elf::SHF_ALLOC)
                && !output_section.data.is_empty()
            {
                let (address, size, align) = (address as usize, size as usize, section.align());
                let mut functions =
                    objects[id.object].symbols_in(section).filter(|it| it.is_function());
                let is_unaligned =
                    functions.all(|it| it.start() == 0 && unaligned[id.object].contains(it.name));
                let align_without_pool = if is_unaligned { align.min(2) } else { align };
                placed.push(PlacedSection {
                    id,
                    output,
                    region: output,
                    address,
                    size,
                    align,
                    align_without_pool,
                    adjoins_previous: false,
                });
            }
        }
        placed.sort_by_key(|it| (it.output, it.address));
        let is_orphan = |it: &PlacedSection| {
            let (input, output) =
                (&objects[it.id.object].sections[it.id.section], &image.sections[it.output]);
            input.name == output.name && input.name.starts_with(b".text.")
        };
        for index in 1..placed.len() {
            let (before, this) = (&placed[index - 1], &placed[index]);
            if before.output == this.output
                || is_orphan(before) && is_orphan(this) && before.address < this.address
            {
                placed[index].region = before.region;
            }
        }
        placed.chunk_by_mut(|a, b| a.region == b.region).for_each(find_neighbours);

        let globals = || image.symbols.iter().filter(|it| it.was_global() && !it.is_undefined());
        Ok(Program {
            objects,
            image,
            placements,
            indices: placed.iter().map(|it| it.id).zip(0..).collect(),
            placed,
            keeps_relocations: image.sections.iter().any(|it| it.relocation_table.is_some()),
            globals: globals().map(|it| (it.name, it)).collect(),
            wrappers: globals()
                .filter_map(|it| Some((it.name.strip_prefix(b"__wrap_")?, it)))
                .collect(),
            decoded: objects
                .iter()
                .map(|it| it.sections.iter().map(|_| OnceCell::new()).collect())
                .collect(),
        })
    }

    pub(crate) fn section(&self, id: InputSection) -> &'a Section<'a> {
        &self.objects[id.object].sections[id.section]
    }

    /// The symbols that a section defines, apart from mapping symbols.
    pub(crate) fn symbols_in(
        &self,
        id: InputSection,
    ) -> impl Iterator<Item = &'a Symbol<'a>> + use<'a> {
        self.objects[id.object].symbols_in(self.section(id)).filter(|it| it.mapping().is_none())
    }

    /// The index of a section in [`Program::placed`]. `None` if it is discarded or holds no code.
    pub(crate) fn index_of(&self, id: InputSection) -> Option<usize> {
        self.indices.get(&id).copied()
    }

    /// The decoded section. `None` unless it is Thumb code with mapping symbols.
    pub(crate) fn code(&self, id: InputSection) -> Option<&Code<'a>> {
        let decode = || Code::decode(&self.objects[id.object], self.section(id));
        self.decoded[id.object][id.section].get_or_init(decode).as_ref()
    }

    /// Whether `--wrap` may make this name mean different things in different objects.
    pub(crate) fn is_wrapped(&self, name: &[u8]) -> bool {
        self.wrappers.contains_key(name)
    }

    /// The code that symbol `index` of `object` resolves to, allowing for `--wrap`. `None` if it is
    /// not code.
    pub(crate) fn resolve(&self, object: usize, index: u32) -> Option<Position> {
        let symbol = &self.objects[object].symbols[index as usize];
        if symbol.is_local() {
            let section = InputSection { object, section: symbol.section()? };
            return self
                .section(section)
                .holds_code()
                .then_some(Position { section, offset: symbol.start() });
        }
        let wrapper = self.wrappers.get(symbol.name).filter(|_| symbol.is_undefined());
        let real = || self.globals.get(symbol.name.strip_prefix(b"__real_")?);
        let linked = wrapper.or(self.globals.get(symbol.name)).or_else(real)?;
        let (index, offset) = self.section_of_symbol(linked)?;
        (offset < self.placed[index].size)
            .then_some(Position { section: self.placed[index].id, offset })
    }

    /// The index in [`Program::placed`] of the last code section that starts at or before `address`
    /// in section `output` of the image, and the offset of `address` from it. The offset may be
    /// past its end.
    pub(crate) fn section_at(&self, output: usize, address: usize) -> Option<(usize, usize)> {
        let index = self
            .placed
            .partition_point(|it| (it.output, it.address) <= (output, address))
            .checked_sub(1)?;
        let before = &self.placed[index];
        (before.output == output).then(|| (index, address - before.address))
    }

    pub(crate) fn section_of_symbol(&self, linked: &Symbol<'_>) -> Option<(usize, usize)> {
        self.section_at(linked.section()?, linked.start())
    }

    /// The target of the branch at `from`, whose encoded offset is `distance`. Follows the branch's
    /// relocation, if it has one. `None` if the target is not code of this link.
    pub(crate) fn branch_target(&self, from: Position, distance: isize) -> Option<Position> {
        let base = match self.code(from.section)?.relocation_at(from.offset) {
            Some(relocation) => self.resolve(from.section.object, relocation.r_sym)?,
            None => from,
        };
        Some(Position { offset: base.offset.checked_add_signed(distance)?, ..base })
    }
}

/// Sets `adjoins_previous` for the `sections` of one region, after raising their alignments if the
/// region seems to be under `SUBALIGN`.
fn find_neighbours(sections: &mut [PlacedSection]) {
    let is_padded_to = |pair: &[PlacedSection], align: usize| {
        (pair[0].address + pair[0].size).checked_next_multiple_of(align.max(pair[1].align))
            == Some(pair[1].address)
    };
    // `SUBALIGN` shows as gaps that the sections' own alignments do not explain, but an alignment
    // common to all their addresses does.
    let common = sections.iter().map(|it| it.address.trailing_zeros()).fold(6, u32::min);
    if sections.windows(2).any(|pair| !is_padded_to(pair, 1) && is_padded_to(pair, 1 << common)) {
        for section in &mut *sections {
            section.align = section.align.max(1 << common);
            section.align_without_pool = section.align_without_pool.max(1 << common);
        }
    }
    for index in 1..sections.len() {
        sections[index].adjoins_previous = is_padded_to(&sections[index - 1..], 1);
    }
}
