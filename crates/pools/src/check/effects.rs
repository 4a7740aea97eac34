//! Decodes what an instruction does to registers and to control. The work is left to `yaxpeax-arm`,
//! which the rewriter does not use. What is not recognized reads and may change every register that
//! it names.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv7::{InstDecoder, Instruction, Opcode, Operand, Reg, RegShiftStyle};

use super::pc_use::{PcUse, pc_use};

pub(super) const SP: usize = 13;
pub(super) const LR: usize = 14;
pub(super) const PC: usize = 15;

/// Sets of registers have a bit for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Effects {
    pub(super) length: u32,
    pub(super) kind: Kind,
    pub(super) pc_use: PcUse,
    pub(super) reads: u16,
    /// What it is sure to overwrite, if it is executed.
    pub(super) overwrites: u16,
    /// Those, and any others that it may change.
    pub(super) may_change: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Nop,
    /// With the number of instructions that it makes conditional.
    IfThen(u32),
    Push,
    /// A 32-bit move of this value that leaves the flags alone.
    Move(u32),
    /// `movt` of this half.
    MoveTop(u32),
    /// A load or store at `base` plus `offset`, without writeback. `form` is all else about it, and
    /// `stored` the registers whose values it stores.
    Access {
        form: (Opcode, [Operand; 2]),
        base: usize,
        offset: u32,
        stored: u16,
    },
    Branch {
        is_conditional: bool,
    },
    /// `bl` or `blx`.
    Call,
    Return,
    /// `bx`, or a load of `pc` from a fixed offset: a tail call, or a jump to a computed label.
    JumpToPointer,
    /// `tbb` or `tbh` after which a table follows, with the size of its entries.
    TableBranch(u32),
    /// A `mov` to `pc`, or an indexed load of it.
    JumpToAddress,
    /// Any other write to `pc`.
    UnknownJump,
    /// `svc`, `bkpt` or `udf`.
    Trap,
    Other,
}

/// Decodes each encoding only once, since most recur.
#[derive(Default)]
pub(super) struct Decoder(FxHashMap<u64, Arc<Effects>>);

impl Decoder {
    /// `bytes` must be exactly one instruction.
    pub(super) fn decode(&mut self, bytes: &[u8]) -> &Arc<Effects> {
        let key = bytes.iter().fold(1, |key, &byte| key << 8 | u64::from(byte));
        self.0.entry(key).or_insert_with(|| Arc::new(effects(bytes)))
    }
}

/// Decodes `bytes`, which must be exactly one instruction.
pub(super) fn effects(bytes: &[u8]) -> Effects {
    let pc_use = pc_use(bytes);
    let all = Effects {
        length: bytes.len() as u32,
        kind: Kind::Other,
        pc_use,
        reads: !0,
        overwrites: 0,
        may_change: !0,
    };
    let none = Effects { reads: 0, may_change: 0, ..all };
    match (pc_use, bytes) {
        (PcUse::Branch { .. }, &[_, _, _, high]) if high & 0xd0 == 0xd0 => {
            Effects { kind: Kind::Call, overwrites: 1 << LR, may_change: 1 << LR, ..none }
        }
        (PcUse::Branch { .. }, &[_, _, _, high]) => {
            Effects { kind: Kind::Branch { is_conditional: high & 0x10 == 0 }, ..none }
        }
        (PcUse::Branch { .. }, &[low, high]) => {
            let reads = if high >> 4 == 0xb { 1 << (low & 7) } else { 0 };
            Effects { kind: Kind::Branch { is_conditional: high >> 4 != 0xe }, reads, ..none }
        }
        (_, [0x00, 0xbf] | [0xc0, 0x46] | [0xaf, 0xf3, 0x00, 0x80]) => {
            Effects { kind: Kind::Nop, ..none }
        }
        (_, &[mask, 0xbf]) if mask & 0xf != 0 => {
            Effects { kind: Kind::IfThen(4 - (mask & 0xf).trailing_zeros()), ..none }
        }
        (_, &[low, high @ (0xec..=0xee | 0xfe), third, fourth]) if fourth & 0xe == 0xa => {
            floating_point(
                u16::from_le_bytes([low, high]),
                u16::from_le_bytes([third, fourth]),
                none,
            )
        }
        // The low-overhead loops of Armv8.1-M have the encodings of `blx` with an immediate.
        (_, &[_, 0xf0..=0xf7, _, high]) if high & 0xd0 == 0xc0 => {
            Effects { kind: Kind::UnknownJump, ..all }
        }
        _ => match InstDecoder::default_thumb().decode(&mut U8Reader::new(bytes)) {
            Ok(instruction) => core(&instruction, none).unwrap_or(all),
            Err(_) => all,
        },
    }
}

