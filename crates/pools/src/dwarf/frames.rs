//! Scans `.debug_frame` for the size of each function, and the steps between its rows.

use gimli::{BaseAddresses, DebugFrame, DebugFrameOffset, DwCfa, Reader as _, UnwindSection as _};

use super::scan::{Field, Reader, Scanner, Section};
use super::span::Encoding;

/// The id that marks a common information entry. Any other entry describes a function.
const CIE_ID: u32 = u32::MAX;

pub(super) fn scan(scanner: &mut Scanner, section: &Section<'_>) -> Option<()> {
    let (mut frames, mut reader) = (DebugFrame::from(section.reader()), section.reader());
    frames.set_address_size(4);
    while !reader.is_empty() {
        let mut entry = scanner.record_with_length(section, &mut reader)?;
        let Some(id) = entry.read_u32().ok().filter(|&id| id != CIE_ID) else { continue };
        let common = frames
            .cie_from_offset(&BaseAddresses::default(), DebugFrameOffset(id as usize))
            .ok()?;
        let unit = common
            .code_alignment_factor()
            .try_into()
            .ok()
            .filter(|_| common.augmentation().is_none())?;
        let start = entry.read_u32().ok()?.into();
        scanner.span(section.fixed(&mut entry, 4)?, start, 1)?;
        scan_instructions(scanner, section, entry, start, unit)?;
    }
    Some(())
}

fn scan_instructions(
    scanner: &mut Scanner,
    section: &Section<'_>,
    mut reader: Reader<'_>,
    mut address: u64,
    unit: u8,
) -> Option<()> {
    while !reader.is_empty() {
        let opcode = section.fixed(&mut reader, 1)?;
        let advance = |operand: Field| Field {
            bytes: opcode.bytes.start..operand.bytes.end,
            encoding: Encoding::FrameAdvance,
            ..operand
        };
        // The first three kinds of instruction have an operand in their low six bits.
        let kind = DwCfa(opcode.value as u8 & if opcode.value >= 0x40 { 0xc0 } else { 0xff });
        let size =
            [gimli::DW_CFA_advance_loc1, gimli::DW_CFA_advance_loc2, gimli::DW_CFA_advance_loc4]
                .iter()
                .position(|&it| it == kind);
        if kind == gimli::DW_CFA_advance_loc {
            address = scanner.span(
                advance(Field { value: opcode.value & 0x3f, ..opcode.clone() }),
                address,
                unit,
            )?;
        } else if let Some(power) = size {
            address =
                scanner.span(advance(section.fixed(&mut reader, 1 << power)?), address, unit)?;
        } else if kind == gimli::DW_CFA_set_loc {
            address = reader.read_u32().ok()?.into();
        } else {
            skip_operands(&mut reader, kind)?;
        }
    }
    Some(())
}

#[expect(non_upper_case_globals, reason = "these are the names that DWARF gives them")]
fn skip_operands(reader: &mut Reader<'_>, kind: DwCfa) -> Option<()> {
    use gimli::constants::*;
    let (numbers, has_expression) = match kind {
        DW_CFA_nop | DW_CFA_restore | DW_CFA_remember_state | DW_CFA_restore_state => (0, false),
        DW_CFA_offset
        | DW_CFA_restore_extended
        | DW_CFA_undefined
        | DW_CFA_same_value
        | DW_CFA_def_cfa_register
        | DW_CFA_def_cfa_offset
        | DW_CFA_def_cfa_offset_sf
        | DW_CFA_GNU_args_size => (1, false),
        DW_CFA_offset_extended
        | DW_CFA_offset_extended_sf
        | DW_CFA_register
        | DW_CFA_def_cfa
        | DW_CFA_def_cfa_sf
        | DW_CFA_val_offset
        | DW_CFA_val_offset_sf => (2, false),
        DW_CFA_def_cfa_expression => (0, true),
        DW_CFA_expression | DW_CFA_val_expression => (1, true),
        _ => return None,
    };
    (0..numbers).try_for_each(|_| reader.skip_leb128().ok())?;
    let length = if has_expression { reader.read_uleb128().ok()? } else { 0 };
    reader.skip(length as usize).ok()
}
