//! Proves that one module is another with constants hoisted.
//!
//! # Why this is sound
//!
//! The checker shares the parser, the verifier and the data layout with the pass, and nothing else.
//! It never asks whether a change is wrong. It lists the changes that it knows to be right, and demands
//! that all other text be the same, token for token. So what it does not understand cannot differ.
//!
//! Each function is brought to a *normal form*: its tokens, less the instructions that *fold*, and
//! with the value of each operand in place of its spelling. Two functions whose normal forms agree
//! do the same, because of these five facts.
//!
//! 1. **An instruction that folds does nothing but give a value** (`fold.rs`). It is a cast, a constant
//!    offset, or arithmetic on constants that cannot trap or give poison. Its value is a literal, or a
//!    root and an offset, and is the same wherever it stands. The verifier has shown that it comes before
//!    its uses. So it may be added, moved or dropped, as long as each use gets the value that it had.
//!
//! 2. **A pointer is poison only where it was** (`poison.rs`). That depends on the flags of the offsets
//!    that lead to it. The result may leave out a flagged offset. Each one that it has, the original has
//!    too, from the same place and with the same indices.
//!
//! 3. **A barrier returns its operand** (`barrier.rs`). Assembly folds only if it is new, and is word
//!    for word what the pass writes: on a constant or pointer that one general register of the triple
//!    holds, in a function that has no funclet and no collector. The program's own assembly is text.
//!
//! 4. **Nothing can tell a value from its literal.** Some operands can: an `immarg`, the size of an
//!    `alloca`, the index of a field, a direct callee, an argument of assembly or of most intrinsics.
//!    Those must keep their spelling as well as their value (`normal_form.rs`), and so must all that feeds
//!    an immediate of assembly or `llvm.is.constant` (`observed.rs`). In a `naked` or `optnone` function or
//!    an unsplit coroutine, nothing folds.
//!
//! 5. **A switch takes the same edge.** Subtracting a constant and rotating are one-to-one, so a switch may
//!    test their result, if each case undoes to the case that it was. Nothing else may read that result.
//!
//! Four more changes are allowed.
//!
//! - **A floating-point literal may be loaded from a new table** (`table.rs`). The table is private and
//!   constant, and the entry has the literal's type and spelling, and so its bits. The load is plain and
//!   aligned, and folds like a cast.
//! - **A private string whose address means nothing may move into a new one** (`strings.rs`). Its bytes
//!   and alignment are there, all its uses agree on the place, and no code names the old symbol. The new
//!   strings have names that no library has, and hold no more than what has moved.
//! - **A Thumb function for ELF may be told to use literal pools** (`pools.rs`), unless code cannot be
//!   read. It keeps all its other features.
//! - **`uselistorder` directives do not count.** They only break the back end's ties.
//!
//! What remains on trust is that the parser reads text as LLVM does, and that LLVM compiles it rightly.

mod barrier;
mod fold;
mod normal_form;
mod observed;
mod poison;
mod pools;
mod strings;
mod table;

use consthoist_ir::{self as ir, FunctionId, Module, Position, Reader, Span};
use fold::{Folded, Folder, Root};
use memchr::memchr_iter;
use normal_form::Piece;
use poison::Paths;
use strings::Moves;

/// Why [`check`] could not prove two modules equivalent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    /// The first is not valid IR.
    #[error("the original is not valid: {0}")]
    Before(ir::Error),
    /// The second is not valid IR.
    #[error("the result is not valid: {0}")]
    After(ir::Error),
    /// They differ by more than how constants are computed.
    #[error("line {} of the result does not fold back to line {} of the original", after.line, before.line)]
    Differ {
        /// The first difference, in the original.
        before: Box<Position>,
        /// The same in the result.
        after: Box<Position>,
    },
}