/// yaxpeax does not decode floating-point instructions. Few of them use core registers.
fn floating_point(first: u16, second: u16, none: Effects) -> Effects {
    let (base, register) = (usize::from(first & 0xf), 1 << (second >> 12));
    let uses = |registers: u16| Effects {
        reads: registers & !(1 << PC),
        may_change: registers & !(1 << PC),
        ..none
    };
    match first & 0x3e0 {
        0x040 => uses(1 << base | register),
        // `vldr` and `vstr`.
        0x100 | 0x140 | 0x180 | 0x1c0 if base != PC => {
            let (form, words) = (
                u32::from(first & 0x50) << 16 | u32::from(second & 0xff00),
                u32::from(second & 0xff),
            );
            let offset = if first & 0x80 != 0 { 4 * words } else { (4 * words).wrapping_neg() };
            let form = (Opcode::Invalid, [Operand::Imm32(form), Operand::Nothing]);
            Effects {
                kind: Kind::Access { form, base, offset, stored: 0 },
                reads: 1 << base,
                ..none
            }
        }
        ..0x200 => uses(1 << base),
        _ => uses(if second & 0x10 != 0 { register } else { 0 }),
    }
}

/// `None` for an instruction whose operands may not show all the registers that it uses.
fn core(instruction: &Instruction, none: Effects) -> Option<Effects> {
    use Opcode::*;
    let Instruction { opcode, operands, .. } = *instruction;
    let named = |operands: &[Operand]| operands.iter().fold(0, |all, it| all | registers(it));
    // How many of the first operands are results, and whether their old values are used too.
    let (results, are_read) = match opcode {
        LDC(..) | LDCL(..) | STC(..) | STCL(..) | MCRR(..) | MRRC(..) | MCR(..) | MRC(..)
        | CDP(..) | SRS(..) | RFE(..) | PACBTI | PAC | AUT | SVC | BKPT | Invalid => return None,
        STR | STRB | STRH | STRD | STRT | STRBT | STRHT | STL | STLB | STLH | STM(..) | PUSH
        | LDM(..) | POP | CMP | CMN | TST | TEQ | BX | BLX | BXJ | TBB | TBH | MSR | PLD | PLI => {
            (0, false)
        }
        UMLAL | SMLAL | UMAAL | SMLAL_halfword(..) | SMAL(..) | SMLALD(_) | SMLSLD(_) => (2, true),
        LDRD | LDREXD | LDAEXD | UMULL | SMULL => (2, false),
        MOVT | BFI | BFC => (1, true),
        ADD | ADC | SUB | SBC | AND | ORR | EOR | BIC | LSL | LSR | ASR | ROR | MUL => {
            (1, operands[2] == Operand::Nothing)
        }
        _ => (1, false),
    };
    let loaded = if matches!(opcode, LDM(..) | POP) { operands.iter().map(list).sum() } else { 0 };
    let is_stack = if matches!(opcode, PUSH | POP) { 1 << SP } else { 0 };
    let sources = operands.iter().skip(if are_read { 0 } else { results });
    let reads = sources
        .filter(|it| loaded == 0 || list(it) == 0)
        .fold(is_stack, |all, it| all | registers(it));
    let overwrites = named(&operands[..results]) | loaded | if opcode == BLX { 1 << LR } else { 0 };
    // In a 32-bit encoding, 15 in a register field selects a variant, as `bfc` is one of `bfi`.
    // Only loads and table branches can really use `pc`.
    let real = if none.length == 4 && !matches!(opcode, LDR | LDM(..) | POP | TBB | TBH) {
        !(1 << PC)
    } else {
        !0
    };
    let (reads, overwrites) = (reads & real, overwrites & real);
    let may_change = operands.iter().fold(overwrites | is_stack, |all, it| all | written_back(it));
    let kind = kind(instruction, none.length, reads, overwrites);
    // A load or `adr` that is relative to `pc` is described by its `PcUse`.
    let reads = if none.pc_use == PcUse::Other && !matches!(kind, Kind::TableBranch(_)) {
        reads
    } else {
        reads & !(1 << PC)
    };
    Some(Effects { kind, reads, overwrites, may_change, ..none })
}

