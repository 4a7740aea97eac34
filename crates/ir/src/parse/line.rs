//! Reads text that is spaced exactly as LLVM prints it.

use super::body::Local;
use super::lexer::is_name_byte;
use super::number;
use crate::{Span, Type};

/// A place in the text. Unlike a [`Cursor`](super::Cursor) it looks at nothing ahead, so a token is known
/// to have ended only when the separator after it has been read.
#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
    pub(super) rest: &'t [u8],
    /// The length of the whole text.
    length: u32,
}

impl<'t> Line<'t> {
    pub(super) fn new(text: &'t [u8], position: u32) -> Line<'t> {
        Line { rest: &text[position as usize..], length: text.len() as u32 }
    }

    pub(super) fn position(self) -> u32 {
        self.length - self.rest.len() as u32
    }

    pub(super) fn since(self, start: u32) -> Span {
        Span { start, end: self.position() }
    }

    #[inline(always)]
    pub(super) fn at(self, text: &str) -> bool {
        self.rest.starts_with(text.as_bytes())
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(text.as_bytes())?;
        Some(())
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.expect(text).is_some()
    }

    #[inline(always)]
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'t [u8] {
        let length = self.rest.iter().take_while(|&&byte| belongs(byte)).count();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// A keyword, with the space after it.
    #[inline(always)]
    pub(super) fn keyword<T>(&mut self, meaning: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.take_while(|byte| byte.is_ascii_lowercase());
        self.expect(" ").and_then(|()| meaning(word))
    }

    /// Up to nine digits.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Option<u32> {
        let (window, _) = self.rest.split_first_chunk::<10>()?;
        let mut value = 0u32;
        for (length, byte) in window.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ 0..10 => value = value.wrapping_mul(10).wrapping_add(digit.into()),
                _ if length == 0 => return None,
                _ => {
                    self.rest = &self.rest[length..];
                    return Some(value);
                }
            }
        }
        None
    }

    /// A decimal literal that fits 64 bits, or `true` or `false`.
    #[inline(always)]
    pub(super) fn integer(&mut self) -> Option<i64> {
        if let Some(number) = self.number() {
            return Some(number.into());
        }
        let mut ahead = *self;
        let value = match ahead.name()? {
            b"true" => -1,
            b"false" => 0,
            [b'-', digits @ ..] => -i64::try_from(number(digits)?).ok()?,
            digits => number(digits)?.try_into().ok()?,
        };
        *self = ahead;
        Some(value)
    }

    /// What follows the sigil of a name that has no quotes.
    #[inline(always)]
    pub(super) fn name(&mut self) -> Option<&'t [u8]> {
        Some(self.take_while(is_name_byte)).filter(|name| !name.is_empty())
    }

    /// The same, for a value or block.
    #[inline(always)]
    pub(super) fn local(&mut self) -> Option<Local> {
        let start = self.position();
        let number = self.number();
        if number.is_none() && self.name()?[0].is_ascii_digit() {
            return None;
        }
        Some(Local { span: self.since(start), number })
    }

    /// A pointer, or an integer or floating-point type of an everyday width.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Option<Type> {
        let (ty, length) = match self.rest.first_chunk::<3>()? {
            b"ptr" => (Type::Ptr, 3),
            b"i32" => (Type::I32, 3),
            b"i64" => (Type::I64, 3),
            b"i16" => (Type::Int(16), 3),
            [b'i', b'8', _] => (Type::Int(8), 2),
            [b'i', b'1', b' ' | b',' | b'\n'] => (Type::BOOL, 2),
            _ if self.at("i128") => (Type::Int(128), 4),
            _ if self.at("double") => (Type::Float(64), 6),
            _ if self.at("float") => (Type::Float(32), 5),
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(ty)
    }
}
