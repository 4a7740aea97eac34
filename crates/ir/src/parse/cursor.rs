//! The parser's place in the text.
//!
//! The parser nearly always knows what comes next, and checking that is several times faster than
//! asking the [`Lexer`]. So the cursor looks ahead only at the first byte of a token, or at a whole word.

use super::lexer::{Kind, Lexer, Token, is_name_byte};
use super::line::Line;
use crate::Span;

pub(super) struct Cursor<'t> {
    text: &'t [u8],
    /// Where the next token starts.
    start: usize,
    /// Its first byte, or 0 at the end.
    first: u8,
    /// All of it if it is a word, and otherwise nothing.
    word: &'t [u8],
    /// Where the last consumed token ends.
    consumed: usize,
}

impl<'t> Cursor<'t> {
    /// A cursor at `position`, where a token starts or ends.
    pub(super) fn new(text: &'t [u8], position: usize) -> Cursor<'t> {
        let mut cursor = Cursor { text, start: 0, first: 0, word: b"", consumed: position };
        cursor.look_with_lexer();
        cursor
    }

    /// Goes back or on to `position`, where a token starts or ends.
    pub(super) fn move_to(&mut self, position: u32) {
        self.step_to(position as usize);
    }

    /// Consumes the text up to `end`, and looks at what follows.
    #[inline(always)]
    fn step_to(&mut self, end: usize) {
        self.consumed = end;
        match self.text.get(end..).unwrap_or_default() {
            [b',', ..] => (self.start, self.first, self.word) = (end, b',', b""),
            [b' ', first @ (b'%' | b'=' | b'0'..=b'9'), ..] => {
                (self.start, self.first, self.word) = (end + 1, *first, b"")
            }
            [b' ', ..] => self.look_at(end + 1),
            _ => self.look_at(end),
        }
    }

    #[inline(never)]
    fn look_at(&mut self, start: usize) {
        let Some(window) = self.text.get(start..).and_then(<[u8]>::first_chunk::<16>) else {
            return self.look_with_lexer();
        };
        (self.start, self.first, self.word) = (start, window[0], b"");
        if window[0].is_ascii_lowercase() {
            return match window.iter().position(|&byte| !is_name_byte(byte)) {
                Some(length) if window[length] != b':' => self.word = &window[..length],
                _ => self.look_with_lexer(),
            };
        }
        match window {
            [b'\n', b' ', b' ', b'%', ..] => (self.start, self.first) = (start + 3, b'%'),
            [b'\n', b' ', b' ', b'a'..=b'z', ..] => self.look_at(start + 3),
            [b'!'..=b'-' | b'0'..=b'9' | b'='..=b'@' | b'[' | b']', ..] => {}
            // The label after an empty line.
            [b'\n', b'\n', first @ b'0'..=b'9', ..] => {
                (self.start, self.first) = (start + 2, *first)
            }
            _ => self.look_further(start),
        }
    }

    #[inline(never)]
    fn look_further(&mut self, start: usize) {
        let mut lexer = self.lexer_at(start);
        match lexer.skip_spacing() {
            next if next > start => self.look_at(next),
            _ => self.look_with_lexer(),
        }
    }

    #[inline(never)]
    fn look_with_lexer(&mut self) {
        let token = self.lexer_at(self.consumed).token();
        let bytes = &self.text[token.span.range()];
        (self.start, self.first) = (token.span.start as usize, bytes.first().copied().unwrap_or(0));
        self.word = if token.kind == Kind::Word { bytes } else { b"" };
    }

    fn lexer_at(&self, position: usize) -> Lexer<'t> {
        Lexer::within(self.text, Span::new(position..self.text.len()))
    }

    /// The tokens from the next one on.
    pub(super) fn ahead(&self) -> Lexer<'t> {
        self.lexer_at(self.start)
    }

    pub(super) fn token(&self) -> Token {
        self.ahead().token()
    }

    /// Where the next token starts.
    pub(super) fn start(&self) -> u32 {
        self.start as u32
    }

    /// Where the last consumed token ends.
    pub(super) fn consumed(&self) -> u32 {
        self.consumed as u32
    }

    /// The first byte of the next token.
    pub(super) fn first(&self) -> u8 {
        self.first
    }

    /// The next token if it is a word, and otherwise nothing.
    pub(super) fn word(&self) -> &'t [u8] {
        self.word
    }

    /// From `start` to the end of the last consumed token.
    pub(super) fn since(&self, start: u32) -> Span {
        Span { start, end: self.consumed as u32 }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.start == self.text.len()
    }

    /// Whether the last consumed token ends with this byte.
    pub(super) fn is_after(&self, byte: u8) -> bool {
        self.text.get(self.consumed.wrapping_sub(1)) == Some(&byte)
    }

    /// Consumes the next token.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Span {
        let span = match self.word.len() {
            0 => self.token().span,
            length => Span::new(self.start..self.start + length),
        };
        self.step_to(span.end as usize);
        span
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, punct: u8) -> bool {
        (self.first == punct).then(|| self.step_to(self.start + 1)).is_some()
    }

    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        (self.word == word.as_bytes()).then(|| self.step_to(self.start + word.len())).is_some()
    }

    pub(super) fn eat_kind(&mut self, kind: Kind) -> Option<Span> {
        let token = self.token();
        (token.kind == kind).then(|| self.step_to(token.span.end as usize))?;
        Some(token.span)
    }

    /// Consumes `%name`, `@name` or `!name`, whichever has this `sigil` and `kind`.
    #[inline]
    pub(super) fn eat_name(&mut self, sigil: u8, kind: Kind) -> Option<Span> {
        let rest = self.text.get(self.start + 1..).filter(|_| self.first == sigil)?;
        let Some(length @ 1..) = rest.iter().position(|&byte| !is_name_byte(byte)) else {
            return self.eat_kind(kind);
        };
        let span = Span::new(self.start..self.start + 1 + length);
        self.step_to(span.end as usize);
        Some(span)
    }

    pub(super) fn eat_label(&mut self) -> Option<Span> {
        let rest = &self.text[self.start..];
        let length = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if length == 0 || rest.get(length) != Some(&b':') {
            return self.eat_kind(Kind::Label);
        }
        let span = Span::new(self.start..self.start + length + 1);
        self.step_to(span.end as usize);
        Some(span)
    }

    /// Consumes a short decimal number without a sign, after a `sigil` if one is given.
    #[inline(always)]
    pub(super) fn eat_number(&mut self, sigil: Option<u8>) -> Option<u32> {
        let start = match sigil {
            Some(sigil) => (self.first == sigil).then_some(self.start + 1)?,
            None => self.start,
        };
        let mut line = Line::new(self.text, start as u32);
        let value = line.number()?;
        let after = *line.rest.first()?;
        (after != b':' && !is_name_byte(after)).then(|| self.move_to(line.position()))?;
        Some(value)
    }
}
