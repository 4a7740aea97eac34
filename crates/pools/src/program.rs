//! The view of a finished link that all later steps work on.
//!
//! Built from a [`Link`], it lists the code sections and their functions in address order, notes
//! which are adjacent, and resolves symbols and branches to offsets in input sections.

use std::ops::Range;
use std::sync::OnceLock;

use consthoist_objects::elf::{Elf, Section, Symbol};
use consthoist_objects::{Content, InputSection, Placement};
use object::elf;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::decode::{self, Code, LocatedInstruction};
use crate::{Error, Link, Position, alignment, within};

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
    /// The least alignment that the linker applies to any section here: 1, unless `SUBALIGN` does.
    pub(crate) least_align: usize,
    /// Whether only alignment padding separates the section from the previous one.
    pub(crate) adjoins_previous: bool,
    /// The indices of its functions in [`Program::functions`].
    pub(crate) functions: Range<usize>,
}

/// The part of a placed section from one function's entry to the next, and so with the padding and
/// the literals that follow the function. Functions that reach into each other count as one.
pub(crate) struct Function<'a> {
    pub(crate) id: InputSection,
    /// The index of its section in [`Program::placed`].
    pub(crate) placed: usize,
    /// Its offsets in that section.
    pub(crate) bytes: Range<usize>,
    /// The indices of its instructions in the section's [`Code`].
    instructions: Range<usize>,
    /// Its address in the plain image.
    pub(crate) address: usize,
    /// The symbols that start within it, apart from mapping symbols. The last function of a section
    /// also has those at the section's end.
    pub(crate) symbols: Vec<&'a Symbol<'a>>,
    /// Whether the object lists it as aligned only for the sake of its pool.
    pub(crate) is_unaligned: bool,
}

