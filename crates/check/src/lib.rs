//! Translation validation for the pass: proves that one LLVM IR module is another with constants
//! hoisted.
//!
//! The input is the text of the *original* module and of the *result*. The output is success, or
//! the first position at which they differ. These two bodies are equivalent, since both fold to
//! `ret i32 1004`:
//!
//! ```text
//! ret i32 1004            %k = bitcast i32 1000 to i32
//!                         %r = add i32 %k, 4
//!                         ret i32 %r
//! ```
//!
//! # Why this is sound
//!
//! The checker shares the parser, the verifier and the data layout with the pass, and nothing else.
//! It does not look for wrong changes. It allows a list of changes that are known to be right, and
//! demands that all other text be the same, token for token. So what it does not understand cannot
//! differ.
//!
//! Each function is brought to a *normal form*: its tokens, without the instructions that *fold*,
//! and with the value of each operand in place of its spelling. Two functions with equal normal
//! forms behave the same, because of these five facts.
//!
//! 1. **An instruction that folds has no effect but its value** (`fold.rs`). It is a cast, a
//!    constant offset, or arithmetic on constants that cannot trap or give poison. Its value is a
//!    literal, or a root pointer plus an offset, and does not depend on its position. The verifier
//!    has shown that it dominates its uses. So it may be added, moved or dropped, as long as each
//!    use gets the value that it had.
//!
//! 2. **A pointer is poison only if it was in the original** (`poison.rs`). That depends on the
//!    flags of the `getelementptr`s that lead to it. The result may omit a flagged `getelementptr`.
//!    Each one that it does have, the original has too, from the same base offset and with the same
//!    indices.
//!
//! 3. **A barrier returns its operand** (`barrier.rs`). Inline assembly folds only if it is new,
//!    and is token for token what the pass writes: on a constant or pointer that fits one general
//!    register of the target, in a function without funclets or a garbage collector. The program's
//!    own assembly is compared as text.
//!
//! 4. **A computed value may replace a literal only where nothing can tell them apart.** That
//!    excludes an `immarg`, the size of an `alloca`, a struct field index, a direct callee, and the
//!    arguments of assembly and of most intrinsics. Those operands must keep their spelling as well
//!    as their value (`normal_form.rs`), and so must everything that feeds an assembly immediate or
//!    `llvm.is.constant` (`observed.rs`). In a `naked` or `optnone` function or an unsplit
//!    coroutine, nothing folds.
//!
//! 5. **A switch takes the same edge.** Subtracting a constant and rotating are one-to-one, so a
//!    switch may test the rebased value, if undoing them on each case gives the original case.
//!    Nothing else may use the rebased value.
//!
//! Four more changes are allowed.
//!
//! - **A floating-point literal may be loaded from a new table** (`table.rs`). The table is private and
//!   constant, and the entry has the literal's type and spelling, and so its bits. The load is plain and
//!   aligned, and folds like a cast.
//! - **A private `unnamed_addr` string may move into a new, concatenated one** (`strings.rs`). The
//!   new string has its bytes at its alignment, all its uses agree on the offset, and no code names
//!   the old symbol. The new strings have names that no library uses, and hold no more than what
//!   has moved.
//! - **A Thumb function for ELF may gain `+no-movt`, and so use literal pools** (`pools.rs`),
//!   unless the code is execute-only. It keeps all its other target features.
//! - **`uselistorder` directives are ignored.** They only break ties in the back end.
//!
//! What remains on trust is that the parser reads text as LLVM does, and that LLVM compiles it
//! correctly.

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
use strings::StringMoves;

/// Why [`check`] could not prove two modules equivalent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    /// The original is not valid IR.
    #[error("the original is not valid: {0}")]
    Before(ir::Error),
    /// The result is not valid IR.
    #[error("the result is not valid: {0}")]
    After(ir::Error),
    /// The modules differ by more than how constants are computed.
    #[error("line {} of the result does not fold back to line {} of the original", after.line, before.line)]
    Differ {
        /// The position of the first difference in the original.
        before: Box<Position>,
        /// The position of the first difference in the result.
        after: Box<Position>,
    },
}

