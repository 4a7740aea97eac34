//! A recursive-descent parser for `.ll` text. This file holds the parser's state and shared
//! helpers.
//!
//! The input is the text of a module. The output is the module's symbols, types and settings, and
//! then one [`Function`] at a time, with spans that point back into the text:
//!
//! ```text
//! %y = add nsw i32 %x, 7    ->    opcode Add, flags NSW, type i32, operands [Param(0), Int(7)]
//! ```
//!
//! The parser follows the grammar rather than lines, so any spacing is accepted. Syntax that the IR
//! does not model is only checked for balanced brackets and skipped. It stays in the text.
//!
//! There are two passes. The first reads everything outside the function bodies, and the second
//! reads each body in turn. So whatever a function refers to is known once its body has been read.

mod attribute;
mod constant;
mod function;
mod instruction;
mod locals;
mod metadata;
mod operand;
mod pointee;
mod top;
mod types;

use std::cell::Cell;
use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::names::NameMap;
use crate::scanner::{Kind, Scanner, number};
use crate::text::excerpt;
use crate::{Attributes, Error, ErrorKind, Function, MAX_DEPTH, Module, Span, Type, TypeId};

/// Signals a parse error. The error itself is kept in the parser, so that a `Result` fits a
/// register.
pub(crate) struct Failed;

type Result<T = ()> = std::result::Result<T, Failed>;

/// What the parser keeps from one function to the next.
#[derive(Default)]
pub(crate) struct State {
    named_types: NameMap<Type>,
    /// Where each named type was first used, until its definition is seen.
    undefined_types: FxHashMap<TypeId, Span>,
    attribute_groups: FxHashMap<u64, Attributes>,
    /// The functions whose bodies are still to be read.
    definitions: VecDeque<function::Definition>,
    locals: locals::Locals,
    /// A function that is no longer needed, whose buffers the next function reuses.
    spare: Option<Function>,
}

impl State {
    pub(crate) fn recycle(&mut self, function: Function) {
        self.spare = Some(function);
    }
}

pub(crate) struct Parser<'t> {
    text: &'t [u8],
    /// The scanner, positioned at the next token.
    next: Scanner<'t>,
    /// How many calls of `nested` are active.
    depth: usize,
    error: Cell<Option<Error>>,
    /// The function being read.
    function: Function,
    module: &'t mut Module,
    state: State,
}

impl<'t> Parser<'t> {
    /// Runs one step of parsing on a module's `text`.
    pub(crate) fn run<T>(
        text: &'t [u8],
        module: &'t mut Module,
        state: &'t mut State,
        step: impl FnOnce(&mut Parser<'t>) -> Result<T>,
    ) -> std::result::Result<T, Error> {
        let function = state.spare.take().unwrap_or_else(Function::empty);
        let (next, error) = (Scanner::new(text, 0), Cell::new(None));
        let mut parser =
            Parser { text, next, depth: 0, error, function, module, state: std::mem::take(state) };
        let parsed = step(&mut parser);
        *state = parser.state;
        parsed.map_err(|Failed| parser.error.take().expect("`fail` left it").located(text))
    }

    #[cold]
    fn fail(&self, kind: ErrorKind, span: Span) -> Failed {
        self.error.set(Some(kind.at(span)));
        Failed
    }

    fn bytes(&self, span: Span) -> &'t [u8] {
        &self.text[span.range()]
    }

    fn at(&self, first: u8) -> bool {
        self.next.first() == first
    }

    /// Consumes a word or punctuation mark, or fails. `quoted` is the token in backticks, as the
    /// error message shows it.
    #[inline(always)]
    fn expect(&mut self, quoted: &'static str) -> Result {
        let found = self.next.eat(quoted.split_at(1).1.split_at(quoted.len() - 2).0);
        if found { Ok(()) } else { Err(self.unexpected(quoted)) }
    }

    fn expect_kind(&mut self, kind: Kind, expected: &'static str) -> Result<Span> {
        self.next.eat_kind(kind).ok_or_else(|| self.unexpected(expected))
    }

