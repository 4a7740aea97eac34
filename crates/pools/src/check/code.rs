//! Checks the instructions of a section that was cut: each load from the old pool must find the
//! same literal in the new image, and no other instruction may refer to the removed bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv7::{InstDecoder, Instruction, Opcode, Operand};

use super::fields::signed;
use super::files::Section;
use super::references::References;
use super::sections::ComparedSection;
use super::{Both, Difference, differs, differs_unless};

const PC: u8 = 15;
/// `nop`, `mov r8, r8`, `nop.w` and zeros.
const PADDING: [&[u8]; 4] = [&[0x00, 0xbf], &[0xc0, 0x46], &[0xaf, 0xf3, 0x00, 0x80], &[0, 0]];

/// How an instruction uses its own address, if at all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PcUse {
    /// `kind` is the encoding with the offset bits cleared. `distance` counts from `pc`.
    Branch {
        kind: u32,
        distance: u32,
    },
    /// For `Load` and `Address`, `distance` counts from `pc` rounded down to a multiple of four.
    Load {
        kind: (Opcode, [Operand; 2]),
        size: u32,
        distance: u32,
    },
    Address {
        register: u8,
        distance: u32,
    },
    Other,
}

/// Caches the [`PcUse`] of each encoding, since decoding is slow.
pub(super) type DecodeCache<'a> = FxHashMap<&'a [u8], PcUse>;

/// Proves that a cut section has lost only literals and padding, and that its loads find the same
/// literals elsewhere. Returns the byte ranges of those loads, whose encoded offsets may have
/// changed.
pub(super) fn compare_cut<'a>(
    compared: &ComparedSection<'a>,
    cache: &mut DecodeCache<'a>,
    references: &mut References<'_>,
) -> Result<Vec<Range<usize>>, Difference> {
    let ComparedSection { section, moved, .. } = *compared;
    let (mut loads, mut literals) = (Vec::new(), Vec::new());
    for span in code_spans(compared) {
        let mut offset = span.start;
        while offset < span.end.min(moved.kept) {
            let wrong = || differs("the instruction", moved.start.old.wrapping_add(offset));
            let length =
                if section.number(offset, 2).ok_or_else(wrong)? >> 11 >= 0b11101 { 4 } else { 2 };
            let bytes = section
                .at(offset, length)
                .filter(|_| moved.place(offset + length - 1).is_some())
                .ok_or_else(wrong)?;
            let old = *cache.entry(bytes).or_insert_with(|| pc_use(bytes));
            // An instruction with a relocation is checked in `references.rs`.
            let target = old.target(offset).filter(|_| section.relocation_at(offset).is_none());
            match (old, target.filter(|&it| moved.place(it).is_none())) {
                // Data that stays in the section is addressed from `pc` rounded down, so the
                // section must keep its address modulo four.
                (PcUse::Load { .. } | PcUse::Address { .. }, None)
                    if target.is_some() && moved.start.old % 4 != moved.start.new % 4 =>
                {
                    return Err(wrong());
                }
                (_, None) => {}
                (PcUse::Load { size, .. }, Some(source)) => {
                    let place = moved.start.plus(offset);
                    let bytes = compared.outputs.new.at(place.new, length).ok_or_else(wrong)?;
                    let new = *cache.entry(bytes).or_insert_with(|| pc_use(bytes));
                    let new_source = new
                        .target(place.new)
                        .filter(|_| old.differs_only_in_offset(new))
                        .ok_or_else(wrong)?;
                    compare_literal(compared, source, new_source, size, references)?;
                    loads.push(offset as usize..(offset + length) as usize);
                    literals.push((source, size));
                }
                _ => return Err(wrong()),
            }
            offset += length;
        }
    }
    verify_removed_tail(compared, literals)?;
    Ok(loads)
}

