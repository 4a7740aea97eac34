//! Splits `.ll` text into tokens.
//!
//! The input is the text, and the output is the kind and span of each token. Whitespace and
//! comments are skipped:
//!
//! ```text
//! %y = add i32 %x, 7 ; sum    ->    Name Punctuation Word Word Name Punctuation Integer
//! ```
//!
//! The parser nearly always knows which token to expect, and comparing the text with that token is
//! several times faster than classifying an unknown one. So the scanner is lazy: it stays at the
//! start of the next token, and reads that token only on request.

mod classes;

use classes::{continues_word, in_name, is_spacing, run_length, word_length};
use memchr::{memchr, memchr3, memmem, memrchr2};

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword or type name.
    Word,
    Integer,
    Float,
    String,
    /// A name and its colon.
    Label,
    /// `%x`, `@x`, `#0`, `$x`, `^0`, `!x` or `!` alone.
    Name,
    Punctuation,
    /// A string or comment that never ends, or a byte that has no meaning.
    Invalid,
    End,
}

/// A position in a text. As an iterator, it yields the span of each token from there on.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'t> {
    /// The text from the start of the next token.
    rest: &'t [u8],
    /// The number of bytes from the end of the last consumed token to the end of the text.
    unconsumed: u32,
    /// The length of the whole text.
    length: u32,
}

impl<'t> Scanner<'t> {
    pub(crate) fn new(text: &'t [u8], position: u32) -> Scanner<'t> {
        let mut rest = text.get(position as usize..).unwrap_or_default();
        if position == 0 {
            rest = rest.strip_prefix("\u{feff}".as_bytes()).unwrap_or(rest);
        }
        let mut scanner = Scanner { rest, unconsumed: 0, length: text.len() as u32 };
        scanner.step(0);
        scanner
    }

    /// The text from the start of the next token.
    pub(crate) fn rest(&self) -> &'t [u8] {
        self.rest
    }

    /// The first byte of the next token, or 0 at the end.
    pub(crate) fn first(&self) -> u8 {
        self.rest.first().copied().unwrap_or(0)
    }

    /// Where the next token starts.
    pub(crate) fn start(&self) -> u32 {
        self.length - self.rest.len() as u32
    }

    /// The span from `start` to the end of the last consumed token.
    pub(crate) fn since(&self, start: u32) -> Span {
        Span { start, end: self.length - self.unconsumed }
    }

    /// Consumes `length` bytes, and the whitespace and comments after them.
    #[inline(never)]
    pub(crate) fn step(&mut self, length: usize) {
        let after = self.rest.get(length..).unwrap_or_default();
        self.unconsumed = after.len() as u32;
        self.rest = match after {
            [b'\n', b' ', b' ', next, ..] if !is_spacing(*next) => &after[3..],
            [b' ', next, ..] if !is_spacing(*next) => &after[1..],
            [next, ..] if !is_spacing(*next) => after,
            [b'\n', b'\n', next, ..] if !is_spacing(*next) => &after[2..],
            _ => return self.skip_spacing(after),
        };
    }

