//! Decodes Thumb instructions and encodes a few, following the encodings in the Armv8-M manual.
//!
//! The input is the bytes of one instruction. The output says how it uses `pc`, where control goes
//! next, and which core registers it reads and writes. An unknown encoding is assumed to read every
//! register that its fields might name, so the result is conservative for any extension.

mod access;
mod encode;
mod narrow;
mod wide;

pub use access::{Access, Offsets};
pub use encode::{literal_load, retarget};

/// A set of core registers, with a bit for each.
pub type Registers = u16;

/// The bytes of one instruction.
pub type Encoded = smallvec::SmallVec<[u8; 4]>;

/// The size of an encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    /// 16 bits.
    Narrow = 2,
    /// 32 bits.
    Wide = 4,
}

const IP: u16 = 12;
const SP: u16 = 13;
const LR: u16 = 14;
const PC: u16 = 15;
/// The U bit of a 32-bit load: set if the offset is added, and clear if it is subtracted.
const U_BIT: u16 = 0x80;

/// The bytes of a 16-bit `nop`.
pub const NOP: [u8; 2] = [0x00, 0xbf];

/// One decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// The size of its encoding.
    pub width: Width,
    /// What the instruction does.
    pub operation: Operation,
    /// A superset of the registers that the instruction reads.
    pub reads: Registers,
    /// A subset of the registers that the instruction overwrites. Any other that it changes is
    /// among `reads`.
    pub writes: Registers,
}

/// What an [`Instruction`] does, as far as that matters to the layout of code and to addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Loads a whole literal, at this offset from [`base`].
    Load(LoadForm, i32),
    /// `adr`, or a PC-relative load that has no [`LoadForm`], with its offset from [`base`].
    Address(i32),
    /// Uses `pc` as a value: `mov r0, pc` or `add r0, pc`.
    ReadsPc,
    /// An unconditional branch, with the target's offset from the instruction's own address.
    Jump(i32),
    /// A conditional branch such as `beq` or `cbz`, with the offset as for `Jump`.
    ConditionalJump(i32),
    /// `bl`, with the offset as for `Jump`.
    Call(i32),
    /// `blx` of a register.
    IndirectCall,
    /// `bx` of a register other than `lr`, or a load of `pc` that is neither a pop nor indexed.
    IndirectJump,
    /// `tbb`, `tbh`, or another write to `pc` that a jump table may follow.
    TableJump,
    /// `bx lr`, or a pop of `pc`.
    Return,
    /// Control may never come back: `svc`, `bkpt`, `udf`, `wfi`, or a barrier (the last instruction
    /// of a reset request).
    MayNotReturn,
    /// Control may go where this decoder cannot follow, as with the low-overhead loops of Armv8.1-M.
    UnknownJump,
    /// `it`, with the number of instructions that it makes conditional.
    IfThen(u8),
    /// `cmp`
    Compare,
    /// Copies one register to another.
    Move,
    /// `movw`, or a 32-bit `mov` or `mvn` of an immediate that leaves the flags alone, with the
    /// value that it gives.
    MoveWide(u32),
    /// `movt`
    MoveTop,
    /// A push that includes `lr`. Compilers add argument registers to the list just to reserve
    /// stack.
    Prologue,
    /// A push without `lr`.
    Push,
    /// `nop`, or the `mov r8, r8` that assemblers pad with for older processors.
    Nop,
    /// Anything else. Control goes on to the next instruction.
    Other,
}

/// A PC-relative literal load whose offset can be patched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadForm {
    /// The 16-bit `ldr`.
    Ldr,
    /// `ldr.w`
    LdrWide,
    /// `vldr`, with the size of the literal in bytes.
    Vldr(u8),
}

/// Decodes the first instruction of `code`. `None` if it is truncated.
///
/// ```
/// use consthoist_objects::thumb::{LoadForm, Operation, decode};
///
/// // ldr r0, [pc, #4]
/// assert_eq!(decode(&[0x01, 0x48]).map(|it| it.operation), Some(Operation::Load(LoadForm::Ldr, 4)));
/// ```
pub fn decode(code: &[u8]) -> Option<Instruction> {
    let first = halfword(code, 0)?;
    let (width, (operation, reads, writes)) = if first < 0xe800 {
        (Width::Narrow, narrow::decode(first))
    } else {
        (Width::Wide, wide::decode(first, halfword(code, 2)?))
    };
    Some(Instruction { width, operation, reads, writes })
}

