//! Describes Arm's relocation types: which bits each fills in, and with what value. The types are
//! those of "ELF for the Arm Architecture".

use object::elf;

/// The bits that a relocation fills in.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// Holds the bits of `symbol + addend - base` from bit `shift` up, as many as `encoding` has.
    Value { encoding: Encoding, shift: u32, base: Base },
    /// A branch or other PC-relative instruction of this many bytes. The linker may replace all of
    /// it.
    Instruction(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    /// The low bits of a data item, this many of them.
    Data(u32),
    /// The 16 bits of `movw` or `movt`.
    WideMove,
    /// The 8 bits of a 16-bit `movs` or `adds`.
    Immediate,
}

/// What a relocation subtracts from `symbol + addend`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Zero,
    /// The field's own address.
    Place,
    /// Zero or the field's address, depending on the linker's options (`R_ARM_TARGET1`,
    /// `R_ARM_TARGET2`).
    ZeroOrPlace,
    /// The global offset table, or the static base: the start of the data.
    GotOrStatic,
    /// The value is an offset within the global offset table or thread-local data, and so does not
    /// change.
    Fixed,
}

impl Field {
    /// `None` for a relocation type that no Cortex-M program needs.
    pub(super) fn of(kind: elf::RelocationType) -> Option<Field> {
        use Encoding::{Data, Immediate, WideMove};
        /// `R_ARM_THM_ALU_ABS_G0_NC`. The types for the three higher bytes follow it.
        const FIRST_BYTE: u32 = 132;
        let (encoding, shift, base) = match kind {
            elf::R_ARM_ABS32 | elf::R_ARM_ABS32_NOI => (Data(32), 0, Base::Zero),
            elf::R_ARM_ABS16 => (Data(16), 0, Base::Zero),
            elf::R_ARM_ABS8 => (Data(8), 0, Base::Zero),
            elf::R_ARM_TARGET1 | elf::R_ARM_TARGET2 => (Data(32), 0, Base::ZeroOrPlace),
            elf::R_ARM_REL32 | elf::R_ARM_REL32_NOI | elf::R_ARM_GOTPC | elf::R_ARM_GOT_PREL => {
                (Data(32), 0, Base::Place)
            }
            elf::R_ARM_TLS_GD32 | elf::R_ARM_TLS_LDM32 | elf::R_ARM_TLS_IE32 => {
                (Data(32), 0, Base::Place)
            }
            elf::R_ARM_PREL31 => (Data(31), 0, Base::Place),
            elf::R_ARM_GOTOFF | elf::R_ARM_SBREL32 => (Data(32), 0, Base::GotOrStatic),
            elf::R_ARM_GOT32 | elf::R_ARM_TLS_LE32 | elf::R_ARM_TLS_LDO32 => {
                (Data(32), 0, Base::Fixed)
            }
            elf::R_ARM_THM_MOVW_ABS_NC => (WideMove, 0, Base::Zero),
            elf::R_ARM_THM_MOVT_ABS => (WideMove, 16, Base::Zero),
            elf::R_ARM_THM_MOVW_PREL_NC => (WideMove, 0, Base::Place),
            elf::R_ARM_THM_MOVT_PREL => (WideMove, 16, Base::Place),
            elf::R_ARM_THM_MOVW_BREL_NC | elf::R_ARM_THM_MOVW_BREL => {
                (WideMove, 0, Base::GotOrStatic)
            }
            elf::R_ARM_THM_MOVT_BREL => (WideMove, 16, Base::GotOrStatic),
            _ if (FIRST_BYTE..FIRST_BYTE + 4).contains(&kind.0) => {
                (Immediate, 8 * (kind.0 - FIRST_BYTE), Base::Zero)
            }
            elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 | elf::R_ARM_THM_JUMP19 => {
                return Some(Field::Instruction(4));
            }
            elf::R_ARM_THM_PC12 | elf::R_ARM_THM_ALU_PREL_11_0 => {
                return Some(Field::Instruction(4));
            }
            elf::R_ARM_THM_PC11
            | elf::R_ARM_THM_PC9
            | elf::R_ARM_THM_JUMP6
            | elf::R_ARM_THM_PC8 => return Some(Field::Instruction(2)),
            _ => return None,
        };
        Some(Field::Value { encoding, shift, base })
    }

    /// The field's bits within the little-endian word at the relocation's offset.
    pub(super) fn mask(self) -> u32 {
        match self {
            Field::Value { encoding: Encoding::WideMove, .. } => 0x70ff_040f,
            Field::Value { encoding, .. } => ones(encoding.bits()),
            Field::Instruction(length) => ones(8 * length),
        }
    }
}

impl Encoding {
    pub(super) fn bits(self) -> u32 {
        match self {
            Encoding::Data(bits) => bits,
            Encoding::WideMove => 16,
            Encoding::Immediate => 8,
        }
    }

    /// How many bytes the field spans.
    pub(super) fn length(self) -> u32 {
        if self == Encoding::WideMove { 4 } else { self.bits().div_ceil(8) }
    }

    /// Extracts the field's value from the little-endian `word` that starts at the field.
    pub(super) fn value(self, word: u32) -> u32 {
        match self {
            Encoding::WideMove => {
                (word & 0xf) << 12 | (word & 0x400) << 1 | word >> 20 & 0x700 | word >> 16 & 0xff
            }
            _ => word & ones(self.bits()),
        }
    }

    /// Extracts the implicit addend from the same `word` of an object file.
    pub(super) fn addend(self, word: u32) -> u32 {
        if self == Encoding::Immediate {
            self.value(word)
        } else {
            signed(self.value(word), self.bits())
        }
    }
}

pub(super) fn ones(bits: u32) -> u32 {
    u32::MAX.checked_shr(32 - bits).unwrap_or_default()
}

/// The lowest `bits` of `value`, with their sign extended.
pub(super) fn signed(value: u32, bits: u32) -> u32 {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as u32
}
