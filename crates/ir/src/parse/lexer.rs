//! Splits `.ll` text into tokens.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword or type name.
    Word,
    Integer,
    /// A decimal or hexadecimal floating-point literal.
    Float,
    String,
    /// A name and its colon.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `!name`, `!7` or `!` alone.
    Metadata,
    /// `#7` or `#dbg_value`
    Hash,
    /// `$name` or `^7`
    Other,
    Punct(u8),
    /// A string or comment that never ends, or a byte that has no meaning.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

#[derive(Clone, Copy)]
pub(crate) struct Lexer<'t> {
    text: &'t [u8],
    at: usize,
}

static IS_NAME_BYTE: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_' | b'\\');
        byte += 1;
    }
    table
};

pub(super) fn is_name_byte(byte: u8) -> bool {
    IS_NAME_BYTE[usize::from(byte)]
}

/// How many of the first 16 bytes are spaces before any other, counted all at once.
fn leading_spaces(text: &[u8]) -> usize {
    let others = |chunk: &[u8; 16]| u128::from_le_bytes(*chunk) ^ u128::from_le_bytes([b' '; 16]);
    text.first_chunk().map_or(1, |chunk| others(chunk).trailing_zeros() as usize / 8)
}

impl<'t> Lexer<'t> {
    pub(crate) fn within(text: &'t [u8], span: Span) -> Lexer<'t> {
        let text = &text[..text.len().min(span.end as usize)];
        let after_mark =
            if span.start == 0 && text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Lexer { text, at: (span.start as usize).max(after_mark).min(text.len()) }
    }

    pub(crate) fn over(text: &'t [u8]) -> Lexer<'t> {
        Lexer { text, at: 0 }
    }

    /// The text of each token.
    pub(crate) fn words(text: &[u8]) -> Vec<&[u8]> {
        Lexer::over(text).map(|token| &text[token.span.range()]).collect()
    }

    pub(crate) fn token(&mut self) -> Token {
        let start = self.skip_spacing();
        let Some(&first) = self.text.get(start) else {
            return Token { kind: Kind::End, span: Span::new(start..start) };
        };
        self.at += 1;
        let kind = match first {
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' => {
                Kind::Punct(first)
            }
            b'%' => self.name(Kind::Local),
            b'@' => self.name(Kind::Global),
            b'#' => self.name(Kind::Hash),
            b'$' | b'^' => {
                let kind = self.name(Kind::Other);
                self.label_or(kind)
            }
            b'!' => {
                self.skip_name();
                Kind::Metadata
            }
            b'"' => {
                let kind = self.string(Kind::String);
                self.label_or(kind)
            }
            b'0'..=b'9' | b'-' | b'+' => self.number(start),
            _ if is_name_byte(first) => {
                self.skip_name();
                self.label_or(Kind::Word)
            }
            _ => Kind::Invalid,
        };
        Token { kind, span: Span::new(start..self.at) }
    }

    /// Skips blanks and comments, and returns where the next token starts.
    #[inline(always)]
    pub(super) fn skip_spacing(&mut self) -> usize {
        loop {
            self.at += match &self.text[self.at..] {
                [b'<'..=u8::MAX, ..] => return self.at,
                // Labels are padded out to a column.
                rest @ [b' ', b' ', ..] => leading_spaces(rest),
                [b' ' | b'\n' | b'\t' | b'\r', ..] => 1,
                rest @ [b';', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                    Some(length) => length + 4,
                    None => return self.at,
                },
                _ => return self.at,
            };
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.text.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn skip_name(&mut self) {
        let rest = &self.text[self.at..];
        self.at += rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len());
    }

    #[inline]
    fn label_or(&mut self, kind: Kind) -> Kind {
        if self.eat(b':') { Kind::Label } else { kind }
    }

    /// What follows a sigil.
    #[inline]
    fn name(&mut self, kind: Kind) -> Kind {
        if self.eat(b'"') {
            return self.string(kind);
        }
        let start = self.at;
        self.skip_name();
        if self.at > start { kind } else { Kind::Invalid }
    }

    /// What follows an opening quote. A quote inside a string is spelled `\22`.
    fn string(&mut self, kind: Kind) -> Kind {
        let Some(length) = memchr::memchr(b'"', &self.text[self.at..]) else {
            return Kind::Invalid;
        };
        self.at += length + 1;
        kind
    }

    fn number(&mut self, start: usize) -> Kind {
        self.skip_name();
        if self.eat(b':') {
            return Kind::Label;
        }
        let text = &self.text[start..self.at];
        let sign = usize::from(!text[0].is_ascii_digit());
        let digits = text[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &text[sign + digits..] {
            _ if digits == 0 => Kind::Invalid,
            [] => Kind::Integer,
            [b'.', ..] => {
                if self.eat(b'+') {
                    self.skip_name();
                }
                Kind::Float
            }
            [b'x', _, ..] if text[0] == b'0' => Kind::Float,
            // The `x` of `[4x i8]`.
            [b'x'] => {
                self.at -= 1;
                Kind::Integer
            }
            _ => Kind::Invalid,
        }
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        Some(self.token()).filter(|token| token.kind != Kind::End)
    }
}
