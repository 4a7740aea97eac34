//! Classifies bytes, and measures runs of bytes of one class.

/// Whether a name may contain this byte. The test is branch-free, so that it can be vectorized.
#[inline(always)]
pub(super) const fn in_name(byte: u8) -> bool {
    let is_alphanumeric = ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10);
    let is_mark = (byte.wrapping_sub(b'-') < 2) | (byte == b'$') | (byte == b'_') | (byte == b'\\');
    is_alphanumeric | is_mark | !byte.is_ascii()
}

/// The length of the word that `text` starts with. This equals the [`run_length`] of [`in_name`],
/// but is faster for a short word such as a keyword.
#[inline(always)]
pub(super) fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| CLASSES[usize::from(byte)] == Class::Name).count()
}

/// Whether this byte, right after a keyword, makes that keyword part of a longer name or a label.
#[inline(always)]
pub(super) fn continues_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] <= Class::Colon
}

/// Whether whitespace or a comment may start with this byte.
#[inline(always)]
pub(super) fn is_spacing(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Spacing
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Class {
    Name,
    Colon,
    Spacing,
    Other,
}

static CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Other; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/' => Class::Spacing,
            b':' => Class::Colon,
            byte if in_name(byte) => Class::Name,
            _ => Class::Other,
        };
        byte += 1;
    }
    classes
};

/// How many bytes at the start of `text` satisfy `belongs`. The compiler vectorizes the test of
/// each 16-byte chunk.
#[inline(always)]
pub(super) fn run_length(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    let mut length = 0;
    while let Some(chunk) = text[length..].first_chunk::<16>() {
        let mut ends = [0; 16];
        ends.iter_mut()
            .zip(chunk)
            .for_each(|(end, &byte)| *end = if belongs(byte) { 0 } else { !0 });
        match u128::from_le_bytes(ends) {
            0 => length += 16,
            ends => return length + ends.trailing_zeros() as usize / 8,
        }
    }
    length + text[length..].iter().take_while(|&&byte| belongs(byte)).count()
}