/// An operation, the registers that it reads, and those that it writes.
type Decoded = (Operation, Registers, Registers);

/// The address that literal offsets count from, for the instruction at `address`: `Align(PC, 4)`.
pub fn base(address: usize) -> usize {
    address.wrapping_add(4) & !3
}

/// The sign-extended 16-bit immediate of the `movw` or `movt` whose bytes are the little-endian
/// `word`. In an object file this is the implicit addend of its relocation.
pub fn move_immediate(word: u32) -> i16 {
    let (first, second) = (word as u16, (word >> 16) as u16);
    (first << 12 | wide::immediate12(first, second)) as i16
}

fn bytes(halfwords: &[u16]) -> Encoded {
    halfwords.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn halfword(code: &[u8], offset: usize) -> Option<u16> {
    code.get(offset..)?.first_chunk().copied().map(u16::from_le_bytes)
}

fn sign_extend(value: u32, bits: u32) -> i32 {
    (value << (32 - bits)) as i32 >> (32 - bits)
}

impl LoadForm {
    /// The size of the literal in bytes.
    pub fn size(self) -> usize {
        if let LoadForm::Vldr(size) = self { size.into() } else { 4 }
    }

    /// The largest forward offset from [`base`] at which the load reaches a word-aligned literal.
    pub fn reach_forward(self) -> usize {
        if self == LoadForm::LdrWide { 4092 } else { 1020 }
    }

    /// The largest backward offset from [`base`] at which the load reaches a word-aligned literal.
    pub fn reach_back(self) -> usize {
        if self == LoadForm::Ldr { 0 } else { self.reach_forward() }
    }
}

impl Instruction {
    /// 2 or 4 bytes.
    pub fn length(&self) -> usize {
        self.width as usize
    }

    /// The address that the instruction branches to, loads from or computes, if it is itself at
    /// `address`.
    pub fn target(&self, address: usize) -> Option<usize> {
        use Operation::{Address, Call, ConditionalJump, Jump, Load};
        match self.operation {
            Jump(distance) | ConditionalJump(distance) | Call(distance) => {
                Some(address.wrapping_add_signed(distance as isize))
            }
            Load(_, distance) | Address(distance) => {
                Some(base(address).wrapping_add_signed(distance as isize))
            }
            _ => None,
        }
    }

    /// A distance in bytes up to which the instruction is sure to reach a [target](Self::target)
    /// that lies in the same direction as its present one.
    pub fn reach(&self) -> usize {
        match (self.operation, self.width) {
            // Only `cbz` and `cbnz` read a register.
            (Operation::ConditionalJump(_), Width::Narrow) if self.reads != 0 => 130,
            (Operation::ConditionalJump(_), Width::Narrow) => 252,
            (Operation::Jump(_), Width::Narrow) => 2044,
            (Operation::Load(..) | Operation::Address(_), _) => 1016,
            _ => (1 << 20) - 4,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::*;
    use super::*;

    #[test]
    fn each_reader_of_pc_and_each_transfer_of_control_is_found() {
        for (text, halfwords, expected) in [
            ("ldr r0, [pc, #4]", &[0x4801][..], Load(LoadForm::Ldr, 4)),
            ("ldr.w r1, [pc, #-8]", &[0xf85f, 0x1008], Load(LoadForm::LdrWide, -8)),
            ("vldr s1, [pc, #8]", &[0xeddf, 0x0a02], Load(LoadForm::Vldr(4), 8)),
            ("vldr d0, [pc, #8]", &[0xed9f, 0x0b02], Load(LoadForm::Vldr(8), 8)),
            ("ldrd r0, r1, [pc, #8]", &[0xe9df, 0x0102], Address(8)),
            ("ldrsh r1, [pc, #6]", &[0xf9bf, 0x1006], Address(6)),
            ("adr r0, #4", &[0xa001], Address(4)),
            ("adr.w r1, #-2308", &[0xf6af, 0x1104], Address(-2308)),
            ("mov r1, pc", &[0x4679], ReadsPc),
            ("add r0, pc", &[0x4478], ReadsPc),
            ("add pc, r0", &[0x4487], TableJump),
            ("tbh [pc, r0, lsl #1]", &[0xe8df, 0xf010], TableJump),
            ("ldr.w pc, [r2, r0, lsl #2]", &[0xf852, 0xf020], TableJump),
            ("b .", &[0xe7fe], Jump(0)),
            ("b.w .", &[0xf7ff, 0xbffe], Jump(0)),
            ("bl .", &[0xf7ff, 0xfffe], Call(0)),
            ("bne .-4", &[0xd1fc], ConditionalJump(-4)),
            ("beq.w .", &[0xf43f, 0xaffe], ConditionalJump(0)),
            ("cbz r0, .+70", &[0xb308], ConditionalJump(70)),
            ("blx r3", &[0x4798], IndirectCall),
            ("bx r3", &[0x4718], IndirectJump),
            ("bx lr", &[0x4770], Return),
            ("pop {r4, pc}", &[0xbd10], Return),
            ("pop.w {r8, pc}", &[0xe8bd, 0x8100], Return),
            ("ldr pc, [sp], #4", &[0xf85d, 0xfb04], Return),
            ("itte eq", &[0xbf06], IfThen(3)),
            ("dsb sy", &[0xf3bf, 0x8f4f], MayNotReturn),
            ("sg", &[0xe97f, 0xe97f], Other),
            ("le lr, .-4", &[0xf00f, 0xc005], UnknownJump),
            ("push {r4}", &[0xb410], Push),
            ("movw r3, #0x1234", &[0xf241, 0x2334], MoveWide(0x1234)),
            ("mov.w r3, #0x40000000", &[0xf04f, 0x4380], MoveWide(0x4000_0000)),
            ("mov.w r3, #0x55005500", &[0xf04f, 0x2355], MoveWide(0x5500_5500)),
            ("mvn r3, #1", &[0xf06f, 0x0301], MoveWide(!1)),
            ("movs.w r3, #0x40000000", &[0xf05f, 0x4380], Other),
        ] {
            let decoded = decode(&bytes(halfwords)).unwrap();
            assert_eq!(
                (decoded.operation, decoded.length()),
                (expected, 2 * halfwords.len()),
                "{text}"
            );
        }
    }

    #[test]
    fn the_registers_that_are_read_and_written_are_found() {
        for (text, halfwords, reads, writes) in [
            ("movs r2, r1", &[0x000a][..], &[1][..], &[2][..]),
            ("adds r0, r1, r2", &[0x1888], &[1, 2], &[0]),
            ("bics r3, r4", &[0x43a3], &[3, 4], &[3]),
            ("cmp r0, r9", &[0x4548], &[0, 9], &[]),
            ("str r1, [r2, #4]", &[0x6051], &[1, 2], &[]),
            ("ldrb r1, [r2, r3]", &[0x5cd1], &[2, 3], &[1]),
            ("stmia r0!, {r2, r3}", &[0xc00c], &[0, 2, 3], &[]),
            ("strd r2, r3, [r0]", &[0xe9c0, 0x2300], &[0, 2, 3], &[]),
            ("bic r0, r3, #1", &[0xf023, 0x0001], &[3], &[0]),
            ("movw r3, #0x1234", &[0xf241, 0x2334], &[], &[3]),
            ("movt r3, #0x1234", &[0xf2c1, 0x2334], &[3], &[3]),
            ("str.w r8, [r1, r2]", &[0xf841, 0x8002], &[1, 2, 8], &[]),
            ("umull r0, r1, r2, r3", &[0xfba2, 0x0103], &[2, 3], &[0, 1]),
            ("umlal r0, r1, r2, r3", &[0xfbe2, 0x0103], &[0, 1, 2, 3], &[]),
            ("vadd.f32 s0, s2, s4", &[0xee31, 0x0a02], &[], &[]),
            ("vstr s2, [r3, #8]", &[0xed83, 0x1a02], &[3], &[]),
            ("vmov s2, r3", &[0xee01, 0x3a10], &[3], &[]),
            ("vmov r2, r3, d0", &[0xec53, 0x2b10], &[2, 3], &[]),
            ("mla r0, r1, r2, r3", &[0xfb01, 0x3002], &[1, 2, 3], &[0]),
        ] {
            let set = |registers: &[u16]| registers.iter().map(|it| 1 << it).sum::<Registers>();
            let decoded = decode(&bytes(halfwords)).unwrap();
            assert_eq!((decoded.reads, decoded.writes), (set(reads), set(writes)), "{text}");
        }
    }
}
