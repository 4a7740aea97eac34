//! References into a module's text.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use bytes::Bytes;

/// A range of bytes in a module's text. Anything that was built rather than parsed has an empty
/// span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of these bytes.
    pub const fn new(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }

    /// The span as a range of byte offsets.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The span of a name without its leading sigil, such as `@` or `$`.
    pub(crate) fn after_sigil(self) -> Span {
        Span { start: self.start + 1, ..self }
    }

    /// Whether the span covers no bytes.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// What a value or block is called. [`Module::name`](crate::Module::name) spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// No name: the instruction has no result.
    None,
    /// `%7`, whether or not the text writes the number.
    Number(u32),
    /// `%x` or `%"x y"`, without the sigil.
    Text(Span),
}

/// The bytes that spans refer to: the parsed source, followed by any text that was added later.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    pub(crate) source: Bytes,
    added: Vec<u8>,
}

impl Text {
    pub(crate) fn new(source: Bytes) -> Text {
        Text { source, added: Vec::new() }
    }

    #[inline]
    pub(crate) fn get(&self, span: Span) -> &[u8] {
        let (Range { start, end }, length) = (span.range(), self.source.len());
        let added = || self.added.get(start.checked_sub(length)?..end.checked_sub(length)?);
        self.source.get(start..end).or_else(added).unwrap_or_default()
    }

    pub(crate) fn add(&mut self, text: impl AsRef<[u8]>) -> Span {
        let start = self.source.len() + self.added.len();
        self.added.extend_from_slice(text.as_ref());
        Span::new(start..self.source.len() + self.added.len())
    }
}

/// The bytes that a name stands for, so that `x`, `"x"` and `"\78"` are the same.
pub(crate) fn unquote(name: &[u8]) -> Cow<'_, [u8]> {
    let [b'"', inner @ .., b'"'] = name else { return Cow::Borrowed(name) };
    if memchr::memchr(b'\\', inner).is_none() {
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
    let mut text = String::with_capacity(bytes.len() + 8);
    text.push('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            // Writing to a string cannot fail.
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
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
