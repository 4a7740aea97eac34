//! Collects the relocations that target code, and classifies how each uses its target.

use consthoist_objects::elf::{Elf, Rel, Section};
use consthoist_objects::thumb::Operation;
use consthoist_objects::{InputSection, thumb};
use object::elf;
use rustc_hash::FxHashSet;

use crate::Position;
use crate::decode::LocatedInstruction;
use crate::program::Program;
use crate::rewrite::Addend;

/// Name prefixes of the sections through which start-up code and the unwinder reach functions.
const RUNTIME_TABLE_PREFIXES: [&str; 8] = [
    ".init_array",
    ".preinit_array",
    ".fini_array",
    ".ctors",
    ".dtors",
    ".ARM.exidx",
    ".ARM.extab",
    ".gcc_except_table",
];
/// Substrings of the usual names of a vector table's section, such as `.isr_vector`, `.vectors` and
/// `.intvec`.
const VECTOR_TABLE_HINTS: [&str; 3] = ["vect", "intvec", "isr_tab"];
/// How far `pc` reads ahead, which the addend of a branch or a load makes up for.
const PC_AHEAD: isize = 4;

#[derive(Clone, Copy)]
pub(super) struct Reference {
    /// Where the relocation applies.
    pub(super) from: Position,
    pub(super) to: Position,
    pub(super) kind: Use,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    /// A call, a long-range branch, or a table entry that only the processor or the runtime reads.
    Harmless,
    /// A branch or load with a short range.
    ShortReach,
    /// A reference from `.eh_frame`, which also records the function's size.
    RecordsSize,
    /// An entry of `.ARM.exidx` for a function that has landing pads. Their offsets within the
    /// function are recorded in a format that only its personality routine knows.
    RecordsLandingPads,
    /// The relocation has an offset from its symbol that cannot be changed.
    FixedOffset,
    /// The program gets the address as a value.
    Address,
}

/// The references to code from all objects that contain code, including from their discarded
/// sections.
pub(super) fn to_code(program: &Program<'_>) -> Vec<Reference> {
    let mut references = Vec::new();
    let objects = program.objects.iter().enumerate();
    for (index, object) in objects.filter(|(_, it)| it.sections.iter().any(Section::holds_code)) {
        for (number, section) in
            object.sections.iter().enumerate().filter(|(_, it)| it.has(elf::SHF_ALLOC))
        {
            let id = InputSection { object: index, section: number };
            let table_end = end_of_function_table(program, object, id);
            let with_landing_pads = entries_with_landing_pads(object, section);
            for relocation in &section.relocations {
                let Some((kind, addend)) = classify(object, section, relocation) else { continue };
                let Some(symbol) = program.resolve(index, relocation.r_sym) else { continue };
                let from = Position { section: id, offset: relocation.r_offset as usize };
                let to =
                    Position { offset: symbol.offset.saturating_add_signed(addend) & !1, ..symbol };
                let is_local = object.symbols[relocation.r_sym as usize].is_local();
                let can_follow = is_local && Addend::of(relocation).is_some();
                let kind = match kind {
                    _ if to.offset != symbol.offset && !can_follow => Use::FixedOffset,
                    _ if section.name == b".eh_frame" => Use::RecordsSize,
                    _ if with_landing_pads.contains(&from.offset) => Use::RecordsLandingPads,
                    Use::Address if from.offset < table_end => Use::Harmless,
                    _ => kind,
                };
                references.push(Reference { from, to, kind });
            }
        }
    }
    references
}

/// The entries of the global functions that a linker script uses in an expression.
pub(super) fn from_scripts(
    program: &Program<'_>,
    is_used: &dyn Fn(&[u8]) -> bool,
) -> Vec<Position> {
    let of_section = |section| {
        let used = program
            .symbols_in(section)
            .filter(|it| it.is_function() && !it.is_local() && is_used(it.name));
        used.map(move |it| Position { section, offset: it.start() })
    };
    program.placed.iter().flat_map(|it| of_section(it.id)).collect()
}

