//! A recursive-descent parser for `.ll` text. This file holds its state and its common steps.
//!
//! It follows the grammar rather than lines, so spacing is free. What the IR does not model is
//! checked for balance and skipped, and stays in the text.

mod body;
mod constant;
mod cursor;
mod function;
mod instruction;
mod lexer;
mod line;
mod metadata;
mod operand;
mod skim;
mod top;
mod types;
mod usual;

use bytes::Bytes;
use cursor::Cursor;
use lexer::Kind;
pub(crate) use lexer::Lexer;
use rustc_hash::FxHashMap;

use crate::text::{Key, excerpt};
use crate::{Attributes, Error, ErrorKind, FunctionId, MAX_BYTES, MAX_DEPTH, Module, Span};

type Result<T = ()> = std::result::Result<T, Error>;

/// Parses what stands outside the function bodies, and then each body in turn. So all that a function
/// refers to is known when `keep` is asked about it.
pub(crate) fn parse(
    text: Bytes,
    keep: &mut dyn FnMut(&mut Module, FunctionId) -> bool,
) -> Result<Module> {
    if text.len() > MAX_BYTES {
        return Err(ErrorKind::TooLarge.into());
    }
    if text.starts_with(b"BC\xc0\xde") || text.starts_with(b"\xde\xc0\x17\x0b") {
        return Err(ErrorKind::Bitcode.into());
    }
    Parser::new(&text).module(keep).map_err(|error| error.located(&text))
}

struct Parser<'t> {
    text: &'t [u8],
    next: Cursor<'t>,
    depth: usize,
    module: Module,
    named_types: FxHashMap<Key<'t>, types::NamedType>,
    attribute_groups: FxHashMap<&'t [u8], Attributes>,
    /// The functions whose bodies have been skipped.
    definitions: Vec<function::Definition>,
    body: body::Body<'t>,
}

impl<'t> Parser<'t> {
    fn new(text: &'t Bytes) -> Parser<'t> {
        Parser {
            text,
            next: Cursor::new(text, 0),
            depth: 0,
            module: Module { source: text.clone(), ..Module::default() },
            named_types: FxHashMap::default(),
            attribute_groups: FxHashMap::default(),
            definitions: Vec::new(),
            body: body::Body::new(),
        }
    }

    /// The kind of the token after the next.
    fn peek(&self) -> Option<Kind> {
        self.next.ahead().nth(1).map(|token| token.kind)
    }

    fn bytes(&self, span: Span) -> &'t [u8] {
        &self.text[span.range()]
    }

    /// The name that a token with a sigil stands for.
    fn key(&self, span: Span) -> Key<'t> {
        Key::of(&self.bytes(span)[1..])
    }

    fn at(&self, punct: u8) -> bool {
        self.next.first() == punct
    }

    /// Consumes a word or punctuation mark, given in backticks as the message shows it.
    #[inline(always)]
    fn expect(&mut self, quoted: &'static str) -> Result {
        let found = match quoted.as_bytes() {
            [_, punct, _] if !punct.is_ascii_alphabetic() => self.next.eat(*punct),
            _ => self.next.eat_word(&quoted[1..quoted.len() - 1]),
        };
        if found { Ok(()) } else { Err(self.unexpected(quoted)) }
    }

    fn expect_kind(&mut self, kind: Kind, expected: &'static str) -> Result<Span> {
        self.next.eat_kind(kind).ok_or_else(|| self.unexpected(expected))
    }

    /// A string, without its quotes.
    fn string(&mut self) -> Result<Span> {
        let span = self.expect_kind(Kind::String, "a string")?;
        Ok(Span { start: span.start + 1, end: span.end - 1 })
    }

    #[inline]
    fn count(&mut self) -> Result<u64> {
        if let Some(number) = self.next.eat_number(None) {
            return Ok(number.into());
        }
        let number = number(self.bytes(self.next.token().span))
            .ok_or_else(|| self.unexpected("a number"))?;
        self.next.advance();
        Ok(number)
    }

    #[cold]
    fn unexpected(&self, expected: &'static str) -> Error {
        let token = self.next.token();
        let text = self.bytes(token.span);
        // What cannot be seen is the likely cause, whether it is in the token or ends it.
        let near = &self.text[self.next.start() as usize..];
        let near = &near[..near.len().min(text.len() + 1)];
        let is_near = |unseen: &str| memchr::memmem::find(near, unseen.as_bytes()).is_some();
        let found = match (token.kind, text) {
            (Kind::End, _) => "the end of the input".to_owned(),
            (Kind::Invalid, [.., b'"']) => "a string that never ends".to_owned(),
            _ if is_near("\0") => {
                "a NUL byte; is this a binary file, or UTF-16 without a byte-order mark?".to_owned()
            }
            _ if is_near("\x1b") => {
                "a terminal escape; was this saved with colour codes?".to_owned()
            }
            _ if is_near("\u{a0}") => "a no-break space".to_owned(),
            _ => format!("`{}`", excerpt(text)),
        };
        let span = if token.kind == Kind::End {
            self.next.since(self.next.consumed())
        } else {
            token.span
        };
        ErrorKind::Syntax { expected, found }.at(span)
    }

    /// Items separated by commas, up to and including `close`.
    fn list(&mut self, close: &'static str, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        if !self.at(close.as_bytes()[1]) {
            item(self)?;
            while self.next.eat(b',') {
                item(self)?;
            }
        }
        self.expect(close)
    }

    /// Runs `parse` one level deeper, so that no input can overflow the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(ErrorKind::TooDeep.at(self.next.token().span));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Skips from an opening bracket to its partner.
    fn skip_group(&mut self) -> Result {
        let close = match self.next.first() {
            b'(' => "`)`",
            b'[' => "`]`",
            b'{' => "`}`",
            b'<' => "`>`",
            _ => return Err(self.unexpected("an opening bracket")),
        };
        self.next.eat(self.next.first());
        loop {
            match self.next.first() {
                b'(' | b'[' | b'{' | b'<' => self.nested(Self::skip_group)?,
                b')' | b']' | b'}' | b'>' | b'=' => return self.expect(close),
                _ if self.next.eat(b',') || self.next.eat_number(None).is_some() => {}
                _ if self.next.eat_number(Some(b'!')).is_some() => {}
                _ if !self.next.word().is_empty() => _ = self.next.advance(),
                _ => match self.next.token().kind {
                    Kind::End | Kind::Invalid => return self.expect(close),
                    Kind::Local => self.body.mention(self.next.advance()),
                    _ => _ = self.next.advance(),
                },
            }
        }
    }
}

/// The value of a run of decimal digits.
pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |value, digit| {
        value.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })
}
