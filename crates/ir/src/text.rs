//! References into a module's text.

use std::borrow::Cow;
use std::ops::Range;

use crate::parse::number;

/// A range of bytes in a module's text. What was built rather than parsed has an empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of these bytes.
    pub fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    /// The same bytes as a range.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether it covers nothing.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// What a value or block is called. [`Module::name`](crate::Module::name) spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// It has no result to name.
    None,
    /// `%7`, whether or not the text writes the number.
    Number(u32),
    /// `%x` or `%"x y"`, without the sigil.
    Text(Span),
}

/// What tells one name from another: `x` and `"x"` are the same, but `0` and `"0"` are not.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key<'t> {
    Number(u64),
    Text(Cow<'t, [u8]>),
}

impl Key<'_> {
    /// That of a name without its sigil.
    pub(crate) fn of(name: &[u8]) -> Key<'_> {
        number(name).map_or_else(|| Key::Text(unquote(name)), Key::Number)
    }
}

/// The bytes that a name stands for, so that `x`, `"x"` and `"\78"` are the same.
pub(crate) fn unquote(name: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', inner @ .., b'"'] = name else { return Cow::Borrowed(name) };
    if !inner.contains(&b'\\') {
        return Cow::Borrowed(inner);
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::new(), inner);
    while let Some((&first, tail)) = rest.split_first() {
        let (byte, skip) = match (first, tail.first().and_then(digit), tail.get(1).and_then(digit))
        {
            (b'\\', Some(high), Some(low)) => ((high * 16 + low) as u8, 2),
            (b'\\', ..) if tail.first() == Some(&b'\\') => (first, 1),
            _ => (first, 0),
        };
        bytes.push(byte);
        rest = &tail[skip..];
    }
    Cow::Owned(bytes)
}

/// Spells any string as a name, in quotes if it needs them.
pub(crate) fn quote(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"$._".contains(&byte);
    if name.bytes().all(is_plain) && name.starts_with(|c: char| !c.is_ascii_digit()) {
        return name.to_owned();
    }
    escape(name.as_bytes())
}

/// Spells any bytes as a string.
pub(crate) fn escape(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", bytes.iter().map(spell).collect::<String>())
}

/// A piece of the input for an error message, cut short if it is long.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    let mut shown: String =
        shown.chars().map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    if text.len() > LONGEST {
        shown.push('…');
    }
    shown
}