/// The ranges of the section that its mapping symbols mark as Thumb code.
fn code_spans(&ComparedSection { object, section, .. }: &ComparedSection<'_>) -> Vec<Range<u32>> {
    let symbols = section.symbols.iter().map(|&index| &object.symbols[index]);
    let mut starts: Vec<_> = symbols.filter_map(|it| Some((it.value, it.marks_code()?))).collect();
    starts.sort_unstable();
    let ends = starts.iter().skip(1).map(|it| it.0).chain([section.size]);
    starts
        .iter()
        .zip(ends)
        .filter(|((_, is_code), _)| *is_code)
        .map(|(&(start, _), end)| start..end)
        .collect()
}

/// Compares the literal that was at `offset` in the input section with the one at `address` in the
/// new image.
fn compare_literal(
    compared: &ComparedSection<'_>,
    offset: u32,
    address: u32,
    size: u32,
    references: &mut References<'_>,
) -> Result<(), Difference> {
    let place = Both { old: compared.moved.start.old.wrapping_add(offset), new: address };
    // The literal must be in the load's own output section, since overlays share addresses. The
    // exception is orphan `.text.*` sections, each of which is an output section of its own.
    let is_orphan = |it: &&Section<'_>| it.name.starts_with(b".text.");
    let neighbours =
        compared.new_image.loaded().filter(|it| is_orphan(it) && is_orphan(&compared.outputs.new));
    let mut hosts = [compared.outputs.new].into_iter().chain(neighbours);
    let host = hosts
        .find(|it| it.at(address, size).is_some())
        .ok_or_else(|| differs("the literal", place.old))?;
    let compared =
        &ComparedSection { outputs: Both { new: host, ..compared.outputs }, ..*compared };

    let relocations = &compared.section.relocations;
    let first = relocations.partition_point(|it| it.offset.saturating_add(4) <= offset);
    let end = relocations.partition_point(|it| it.offset < offset.saturating_add(size));
    let own = compared.section.at(offset, size);
    differs_unless(own.is_some() && place.old % 4 == place.new % 4, "the literal", place.old)?;
    match relocations.get(first..end).unwrap_or_default() {
        [] => {
            differs_unless(compared.outputs.new.at(address, size) == own, "the literal", place.old)
        }
        [only] if (only.offset, only.kind, size) == (offset, object::elf::R_ARM_ABS32, 4) => {
            references.compare(compared, only, place)
        }
        _ => Err(differs("the literal", place.old)),
    }
}

/// Fails unless all that follows the cut is padding or one of the `literals`, given as offset and
/// size.
fn verify_removed_tail(
    &ComparedSection { section, moved, .. }: &ComparedSection<'_>,
    mut literals: Vec<(u32, u32)>,
) -> Result<(), Difference> {
    literals.sort_unstable();
    let mut offset = moved.kept;
    for (start, size) in literals.into_iter().chain([(section.size, 0)]) {
        while offset < start {
            let rest = section
                .at(offset, start - offset)
                .filter(|_| section.relocation_at(offset).is_none());
            let padding = PADDING.iter().find(|it| rest.unwrap_or_default().starts_with(it));
            offset += padding
                .ok_or_else(|| differs("the end of the function", moved.start.old + offset))?
                .len() as u32;
        }
        offset = offset.max(start + size);
    }
    Ok(())
}

impl PcUse {
    /// The address that the instruction refers to, if it is itself at `address`.
    pub(super) fn target(self, address: u32) -> Option<u32> {
        let pc = address.wrapping_add(4);
        match self {
            PcUse::Branch { distance, .. } => Some(pc.wrapping_add(distance)),
            PcUse::Load { distance, .. } | PcUse::Address { distance, .. } => {
                Some((pc & !3).wrapping_add(distance))
            }
            PcUse::Other => None,
        }
    }

    /// Whether the two instructions differ at most in their PC-relative offsets.
    pub(super) fn differs_only_in_offset(self, other: PcUse) -> bool {
        match (self, other) {
            (PcUse::Branch { kind: a, .. }, PcUse::Branch { kind: b, .. }) => a == b,
            (PcUse::Load { kind: a, size, .. }, PcUse::Load { kind: b, size: same, .. }) => {
                (a, size) == (b, same)
            }
            (PcUse::Address { register: a, .. }, PcUse::Address { register: b, .. }) => a == b,
            _ => false,
        }
    }
}