/// Proves that `after` is valid IR, and equals `before` once the constants of both are folded.
/// Spacing and comments are ignored.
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

/// [`check_owned`], for a back end whose command line is known. `features` are the target features
/// that it gives to functions without a `target-features` attribute. Knowing them lets those
/// functions gain `+no-movt` too.
pub fn check_with_features(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
    features: &str,
) -> Result<(), CheckError> {
    compare(before, after, Comparison { default_features: Some(features), ..Comparison::default() })
}

/// The `features` that [`check_with_features`] needs to accept `after`, going by the first function
/// that has no `target-features` in `before` and gains `+no-movt`. `None` if there is no such
/// function, or the text up to it is not valid.
///
/// This proves nothing: it is what `after` assumes of the back end, and so a hint for an error
/// message.
///
/// ```
/// let before = r#"target triple = "thumbv7m-none-eabi" define void @f() { ret void }"#;
/// let after = before.replace("()", "() #0")
///     + r#" attributes #0 = { "target-features"="+dsp,+no-movt" }"#;
/// assert_eq!(consthoist_check::assumed_features(before, after).as_deref(), Some("+dsp"));
/// ```
pub fn assumed_features(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
) -> Option<String> {
    let mut before = Reader::new(before).ok().filter(|it| pools::is_thumb_elf(it.module()))?;
    let mut after = Reader::new(after).ok()?;
    loop {
        let (before, old) = before.next_function().ok()??;
        let (after, new) = after.next_function().ok()??;
        let functions = [&before[old], &after[new]];
        if let Some(features) = pools::assumed_defaults([before, after], functions) {
            return Some(features.to_owned());
        }
    }
}

fn compare(
    before: impl AsRef<[u8]> + Send + 'static,
    after: impl AsRef<[u8]> + Send + 'static,
    mut comparison: Comparison<'_>,
) -> Result<(), CheckError> {
    let mut before = Reader::new(before).map_err(CheckError::Before)?;
    let mut after = Reader::new(after).map_err(CheckError::After)?;
    let mut verdict = Ok(());
    // Read both to the end even after a difference, since invalid IR is the more important error.
    loop {
        let old = before.next_function().map_err(CheckError::Before)?.map(|(_, id)| id);
        let new = after.next_function().map_err(CheckError::After)?.map(|(_, id)| id);
        let both = [before.module(), after.module()];
        verdict = verdict.and_then(|()| comparison.compare_up_to(both, [old, new]));
        if old.is_none() && new.is_none() {
            return verdict.map_err(|spans| {
                let [before, after] =
                    [0, 1].map(|side| Box::new(Position::of(spans[side], both[side].source())));
                CheckError::Differ { before, after }
            });
        }
    }
}

/// On failure, the span of the first difference in the original and in the result.
type Verdict = Result<(), [Span; 2]>;

/// The original and the result.
type Both<'m> = [&'m Module; 2];

#[derive(Default)]
struct Comparison<'f> {
    default_features: Option<&'f str>,
    /// The offset up to which each text has been compared.
    done: [u32; 2],
    moves: StringMoves,
    /// Whether the text outside functions has differed so far.
    has_differed: bool,
}