/// Proves that the text `after` is valid, and that folding its constants gives what folding those of
/// `before` gives. Spacing and comments do not count.
///
/// ```
/// let before = "define i32 @f() { ret i32 1004 }";
/// let after = "define i32 @f() { %k = bitcast i32 1000 to i32  %r = add i32 %k, 4  ret i32 %r }";
/// assert!(consthoist_check::check(before, after).is_ok());
/// assert!(consthoist_check::check(before, after.replace("4", "5")).is_err());
/// ```
pub fn check(before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> Result<(), CheckError> {
    check_owned(before.as_ref().to_vec(), after.as_ref().to_vec())
}

/// [`check`], without making a copy of each text.
pub fn check_owned(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
) -> Result<(), CheckError> {
    compare(before, after, Comparison::default())
}

/// [`check_owned`], for a back end whose command line is known. It gives these `features` to the
/// functions that name none of their own, so those may get literal pools too.
pub fn check_with_features(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
    features: &str,
) -> Result<(), CheckError> {
    compare(before, after, Comparison { default_features: Some(features), ..Comparison::default() })
}

fn compare(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
    mut comparison: Comparison<'_>,
) -> Result<(), CheckError> {
    let mut before = Reader::new(before).map_err(CheckError::Before)?;
    let mut after = Reader::new(after).map_err(CheckError::After)?;
    let mut verdict = Ok(());
    // Both are read to their ends, since a text that is not valid is the greater fault.
    loop {
        let old = before.next_function().map_err(CheckError::Before)?.map(|(_, id)| id);
        let new = after.next_function().map_err(CheckError::After)?.map(|(_, id)| id);
        let both = [before.module(), after.module()];
        verdict = verdict.and_then(|()| comparison.up_to(both, [old, new]));
        if old.is_none() && new.is_none() {
            return verdict.map_err(|spans| {
                let [before, after] =
                    [0, 1].map(|side| Box::new(Position::of(spans[side], both[side].source())));
                CheckError::Differ { before, after }
            });
        }
    }
}

/// The first places at which the two differ, if they do.
type Verdict = Result<(), [Span; 2]>;

/// The original and the result.
type Both<'m> = [&'m Module; 2];

#[derive(Default)]
struct Comparison<'f> {
    default_features: Option<&'f str>,
    /// How much of each text has been compared.
    done: [u32; 2],
    moves: Moves,
    /// Whether the text outside functions has differed so far.
    has_differed: bool,
}