/// Decodes `bytes`, which must be exactly one instruction.
pub(super) fn pc_use(bytes: &[u8]) -> PcUse {
    let signed_offset = |offset: u32, adds: bool| if adds { offset } else { offset.wrapping_neg() };
    if let Some(branch) = branch(bytes) {
        return branch;
    }
    // yaxpeax does not decode floating-point instructions, so match `vldr` here.
    if let &[low, 0xed, words, high] = bytes
        && low & 0x3f == 0x1f
        && let precision @ 9..=11 = high & 0xf
    {
        let (size, register) = (1 << (precision - 8), u32::from(high) << 8 | u32::from(low & 0x40));
        let distance = signed_offset(u32::from(words) * size.min(4), low & 0x80 != 0);
        return PcUse::Load {
            kind: (Opcode::Invalid, [Operand::Imm32(register), Operand::Nothing]),
            size,
            distance,
        };
    }
    let Ok(Instruction { opcode, operands, .. }) =
        InstDecoder::default_thumb().decode(&mut U8Reader::new(bytes))
    else {
        return PcUse::Other;
    };
    let load = |registers, size, offset: u16, adds| PcUse::Load {
        kind: (opcode, registers),
        size,
        distance: signed_offset(offset.into(), adds),
    };
    use Operand::{Imm32, Nothing, Reg, RegDerefPreindexOffset as At};
    match (opcode, operands) {
        (Opcode::LDRD, [first, second, At(base, offset, adds, false), _])
            if base.number() == PC =>
        {
            load([first, second], 8, offset, adds)
        }
        (_, [register, At(base, offset, adds, false), ..]) if base.number() == PC => {
            let size = match opcode {
                Opcode::LDR => 4,
                Opcode::LDRH | Opcode::LDRSH => 2,
                _ => 1,
            };
            load([register, Nothing], size, offset, adds)
        }
        (Opcode::ADR, [Reg(register), Imm32(distance), ..]) => {
            PcUse::Address { register: register.number(), distance }
        }
        (Opcode::ADD | Opcode::SUB, [Reg(register), Reg(base), Imm32(offset), _])
            if base.number() == PC =>
        {
            PcUse::Address {
                register: register.number(),
                distance: signed_offset(offset, opcode == Opcode::ADD),
            }
        }
        _ => PcUse::Other,
    }
}

/// Decodes `b`, `bl`, `cbz` and `cbnz`.
fn branch(bytes: &[u8]) -> Option<PcUse> {
    let code = bytes.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte));
    let bits = |from: u32, count: u32, to: u32| (code >> from & ((1 << count) - 1)) << to;
    let (sign, low) = (bits(10, 1, 0), bits(16, 11, 1));
    let (mask, distance) = match (bytes.len(), code & 0xf800, code >> 16 & 0xd000) {
        (2, 0xe000, _) => (0x7ff, signed(code << 1, 12)),
        (2, 0xd000 | 0xd800, _) if code < 0xde00 => (0xff, signed(code << 1, 9)),
        (2, ..) if code & 0xf500 == 0xb100 => (0x2f8, bits(9, 1, 6) | bits(3, 5, 1)),
        (4, 0xf000, 0x9000 | 0xd000) => {
            let upper = (bits(29, 1, 23) | bits(27, 1, 22)) ^ ((sign ^ 1) * 0xc0_0000);
            (0x2fff_07ff, signed(sign << 24 | upper | bits(0, 10, 12) | low, 25))
        }
        (4, 0xf000, 0x8000) if bits(7, 3, 0) != 7 => (
            0x2fff_043f,
            signed(sign << 20 | bits(27, 1, 19) | bits(29, 1, 18) | bits(0, 6, 12) | low, 21),
        ),
        _ => return None,
    };
    Some(PcUse::Branch { kind: code & !mask, distance })
}