/// How `relocation` uses its target, and the target's offset from the symbol. `None` for
/// `R_ARM_NONE`, and for a `movw`, since the matching `movt` stands for the pair.
fn classify(object: &Elf<'_>, section: &Section<'_>, relocation: &Rel) -> Option<(Use, isize)> {
    let word = section.word(relocation.r_offset as usize).unwrap_or_default();
    let addend = |in_place: isize| {
        if section.has_explicit_addends { relocation.r_addend as isize } else { in_place }
    };
    let of_instruction = || {
        if section.has_explicit_addends {
            return relocation.r_addend as isize + PC_AHEAD;
        }
        let instruction = section.data.get(relocation.r_offset as usize..).and_then(thumb::decode);
        instruction.and_then(|it| it.target(0)).unwrap_or_default() as isize
    };
    let is_section = object.symbols[relocation.r_sym as usize].is_section();
    Some(match relocation.r_type {
        elf::R_ARM_NONE | elf::R_ARM_THM_MOVW_ABS_NC => return None,
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 | elf::R_ARM_THM_JUMP19 => {
            (Use::Harmless, of_instruction())
        }
        elf::R_ARM_THM_PC11
        | elf::R_ARM_THM_PC9
        | elf::R_ARM_THM_JUMP6
        | elf::R_ARM_THM_PC8
        | elf::R_ARM_THM_PC12 => (Use::ShortReach, if is_section { of_instruction() } else { 0 }),
        elf::R_ARM_PREL31 => (Use::Address, addend(((word << 1) as i32 >> 1) as isize)),
        elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => (Use::Address, addend(word as i32 as isize)),
        elf::R_ARM_THM_MOVT_ABS => (Use::Address, addend(thumb::move_immediate(word).into())),
        // Most other types are PC-relative, and their addends compensate for that. Against a section
        // symbol, an addend also holds the target's offset.
        _ => (Use::Address, if is_section { addend(word as i32 as isize) } else { 0 }),
    })
}

/// If `section` is an unwind index, the offsets of its entries that name a personality routine of
/// their own. An entry's second word may refer to `.ARM.extab`, where the top bit is clear if such a
/// routine follows.
fn entries_with_landing_pads(object: &Elf<'_>, section: &Section<'_>) -> FxHashSet<usize> {
    let is_compact = |relocation: &Rel| {
        let symbol = &object.symbols[relocation.r_sym as usize];
        let offset = symbol.start() + section.word(relocation.r_offset as usize)? as usize;
        Some(object.sections[symbol.section()?].word(offset)? >> 31 == 1)
    };
    let relocations =
        section.relocations.iter().filter(|_| section.name.starts_with(b".ARM.exidx"));
    relocations
        .filter(|it| it.r_type == elf::R_ARM_PREL31 && it.r_offset % 8 == 4)
        .filter(|it| is_compact(it) != Some(true))
        .map(|it| it.r_offset as usize - 4)
        .collect()
}

/// The offset up to which a section is a table of functions that only the processor or the runtime
/// reads, such as a vector table or an init array. 0 if it is no such table.
fn end_of_function_table(program: &Program<'_>, object: &Elf<'_>, id: InputSection) -> usize {
    let section = program.section(id);
    let name = String::from_utf8_lossy(section.name).to_lowercase();
    let starts = |starts: &[&str]| starts.iter().any(|it| section.name.starts_with(it.as_bytes()));
    // With function or data sections, an ordinary symbol's section may have "vect" in its name.
    let is_vector_table = VECTOR_TABLE_HINTS.iter().any(|it| name.contains(it))
        && !starts(&[".rodata", ".data", ".text"]);
    if starts(&RUNTIME_TABLE_PREFIXES) || is_vector_table && !section.holds_code() {
        return usize::MAX;
    }

    // Whatever its name, a vector table has the image's entry point as its second word. It extends
    // to the next symbol.
    let is_reset_vector = |it: &Rel| {
        let handler =
            program.resolve(id.object, it.r_sym).filter(|_| it.r_type == elf::R_ARM_ABS32)?;
        let address = program.placed[program.index_of(handler.section)?].address + handler.offset;
        Some(address as u64 == program.image.header.e_entry & !1)
    };
    let mut second_words = section.relocations.iter().filter(|it| it.r_offset == 4);
    if !second_words.any(|it| is_reset_vector(it) == Some(true)) {
        return 0;
    }
    let later = object.symbols_in(section).map(|it| it.start()).filter(|&start| start > 4);
    later.min().unwrap_or(usize::MAX)
}

/// Whether a `reference` into the middle of a function is an entry of that function's own jump
/// table.
pub(super) fn is_from_jump_table(
    program: &Program<'_>,
    &Reference { from, to, .. }: &Reference,
) -> bool {
    let Some(index) = program.function_at(to).filter(|_| from.section.object == to.section.object)
    else {
        return false;
    };
    let target = program.code(to.section).and_then(|it| it.at(to.offset));
    let is_computed = |it: &LocatedInstruction| {
        matches!(it.operation(), Operation::TableJump | Operation::IndirectJump)
    };
    let is_load = |it: &LocatedInstruction| matches!(it.operation(), Operation::Load(..));
    // A relocation on an instruction or a loaded literal hands the address to code, and so is no
    // table entry.
    let is_table = match program.code(from.section) {
        Some(code) => {
            program.function_at(from) == Some(index)
                && code.is_data(from.offset)
                && !code.loads_of(from.offset).any(is_load)
        }
        None => !program.section(from.section).holds_code(),
    };
    is_table
        && target.is_some_and(|it| it.operation() != Operation::Nop)
        && program.instructions(&program.functions[index]).iter().any(is_computed)
}
