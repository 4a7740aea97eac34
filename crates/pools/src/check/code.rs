//! Compares instructions.

use std::ops::Range;

use rustc_hash::FxHashSet;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv7::{ConditionCode, InstDecoder, Instruction, Opcode, Operand};

use super::image::Section;
use super::moves::{Moves, Origin};
use super::parts::Stretch;
use super::{Difference, data, differs_unless};

const PC: u8 = 15;
/// `nop`, `mov r8, r8`, `nop.w` and zeros.
const PADDING: [&[u8]; 4] = [&[0x00, 0xbf], &[0xc0, 0x46], &[0xaf, 0xf3, 0x00, 0x80], &[0, 0]];
/// How many of the `movw` and `movt` on each side of one may be its other half.
const NEARBY: usize = 16;

/// An instruction, with the part that depends on where things lie worked out.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Meaning {
    Branch {
        kind: (Opcode, ConditionCode),
        target: u32,
    },
    Load {
        kind: (Opcode, [Operand; 2]),
        size: u64,
        source: u32,
    },
    Address {
        register: u8,
        target: u32,
    },
    Half {
        register: u8,
        is_upper: bool,
        value: u32,
    },
    /// It adds `pc` to a distance.
    AddsPc,
    Other,
}

/// The encodings that have been found to mean the same anywhere. Decoding is slow.
pub(super) type Unremarkable<'a> = FxHashSet<&'a [u8]>;

/// An instruction in both images.
struct Pair {
    place: Origin,
    is_equal: bool,
    old: Meaning,
    new: Meaning,
}

/// Proves that a function is the same, as far as it is still there, and has lost nothing that it needs.
pub(super) fn compare_function<'a>(
    function: &Stretch<'a>,
    moves: &Moves<'_>,
    unremarkable: &mut Unremarkable<'a>,
) -> Result<(), Difference> {
    let Stretch { before, old, new, .. } = function;
    let kept = old.start..old.start + new.end - new.start;
    let (code, data): (Vec<_>, Vec<_>) =
        before.spans(kept.clone()).into_iter().partition(|(_, is_code)| *is_code);
    let mut pairs = Vec::new();
    for (span, _) in code {
        let end = decode_all(function, span.clone(), &mut pairs, unremarkable);
        differs_unless(end == span.end, "the instruction", end)?;
    }

    let origins = origins(&pairs);
    for (index, pair) in pairs.iter().enumerate() {
        differs_unless(
            is_same(function, &pairs, index, moves, &origins),
            "the instruction",
            pair.place.0,
        )?;
    }
    data.into_iter().try_for_each(|(span, _)| data::compare(function, span, moves, &origins))?;
    has_lost_only_literals(before, kept.end..old.end, &pairs)
}

/// How many bytes agree as instructions at the start of a `gap`. Its code may be followed by data without
/// a mapping symbol, so equal bytes are taken on trust here, as data is.
pub(super) fn agreement(gap: &Stretch<'_>, moves: &Moves<'_>) -> u64 {
    let most = gap.old.end.min(gap.old.start + gap.new.end - gap.new.start);
    let Some((span, _)) = gap.before.spans(gap.old.start..most).into_iter().next() else {
        return 0;
    };
    let mut pairs = Vec::new();
    let end = decode_all(gap, span, &mut pairs, &mut Unremarkable::default());
    let origins = origins(&pairs);
    let differs =
        |&index: &usize| !pairs[index].is_equal && !is_same(gap, &pairs, index, moves, &origins);
    (0..pairs.len()).find(differs).map_or(end, |index| pairs[index].place.0) - gap.old.start
}