fn kind(instruction: &Instruction, length: u32, reads: u16, overwrites: u16) -> Kind {
    use Opcode::*;
    use Operand::{
        Imm32, Nothing, Reg, RegDerefPreindexOffset as At, RegDerefPreindexRegShift as Indexed,
    };
    let (opcode, writes_pc) = (instruction.opcode, overwrites >> PC == 1);
    let access =
        |data: [Operand; 2], base: yaxpeax_arm::armv7::Reg, offset: u16, adds: bool| Kind::Access {
            form: (opcode, data),
            base: base.number().into(),
            offset: if adds { offset.into() } else { u32::from(offset).wrapping_neg() },
            stored: if overwrites == 0 { registers(&data[0]) | registers(&data[1]) } else { 0 },
        };
    match (opcode, instruction.operands) {
        (BLX, _) => Kind::Call,
        (BX, _) | (MOV, _) if reads == 1 << LR && (writes_pc || opcode == BX) => Kind::Return,
        (BX, _) => Kind::JumpToPointer,
        (TBB | TBH, _) if reads >> PC == 1 => Kind::TableBranch(if opcode == TBB { 1 } else { 2 }),
        (TBB | TBH | BXJ | ERET, _) => Kind::UnknownJump,
        (POP | LDM(..) | LDR, _) if writes_pc && reads == 1 << SP => Kind::Return,
        (MOV, _) | (LDR, [_, Indexed(..), ..]) if writes_pc => Kind::JumpToAddress,
        (LDR, _) if writes_pc => Kind::JumpToPointer,
        _ if writes_pc => Kind::UnknownJump,
        (UDF, _) => Kind::Trap,
        (PUSH, _) => Kind::Push,
        (MOV, [_, Imm32(value), Nothing, _]) if length == 4 && !instruction.s => Kind::Move(value),
        (MVN, [_, Imm32(value), Nothing, _]) if length == 4 && !instruction.s => Kind::Move(!value),
        (MOVT, [_, Imm32(half), ..]) => Kind::MoveTop(half),
        (LDRD | STRD, [first, second, At(base, offset, adds, false), _]) if base.number() < 15 => {
            access([first, second], base, offset, adds)
        }
        (
            LDR | LDRB | LDRH | LDRSB | LDRSH | STR | STRB | STRH,
            [data @ Reg(_), At(base, offset, adds, false), ..],
        ) if base.number() < 15 => access([data, Nothing], base, offset, adds),
        _ => Kind::Other,
    }
}

fn bit(register: Reg) -> u16 {
    1 << register.number()
}

fn list(operand: &Operand) -> u16 {
    if let Operand::RegList(registers) = *operand { registers } else { 0 }
}

