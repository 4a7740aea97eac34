//! The Thumb instructions that read `pc`, by their encodings in the Armv8-M manual.
//!
//! Nothing else matters here, so code of any extension is understood.

/// A load of a literal that can be given another distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Ldr,
    LdrWide,
    /// `vldr` of so many bytes.
    Vldr(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Instruction {
    /// With the distance of its literal from [`base`].
    Load(Form, isize),
    /// `adr`, or another kind of load, with the same distance.
    Address(isize),
    /// `tbb`, `tbh`, or a write to `pc` that may have a table behind it.
    TableBranch,
    /// `pc` as a value: `mov r0, pc` or `add r0, pc`.
    ReadsPc,
    Nop,
    Other,
}

/// The bit of a wide load that makes it add its offset.
const UP: u16 = 0x80;

/// What the distance of the instruction at `address` is counted from.
pub(crate) fn base(address: usize) -> usize {
    (address + 4) & !3
}

/// The first instruction of `code` and its length. `None` if it is cut short.
pub(crate) fn decode(code: &[u8]) -> Option<(Instruction, usize)> {
    let halfword = |at: usize| code.get(at..)?.first_chunk().copied().map(u16::from_le_bytes);
    let first = halfword(0)?;
    Some(if first < 0xe800 { (narrow(first), 2) } else { (wide(first, halfword(2)?), 4) })
}

fn narrow(code: u16) -> Instruction {
    let words = (code & 0xff) as isize * 4;
    match code {
        0x4800..=0x4fff => Instruction::Load(Form::Ldr, words),
        0xa000..=0xa7ff => Instruction::Address(words),
        // `nop`, and what assemblers pad with for older processors.
        0xbf00 | 0x46c0 => Instruction::Nop,
        0x4400..=0x47ff if code & 0x78 == 0x78 => Instruction::ReadsPc,
        _ if code & 0xfd87 == 0x4487 => Instruction::TableBranch,
        _ => Instruction::Other,
    }
}

fn wide(first: u16, second: u16) -> Instruction {
    let signed = |offset: u16| if first & UP != 0 { offset as isize } else { -(offset as isize) };
    let (bytes, words) = (signed(second & 0xfff), signed(second & 0xff) * 4);
    let address = (first & 0x400) << 1 | (second & 0x7000) >> 4 | second & 0xff;
    match (first, first & !UP, second >> 8 & 0xf) {
        (_, 0xf85f, _) => Instruction::Load(Form::LdrWide, bytes),
        (_, 0xed1f | 0xed5f, 0xa) => Instruction::Load(Form::Vldr(4), words),
        (_, 0xed1f | 0xed5f, 0xb) => Instruction::Load(Form::Vldr(8), words),
        (_, 0xed1f | 0xed5f, 0x9) => Instruction::Address(words / 2),
        // `ldrd`, which has to be aligned itself, and the loads of coprocessors.
        (_, 0xe95f | 0xed1f | 0xed5f | 0xfd1f | 0xfd5f, _) => Instruction::Address(words),
        (_, 0xf81f | 0xf83f | 0xf91f | 0xf93f, _) => Instruction::Address(bytes),
        (0xf20f | 0xf60f, ..) if second < 0x8000 => Instruction::Address(address as isize),
        (0xf2af | 0xf6af, ..) if second < 0x8000 => Instruction::Address(-(address as isize)),
        (0xe8df, ..) if second & 0xffe0 == 0xf000 => Instruction::TableBranch,
        (0xf850..=0xf85e, ..) if second & 0xffc0 == 0xf000 => Instruction::TableBranch,
        (0xf3af, ..) if second == 0x8000 => Instruction::Nop,
        _ => Instruction::Other,
    }
}

impl Form {
    /// The bytes that it loads.
    pub(crate) fn size(self) -> usize {
        if let Form::Vldr(size) = self { size } else { 4 }
    }

    pub(crate) fn reach_forward(self) -> usize {
        if self == Form::LdrWide { 4092 } else { 1020 }
    }

    pub(crate) fn reach_back(self) -> usize {
        if self == Form::Ldr { 0 } else { self.reach_forward() }
    }

    /// Gives the load at the start of `code` a `distance` that is within its reach.
    pub(crate) fn set_distance(self, code: &mut [u8], distance: isize) {
        let offset = distance.unsigned_abs();
        match self {
            Form::Ldr => return code[0] = (offset / 4) as u8,
            Form::Vldr(_) => code[2] = (offset / 4) as u8,
            Form::LdrWide => {
                (code[2], code[3]) = (offset as u8, code[3] & 0xf0 | (offset >> 8) as u8)
            }
        }
        code[0] = code[0] & !(UP as u8) | if distance < 0 { 0 } else { UP as u8 };
    }
}

/// The addend of a relocation on the `movw` or `movt` that is this `word`.
pub(crate) fn move_addend(word: u32) -> u32 {
    let (first, second) = (word as u16, (word >> 16) as u16);
    let immediate = first << 12 | (first & 0x400) << 1 | (second & 0x7000) >> 4 | second & 0xff;
    immediate as i16 as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(halfwords: &[u16]) -> Vec<u8> {
        halfwords.iter().flat_map(|it| it.to_le_bytes()).collect()
    }

    #[test]
    fn each_reader_of_pc_is_found() {
        use Instruction::{Address, Load, Other, ReadsPc, TableBranch};
        for (text, halfwords, expected) in [
            ("ldr r0, [pc, #4]", &[0x4801][..], Load(Form::Ldr, 4)),
            ("ldr.w r1, [pc, #-8]", &[0xf85f, 0x1008], Load(Form::LdrWide, -8)),
            ("vldr s1, [pc, #8]", &[0xeddf, 0x0a02], Load(Form::Vldr(4), 8)),
            ("vldr d0, [pc, #8]", &[0xed9f, 0x0b02], Load(Form::Vldr(8), 8)),
            ("ldrd r0, r1, [pc, #8]", &[0xe9df, 0x0102], Address(8)),
            ("ldrsh r1, [pc, #6]", &[0xf9bf, 0x1006], Address(6)),
            ("adr r0, #4", &[0xa001], Address(4)),
            ("adr.w r1, #-2308", &[0xf6af, 0x1104], Address(-2308)),
            ("mov r1, pc", &[0x4679], ReadsPc),
            ("add r0, pc", &[0x4478], ReadsPc),
            ("add pc, r0", &[0x4487], TableBranch),
            ("tbh [pc, r0, lsl #1]", &[0xe8df, 0xf010], TableBranch),
            ("bx lr", &[0x4770], Other),
            ("sg", &[0xe97f, 0xe97f], Other),
        ] {
            assert_eq!(decode(&bytes(halfwords)), Some((expected, 2 * halfwords.len())), "{text}");
        }
    }

    #[test]
    fn a_load_takes_each_distance_in_its_reach() {
        for halfwords in [&[0x4fff][..], &[0xf8df, 0xcfff], &[0xeddf, 0xfaff]] {
            let mut code = bytes(halfwords);
            let Some((Instruction::Load(form, original), _)) = decode(&code) else { panic!() };
            for distance in
                (-(form.reach_back() as isize)..=form.reach_forward() as isize).step_by(4)
            {
                form.set_distance(&mut code, distance);
                assert_eq!(decode(&code).unwrap().0, Instruction::Load(form, distance));
            }
            form.set_distance(&mut code, original);
            assert_eq!(code, bytes(halfwords));
        }
    }
}
