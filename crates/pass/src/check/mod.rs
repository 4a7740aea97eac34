//! Proves that one module is another with constants hoisted.
//!
//! Both are reduced to a normal form, and equal normal forms mean equal programs. The result may
//! only lack flags that could make a pointer poison, and hold strings elsewhere. Nothing here knows
//! how the planner works, or calls any of it.

mod fold;
mod normal_form;
mod strings;

use consthoist_ir::{self as ir, FunctionId, Position, Reader, Span};
use fold::{Folded, Folder, Promises, Root};
use normal_form::Piece;
use strings::{Both, Moves};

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
/// assert!(consthoist::check(before, after).is_ok());
/// assert!(consthoist::check(before, after.replace("4", "5")).is_err());
/// ```
pub fn check(before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> Result<(), CheckError> {
    check_owned(before.as_ref().to_vec(), after.as_ref().to_vec())
}

/// [`check`], without making a copy of each text.
pub fn check_owned(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
) -> Result<(), CheckError> {
    let mut before = Reader::new(before).map_err(CheckError::Before)?;
    let mut after = Reader::new(after).map_err(CheckError::After)?;
    let (mut comparison, mut verdict) = (Comparison::default(), Ok(()));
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

#[derive(Default)]
struct Comparison {
    /// How much of each text has been compared.
    done: [u32; 2],
    moves: Moves,
    /// Whether the two define different strings.
    has_moves: bool,
}

impl Comparison {
    /// Compares what comes before the next functions, or before the ends, and then those functions.
    fn up_to(&mut self, both: Both<'_>, next: [Option<FunctionId>; 2]) -> Verdict {
        let spans = [0, 1].map(|side| {
            let end = both[side].source().len();
            next[side].map_or(Span::new(end..end), |id| both[side][id].span)
        });
        let done = std::mem::replace(&mut self.done, spans.map(|span| span.end));
        self.outside(both, [0, 1].map(|side| Span { start: done[side], end: spans[side].start }))?;
        match next {
            _ if !self.has_moves && both[0].text(spans[0]) == both[1].text(spans[1]) => Ok(()),
            [None, None] => Ok(()),
            [Some(old), Some(new)] => self.functions(both, old, new),
            _ => Err(spans),
        }
    }

    /// Text outside functions must agree but for the strings that have moved.
    fn outside(&mut self, both: Both<'_>, spans: [Span; 2]) -> Verdict {
        if !self.has_moves && both[0].text(spans[0]) == both[1].text(spans[1]) {
            return Ok(());
        }
        self.has_moves = true;
        let pieces = |side: usize| {
            let mut skipped = 0;
            let tokens = both[side].tokens(spans[side]).filter(move |&token| {
                skipped = strings::end_of_difference(both, side, token).unwrap_or(skipped);
                token.start >= skipped
            });
            tokens.map(|token| (Piece::Text, token))
        };
        self.pieces(both, &Promises::default(), spans, pieces(0), pieces(1))
    }

    fn functions(
        &mut self,
        both @ [before, after]: Both<'_>,
        old: FunctionId,
        new: FunctionId,
    ) -> Verdict {
        let promises = Promises::default();
        let old = Folder::new(before, &before[old], &promises, None);
        let new = Folder::new(after, &after[new], &promises, Some(&old));
        let [old_pieces, new_pieces] = [&old, &new].map(|folder| {
            folder.normal_form().flat_map(|(piece, span)| {
                let is_text = matches!(piece, Piece::Text);
                let tokens = folder.module.tokens(if is_text { span } else { Span::default() });
                tokens.chain((!is_text).then_some(span)).map(move |span| (piece, span))
            })
        });
        self.pieces(both, &promises, [old.function.span, new.function.span], old_pieces, new_pieces)
    }

    /// Compares tokens and values, which come from `spans`.
    fn pieces<'m>(
        &mut self,
        both: Both<'m>,
        promises: &Promises,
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
                    let is_lost =
                        |name| both[0].symbol(name).is_some() && both[1].symbol(name).is_none();
                    token == both[1].text(places[1])
                        && !token.strip_prefix(b"@").is_some_and(is_lost)
                }
                [Some(Piece::Number(old)), Some(Piece::Number(new))] => old == new,
                [Some(Piece::Value(old)), Some(Piece::Value(new))] => {
                    self.refines(both, promises, old, new)
                }
                _ => false,
            };
            agree.then_some(()).ok_or(places)?;
        }
    }

    /// Whether `new` is the same as `old` wherever that is not poison.
    fn refines(
        &mut self,
        both: Both<'_>,
        promises: &Promises,
        old: Folded<'_>,
        new: Folded<'_>,
    ) -> bool {
        let (
            Folded::Pointer { root, offset, promise },
            Folded::Pointer { root: new_root, offset: new_offset, promise: new_promise },
        ) = (old, new)
        else {
            return old == new;
        };
        match (root, new_root) {
            _ if root == new_root => {
                offset == new_offset && promises.implies(promise, new_promise, 0)
            }
            (Root::Symbol(old), Root::Symbol(new)) => {
                let start = new_offset - offset;
                promises.implies(promise, new_promise, start)
                    && self.moves.allow(both, old, new, start)
            }
            _ => false,
        }
    }
}