/// Adds the instructions of a `span` that differ or depend on their place. Returns where the last one ends.
fn decode_all<'a>(
    stretch: &Stretch<'a>,
    span: Range<u64>,
    pairs: &mut Vec<Pair>,
    unremarkable: &mut Unremarkable<'a>,
) -> u64 {
    let (decoder, mut address) = (InstDecoder::default_thumb(), span.start);
    while let Some(&[_, high]) = stretch.before.bytes(address..address + 2) {
        let (length, moved) = (if high >> 3 >= 0b11101 { 4 } else { 2 }, stretch.moved(address));
        let both = stretch
            .before
            .bytes(address..address + length)
            .zip(stretch.after.bytes(moved..moved.saturating_add(length)));
        let Some((old_bytes, new_bytes)) = both.filter(|_| address + length <= span.end) else {
            break;
        };
        let is_equal = old_bytes == new_bytes;
        if !is_equal || !unremarkable.contains(old_bytes) {
            match meaning(&decoder, old_bytes, address as u32) {
                Meaning::Other if is_equal => _ = unremarkable.insert(old_bytes),
                old => {
                    let new = meaning(&decoder, new_bytes, moved as u32);
                    pairs.push(Pair { place: (address, moved), is_equal, old, new });
                }
            }
        }
        address += length;
    }
    address
}

fn origins(pairs: &[Pair]) -> Vec<Origin> {
    pairs
        .iter()
        .filter(|it| it.old == Meaning::AddsPc)
        .map(|it| (it.place.0 + 4, it.place.1 + 4))
        .collect()
}

fn is_same(
    function: &Stretch<'_>,
    pairs: &[Pair],
    index: usize,
    moves: &Moves<'_>,
    origins: &[Origin],
) -> bool {
    use Meaning::{Address, Branch, Half, Load};
    let pair = &pairs[index];
    let kept = function.old.start..function.old.start + function.new.end - function.new.start;
    let has_moved_along = |old: u32, new: u32| {
        kept.contains(&old.into()) && function.moved(old.into()) == u64::from(new)
    };
    match (pair.old, pair.new) {
        (Branch { kind, target: old }, Branch { kind: other, target: new }) if kind == other => {
            // A branch to a weak function that is missing goes nowhere, and one to a fixed address stays.
            let is_outside = !function.before.addresses.contains(&old.into());
            has_moved_along(old, new) || moves.is_same_place(old, new) || is_outside && old == new
        }
        (Address { register, target: old }, Address { register: other, target: new })
            if register == other =>
        {
            has_moved_along(old, new)
                || !function.old.contains(&old.into()) && moves.correspond(old, new)
        }
        (Load { kind, size, source: old }, Load { kind: other, source: new, .. })
            if kind == other =>
        {
            has_moved_along(old, new)
                || loads_the_same(function, pair, size, (old.into(), new.into()), moves)
        }
        (Half { register, is_upper, .. }, Half { register: other, is_upper: same, .. })
            if (register, is_upper) == (other, same) =>
        {
            let nearby = &pairs[index.saturating_sub(NEARBY)..pairs.len().min(index + NEARBY)];
            pair.is_equal
                || nearby
                    .iter()
                    .filter_map(|it| whole(pair, it))
                    .any(|(old, new)| moves.agree(old, new, origins))
        }
        _ => pair.is_equal,
    }
}

fn loads_the_same(
    function: &Stretch<'_>,
    load: &Pair,
    size: u64,
    (old, new): Origin,
    moves: &Moves<'_>,
) -> bool {
    let Stretch { before, after, .. } = function;
    let agrees = match before.word(old).zip(after.word(new)).filter(|_| size == 4) {
        Some((old, new)) => old == new || moves.correspond(old, new),
        None => {
            before.bytes(old..old + size).is_some_and(|it| Some(it) == after.bytes(new..new + size))
        }
    };
    let is_shared = !moves.correspond(old as u32, new as u32) || function.old.contains(&old);
    agrees && old % 4 == new % 4 && !(is_shared && moves.are_apart(load.place.1, new))
}