impl Comparison<'_> {
    /// Compares the top-level text up to the `next` function of each module, or up to the end if
    /// there is none, and then those two functions.
    fn compare_up_to(&mut self, both: Both<'_>, next: [Option<FunctionId>; 2]) -> Verdict {
        let spans = [0, 1].map(|side| {
            let end = both[side].source().len();
            next[side].map_or(Span::new(end..end), |id| both[side][id].span)
        });
        let done = std::mem::replace(&mut self.done, spans.map(|span| span.end));
        self.compare_top_level(
            both,
            [0, 1].map(|side| Span { start: done[side], end: spans[side].start }),
        )?;
        match next {
            [None, None] if self.has_differed => {
                strings::oversized_anchor(both).map_or(Ok(()), |it| Err([spans[0], it]))
            }
            [None, None] => Ok(()),
            [Some(_), Some(_)] if is_same_text(both, spans) => Ok(()),
            [Some(old), Some(new)] => self.compare_functions(both, old, new),
            _ => Err(spans),
        }
    }

    /// Compares text outside functions. It must agree except for moved strings, new tables, new
    /// attribute groups of features, and `uselistorder` directives.
    fn compare_top_level(&mut self, both: Both<'_>, spans: [Span; 2]) -> Verdict {
        if is_same_text(both, spans) {
            return Ok(());
        }
        self.has_differed = true;
        let pieces = |side: usize| {
            let tokens = both[side].tokens(spans[side]).map(|token| (Piece::Text, token));
            skip_stretches(tokens, move |token| {
                end_of_use_order(both[side], token)
                    .or_else(|| strings::end_of_difference(both, side, token))
                    .or_else(|| (side == 1).then(|| table::end_of_definition(both, token))?)
                    .or_else(|| (side == 1).then(|| pools::end_of_new_group(both, token))?)
            })
        };
        self.compare_pieces(both, &Paths::default(), spans, pieces(0), pieces(1))
    }

    fn compare_functions(
        &mut self,
        both @ [before, after]: Both<'_>,
        old: FunctionId,
        new: FunctionId,
    ) -> Verdict {
        let (functions, paths) = ([&before[old], &after[new]], Paths::default());
        let old = Folder::new(before, functions[0], &paths, None);
        let new = Folder::new(after, functions[1], &paths, Some(&old));
        let no_movt_group = pools::no_movt_group(both, functions, self.default_features);
        let [old_pieces, new_pieces] =
            [(&old, None), (&new, no_movt_group)].map(|(folder, no_movt_group)| {
                let pieces = folder.normal_form().flat_map(|(piece, span)| {
                    let is_text = matches!(piece, Piece::Text);
                    let tokens = folder.module.tokens(if is_text { span } else { Span::default() });
                    tokens.chain((!is_text).then_some(span)).map(move |span| (piece, span))
                });
                skip_stretches(pieces, move |token| {
                    end_of_use_order(folder.module, token)
                        .or((Some(token) == no_movt_group).then_some(token.end))
                })
            });
        self.compare_pieces(both, &paths, functions.map(|it| it.span), old_pieces, new_pieces)
    }

    /// Compares two streams of tokens and folded values. `spans` are their extents, for the
    /// position of an error when one stream ends early.
    fn compare_pieces<'m>(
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
                    token == both[1].text(places[1]) && !names_dropped_symbol(both, token)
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

    /// Whether `new` refines `old`: it has the same value whenever `old` is not poison.
    fn refines(&mut self, both: Both<'_>, paths: &Paths, old: Folded<'_>, new: Folded<'_>) -> bool {
        let (
            Folded::Pointer { root, offset, path },
            Folded::Pointer { root: new_root, offset: new_offset, path: new_path },
        ) = (old, new)
        else {
            return old == new;
        };
        match (root, new_root) {
            _ if root == new_root => {
                offset == new_offset && paths.is_subsequence(new_path, path, 0)
            }
            (Root::Symbol(old), Root::Symbol(new)) => {
                let start = new_offset - offset;
                paths.is_subsequence(new_path, path, start)
                    && self.moves.allow(both, old, new, start)
            }
            _ => false,
        }
    }
}

/// Whether `token` names a symbol that only the original has.
fn names_dropped_symbol([before, after]: Both<'_>, token: &[u8]) -> bool {
    token
        .strip_prefix(b"@")
        .is_some_and(|it| after.symbol(it).is_none() && before.symbol(it).is_some())
}

/// The fast path: whether two spans are byte for byte equal, and name no symbol that the result has
/// dropped, such as a moved string. A false match in a comment or a string only leads to the full
/// comparison.
fn is_same_text(both @ [before, after]: Both<'_>, [old, new]: [Span; 2]) -> bool {
    let mut names = memchr_iter(b'@', before.text(old))
        .filter_map(|at| before.tokens(Span { start: old.start + at as u32, ..old }).next());
    before.text(old) == after.text(new)
        && !names.any(|name| names_dropped_symbol(both, before.text(name)))
}

/// Filters stretches of text out of `pieces`. Given a token that starts such a stretch, `end_of`
/// returns the stretch's end offset.
fn skip_stretches<'m>(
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