    #[inline(never)]
    fn skip_spacing(&mut self, mut text: &'t [u8]) {
        loop {
            let length = match text {
                [b'\n', b' ', b' ', ..] => 3,
                [b'\n' | b'\r', b'\n', ..] => 2,
                // LLVM pads the line of a label with many spaces, to align its `; preds` comment.
                [b' ', b' ', b' ', ..] => run_length(text, |byte| byte == b' '),
                [b' ' | b'\n' | b'\t' | b'\r', ..] => 1,
                [b';', ..] => run_length(text, |byte| (byte != b'\n') & (byte != b'\r')),
                [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map_or(0, |length| length + 4),
                _ => 0,
            };
            if length == 0 {
                return self.rest = text;
            }
            text = &text[length..];
        }
    }

    /// Consumes the text before `after`, which is a suffix of the rest, and returns `true`. If
    /// `is_word` is set and a name or label continues into `after`, consumes nothing and returns
    /// `false`.
    #[inline(always)]
    fn step_to(&mut self, after: &'t [u8], is_word: bool) -> bool {
        self.rest = match after {
            [b' ', next, ..] if !is_spacing(*next) => &after[1..],
            [b',', ..] => after,
            [b'\n', b' ', b' ', next, ..] if is_word && !is_spacing(*next) => &after[3..],
            [next, ..] if is_word && continues_word(*next) => return false,
            _ => {
                self.step(self.rest.len() - after.len());
                return true;
            }
        };
        self.unconsumed = after.len() as u32;
        true
    }

    /// Consumes `token`, a keyword or punctuation mark, if it comes next.
    #[inline(always)]
    pub(crate) fn eat(&mut self, token: &str) -> bool {
        let token = token.as_bytes();
        let Some(after) = self.rest.strip_prefix(token) else { return false };
        self.step_to(after, token.len() > 1 || in_name(token[0]))
    }

    /// Consumes up to nine digits between a `prefix` and a `suffix`, as in `%7`, `-7` or `7:`.
    /// It leaves longer numbers, and those at the very end of the text, to [`token`](Self::token).
    #[inline(always)]
    pub(crate) fn eat_number(&mut self, prefix: &str, suffix: &str) -> Option<u32> {
        // A fixed-size window needs only one bounds check for the digits and the bytes after them.
        let window =
            self.rest.first_chunk::<16>().filter(|it| it.starts_with(prefix.as_bytes()))?;
        let mut value = 0u32;
        for end in prefix.len()..prefix.len() + 10 {
            match u32::from(window[end]).wrapping_sub(b'0'.into()) {
                digit @ ..10 => value = value.wrapping_mul(10).wrapping_add(digit),
                _ if end == prefix.len() || !window[end..].starts_with(suffix.as_bytes()) => break,
                _ => {
                    let after = &self.rest[end + suffix.len()..];
                    return self.step_to(after, suffix.is_empty()).then_some(value);
                }
            }
        }
        None
    }

    /// The next token if it is a word that starts with a lower-case letter, and otherwise an empty
    /// slice.
    #[inline(always)]
    pub(crate) fn word(&self) -> &'t [u8] {
        if !self.first().is_ascii_lowercase() {
            return b"";
        }
        let (word, after) = self.rest.split_at(word_length(self.rest));
        if after.first() == Some(&b':') { b"" } else { word }
    }

    /// Consumes the next word if `meaning` recognizes it, and returns what `meaning` gave.
    #[inline(always)]
    pub(crate) fn eat_keyword<T>(&mut self, meaning: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.word();
        meaning(word).inspect(|_| _ = self.step_to(&self.rest[word.len()..], false))
    }

    /// Consumes a name that has this sigil.
    #[inline(always)]
    pub(crate) fn eat_name(&mut self, sigil: u8) -> Option<Span> {
        (self.first() == sigil).then(|| self.name())?
    }

    fn name(&mut self) -> Option<Span> {
        let start = self.start();
        match run_length(self.rest.get(1..)?, in_name) {
            0 => return self.eat_kind(Kind::Name),
            length => self.step(1 + length),
        }
        Some(self.since(start))
    }

    pub(crate) fn eat_kind(&mut self, kind: Kind) -> Option<Span> {
        let (start, (found, text)) = (self.start(), self.token());
        (found == kind).then(|| self.step(text.len()))?;
        Some(self.since(start))
    }

    /// Consumes the next token.
    pub(crate) fn advance(&mut self) -> Span {
        let start = self.start();
        self.step(self.token().1.len());
        self.since(start)
    }

    pub(crate) fn kind(&self) -> Kind {
        self.token().0
    }

