//! Splits an input section into Thumb instructions and data, by its mapping symbols.

use std::ops::Range;

use consthoist_objects::elf::{Elf, Mapping, Rel, Section};
use consthoist_objects::thumb::{self, Instruction, Operation};
use object::elf;

use super::jump_table::{JumpTable, SWITCH_HELPER_PREFIX};
use crate::within;

/// A decoded input section. All offsets count from the start of the section.
pub(crate) struct Code {
    /// Sorted by offset.
    pub(crate) instructions: Vec<LocatedInstruction>,
    /// The ranges that `$d` mapping symbols mark as data, sorted by offset.
    pub(crate) data: Vec<Range<usize>>,
    /// The tables of relative offsets that follow their jumps, sorted by offset.
    pub(crate) tables: Vec<JumpTable>,
    /// For each PC-relative load or `adr`: the offset of its target, and its index in
    /// `instructions`. Sorted.
    loads: Vec<(usize, usize)>,
    /// The section's relocations, sorted by offset.
    relocations: Vec<Rel>,
}

/// An instruction, with its offset in the section.
#[derive(Clone, Copy)]
pub(crate) struct LocatedInstruction {
    pub(crate) offset: usize,
    pub(crate) instruction: Instruction,
    /// Whether the instruction is in an IT block, and so may be skipped.
    pub(crate) is_conditional: bool,
}

impl Code {
    /// `None` unless the section starts with Thumb code, holds only Thumb code and data, and has
    /// implicit (REL) addends.
    pub(crate) fn decode(object: &Elf<'_>, section: &Section<'_>) -> Option<Code> {
        let mut relocations: Vec<_> =
            section.relocations.iter().filter(|it| it.r_type != elf::R_ARM_NONE).cloned().collect();
        relocations.sort_by_key(|it| it.r_offset);
        let mut code = Code {
            instructions: Vec::with_capacity(section.data.len() / 2),
            data: Vec::new(),
            tables: Vec::new(),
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
        code.instructions.shrink_to_fit();
        code.loads = code
            .instructions
            .iter()
            .zip(0..)
            .filter_map(|(it, index)| Some((it.data_target()?, index)))
            .collect();
        code.loads.sort_unstable();
        let jumps = code.instructions.iter().filter(|it| it.operation() == Operation::TableJump);
        code.tables = jumps.filter_map(|it| JumpTable::read(object, section, &code, it)).collect();
        Some(code)
    }

    fn decode_span(&mut self, object: &Elf<'_>, bytes: &[u8], mut offset: usize) -> Option<()> {
        let mut conditional = 0_u8;
        while offset < bytes.len() {
            let mut instruction = thumb::decode(&bytes[offset..])?;
            let is_helper =
                |it: &Rel| object.symbols[it.r_sym as usize].name.starts_with(SWITCH_HELPER_PREFIX);
            if matches!(instruction.operation, Operation::Call(_))
                && self.relocation_at(offset).is_some_and(is_helper)
            {
                // The helper takes the index in `r0`.
                (instruction.operation, instruction.reads) = (Operation::TableJump, 1);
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
            offset += instruction.length();
        }
        Some(())
    }

    /// The instruction that starts at `offset`, if one does.
    pub(crate) fn at(&self, offset: usize) -> Option<&LocatedInstruction> {
        let index = self.instructions.binary_search_by_key(&offset, |it| it.offset).ok()?;
        Some(&self.instructions[index])
    }

    /// The instructions that start within `offsets`.
    pub(crate) fn instructions_in(&self, offsets: &Range<usize>) -> &[LocatedInstruction] {
        within(&self.instructions, offsets, |it| it.offset)
    }

    /// The ranges of data that start within `offsets`.
    pub(crate) fn data_in(&self, offsets: &Range<usize>) -> &[Range<usize>] {
        within(&self.data, offsets, |it| it.start)
    }

    /// The jump table that starts at `offset`, which is the end of its jump.
    pub(crate) fn table_at(&self, offset: usize) -> Option<&JumpTable> {
        within(&self.tables, &(offset..offset + 1), |it| it.bytes.start).first()
    }

    /// The instructions that load data within `offsets` or take its address, each with the offset
    /// that it refers to. Sorted by that offset.
    pub(crate) fn readers_of(
        &self,
        offsets: Range<usize>,
    ) -> impl Iterator<Item = (usize, &LocatedInstruction)> {
        let loads = within(&self.loads, &offsets, |it| it.0).iter();
        loads.map(|&(target, index)| (target, &self.instructions[index]))
    }

    /// The instructions that load the data at `offset`, or take its address.
    pub(crate) fn loads_of(&self, offset: usize) -> impl Iterator<Item = &LocatedInstruction> {
        self.readers_of(offset..offset + 1).map(|it| it.1)
    }

    pub(crate) fn relocation_at(&self, offset: usize) -> Option<&Rel> {
        self.relocations_in(offset..offset + 1).last()
    }

    pub(crate) fn relocations_in(&self, offsets: Range<usize>) -> &[Rel] {
        within(&self.relocations, &offsets, |it| it.r_offset as usize)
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
        self.offset + self.instruction.length()
    }

    /// The offset that a PC-relative load or `adr` refers to. `None` for other instructions.
    pub(crate) fn data_target(&self) -> Option<usize> {
        let is_data = matches!(self.operation(), Operation::Load(..) | Operation::Address(_));
        self.target().filter(|_| is_data)
    }

    /// The offset that a branch, a PC-relative load or `adr` refers to, unless it is relocated.
    pub(crate) fn target(&self) -> Option<usize> {
        self.instruction.target(self.offset)
    }

    pub(crate) fn is_call(&self) -> bool {
        matches!(self.operation(), Operation::Call(_) | Operation::IndirectCall)
    }

    /// Whether control never goes on to the next instruction, so that data may follow.
    pub(crate) fn is_barrier(&self) -> bool {
        use Operation::{IndirectJump, Jump, Return, TableJump};
        !self.is_conditional
            && matches!(self.operation(), Jump(_) | IndirectJump | Return | TableJump)
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.offset..self.end()
    }
}
