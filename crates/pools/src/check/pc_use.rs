//! Decodes how an instruction uses its own address: as a branch, a literal load or `adr`.

use yaxpeax_arch::{Decoder as _, U8Reader};
use yaxpeax_arm::armv7::{InstDecoder, Instruction, Opcode, Operand};

use super::fields::signed;

const PC: u8 = 15;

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
