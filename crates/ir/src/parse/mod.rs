//! A recursive-descent parser for `.ll` text. This file holds its state and its token handling.
//!
//! It follows the grammar rather than lines, so spacing is free. What the IR does not model is
//! checked for balance and skipped, and stays in the text.

mod body;
mod constant;
mod instruction;
mod lexer;
mod top;
mod types;

use std::borrow::Cow;

pub(crate) use lexer::Lexer;
use lexer::{Kind, Token};
use rustc_hash::FxHashMap;

use crate::text::{excerpt, unquote};
use crate::{
    Attributes, Error, ErrorKind, FunctionId, GlobalId, MAX_BYTES, MAX_DEPTH, Module, Span, verify,
};

type Result<T = ()> = std::result::Result<T, Error>;

pub(crate) fn parse(text: Vec<u8>) -> Result<Module> {
    if text.len() > MAX_BYTES {
        return Err(ErrorKind::TooLarge.into());
    }
    if text.starts_with(b"BC\xc0\xde") || text.starts_with(b"\xde\xc0\x17\x0b") {
        return Err(ErrorKind::Bitcode.into());
    }
    let mut module = Parser::new(&text).module().map_err(|error| error.located(&text))?;
    module.source_length = text.len();
    module.text = text;
    for function in &module.functions {
        verify::function(&module, function).map_err(|error| error.located(&module.text))?;
    }
    Ok(module)
}

struct Parser<'t> {
    text: &'t [u8],
    lexer: Lexer<'t>,
    /// The next token, not yet consumed.
    token: Token,
    /// Where the last consumed token ends.
    consumed: u32,
    depth: usize,
    module: Module,
    globals: FxHashMap<Cow<'t, [u8]>, GlobalId>,
    named_types: FxHashMap<Cow<'t, [u8]>, types::NamedType>,
    attribute_groups: FxHashMap<&'t [u8], Attributes>,
    /// Each function's references to groups, which are defined further down.
    group_uses: Vec<(FunctionId, &'t [u8])>,
    body: body::Body<'t>,
}

impl<'t> Parser<'t> {
    fn new(text: &'t [u8]) -> Parser<'t> {
        let mut lexer = Lexer::within(text, Span::new(0..text.len()));
        Parser {
            text,
            token: lexer.token(),
            lexer,
            consumed: 0,
            depth: 0,
            module: Module::new(),
            globals: FxHashMap::default(),
            named_types: FxHashMap::default(),
            attribute_groups: FxHashMap::default(),
            group_uses: Vec::new(),
            body: body::Body::new(),
        }
    }

    /// Consumes the next token.
    fn advance(&mut self) -> Span {
        let span = self.token.span;
        self.consumed = span.end;
        self.token = self.lexer.token();
        span
    }

    /// The token after the next.
    fn peek(&self) -> Token {
        self.lexer.clone().token()
    }

    fn bytes(&self, span: Span) -> &'t [u8] {
        &self.text[span.range()]
    }

    /// The name that a token with a sigil stands for.
    fn key(&self, span: Span) -> Cow<'t, [u8]> {
        unquote(&self.bytes(span)[1..])
    }

    fn since(&self, start: u32) -> Span {
        Span { start, end: self.consumed }
    }

    /// The next token if it is a word, and otherwise nothing.
    fn word(&self) -> &'t [u8] {
        if self.token.kind == Kind::Word { self.bytes(self.token.span) } else { b"" }
    }

    fn at(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    fn eat(&mut self, punct: u8) -> bool {
        self.eat_kind(Kind::Punct(punct)).is_some()
    }

    fn eat_kind(&mut self, kind: Kind) -> Option<Span> {
        (self.token.kind == kind).then(|| self.advance())
    }

    fn eat_word(&mut self, word: &str) -> bool {
        (self.word() == word.as_bytes()).then(|| self.advance()).is_some()
    }

    /// Consumes a word or punctuation mark, given in backticks as the message shows it.
    #[inline]
    fn expect(&mut self, quoted: &'static str) -> Result {
        let found = match quoted.as_bytes() {
            [_, punct, _] if !punct.is_ascii_alphabetic() => self.eat(*punct),
            _ => self.eat_word(&quoted[1..quoted.len() - 1]),
        };
        if found { Ok(()) } else { Err(self.unexpected(quoted)) }
    }

    fn expect_kind(&mut self, kind: Kind, expected: &'static str) -> Result<Span> {
        self.eat_kind(kind).ok_or_else(|| self.unexpected(expected))
    }

    /// A string, without its quotes.
    fn string(&mut self) -> Result<Span> {
        let span = self.expect_kind(Kind::String, "a string")?;
        Ok(Span { start: span.start + 1, end: span.end - 1 })
    }

    fn count(&mut self) -> Result<u64> {
        let number =
            number(self.bytes(self.token.span)).ok_or_else(|| self.unexpected("a number"))?;
        self.advance();
        Ok(number)
    }

    #[cold]
    fn unexpected(&self, expected: &'static str) -> Error {
        let text = self.bytes(self.token.span);
        // What cannot be seen is the likely cause, whether it is in the token or ends it.
        let near = &self.text[self.token.span.start as usize..];
        let near = &near[..near.len().min(text.len() + 1)];
        let is_near = |unseen: &str| memchr::memmem::find(near, unseen.as_bytes()).is_some();
        let found = match (self.token.kind, text) {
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
        let span =
            if self.token.kind == Kind::End { self.since(self.consumed) } else { self.token.span };
        ErrorKind::Syntax { expected, found }.at(span)
    }

    /// Items separated by commas, up to and including `close`.
    fn list(&mut self, close: &'static str, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        if !self.at(close.as_bytes()[1]) {
            item(self)?;
            while self.eat(b',') {
                item(self)?;
            }
        }
        self.expect(close)
    }

    /// Runs `parse` one level deeper, so that no input can overflow the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(ErrorKind::TooDeep.at(self.token.span));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Skips from an opening bracket to its partner.
    fn skip_group(&mut self) -> Result {
        let close = match self.token.kind {
            Kind::Punct(b'(') => "`)`",
            Kind::Punct(b'[') => "`]`",
            Kind::Punct(b'{') => "`}`",
            Kind::Punct(b'<') => "`>`",
            _ => return Err(self.unexpected("an opening bracket")),
        };
        self.advance();
        loop {
            match self.token.kind {
                Kind::Punct(b'(' | b'[' | b'{' | b'<') => self.nested(Self::skip_group)?,
                Kind::Punct(b')' | b']' | b'}' | b'>' | b'=') | Kind::End | Kind::Invalid => {
                    return self.expect(close);
                }
                Kind::Local => {
                    let span = self.advance();
                    self.body.mention(span);
                }
                _ => _ = self.advance(),
            }
        }
    }

    /// Skips `!7`, `!"text"`, `!{...}` or `!DIFile(...)`.
    fn metadata(&mut self) -> Result<Span> {
        let span = self.expect_kind(Kind::Metadata, "metadata")?;
        match self.bytes(span) {
            b"!" if self.eat_kind(Kind::String).is_some() => {}
            [_, b'0'..=b'9', ..] => {}
            _ => self.skip_group()?,
        }
        Ok(self.since(span.start))
    }
}

/// The value of a run of decimal digits.
fn number(digits: &[u8]) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0u64, |value, digit| {
        value.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    })
}
