//! Splits an input section into Thumb instructions and data, by its mapping symbols.

use std::ops::Range;

use consthoist_objects::elf::{Elf, Mapping, Rel, Section};
use consthoist_objects::thumb::{self, Instruction, Operation};

/// The name prefix of GCC's Thumb-1 switch helpers, which read a jump table that follows the call.
const TABLE_HELPERS: &[u8] = b"__gnu_thumb1_case_";

/// A decoded input section. All offsets count from the start of the section.
pub(crate) struct Code<'a> {
    /// Sorted by offset.
    pub(crate) instructions: Vec<LocatedInstruction>,
    /// The ranges that `$d` mapping symbols mark as data, sorted by offset.
    pub(crate) data: Vec<Range<usize>>,
    /// Whether the section has an indirect or table jump, not counting returns.
    pub(crate) has_computed_jump: bool,
    /// For each PC-relative load or `adr`: the offset of its target, and its index in
    /// `instructions`. Sorted.
    loads: Vec<(usize, usize)>,
    /// The section's relocations, sorted by offset.
    relocations: Vec<&'a Rel>,
}

/// An instruction, with its offset in the section.
#[derive(Clone, Copy)]
pub(crate) struct LocatedInstruction {
    pub(crate) offset: usize,
    pub(crate) instruction: Instruction,
    /// Whether the instruction is in an IT block, and so may be skipped.
    pub(crate) is_conditional: bool,
}

impl<'a> Code<'a> {
    /// `None` unless the section starts with Thumb code, holds only Thumb code and data, and has
    /// implicit (REL) addends.
    pub(crate) fn decode(object: &Elf<'_>, section: &'a Section<'_>) -> Option<Code<'a>> {
        let mut relocations: Vec<_> = section.relocations.iter().collect();
        relocations.sort_by_key(|it| it.r_offset);
        let mut code = Code {
            instructions: Vec::with_capacity(section.data.len() / 2),
            data: Vec::new(),
            has_computed_jump: false,
            loads: Vec::new(),
            relocations,
        };

        let starts = object.symbols_in(section).filter_map(|it| Some((it.start(), it.mapping()?)));
        let mut starts: Vec<_> = starts.collect();
        starts.sort_by_key(|&(start, _)| start);
        starts.dedup_by_key(|&mut (_, mapping)| mapping);
        (starts.first() == Some(&(0, Mapping::Thumb)) && !section.has_explicit_addends)
            .then_some(())?;
        let ends = starts.iter().skip(1).map(|&(start, _)| start).chain([section.data.len()]);
        for (&(start, mapping), end) in starts.iter().zip(ends) {
            match mapping {
                _ if start >= end => return None,
                Mapping::Thumb => code.decode_span(object, section.data.get(..end)?, start)?,
                Mapping::Data => code.data.push(start..end),
                Mapping::Arm => return None,
            }
        }
        let is_computed = |it: &LocatedInstruction| {
            matches!(it.operation(), Operation::TableJump | Operation::IndirectJump)
        };
        code.has_computed_jump = code.instructions.iter().any(is_computed);
        code.loads = code
            .instructions
            .iter()
            .zip(0..)
            .filter_map(|(it, index)| Some((it.data_target()?, index)))
            .collect();
        code.loads.sort_unstable();
        Some(code)
    }

    fn decode_span(&mut self, object: &Elf<'_>, bytes: &[u8], mut offset: usize) -> Option<()> {
        let mut conditional = 0_usize;
        while offset < bytes.len() {
            let mut instruction = thumb::decode(&bytes[offset..])?;
            let is_helper =
                |it: &Rel| object.symbols[it.r_sym as usize].name.starts_with(TABLE_HELPERS);
            if matches!(instruction.operation, Operation::Call(_))
                && self.relocation_at(offset).is_some_and(is_helper)
            {
                instruction.operation = Operation::TableJump;
            }
            self.instructions.push(LocatedInstruction {
                offset,
                instruction,
                is_conditional: conditional > 0,
            });
            conditional = match instruction.operation {
                Operation::IfThen(count) => count,
                _ => conditional.saturating_sub(1),
            };
            offset += instruction.length;
        }
        Some(())
    }

    /// The instruction that starts at `offset`, if one does.
    pub(crate) fn at(&self, offset: usize) -> Option<&LocatedInstruction> {
        let index = self.instructions.binary_search_by_key(&offset, |it| it.offset).ok()?;
        Some(&self.instructions[index])
    }

    /// The instructions that load the data at `offset`, or take its address.
    pub(crate) fn loads_of(&self, offset: usize) -> impl Iterator<Item = &LocatedInstruction> {
        let loads = self.loads[self.loads.partition_point(|it| it.0 < offset)..].iter();
        loads.take_while(move |it| it.0 == offset).map(|it| &self.instructions[it.1])
    }

    pub(crate) fn relocation_at(&self, offset: usize) -> Option<&'a Rel> {
        self.relocations_in(offset..offset + 1).last().copied()
    }

    pub(crate) fn relocations_in(&self, offsets: Range<usize>) -> &[&'a Rel] {
        let index = |offset| self.relocations.partition_point(|it| (it.r_offset as usize) < offset);
        self.relocations.get(index(offsets.start)..index(offsets.end)).unwrap_or_default()
    }

    pub(crate) fn is_data(&self, offset: usize) -> bool {
        let index = self.data.partition_point(|it| it.end <= offset);
        self.data.get(index).is_some_and(|it| it.contains(&offset))
    }
}

impl LocatedInstruction {
    pub(crate) fn operation(&self) -> Operation {
        self.instruction.operation
    }

    pub(crate) fn end(&self) -> usize {
        self.offset + self.instruction.length
    }

    /// The offset that a PC-relative load or `adr` refers to. `None` for other instructions.
    pub(crate) fn data_target(&self) -> Option<usize> {
        let (Operation::Load(_, distance) | Operation::Address(distance)) = self.operation() else {
            return None;
        };
        Some(thumb::base(self.offset).wrapping_add_signed(distance))
    }
}
