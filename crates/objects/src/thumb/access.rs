//! Loads and stores whose address is a register plus an immediate offset.

use super::{Encoded, PC, Registers, SP, U_BIT, Width, bytes, halfword};

/// The bits that give the size, the sign extension and the direction of a 32-bit load or store.
const KIND_BITS: u16 = 0x170;
const LOAD_BIT: u16 = 0x10;
/// Each 16-bit encoding, with the [`KIND_BITS`] of its 32-bit twin and its size in bytes.
const NARROW_FORMS: [(u16, u16, i32); 6] = [
    (0x6000, 0x40, 4),
    (0x6800, 0x50, 4),
    (0x7000, 0x00, 1),
    (0x7800, 0x10, 1),
    (0x8000, 0x20, 2),
    (0x8800, 0x30, 2),
];

/// A load or store of `[base, #offset]` that leaves `base` as it is.
///
/// ```
/// use consthoist_objects::thumb::Access;
///
/// // str r1, [r2, #4]
/// let mut store = Access::decode(&[0x51, 0x60]).unwrap();
/// store.offset = 0x400;
/// assert_eq!(*store.encode().unwrap(), [0xc2, 0xf8, 0x00, 0x14]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The number of the base register.
    pub base: u16,
    /// In bytes.
    pub offset: i32,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// `ldr`, `str` and their variants for bytes and halfwords. `kind` has the [`KIND_BITS`].
    Single { kind: u16, register: u16 },
    /// `ldrd`, `strd`, `vldr` and `vstr`, whose offsets count words. The fields are their two
    /// halfwords, without the base and the offset.
    Scaled { first: u16, second: u16 },
}

/// The offsets that an encoding can hold: the multiples of `step` from `lowest` to `highest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offsets {
    /// Zero or less.
    pub lowest: i32,
    /// More than zero.
    pub highest: i32,
    /// 1, 2 or 4.
    pub step: i32,
}

impl Access {
    /// Decodes the first instruction of `code`. `None` unless it is such an access, with a base
    /// other than `sp` and `pc`.
    pub fn decode(code: &[u8]) -> Option<Access> {
        let first = halfword(code, 0)?;
        if let Some(&(_, kind, size)) = NARROW_FORMS.iter().find(|it| it.0 == first & 0xf800) {
            let (base, offset) = (first >> 3 & 7, i32::from(first >> 6 & 0x1f) * size);
            return Some(Access { base, offset, form: Form::Single { kind, register: first & 7 } });
        }
        let (second, base) = (halfword(code, 2)?, first & 0xf);
        let (register, byte) = (second >> 12, i32::from(second & 0xff));
        let single = Form::Single { kind: first & KIND_BITS, register };
        let is_single = matches!(first & 0xff70, 0xf800..=0xf850 | 0xf910 | 0xf930)
            && ![SP, PC].contains(&register);
        let is_scaled = first & 0xff60 == 0xe940 && register != PC
            || first & 0xff20 == 0xed00 && second & 0xe00 == 0xa00;
        let (offset, form) = match first & U_BIT != 0 {
            true if is_single => ((second & 0xfff).into(), single),
            false if is_single && second & 0xf00 == 0xc00 => (-byte, single),
            adds if is_scaled => {
                let form = Form::Scaled { first: first & !(U_BIT | 0xf), second: second & 0xff00 };
                (if adds { 4 * byte } else { -4 * byte }, form)
            }
            _ => return None,
        };
        (![SP, PC].contains(&base)).then_some(Access { base, offset, form })
    }

    /// The core registers whose values the instruction stores.
    pub fn stored(&self) -> Registers {
        match self.form {
            Form::Single { kind, register } if kind & LOAD_BIT == 0 => 1 << register,
            Form::Scaled { first: 0xe940, second } => {
                1 << (second >> 12) | 1 << (second >> 8 & 0xf)
            }
            _ => 0,
        }
    }

    /// The offsets that fit in an encoding of this `width`. `None` if there is no such encoding
    /// with these registers.
    pub fn offsets(&self, width: Width) -> Option<Offsets> {
        let (lowest, highest, step) = match (width, self.form) {
            (Width::Narrow, _) => self.narrow_form().map(|(_, size)| (0, 31 * size, size))?,
            (Width::Wide, Form::Single { .. }) => (-255, 4095, 1),
            (Width::Wide, Form::Scaled { .. }) => (-1020, 1020, 4),
        };
        Some(Offsets { lowest, highest, step })
    }

