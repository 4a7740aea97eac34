//! Errors from parsing, verifying and building a module.

use std::fmt;
use std::ops::Range;

use crate::{InstId, MAX_BYTES, MAX_DEPTH, MAX_INT_BITS, Span};

/// Why text could not be parsed, or a built function is not valid.
///
/// For an error in built code, [`origin`](Self::origin) and [`source`](std::error::Error::source)
/// give the function and instruction, and `{:#}` displays them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    span: Option<Span>,
    position: Option<Position>,
    inst: Option<InstId>,
    origin: Option<Origin>,
}

/// Where an error is in code that was made with the builder.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `@{function}`{}", .instruction.as_ref().map(|it| format!(", at `{it}`")).unwrap_or_default())]
#[non_exhaustive]
pub struct Origin {
    /// The name of the function.
    pub function: String,
    /// The instruction as text, unless the error concerns no single instruction.
    pub instruction: Option<String>,
}

/// The kinds of [`Error`]. The strings are excerpts of the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum ErrorKind {
    #[error("this is LLVM bitcode, not text; convert it with `llvm-dis`")]
    Bitcode,
    #[error("the input is larger than the limit of {} MB", MAX_BYTES / 1_000_000)]
    TooLarge,
    #[error("this function needs about {0} MB of memory, which is more than can be had")]
    OutOfMemory(usize),
    #[error("this nests deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("an integer type must have between 1 and the limit of {MAX_INT_BITS} bits")]
    IntWidth,
    #[error("expected {expected}, found {found}")]
    Syntax { expected: &'static str, found: String },
    #[error("`{0}` is not defined")]
    Undefined(String),
    #[error("the label `{0}` is not defined")]
    UndefinedLabel(String),
    #[error("`{0}` is defined twice")]
    Redefined(String),
    #[error("numbers must increase, and the next one is %{0}")]
    OutOfOrder(u32),
    #[error("expected a value of type {expected}, found {found}")]
    WrongType { expected: String, found: String },
    #[error("`{opcode}` cannot convert {from} to {to}")]
    WrongCast { opcode: &'static str, from: String, to: String },
    #[error("block `%{0}` does not end with a terminator, such as `br` or `ret`")]
    MissingTerminator(String),
    #[error("the entry block cannot be branched to")]
    BranchToEntry,
    #[error("this phi needs {edges} {} for its predecessor `%{block}`, but has {entries}", if *.edges == 1 { "entry" } else { "entries" })]
    PhiEntries { block: String, edges: usize, entries: usize },
    #[error("this phi has an entry for `%{0}`, which is not a predecessor of its block")]
    PhiStranger(String),
    #[error("this phi has different values for its predecessor `%{0}`")]
    PhiConflict(String),
    #[error("the definition of `%{0}` does not dominate this use")]
    NotDominated(String),
    #[error("{0}")]
    Misplaced(&'static str),
    #[error("the builder was misused: {0}")]
    Misuse(&'static str),
}

/// A place in a text, with enough of its line to show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
    /// The line, or the part of a long line that is around the place.
    pub snippet: String,
    /// The bytes of `snippet` that the position refers to.
    pub highlight: Range<usize>,
}

impl Position {
    /// Finds `span` in `text`.
    pub fn of(span: Span, text: &[u8]) -> Position {
        const CONTEXT: usize = 80;
        let (before, rest) = text.split_at((span.start as usize).min(text.len()));
        let left = &before[memchr::memrchr2(b'\n', b'\r', before).map_or(0, |at| at + 1)..];
        let right = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
        let (highlighted, right) = right.split_at(span.range().len().min(right.len()).min(CONTEXT));
        let show = |bytes| {
            String::from_utf8_lossy(bytes)
                .replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
        };
        let (shown_left, highlighted) =
            (show(&left[left.len().saturating_sub(CONTEXT)..]), show(highlighted));
        Position {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: String::from_utf8_lossy(left).chars().count() + 1,
            highlight: shown_left.len()..shown_left.len() + highlighted.len(),
            snippet: shown_left + &highlighted + &show(&right[..right.len().min(CONTEXT)]),
        }
    }
}

impl Error {
    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The position in the text, unless the error is in built code or concerns the whole input.
    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    /// The function and instruction, if the error is in built code.
    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    pub(crate) fn with_origin(mut self, origin: Origin) -> Error {
        self.0.origin = Some(origin);
        self
    }

    pub(crate) fn inst(&self) -> Option<InstId> {
        self.0.inst
    }

    #[cold]
    pub(crate) fn in_inst(mut self, inst: InstId) -> Error {
        self.0.inst = Some(inst);
        self
    }

    /// Computes the line and column. This is done once, when the error leaves the parser.
    pub(crate) fn located(mut self, text: &[u8]) -> Error {
        self.0.position = self.0.span.map(|span| Position::of(span, text));
        self
    }
}

impl ErrorKind {
    #[cold]
    pub(crate) fn at(self, span: Span) -> Error {
        let mut error = Error::from(self);
        error.0.span = Some(span);
        error
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Error {
        Error(Box::new(Details { kind, span: None, position: None, inst: None, origin: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.position(), self.origin()) {
            (Some(at), _) => write!(f, "{}:{}: {}", at.line, at.column, self.kind()),
            (_, Some(origin)) if f.alternate() => write!(f, "{}: {origin}", self.kind()),
            _ => self.kind().fmt(f),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.origin().map(|origin| origin as _)
    }
}
