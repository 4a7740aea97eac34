//! Scans the line-number programs in `.debug_line` for the opcodes that advance the address.

use gimli::{DebugLine, DebugLineOffset, DwLne, DwLns, LineProgramHeader, Reader as _};

use super::scan::{Field, Reader, Scanner, Section};
use super::span::Encoding;

pub(super) fn scan(scanner: &mut Scanner, section: &Section<'_>) -> Option<()> {
    let (programs, mut reader) = (DebugLine::from(section.reader()), section.reader());
    while !reader.is_empty() {
        let program =
            programs.program(DebugLineOffset(section.offset(&reader)), 4, None, None).ok()?;
        scanner.record_with_length(section, &mut reader)?;
        scan_program(scanner, section, program.header())?;
    }
    Some(())
}

fn scan_program(
    scanner: &mut Scanner,
    section: &Section<'_>,
    header: &LineProgramHeader<Reader<'_>>,
) -> Option<()> {
    let (unit, opcode_base, line_range) =
        (header.minimum_instruction_length(), header.opcode_base(), header.line_range());
    let (mut reader, mut address) = (header.raw_program_buf(), 0);
    while !reader.is_empty() {
        let field = section.fixed(&mut reader, 1)?;
        let opcode = field.value as u8;
        let advance =
            |steps: u8, encoding| Field { value: steps.into(), encoding, ..field.clone() };
        match DwLns(opcode) {
            _ if opcode >= opcode_base => {
                let steps = (opcode - opcode_base) / line_range;
                let encoding =
                    Encoding::Special { in_place: opcode - steps * line_range, line_range };
                address = scanner.span(advance(steps, encoding), address, unit)?;
            }
            gimli::DW_LNS_const_add_pc => {
                let steps = (u8::MAX - opcode_base) / line_range;
                address = scanner.span(advance(steps, Encoding::ConstantAdvance), address, unit)?;
            }
            gimli::DW_LNS_advance_pc => {
                address = scanner.span(section.leb128(&mut reader)?, address, unit)?
            }
            gimli::DW_LNS_fixed_advance_pc => {
                address = scanner.span(section.fixed(&mut reader, 2)?, address, 1)?
            }
            DwLns(0) => {
                let length = reader.read_uleb128().ok()?;
                let mut extended = reader.split(length as usize).ok()?;
                match DwLne(extended.read_u8().ok()?) {
                    gimli::DW_LNE_set_address => address = extended.read_u32().ok()?.into(),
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
