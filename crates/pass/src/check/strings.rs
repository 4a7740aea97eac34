//! Proves that the strings which a result has laid end to end hold the same bytes as before.

use consthoist_ir::{Module, Span, StringData};
use rustc_hash::FxHashMap;

/// The original and the result.
pub(super) type Both<'m> = [&'m Module; 2];

type Symbol = Box<[u8]>;

fn string(module: &Module, name: &[u8]) -> Option<StringData> {
    module.string(module.symbol(name)?)
}

/// The original's string of this name, if the result has at most an alias that no code mentions.
fn moved([before, after]: Both<'_>, name: &[u8]) -> Option<StringData> {
    let Some(remnant) = after.symbol(name) else { return string(before, name) };
    let remnant = after.string(remnant).filter(|it| it.mentions == 0)?;
    let is_alias = after.tokens(remnant.definition).any(|token| after.text(token) == b"alias");
    string(before, name).filter(|it| is_alias && it.bytes == remnant.bytes)
}

/// Where the definition that starts with `token` ends, if it is of a string that has moved, or of one
/// that is new. `side` says which module the token is in.
pub(super) fn end_of_difference(both: Both<'_>, side: usize, token: Span) -> Option<u32> {
    let name = both[side].text(token).strip_prefix(b"@")?;
    let differs = both[0].symbol(name).is_none() || moved(both, name).is_some();
    let definition = string(both[side], differs.then_some(name)?)?.definition;
    (definition.start == token.start).then_some(definition.end)
}

/// Where each string has gone: into which other, and how far in.
#[derive(Default)]
pub(super) struct Moves {
    places: FxHashMap<Symbol, (Symbol, i128)>,
    /// The last string that others went into.
    anchor: Option<(Symbol, StringData)>,
}

impl Moves {
    /// Whether `old` now lies `start` bytes into `new`, and nowhere else.
    pub(super) fn allow(&mut self, both: Both<'_>, old: &[u8], new: &[u8], start: i128) -> bool {
        if let Some((anchor, known)) = self.places.get(old) {
            return (&**anchor, *known) == (new, start);
        }
        if self.anchor.as_ref().is_none_or(|(name, _)| **name != *new) {
            self.anchor = string(both[1], new).map(|whole| (new.into(), whole));
        }
        let (Some(part), Some((_, whole)), Ok(index)) =
            (moved(both, old), &self.anchor, usize::try_from(start))
        else {
            return false;
        };
        self.places.insert(old.into(), (new.into(), start));
        whole.bytes.get(index..).is_some_and(|rest| rest.starts_with(&part.bytes))
            && whole.align >= part.align
            && (index as u64).is_multiple_of(part.align)
    }
}
