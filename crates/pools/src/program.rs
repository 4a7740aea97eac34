//! The code of a link in the order of its addresses, and where its symbols and branches lead.

use std::cell::OnceCell;

use consthoist_objects::elf::{Elf, Section, Symbol};
use consthoist_objects::{Content, InputSection, Placement};
use object::elf;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::{Error, Link, alignment};

/// A section of code that the image holds.
pub(crate) struct Placed {
    pub(crate) id: InputSection,
    /// The section of the image.
    pub(crate) output: usize,
    /// The first of the output sections that lie together as one. A section that no script collects is an
    /// orphan, and becomes an output section of its own, so several may.
    pub(crate) region: usize,
    pub(crate) address: usize,
    pub(crate) size: usize,
    /// The alignment that the linker gives it, which a script may raise above its own.
    pub(crate) align: usize,
    /// What it would have without its pool, as far as that is known.
    pub(crate) least_align: usize,
    /// Whether only its padding lies between it and the section before.
    pub(crate) adjoins: bool,
}

/// An offset in an input section, which may have been discarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    pub(crate) section: InputSection,
    pub(crate) offset: usize,
}

pub(crate) struct Program<'a> {
    pub(crate) objects: &'a [Elf<'a>],
    pub(crate) image: &'a Elf<'a>,
    pub(crate) placements: &'a [Placement],
    /// By output section and address.
    pub(crate) placed: Vec<Placed>,
    /// Whether the image was linked with `--emit-relocs`, for a later tool that may move its functions apart.
    pub(crate) keeps_relocations: bool,
    /// The index of each section in `placed`.
    indices: FxHashMap<InputSection, usize>,
    /// The global symbols that the image defines.
    globals: FxHashMap<&'a [u8], &'a Symbol<'a>>,
    /// The names whose references `--wrap` may have redirected, each with its wrapper.
    wrappers: FxHashMap<&'a [u8], &'a Symbol<'a>>,
    /// By object and section.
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
            let (section, home) =
                section.zip(image.sections.get(output)).ok_or(Error::WrongPlacement)?;
            if section.holds_code() && home.has(elf::SHF_ALLOC) && !home.data.is_empty() {
                let (address, size, align) = (address as usize, size as usize, section.align());
                let mut functions =
                    objects[id.object].symbols_in(section).filter(|it| it.is_function());
                let is_unaligned =
                    functions.all(|it| it.start() == 0 && unaligned[id.object].contains(it.name));
                let least_align = if is_unaligned { align.min(2) } else { align };
                placed.push(Placed {
                    id,
                    output,
                    region: output,
                    address,
                    size,
                    align,
                    least_align,
                    adjoins: false,
                });
            }
        }
        placed.sort_by_key(|it| (it.output, it.address));
        let is_orphan = |it: &Placed| {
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

    /// The place of a section in [`Program::placed`]. `None` if it is discarded or holds no code.
    pub(crate) fn index_of(&self, id: InputSection) -> Option<usize> {
        self.indices.get(&id).copied()
    }

    /// `None` unless the section is Thumb code with mapping symbols.
    pub(crate) fn code(&self, id: InputSection) -> Option<&Code<'a>> {
        let decode = || Code::decode(&self.objects[id.object], self.section(id));
        self.decoded[id.object][id.section].get_or_init(decode).as_ref()
    }

    /// Whether `--wrap` may make this name mean different things in different objects.
    pub(crate) fn is_wrapped(&self, name: &[u8]) -> bool {
        self.wrappers.contains_key(name)
    }

    /// The code that the symbol with this `index` in an `object` stands for.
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
        let (index, offset) = self.place_of(linked.section()?, linked.start())?;
        (offset < self.placed[index].size)
            .then_some(Position { section: self.placed[index].id, offset })
    }

    /// The last section of code that starts at or before an `address` in an `output` section, and the
    /// distance from that.
    pub(crate) fn place_of(&self, output: usize, address: usize) -> Option<(usize, usize)> {
        let index = self
            .placed
            .partition_point(|it| (it.output, it.address) <= (output, address))
            .checked_sub(1)?;
        let before = &self.placed[index];
        (before.output == output).then(|| (index, address - before.address))
    }

    /// Where the branch at `from` leads, whose encoding gives this `distance`. `None` if that is not code
    /// of this link.
    pub(crate) fn branch_target(&self, from: Position, distance: isize) -> Option<Position> {
        let base = match self.code(from.section)?.relocation_at(from.offset) {
            Some(relocation) => self.resolve(from.section.object, relocation.r_sym)?,
            None => from,
        };
        Some(Position { offset: base.offset.checked_add_signed(distance)?, ..base })
    }
}

/// Works out which of the `sections` of one region adjoin.
fn find_neighbours(sections: &mut [Placed]) {
    let is_padded_to = |pair: &[Placed], align: usize| {
        (pair[0].address + pair[0].size).checked_next_multiple_of(align.max(pair[1].align))
            == Some(pair[1].address)
    };
    // `SUBALIGN` shows as gaps that the sections' own alignments do not explain, and a common one does.
    let common = sections.iter().map(|it| it.address.trailing_zeros()).fold(6, u32::min);
    if sections.windows(2).any(|pair| !is_padded_to(pair, 1) && is_padded_to(pair, 1 << common)) {
        for section in &mut *sections {
            section.align = section.align.max(1 << common);
            section.least_align = section.least_align.max(1 << common);
        }
    }
    for index in 1..sections.len() {
        sections[index].adjoins = is_padded_to(&sections[index - 1..], 1);
    }
}
