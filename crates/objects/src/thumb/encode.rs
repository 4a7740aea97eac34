//! Encodes literal loads, and gives PC-relative instructions new targets.

use super::{Encoded, Operation, U_BIT, Width, base, bytes, decode, halfword};

/// The bytes of `ldr register, [pc]`, which [`retarget`] can then aim. A narrow load needs one of
/// `r0` to `r7`.
pub fn literal_load(register: u16, width: Width) -> Encoded {
    match width {
        Width::Narrow => bytes(&[0x4800 | (register & 7) << 8]),
        Width::Wide => bytes(&[0xf8df, register << 12]),
    }
}

/// Makes the branch, literal load or `adr` at the start of `code` refer to `target`, given that it
/// is itself at `address`. Returns `None`, and changes nothing, if it cannot reach that far.
///
/// ```
/// // ldr r0, [pc, #4]
/// let mut code = [0x01, 0x48];
/// assert!(consthoist_objects::thumb::retarget(&mut code, 0x100, 0x204).is_some());
/// assert_eq!(code, [0x40, 0x48]);
/// assert!(consthoist_objects::thumb::retarget(&mut code, 0x100, 0x504).is_none());
/// ```
pub fn retarget(code: &mut [u8], address: usize, target: usize) -> Option<()> {
    let (old, first) = (decode(code)?, halfword(code, 0)?);
    let is_data = matches!(old.operation, Operation::Load(..) | Operation::Address(_));
    let origin = if is_data { base(address) } else { address.wrapping_add(4) };
    let distance = i32::try_from(target.wrapping_sub(origin) as isize).ok()?;
    let new = match (old.width, is_data) {
        (Width::Narrow, _) => bytes(&[narrow(first, distance as u16)]),
        (_, true) => bytes(&wide_reference(first, halfword(code, 2)?, distance)?),
        (_, false) => bytes(&wide_branch(first, halfword(code, 2)?, distance as u32)),
    };
    // The encoders drop the bits that do not fit, so decode their result to see if any was lost.
    (old.target(address).is_some() && decode(&new)?.target(address) == Some(target))
        .then(|| code[..new.len()].copy_from_slice(&new))
}

fn narrow(code: u16, distance: u16) -> u16 {
    match code >> 12 {
        // `cbz` and `cbnz`, a conditional branch, `b`, and then `ldr` and `adr`.
        0xb => code & !0x2f8 | (distance & 0x40) << 3 | (distance & 0x3e) << 2,
        0xd => code & 0xff00 | distance >> 1 & 0xff,
        0xe => code & 0xf800 | distance >> 1 & 0x7ff,
        _ => code & 0xff00 | distance >> 2 & 0xff,
    }
}

/// `None` for `ldrd`, which only works at some addresses.
fn wide_reference(first: u16, second: u16, distance: i32) -> Option<[u16; 2]> {
    let size = distance.unsigned_abs() as u16;
    let with_direction = first & !U_BIT | if distance < 0 { 0 } else { U_BIT };
    match first >> 8 {
        // The loads of core registers, `vldr`, and `adr`, which is an addition or a subtraction.
        0xf8 | 0xf9 => Some([with_direction, second & 0xf000 | size & 0xfff]),
        0xed => Some([with_direction, second & 0xff00 | size >> 2 & 0xff]),
        0xf2 | 0xf6 => Some([
            if distance < 0 { 0xf2af } else { 0xf20f } | size >> 1 & 0x400,
            second & 0x0f00 | (size & 0x700) << 4 | size & 0xff,
        ]),
        _ => None,
    }
}

fn wide_branch(first: u16, second: u16, distance: u32) -> [u16; 2] {
    let bits = |from: u32, count: u32| (distance >> from & ((1 << count) - 1)) as u16;
    let sign = bits(31, 1);
    let is_conditional = second & 0x1000 == 0;
    let (high, j1, j2) = match is_conditional {
        true => (first & 0x3c0 | bits(12, 6), bits(18, 1), bits(19, 1)),
        false => (bits(12, 10), bits(23, 1) ^ sign ^ 1, bits(22, 1) ^ sign ^ 1),
    };
    [0xf000 | sign << 10 | high, second & 0xd000 | j1 << 13 | j2 << 11 | bits(1, 11)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_takes_exactly_the_targets_in_its_range() {
        const ADDRESS: usize = 1 << 25;
        for (text, halfwords, lowest, highest, step) in [
            ("ldr", &[0x4fff][..], 4, 1024, 4),
            ("adr", &[0xa301], 4, 1024, 4),
            ("cbz", &[0xb308], 4, 130, 2),
            ("bne", &[0xd1fc], -252, 258, 2),
            ("b", &[0xe7fe], -2044, 2050, 2),
            ("ldr.w", &[0xf8df, 0xcfff], -4091, 4099, 1),
            ("adr.w", &[0xf6af, 0x1104], -4091, 4099, 1),
            ("vldr", &[0xeddf, 0xfaff], -1016, 1024, 4),
            ("beq.w", &[0xf43f, 0xaffe], 4 - (1 << 20), 2 + (1 << 20), 2),
            ("bl", &[0xf7ff, 0xfffe], 4 - (1 << 24), 2 + (1 << 24), 2),
        ] {
            let (original, mut code) = (bytes(halfwords), bytes(halfwords));
            let old = decode(&original).unwrap();
            let near = |limit: isize| limit - 5000..limit + 5000;
            for distance in [lowest, 0, 1 << 18, 1 << 22, highest].into_iter().flat_map(near) {
                let fits = (lowest..=highest).contains(&distance) && distance % step == 0;
                let target = ADDRESS.wrapping_add_signed(distance);
                assert_eq!(retarget(&mut code, ADDRESS, target).is_some(), fits, "{text}");
            }
            retarget(&mut code, ADDRESS, old.target(ADDRESS).unwrap()).unwrap();
            assert_eq!(code, original, "{text}");
            assert!(old.reach() as isize <= highest, "{text}");
        }
    }

    #[test]
    fn ldrd_and_instructions_without_a_target_are_refused() {
        for halfwords in [&[0xe9df, 0x0102][..], &[0x2001]] {
            assert_eq!(retarget(&mut bytes(halfwords), 0, 8), None);
        }
    }
}