pub(crate) struct Program<'a> {
    pub(crate) objects: &'a [Elf<'a>],
    pub(crate) image: &'a Elf<'a>,
    pub(crate) placements: &'a [Placement],
    /// The code sections of the image, sorted by output section and address.
    pub(crate) placed: Vec<PlacedSection>,
    /// The functions of those sections, in the same order. Later steps know a function by its index
    /// here.
    pub(crate) functions: Vec<Function<'a>>,
    /// Whether the image was linked with `--emit-relocs`, for a later tool that may move its functions apart.
    pub(crate) keeps_relocations: bool,
    /// The index of each section in `placed`, by the indices of its object and in that object.
    indices: Vec<Vec<Option<u32>>>,
    /// The global symbols that the image defines.
    globals: FxHashMap<&'a [u8], &'a Symbol<'a>>,
    /// For each name that `--wrap` may have redirected, its `__wrap_` symbol.
    wrappers: FxHashMap<&'a [u8], &'a Symbol<'a>>,
    /// The cache for [`Program::code`], indexed by object and section.
    decoded: Vec<Vec<OnceLock<Option<Code>>>>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        &Link { objects, image, placements }: &Link<'a>,
    ) -> Result<Program<'a>, Error> {
        if !objects.iter().chain([image]).all(Elf::is_arm) {
            return Err(Error::NotForArm);
        }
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
                placed.push(PlacedSection {
                    id,
                    output,
                    region: output,
                    address,
                    size,
                    align,
                    least_align: 1,
                    adjoins_previous: false,
                    functions: 0..0,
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
        let mut indices: Vec<_> = objects.iter().map(|it| vec![None; it.sections.len()]).collect();
        for (PlacedSection { id, .. }, index) in placed.iter().zip(0..) {
            indices[id.object][id.section]
                .replace(index)
                .map_or(Ok(()), |_| Err(Error::WrongPlacement))?;
        }
        let mut program = Program {
            objects,
            image,
            placements,
            indices,
            placed,
            functions: Vec::new(),
            keeps_relocations: image.sections.iter().any(|it| it.relocation_table.is_some()),
            globals: globals().map(|it| (it.name, it)).collect(),
            wrappers: globals()
                .filter_map(|it| Some((it.name.strip_prefix(b"__wrap_")?, it)))
                .collect(),
            decoded: objects
                .iter()
                .map(|it| it.sections.iter().map(|_| OnceLock::new()).collect())
                .collect(),
        };
        program.find_functions();
        Ok(program)
    }

    fn find_functions(&mut self) {
        let unaligned: Vec<_> = self.objects.iter().map(alignment::unaligned_functions).collect();
        let split =
            |placed: usize| self.functions_of(placed, &unaligned[self.placed[placed].id.object]);
        let by_section: Vec<_> = (0..self.placed.len()).into_par_iter().map(split).collect();
        for (placed, functions) in self.placed.iter_mut().zip(by_section) {
            placed.functions = self.functions.len()..self.functions.len() + functions.len();
            self.functions.extend(functions);
        }
    }

    /// The functions of the section with the index `placed`, whose object lists these as `unaligned`.
    fn functions_of(&self, placed: usize, unaligned: &FxHashSet<&[u8]>) -> Vec<Function<'a>> {
        let PlacedSection { id, address, size, .. } = self.placed[placed];
        let mut symbols: Vec<_> = self.symbols_in(id).collect();
        symbols.sort_by_key(|it| it.start());
        let starts = self.code(id).map_or(vec![0], |it| decode::function_starts(it, &symbols));
        let instructions = self.code(id).map_or(&[][..], |it| &it.instructions);
        let index_at = |offset: usize| instructions.partition_point(|it| it.offset < offset);
        let function = |(index, &start): (usize, &usize)| {
            let next = starts.get(index + 1).copied();
            let symbols = within(&symbols, &(start..next.unwrap_or(usize::MAX)), |it| it.start());
            let end = next.unwrap_or(size);
            Function {
                id,
                placed,
                bytes: start..end,
                instructions: index_at(start)..index_at(end),
                address: address + start,
                symbols: symbols.to_vec(),
                is_unaligned: symbols.iter().all(|it| unaligned.contains(it.name)),
            }
        };
        starts.iter().enumerate().map(function).collect()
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
        self.indices[id.object][id.section].map(|it| it as usize)
    }

    /// The index of the function that contains `position`, or that ends the section if the position
    /// lies beyond. `None` if the section is discarded or holds no code.
    pub(crate) fn function_at(&self, position: Position) -> Option<usize> {
        let indices = self.placed[self.index_of(position.section)?].functions.clone();
        let later = &self.functions[indices.start + 1..indices.end];
        Some(indices.start + later.partition_point(|it| it.bytes.start <= position.offset))
    }

    /// Whether only alignment padding separates the function `index` from the previous one.
    pub(crate) fn adjoins_previous(&self, index: usize) -> bool {
        let function = &self.functions[index];
        function.bytes.start > 0 || self.placed[function.placed].adjoins_previous
    }

    /// The instructions of a function. Empty if its section cannot be decoded.
    pub(crate) fn instructions(&self, function: &Function<'_>) -> &[LocatedInstruction] {
        self.code(function.id).map_or(&[], |it| &it.instructions[function.instructions.clone()])
    }

    /// The image's definition of a global symbol.
    pub(crate) fn global(&self, name: &[u8]) -> Option<&'a Symbol<'a>> {
        self.globals.get(name).copied()
    }

    /// The word at `offset` of a section, as the plain image has it.
    pub(crate) fn linked_word(&self, placed: &PlacedSection, offset: usize) -> Option<u32> {
        let output = &self.image.sections[placed.output];
        output.word(placed.address.checked_add(offset)?.checked_sub(output.address())?)
    }

    /// The decoded section. `None` unless it is Thumb code with mapping symbols.
    pub(crate) fn code(&self, id: InputSection) -> Option<&Code> {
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
    pub(crate) fn branch_target(&self, from: Position, distance: i32) -> Option<Position> {
        let base = match self.code(from.section)?.relocation_at(from.offset) {
            Some(relocation) => self.resolve(from.section.object, relocation.r_sym)?,
            None => from,
        };
        Some(Position { offset: base.offset.checked_add_signed(distance as isize)?, ..base })
    }
}

impl Function<'_> {
    pub(crate) fn entry(&self) -> Position {
        Position { section: self.id, offset: self.bytes.start }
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
            section.least_align = 1 << common;
        }
    }
    for index in 1..sections.len() {
        sections[index].adjoins_previous = is_padded_to(&sections[index - 1..], 1);
    }
}