/// The old and new value that `half` builds with `other`, if that can be its other half.
fn whole(half: &Pair, other: &Pair) -> Option<(u32, u32)> {
    let join = |a: Meaning, b: Meaning| match (a, b) {
        (
            Meaning::Half { register, is_upper, value },
            Meaning::Half { register: same, is_upper: is_other_upper, value: rest },
        ) => (register == same && is_upper != is_other_upper).then_some(value | rest),
        _ => None,
    };
    join(half.old, other.old).zip(join(half.new, other.new))
}

fn has_lost_only_literals(
    section: &Section<'_>,
    lost: Range<u64>,
    pairs: &[Pair],
) -> Result<(), Difference> {
    let loaded = pairs.iter().filter_map(|pair| match pair.old {
        Meaning::Load { size, source, .. } => Some((u64::from(source), size)),
        _ => None,
    });
    let mut literals: Vec<_> = loaded.filter(|(source, _)| lost.contains(source)).collect();
    literals.sort_unstable();
    let mut address = lost.start;
    for (start, size) in literals.into_iter().chain([(lost.end, 0)]) {
        while address < start {
            let rest = section.bytes(address..start).unwrap_or_default();
            let padding = PADDING.iter().find(|it| rest.starts_with(it));
            differs_unless(padding.is_some(), "the end of the function", address)?;
            address += padding.map_or(0, |it| it.len() as u64);
        }
        address = address.max(start + size);
    }
    Ok(())
}

fn meaning(decoder: &InstDecoder, bytes: &[u8], address: u32) -> Meaning {
    let (pc, aligned) = (address.wrapping_add(4), address.wrapping_add(4) & !3);
    let from_pc = |offset: u32, adds: bool| {
        if adds { aligned.wrapping_add(offset) } else { aligned.wrapping_sub(offset) }
    };
    // The decoder knows no floating point.
    if let &[low, 0xed, words, high] = bytes
        && low & 0x3f == 0x1f
        && let precision @ 9..=11 = high & 0xf
    {
        let (size, register) = (1 << (precision - 8), u32::from(high) << 8 | u32::from(low & 0x40));
        let source = from_pc(u32::from(words) * size.min(4), low & 0x80 != 0);
        return Meaning::Load {
            kind: (Opcode::Invalid, [Operand::Imm32(register), Operand::Nothing]),
            size: size.into(),
            source,
        };
    }
    let Ok(Instruction { opcode, operands, condition, .. }) =
        decoder.decode(&mut U8Reader::new(bytes))
    else {
        return Meaning::Other;
    };
    let branch = |halfwords: i32| Meaning::Branch {
        kind: (opcode, condition),
        target: pc.wrapping_add_signed(halfwords * 2),
    };
    let load = |registers, size, offset: u16, adds| Meaning::Load {
        kind: (opcode, registers),
        size,
        source: from_pc(offset.into(), adds),
    };
    use Operand::{BranchThumbOffset, Imm32, Nothing, Reg, RegDerefPreindexOffset as At};
    match (opcode, operands) {
        // No linker changes a short branch.
        (Opcode::B | Opcode::BL, [BranchThumbOffset(offset), ..]) if bytes.len() == 4 => {
            branch(offset)
        }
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
        (Opcode::ADR, [Reg(register), Imm32(offset), ..]) => {
            Meaning::Address { register: register.number(), target: from_pc(offset, true) }
        }
        (Opcode::ADD | Opcode::SUB, [Reg(register), Reg(base), Imm32(offset), _])
            if base.number() == PC =>
        {
            Meaning::Address {
                register: register.number(),
                target: from_pc(offset, opcode == Opcode::ADD),
            }
        }
        (Opcode::ADD, [Reg(_), Reg(other), Nothing, _]) if other.number() == PC => Meaning::AddsPc,
        (Opcode::MOV | Opcode::MOVT, [Reg(register), Imm32(value), ..])
            if bytes.len() == 4 && bytes[1] & 2 != 0 =>
        {
            let is_upper = opcode == Opcode::MOVT;
            Meaning::Half {
                register: register.number(),
                is_upper,
                value: if is_upper { value << 16 } else { value },
            }
        }
        _ => Meaning::Other,
    }
}