/// The core registers that an `operand` names.
fn registers(operand: &Operand) -> u16 {
    use Operand::*;
    let shifted = |shift: yaxpeax_arm::armv7::RegShift| match shift.into_shift() {
        RegShiftStyle::RegImm(it) => bit(it.shiftee()),
        RegShiftStyle::RegReg(it) => bit(it.shiftee()) | bit(it.shifter()),
    };
    match *operand {
        Reg(it)
        | RegWBack(it, _)
        | RegDeref(it)
        | RegDerefPostindexOffset(it, ..)
        | RegDerefPreindexOffset(it, ..) => bit(it),
        RegDerefPostindexReg(base, index, ..) | RegDerefPreindexReg(base, index, ..) => {
            bit(base) | bit(index)
        }
        RegDerefPostindexRegShift(base, index, ..) | RegDerefPreindexRegShift(base, index, ..) => {
            bit(base) | shifted(index)
        }
        RegShift(it) => shifted(it),
        _ => list(operand),
    }
}

/// The base register that an `operand` updates, if it does.
fn written_back(operand: &Operand) -> u16 {
    use Operand::*;
    match *operand {
        RegWBack(base, true)
        | RegDerefPreindexOffset(base, .., true)
        | RegDerefPreindexReg(base, .., true)
        | RegDerefPreindexRegShift(base, .., true)
        | RegDerefPostindexOffset(base, ..)
        | RegDerefPostindexReg(base, ..)
        | RegDerefPostindexRegShift(base, ..) => bit(base),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use consthoist_objects::thumb::{self, Access, Operation};

    use super::*;

    /// Every 16-bit encoding, and each first halfword of a 32-bit one with a sample of second halves.
    fn encodings() -> impl Iterator<Item = Vec<u8>> {
        let mut random = fastrand::Rng::with_seed(1);
        let narrow = (0..0xe800_u16).map(|it| it.to_le_bytes().to_vec());
        let wide = (0xe800..=u16::MAX)
            .flat_map(|it| [it; 30])
            .map(move |it| [it, random.u16(..)].map(u16::to_le_bytes).concat());
        narrow.chain(wide)
    }

    /// The two decoders are written independently, so a bug in either shows here. The rewriter's
    /// must also be the more cautious, or the checker would reject what it does.
    #[test]
    fn the_rewriter_knows_no_more_of_an_instruction_than_the_checker() {
        const BASES: u16 = 0xfff;
        let mut disagreements = Vec::new();
        for bytes in encodings() {
            let (ours, theirs) = (effects(&bytes), thumb::decode(&bytes).unwrap());
            if ours.reads == !0 {
                continue;
            }
            let is_cautious = (ours.reads & !theirs.reads
                | theirs.writes & !ours.overwrites
                | ours.may_change & !(theirs.reads | theirs.writes))
                & BASES
                == 0;
            let has_same_access = Access::decode(&bytes).is_none_or(|it| {
                matches!(ours.kind, Kind::Access { base, offset, stored, .. } if (base, offset, stored) == (it.base.into(), it.offset as u32, it.stored()))
            });
            let has_same_value = match theirs.operation {
                Operation::MoveWide(value) => ours.kind == Kind::Move(value),
                _ => true,
            };
            let has_same_target = ours.pc_use.target(0x100).map(|it| it as i32 as isize)
                == theirs.target(0x100).map(|it| it as isize);
            // Most uses of `sp` and `pc` in a 32-bit encoding are unpredictable.
            let names_pc = ours.pc_use != PcUse::Other && theirs.target(0).is_none();
            let is_unpredictable = bytes.len() == 4
                && (names_pc
                    || bytes[0] & 0xf == 0xf
                    || (ours.reads | ours.overwrites) & (1 << SP | 1 << PC) != 0);
            if !(is_cautious && has_same_access && has_same_value && has_same_target
                || is_unpredictable)
            {
                disagreements.push(format!("{bytes:02x?}: {ours:x?} {theirs:x?}"));
            }
        }
        assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    }
}
