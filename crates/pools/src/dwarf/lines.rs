//! Trims the line-number programs in `.debug_line`: an address advance that would pass a cut now
//! stops at it.

use gimli::{DebugLine, DebugLineOffset, DwLne, DwLns, LineProgramHeader, Reader as _};

use super::Encoding::{Fixed, Leb128};
use super::{ADDRESS, Field, Reader, Section, Trimmer, read};

pub(super) fn trim(trimmer: &mut Trimmer, section: &Section<'_>) -> Option<()> {
    let (programs, mut offset) = (DebugLine::from(section.reader()), 0);
    while offset < section.resolved.len() {
        let program = programs.program(DebugLineOffset(offset), 4, None, None).ok()?;
        let header = program.header();
        trim_program(trimmer, section, header)?;
        offset += usize::from(header.format().initial_length_size()) + header.unit_length();
    }
    Some(())
}

fn trim_program(
    trimmer: &mut Trimmer,
    section: &Section<'_>,
    header: &LineProgramHeader<Reader<'_>>,
) -> Option<()> {
    let [instruction_length, opcode_base, line_range] =
        [header.minimum_instruction_length(), header.opcode_base(), header.line_range()]
            .map(u64::from);
    let (mut reader, mut address) = (header.raw_program_buf(), 0_u64);
    // Advances `address` by `steps` units of `size` bytes, and returns how many of those units are
    // cut off.
    let advance = |trimmer: &Trimmer, address: &mut u64, steps: u64, size: u64| {
        let bytes_lost = trimmer.bytes_lost(*address, steps.wrapping_mul(size));
        *address = address.wrapping_add(steps.wrapping_mul(size));
        bytes_lost.is_multiple_of(size).then_some(bytes_lost / size)
    };
    while !reader.is_empty() {
        let opcode = section.field(&mut reader, Fixed(1))?;
        match DwLns(opcode.value as u8) {
            _ if opcode.value >= opcode_base => {
                let lost = advance(
                    trimmer,
                    &mut address,
                    (opcode.value - opcode_base) / line_range,
                    instruction_length,
                )?;
                trimmer.reduce(section, opcode, lost * line_range)?;
            }
            kind @ (gimli::DW_LNS_advance_pc | gimli::DW_LNS_fixed_advance_pc) => {
                let (encoding, size) = if kind == gimli::DW_LNS_advance_pc {
                    (Leb128, instruction_length)
                } else {
                    (Fixed(2), 1)
                };
                let steps = section.field(&mut reader, encoding)?;
                let lost = advance(trimmer, &mut address, steps.value, size)?;
                trimmer.reduce(section, steps, lost)?;
            }
            gimli::DW_LNS_const_add_pc => {
                let steps = (255 - opcode_base) / line_range;
                let lost = advance(trimmer, &mut address, steps, instruction_length)?;
                // `DW_LNS_const_add_pc` has no operand to reduce, and only a special opcode
                // advances less in one byte. The extra row that it emits covers no code.
                if lost > 0 {
                    let same_line = u64::try_from(-i64::from(header.line_base()))
                        .ok()
                        .filter(|&it| it < line_range)?;
                    let value = opcode_base + same_line + steps.checked_sub(lost)? * line_range;
                    trimmer.write(section, Field { value, ..opcode });
                }
            }
            DwLns(0) => {
                let length = read(&mut reader, Leb128)?;
                let mut extended = reader.split(length as usize).ok()?;
                match DwLne(extended.read_u8().ok()?) {
                    gimli::DW_LNE_set_address => address = read(&mut extended, ADDRESS)?,
                    gimli::DW_LNE_end_sequence => address = 0,
                    _ => {}
                }
            }
            DwLns(kind) => {
                let operands = *header.standard_opcode_lengths().get(usize::from(kind) - 1)?;
                (0..operands).try_for_each(|_| reader.skip_leb128().ok())?;
            }
        }
    }
    Some(())
}