    fn expect_name(&mut self, sigil: u8, expected: &'static str) -> Result<Span> {
        self.next.eat_name(sigil).ok_or_else(|| self.unexpected(expected))
    }

    /// Consumes a string, and returns its span without the quotes.
    fn string(&mut self) -> Result<Span> {
        let span = self.expect_kind(Kind::String, "a string")?;
        Ok(Span { start: span.start + 1, end: span.end - 1 })
    }

    /// Consumes an unsigned decimal number.
    #[inline(always)]
    fn count(&mut self) -> Result<u64> {
        let count = self.next.eat_number("", "").map(u64::from);
        let count =
            count.or_else(|| number(self.next.token().1).inspect(|_| _ = self.next.advance()));
        count.ok_or_else(|| self.unexpected("a number"))
    }

    /// The span of the next token. At the end of the text, an empty span after the last token.
    #[cold]
    fn here(&self) -> Span {
        let end = self.bytes(self.next.since(0)).trim_ascii_end().len() as u32;
        { self.next }.next().unwrap_or(Span { start: end, end })
    }

    #[cold]
    fn unexpected(&self, expected: &'static str) -> Failed {
        let ((kind, text), rest) = (self.next.token(), self.next.rest());
        // An invisible character in or right after the token is the likely cause, so name it.
        let near = &rest[..rest.len().min(text.len() + 1)];
        let is_near = |unseen: &str| memchr::memmem::find(near, unseen.as_bytes()).is_some();
        let found = match (kind, text) {
            (Kind::End, _) => "the end of the input",
            (Kind::Invalid, [.., b'"']) => "a string that never ends",
            _ if is_near("\0") => {
                "a NUL byte; is this a binary file, or UTF-16 without a byte-order mark?"
            }
            _ if is_near("\x1b") => "a terminal escape; was this saved with colour codes?",
            _ if is_near("\u{a0}") => "a no-break space",
            _ => &format!("`{}`", excerpt(text)),
        };
        self.fail(ErrorKind::Syntax { expected, found: found.to_owned() }, self.here())
    }

    /// Fails with an error that quotes the name at `span`.
    #[cold]
    fn fault(&self, kind: fn(String) -> ErrorKind, span: Span) -> Failed {
        self.fail(kind(excerpt(self.bytes(span))), span)
    }

    /// Parses items separated by commas, up to and including the token `close`.
    #[inline(always)]
    fn list(&mut self, close: &'static str, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        let mut more = !self.at(close.as_bytes()[1]);
        while more {
            item(self)?;
            more = self.next.eat(",");
        }
        self.expect(close)
    }

    /// Runs `parse` one nesting level deeper. The depth is limited so that no input can overflow
    /// the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.fail(ErrorKind::TooDeep, self.here()));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Whether an opening bracket comes next.
    fn at_group(&self) -> bool {
        matches!(self.next.first(), b'(' | b'[' | b'{' | b'<')
    }

    /// Skips from an opening bracket past the matching closing one, and records the `%name`s
    /// between them as mentions.
    fn skip_group(&mut self) -> Result {
        let close = match self.next.first() {
            b'(' => "`)`",
            b'[' => "`]`",
            b'{' => "`}`",
            b'<' => "`>`",
            _ => return Err(self.unexpected("an opening bracket")),
        };
        self.next.step(1);
        loop {
            self.next.skip_plain();
            if self.at(close.as_bytes()[1]) {
                self.next.step(1);
                return Ok(());
            } else if self.at_group() {
                self.nested(Self::skip_group)?;
            } else if let Some(local) = self.local() {
                self.state.locals.mention(local);
            } else {
                match self.next.token() {
                    (Kind::End | Kind::Invalid, _) | (_, b")" | b"]" | b"}" | b">" | b"=") => {
                        return Err(self.unexpected(close));
                    }
                    (Kind::String, _) => self.attribute()?,
                    (_, token) => self.next.step(token.len()),
                }
            }
        }
    }
}
