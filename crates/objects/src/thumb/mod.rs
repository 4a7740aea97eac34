//! Decodes Thumb instructions, by their encodings in the Armv8-M manual.
//!
//! It tells how an instruction uses `pc`, where control goes next, and which core registers it touches.
//! An encoding that it does not know is taken to read every register that it might name, so code of any
//! extension is understood.

mod narrow;
mod wide;

/// A set of core registers, with a bit for each.
pub type Registers = u16;

const SP: u16 = 13;
const LR: u16 = 14;
const PC: u16 = 15;
/// The bit of a wide load that makes it add its offset.
const UP: u16 = 0x80;

/// `nop`, as it lies in memory.
pub const NOP: [u8; 2] = [0x00, 0xbf];

/// One decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// 2 or 4 bytes.
    pub length: usize,
    /// What it does.
    pub operation: Operation,
    /// At least the registers whose values it uses.
    pub reads: Registers,
    /// At most the registers that it overwrites.
    pub writes: Registers,
}

/// What an [`Instruction`] does, as far as that matters to the layout of code and to addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Loads a whole literal from this distance from [`base`].
    Load(LoadForm, isize),
    /// `adr`, or another kind of load, with its distance from [`base`].
    Address(isize),
    /// Uses `pc` as a value: `mov r0, pc` or `add r0, pc`.
    ReadsPc,
    /// Goes to this distance from its own address.
    Jump(isize),
    /// Goes there or on: `beq` or `cbz`.
    ConditionalJump(isize),
    /// `bl`, with the same distance.
    Call(isize),
    /// `blx` of a register.
    IndirectCall,
    /// `bx` of another register than `lr`.
    IndirectJump,
    /// `tbb`, `tbh`, or another write to `pc` that may have a table behind it.
    TableJump,
    /// `bx lr`, or a pop of `pc`.
    Return,
    /// Control may never come back, or go where this decoder cannot follow: `svc`, `bkpt`, `udf`, `wfi`,
    /// a barrier, which ends a request for a reset, or a loop instruction.
    MayNotReturn,
    /// `it`, which makes so many instructions conditional.
    IfThen(usize),
    /// `cmp`
    Compare,
    /// Copies one register to another.
    Move,
    /// `movt`
    MoveTop,
    /// Pushes `lr` and others. Compilers add argument registers to such a list to make room.
    Prologue,
    /// `nop`, or what assemblers pad with for older processors.
    Nop,
    /// Anything else. Control goes on to the next instruction.
    Other,
}

/// A load of a literal that can be given another distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadForm {
    /// The 16-bit `ldr`.
    Ldr,
    /// `ldr.w`
    LdrWide,
    /// `vldr` of so many bytes.
    Vldr(usize),
}

/// The first instruction of `code`. `None` if it is cut short.
///
/// ```
/// use consthoist_objects::thumb::{LoadForm, Operation, decode};
///
/// // ldr r0, [pc, #4]
/// assert_eq!(decode(&[0x01, 0x48]).map(|it| it.operation), Some(Operation::Load(LoadForm::Ldr, 4)));
/// ```
pub fn decode(code: &[u8]) -> Option<Instruction> {
    let halfword = |at: usize| code.get(at..)?.first_chunk().copied().map(u16::from_le_bytes);
    let first = halfword(0)?;
    let (length, (operation, reads, writes)) = if first < 0xe800 {
        (2, narrow::decode(first))
    } else {
        (4, wide::decode(first, halfword(2)?))
    };
    Some(Instruction { length, operation, reads, writes })
}

/// An operation, the registers that it reads, and those that it writes.
type Decoded = (Operation, Registers, Registers);

/// What the distance of a literal is counted from, for the instruction at `address`.
pub fn base(address: usize) -> usize {
    address.wrapping_add(4) & !3
}

/// The signed 16 bits of the `movw` or `movt` that is this little-endian `word`. In an object they are
/// the addend of its relocation.
pub fn move_immediate(word: u32) -> i16 {
    let (first, second) = (word as u16, (word >> 16) as u16);
    (first << 12 | wide::immediate12(first, second)) as i16
}

fn sign_extend(value: u32, bits: u32) -> isize {
    ((value << (32 - bits)) as i32 >> (32 - bits)) as isize
}

impl LoadForm {
    /// The bytes that it loads.
    pub fn size(self) -> usize {
        if let LoadForm::Vldr(size) = self { size } else { 4 }
    }

    /// The greatest distance of an aligned literal after it.
    pub fn reach_forward(self) -> usize {
        if self == LoadForm::LdrWide { 4092 } else { 1020 }
    }

    /// The greatest distance of an aligned literal before it.
    pub fn reach_back(self) -> usize {
        if self == LoadForm::Ldr { 0 } else { self.reach_forward() }
    }

    /// Gives the load at the start of `code` another `distance`, of which the bits that fit are taken.
    pub fn set_distance(self, code: &mut [u8], distance: isize) {
        let offset = distance.unsigned_abs();
        let direction = |byte: u8| byte & !(UP as u8) | if distance < 0 { 0 } else { UP as u8 };
        match (self, code) {
            (LoadForm::Ldr, [words, ..]) => *words = (distance / 4) as u8,
            (LoadForm::Vldr(_), [first, _, words, ..]) => {
                (*first, *words) = (direction(*first), (offset / 4) as u8)
            }
            (LoadForm::LdrWide, [first, _, low, high, ..]) => {
                (*first, *low, *high) =
                    (direction(*first), offset as u8, *high & 0xf0 | (offset >> 8) as u8 & 0xf)
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::*;
    use super::*;

    fn bytes(halfwords: &[u16]) -> Vec<u8> {
        halfwords.iter().flat_map(|it| it.to_le_bytes()).collect()
    }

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
        ] {
            let decoded = decode(&bytes(halfwords)).unwrap();
            assert_eq!(
                (decoded.operation, decoded.length),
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
            ("mla r0, r1, r2, r3", &[0xfb01, 0x3002], &[1, 2, 3], &[0]),
        ] {
            let set = |registers: &[u16]| registers.iter().map(|it| 1 << it).sum::<Registers>();
            let decoded = decode(&bytes(halfwords)).unwrap();
            assert_eq!((decoded.reads, decoded.writes), (set(reads), set(writes)), "{text}");
        }
    }

    #[test]
    fn a_load_takes_each_distance_in_its_reach() {
        for halfwords in [&[0x4fff][..], &[0xf8df, 0xcfff], &[0xeddf, 0xfaff]] {
            let mut code = bytes(halfwords);
            let Load(form, original) = decode(&code).unwrap().operation else { panic!() };
            for distance in
                (-(form.reach_back() as isize)..=form.reach_forward() as isize).step_by(4)
            {
                form.set_distance(&mut code, distance);
                assert_eq!(decode(&code).unwrap().operation, Load(form, distance));
            }
            form.set_distance(&mut code, original);
            assert_eq!(code, bytes(halfwords));
        }
    }
}
