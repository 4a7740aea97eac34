//! Follows the instructions of a section that was cut.

use std::ops::Range;

use rustc_hash::FxHashMap;
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv7::{InstDecoder, Instruction, Opcode, Operand};

use super::fields::signed;
use super::files::Section;
use super::references::References;
use super::sections::Compared;
use super::{Both, Difference, differs, differs_unless};

const PC: u8 = 15;
/// `nop`, `mov r8, r8`, `nop.w` and zeros.
const PADDING: [&[u8]; 4] = [&[0x00, 0xbf], &[0xc0, 0x46], &[0xaf, 0xf3, 0x00, 0x80], &[0, 0]];

/// How an instruction depends on its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    /// `kind` is its encoding without the distance, which counts from `pc`.
    Branch {
        kind: u32,
        distance: u32,
    },
    /// The distance of this and the next counts from `pc` rounded down to a word.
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

/// Remembers the meaning of each encoding, since decoding is slow.
pub(super) type Decoder<'a> = FxHashMap<&'a [u8], Meaning>;

/// Proves that the section needs nothing that it has lost, and has lost nothing but literals and padding.
/// Returns the offsets of the loads of those, whose distances have changed.
pub(super) fn compare_cut<'a>(
    home: &Compared<'a>,
    decoder: &mut Decoder<'a>,
    references: &mut References<'_>,
) -> Result<Vec<Range<usize>>, Difference> {
    let Compared { section, moved, .. } = *home;
    let (mut loads, mut literals) = (Vec::new(), Vec::new());
    for span in code_spans(home) {
        let mut offset = span.start;
        while offset < span.end.min(moved.kept) {
            let wrong = || differs("the instruction", moved.start.old.wrapping_add(offset));
            let length =
                if section.number(offset, 2).ok_or_else(wrong)? >> 11 >= 0b11101 { 4 } else { 2 };
            let bytes = section
                .at(offset, length)
                .filter(|_| moved.place(offset + length - 1).is_some())
                .ok_or_else(wrong)?;
            let old = *decoder.entry(bytes).or_insert_with(|| meaning(bytes));
            // A relocated instruction is compared by its relocation.
            let target = old.target(offset).filter(|_| section.relocation_at(offset).is_none());
            match (old, target.filter(|&it| moved.place(it).is_none())) {
                // What stays is found from `pc` rounded down.
                (Meaning::Load { .. } | Meaning::Address { .. }, None)
                    if target.is_some() && moved.start.old % 4 != moved.start.new % 4 =>
                {
                    return Err(wrong());
                }
                (_, None) => {}
                (Meaning::Load { size, .. }, Some(source)) => {
                    let place = moved.start.plus(offset);
                    let bytes = home.outputs.new.at(place.new, length).ok_or_else(wrong)?;
                    let new = *decoder.entry(bytes).or_insert_with(|| meaning(bytes));
                    let new_source =
                        new.target(place.new).filter(|_| old.is_alike(new)).ok_or_else(wrong)?;
                    compare_literal(home, source, new_source, size, references)?;
                    loads.push(offset as usize..(offset + length) as usize);
                    literals.push((source, size));
                }
                _ => return Err(wrong()),
            }
            offset += length;
        }
    }
    has_lost_only(home, literals)?;
    Ok(loads)
}