    /// The kind and text of the next token.
    pub(crate) fn token(&self) -> (Kind, &'t [u8]) {
        let text = self.rest;
        let name_end = || 1 + run_length(&text[1..], in_name);
        // A quote inside a string is spelled `\22`.
        let quoted = |kind, start: usize| match memchr(b'"', &text[start..]) {
            Some(length) => (kind, start + length + 1),
            None => (Kind::Invalid, start),
        };
        let (kind, length) = match text {
            [] => (Kind::End, 0),
            [b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>', ..]
            | [b'*' | b'|', ..] => return (Kind::Punctuation, &text[..1]),
            [b'"', ..] => quoted(Kind::String, 1),
            [b'%' | b'@' | b'#' | b'$' | b'^', b'"', ..] => quoted(Kind::Name, 2),
            [b'%' | b'@' | b'#' | b'$' | b'^', next, ..] if in_name(*next) => {
                (Kind::Name, name_end())
            }
            [b'!', ..] => (Kind::Name, name_end()),
            [b'0'..=b'9' | b'-' | b'+', ..] => numeral(text, name_end()),
            [first, ..] if in_name(*first) => (Kind::Word, name_end()),
            _ => (Kind::Invalid, 1),
        };
        match text.get(length) {
            Some(b':') if text[0] == b'"' || in_name(text[0]) => (Kind::Label, &text[..=length]),
            _ => (kind, &text[..length]),
        }
    }

    /// The text of each token.
    pub(crate) fn words(text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        Scanner::new(text, 0).map(|token| &text[token.range()])
    }

    /// Skips words, numbers and commas, up to a bracket, string or other token that the caller may
    /// have to inspect.
    #[inline(always)]
    pub(crate) fn skip_plain(&mut self) {
        let is_mark = |byte: u8| b",:!|*".iter().fold(false, |is, &it| is | (it == byte));
        let is_plain = |byte: u8| in_name(byte) | is_mark(byte) | (byte == b' ') | (byte == b'\t');
        self.step(run_length(self.rest, is_plain));
    }

    /// Skips to the next token that starts with `a` or `b`.
    pub(crate) fn skip_to(&mut self, a: u8, b: u8) {
        while !self.rest.is_empty() && self.first() != a && self.first() != b {
            let ahead = self.ahead(usize::MAX);
            self.skip(memchr3(a, b, b'"', ahead).unwrap_or(ahead.len()));
        }
    }

    /// Skips every token that starts before `position`. Returns whether the scanner then stands at
    /// `position`, which it does not if that lies inside a string or comment.
    pub(crate) fn reach(&mut self, position: u32) -> bool {
        while self.start() < position && !self.rest.is_empty() {
            let ahead = self.ahead((position - self.start()) as usize);
            self.skip(memchr(b'"', ahead).unwrap_or(ahead.len()));
        }
        self.start() == position
    }

    /// The next bytes to search, at most `limit`. A search restarts after each comment, so the
    /// window is also capped: otherwise many comments before a distant token would take quadratic
    /// time.
    fn ahead(&self, limit: usize) -> &'t [u8] {
        &self.rest[..self.rest.len().min(limit).min(4096)]
    }

    /// Skips up to `length` bytes, which must contain no quote, and stops early where a comment may
    /// hide their end. If that skips nothing, skips one token. It does not tokenize the bytes,
    /// since only strings and comments can hide a token.
    fn skip(&mut self, length: usize) {
        let ahead = &self.rest[..memchr(b'/', &self.rest[..length]).unwrap_or(length)];
        let line = memrchr2(b'\n', b'\r', ahead).unwrap_or(0);
        match memchr(b';', &ahead[line..]).map_or(ahead.len(), |comment| line + comment) {
            0 if self.kind() == Kind::Invalid => self.step(self.rest.len()),
            0 => _ = self.advance(),
            length => self.step(length),
        }
    }
}

impl Iterator for Scanner<'_> {
    type Item = Span;

    fn next(&mut self) -> Option<Span> {
        (!self.rest.is_empty()).then(|| self.advance())
    }
}

/// The kind and length of the number that `text` starts with. `end` is where the run of name bytes
/// ends.
fn numeral(text: &[u8], end: usize) -> (Kind, usize) {
    let sign = usize::from(!text[0].is_ascii_digit());
    let digits = text[sign..end].iter().take_while(|byte| byte.is_ascii_digit()).count();
    match (digits, &text[sign + digits..end]) {
        (1.., []) => (Kind::Integer, end),
        // In `[4x i8]`, the `x` is not part of the number.
        (1.., b"x") if text.get(end) != Some(&b':') => (Kind::Integer, end - 1),
        (1.., [b'.', ..]) | (1, [b'x', ..]) if text.get(end) == Some(&b'+') => {
            (Kind::Float, end + 1 + run_length(&text[end + 1..], in_name))
        }
        (1.., [b'.', ..]) | (1, [b'x', ..]) | (0, b"inf" | b"nan" | b"qnan" | b"snan") => {
            (Kind::Float, end)
        }
        _ => (Kind::Invalid, end),
    }
}

/// The value of a run of decimal digits.
pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |value, digit| {
        value.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })
}