    /// The shortest encoding. `None` if the offset fits in none.
    pub fn encode(&self) -> Option<Encoded> {
        let Access { base, offset, form } = *self;
        let fits = |width| {
            let holds =
                |it: Offsets| (it.lowest..=it.highest).contains(&offset) && offset % it.step == 0;
            self.offsets(width).is_some_and(holds)
        };
        let (distance, adds) = (offset.unsigned_abs() as u16, if offset < 0 { 0 } else { U_BIT });
        Some(match form {
            Form::Single { .. } if fits(Width::Narrow) => {
                let (code, size) = self.narrow_form()?;
                bytes(&[code | (distance / size as u16) << 6])
            }
            _ if !fits(Width::Wide) => return None,
            Form::Single { kind, register } => {
                let field = if offset < 0 { 0xc00 | distance } else { distance };
                bytes(&[0xf800 | kind | adds | base, register << 12 | field])
            }
            Form::Scaled { first, second } => {
                bytes(&[first | adds | base, second | (distance / 4)])
            }
        })
    }

    /// The 16-bit encoding with an offset of 0, and the size of the access in bytes.
    fn narrow_form(&self) -> Option<(u16, i32)> {
        let Form::Single { kind, register } = self.form else { return None };
        let &(code, _, size) = NARROW_FORMS.iter().find(|it| it.1 == kind)?;
        (self.base < 8 && register < 8).then_some((code | self.base << 3 | register, size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_gives_its_base_and_offset_and_encodes_back() {
        for (text, halfwords, base, offset, stored) in [
            ("str r1, [r2, #4]", &[0x6051][..], 2, 4, 1 << 1),
            ("ldrh r0, [r7, #62]", &[0x8ff8], 7, 62, 0),
            ("ldrb r3, [r3, #31]", &[0x7fdb], 3, 31, 0),
            ("ldr.w r8, [r1, #4]", &[0xf8d1, 0x8004], 1, 4, 0),
            ("ldrsh r0, [r1, #2]", &[0xf9b1, 0x0002], 1, 2, 0),
            ("strb r0, [r9, #-3]", &[0xf809, 0x0c03], 9, -3, 1),
            ("strd r2, r3, [r0, #-8]", &[0xe940, 0x2302], 0, -8, 0b1100),
            ("ldrd r2, r3, [r0, #8]", &[0xe9d0, 0x2302], 0, 8, 0),
            ("vstr s2, [r3, #8]", &[0xed83, 0x1a02], 3, 8, 0),
        ] {
            let access = Access::decode(&bytes(halfwords)).unwrap();
            assert_eq!(
                (access.base, access.offset, access.stored()),
                (base, offset, stored),
                "{text}"
            );
            assert_eq!(access.encode(), Some(bytes(halfwords)), "{text}");
        }
    }

    #[test]
    fn other_ways_to_address_memory_are_no_access() {
        for (text, halfwords) in [
            ("ldr r0, [r1, r2]", &[0x5888, 0][..]),
            ("ldr r0, [r1], #4", &[0xf851, 0x0b04]),
            ("ldr r0, [r1, #-4]!", &[0xf851, 0x0d04]),
            ("ldrt r0, [r1, #4]", &[0xf851, 0x0e04]),
            ("ldr.w pc, [r1, #4]", &[0xf8d1, 0xf004]),
            ("ldr.w r0, [sp, #4]", &[0xf8dd, 0x0004]),
            ("ldrd r2, r3, [r0, #8]!", &[0xe9f0, 0x2302]),
            ("ldrex r0, [r1]", &[0xe851, 0x0f00]),
            ("vldmia r3!, {s2}", &[0xecb3, 0x1a01]),
        ] {
            assert_eq!(Access::decode(&bytes(halfwords)), None, "{text}");
        }
    }

    #[test]
    fn the_shortest_encoding_that_holds_the_offset_is_chosen() {
        let load = Access::decode(&bytes(&[0x6808])).unwrap();
        let length = |offset| Access { offset, ..load }.encode().map(|it| it.len());
        let lengths = [-256, -255, 0, 2, 124, 128, 4095, 4096].map(length);
        assert_eq!(lengths, [None, Some(4), Some(2), Some(4), Some(2), Some(4), Some(4), None]);
    }
}