/// The stretches of the section that its mapping symbols mark as Thumb code.
fn code_spans(&Compared { object, section, .. }: &Compared<'_>) -> Vec<Range<u32>> {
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

/// Compares the literal that was at `offset` in the section with what lies at a new `address`.
fn compare_literal(
    home: &Compared<'_>,
    offset: u32,
    address: u32,
    size: u32,
    references: &mut References<'_>,
) -> Result<(), Difference> {
    let place = Both { old: home.moved.start.old.wrapping_add(offset), new: address };
    // Without a script to collect them, each function's section is one of the image's. Overlays must not mix.
    let is_orphan = |it: &&Section<'_>| it.name.starts_with(b".text.");
    let neighbours =
        home.new_image.loaded().filter(|it| is_orphan(it) && is_orphan(&home.outputs.new));
    let mut hosts = [home.outputs.new].into_iter().chain(neighbours);
    let host = hosts
        .find(|it| it.at(address, size).is_some())
        .ok_or_else(|| differs("the literal", place.old))?;
    let home = &Compared { outputs: Both { new: host, ..home.outputs }, ..*home };

    let relocations = &home.section.relocations;
    let first = relocations.partition_point(|it| it.offset.saturating_add(4) <= offset);
    let end = relocations.partition_point(|it| it.offset < offset.saturating_add(size));
    let own = home.section.at(offset, size);
    differs_unless(own.is_some() && place.old % 4 == place.new % 4, "the literal", place.old)?;
    match relocations.get(first..end).unwrap_or_default() {
        [] => differs_unless(home.outputs.new.at(address, size) == own, "the literal", place.old),
        [only] if (only.offset, only.kind, size) == (offset, object::elf::R_ARM_ABS32, 4) => {
            references.compare(home, only, place)
        }
        _ => Err(differs("the literal", place.old)),
    }
}

/// Fails unless only padding lies after the cut, besides the `literals`, which are offsets and sizes.
fn has_lost_only(
    &Compared { section, moved, .. }: &Compared<'_>,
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

impl Meaning {
    /// Where it leads from `address`.
    pub(super) fn target(self, address: u32) -> Option<u32> {
        let pc = address.wrapping_add(4);
        match self {
            Meaning::Branch { distance, .. } => Some(pc.wrapping_add(distance)),
            Meaning::Load { distance, .. } | Meaning::Address { distance, .. } => {
                Some((pc & !3).wrapping_add(distance))
            }
            Meaning::Other => None,
        }
    }

    /// Whether both do the same with their targets.
    pub(super) fn is_alike(self, other: Meaning) -> bool {
        match (self, other) {
            (Meaning::Branch { kind: a, .. }, Meaning::Branch { kind: b, .. }) => a == b,
            (Meaning::Load { kind: a, size, .. }, Meaning::Load { kind: b, size: same, .. }) => {
                (a, size) == (b, same)
            }
            (Meaning::Address { register: a, .. }, Meaning::Address { register: b, .. }) => a == b,
            _ => false,
        }
    }
}

/// Of the instruction that is all of these `bytes`.
pub(super) fn meaning(bytes: &[u8]) -> Meaning {
    let towards = |offset: u32, adds: bool| if adds { offset } else { offset.wrapping_neg() };
    if let Some(branch) = branch(bytes) {
        return branch;
    }
    // The decoder knows no floating point.
    if let &[low, 0xed, words, high] = bytes
        && low & 0x3f == 0x1f
        && let precision @ 9..=11 = high & 0xf
    {
        let (size, register) = (1 << (precision - 8), u32::from(high) << 8 | u32::from(low & 0x40));
        let distance = towards(u32::from(words) * size.min(4), low & 0x80 != 0);
        return Meaning::Load {
            kind: (Opcode::Invalid, [Operand::Imm32(register), Operand::Nothing]),
            size,
            distance,
        };
    }
    let Ok(Instruction { opcode, operands, .. }) =
        InstDecoder::default_thumb().decode(&mut U8Reader::new(bytes))
    else {
        return Meaning::Other;
    };
    let load = |registers, size, offset: u16, adds| Meaning::Load {
        kind: (opcode, registers),
        size,
        distance: towards(offset.into(), adds),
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
            Meaning::Address { register: register.number(), distance }
        }
        (Opcode::ADD | Opcode::SUB, [Reg(register), Reg(base), Imm32(offset), _])
            if base.number() == PC =>
        {
            Meaning::Address {
                register: register.number(),
                distance: towards(offset, opcode == Opcode::ADD),
            }
        }
        _ => Meaning::Other,
    }
}

/// The encodings of `b`, `bl`, `cbz` and `cbnz`.
fn branch(bytes: &[u8]) -> Option<Meaning> {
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
    Some(Meaning::Branch { kind: code & !mask, distance })
}