impl Comparison<'_> {
    /// Compares what comes before the next functions, or before the ends, and then those functions.
    fn up_to(&mut self, both: Both<'_>, next: [Option<FunctionId>; 2]) -> Verdict {
        let spans = [0, 1].map(|side| {
            let end = both[side].source().len();
            next[side].map_or(Span::new(end..end), |id| both[side][id].span)
        });
        let done = std::mem::replace(&mut self.done, spans.map(|span| span.end));
        self.outside(both, [0, 1].map(|side| Span { start: done[side], end: spans[side].start }))?;
        match next {
            [None, None] if self.has_differed => {
                strings::surplus(both).map_or(Ok(()), |it| Err([spans[0], it]))
            }
            [None, None] => Ok(()),
            [Some(_), Some(_)] if is_same_text(both, spans) => Ok(()),
            [Some(old), Some(new)] => self.functions(both, old, new),
            _ => Err(spans),
        }
    }

    /// Text outside functions must agree but for the strings that have moved, new tables and new groups of features.
    fn outside(&mut self, both: Both<'_>, spans: [Span; 2]) -> Verdict {
        if is_same_text(both, spans) {
            return Ok(());
        }
        self.has_differed = true;
        let pieces = |side: usize| {
            let tokens = both[side].tokens(spans[side]).map(|token| (Piece::Text, token));
            without(tokens, move |token| {
                end_of_use_order(both[side], token)
                    .or_else(|| strings::end_of_difference(both, side, token))
                    .or_else(|| (side == 1).then(|| table::end_of_definition(both, token))?)
                    .or_else(|| (side == 1).then(|| pools::end_of_new_group(both, token))?)
            })
        };
        self.pieces(both, &Paths::default(), spans, pieces(0), pieces(1))
    }

    fn functions(
        &mut self,
        both @ [before, after]: Both<'_>,
        old: FunctionId,
        new: FunctionId,
    ) -> Verdict {
        let (functions, paths) = ([&before[old], &after[new]], Paths::default());
        let old = Folder::new(before, functions[0], &paths, None);
        let new = Folder::new(after, functions[1], &paths, Some(&old));
        let request = pools::request(both, functions, self.default_features);
        let [old_pieces, new_pieces] = [(&old, None), (&new, request)].map(|(folder, request)| {
            let pieces = folder.normal_form().flat_map(|(piece, span)| {
                let is_text = matches!(piece, Piece::Text);
                let tokens = folder.module.tokens(if is_text { span } else { Span::default() });
                tokens.chain((!is_text).then_some(span)).map(move |span| (piece, span))
            });
            without(pieces, move |token| {
                end_of_use_order(folder.module, token)
                    .or((Some(token) == request).then_some(token.end))
            })
        });
        self.pieces(both, &paths, functions.map(|it| it.span), old_pieces, new_pieces)
    }

    /// Compares tokens and values, which come from `spans`.
    fn pieces<'m>(
        &mut self,
        both: Both<'m>,
        paths: &Paths,
        spans: [Span; 2],
        mut old: impl Iterator<Item = (Piece<'m>, Span)>,
        mut new: impl Iterator<Item = (Piece<'m>, Span)>,
    ) -> Verdict {
        loop {
            let next = [old.next(), new.next()];
            let places = [0, 1].map(|side| {
                next[side].map_or(Span { start: spans[side].end, ..spans[side] }, |it| it.1)
            });
            let agree = match next.map(|it| it.map(|(piece, _)| piece)) {
                [None, None] => return Ok(()),
                [Some(Piece::Text), Some(Piece::Text)] => {
                    let token = both[0].text(places[0]);
                    token == both[1].text(places[1]) && !is_lost(both, token)
                }
                [Some(Piece::Number(old)), Some(Piece::Number(new))] => old == new,
                [Some(Piece::Value(old)), Some(Piece::Value(new))] => {
                    self.refines(both, paths, old, new)
                }
                _ => false,
            };
            agree.then_some(()).ok_or(places)?;
        }
    }

    /// Whether `new` is the same as `old` wherever that is not poison.
    fn refines(&mut self, both: Both<'_>, paths: &Paths, old: Folded<'_>, new: Folded<'_>) -> bool {
        let (
            Folded::Pointer { root, offset, path },
            Folded::Pointer { root: new_root, offset: new_offset, path: new_path },
        ) = (old, new)
        else {
            return old == new;
        };
        match (root, new_root) {
            _ if root == new_root => offset == new_offset && paths.is_part(new_path, path, 0),
            (Root::Symbol(old), Root::Symbol(new)) => {
                let start = new_offset - offset;
                paths.is_part(new_path, path, start) && self.moves.allow(both, old, new, start)
            }
            _ => false,
        }
    }
}

/// Whether `token` names a symbol that only the original has.
fn is_lost([before, after]: Both<'_>, token: &[u8]) -> bool {
    token
        .strip_prefix(b"@")
        .is_some_and(|it| after.symbol(it).is_none() && before.symbol(it).is_some())
}

/// A string may be gone, so even equal text has to be searched for its name. What only looks like a name,
/// in a comment or a string, leaves the verdict to a closer look.
fn is_same_text(both @ [before, after]: Both<'_>, [old, new]: [Span; 2]) -> bool {
    let mut names = memchr_iter(b'@', before.text(old))
        .filter_map(|at| before.tokens(Span { start: old.start + at as u32, ..old }).next());
    before.text(old) == after.text(new) && !names.any(|name| is_lost(both, before.text(name)))
}

/// The `pieces` less each stretch of text whose first token `end_of` gives an end for.
fn without<'m>(
    pieces: impl Iterator<Item = (Piece<'m>, Span)>,
    end_of: impl Fn(Span) -> Option<u32>,
) -> impl Iterator<Item = (Piece<'m>, Span)> {
    let mut skipped = 0;
    pieces.filter(move |&(piece, span)| {
        if matches!(piece, Piece::Text) && span.start >= skipped {
            skipped = end_of(span).unwrap_or(skipped);
        }
        span.start >= skipped
    })
}

fn end_of_use_order(module: &Module, token: Span) -> Option<u32> {
    let is_directive = module.text(token).starts_with(b"uselistorder");
    is_directive.then(|| module.use_order_at(token.start))?.map(|directive| directive.end)
}
